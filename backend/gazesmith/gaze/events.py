"""Fixations, saccades, pursuit and blinks, and their table."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from gazesmith.core.errors import GazesmithError

EVENTS_VERSION = 1


class GazeEvent(NamedTuple):
    """Each ends on the sample with which the next one starts, unless the eye is lost between."""

    event: str  # fixation, saccade, pursuit or blink
    start_s: float
    end_s: float
    duration_s: float
    start_x_deg: float
    start_y_deg: float
    end_x_deg: float
    end_y_deg: float
    mean_x_deg: float
    mean_y_deg: float
    amplitude_deg: float  # from its start to its end
    peak_speed_deg_s: float  # by a 7 ms derivative
    origin: str  # measured, derived or invented


def check_events_path(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".txt"):
        raise GazesmithError(f"Events are a CSV, so they cannot be {path.name}. End it in .csv.")


def write_events(events: Iterable[GazeEvent], path: Path) -> None:
    """With the gaze CSV's decimals, so that a time or an angle reads the same in both."""
    decimals = (6,) * 3 + (4,) * 7 + (1,)
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow([*GazeEvent._fields, "version"])
        for kind, *figures, origin in events:
            cells = (f"{figure:.{n}f}" for figure, n in zip(figures, decimals, strict=True))
            table.writerow([kind, *cells, origin, EVENTS_VERSION])
