"""ST-GP+: a pretrained eye network, with truth in every round and a stop by validation. It is not in the thesis."""
