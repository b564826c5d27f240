"""Small inputs that several test files build."""

import io
import subprocess
import sys
import zipfile
from fractions import Fraction

import av
import h5py
import numpy as np
import pandas as pd
from matplotlib import cbook

import dgaze_st
from dgaze_st.dataset.synthetic.drivers import Driver, draw_driver
from dgaze_st.vision.images import read_image, write_image

DRIVER = Driver.random(np.random.default_rng(4))


def portrait():
    """A real face: the public-domain portrait of Grace Hopper that Matplotlib ships."""
    return read_image(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))


def drawn(pitch=0.0, yaw=0.0, head=(0, 0, 0), lids=1.0, driver=DRIVER):
    return draw_driver(driver, np.array([pitch, yaw]), np.array(head, float), lids=lids)


def tiny(name, **overrides):
    return dgaze_st.choose_recipe(
        name, "quick", **{"epochs": 2, "steps_per_epoch": 3, "image_px": 8, "iterations": 2} | overrides
    )


def tiny_plus(**overrides):
    sizes = {"epochs": 1, "steps_per_epoch": 2, "batch_size": 4}
    return dgaze_st.choose_recipe("st-gp-plus", "demo", **sizes | overrides)


def crop_table(folder, drivers=("a", "b", "c", "d"), per_driver=20, **columns):
    """An image table of plain squares whose red shows x and whose green shows y, with noisy angles."""
    rng = np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    points = rng.uniform((100, 100), (1800, 1000), (len(drivers) * per_driver, 2)).round()
    for number, (x, y) in enumerate(points):
        write_image(folder / f"{number}.png", np.full((12, 12, 3), (x / 8, y / 5, 90), np.uint8))
    table = pd.DataFrame({"driver": np.repeat(drivers, per_driver), "x": points[:, 0], "y": points[:, 1]})
    table["face"] = [f"{number}.png" for number in table.index]
    table["yaw_deg"] = ((table["x"] - 960) / 30 + rng.normal(size=len(table))).round(2)
    table["pitch_deg"] = ((540 - table["y"]) / 30 + rng.normal(size=len(table))).round(2)
    table.assign(**columns).to_csv(folder / "table.csv", index=False)
    return folder / "table.csv"


def python(*arguments, cwd=None):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, cwd=cwd, check=False)


def write_video(path, images, rate=25, times_s=None, codec=None, options=None, before=None, adjust=None):
    """Straight through PyAV. `before` may add streams to the container, and `adjust` may change the video stream."""
    path.parent.mkdir(parents=True, exist_ok=True)
    codec = codec or ("mpeg4" if path.suffix == ".avi" else "libx264")
    tick = 1 / Fraction(rate) if times_s is None else Fraction(1, 1000)
    with av.open(str(path), "w") as container:
        finish = before(container) if before else None
        quality = {"crf": "12"} if codec.startswith("lib") else {}
        stream = container.add_stream(codec, rate, options=quality | {"b": "8M", "g": "10"} | (options or {}))
        stream.cctx.height, stream.cctx.width = images[0].shape[:2]
        stream.cctx.time_base = tick
        if adjust:
            adjust(stream)
        if finish:
            finish()
        for number, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")
            frame.pts, frame.time_base = number if times_s is None else round(times_s[number] * 1000), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def files_in(folder):
    """The content of each result. A model's archive holds the time of saving, so its weights stand for it."""
    paths = [path for path in folder.rglob("*") if path.is_file() and not path.name.startswith(".")]
    return {
        path.relative_to(folder).as_posix(): weights_in(path) if path.suffix == ".keras" else path.read_bytes()
        for path in paths
    }


def weights_in(model_file):
    arrays = []
    with zipfile.ZipFile(model_file) as archive, h5py.File(io.BytesIO(archive.read("model.weights.h5"))) as file:
        file.visititems(lambda _, item: arrays.append(item[()].tobytes()) if isinstance(item, h5py.Dataset) else None)
    return b"".join(arrays)


def tiny_mtgls(name, **overrides):
    return dgaze_st.choose_recipe(
        f"mtgls-{name}", "demo", **{"epochs": 1, "steps_per_epoch": 2, "batch_size": 4} | overrides
    )
