"""The tables of `eye measure`: eyes.csv, with a row for each picture, and a video's gaze.csv."""

import csv
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import astuple, fields
from pathlib import Path
from typing import IO, Any

import numpy as np

from gazesmith.files import atomic_path
from gazesmith.gaze.table import COLUMNS as GAZE_COLUMNS
from gazesmith.imaging.measurement import EyePose, Measurement, State
from gazesmith.imaging.sightlines import (
    MIN_CONFIDENCE,
    SAMPLE,
    Samples,
    line_of_sight,
    place_eyeball,
)
from gazesmith_eye.anatomy import Anatomy
from gazesmith_eye.pose import Array

UNREADABLE = "unreadable"
COLUMNS = (
    "file",
    *(f"{part}_{name}" for part in ("pupil", "iris") for name in ("x", "y", "a", "b", "deg")),
    *(part.name for part in fields(EyePose)),
    *("confidence", "state", "pose_error_deg", "gaze_x_deg", "gaze_y_deg", "frame", "time_s"),
)
_SAMPLES_AT_ONCE = 1024

AddRow = Callable[[str, Measurement | None, int | None, float | None], None]


def state_of(eye: Measurement | None) -> str:
    return eye.state.value if eye else UNREADABLE


@contextmanager
def eye_table(path: Path, anatomy: Anatomy) -> Iterator[AddRow]:
    """Yield a function of a file's name, its measurement, and in a video its frame and time."""

    def add_row(
        name: str, eye: Measurement | None, frame: int | None, time_s: float | None
    ) -> None:
        time = None if time_s is None else f"{time_s:.6f}"
        row = {"file": _as_text(name), "state": state_of(eye), "frame": frame, "time_s": time}
        writer.writerow(row | (_numbers(anatomy, eye) if eye else {"confidence": 0}))

    with (
        atomic_path(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
        writer.writeheader()
        yield add_row


def write_gaze_table(
    path: Path, anatomy: Anatomy, store: IO[bytes], ahead: Samples | None
) -> tuple[bool, bool]:
    """`store` holds the samples. Returns whether one eyeball fits them, and if any is clear."""

    def blocks() -> Iterator[Samples]:
        store.seek(0)
        while content := store.read(_SAMPLES_AT_ONCE * SAMPLE.itemsize):
            yield np.frombuffer(content, SAMPLE)

    def axis_deg(samples: Samples) -> Array:
        return eyeball.axis_deg(samples) if eyeball else samples["axis_deg"][:, 0]

    eyeball = place_eyeball(anatomy, blocks)
    ahead_deg = None if ahead is None else axis_deg(ahead[None])[0]
    any_seen = False
    with (
        atomic_path(path) as scratch,
        scratch.open("w", newline="") as file,
    ):
        file.write(",".join([*GAZE_COLUMNS, "confidence"]) + "\n")
        for samples in blocks():
            gaze_deg = np.full((len(samples), 2), np.nan)
            if (seen := samples["confidence"] >= MIN_CONFIDENCE).any():
                gaze_deg[seen] = line_of_sight(anatomy, axis_deg(samples[seen]), ahead_deg)
                any_seen = True
            for sample, (x, y) in zip(samples, gaze_deg, strict=True):
                row = f"{sample['time_s']:.6f},{x:.4f},{y:.4f},{sample['confidence']:.4f}\n"
                file.write(row.replace("nan", ""))
    return eyeball is not None, any_seen


def _numbers(anatomy: Anatomy, eye: Measurement) -> dict[str, Any]:
    if eye.state != State.open:
        # A filter on the column must not let through a frame that is surely shut.
        return {"confidence": 0}
    assert eye.pupil is not None and eye.iris is not None and eye.pose is not None
    x, y = line_of_sight(anatomy, np.array([eye.pose.azimuth_deg, eye.pose.elevation_deg]))
    values = *eye.pupil, *eye.iris, *astuple(eye.pose), eye.confidence
    numbers = dict(zip(COLUMNS[1:], values, strict=False))
    numbers |= {"pose_error_deg": eye.pose_error_deg, "gaze_x_deg": x, "gaze_y_deg": y}
    return {name: f"{value:.3f}" for name, value in numbers.items()}


def _as_text(name: str) -> str:
    """A spreadsheet would run a name such as =cmd() as a formula."""
    name = name.replace("\r", "\n")  # which the writer quotes
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name
