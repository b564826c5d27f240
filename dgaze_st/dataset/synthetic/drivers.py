"""Drawing a driver who looks in a given direction. The faces are simple, but dlib's detector finds them."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

VIEW_PX = (480, 360)
_SUBPIXEL_BITS = 4
_SKIN_LIGHT, _SKIN_DARK = np.array([240, 200, 175]), np.array([140, 95, 68])
_EYEBALL_MM = 14.0
_EYE_MM = np.array([32.0, -15.0, -62.0])
"""The driver's left eyeball, from the middle of the skull: x to the image's right, y down, z away."""


@dataclass(frozen=True, eq=False)
class Driver:
    """What stays the same about a person and their seat."""

    skin: np.ndarray
    hair: np.ndarray
    iris: np.ndarray
    shirt: np.ndarray
    build: np.ndarray
    """The head's width, height and depth against the average."""
    eye_height_mm: float
    glasses: bool
    place_px: np.ndarray
    px_per_mm: float
    head_share: float
    """How much of a shift of gaze the head makes."""
    light: float
    side_light: float
    ahead_deg: np.ndarray
    """The (pitch, yaw), as the camera sees it, of a look at the middle of the road."""
    eye_size: float = 1
    brow_raise_mm: float = 0

    @classmethod
    def random(cls, rng: np.random.Generator, off_centre_px: float = 0) -> Self:
        return cls(
            skin=_SKIN_DARK + rng.uniform() * (_SKIN_LIGHT - _SKIN_DARK),
            hair=rng.uniform(20, 80) * np.array([1.2, 0.9, 0.7]),
            iris=rng.uniform(25, 70, 3),
            shirt=rng.uniform(40, 200, 3),
            build=rng.uniform(0.95, 1.05, 3),
            eye_height_mm=rng.uniform(6, 7.5),
            glasses=bool(rng.uniform() < 0.3),
            place_px=np.array([VIEW_PX[0] / 2 + off_centre_px, 165]) + rng.uniform(-15, 15, 2),
            px_per_mm=rng.uniform(0.95, 1.12),
            head_share=rng.uniform(0.3, 0.5),
            light=rng.uniform(0.8, 1.1),
            side_light=rng.uniform(-0.3, 0.3),
            ahead_deg=np.array([0, off_centre_px / 10]),
        )

    def with_varied_eyes(self, rng: np.random.Generator) -> Self:
        """Eyes that differ more from one person to the next, so that a few people do not stand for all."""
        return replace(
            self,
            iris=rng.uniform(25, 140) * rng.uniform(0.8, 1.2, 3),
            eye_size=rng.uniform(0.8, 1.25),
            brow_raise_mm=rng.uniform(-4, 6),
        )


def draw_driver(
    driver: Driver, gaze_deg: np.ndarray, head_deg: np.ndarray, light: float = 1, lids: float = 1
) -> np.ndarray:
    """The cabin camera's picture for a gaze (pitch, yaw) and a head (pitch, yaw, roll). `lids` 0 closes the eyes."""
    image = _cabin().copy()
    pen = _Pen(driver, head_deg)
    _draw_head(image, pen, driver)
    image = cv2.GaussianBlur(image, (0, 0), 1.8)
    for side in (-1, 1):
        _draw_eye(image, pen, driver, side, gaze_deg, lids)
    across = np.linspace(-1, 1, VIEW_PX[0], dtype=np.float32)[:, None].repeat(3, axis=1)
    return cv2.convertScaleAbs(image * (driver.light * light * (1 + driver.side_light * across)))


class _Pen:
    """Draws shapes that are fixed to the head."""

    def __init__(self, driver: Driver, head_deg: np.ndarray) -> None:
        pitch, yaw, roll = head_deg
        self._rotation = Rotation.from_euler("ZYX", [roll, yaw, -pitch], degrees=True).as_matrix() * driver.build
        self._place_px, self.px_per_mm, self._roll_deg = driver.place_px, driver.px_per_mm, roll

    def project(self, points_mm: np.ndarray | list | tuple) -> np.ndarray:
        return self._place_px + self.px_per_mm * (np.asarray(points_mm) @ self._rotation.T)[..., :2]

    def blob(self, image: np.ndarray, centre_mm: tuple, radii_mm: tuple, colour: np.ndarray) -> None:
        _ellipse(image, self.project(centre_mm), np.multiply(radii_mm, self.px_per_mm), colour, self._roll_deg)

    def line(self, image: np.ndarray, points_mm: np.ndarray | list, colour: np.ndarray, thickness_px: int) -> None:
        points = [_fixed(self.project(points_mm))]
        cv2.polylines(image, points, False, colour.tolist(), thickness_px, cv2.LINE_AA, _SUBPIXEL_BITS)


