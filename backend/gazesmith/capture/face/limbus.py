"""The middle of an iris, from its edge in the picture.

The iris model keeps its iris between the lids, and on some faces is a radius off in a look aside.
So its iris is only where the search for the edge against the white of the eye begins.
"""

import cv2
import numpy as np

from gazesmith.capture.face.networks import Window
from gazesmith.gaze.track import Array
from gazesmith.media.filters import Plane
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
_SHIFTS_PX = np.mgrid[-6:7, -6:7].reshape(2, -1).T
_DOUBT_PX = 8.0  # of the guess
_FAINT = 10.0  # a circle whose rays rise by less in all, as along lashes, loses to the guess
_LID_DOUBT_PX = 4
_WHITE = 0.3  # its blue less its red, each as a share of the skin's
_AROUND = [*range(9), *range(15, 8, -1)]  # the lids' points, in a ring


def iris_centre(picture: Picture, lids: Array, guess: Array, radius_px: float) -> Array:
    """In the picture's pixels. Where no edge shows, it is the guess."""
    window = Window(guess, radius_px * _SIZE_PX / _RADIUS_PX)
    slopes = _slopes(window.cut(picture, _SIZE_PX), _SIZE_PX * window.shares(lids[_AROUND]) - 0.5)
    found = shift = _likeliest_shift(slopes)
    for _ in range(2):
        edge_px, clarity = _edges(slopes, shift)
        expected = _PRIOR @ [*(found - shift), _RADIUS_PX, 0]
        weights = clarity / (1 + ((edge_px - _RADIUS_PX) / (2 * _STRAY_PX)) ** 2)
        for _ in range(3):
            weighted = _DESIGN.T * weights
            fit = np.linalg.solve(weighted @ _DESIGN + _PRIOR, weighted @ edge_px + expected)
            weights = clarity / (1 + ((edge_px - _DESIGN @ fit) / _STRAY_PX) ** 2)
        shift = shift + fit[:2]
    return window.placed(0.5 + shift / _SIZE_PX)


def _slopes(eye: Picture, opening: Array) -> Plane:
    """The brightness's gradient, (rows, columns, 2), between the lids and beside the white.

    The lids' landmarks are rough, so the white counts beyond them too. It is bluer than skin.
    """
    blurred = np.asarray(cv2.GaussianBlur(eye.astype(np.float32), (0, 0), 1.0))
    skin = np.median(blurred[::4, ::4], axis=(0, 1)) + 1
    bluer = cv2.dilate(blurred[..., 2] / skin[2] - blurred[..., 0] / skin[0], np.ones((5, 5)))
    mask = np.zeros(bluer.shape, np.uint8)
    cv2.fillPoly(mask, [(16 * opening).astype(np.int32)], [255], cv2.LINE_AA, shift=4)
    near_lids = cv2.dilate(mask, np.ones((2 * _LID_DOUBT_PX + 1,) * 2))
    white = np.clip(bluer / _WHITE, 0, 1) ** 2 * near_lids
    kept = np.maximum(white, 0.5 * cv2.erode(mask, np.ones((3, 1)))).astype(np.float32) / 255
    slopes = [cv2.Sobel(np.sqrt(blurred[..., 2]), cv2.CV_32F, *way) for way in ((1, 0), (0, 1))]
    return np.dstack(slopes) * cv2.GaussianBlur(kept, (0, 0), 1)[..., None]


def _likeliest_shift(slopes: Plane) -> Array:
    """Of the circles near the guess, the one along which it gets brighter most."""
    rise = _rise(slopes, _SHIFTS_PX + _RADIUS_PX * _RAYS[:, None]).sum(axis=0) + _FAINT
    return _SHIFTS_PX[np.argmax(rise * np.exp(-((_SHIFTS_PX / _DOUBT_PX) ** 2).sum(axis=1) / 2))]


def _edges(slopes: Plane, shift: Array) -> tuple[Array, Array]:
    """How far along each ray it gets brighter most steeply, and how clearly, from 0 to 1."""
    rise = _rise(slopes, shift + _RAYS[:, None] * _ALONG_PX[:, None])
    peaks, steepest = rise**4 + 1e-9, rise.max(axis=1)
    clear = max(np.sort(steepest)[-7], 0.5)  # the floor keeps noise on a shut lid from counting
    return peaks @ _ALONG_PX / peaks.sum(axis=1), np.minimum(steepest / clear, 1) ** 2


def _rise(slopes: Plane, offsets_px: Array) -> Array:
    """The slope along each ray, at its places. An edge that lies askew, as a lid's does, fades."""
    places = (offsets_px + (_SIZE_PX - 1) / 2).astype(np.float32)
    across, down = cv2.remap(slopes, places, np.empty(0), cv2.INTER_LINEAR).transpose(2, 0, 1)
    rise = np.maximum(across * _RAYS[:, :1] + down * _RAYS[:, 1:], 0)
    return rise * (rise**2 / (across**2 + down**2 + 1e-9)) ** 2
