"""Tiny face videos, put together from the stills in faces.jpg.

`benchmarks/sitters.py` rendered them from two heads under the MIT licence: a woman of the VALID
library (© 2022 Tiffany Do) and the man of ICT-FaceKit (© 2020 USC Institute for Creative
Technologies).
"""

from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from support.videos import save_video

SIDE_PX = 320
# Each still's gaze in the head. "wink" shuts her left eye. In "turned" her head is 25° to her
# right, and her eyes are on the lens.
GAZE_DEG = {
    "ahead": (0, 0), "right": (15, 0), "left": (-15, 0), "up": (0, 12), "down": (0, -15),
    "shut": None, "wink": (0, 0), "turned": (-28, 0), "man": (0, 0), "man left": (-15, 0),
}  # fmt: skip


@cache
def still(name):
    sheet = np.asarray(Image.open(Path(__file__).with_suffix(".jpg")))
    return sheet[:, list(GAZE_DEG).index(name) * SIDE_PX :][:, :SIDE_PX]


def scene(*placed, width=SIDE_PX, height=SIDE_PX):
    """Stills as (name, left edge), the last in front."""
    wall = still("ahead")[0, 0]
    picture = np.full((height, width + 2 * SIDE_PX, 3), wall)
    for name, left in placed:
        is_head = np.abs(still(name).astype(int) - wall).max(axis=2) > 10
        picture[:SIDE_PX, SIDE_PX + round(left) :][:, :SIDE_PX][is_head] = still(name)[is_head]
    return np.ascontiguousarray(picture[:, SIDE_PX:-SIDE_PX])


def played(*holds):
    """Pictures, from (still, frames). None is an empty room."""
    return [each for name, count in holds for each in [still(name) if name else scene()] * count]


def one_face(path):
    """1.5 s: the lens, 15° to her right from 0.5 s, the lens from 0.9 s, and a wink at 1.1 s."""
    holds = ("ahead", 15), ("right", 12), ("ahead", 6), ("wink", 4), ("ahead", 8)
    return save_video(path, played(*holds), layout="yuv420p")


def two_faces(path):
    """0.8 s. From 0.5 s the woman, on the left, looks 15° to her right, and the man to his left."""
    before, after = (
        scene((woman, 0), (man, SIDE_PX), width=2 * SIDE_PX)
        for woman, man in (("ahead", "man"), ("right", "man left"))
    )
    return save_video(path, [before] * 15 + [after] * 9, layout="yuv420p")
