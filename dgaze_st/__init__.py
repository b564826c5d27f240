"""Where on the road image a driver looks, from a video of their face, with few labels or none."""

import os

__version__ = "0.1.0"

# TensorFlow reads this once, when it is first imported.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
