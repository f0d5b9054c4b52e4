"""The few numbers that are kept of a face in one frame."""

import numpy as np
from numpy.typing import NDArray

from gazesmith.capture.face.networks import CORNERS, Networks, Window
from gazesmith.gaze.track import Array
from gazesmith.media.pictures import Picture

Sightings = NDArray[np.void]
# In the picture's pixels: right, down and away. The person's left eye comes first.
SIGHTING = np.dtype(
    [
        ("axes", "f4", (3, 3)),  # the head's right, forward and up, each as long as the face is
        ("socket", "f4", (2, 3)),  # between each eye's corners, by the mesh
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


def sight(picture: Picture, mesh: Array, networks: Networks) -> Sightings:
    lids, iris = networks.eyes(picture, mesh)
    axes = [mesh[end].mean(axis=0) - mesh[start].mean(axis=0) for start, end in _AXES]
    upper, lower = lids[:, 11:14].mean(axis=1), lids[:, 3:6].mean(axis=1)
    darkness = [_darkness(picture, *corners) for corners in mesh[CORNERS, :2]]
    socket = mesh[CORNERS].mean(axis=1)
    return np.array((axes, socket, lids[:, 8], iris[:, 0], upper, lower, darkness), SIGHTING)


def _darkness(picture: Picture, start: Array, end: Array) -> float:
    """A sliver of iris under lowered lashes shows in this, where the landmarks have the eye shut."""
    across = end - start
    window = Window((start + end) / 2, float(np.hypot(*across)), float(np.arctan2(*across[::-1])))
    rows = window.cut(picture, 32)[:, 9:23].mean(axis=(1, 2)) + 1
    return float(np.maximum(0, 1 - rows[8:28] / np.sort(rows)[-5]).mean())
