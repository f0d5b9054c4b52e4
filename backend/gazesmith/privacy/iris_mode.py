"""Iris mode: putting an imaginary iris in a real eye, and imaginary lids over it in a blink.

Of the real iris only its median brightness is kept. Even its broad shading would tell who it is.
"""

from dataclasses import astuple, dataclass, replace
from typing import Protocol

import cv2
import numpy as np

from gazesmith.capture.ellipses import ellipse_cover, ellipse_mask
from gazesmith.capture.measurement import IRIS, PUPIL, SCLERA, Ellipse, Measurement, State
from gazesmith.capture.wrap import lay_iris
from gazesmith.media.filters import (
    COARSE,
    Mask,
    blend,
    blur,
    distance_px,
    masked_blur,
    resize,
    sample_plane,
    window_round,
)
from gazesmith.media.pictures import Picture, to_bytes
from gazesmith.privacy.glints import draw_glints, inpaint_glints
from gazesmith.privacy.report import Outcome
from gazesmith.privacy.screening import Verdict
from gazesmith_eye.fields import Field, ramp

# In iris radii. The real iris may reach past what was measured, so more is painted over: the first
# figure after a sure measurement, and the second after a doubtful one.
_PAST_LIMBUS, _PAST_LIDS = (0.32, 0.6), (0.11, 0.2)
# Lashes and their shadow can pass for the lid. So where the iris would be, more of the lid goes.
_UNDER_LIDS, _DISC = 0.2, 1.08
_FEATHER, _CONTEXT, _LIMBUS = 0.05, 0.25, 0.08
_FILL_RADIUS_PX = 45  # smooth fills are made from a sparse grid, on which an iris is this large
_BRIGHTEST_DETAIL = 0.05  # so that no highlight is doubled
_WHITE = 0.8  # a well-exposed sclera


class Donor(Protocol):
    """The imaginary person whose iris and lids are used."""

    sensor_noise: np.random.Generator

    def iris_strip(self, colour: bool) -> Field:
        """(rows from the pupil to the limbus, columns, channels), as a picture encodes it."""

    def shut(self, picture: Picture, eye: Measurement) -> Picture:
        """A whole frame with closed lids where the eye is, as from the picture's camera."""


class IrisReplacer:
    """Draws one camera's eye, and remembers what keeps it steady from frame to frame."""

    def __init__(self, donor: Donor) -> None:
        self._donor = donor
        self.cut()

    def cut(self) -> None:
        """Forget the last frame, before a picture that does not follow it."""
        self._levels: Levels | None = None
        self._last_open: tuple[Picture, Measurement] | None = None  # the picture as published
        self._blink: Picture | None = None

    def draw(self, verdict: Verdict) -> Picture:
        picture, eye = verdict.picture, verdict.eye
        if eye is None:
            return np.zeros_like(picture)
        if verdict.outcome == Outcome.blink:
            return self._closed(picture, eye)
        picture = inpaint_glints(picture, verdict.glints, eye.labels)
        levels = Levels.of(picture, eye)
        self._levels = self._levels.toward(levels) if self._levels else levels
        strip, noise = self._donor.iris_strip(picture.ndim == 3), self._donor.sensor_noise
        drawn = draw_glints(replace_iris(picture, eye, strip, self._levels, noise), verdict.glints)
        self._last_open, self._blink = (drawn, eye), None
        return drawn

    def _closed(self, picture: Picture, eye: Measurement) -> Picture:
        """None of the frame's pixels is used: lids that seem closed may leave some iris in view."""
        if self._last_open is None:
            shut = replace(eye, state=State.closed, pupil=None, iris=None, pose=None)
            return self._donor.shut(picture, shut)
        if self._blink is None:
            self._levels = None
            self._blink = close_lids(*self._last_open, self._donor.shut(*self._last_open))
        return self._blink


@dataclass(frozen=True)
class Levels:
    """From 0 to 1."""

    sclera: float
    iris: float
    pupil: float
    noise: float
    doubt: float  # of the measurement

    @classmethod
    def of(cls, picture: Picture, eye: Measurement) -> "Levels":
        grey = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        sparse, labels = grey[::2, ::2], eye.labels[::2, ::2]
        sclera, iris, pupil = (
            float(np.median(sparse[labels == part] if (labels == part).any() else sparse)) / 255
            for part in (SCLERA, IRIS, PUPIL)
        )
        rough = cv2.absdiff(grey, cv2.blur(grey, (3, 3)))[::2, ::2]
        noise = 1.1 * float(rough.clip(max=12).mean()) / 255
        return cls(sclera, iris, pupil, noise, 1 - eye.confidence)

    def toward(self, other: "Levels") -> "Levels":
        """Follows a change of exposure at once, and a measurement's jitter hardly at all."""
        mine, others = np.array([astuple(self), astuple(other)])
        rate = np.clip(np.abs(others - mine) / 0.08, 0.15, 1)
        followed = Levels(*(mine + rate * (others - mine)).tolist())
        return replace(followed, doubt=max(other.doubt, 0.9 * self.doubt))  # so margins ease back


