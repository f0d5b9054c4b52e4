"""Reading a job file into tasks. Every mistake that needs no Blender to find is told at once."""

import itertools
import math
import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, StrictStr

from gazesmith.core.errors import GazesmithError
from gazesmith.core.settings import (
    Rule,
    checked,
    number,
    one_of,
    parse_toml,
    several,
    suggestion,
    whole,
)
from gazesmith.core.text import read_text
from gazesmith.motion.plan.style import style_names
from gazesmith.shots.animate import GazeFile, SceneShot, choose, dialogue_of
from gazesmith.shots.batch.folder import LOGS
from gazesmith.shots.batch.recipe import digest_curve
from gazesmith.shots.scenes import Report
from gazesmith.shots.scenes.job import (
    EYE_DIALS,
    LAST_FRAME,
    MOST_SAMPLES,
    SIZES_PX,
    Direction,
    Engine,
    Signal,
    Trim,
    View,
)
from gazesmith_blender.core.footage import holds_video
from gazesmith_blender.protocol.dialogue import MAX_SPEAKERS
from gazesmith_blender.protocol.validation import MAX_SEED, MAX_SPAN_S

FORMAT_VERSION = 1
MAX_BYTES = 4 << 20
MAX_TASKS = 10_000
MAX_NAME_BYTES = 200  # file systems take 255, and we add to a name
SCENE_SUFFIXES = (".blend", ".fbx", ".glb", ".gltf", ".vrm")
SCENE_KINDS = ("blend", "glb", "fbx")
OUTPUT_KINDS = (*SCENE_KINDS, "frames", "mp4")
SWEEPS = ("profile", "style", "seed", "eyes")
READING = ("columns", "screen_px", "screen_mm", "distance_mm", "fov_deg", "sample_rate")
FILMING = ("face", "lens", "mirrored")

_TOP_KEYS = ("version", "output", "defaults", "shot")
_MOST_TOLD = 50

# In a TOML string, the backslash of a Windows path makes a control character.
_TEXT = Rule(
    Annotated[StrictStr, Field(pattern=r"^ *[^\s\x00-\x1f][^\x00-\x1f]*$")],
    "some text, in quotes. Write / in paths",
)
_FLAG = Rule(StrictBool, "true or false")
_POSITIVE = Rule(Annotated[float, Field(gt=0, lt=1e12, strict=True)], "a number above 0")
_SEED = whole(0, MAX_SEED)
_SIZE = several(_POSITIVE, _POSITIVE, form="[width, height]")


def _some(each: Rule) -> Rule:
    """One or more, as a tuple with none twice."""
    listed = BeforeValidator(lambda it: it if isinstance(it, list) else [it])
    unique = AfterValidator(lambda values: tuple(dict.fromkeys(values)))
    kind = Annotated[list[each.kind], Field(min_length=1), listed, unique]  # type: ignore[name-defined]
    return Rule(kind, f"{each.wanted}, or a list of them")


def _sweep(each: Rule) -> Rule:
    """A tuple means a sweep, even of one value, so that a longer list renames no task."""
    some = _some(each)
    return Rule(Annotated[each.kind | some.kind, Field(union_mode="left_to_right")], some.wanted)


def _optional(rule: Rule) -> Rule:
    """TOML has no null, so `false` takes a default back."""
    undo = BeforeValidator(lambda it: None if it is False else it)
    return Rule(Annotated[rule.kind | None, undo], rule.wanted)


def _rising(frames: tuple[int, int]) -> tuple[int, int]:
    if frames[0] >= frames[1]:
        raise ValueError
    return frames


