"""Writing the gaze CSV: `time_s,x_deg,y_deg`, then any further columns."""

import json
from pathlib import Path
from typing import BinaryIO

import numpy as np

from gazesmith.core.errors import GazesmithError
from gazesmith.gaze.track import GazeTrack
from gazesmith_blender.core.files import atomic_path

COLUMNS = ("time_s", "x_deg", "y_deg")
SIDECAR_VERSION = 1
ROWS_AT_ONCE = 1 << 16


def check_table_path(path: Path) -> None:
    """A CSV under another format's name would fail in whatever opens it next."""
    if path.suffix.lower() not in (".csv", ".txt"):
        raise GazesmithError(
            f"The output is a gaze CSV, so it cannot be {path.name}. End it in .csv."
        )


def sidecar_of(table: Path) -> Path:
    return table.with_name(f"{table.name}.json")


def write_sidecar(track: GazeTrack, path: Path, **settings: object) -> None:
    path.write_text(sidecar_text(track, **settings), encoding="utf-8")


def sidecar_text(track: GazeTrack, **settings: object) -> str:
    """What a CSV has no place for: where each column comes from, and what made it."""
    document = {"version": SIDECAR_VERSION, **settings, "columns": track.origins}
    return json.dumps(document, indent=1) + "\n"


def reading_of(track: GazeTrack) -> dict[str, object]:
    """For the sidecar of a converted recording, with any model that read it and what it assumed."""
    modelled = {"made_by": track.made_by, "notes": track.notes} if track.made_by else {}
    return {"read_as": track.source, **modelled}


def write_table(track: GazeTrack, path: Path) -> None:
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        write_rows(track, file)


def write_rows(track: GazeTrack, file: BinaryIO) -> None:
    parts = [track.time_s, track.gaze_deg, *track.columns.values()]
    row_format = "%.6f" + ",%.4f" * len(parts) + "\n"
    file.write((",".join([*COLUMNS, *track.columns]) + "\n").encode())
    for start in range(0, len(track.time_s), ROWS_AT_ONCE):
        block = np.column_stack([part[start : start + ROWS_AT_ONCE] for part in parts])
        file.write((row_format * len(block) % tuple(block.flat)).replace("nan", "").encode())