def replace_iris(
    picture: Picture, eye: Measurement, strip: Field, levels: Levels, random: np.random.Generator
) -> Picture:
    """`picture` has no glints. `strip` is the new iris, with as many channels."""
    assert eye.iris is not None and eye.pupil is not None
    unit_px = float(eye.iris[2])
    past_limbus, past_lids = (
        sure + (doubtful - sure) * levels.doubt + 1 / unit_px
        for sure, doubtful in (_PAST_LIMBUS, _PAST_LIDS)
    )
    labelled = cv2.boundingRect((eye.labels >= IRIS).view(np.uint8))
    corners = np.reshape(labelled, (2, 2)).cumsum(axis=0) - eye.iris[:2]
    reach_px = max(np.abs(corners).max(), unit_px) + (past_limbus + _CONTEXT) * unit_px
    crop = window_round(picture.shape, eye.iris[0], eye.iris[1], reach_px)
    real = np.atleast_3d(picture[crop]) / np.float32(255)
    size_px = real.shape[1], real.shape[0]
    pupil, iris = (part - (crop[1].start, crop[0].start, 0, 0, 0) for part in (eye.pupil, eye.iris))

    opening = eye.opening[crop] > 0.5
    inside, outside = (distance_px(mask) / unit_px for mask in (~opening, opening))
    off_iris = distance_px(ellipse_mask(real.shape, iris) | (eye.labels[crop] >= IRIS)) / unit_px
    # On the sclera a wide margin costs little. On the lids it would cost their lashes.
    hidden = ramp(off_iris, past_limbus + 2 * _FEATHER, past_limbus)
    on_lids = ramp(outside, past_lids + _FEATHER, past_lids)
    disc = ellipse_cover(
        real.shape, iris * (1, 1, *[_DISC + _FEATHER] * 2, 1), 2 * _FEATHER * unit_px
    )
    under_lids = disc * ramp(outside - _UNDER_LIDS, past_lids + _FEATHER, past_lids)
    hidden = np.maximum(hidden * on_lids, under_lids)
    between_lids = blur(opening.astype(np.float32), 0.6 + 0.015 * unit_px)
    band = opening & (off_iris > _LIMBUS) & (hidden > 0.5)
    around = _fill(real, hidden, between_lids, band, iris)

    if strip.shape[2] == 3:
        gain = float(np.clip(levels.sclera / _WHITE, 0.3, 1.2))
    else:
        gain = levels.iris / float(strip.mean())
    new = gain * lay_iris(strip, pupil, iris, size_px)
    new = _mix(around, new, ellipse_cover(real.shape, iris, 1 + 0.12 * unit_px) * between_lids)
    # The lids' shadow, and the dark line of their margins.
    new *= (1 - 0.1 * np.exp(-inside / 0.12 - outside / 0.04))[..., None]
    line = (inside + outside) / (0.025 + 1 / unit_px) + off_iris / 0.15
    new *= (1 - 0.2 * np.exp(-line))[..., None]
    new = _mix(new, levels.pupil, ellipse_cover(real.shape, pupil) * between_lids)
    new = np.atleast_3d(blur(new, 0.3 + 0.009 * unit_px))
    new += levels.noise * random.standard_normal((*new.shape[:2], 1), np.float32)

    result = picture.copy()
    result[crop] = to_bytes(_mix(real, new, hidden), 1).reshape(result[crop].shape)
    return result


def close_lids(picture: Picture, eye: Measurement, closed: Picture) -> Picture:
    """An anonymized picture with the lids of `closed` over its eye, shaded like its own skin."""
    assert eye.iris is not None
    radius = float(eye.iris[2])
    covered = ellipse_mask(picture.shape, eye.iris, 1.15) | (eye.opening > 0.25)
    covered = distance_px(covered) <= 0.45 * radius
    own = masked_blur(picture, ~covered, radius / 5)
    other = masked_blur(closed, np.ones_like(covered), radius / 10)
    share = cv2.blur(covered.astype(np.float32), (int(0.6 * radius) | 1,) * 2)
    return blend(picture, to_bytes(closed * (own + 8) / (other + 8), 255), share)


def _fill(real: Field, hidden: Field, between_lids: Field, band: Mask, iris: Ellipse) -> Field:
    """The sclera and the lids, each carried inward over what is hidden.

    `band` is probably sclera, but may be iris, so it gives no more than a level for each quarter.
    """
    step = max(int(iris[2] / _FILL_RADIUS_PX), 1)
    sparse, size_px = np.s_[step // 2 :: step, step // 2 :: step], hidden.shape[::-1]
    kept = hidden < 0.02
    known = real * kept[..., None]
    few, share = known[sparse].copy(), between_lids[sparse]
    rows, columns = np.nonzero(band[sparse])
    x, y = step * columns - iris[0], step * rows - iris[1]
    quarters = 2 * (x > y) + (x > -y)
    for quarter in np.unique(quarters):
        where = rows[quarters == quarter], columns[quarters == quarter]
        few[where] = np.percentile(real[sparse][where], 60, axis=0)

    def spread(weight: Field, radii: float) -> Field:
        smooth = masked_blur(few, weight, max(radii * iris[2] / step, 1.2), COARSE)
        return np.atleast_3d(resize(smooth, size_px, cv2.INTER_LINEAR))

    sclera = spread((kept[sparse] + 0.2 * band[sparse]) * (share + 1e-3), 0.1)
    lids = spread(kept[sparse] * (1.001 - share), 0.05)
    # Lashes and pores are reflected in the edge of what is kept, so that they run on past it.
    detail = (known - lids).clip(max=_BRIGHTEST_DETAIL) * (kept * (1 - between_lids))[..., None]
    depth = blur(distance_px(kept[sparse]) - distance_px(~kept[sparse]), 2)
    x, y = (
        resize(step * depth * cv2.Sobel(depth, -1, *axis, scale=-2 / 8), size_px, cv2.INTER_LINEAR)
        for axis in ((1, 0), (0, 1))
    )
    down, across = np.indices(kept.shape, np.float32, sparse=True)
    lids += np.atleast_3d(sample_plane(detail, across + x, down + y))
    return _mix(lids, sclera, between_lids)


def _mix(under: Field, over: Field | float, share: Field) -> Field:
    return under + (over - under) * share[..., None]
