"""Linking pictures of one eye with no training: by its outline, a thumbnail, or its iris pattern.

Each linker describes a picture by some numbers. The nearest description names the person.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from gazesmith.capture.measurement import IRIS, PUPIL, SCLERA, Labels, Measurement
from gazesmith.capture.segmenter import to_grey
from gazesmith.capture.unwrap import unwrap_iris
from gazesmith.media.pictures import Picture

Description = NDArray[np.float32]

THUMBNAIL_PX = 32, 24
IRIS_PATTERN = "iris pattern"
_STRIP = 12, 256  # rings and angles
_WAVE = 12.0  # angles to a period of the filter
_MAX_TURN = 10  # angles each way, which is 14°
_LEAST_SHARED = 0.1  # of two strips, for them to be compared


def describe(picture: Picture, eye: Measurement) -> dict[str, Description]:
    """What each linker knows an open eye by."""
    grey = to_grey(picture)
    return {
        "lid outline": label_thumbnail(eye.labels),
        "lid shape": lid_shape(eye.labels),
        "thumbnail": thumbnail(grey),
        IRIS_PATTERN: iris_code(grey, eye),
    }


def distances(linker: str, probes: NDArray[Any], gallery: NDArray[Any]) -> NDArray[Any]:
    """(probes, gallery), from stacks of one linker's descriptions."""
    return (_iris_distances if linker == IRIS_PATTERN else cdist)(probes, gallery)


def thumbnail(picture: Picture) -> Description:
    """Freed of brightness and contrast."""
    small = shrunk(picture, THUMBNAIL_PX).ravel()
    return (small - small.mean()) / (small.std() + 1e-6)


def label_thumbnail(labels: Labels) -> Description:
    """The opening, the iris and the pupil: their places and shapes, and no pixel of the picture."""
    return np.ravel([shrunk(labels >= part, THUMBNAIL_PX) for part in (SCLERA, IRIS, PUPIL)])


def lid_shape(labels: Labels) -> Description:
    """The opening alone, freed of its place, size and tilt, which the camera decides."""
    opening = (labels >= SCLERA).astype(np.float32)
    moments = cv2.moments(opening)
    area = max(moments["m00"], 1)
    centre_px = moments["m10"] / area, moments["m01"] / area
    tilt_deg = np.degrees(np.arctan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"])) / 2
    reach_px = 2.2 * np.sqrt((moments["mu20"] + moments["mu02"]) / area) + 1
    width, height = (4 * side for side in THUMBNAIL_PX)
    warp = np.asarray(cv2.getRotationMatrix2D(centre_px, tilt_deg, width / 2 / reach_px), float)
    warp[:, 2] += np.subtract((width / 2, height / 2), centre_px)
    return shrunk(cv2.warpAffine(opening, warp, (width, height)), THUMBNAIL_PX).ravel()


def shrunk(picture: NDArray[Any], size_px: tuple[int, int]) -> Description:
    small = cv2.resize(picture.astype(np.float32), size_px, interpolation=cv2.INTER_AREA)
    return small.astype(np.float32)


def iris_code(grey: Picture, eye: Measurement) -> Description:
    """Daugman's code: the signs of a log-Gabor filter round each ring, and 0 where it is hidden."""
    assert eye.pupil is not None
    assert eye.iris is not None
    strip, visible = unwrap_iris(grey, eye.labels, eye.pupil, eye.iris, _STRIP)
    strip, visible = strip[1:-1], visible[1:-1]  # the edges say more of the fit than of the iris
    if visible.any():
        level, spread = np.median(strip[visible]), strip[visible].std()
        visible &= np.abs(strip - level) < 2.5 * spread  # not glints or lashes
        strip = np.where(visible, strip, level)
    cycles = np.arange(1, _STRIP[1] // 2) * _WAVE / _STRIP[1]
    gain = np.zeros(_STRIP[1])
    gain[1 : _STRIP[1] // 2] = np.exp(-0.5 * (np.log(cycles) / np.log(0.55)) ** 2)
    response = np.fft.ifft(np.fft.fft(strip) * gain)
    return (np.sign([response.real, response.imag]) * visible).astype(np.float32)


def _iris_distances(probes: Description, gallery: Description) -> Description:
    """Disagreement at the best turn, in units that do not favour a pair with few bits in common."""
    known = gallery.reshape(len(gallery), -1).T
    best = np.zeros((len(probes), len(gallery)), np.float32)
    for turn in range(-_MAX_TURN, _MAX_TURN + 1):
        turned = np.roll(probes, turn, axis=-1).reshape(len(probes), -1)
        shared = np.maximum(np.abs(turned) @ np.abs(known), _LEAST_SHARED * len(known))
        best = np.maximum(best, turned @ known / np.sqrt(shared))
    return -best
