import numpy as np
import pytest
from av.video.reformatter import ColorRange, Colorspace

from builders import portrait, write_video
from dgaze_st.vision.crops import Pyramid, Square
from dgaze_st.vision.picture import Picture, PlanarPicture
from dgaze_st.vision.video import Video


@pytest.mark.parametrize("side", [20, 64, 150, 400])
def test_a_crop_shows_the_same_place_on_every_level(side):
    ramp = np.dstack(np.meshgrid(np.arange(901.0), np.arange(703.0))).astype(np.float32)
    square = Square(450.3, 350.6, side, 0.3)
    expected = square.to_image(np.dstack(np.meshgrid(range(32), range(32))).reshape(-1, 2), 32)
    np.testing.assert_allclose(Pyramid(ramp).crop(square, 32).reshape(-1, 2), expected, atol=0.3)


def test_shrinking_does_not_alias():
    stripes = np.tile(np.array([0, 255], np.uint8), (512, 256))
    assert np.ptp(Pyramid(stripes).crop(Square(256, 256, 270), 32)) <= 1


@pytest.mark.parametrize("kind", ["plain", "hd colours", "full range", "turned"])
def test_a_crop_from_the_planes_equals_one_from_the_whole_frame(tmp_path, kind):
    def adjust(stream):
        if kind == "turned":
            stream.set_display_rotation(90)
        elif kind == "hd colours":
            stream.cctx.colorspace = Colorspace.ITU709
        elif kind == "full range":
            stream.cctx.color_range = ColorRange.JPEG

    frame = Video(write_video(tmp_path / "v.mp4", [portrait()[:400, :502]], adjust=adjust)).frame_at(0)
    fast, plain, square = frame.picture(), Picture.of(frame.rgb()), Square(210, 200, 180, 0.2)
    assert isinstance(fast, PlanarPicture)
    assert abs(fast.rgb_crop(square, 64) - plain.rgb_crop(square, 64).astype(int)).mean() < 3
    assert abs(fast.grey_crop(square, 64) - plain.grey_crop(square, 64).astype(int)).mean() < 3
