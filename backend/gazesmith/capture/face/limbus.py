"""The middle of an iris, from its edge in the picture.

The iris model keeps its iris between the lids, so it makes too little of a look up or down.
"""

import cv2
import numpy as np

from gazesmith.capture.face.networks import Window
from gazesmith.gaze.track import Array
from gazesmith.media.pictures import Picture

_SIZE_PX, _RADIUS_PX = 48, 12
_ANGLES = np.linspace(0, 2 * np.pi, 48, endpoint=False)
_ANGLES = _ANGLES[np.abs(np.sin(_ANGLES)) < 0.85]  # a lid's own edge lies at the top and bottom
_RAYS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_ALONG_PX = _RADIUS_PX * np.arange(0.65, 1.36, 0.04)
# The edge's distance on each ray is linear in the shift across and down, the radius and the squash.
_DESIGN = np.column_stack([_RAYS, np.ones(len(_RAYS)), np.cos(2 * _ANGLES)])
_PRIOR = np.diag([0.4, 0.4, 1.5, 3.0])  # how many clear rays the guess of each is worth
_STRAY_PX = 0.7
_AROUND = [*range(9), *range(15, 8, -1)]  # the lids' points, in a ring


def iris_centre(picture: Picture, lids: Array, guess: Array, radius_px: float) -> Array:
    """In the picture's pixels. Where no edge shows, it is the guess."""
    window = Window(guess, radius_px * _SIZE_PX / _RADIUS_PX)
    slopes = _slopes(window.cut(picture, _SIZE_PX), _SIZE_PX * window.shares(lids[_AROUND]) - 0.5)
    shift = np.zeros(2)
    for _ in range(2):
        edge_px, clarity = _edges(slopes, (_SIZE_PX - 1) / 2 + shift)
        expected, weights = _PRIOR @ [*-shift, _RADIUS_PX, 0], clarity
        for _ in range(3):
            weighted = _DESIGN.T * weights
            fit = np.linalg.solve(weighted @ _DESIGN + _PRIOR, weighted @ edge_px + expected)
            weights = clarity / (1 + ((edge_px - _DESIGN @ fit) / _STRAY_PX) ** 2)
        shift += fit[:2]
    return window.placed(0.5 + shift / _SIZE_PX)


def _slopes(eye: Picture, opening: Array) -> np.ndarray:
    """The brightness's gradient, (rows, columns, 2), faded out toward the lids."""
    grey = np.sqrt(cv2.GaussianBlur(eye.mean(axis=2, dtype=np.float32), (0, 0), 1.0))
    mask = np.zeros(grey.shape, np.uint8)
    cv2.fillPoly(mask, [(16 * opening).astype(np.int32)], 255, cv2.LINE_AA, shift=4)
    inside = cv2.GaussianBlur(cv2.erode(mask, np.ones((3, 1))).astype(np.float32) / 255, (0, 0), 1)
    return np.dstack([inside * cv2.Sobel(grey, cv2.CV_32F, *way) for way in ((1, 0), (0, 1))])


def _edges(slopes: np.ndarray, centre: Array) -> tuple[Array, Array]:
    """How far along each ray it gets brighter most steeply, and how clearly, from 0 to 1."""
    places = (centre + _RAYS[:, None] * _ALONG_PX[:, None]).astype(np.float32)
    sampled = cv2.remap(slopes, places, np.empty(0), cv2.INTER_LINEAR)
    rise = np.maximum((sampled * _RAYS[:, None]).sum(axis=2), 0)
    peaks, steepest = rise**4 + 1e-9, rise.max(axis=1)
    clear = max(np.sort(steepest)[-7], 0.5)  # the floor keeps noise on a shut lid from counting
    return peaks @ _ALONG_PX / peaks.sum(axis=1), np.minimum(steepest / clear, 1) ** 2
