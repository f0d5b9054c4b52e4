"""What `animate` and `batch` ask of Blender, and what they hear back. Needs no bpy."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NotRequired, TypedDict

TIMELINE = "timeline"  # in place of a dialogue's files
LAST_FRAME = 1_048_574  # Blender's own limits
SIZES_PX = (4, 16_384)
MOST_SAMPLES = 65_536


class Signal(StrEnum):
    EYE = "eye"
    TRACKER = "tracker"


class Engine(StrEnum):
    CYCLES = "cycles"
    EEVEE = "eevee"
    WORKBENCH = "workbench"


class Trim(StrEnum):
    AUTO = "auto"
    ALL = "all"
    NONE = "none"


EYE_DIALS = ("age", "redness", "wetness", "trim")  # of a `Direction`, as `replace_eyes` takes them


@dataclass(frozen=True)
class Direction:
    """How to perform a scene. What is not given stays as the scene has it."""

    characters: tuple[str, ...] = ()  # empty for all of them
    # Values for the add-on's settings persona, profile_path, style and style_path.
    choices: dict[str, str] = field(default_factory=dict)
    seed: int | None = None
    signal: str = "eye"
    frames: tuple[int, int] | None = None
    subframes: bool = False
    bake: bool = False
    eyes: int | None = None  # the seed of generated eyeballs
    procedural_iris: bool = False
    age: float | None = None
    redness: float | None = None
    wetness: float | None = None
    trim: str | None = None
    light_eyes: bool = False
    clips: bool = False  # in a .glb or an .fbx, one for each action
    loop: bool = False
    head: float | None = None
    # Files, each after its character's name or after "". With no files, the scene's own sound.
    dialogue: tuple[tuple[str, str], ...] | None = None
    speakers: int | None = None


@dataclass(frozen=True)
class View:
    """How to render a scene. What is not given stays as the scene has it."""

    camera: str | None = None
    engine: str | None = None
    size: tuple[int, int] | None = None
    samples: int | None = None


@dataclass(frozen=True)
class Survey:
    """What a job needs to know of a scene before it starts."""

    characters: list[str]
    cameras: list[str]
    frames: tuple[int, int]
    ease_frames: float  # that a range needs at each end that lies inside the scene
    files: dict[str, str | None]  # that it reads, or would if they were there, with their digests
    may_grow: bool  # by a tile or a frame of an image, with no change to any of `files`


class Performed(TypedDict):
    """What was done to one character."""

    name: str
    controls: dict[str, str]  # what moves the eyes, lids, blinks and pupils; empty for nothing
    summary: list[str]
    notes: list[str]
    made_by: dict[str, str]


class Played(TypedDict):
    """A piece of a sound file. Its start counts from the first frame, and may lie before it."""

    path: str
    start_s: float
    skip_s: float
    length_s: float | None
    volume: float


class Outcome(TypedDict):
    characters: list[Performed]
    notes: list[str]
    frames: tuple[int, int]
    fps: float
    sound: NotRequired[list[Played]]  # for a clip of the frames


def described(character: Performed) -> list[str]:
    rows = [(part, names or "none") for part, names in character["controls"].items()]
    rows += [("result", line) for line in character["summary"]]
    rows += [("note", line) for line in character["notes"]]
    rows.append(("made by", credit(character["made_by"])))
    return [character["name"], *(f"  {label:<9}{text}" for label, text in rows)]


def credit(made_by: dict[str, str]) -> str:
    """One line that names the versions, the models and the device."""
    return ", ".join(
        name if name.startswith(part) else f"{part} {name}" for part, name in made_by.items()
    )
