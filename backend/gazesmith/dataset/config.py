"""What a dataset is made of: a preset, with whatever a config file and the flags change."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from gazesmith.core.errors import GazesmithError
from gazesmith.core.settings import (
    Rule,
    Section,
    checked,
    fill,
    number,
    one_of,
    parse_toml,
    several,
    whole,
)
from gazesmith.core.text import read_text
from gazesmith.motion.plan.style import style_names
from gazesmith_blender.protocol.validation import MAX_SEED
from gazesmith_eye.anatomy import Vector

FORMAT_VERSION = 1
PRESETS = ("headset", "glasses", "remote", "webcam")
RENDERERS = ("tracer", "controleye", "cycles")
_MAX_BYTES = 1 << 16
_LEAST_BLUR_PX = 0.5  # with less, the lids' edges are jagged

_ANYWHERE = number(-10_000, 10_000)
_IN_FRONT = several(_ANYWHERE, _ANYWHERE, number(10, 10_000), form="[x, y, z]")
_NOT_FORWARD = several(_ANYWHERE, _ANYWHERE, number(-10_000, 5), form="[x, y, z]")
_SIZE = several(*[whole(16, 4096)] * 2, form="[width, height]")
_FOCAL = several(*[number(10, 1e6)] * 2, form="[x, y]", or_one=True)
_PIXEL = several(_ANYWHERE, _ANYWHERE, form="[x, y]")
_LAMPS = Rule(
    Annotated[tuple[_IN_FRONT.kind, ...], Field(max_length=32)],  # type: ignore[name-defined]
    f"a list of up to 32, each {_IN_FRONT.wanted}",
)

Span = tuple[float, float]  # something is drawn evenly between the two


def span(low: float, high: float) -> Rule:
    def in_order(ends: Span) -> Span:
        if ends[0] > ends[1]:
            raise ValueError
        return ends

    pair = several(*[number(low, high)] * 2, form="[low, high]", or_one=True)
    return Rule(Annotated[pair.kind, AfterValidator(in_order)], pair.wanted)


def _deviations(most: float) -> Rule:
    return several(*[number(0, most)] * 3, form="[x, y, z]", or_one=True)


@dataclass(frozen=True)
class Gaze(Section):
    x_deg: Annotated[Span, span(-50, 50)]  # to the looker's right, from between the eyes
    y_deg: Annotated[Span, span(-45, 40)]
    distance_mm: Annotated[Span, span(150, 1e6)]  # at which the eyes converge
    pupil_mm: Annotated[Span, span(1, 8)]  # the diameter of the hole in the iris
    droop: Annotated[Span, span(0, 1)]  # how far the lids hang between blinks


@dataclass(frozen=True)
class Stills(Section):
    per_session: Annotated[int, whole(1, 1_000_000)] = 32
    blinking: Annotated[float, number(0, 1)] = 0.1  # the share that are caught in a blink


@dataclass(frozen=True)
class Sequences(Section):
    fps: Annotated[float, number(1, 2000)] = 120.0
    seconds: Annotated[float, number(0.01, 600)] = 4.0
    style: Annotated[str, one_of(style_names())] = "natural"
    look_s: Annotated[Span, span(0.15, 600)] = 0.3, 1.2  # from one new target to the next
    pursuit: Annotated[float, number(0, 1)] = 0.15  # the share of targets that move


@dataclass(frozen=True)
class Lens(Section):
    """Places are the right eye's, in its head frame. The left eye has their mirror image."""

    size_px: Annotated[tuple[int, int], _SIZE]
    focal_px: Annotated[tuple[float, float], _FOCAL]
    position_mm: Annotated[Vector, _IN_FRONT]
    target_mm: Annotated[Vector, _NOT_FORWARD]
    principal_px: Annotated[tuple[float, float] | None, _PIXEL] = None
    roll_deg: Annotated[float, number(-180, 180)] = 0.0


@dataclass(frozen=True)
class Slippage(Section):
    """Standard deviations. The cameras and lamps move as one, and turn about the nose's bridge."""

    fit_mm: Annotated[Vector, _deviations(100)]  # from one session to the next
    fit_deg: Annotated[Vector, _deviations(15)]
    drift_mm: Annotated[Vector, _deviations(100)]  # within a session
    drift_deg: Annotated[Vector, _deviations(10)]


@dataclass(frozen=True)
class Lamps(Section):
    positions_mm: Annotated[tuple[Vector, ...], _LAMPS]
    radius_mm: Annotated[float, number(0.05, 2000)]
    ambient: Annotated[Span, span(0, 1)]
    scatter_mm: Annotated[Vector, _deviations(5000)] = 0.0, 0.0, 0.0  # each lamp's, by session


