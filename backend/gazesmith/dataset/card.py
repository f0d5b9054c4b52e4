"""The data card, with its two pictures."""

import json
from collections.abc import Callable, Iterator
from dataclasses import asdict
from importlib.metadata import version
from importlib.resources import files
from string import Template
from typing import Any

import cv2
import numpy as np

from gazesmith.dataset.config import FORMAT_VERSION as CONFIG_VERSION
from gazesmith.dataset.config import Config
from gazesmith.dataset.folder import AXES, CARD, FORMAT_VERSION, SHEET, Folder
from gazesmith.dataset.sheets import COLUMNS, Row, axes_drawing, contact_sheet

_ON_SHEET = 3 * COLUMNS


def write_card(folder: Folder, count: int, row_of: Callable[[int], Row]) -> None:
    config = folder.config
    spread = np.linspace(0, count - 1, min(count, _ON_SHEET)).round().astype(int)
    rows = [row_of(index) for index in spread.tolist()]
    folder.write(SHEET, [contact_sheet(folder.path, rows)])
    folder.write(AXES, [axes_drawing(folder.path, max(rows, key=lambda row: row["pupil_shown"]))])

    sessions = -(-count // config.items_per_session)
    versions = folder.made_by | {"format": f"gazesmith-dataset {FORMAT_VERSION}"}
    versions |= {"numpy": np.__version__, "numba": version("numba"), "opencv": cv2.__version__}
    templates = files("gazesmith_assets") / "datasets"
    card = Template((templates / "card.md").read_text("utf-8")).substitute(
        count=count,
        spectrum=config.spectrum,
        kind=f"frames at {config.sequences.fps:g} a second" if config.sequences else "stills",
        size=" × ".join(map(str, config.camera.size_px)),
        people=min(sessions, config.people),
        sessions=sessions,
        preset=config.preset,
        seed=config.seed,
        versions="\n".join(f"| {name} | {value} |" for name, value in versions.items()),
        config=config_text(config),
    )
    folder.rewrite(CARD, [card.encode()])


def config_text(config: Config) -> str:
    """The TOML of every setting, which makes the same dataset again."""
    table = asdict(config)
    del table["sequences" if config.sequences is None else "stills"]
    return "\n".join(_lines({"version": CONFIG_VERSION} | table))


def _lines(table: dict[str, Any]) -> Iterator[str]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from (f"\n[{key}]", *_lines(value))
        elif value is not None:
            yield f"{key} = {json.dumps(value)}"
