"""The course of a blink, which is both performed and fitted to measured lids."""

import json
from collections.abc import Callable
from functools import partial

import numpy as np

from gazesmith.core.text import read_text
from gazesmith.gaze.track import Array
from gazesmith.motion.assets import models_folder

SHUT_SHARE = 0.08  # of a blink, during which the lids rest together


def blink_shape() -> Callable[[Array], Array]:
    """Closure by phase: -1 as the lids start down, 0 when shut, and 1 when they are open again."""
    shape = json.loads(read_text(models_folder() / "blink.json", 1 << 16, "a blink shape"))
    closing, opening = shape["closing"], shape["opening"]
    phases = np.append(
        np.linspace(-1, -SHUT_SHARE, len(closing)), np.linspace(SHUT_SHARE, 1, len(opening))
    )
    return partial(np.interp, xp=phases, fp=closing + opening)
