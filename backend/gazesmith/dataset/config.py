"""What a dataset is made of: a preset, with whatever a config file and the flags change."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from gazesmith.core.errors import GazesmithError
from gazesmith.core.settings import (
    Rule,
    Section,
    checked,
    fill,
    one_of,
    parse_toml,
    whole,
)
from gazesmith.core.text import read_text
from gazesmith.dataset.sections import (
    Faces,
    Gaze,
    Intrinsics,
    Lamps,
    Lens,
    Rim,
    Sensor,
    Sequences,
    Slippage,
    Stills,
    Wear,
    distortion_of,
)
from gazesmith_blender.protocol.validation import MAX_SEED
from gazesmith_eye.anatomy import Side
from gazesmith_eye.errors import EyeError

FORMAT_VERSION = 1
PRESETS = ("headset", "glasses", "remote", "webcam", "vr")
RENDERERS = ("tracer", "controleye", "cycles")
_MAX_BYTES = 1 << 16
_LEAST_BLUR_PX = 0.5  # with less, the lids' edges are jagged
_PATH = Rule(Annotated[str, Field(strict=True, pattern="^[^\\x00]+$")], "a file's path, in quotes")
_CALIBRATED = "focal_px", "principal_px", "skew_px", "distortion"
_LEAST_REACH = 0.5  # of the way to the furthest corner, that a lens's polynomial must hold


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
    stills: Stills = field(default_factory=Stills)
    sequences: Sequences | None = None
    camera: Lens
    left_camera: Intrinsics | None = None
    slippage: Slippage
    lights: Lamps
    sensor: Sensor
    rim: Rim | None = None
    faces: Faces = field(default_factory=Faces)
    wear: Wear = field(default_factory=Wear)

    def intrinsics(self, side: Side) -> Intrinsics | Lens:
        return self.left_camera or self.camera if side == "left" else self.camera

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


def load_config(path: Path | None = None, calibration: Path | None = None, **flags: Any) -> Config:
    """A flag that is not None overrides the file's setting of that name."""
    table = read_settings(path, calibration, **flags)
    return build_config(table, "" if path is None else f"{path}: ")


def read_settings(
    path: Path | None = None, calibration: Path | None = None, **flags: Any
) -> dict[str, Any]:
    """What the user gave, and no more."""
    table = {}
    if path is not None:
        table = parse_toml(read_text(path, _MAX_BYTES, "a config"), str(path), FORMAT_VERSION)
    for key, value in flags.items():
        if value is not None:
            table[key] = checked(value, Config.__annotations__[key].__metadata__[0], f"--{key}")
    if "stills" in table and "sequences" in table:
        raise GazesmithError(f"{path} has both [stills] and [sequences]. Keep one of them.")
    camera = table.get("camera", {})
    if not isinstance(camera, dict):
        return table
    if path is not None and "calibration" in camera and calibration is None:
        own = Path(checked(camera["calibration"], _PATH, f"{path}: camera.calibration"))
        calibration = path.parent / own.expanduser()
        if twice := [key for key in _CALIBRATED if key in camera]:
            raise GazesmithError(
                f"{path} has both camera.calibration and camera.{twice[0]}. Keep one of them."
            )
    if calibration is not None:
        table["camera"] = camera | {"calibration": calibration}
    return table


def build_config(table: dict[str, Any], name: str = "") -> Config:
    """The table's preset gives the rest. `name` goes before a setting's in a message."""
    preset = checked(table.get("preset", PRESETS[0]), one_of(PRESETS), f"{name}preset")
    shipped = files("gazesmith_assets") / "datasets" / f"{preset}.toml"
    defaults = parse_toml(shipped.read_text("utf-8"), preset, FORMAT_VERSION)
    if isinstance(table.get("camera"), dict) and "calibration" in table["camera"]:
        table = _with_calibration(table, defaults, name)
    asked = fill(Config, overlay(defaults, table), name)
    defaults = _making_room(_resized(defaults, asked.camera.size_px), asked.wear)
    config = fill(Config, overlay(defaults, table), name)
    _check(config, name)
    return config


