import keras
import numpy as np
import pandas as pd

from dgaze_st.methods.thesis.cnn import build_thesis_cnn
from dgaze_st.training.fitting import reestimate_batch_norms, start_from_labels


def test_table_4_1():
    model = build_thesis_cnn()
    assert isinstance(model, keras.Sequential)
    assert model.count_params() == 179_945_602
    shapes = {layer.name: layer.output.shape[1:] for layer in model.layers}
    assert [shapes[f"conv2d_{n}"] for n in (1, 2, 3)] == [(300, 300, 64), (150, 150, 128), (75, 75, 256)]
    assert [shapes[name] for name in ("flatten_1", "dense_1", "dense_2", "dense_3")] == [
        (350_464,),
        (512,),
        (256,),
        (2,),
    ]
    assert [layer.rate for layer in model.layers if isinstance(layer, keras.layers.Dropout)] == [0.35] * 5


def test_the_network_starts_at_the_labels_median():
    model = build_thesis_cnn((16, 8))
    start_from_labels(
        model, pd.DataFrame({"x": [100.0, 900, 1000, 9999], "y": [500.0, 600, 1000, 9999], "weight": [1, 1, 1, 0]})
    )
    np.testing.assert_allclose(model(np.zeros((1, 8, 16, 3))), [[900, 600]])


def test_batch_norms_are_estimated_again_without_dropout():
    dropout, norm = keras.layers.Dropout(0.5), keras.layers.BatchNormalization()
    model = keras.Sequential([keras.Input((1,)), dropout, norm])
    reestimate_batch_norms(model, ((np.array(batch, "float32")[:, None],) for batch in ([1, 3], [2, 8], [7, 9])))
    np.testing.assert_allclose(np.ravel(norm.get_weights()[2:]), [5, (16 + 4 + 9 + 9 + 4 + 16) / 6], rtol=1e-6)
    assert (dropout.rate, norm.momentum) == (0.5, 0.99)