def _fixed(pixels: np.ndarray) -> np.ndarray:
    return np.round(pixels * 2**_SUBPIXEL_BITS).astype(np.int32)


def _ellipse(
    image: np.ndarray, centre_px: np.ndarray, radii_px: np.ndarray, colour: np.ndarray, roll_deg: float = 0
) -> None:
    centre, radii = _fixed(centre_px).tolist(), _fixed(radii_px).tolist()
    cv2.ellipse(image, centre, radii, roll_deg, 0, 360, colour.tolist(), -1, cv2.LINE_AA, _SUBPIXEL_BITS)


@cache
def _cabin() -> np.ndarray:
    image = np.full((VIEW_PX[1], VIEW_PX[0], 3), (70, 72, 78), np.uint8)
    cv2.rectangle(image, (0, 0), (VIEW_PX[0], 50), (120, 118, 112), -1)
    cv2.rectangle(image, (50, 70), (430, 170), (150, 175, 200), -1)
    cv2.rectangle(image, (0, 215), (VIEW_PX[0], VIEW_PX[1]), (48, 48, 54), -1)
    return image


def _draw_head(image: np.ndarray, pen: _Pen, driver: Driver) -> None:
    skin, scale = driver.skin, driver.px_per_mm
    _ellipse(image, driver.place_px + np.array([0, 215 * scale]), np.array([170, 90]) * scale, driver.shirt)
    _ellipse(image, driver.place_px + np.array([0, 105 * scale]), np.array([42, 45]) * scale, skin * 0.7)
    pen.blob(image, (0, -35, 5), (84, 85), driver.hair)
    for side in (-1, 1):
        pen.blob(image, (side * 75, 0, 5), (9, 22), skin * 0.85)
    pen.blob(image, (0, 8, -15), (73, 98), skin * 0.88)
    pen.blob(image, (0, 8, -40), (59, 88), skin)
    for side in (-1, 1):
        pen.blob(image, (side * 32, -18, -68), (21, 12), skin * 0.78)
        brow = np.array([(side * 13, -34, -78), (side * 34, -40, -76), (side * 54, -33, -62)])
        pen.line(image, brow - (0, driver.brow_raise_mm, 0), driver.hair, 5)
        pen.line(image, [(side * 9, -8, -78), (side * 16, 26, -82)], skin * 0.86, 3)
    pen.blob(image, (0, 31, -86), (18, 7), skin * 0.74)
    pen.blob(image, (0, 21, -102), (10, 10), skin * 1.05)
    for side in (-1, 1):
        pen.blob(image, (side * 9, 32, -88), (5, 3), skin * 0.3)
    pen.blob(image, (0, 59, -76), (26, 9), skin * (0.8, 0.55, 0.58))
    pen.line(image, [(-26, 58, -66), (0, 59, -79), (26, 58, -66)], skin * 0.3, 2)
    pen.blob(image, (0, 76, -72), (15, 3), skin * 0.86)


def _draw_eye(image: np.ndarray, pen: _Pen, driver: Driver, side: int, gaze_deg: np.ndarray, lids: float) -> None:
    eyeball = _EYE_MM * (side, 1, 1)
    along = np.linspace(-1, 1, 9)
    bulge = (1 - along**2) * driver.eye_height_mm
    raised = lids * (2 + gaze_deg[0] / 60) - 1  # The upper lid follows the eye.
    outlines = (np.column_stack([15 * along, rise * bulge, np.full(9, -9)]) for rise in (-raised, 0.8))
    upper, lower = (eyeball + driver.eye_size * outline for outline in outlines)
    if lids > 0.2:
        inside = np.full_like(image, 232)
        px_per_mm = pen.px_per_mm * driver.eye_size
        pupil_px = pen.project(eyeball) - px_per_mm * _EYEBALL_MM * np.sin(np.radians(gaze_deg[::-1]))
        _ellipse(inside, pupil_px, np.full(2, 6.3 * px_per_mm), driver.iris)
        _ellipse(inside, pupil_px, np.full(2, 2.8 * px_per_mm), np.full(3, 8))
        opening = np.zeros(image.shape[:2], np.uint8)
        cv2.fillPoly(opening, [_fixed(pen.project(np.vstack([upper, lower[::-1]])))], 255, cv2.LINE_8, _SUBPIXEL_BITS)
        cv2.copyTo(inside, opening, image)
    pen.line(image, upper, driver.skin * 0.3, 1)
    if driver.glasses:
        turn = np.linspace(0, 2 * np.pi, 17)
        rim = eyeball + np.column_stack([25 * np.cos(turn), 17 * np.sin(turn), np.full(17, -22)])
        pen.line(image, rim, np.full(3, 40), 1)