def _with_calibration(table: dict[str, Any], preset: dict[str, Any], name: str) -> dict[str, Any]:
    """The file's numbers take the place of its name."""
    from gazesmith.dataset.calibration import calibrated  # most configs need none of its parsers

    camera = dict(table["camera"])
    path, resize = camera.pop("calibration"), camera.pop("resize", None)
    lens = fill(Config, overlay(preset, table | {"camera": camera}), name).camera
    sections = calibrated(
        path,
        size_px=lens.size_px if "size_px" in camera else None,
        usual_px=lens.size_px,
        model=lens.model if "model" in camera else None,
        resize=resize and checked(resize, one_of(("crop", "stretch")), f"{name}camera.resize"),
    )
    return overlay(table | {"camera": camera}, sections)


def with_later_settings(stored: Any) -> Any:
    """A config as `asdict` once gave it, with the defaults of the settings added since."""
    try:
        return json.loads(json.dumps(asdict(fill(Config, _given(stored), ""))))
    except (GazesmithError, AttributeError):
        return stored


def _given(table: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _given(value) if isinstance(value, dict) else value
        for key, value in table.items()
        if value is not None
    }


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
    if "rim" in preset:
        lengths = {key: value for key, value in preset["rim"].items() if key.endswith("_px")}
        changes["rim"] = {
            key: np.maximum(np.multiply(value, zoom).round(3), _LEAST_BLUR_PX).tolist()
            for key, value in lengths.items()
        }
    return overlay(preset, changes)


def _making_room(preset: dict[str, Any], asked: Wear) -> dict[str, Any]:
    """Nobody wears both kinds of lens, so the preset's share of one yields to the user's other."""
    spectacles = round(min(asked.spectacles, 1 - asked.contacts), 12)
    contacts = round(min(asked.contacts, 1 - asked.spectacles), 12)
    return overlay(preset, {"wear": {"spectacles": spectacles, "contacts": contacts}})


def overlay(preset: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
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
    for section in ("camera", "left_camera"):
        if lens := getattr(config, section):
            _check_distortion(lens, config.camera, name + section)
    (left, top, right, bottom), (width, height) = config.sensor.borders_px, config.camera.size_px
    if left + right >= width or top + bottom >= height:
        raise GazesmithError(
            f"{name}sensor.borders_px cover all of the {width} × {height} picture. Narrow them."
        )
    if config.sensor.level and config.sensor.level[0] <= config.sensor.black_level[1]:
        raise GazesmithError(
            f"{name}sensor.level goes down to {config.sensor.level[0]:g} and sensor.black_level up "
            f"to {config.sensor.black_level[1]:g}, so pictures may be blank. Raise the level."
        )
    if config.wear.spectacles + config.wear.contacts > 1 + 1e-9:
        raise GazesmithError(
            f"{name}wear.spectacles and wear.contacts add up to over 1, and nobody wears both."
        )
    if config.sequences and config.sensor.shutter_ms[1] * config.sequences.fps > 1000:
        raise GazesmithError(
            f"{name}sensor.shutter_ms is longer than a frame. "
            f"Give at most {1000 / config.sequences.fps:g}, or lower sequences.fps."
        )


def _check_distortion(lens: Intrinsics | Lens, camera: Lens, name: str) -> None:
    try:
        distortion = distortion_of(lens)
    except EyeError as error:
        raise GazesmithError(f"{name}.distortion: {error}") from error
    corner = float(np.hypot(*np.divide(camera.size_px, lens.focal_px or camera.focal_px))) / 2
    if distortion and distortion.reach < _LEAST_REACH * corner:
        raise GazesmithError(
            f"{name}.distortion folds back {distortion.reach / corner:.0%} of the way to the "
            "picture's corners. Check its model, or calibrate again with the board near the edges."
        )
