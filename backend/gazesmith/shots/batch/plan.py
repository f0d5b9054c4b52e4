"""Checking a job against its scenes, and finding which of its tasks need making.

The workers are asked what only Blender can tell: its version, and what is in each scene.
"""

import math
import operator
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

from gazesmith.core.errors import GazesmithError
from gazesmith.core.settings import suggestion
from gazesmith.core.version import __version__
from gazesmith.farm import Farm, run_tasks, stop_if_abandoned
from gazesmith.shots.batch.folder import RECEIPT, STATE, Document, TaskFolder, is_own_folder
from gazesmith.shots.batch.job import Job, Mistakes, Task
from gazesmith.shots.batch.recipe import (
    Recipe,
    Tools,
    changed_files,
    differences,
    digest_files,
    find_tools,
    located,
    recipe_of,
    relative,
)
from gazesmith.shots.blender import Blender
from gazesmith.shots.scenes.job import Survey
from gazesmith_blender.core.errors import WouldReplaceError

SURVEYS = f"{STATE}/surveys.json"
_START_LIMIT_S = 300.0
_MOST_NAMED = 4


@dataclass(frozen=True)
class Conditions:
    """What holds for every task of a run."""

    blender: Path | None = None
    device: str = "auto"
    force: bool = False
    overwrite: bool = False


@dataclass(frozen=True)
class Surveys(Document):
    """Kept between runs, so that a scene is opened again only when it has changed."""

    FORMAT = "gazesmith-batch-surveys"

    tools: Tools
    scenes: dict[str, Survey]  # by path from the output folder


@dataclass(frozen=True)
class Step:
    task: Task
    folder: TaskFolder
    recipe: Recipe | None = None  # None if its scene is at fault
    frames: tuple[int, int] | None = None  # None where a curve may lengthen the scene
    reason: str = ""  # why it is to be made or cannot be; empty if it is up to date


@dataclass(frozen=True)
class Plan:
    job: Job
    surveys: Surveys
    steps: list[Step]
    foreign: list[TaskFolder]  # another job's results, which --overwrite removes


def select(job: Job, patterns: list[str]) -> Job:
    """Only the tasks whose name, or whose shot's name, fits one of the patterns."""

    def fits(task: Task, pattern: str) -> bool:
        return fnmatchcase(task.name, pattern) or fnmatchcase(task.shot_name, pattern)

    for pattern in patterns:
        if not any(fits(task, pattern) for task in job.tasks):
            hint = suggestion(pattern, (task.shot_name for task in job.tasks))
            raise GazesmithError(f"No task in {job.path} is called {pattern}. {hint}")
    chosen = (task for task in job.tasks if any(fits(task, pattern) for pattern in patterns))
    return replace(job, tasks=tuple(chosen))


def plan_job(
    job: Job, farm: Farm, conditions: Conditions, progress: Callable[[float], None]
) -> Plan:
    """Writes nothing. A scene that Blender cannot use fails its own shots and no others."""
    own = is_own_folder(job.output, job.path, conditions.overwrite)
    foreign = [] if own else _foreign_results(job)
    if foreign and not conditions.overwrite:
        raise WouldReplaceError(f"{foreign[0].final} is the result of another job.")
    surveys, faults = _survey_scenes(job, farm, conditions, progress)
    mistakes, steps = Mistakes(job.path), []
    names = {task.name for task in job.tasks} | {folder.name for folder in foreign}
    for task in job.tasks:
        folder, scene = TaskFolder(job.output, task.name), relative(task.shot.scene, job.output)
        if scene in faults:
            steps.append(Step(task, folder, reason=faults[scene]))
            continue
        survey = surveys.scenes[scene]
        with mistakes.caught(task.shot_name):
            recipe = recipe_of(
                task.shot, task.curve_digest, survey.files, surveys.tools, job.output
            )
            for mistake in (*_misfits(task, survey), *_clashes(folder, recipe, names, conditions)):
                mistakes.add(task.shot_name, mistake)
            frames = task.shot.direction.frames or (None if task.shot.recording else survey.frames)
            reason = "forced" if conditions.force else why_make(task, folder, recipe)
            steps.append(Step(task, folder, recipe, frames, reason))
    mistakes.raise_if_any()
    return Plan(job, surveys, steps, foreign)


def why_make(task: Task, folder: TaskFolder, recipe: Recipe) -> str:
    """Empty if the task is up to date."""
    receipt = folder.receipt()
    if receipt is None:
        return "unfinished" if folder.partial.exists() else "new"
    changed = differences(receipt.recipe, recipe, folder.base)
    if changed or receipt.outputs != sorted(task.outputs):
        return f"changed: {_few(changed or ['outputs'])}"
    spoilt = folder.spoilt(receipt)
    return f"missing or altered: {_few(spoilt)}" if spoilt else ""