_FRAMES = several(*[whole(0, LAST_FRAME)] * 2, form="[first, later last]")
_HEAD = Rule(
    StrictBool | Annotated[float, Field(ge=0, le=1, strict=True)],
    "an amount from 0 to 1, or false to leave out a recording's or a dialogue's head",
)
_AS_LIST = BeforeValidator(
    lambda it: [*map("{}={}".format, it, it.values())] if isinstance(it, dict) else it
)
_DIALOGUE = Rule(
    Annotated[_some(_TEXT).kind, _AS_LIST],
    'a file, a list of files, or { CHARACTER = "FILE" }',
)
_OPTIONAL = {
    "characters": _some(_TEXT),
    "profile": _sweep(_TEXT),
    "style": _sweep(_TEXT),
    "seed": _sweep(_SEED),
    "eyes": _sweep(_SEED),
    "age": number(0, 100),
    "redness": number(0, 1),
    "wetness": number(0, 1),
    "trim": one_of([*map(str, Trim)]),
    "frames": Rule(Annotated[_FRAMES.kind, AfterValidator(_rising)], _FRAMES.wanted),
    "dialogue": _DIALOGUE,
    "speakers": whole(1, MAX_SPEAKERS),
    "gaze": _TEXT,
    "columns": _TEXT,
    "screen_px": _SIZE,
    "screen_mm": _SIZE,
    "distance_mm": _POSITIVE,
    "fov_deg": _SIZE,
    "sample_rate": _POSITIVE,
    "face": whole(1, 1000),
    "lens": number(0, MAX_SPAN_S),
    "camera": _TEXT,
    "engine": one_of([*map(str, Engine)]),
    "size": several(*[whole(*SIZES_PX)] * 2, form="[width, height]"),
    "samples": whole(1, MOST_SAMPLES),
}
# Each key's rule, and its value when it is left out.
KEYS: dict[str, tuple[Rule, Any]] = {
    "name": (_TEXT, None),
    "scene": (_TEXT, None),
    "outputs": (_some(one_of(OUTPUT_KINDS)), ("blend",)),
    **{key: (_optional(rule), None) for key, rule in _OPTIONAL.items()},
    "head": (_HEAD, True),
    "mirrored": (_FLAG, False),
    "procedural_iris": (_FLAG, False),
    "subframes": (_FLAG, False),
    "bake": (_FLAG, False),
    "light_eyes": (_FLAG, False),
    "clips": (_FLAG, False),
    "loop": (_FLAG, False),
    "signal": (one_of([*map(str, Signal)]), "eye"),
    "time_limit_s": (_POSITIVE, 3600.0),
    "retries": (whole(0, 10), 1),
}
_DEFAULTS = {key: default for key, (_, default) in KEYS.items()}


@dataclass(frozen=True)
class Task:
    """One shot, with one value from each of its sweeps."""

    name: str
    shot_name: str
    shot: SceneShot
    curve_digest: str | None  # of the curve as it was read, so with its sidecar files
    outputs: tuple[str, ...]
    time_limit_s: float
    retries: int


@dataclass(frozen=True)
class Job:
    path: Path
    output: Path
    tasks: tuple[Task, ...]
    scenes: dict[str, Path]  # by name, of every task, even when only some are to be made


class Mistakes:
    """Gathers what is wrong with a job. One mistake that many shots inherit is told once."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._places: dict[str, dict[str, None]] = {}

    def add(self, place: str, mistake: str) -> None:
        self._places.setdefault(mistake, {})[place] = None

    @contextmanager
    def caught(self, place: str) -> Iterator[None]:
        try:
            yield
        except GazesmithError as error:
            # Readers name the command line's options, which here are keys.
            as_keys = re.sub(r"(?<!\S)--([a-z-]+)", lambda it: it[1].replace("-", "_"), str(error))
            self.add(place, as_keys)
        except OSError as error:
            self.add(place, f"Cannot use {error.filename}: {error.strerror}. Check the path.")

    def raise_if_any(self) -> None:
        lines = [
            f"  {first}{f' and {len(others)} more' if others else ''}: {mistake}"
            for mistake, (first, *others) in self._places.items()
        ]
        if lines:
            count = f"{len(lines)} mistakes" if lines[1:] else "a mistake"
            rest = [f"  and {len(lines) - _MOST_TOLD} more"] if lines[_MOST_TOLD:] else []
            heading = f"{self._path} has {count}, so nothing was started."
            raise GazesmithError("\n".join([heading, *lines[:_MOST_TOLD], *rest]))


def read_job(
    path: Path, output: Path | None = None, report: Report = lambda label, done: None
) -> Job:
    """`output` replaces the job's own folder. Every path in the result is absolute."""
    return _Reader(path, report).read(output)