@dataclass(frozen=True)
class Sensor(Section):
    exposure: Annotated[Span, span(0.02, 20)]  # at 1, matte white just saturates
    gamma: Annotated[Span, span(0.5, 3)]
    vignette: Annotated[Span, span(0, 0.99)]  # the share of light lost in the corners
    blur_px: Annotated[Span, span(0, 20)]
    black_level: Annotated[Span, span(0, 128)]  # these three are in levels of 255
    read_noise: Annotated[Span, span(0, 64)]
    shot_noise: Annotated[Span, span(0, 64)]  # at white


@dataclass(frozen=True, kw_only=True)
class Config(Section):
    """Every preset gives whatever has no default here."""

    preset: Annotated[str, one_of(PRESETS)] = PRESETS[0]
    seed: Annotated[int, whole(0, MAX_SEED)] = 0
    people: Annotated[int, whole(1, 10**9)] = 1000
    eyes: Annotated[str, one_of(("either", "left", "right", "both"))] = "either"
    spectrum: Annotated[str, one_of(("infrared", "colour"))]
    renderer: Annotated[str, one_of(RENDERERS)] = RENDERERS[0]
    samples: Annotated[int, whole(1, 4096)] = 32  # for Cycles
    gaze: Gaze
    stills: Stills = Stills()
    sequences: Sequences | None = None
    camera: Lens
    slippage: Slippage
    lights: Lamps
    sensor: Sensor

    @property
    def eyes_at_once(self) -> int:
        return 2 if self.eyes == "both" else 1

    @property
    def frames_per_session(self) -> int:
        if self.sequences is None:
            return self.stills.per_session
        return max(round(self.sequences.fps * self.sequences.seconds), 1)

    @property
    def items_per_session(self) -> int:
        return self.frames_per_session * self.eyes_at_once


def load_config(path: Path | None = None, **flags: Any) -> Config:
    """A flag that is not None overrides the file's setting of that name."""
    name = "" if path is None else f"{path}: "
    table = {}
    if path is not None:
        table = parse_toml(read_text(path, _MAX_BYTES, "a config"), str(path), FORMAT_VERSION)
    for key, value in flags.items():
        if value is not None:
            table[key] = checked(value, Config.__annotations__[key].__metadata__[0], f"--{key}")
    if "stills" in table and "sequences" in table:
        raise GazesmithError(f"{path} has both [stills] and [sequences]. Keep one of them.")
    preset = checked(table.get("preset", PRESETS[0]), one_of(PRESETS), f"{name}preset")
    shipped = files("gazesmith_assets") / "datasets" / f"{preset}.toml"
    defaults = parse_toml(shipped.read_text("utf-8"), preset, FORMAT_VERSION)
    size_px = fill(Config, _overlay(defaults, table), name).camera.size_px
    config = fill(Config, _overlay(_resized(defaults, size_px), table), name)
    _check(config, name)
    return config


def config_text(config: Config) -> str:
    """The TOML of every setting, which makes the same dataset again."""
    table = asdict(config)
    del table["sequences" if config.sequences is None else "stills"]
    return "\n".join(_toml_lines({"version": FORMAT_VERSION} | table))


def _toml_lines(table: dict[str, Any]) -> Iterator[str]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from (f"\n[{key}]", *_toml_lines(value))
        elif value is not None:
            yield f"{key} = {json.dumps(value)}"


def _resized(preset: dict[str, Any], size_px: tuple[int, int]) -> dict[str, Any]:
    """The same view through the same lens, on another number of pixels."""
    camera = preset["camera"]
    zoom = min(own / usual for own, usual in zip(size_px, camera["size_px"], strict=True))
    blur_px = [round(max(zoom * end, _LEAST_BLUR_PX), 3) for end in preset["sensor"]["blur_px"]]
    changes = {"camera": {"focal_px": zoom * camera["focal_px"]}, "sensor": {"blur_px": blur_px}}
    return _overlay(preset, changes)


def _overlay(preset: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    merged = preset | own
    for key in preset.keys() & own.keys():
        if isinstance(preset[key], dict) and isinstance(own[key], dict):
            merged[key] = preset[key] | own[key]
    return merged


def _check(config: Config, name: str) -> None:
    if not config.lights.positions_mm and config.lights.ambient != (1, 1):
        raise GazesmithError(
            f"{name}there are no lamps. Give lights.positions_mm, or set lights.ambient = 1."
        )