def _survey_scenes(
    job: Job, farm: Farm, conditions: Conditions, progress: Callable[[float], None]
) -> tuple[Surveys, dict[str, str]]:
    """The surveys, and what is wrong with each scene that has none."""
    base = job.output
    earlier = Surveys.read(base / SURVEYS)
    known = earlier.scenes if earlier and earlier.tools.get("gazesmith") == __version__ else {}
    # Of the shots that share a scene, the most patient one counts.
    by_patience = sorted(job.tasks, key=lambda task: task.time_limit_s)
    questions: dict[Callable[[], Any], str | None] = {partial(ask_tools, conditions): None}
    for scene, task in {relative(task.shot.scene, base): task for task in by_patience}.items():
        survey = known.get(scene)
        if not survey or survey.may_grow or changed_files(survey.files, base):
            known.pop(scene, None)
            questions[partial(_survey, task, base, conditions.blender)] = scene

    tools, faults = {}, {}
    with closing(run_tasks(operator.call, questions, farm)) as answers:
        for count, answer in enumerate(answers, 1):
            if (asked := questions[answer.task]) is None:
                tools = answer.result()
                continue
            try:
                known[asked] = answer.result()
            except GazesmithError as error:
                faults[asked] = str(error)
            progress(count / len(questions))
    return Surveys(tools, known), faults


def _survey(task: Task, base: Path, program: Path | None) -> Survey:
    def open_scene() -> Survey:
        # Taken first, so that a scene which is saved meanwhile is surveyed again.
        own = digest_files([task.shot.scene], base)
        with Blender(program, watch=time_limit(task.time_limit_s)) as blender:
            arguments = {"path": task.shot.scene}
            found = blender.call("gazesmith.shots.scenes.animate:survey_scene", arguments)
        files = digest_files(map(Path, found["files"]), base) | own
        return Survey(**found | {"frames": tuple(found["frames"]), "files": files})

    for _ in range(task.retries):
        with suppress(GazesmithError):
            return open_scene()
    return open_scene()


def ask_tools(conditions: Conditions) -> Tools:
    if conditions.device not in ("auto", "cpu"):  # which need no checking, and so no torch
        from gazesmith.core.device import choose_device

        choose_device(conditions.device)
    with Blender(conditions.blender, watch=time_limit(_START_LIMIT_S)) as running:
        return find_tools(running)


def time_limit(limit_s: float) -> Callable[[], None]:
    """A `Blender.watch`, whose clock starts now."""
    deadline_s = time.monotonic() + limit_s

    def watch() -> None:
        stop_if_abandoned()
        if time.monotonic() > deadline_s:
            raise GazesmithError(
                f"It passed its time limit of {limit_s:g} s. Raise time_limit_s, or shorten it."
            )

    return watch


def _misfits(task: Task, survey: Survey) -> Iterator[str]:
    """What the task asks of its scene that the scene does not have."""
    direction, camera, scene = task.shot.direction, task.shot.view.camera, task.shot.scene.name
    for name in (*direction.characters, *(name for name, _ in direction.dialogue or () if name)):
        if name not in survey.characters:
            yield f"{scene} has no character called {name}. {suggestion(name, survey.characters)}"
    if camera and camera not in survey.cameras:
        yield f"{scene} has no camera called {camera}. {suggestion(camera, survey.cameras)}"
    if direction.frames:
        first, last = direction.frames
        needed = survey.ease_frames * ((first > survey.frames[0]) + (last < survey.frames[1]))
        if last - first < needed:
            yield (
                f"Frames {first} to {last} are too few to ease in and out of {scene}. "
                f"Give at least {math.ceil(needed) + 1}."
            )


def _foreign_results(job: Job) -> list[TaskFolder]:
    """The finished tasks in the output folder that this job does not make from the same scene."""
    folders = (TaskFolder(job.output, path.parent.name) for path in job.output.glob(f"*/{RECEIPT}"))
    return [
        folder
        for folder in sorted(folders, key=lambda folder: folder.name)
        if "." not in folder.name  # which is one that was set aside
        and (receipt := folder.receipt())
        and located(receipt.recipe.settings["scene"], job.output) != job.scenes.get(folder.name)
    ]


def _clashes(
    folder: TaskFolder, recipe: Recipe, task_names: set[str], conditions: Conditions
) -> Iterator[str]:
    if not conditions.overwrite and (taken := folder.in_the_way()):
        yield f"{taken} is in the way. Move it, give the shot another `name`, or give --overwrite."
    for name in recipe.inputs:
        if name.partition("/")[0].removesuffix(".partial") in task_names:
            yield (
                f"{located(name, folder.base)} is an input, in a folder that this job writes. "
                "Move it, or choose another `output`."
            )


def _few(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else ""
    return ", ".join(names[:_MOST_NAMED]) + more