class _Reader:
    def __init__(self, path: Path, report: Report) -> None:
        self.path, self.report = path, report
        self.mistakes = Mistakes(path)
        self.names: set[str] = set()
        # Many shots may share a file, which is then read once.
        self.choose = cache(self._choose)
        self.follow = cache(self._follow)

    def read(self, output: Path | None) -> Job:
        document = parse_toml(
            read_text(self.path, MAX_BYTES, "a job"), str(self.path), FORMAT_VERSION
        )
        self._check_top(document)
        if output is None:
            with self.mistakes.caught("top"):
                named = document.get("output", f"{self.path.stem}-output")
                output = self._locate(checked(named, _TEXT, "output"))
        defaults = self._settings(document.get("defaults", {}), "[defaults]")
        tables = document.get("shot")
        if not (tables and isinstance(tables, list)):
            self.mistakes.add("top", "There is no shot. Begin each with a line [[shot]].")
            tables = []
        tasks: list[Task] = []
        for position, table in enumerate(tables, 1):
            name = table.get("name") if isinstance(table, dict) else None
            place = f"shot {position} ({name})" if name else f"shot {position}"
            settings = _DEFAULTS | defaults | (own := self._settings(table, place))
            self._check_needs(own, settings, place)
            count = math.prod(len(settings[key]) for key in _swept(settings))
            if len(tasks) + count > MAX_TASKS:
                self.mistakes.add(place, f"The job has over {MAX_TASKS:,} tasks. Split it.")
                break
            tasks += self._tasks(settings, place)
        self.mistakes.raise_if_any()
        assert output is not None
        scenes = {task.name: task.shot.scene for task in tasks}
        return Job(self.path, output.resolve(), tuple(tasks), scenes)

    def _check_top(self, document: dict[str, Any]) -> None:
        for key in (key for key in document if key not in _TOP_KEYS):
            cure = "Move it under [defaults]." if key in KEYS else suggestion(key, _TOP_KEYS)
            self.mistakes.add("top", f"{key} is not a key here. {cure}")

    def _settings(self, table: object, place: str) -> dict[str, Any]:
        """The keys that are right. A wrong `scene` is kept as "", so as not to be missed too."""
        if not isinstance(table, dict):
            self.mistakes.add(place, "It must be a section, with its keys on the lines below.")
            return {"scene": ""}
        settings = {}
        for key, value in table.items():
            if key not in KEYS:
                moved = " The output folder goes above every section." * (key == "output")
                self.mistakes.add(place, f"{key} is not a key. {suggestion(key, KEYS)}{moved}")
                continue
            with self.mistakes.caught(place):
                settings[key] = checked(value, KEYS[key][0], key)
        return {"scene": ""} | settings if "scene" in table else settings

    def _check_needs(self, own: dict[str, Any], settings: dict[str, Any], place: str) -> None:
        """A default may go unused, but a shot's own key that does nothing is a mistake."""
        needs = {
            "eyes": (settings["eyes"] is not None, ("procedural_iris", "light_eyes", *EYE_DIALS)),
            '"glb" or "fbx" in outputs': (_exports(settings), ("clips",)),
            "clips": (settings["clips"], ("loop",)),
            "gaze": (settings["gaze"], (*READING, *FILMING)),
            "dialogue": (settings["dialogue"], ("speakers",)),
            '"frames" or "mp4" in outputs': (_renders(settings), vars(View())),
        }
        if settings["gaze"] and settings["dialogue"]:
            self.mistakes.add(place, "It has both gaze and dialogue. Set one of them to false.")
        if settings["clips"] and _exports(settings):
            for key in (key for key in ("gaze", "dialogue", "frames") if settings[key]):
                self.mistakes.add(place, f"It has both clips and {key}. Set one of them to false.")
        for needed, (present, keys) in needs.items():
            for key in (key for key in keys if own.get(key) and not present):
                self.mistakes.add(place, f"{key} does nothing without {needed}.")

    def _tasks(self, settings: dict[str, Any], place: str) -> Iterator[Task]:
        scene = self._scene(settings["scene"], place)
        shot_name = settings["name"] or _as_name(scene.stem)
        recording, curve_digest = None, None
        if settings["gaze"]:
            with self.mistakes.caught(place):
                named = _recording(self._locate(settings["gaze"]), settings)
                recording, curve_digest = self.follow(named)
        view = View(*(settings[key] for key in vars(View()))) if _renders(settings) else View()
        swept = _swept(settings)
        for values in itertools.product(*(settings[key] for key in swept)):
            name = "_".join([shot_name, *map(_label, swept, values)])
            if settings["name"] or settings["scene"]:
                self._check_name(name, shot_name, place)
            direction = self._direction(settings | dict(zip(swept, values, strict=True)), place)
            yield Task(
                name,
                shot_name,
                SceneShot(scene, direction, recording, view),
                curve_digest,
                *(settings[key] for key in ("outputs", "time_limit_s", "retries")),
            )

    def _follow(self, recording: GazeFile) -> tuple[GazeFile, str]:
        """With its curve's digest. A video's curve goes along, so that no worker tracks it."""
        curve = recording.read(self.report)
        kept = curve if holds_video(recording.path) else None
        return replace(recording, curve=kept), digest_curve(curve)

    def _scene(self, given: str | None, place: str) -> Path:
        if given is None:
            self.mistakes.add(place, 'It has no scene. Add scene = "FILE".')
        if not given:
            return Path()
        scene = self._locate(given)
        with self.mistakes.caught(place):
            if not scene.is_file():
                raise GazesmithError(f"There is no scene {scene}. {_nearby(scene)}")
            if scene.suffix.lower() not in SCENE_SUFFIXES:
                raise GazesmithError(f"{scene.name} must be one of {', '.join(SCENE_SUFFIXES)}.")
        return scene

    def _direction(self, settings: dict[str, Any], place: str) -> Direction:
        choices: dict[str, str] = {}
        for key in ("profile", "style"):
            with self.mistakes.caught(place):
                choices |= self.choose(key, settings[key]) if settings[key] else {}
        dialogue, head = None, settings["head"]
        if settings["dialogue"]:
            with self.mistakes.caught(place):
                dialogue = dialogue_of(settings["dialogue"], self._locate)
        if isinstance(head, bool):
            head = 0.0 if settings["dialogue"] and not head else None
        clips, has_eyes = settings["clips"] and _exports(settings), settings["eyes"] is not None
        return Direction(
            characters=settings["characters"] or (),
            choices=choices,
            procedural_iris=has_eyes and settings["procedural_iris"],
            light_eyes=has_eyes and settings["light_eyes"],
            clips=clips,
            loop=clips and settings["loop"],
            **{key: settings[key] for key in ("seed", "signal", "frames", "subframes", "bake")},
            eyes=settings["eyes"],
            **{key: settings[key] for key in EYE_DIALS if has_eyes},
            head=head,
            dialogue=dialogue,
            speakers=settings["speakers"] if settings["dialogue"] else None,
        )

    def _choose(self, key: str, given: str) -> dict[str, str]:
        if key == "profile":
            from gazesmith.motion.profile.store import persona_names  # which is slow to import

            shipped = persona_names()
        else:
            shipped = style_names()
        if given not in shipped:
            path = self._locate(given)
            if not path.is_file():
                cure = _nearby(path) if path.suffix else suggestion(given, shipped)
                raise GazesmithError(f"There is no {key} {path if path.suffix else given}. {cure}")
            given = str(path)
        return choose(given, None) if key == "profile" else choose(None, given)

    def _check_name(self, name: str, shot_name: str, place: str) -> None:
        folded = unicodedata.normalize("NFC", name).casefold()  # as macOS and Windows see it
        if _as_name(shot_name) != unicodedata.normalize("NFC", shot_name) or folded in ("", LOGS):
            cure = f"Use letters, digits, spaces, - and _, and not {LOGS!r}."
            self.mistakes.add(place, f"{shot_name!r} cannot name a folder. {cure}")
        elif len(name.encode()) > MAX_NAME_BYTES:
            self.mistakes.add(place, "Its name is too long for a folder. Give a shorter `name`.")
        elif folded in self.names:
            self.mistakes.add(place, f"Two tasks are called {name}. Give each shot its own `name`.")
        self.names.add(folded)

    def _locate(self, given: str) -> Path:
        # Unlike Path.expanduser and Path.resolve, these raise nothing.
        path = os.path.expanduser(given.replace("\\", "/"))  # noqa: PTH111
        return Path(os.path.normpath(self.path.resolve().parent / path))


