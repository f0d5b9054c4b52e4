"""Score a pupil tracker against a dataset's exact labels.

gazesmith dataset -n 200 -o eyes --config examples/dataset/my_headset.toml
python examples/dataset/track_pupils.py eyes
"""

import json
import sys
from pathlib import Path

import cv2
import numpy as np


def find_pupil(picture: np.ndarray) -> tuple[float, float]:
    """The middle of the dark patch round the darkest spot. Put your own tracker here."""
    smooth = cv2.medianBlur(picture, 11)
    contrast = cv2.blur(smooth, (91, 91)) / (cv2.blur(smooth, (11, 11)) + 20.0)
    row, column = np.unravel_index(contrast.argmax(), picture.shape)
    dark = smooth < int(smooth[row, column]) + 12
    _, patches, _, centres = cv2.connectedComponentsWithStats(dark.view(np.uint8))
    return centres[patches[row, column]]


folder = Path(sys.argv[1])
rows = [json.loads(line) for line in (folder / "metadata.jsonl").read_text().splitlines()]
for name, low, high in (("whole", 0.98, 1), ("partly hidden", 0.3, 0.98)):
    misses_px = [
        np.hypot(*np.subtract(find_pupil(picture), (row["pupil"]["x"], row["pupil"]["y"])))
        for row in rows
        if low < row["pupil_shown"] <= high
        for picture in [cv2.imread(str(folder / row["file_name"]), cv2.IMREAD_GRAYSCALE)]
    ]
    if misses_px:
        print(f"{len(misses_px)} {name} pupils: median miss {np.median(misses_px):.2f} px")
