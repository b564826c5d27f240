"""Who sits where: all that one chunk of a recording hands on to the next."""

from base64 import b64decode, b64encode
from dataclasses import astuple, dataclass, field, replace
from math import isqrt
from typing import Any, Self

import numpy as np

from dgaze_st.vision.crops import Square

_SAME_SEAT_FACES = 1.2
_SAME_SEAT_SIZE_RATIO = 1.6


@dataclass
class Driver:
    since_s: float
    seats: list[Square]
    """Where they were first and last seen."""
    appearances: list[np.ndarray]
    """The same, as square thumbnails."""
    seen_s: float
    surveys: int = 0
    contested: int = 0
    """The surveys in which someone else could have been the driver."""
    contested_at_first: bool = False

    @property
    def in_doubt(self) -> bool:
        """A passenger who joins a driver is no cause for doubt, unless the driver was hardly ever alone."""
        return self.contested >= (0.3 if self.contested_at_first else 0.9) * max(self.surveys, 1)


@dataclass(frozen=True)
class Occupants:
    driver: Driver | None = None
    others: list[Square] = field(default_factory=list)
    box: Square | None = None
    """The driver's, if they were held in the latest frame."""
    size: tuple[int, int] = (0, 0)
    """Of the picture that the boxes are on."""

    def followed_by(self, later: Occupants, start_s: float) -> Occupants | None:
        """These, updated by a tracker that started at `start_s` and knew nothing of them.

        None if it may have taken someone else for the driver, or missed a face that was held until then.
        """
        known, found = self.driver, later.driver
        if known is None:
            return later
        if self.box and (found is None or found.since_s > start_s):
            return None
        if found is None:
            return self
        if later.size != self.size or not all(self._is_drivers_seat(box, known) for box in found.seats):
            return None
        driver = replace(
            known,
            seats=[known.seats[0], found.seats[-1]],
            appearances=[known.appearances[0], found.appearances[-1]],
            seen_s=found.seen_s,
            surveys=known.surveys + found.surveys,
            contested=known.contested + found.contested,
        )
        new = [box for box in later.others if not any(same_seat(other, box) for other in self.others)]
        return replace(later, driver=driver, others=self.others + new)

    def _is_drivers_seat(self, box: Square, driver: Driver) -> bool:
        to_own_seat = min(map(box.distance, driver.seats))
        own = any(same_seat(seat, box) for seat in driver.seats)
        return own and all(box.distance(other) >= to_own_seat for other in self.others)

    def to_json(self) -> dict[str, Any]:
        driver = self.driver and vars(self.driver) | {
            "seats": list(map(_numbers, self.driver.seats)),
            "appearances": [b64encode(each.astype("<f4").tobytes()).decode() for each in self.driver.appearances],
        }
        others, box = list(map(_numbers, self.others)), self.box and _numbers(self.box)
        return {"driver": driver, "others": others, "box": box, "size": self.size}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        if driver := stored["driver"]:
            pixels = [np.frombuffer(b64decode(each), "<f4") for each in driver["appearances"]]
            appearances = [each.reshape(isqrt(len(each)), -1) for each in pixels]
            driver = Driver(**driver | {"seats": [Square(*box) for box in driver["seats"]], "appearances": appearances})
        others, box = [Square(*box) for box in stored["others"]], stored["box"] and Square(*stored["box"])
        return cls(driver, others, box, tuple(stored["size"]))


def same_size(first: Square, second: Square, ratio: float) -> bool:
    return 1 / ratio < first.side / second.side < ratio


def same_seat(seat: Square, box: Square) -> bool:
    return seat.distance(box) < _SAME_SEAT_FACES and same_size(seat, box, _SAME_SEAT_SIZE_RATIO)


def _numbers(box: Square) -> list[float]:
    return list(map(float, astuple(box)))