def _recording(path: Path, settings: dict[str, Any]) -> GazeFile:
    from gazesmith.capture.recording import Filming
    from gazesmith.gaze.screen import Screen
    from gazesmith.gaze.source import Options

    columns, *screen, sample_rate = (settings[key] for key in READING)
    options = Options(columns or "", Screen(*screen), sample_rate)
    filming = Filming(*(settings[key] for key in FILMING))
    return GazeFile(path, options, settings["head"] is not False, filming)


def _exports(settings: dict[str, Any]) -> bool:
    return not {"glb", "fbx"}.isdisjoint(settings["outputs"])


def _renders(settings: dict[str, Any]) -> bool:
    return bool({"frames", "mp4"} & set(settings["outputs"]))


def _swept(settings: dict[str, Any]) -> list[str]:
    return [key for key in SWEEPS if isinstance(settings[key], tuple)]


def _label(key: str, value: str | int) -> str:
    if isinstance(value, int):
        return f"{key}{value}"
    return _as_name(Path(value.replace("\\", "/")).stem)


def _as_name(words: str) -> str:
    """Letters, with their marks, and digits of any script are kept."""
    letters = unicodedata.normalize("NFC", words)
    kept = (it if it in " -" or unicodedata.category(it)[0] in "LMN" else "_" for it in letters)
    return "".join(kept).strip()


def _nearby(path: Path) -> str:
    hint = suggestion(path.name, (other.name for other in path.parent.glob("*")))
    return hint if hint.endswith("?") else "Paths start from the job file's folder."
