"""Reading any recording: an eye tracker's file, or a video of a face."""

import os
from pathlib import Path

from gazesmith.gaze.read import read_path
from gazesmith.gaze.screen import Pair, Screen
from gazesmith.gaze.source import Options
from gazesmith.gaze.track import GazeTrack


def read_gaze(
    path: str | os.PathLike[str],
    *,
    columns: str | None = None,
    screen_px: Pair | None = None,
    screen_mm: Pair | None = None,
    distance_mm: float | None = None,
    fov_deg: Pair | None = None,
    sample_rate_hz: float | None = None,
) -> GazeTrack:
    """Read an eye tracker's file or folder, a scanpath or a keyed curve.

    The rest is for what a file does not say. `columns` maps any table, as in "time=t:ms, x=gx:px,
    y=gy:px". Pixels need the screen's size in pixels, and either its size in millimetres and its
    distance, or the angles that it spans; pairs are width, height. `sample_rate_hz` replaces the
    file's times.
    """
    screen = Screen(screen_px, screen_mm, distance_mm, fov_deg)
    return read_path(Path(path), Options(columns or "", screen, sample_rate_hz))
