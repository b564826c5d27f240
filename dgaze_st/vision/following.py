"""A video's frames as observations of its driver: the stream that `prepare` and `apply` share."""

from collections.abc import Iterator

from dgaze_st.vision.observation import DAMAGED, Observation, observe
from dgaze_st.vision.tracker import DriverTracker
from dgaze_st.vision.video import Frame, Video


def follow_driver(
    video: Video, tracker: DriverTracker, with_face_crop: bool = True
) -> Iterator[tuple[Frame, Observation]]:
    for frame in video:
        if frame.damaged:
            yield frame, Observation(DAMAGED)
        else:
            image = frame.rgb()
            yield frame, observe(image, tracker.update(image, frame.time_s), with_face_crop)
