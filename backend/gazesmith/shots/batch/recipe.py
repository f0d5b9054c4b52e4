"""All that decides a task's result, as digests and settings that can be stored and compared."""

import hashlib
import json
import os
import platform
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from gazesmith.core.assets import weights_path
from gazesmith.core.errors import GazesmithError
from gazesmith.core.version import __version__
from gazesmith.motion.assets import STYLES, models_folder
from gazesmith.shots.animate import SceneShot
from gazesmith.shots.blender import Blender
from gazesmith.shots.scenes.job import EYE_DIALS, credit
from gazesmith_blender.connection import session
from gazesmith_blender.protocol.performance import Curve

Tools = dict[str, str]  # the version or the digest of each program and model
Digests = dict[str, str | None]  # of files, by path from the output folder

_IRIS = "iris weights"
_MODEL_SUFFIXES = (".safetensors", ".json", ".npz", ".toml")
_SHORT = 12
# These are left out unless they are set, so that a receipt from before them still fits.
_ONLY_IF_SET = (*EYE_DIALS, "light_eyes", "head", "dialogue", "speakers", "clips", "loop")


@dataclass(frozen=True)
class Recipe:
    settings: dict[str, Any]
    inputs: Digests
    tools: Tools


def recipe_of(
    shot: SceneShot, curve_digest: str | None, scene_files: Digests, tools: Tools, base: Path
) -> Recipe:
    """Which outputs are wanted is left out, so that frames are kept when a clip is added."""
    settings = asdict(shot.direction) | asdict(shot.view)
    for name, value in settings.pop("choices").items():
        settings[name] = relative(Path(value), base) if value and name.endswith("_path") else value
    settings |= {"scene": relative(shot.scene, base), "gaze": curve_digest}
    if tracks := shot.direction.dialogue:
        settings["dialogue"] = [(name, relative(Path(path), base)) for name, path in tracks]
    for name in (
        each for each in _ONLY_IF_SET if settings[each] is None or settings[each] is False
    ):
        del settings[name]
    draws_irises = shot.direction.eyes is not None and not shot.direction.procedural_iris
    return Recipe(
        settings=json.loads(json.dumps(settings)),  # as it will be read back
        inputs=digest_files(shot.files(), base) | scene_files,
        tools={name: tool for name, tool in tools.items() if name != _IRIS or draws_irises},
    )


def differences(was: Recipe, now: Recipe, base: Path) -> list[str]:
    """The names of the settings, files and tools that differ."""
    files = [located(name, base).name for name in _differing(was.inputs, now.inputs)]
    settings = [name.removesuffix("_path") for name in _differing(was.settings, now.settings)]
    return list(dict.fromkeys([*settings, *files, *_differing(was.tools, now.tools)]))


def _differing(was: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return [name for name in was | now if was.get(name) != now.get(name)]


def find_tools(blender: Blender) -> Tools:
    """The versions and the weights that this machine would use."""
    tools = {"gazesmith": __version__, "Blender": blender.version()} | find_weights()
    if os.environ.get("GAZESMITH_CONNECTION"):  # a shared server may have other models
        weights = models_folder().glob("*.safetensors")
        ours = {__version__, *(f"{path.stem}-{digest_file(path)!s:.8}" for path in weights)}
        made_by = session.greet().made_by.items()
        if foreign := {part: it for part, it in made_by if part != "device" and it not in ours}:
            tools["server"] = credit(foreign)
    return tools


def check_tools(here: Tools, recipe: Recipe) -> None:
    """A farm whose machines differ would make shots that do not cut together."""
    for name in _differing(recipe.tools, here):
        if name != _IRIS or name in recipe.tools:
            raise GazesmithError(
                f"{platform.node()} has {name} {here.get(name)}, and the batch began with "
                f"{recipe.tools.get(name)}. Install the same everywhere, then run the batch again."
            )


def find_weights() -> Tools:
    models = models_folder()
    paths = [*models.glob("*"), *models.glob("personas/*"), *STYLES.glob("*")]
    motion = {path.name: digest_file(path) for path in paths if path.suffix in _MODEL_SUFFIXES}
    return {
        "motion weights": digest_json(motion)[:_SHORT],
        _IRIS: (digest_file(weights_path("controleye-iris")) or "none")[:_SHORT],
    }


def digest_file(path: Path) -> str | None:
    """SHA-256, or None where there is no file."""
    try:
        if not path.is_file():
            return None
        stat = path.stat()
        return _digest_file(path, (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    except OSError as error:
        raise GazesmithError(f"Cannot read {path}: {error.strerror}. Check the file.") from error


@lru_cache(maxsize=1 << 16)
def _digest_file(path: Path, _stamp: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_files(paths: Iterable[Path], base: Path) -> Digests:
    """By their paths from `base`, so that a project which moves as a whole has not changed."""
    return {relative(path, base): digest_file(path) for path in paths}


def changed_files(digests: Digests, base: Path) -> list[str]:
    return [name for name, was in digests.items() if digest_file(located(name, base)) != was]


def relative(path: Path, base: Path) -> str:
    try:
        return Path(os.path.relpath(path, base)).as_posix()
    except ValueError:  # on another Windows drive
        return path.as_posix()


def located(name: str, base: Path) -> Path:
    """The reverse of `relative`. It works before `base` is made."""
    return Path(os.path.normpath(base / name))


def digest_curve(curve: Curve) -> str:
    digest = hashlib.sha256()
    for name, part in sorted(vars(curve).items()):
        if part is not None:
            digest.update(name.encode() + np.asarray(part).tobytes())
    return digest.hexdigest()


def digest_json(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
