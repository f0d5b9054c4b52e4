"""Asking the workers what only Blender can tell: its version, and what is in each scene."""

from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from gazesmith.batch.digests import changed_files, digest_file, digest_files, relative
from gazesmith.batch.folder import STATE
from gazesmith.batch.job import Task
from gazesmith.batch.limits import time_limit
from gazesmith.batch.recipe import Tools, find_tools
from gazesmith.batch.records import read_record, write_record
from gazesmith.blender import Blender
from gazesmith.errors import GazesmithError
from gazesmith.farm import Farm, run_tasks
from gazesmith.scenes.job import Contents

_START_LIMIT_S = 300.0


@dataclass(frozen=True)
class Survey:
    characters: list[str]
    cameras: list[str]
    frames: tuple[int, int]
    ease_frames: float
    files: dict[str, str | None]  # digests of the scene and all that it reads


@dataclass(frozen=True)
class Surveys:
    """Kept between runs, so that a scene is opened again only when it has changed."""

    FORMAT: ClassVar[str] = "gazesmith-batch-surveys"
    VERSION: ClassVar[int] = 1

    tools: Tools
    scenes: dict[str, Survey] = field(default_factory=dict)  # by path from the output folder

    def save(self, base: Path) -> None:
        write_record(_path(base), self)


@dataclass(frozen=True)
class _Visit:
    scene: Path
    base: Path
    blender: Path | None
    time_limit_s: float
    retries: int


def survey_scenes(
    tasks: Iterable[Task],
    base: Path,
    farm: Farm,
    blender: Path | None,
    progress: Callable[[float], None],
) -> tuple[Surveys, dict[Path, str]]:
    """The surveys, and what is wrong with each scene that has none."""
    (answer,) = run_tasks(ask_tools, [blender], farm)
    surveys = Surveys(answer.result())
    earlier = read_record(_path(base), Surveys)
    if earlier and all(earlier.tools.get(t) == surveys.tools[t] for t in ("gazesmith", "Blender")):
        surveys.scenes.update(earlier.scenes)

    # Of the shots that share a scene, the most patient one counts.
    visits = {
        task.shot.scene: _Visit(task.shot.scene, base, blender, task.time_limit_s, task.retries)
        for task in sorted(tasks, key=lambda task: task.time_limit_s)
    }
    for scene in list(visits):
        survey = surveys.scenes.get(relative(scene, base))
        if survey and not changed_files(survey.files, base):
            del visits[scene]

    faults = {}
    with closing(run_tasks(visit_scene, visits.values(), farm)) as visited:
        for count, finished in enumerate(visited, 1):
            name = relative(finished.task.scene, base)
            surveys.scenes.pop(name, None)
            try:
                surveys.scenes[name] = finished.result()
            except GazesmithError as error:
                faults[finished.task.scene] = str(error)
            progress(count / len(visits))
    return surveys, faults


def ask_tools(blender: Path | None) -> Tools:
    with Blender(blender, watch=time_limit(_START_LIMIT_S)) as running:
        return find_tools(running)


def visit_scene(visit: _Visit) -> Survey:
    # Taken first, so that a scene which is saved meanwhile is surveyed again.
    own = {relative(visit.scene, visit.base): digest_file(visit.scene)}
    contents = _open(visit, visit.retries)
    files = digest_files(map(Path, contents["files"]), visit.base) | own
    first, last = contents["frames"]
    return Survey(
        contents["characters"], contents["cameras"], (first, last), contents["ease_frames"], files
    )


def _open(visit: _Visit, retries: int) -> Contents:
    try:
        with Blender(visit.blender, watch=time_limit(visit.time_limit_s)) as blender:
            return blender.call("gazesmith.scenes.survey:survey_scene", {"path": visit.scene})
    except GazesmithError:
        if not retries:
            raise
    return _open(visit, retries - 1)


def _path(base: Path) -> Path:
    return base / STATE / "surveys.json"
