import numpy as np
import pandas as pd

from dgaze_st.methods.baselines.networks import build_i_dgaze
from dgaze_st.methods.plus.network import Layout, build_eye_net
from dgaze_st.training.inputs import network_inputs


def test_i_dgazes_merged_layer_is_4566_wide():
    model = build_i_dgaze(["left_eye"], {"facial_features": np.eye(10)})
    assert model.get_layer("merged").output.shape == (None, 4566)
    assert [layer.output.shape[1] for layer in model.layers[-2:]] == [500, 2]


def test_the_face_grid_and_the_ten_features():
    place = {"face_x": 100, "face_y": 250, "face_side": 200, "image_width": 500, "image_height": 1000}
    points = {f"{name}_{axis}": 100 for name in ("left_pupil", "right_pupil", "nose") for axis in "xy"}
    rows = pd.DataFrame([place | points | {"head_pitch_deg": 1, "head_yaw_deg": 2, "head_roll_deg": 3}])
    inputs = network_inputs({"face_grid": (625,), "facial_features": (10,)}, rows)
    expected = np.zeros((25, 25))
    expected[4:9, :10] = 1
    np.testing.assert_array_equal(inputs["face_grid"].reshape(25, 25), expected)
    np.testing.assert_allclose(inputs["facial_features"], [[0.08, 1, 2, 3, *[0.2, 0.1] * 3]])


def test_the_eye_network_mirrors_gaze_but_not_the_rig():
    rng = np.random.default_rng(0)
    context = rng.normal(0, 10, (3, 6)) * (1, 1, 1, 0, 0, 0)
    net = build_eye_net(Layout(48, third_stage=False, with_face=False), context)
    eyes = rng.normal(size=(3, 2, 32, 48, 1))

    def points():
        views = ({"eyes": eyes, "context": context}, {"eyes": eyes[:, ::-1], "context": context * (1, -1, -1, 1, 1, 1)})
        return (np.asarray(net.for_training(view))[:, :2] for view in views)

    plain, mirror = points()
    assert abs(plain).min() > 1e-4
    np.testing.assert_allclose(mirror, plain * (-1, 1), atol=1e-5)
    net.for_training.get_layer("rig").bias.assign([0.5, 0])
    plain, mirror = points()
    np.testing.assert_allclose(plain[:, 0] + mirror[:, 0], 1, atol=1e-5)
