"""Styles: TOML files that say how often a character darts and blinks, and how much."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator

from gazesmith.core.errors import GazesmithError
from gazesmith.core.settings import Section, fill, number, parse_toml
from gazesmith.core.text import read_text
from gazesmith.motion.assets import STYLES, shipped_names

FORMAT_VERSION = 1
DEFAULT_STYLE = "natural"
MAX_BYTES = 1 << 16


@dataclass(frozen=True)
class Glances(Section):
    """Looks away from the eye line, and back."""

    per_minute: Annotated[float, number(0, 300)] = 0.0
    size_deg: Annotated[float, number(0, 30)] = 2.0  # the median
    stay_s: Annotated[float, number(0.2, 5)] = 0.6  # the median
    tall: Annotated[float, number(0, 2)] = 0.6  # vertical reach over horizontal
    lift: Annotated[float, number(-1, 1)] = 0.0  # from always down to always up
    on_face: Annotated[float, number(0, 1)] = 0.0  # the share that go to a partner's eyes and mouth
    per_line: Annotated[float, number(0, 30)] = 0.0  # above 1, glances step along lines of text


@dataclass(frozen=True)
class Blinks(Section):
    per_minute: Annotated[float, number(0, 60)] = 0.0
    close_s: Annotated[float, number(0.03, 0.5)] = 0.085
    open_s: Annotated[float, number(0.05, 1)] = 0.2
    partial: Annotated[float, number(0, 1)] = 0.3  # the share that do not shut
    on_shifts: Annotated[float, number(0, 1)] = 0.0  # the chance of one with a shift of 35° or more
    droop: Annotated[float, number(0, 0.8)] = 0.0  # how far the lids hang between blinks


@dataclass(frozen=True)
class Style(Section):
    description: Annotated[str, BeforeValidator(str)] = ""
    gain: Annotated[float, number(0, 4)] = 1.0  # of drift and microsaccades
    darts: Glances = Glances()
    asides: Glances = Glances()  # rarer, larger and longer than darts
    idle: Glances = Glances()  # in place of asides, when there are no keys and no partner
    blinks: Blinks = Blinks()


def style_names() -> list[str]:
    return shipped_names(STYLES, ".toml", first=DEFAULT_STYLE)


def load_style(name_or_path: str | os.PathLike[str]) -> Style:
    """A shipped style by name, or a style file."""
    if name_or_path in style_names():
        return shipped_style(str(name_or_path))
    path = Path(name_or_path)
    if not path.is_file():
        raise GazesmithError(f"There is no style or file named {str(path)!r}. {_choices()}")
    return parse_style(read_text(path, MAX_BYTES, "a style"), str(path))


def shipped_style(name: str) -> Style:
    if name not in style_names():
        raise GazesmithError(f"There is no style named {name!r}. {_choices()}")
    return parse_style((STYLES / f"{name}.toml").read_text(encoding="utf-8"), name)


def parse_style(text: str, name: str) -> Style:
    return fill(Style, parse_toml(text, name, FORMAT_VERSION), f"{name}: ")


def _choices() -> str:
    return f"The styles are {', '.join(style_names())}."
