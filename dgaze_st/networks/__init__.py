"""One builder per network, each returning an uncompiled Keras model."""
