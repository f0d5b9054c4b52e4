"""The few numbers that are kept of a face in one frame."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazesmith.capture.face.limbus import iris_centre
from gazesmith.capture.face.networks import CORNERS, Networks, Window
from gazesmith.gaze.track import Array
from gazesmith.media.pictures import Picture

EYES_APART_MM, IRIS_RADIUS_MM = 63.0, 5.9

Sightings = NDArray[Any]  # of SIGHTING
# In the picture's pixels: right, down and away. The person's left eye comes first.
SIGHTING = np.dtype(
    [
        ("axes", "f4", (3, 3)),  # the head's right, forward and up, each as long as the face is
        ("socket", "f4", (2, 3)),  # between each eye's corners, by the mesh
        ("orbit", "f4", (2, 2)),  # the middle of the bone around each eye, by the mesh
        ("canthus", "f4", (2, 2)),  # the inner corner, by the iris model, as is the rest
        ("iris", "f4", (2, 2)),
        ("upper_lid", "f4", (2, 2)),
        ("lower_lid", "f4", (2, 2)),
        ("darkness", "f4", (2,)),  # of the eye beside its skin, from 0 to 1
    ]
)

# Each axis runs from one group of the mesh's points to another, which speech hardly moves.
_AXES = (
    ([454, 356, 389, 251, 284, 323, 263, 345, 372], [234, 127, 162, 21, 54, 93, 33, 116, 143]),
    ([234, 454, 93, 323, 127, 356], [6, 197, 195, 5, 4, 1, 168]),
    ([2, 98, 327, 164, 205, 425, 206, 426], [10, 109, 338, 67, 297, 151, 108, 337]),
)
# The bridge of the nose, and a temple and a cheekbone.
_ORBITS = (
    [6, 168, 351, 417, 412, 372, 383, 368, 264, 356, 389, 345, 340],
    [6, 168, 122, 193, 188, 143, 156, 139, 34, 127, 162, 116, 111],
)


def sight(picture: Picture, mesh: Array, networks: Networks) -> Sightings:
    lids, guesses = networks.eyes(picture, mesh)
    axes = [mesh[end].mean(axis=0) - mesh[start].mean(axis=0) for start, end in _AXES]
    upper, lower = lids[:, 11:14].mean(axis=1), lids[:, 3:6].mean(axis=1)
    darkness = [_darkness(picture, *corners) for corners in mesh[CORNERS, :2]]
    socket = mesh[CORNERS].mean(axis=1)
    radius_px = float(np.linalg.norm(socket[0] - socket[1])) * IRIS_RADIUS_MM / EYES_APART_MM
    iris = [iris_centre(picture, *eye, radius_px) for eye in zip(lids, guesses, strict=True)]
    orbit = mesh[_ORBITS, :2].mean(axis=1)
    return np.array((axes, socket, orbit, lids[:, 8], iris, upper, lower, darkness), SIGHTING)


def _darkness(picture: Picture, start: Array, end: Array) -> float:
    """A sliver of iris under the lashes shows in this, where the landmarks have the eye shut."""
    across = end - start
    window = Window((start + end) / 2, float(np.hypot(*across)), float(np.arctan2(*across[::-1])))
    rows = window.cut(picture, 32)[:, 9:23].mean(axis=(1, 2)) + 1
    return float(np.maximum(0, 1 - rows[8:28] / np.sort(rows)[-5]).mean())
