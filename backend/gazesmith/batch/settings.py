"""The keys of a job file, and what each may hold."""

import difflib
import re
from collections.abc import Callable, Iterable
from typing import Any

from gazesmith.scenes.job import LAST_FRAME, MOST_SAMPLES, SIZES_PX, Engine, Signal

SCENE_KINDS = ("blend", "glb", "fbx")
OUTPUT_KINDS = (*SCENE_KINDS, "frames", "mp4")
SWEEPS = ("profile", "style", "seed", "eyes")
READING = ("columns", "screen_px", "screen_mm", "distance_mm", "fov_deg", "sample_rate")

# Returns the value as we keep it, or raises ValueError with the cure.
Check = Callable[[Any], Any]

_CONTROL = re.compile(r"[\x00-\x1f]")
_OTHER_WORDS = {
    "curve": "gaze",
    "persona": "profile",
    "personas": "profile",
    "format": "outputs",
    "render": "outputs",
    "resolution": "size",
    "timeout": "time_limit_s",
    "png": "frames",
    "gltf": "glb",
}


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the likeliest choice, or else all of them."""
    known = {choice.casefold(): choice for choice in choices}
    word = word.casefold()
    near = (_OTHER_WORDS.get(word), *difflib.get_close_matches(word, known, 1, 0.7))
    if likeliest := next((known[each] for each in near if each in known), None):
        return f"Did you mean {likeliest}?"
    return f"Choose from: {', '.join(known.values())}." if known else "There are none."


def text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError("Give some text, in quotes.")
    if _CONTROL.search(value):
        raise ValueError("A backslash has become a control character. Write / in paths.")
    return value


def _flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("Give true or false.")
    return value


def _whole(low: int, high: int) -> Check:
    def check(value: Any) -> int:
        if type(value) not in (int, float) or not low <= value <= high or value % 1:
            raise ValueError(f"Give a whole number from {low} to {high}.")
        return int(value)

    return check


def _positive(value: Any) -> float:
    if type(value) not in (int, float) or not 0 < value < 1e12:
        raise ValueError("Give a number above 0.")
    return float(value)


def _one_of(choices: Iterable[str]) -> Check:
    names = [*map(str, choices)]

    def check(value: Any) -> str:
        if (name := text(value).strip().lower().removeprefix(".")) not in names:
            raise ValueError(suggestion(name, names))
        return name

    return check


def _pair(each: Check, example: str) -> Check:
    def check(value: Any) -> tuple[Any, ...]:
        if not isinstance(value, list) or len(value) != 2:
            raise ValueError(f"Give two numbers, such as {example}.")
        return tuple(map(each, value))

    return check


def _frames(value: Any) -> tuple[int, int]:
    first, last = _pair(_whole(0, LAST_FRAME), "[1, 48]")(value)
    if first >= last:
        raise ValueError("Give a first frame and a later last one.")
    return first, last


def _several(each: Check) -> Check:
    def check(value: Any) -> tuple[Any, ...]:
        if value == []:
            raise ValueError("Put something in the list, or leave the key out.")
        return tuple(dict.fromkeys(map(each, value if isinstance(value, list) else [value])))

    return check


def _sweep(each: Check) -> Check:
    """A tuple means a sweep, even of one value, so that a longer list renames no task."""
    return lambda value: _several(each)(value) if isinstance(value, list) else each(value)


def _optional(check: Check) -> Check:
    """TOML has no null, so `false` takes a default back."""
    return lambda value: None if value is False else check(value)


_seed = _whole(0, 2**31 - 1)
_OPTIONAL: dict[str, Check] = {
    "characters": _several(text),
    "profile": _sweep(text),
    "style": _sweep(text),
    "seed": _sweep(_seed),
    "eyes": _sweep(_seed),
    "frames": _frames,
    "gaze": text,
    "columns": text,
    "screen_px": _pair(_positive, "[1920, 1080]"),
    "screen_mm": _pair(_positive, "[530, 300]"),
    "distance_mm": _positive,
    "fov_deg": _pair(_positive, "[40, 23]"),
    "sample_rate": _positive,
    "camera": text,
    "engine": _one_of(Engine),
    "size": _pair(_whole(*SIZES_PX), "[1280, 720]"),
    "samples": _whole(1, MOST_SAMPLES),
}
CHECKS: dict[str, Check] = {
    "name": text,
    "scene": text,
    "outputs": _several(_one_of(OUTPUT_KINDS)),
    **{key: _optional(check) for key, check in _OPTIONAL.items()},
    "head": _flag,
    "procedural_iris": _flag,
    "subframes": _flag,
    "bake": _flag,
    "signal": _one_of(Signal),
    "time_limit_s": _positive,
    "retries": _whole(0, 10),
}
DEFAULTS: dict[str, Any] = dict.fromkeys(CHECKS) | {
    "outputs": ("blend",),
    "head": True,
    "procedural_iris": False,
    "subframes": False,
    "bake": False,
    "signal": "eye",
    "time_limit_s": 3600.0,
    "retries": 1,
}
