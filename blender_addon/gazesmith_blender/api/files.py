"""What writes files: exporting the scene, and anonymizing footage."""

from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Object

from ..connection import anonymizing, session
from ..core.steps import finish
from ..export import export_steps
from ..export.clips import Exported
from ..layer.store import whole


def export(
    path: str | PathLike[str],
    *,
    clips: bool = False,
    loop: bool = False,
    characters: Iterable[Object] | None = None,
    signal: str = "eye",
    overwrite: bool = False,
    progress: Callable[[float], None] | None = None,
) -> list[Exported]:
    """Write the scene to a .glb or .fbx file, with the eyes and the blinks in one clip.

    clips: write a clip for each of the characters' actions instead, and return what was made. Each
        is performed anew, with the character's settings and dials. It needs no layer.
    loop: make each clip's end meet its start.
    characters: whose actions become clips. Default: everyone's.
    signal: as for `add_life`.
    overwrite: also replace a file that was not exported from this .blend. A scene that was never
        saved is known by its characters' names.
    progress: called with 0 to 1. Raising from it cancels.
    """
    if clips:
        session.start_early()
    steps = export_steps(
        Path(bpy.path.abspath(str(path))),
        session.perform,
        clips=clips,
        loop=loop,
        overwrite=overwrite,
        characters=None if characters is None else list(dict.fromkeys(map(whole, characters))),
        signal=signal,
    )
    return finish(steps, progress)


def anonymize(
    source: str | PathLike[str],
    output: str | PathLike[str],
    *,
    mode: str = "full",
    movement: str | None = None,
    participants: str | None = None,
    seed: int | None = None,
    overwrite: bool = False,
    progress: Callable[[float], None] | None = None,
) -> dict[str, Any]:
    """Anonymize a picture, a video, a gaze recording or a study, and return the private report.

    output: the folder to write in. The key goes beside it, in OUTPUT-private.
    mode: "full", or "iris" to replace only the iris. The skin then still identifies people.
    movement: "keep" or "replace". Pictures and a single video keep it by default.
    participants: a path in the study with {} for the person, as in "*/{}". None guesses.
    seed: the same one and the same source give the same result. None draws a fresh one.
    overwrite: also replace files that were not made from this source.
    progress: called with 0 to 1. Raising from it cancels.
    """
    file, folder = (Path(bpy.path.abspath(str(path))).absolute() for path in (source, output))
    return anonymizing.anonymize(
        file,
        folder,
        progress or session.ignore_progress,
        mode=mode,
        movement=movement,
        participants=participants,
        seed=seed,
        overwrite=overwrite,
    )
