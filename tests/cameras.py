"""Recordings as cameras save them: cut into files, with other tracks, on odd clocks, turned and mirrored."""

from fractions import Fraction
from itertools import pairwise

import av
import numpy as np

from dgaze_st.vision.images import write_image

_BITS = 8
_NULL_PACKET = b"\x47\x1f\xff\x10".ljust(188, b"\xff")
H264 = ("libx264", {"preset": "ultrafast", "g": "7"})
B_FRAMES = ("libx264", {"preset": "veryfast", "g": "9", "x264-params": "b-adapt=0:bframes=3:scenecut=0"})
OPEN_GROUPS = ("libx264", {"preset": "veryfast", "g": "8", "x264-params": "b-adapt=0:open-gop=1:scenecut=0"})
REFRESHED = ("libx264", {"preset": "veryfast", "g": "6", "x264-params": "intra-refresh=1:bframes=0:scenecut=0"})
MPEG4 = ("mpeg4", {"bf": "2", "g": "9", "b": "2M"})
MPEG2 = ("mpeg2video", {"bf": "2", "g": "9", "b": "2M"})
MJPEG = ("mjpeg", {"color_range": "pc", "b": "2M"})
VP8 = ("libvpx", {"deadline": "realtime", "g": "7"})
LOSSLESS = ("libx264", {"preset": "ultrafast", "qp": "0", "g": "7"})


def numbered(count, first=0):
    """Pictures of 64x32 that show their number as bars, above a mark in one corner that shows which way up they are."""
    images = np.zeros((count, 32, 64, 3), np.uint8)
    bits = (np.arange(first, first + count)[:, None] >> np.arange(_BITS)) & 1
    images[:, :16] = np.repeat(bits * 255, 8, axis=1)[:, None, :, None]
    images[:, 16:, :16] = 255
    return list(images)


def number_on(image):
    """None if the picture is not one of `numbered`, the right way up."""
    bright = image[4::8, 4::8].mean(axis=2) > 128
    if bright.shape != (4, 8) or bright[3].tolist() != [True] * 2 + [False] * 6:
        return None
    return int(bright[0] @ 2 ** np.arange(_BITS))


def write_tracks(path, tracks, rate=25, start_s=0, codec=H264, date=None, tag=None, times_s=None):
    """`tracks` are lists of pictures. `rate` and `start_s` may be lists, one for each. `tag` is (degrees, hflip)."""
    path.parent.mkdir(parents=True, exist_ok=True)
    rates, starts_s = (each if isinstance(each, list) else [each] * len(tracks) for each in (rate, start_s))
    with av.open(str(path), "w") as container:
        if date:
            container.metadata["creation_time"] = date
        streams = [container.add_stream(codec[0], each, options=dict(codec[1])) for each in rates]
        for stream, images, own_rate in zip(streams, tracks, rates, strict=True):
            stream.cctx.height, stream.cctx.width = images[0].shape[:2]
            stream.cctx.time_base, stream.cctx.thread_count = 1 / Fraction(own_rate), 1
            if tag:
                stream.set_display_rotation(tag[0], hflip=tag[1])
        for stream, images, own_rate, own_start_s in zip(streams, tracks, rates, starts_s, strict=True):
            for number, image in enumerate(images):
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")
                ticks = number if times_s is None else round(times_s[number] * own_rate)
                frame.pts, frame.time_base = round(own_start_s * own_rate) + ticks, 1 / Fraction(own_rate)
                container.mux(stream.encode(frame))
            container.mux(stream.encode(None))
    if path.suffix == ".ts":  # FFmpeg does not recognise a stream of only a few packets.
        path.write_bytes(path.read_bytes() + _NULL_PACKET * 12)
    return path


def write_joined(path, pieces, starts_s, **how):
    """MPEG-TS files, each on its own clock, joined byte for byte as `cat` joins them."""
    parts = [
        write_tracks(path, tracks, start_s=start_s, **how).read_bytes()
        for tracks, start_s in zip(pieces, starts_s, strict=True)
    ]
    path.write_bytes(b"".join(parts))
    return path


def write_frames(folder, images, names=None):
    folder.mkdir(parents=True, exist_ok=True)
    for name, image in zip(names or range(1, len(images) + 1), images, strict=True):
        write_image(folder / f"{name}.png", np.ascontiguousarray(image))
    return folder


def cut(rng, items, most, shortest=3):
    """Into at most this many pieces, at random places."""
    places = rng.choice(np.arange(shortest, len(items) - shortest + 1, shortest), rng.integers(most), replace=False)
    ends = [0, *sorted(places), len(items)]
    return [items[start:stop] for start, stop in pairwise(ends)]


def save_at_random(rng, folder, images, rate, codecs):
    """One recording in a random form. Returns the source, and the settings that read it back as it was."""
    settings = {"turn": int(rng.choice([0, 0, 90, 180, 270])), "mirror": bool(rng.integers(2))}
    images = [np.rot90(each[:, ::-1] if settings["mirror"] else each, settings["turn"] // 90) for each in images]
    if region := [None, "right", "top", "pixels"][rng.integers(4)]:
        height, width = images[0].shape[:2]
        margins = {"right": ((0, 0), (width, 0)), "top": ((0, height), (0, 0)), "pixels": ((6, 10), (20, 12))}[region]
        images = [np.pad(each, (*margins, (0, 0)), constant_values=90) for each in images]
        settings["region"] = f"20,6,{width},{height}" if region == "pixels" else region
    suffix = rng.choice(list(codecs))
    if suffix == ".png":
        return write_frames(folder, images), settings | {"fps": float(rate)}

    how = {"rate": rate, "codec": codecs[suffix][rng.integers(len(codecs[suffix]))]}
    if suffix == ".mp4":
        degrees, flipped = how["tag"] = int(rng.choice([0, 90, 180, 270])), bool(rng.integers(2))
        images = [np.rot90(each[:, ::-1] if flipped else each, -degrees // 90) for each in images]
    track = 0 if suffix in (".h264", ".mjpeg") else int(rng.integers(3))
    settings |= {"track": track or None, "fps": float(rate) if suffix == ".mjpeg" else None}

    def tracks(piece):
        other = [np.zeros((32, 32, 3), np.uint8)] * len(piece)
        return [[piece], [piece, other], [other, piece]][track]

    shared_clock, start_s = rng.integers(2), int(rng.integers(100))
    for number, piece in enumerate(cut(rng, images, 4), start=8):
        path = folder / f"part{number}{suffix}"
        if suffix == ".ts" and not shared_clock:  # Restarts, and jumps of an hour or two, within a file and between.
            runs = cut(rng, piece, min(3, len(piece) // 3))
            write_joined(path, list(map(tracks, runs)), rng.integers(3, size=len(runs)) * 3600 + 1, **how)
        else:
            write_tracks(path, tracks(piece), start_s=0 if suffix == ".avi" else start_s, **how)
            start_s += shared_clock * len(piece) / rate
    return folder, settings
