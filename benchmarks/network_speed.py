"""Prints the thesis CNN's images a second at 300 px: python benchmarks/network_speed.py plain|float32|mixed"""

import json
import sys
from functools import partial

import numpy as np
import pandas as pd
from timing import seconds

from dgaze_st.core.console import load_keras

_BATCH = 32
_STEPS = 2
_PREDICTED = 128


def main(kind: str) -> None:
    """`plain` is Keras as it comes, on arrays in memory. The others are what `train --precision` runs."""
    load_keras()

    from dgaze_st.gaze.directions import mae_sum_px
    from dgaze_st.methods.thesis.cnn import build_thesis_cnn
    from dgaze_st.training.fusion import fold_batch_norms
    from dgaze_st.training.hardware import for_this_hardware, training_scope
    from dgaze_st.training.prediction import predict_points

    pixels = np.random.default_rng(0).integers(256, size=(_PREDICTED, 300, 300, 3), dtype=np.uint8)
    images, labels, rates = np.divide(pixels, 255, dtype=np.float32), np.ones((_BATCH, 2), np.float32), {}
    with training_scope(kind, _BATCH):
        network = build_thesis_cnn()
        if kind != "float32":
            network.compile("adam", mae_sum_px)
            model = network if kind == "plain" else for_this_hardware(network, _BATCH)
            times = [seconds(lambda: model.train_on_batch(images[:_BATCH], labels)) for _ in range(1 + _STEPS)]
            rates["train"] = _BATCH / min(times[1:])
    if kind == "plain":
        times = [seconds(partial(network.predict, images[:rows], verbose=0)) for rows in (_BATCH, _PREDICTED)]
    else:
        folded, faces = fold_batch_norms(network), pd.DataFrame({"face": list(pixels)})
        times = [seconds(partial(predict_points, folded, faces[:rows])) for rows in (_BATCH, _PREDICTED)]
    print(json.dumps(rates | {"predict": _PREDICTED / times[1]}))


if __name__ == "__main__":
    main(sys.argv[1])
