"""Configs and items for the dataset's tests."""

import json

import cv2
import numpy as np

from gazesmith.dataset.config import load_config
from gazesmith.dataset.make import choose_renderer, make_shard

SMALL = "[camera]\nsize_px = [64, 48]\nfocal_px = 68\n"
CLEAN = "[sensor]\nvignette = 0\nblur_px = 0.7\nread_noise = 0\nshot_noise = 0\n"
WIDE_OPEN = """[stills]
blinking = 0
[gaze]
x_deg = [-8, 8]
y_deg = [-8, 3]
pupil_mm = [2.5, 4]
droop = 0
"""


def configure(folder, text=""):
    path = folder / "config.toml"
    path.write_text(f"version = 1\n{text}")
    return load_config(path)


def items(config, indices):
    """Each one's row, picture and mask, as a worker makes them."""
    shard = make_shard(config, choose_renderer(config), indices)
    for row in map(json.loads, shard.rows):
        files = (shard.files[row[key]] for key in ("file_name", "mask_file_name"))
        yield row, *(cv2.imdecode(np.frombuffer(f, np.uint8), cv2.IMREAD_UNCHANGED) for f in files)
