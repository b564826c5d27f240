"""Importing Keras without TensorFlow's start-up chatter."""

import importlib
import logging
import os
from functools import cache


@cache
def load_keras() -> None:
    """TensorFlow writes some lines straight to the file descriptor, before any log level applies."""
    original = os.dup(2)
    quiet = os.open(os.devnull, os.O_WRONLY)
    os.dup2(quiet, 2)
    try:
        importlib.import_module("keras").ops.zeros(1)  # The first operation looks for a GPU, aloud.
        logging.getLogger("tensorflow").setLevel(logging.ERROR)  # It mistakes each round's new network for waste.
    finally:
        os.dup2(original, 2)
        os.close(original)
        os.close(quiet)
