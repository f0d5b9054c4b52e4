"""How a camera's frames look, in a handful of numbers: levels, blur, noise, rim and borders.

None of them says where in the frame anything is bright, except the middle against the corners. So
they hold no shading of a face, and a thumbnail of a picture made from them is like no one's.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gazesmith.capture.aperture import edge_blur_px, find_borders, find_rim, seen_through
from gazesmith.capture.ellipses import to_form
from gazesmith.capture.measurement import PUPIL, SCLERA, Measurement
from gazesmith.media.filters import Mask, Plane, blur, resize
from gazesmith.media.pictures import Picture
from gazesmith.media.sensor import Borders, Rim, draw_noise
from gazesmith_eye.pose import Array

METER_PX = 48, 48  # levels are read from a copy of this size
_PERCENTILES = 15, 50, 85
_OUTER = 0.3  # the share of the view, furthest from its middle, that shows the vignetting
_GRAINS_PX = 0.0, 0.5, 0.65, 0.8
_BLOCK_PX = 8
_QUIET = 30  # the percentile of the blocks at which noise is read
_ROUNDING = 0.2  # what storing whole levels adds to the fine band, and will add again
_OWN_BLUR = 0.012  # in iris radii: how soft a pupil's edge is through a perfect lens
_SAMPLING_BLUR_PX = 0.55  # what pixels, and reading between them, add to any edge


@dataclass(frozen=True)
class Look:
    """Levels are of 255."""

    tones: tuple[float, ...]  # as `tones_of` gives them
    brightness: float  # as `brightness_of` does
    pupil_level: float  # the camera's black, with the flare of its lens
    sclera_level: float
    blur_px: float
    noise: float  # its standard deviation at the middle tone
    grain_px: float
    rim: Rim | None
    borders_px: Borders


def estimate_look(samples: Sequence[tuple[Picture, Measurement]]) -> Look:
    """From one frame or several of one camera, each with its measurement."""
    greys = [luma(picture) for picture, _ in samples]
    mean = np.mean(greys, axis=0, dtype=np.float32).round().astype(np.uint8)
    borders_px = find_borders(mean)
    rim = find_rim(mean, borders_px)
    seen = seen_through(mean.shape[::-1], borders_px, rim)
    zones = meter_zones(seen)
    frames = [(grey, eye) for grey, (_, eye) in zip(greys, samples, strict=True)]
    frames = [(grey, eye) for grey, eye in frames if eye.pupil is not None] or frames
    tones = np.median([tones_of(resize(grey, METER_PX), zones) for grey, _ in frames], axis=0)
    pupil, sclera = np.median([eye_levels(grey, eye, seen) for grey, eye in frames], axis=0)
    noise, grain_px = np.median([noise_of(grey, seen) for grey, _ in frames], axis=0).tolist()
    return Look(
        tones=tuple(tones.round().tolist()),
        brightness=float(np.median([brightness_of(grey) for grey, _ in frames])),
        pupil_level=round(min(pupil, 0.85 * tones[1])),
        sclera_level=round(sclera),
        blur_px=round(float(np.median([blur_of(grey, eye) for grey, eye in frames])), 1),
        noise=round(noise, 1),
        grain_px=grain_px,
        rim=rim,
        borders_px=borders_px,
    )


def brightness_of(picture: Picture) -> float:
    """The mean level, by which a video's changes of exposure are followed."""
    return float(cv2.mean(luma(picture))[0])


def meter_zones(seen: Mask) -> tuple[Mask, Mask]:
    """At `METER_PX`: what is wholly in view, and the outer part of that."""
    whole = resize(seen.astype(np.float32), METER_PX) > 0.99
    y, x = ((np.arange(n) + 0.5 - n / 2) * px for n, px in zip(METER_PX, seen.shape, strict=True))
    distance = np.hypot(x, y[:, None])
    whole |= not whole.any()
    return whole, whole & (distance >= np.quantile(distance[whole], 1 - _OUTER))


def tones_of(levels: NDArray[Any], zones: tuple[Mask, Mask]) -> Array:
    """A dark, a middle and a bright level, and the middle one far from the centre.

    `levels` is (..., *METER_PX), and the result (4, ...).
    """
    whole, outer = zones
    spread = np.percentile(levels[..., whole], _PERCENTILES, axis=-1)
    return np.array([*spread, np.median(levels[..., outer], axis=-1)])


def luma(picture: Picture) -> Picture:
    grey = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    return np.asarray(grey, np.uint8)


def eye_levels(grey: Picture, eye: Measurement, seen: Mask) -> tuple[float, float]:
    """The pupil's and the sclera's, or else the darkest and the brightest in view."""
    pupil, sclera = (grey[eye.labels == part] for part in (PUPIL, SCLERA))
    darkest, brightest = np.percentile(grey[seen][::7] if seen.any() else grey, (0.5, 98))
    dark = np.percentile(pupil, 35) if pupil.size and eye.pupil is not None else darkest
    lit_up = dark > np.median(grey[::4, ::4])  # by a lamp on the camera's axis
    return darkest if lit_up else dark, np.percentile(sclera, 75) if sclera.size else brightest


def blur_of(grey: Picture, eye: Measurement) -> float:
    """By the pupil's edge, which is sharp in everyone."""
    if eye.pupil is None or eye.iris is None:
        return max(grey.shape) / 640
    reach_px = max(min(0.1 * eye.iris[2], 0.6 * eye.pupil[3]), 3)
    found_px = edge_blur_px(grey.astype(np.float32), to_form(eye.pupil), reach_px)
    own = (_OWN_BLUR * eye.iris[2]) ** 2 + _SAMPLING_BLUR_PX**2
    return float(np.sqrt(max(found_px**2 - own, 0.4**2)))


def noise_of(grey: Picture, seen: Mask, percentile: float = _QUIET) -> tuple[float, float]:
    """Its strength and grain, from the quietest blocks: the others have skin or lashes in them."""
    levels, clipped = grey.astype(np.float32), (grey < 2) | (grey > 250) | ~seen
    usable = _blocks(clipped.astype(np.float32)) == 0
    if not usable.any():
        return 0.0, 0.0
    fine, coarse = _quiet_bands(levels, usable, percentile)
    known = _bands_of_noise(percentile)
    nearest = int(np.abs(known[:, 1] / known[:, 0] - coarse / (fine + 1e-6)).argmin())
    return float(np.sqrt(max(fine**2 - _ROUNDING**2, 0)) / known[nearest, 0]), _GRAINS_PX[nearest]


def _quiet_bands(levels: Plane, usable: Mask, percentile: float) -> tuple[float, float]:
    once = blur(levels, 0.8)
    bands = levels - once, once - 2 * blur(once, 1.0) + blur(once, 1.41)
    fine, coarse = (
        np.percentile(_blocks(np.square(band))[usable], percentile) ** 0.5 for band in bands
    )
    return fine, coarse


def _blocks(plane: Plane) -> Plane:
    return resize(plane, (plane.shape[1] // _BLOCK_PX, plane.shape[0] // _BLOCK_PX))


@cache
def _bands_of_noise(percentile: float) -> Array:
    """What `_quiet_bands` reads from pure noise of each grain."""
    noises = [draw_noise((160, 160), px, np.random.default_rng(0)) for px in _GRAINS_PX]
    return np.array([_quiet_bands(noise, _blocks(noise) < np.inf, percentile) for noise in noises])
