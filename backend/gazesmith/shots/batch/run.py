"""Carrying out a plan: the farm's workers make its tasks, and the summary is kept current.

A worker starts a Blender for each attempt, and one backend that serves them all.
"""

import os
import platform
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from pathlib import Path

from gazesmith.core.errors import GazesmithError
from gazesmith.farm import Farm, Finished, abandoned, run_tasks, stop_if_abandoned
from gazesmith.shots.animate import Outputs, animate_shot
from gazesmith.shots.batch.folder import FRAMES, Entry, Log, Receipt, Status, Summary, sweep_output
from gazesmith.shots.batch.job import SCENE_KINDS
from gazesmith.shots.batch.plan import SURVEYS, Conditions, Plan, Step, time_limit, why_make
from gazesmith.shots.batch.recipe import (
    Recipe,
    Tools,
    changed_files,
    check_tools,
    find_tools,
    find_weights,
    relative,
)
from gazesmith.shots.blender import Blender
from gazesmith.shots.scenes.job import Outcome, described
from gazesmith_blender.connection.launch import BackendProgram, OwnBackend
from gazesmith_blender.core.files import check_output_folder, claim, claim_folder
from gazesmith_blender.protocol import transport

_SAVING_SHARE = 0.1  # of the time, at most: the summary of 10,000 tasks is slow to write


def run_plan(
    plan: Plan, farm: Farm, conditions: Conditions, ended: Callable[[Entry], None]
) -> Summary:
    """`ended` hears of each task that was not up to date, as soon as it is made or has failed."""
    base = plan.job.output
    check_output_folder(base)
    with claim_folder(base):
        sweep_output(base)
        for folder in plan.foreign:
            folder.remove()
        plan.surveys.write(base / SURVEYS)
        entries = [_first_entry(step) for step in plan.steps]
        job = relative(plan.job.path.resolve(), base)
        summary = Summary(job, plan.surveys.tools, _now(), None, {}, entries)
        summary.save(base)
        for entry in (entry for entry in entries if entry.status == "failed"):
            ended(entry)

        places = {entry.name: place for place, entry in enumerate(entries)}
        waiting = [step for step in plan.steps if step.recipe and step.reason]
        next_save_s = 0.0
        try:
            with closing(run_tasks(partial(make_task, conditions), waiting, farm)) as results:
                for entry in map(_last_entry, results):
                    entries[places[entry.name]] = entry
                    if (now_s := time.monotonic()) >= next_save_s:
                        with suppress(GazesmithError):  # the disk may have room again later
                            summary.save(base)
                        next_save_s = now_s + (time.monotonic() - now_s) / _SAVING_SHARE
                    ended(entry)
            summary = replace(summary, finished=_now())
        finally:
            summary.save(base)
    return summary


def _entry(step: Step, status: Status, error: str = "") -> Entry:
    """The step's line in the summary, with what its receipt tells if it is finished."""
    task, folder = step.task, step.folder
    log = relative(folder.log, folder.base)
    entry = Entry(task.name, task.shot_name, status, step.reason, error, log=log)
    if status in ("made", "unchanged") and (receipt := folder.receipt()):
        names = (FRAMES if kind == "frames" else f"{task.name}.{kind}" for kind in task.outputs)
        outputs = [f"{task.name}/{name}" for name in names]
        return replace(entry, outputs=outputs, notes=receipt.outcome.get("notes", []))
    return entry


def _first_entry(step: Step) -> Entry:
    if step.recipe is None:
        return replace(_failed(step, step.reason), reason="")
    return _entry(step, "waiting" if step.reason else "unchanged")


def _last_entry(finished: Finished[Step, Entry]) -> Entry:
    try:
        return finished.result()
    except Exception as error:  # even a fault of ours must not stop the other shots
        last_line = str(error).strip().splitlines()[-1]
        return replace(_failed(finished.task, str(error)), error=last_line)


def _failed(step: Step, error: str) -> Entry:
    Log(step.folder.log).write(f"Failed: {error}")
    return _entry(step, "failed", error)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def make_task(conditions: Conditions, step: Step) -> Entry:
    """Runs on a worker, and tries as often as the task allows."""
    task, folder, recipe = step.task, step.folder, step.recipe
    assert recipe
    started_s, log = time.monotonic(), Log(folder.log)
    # A worker of an earlier run, or one that its cluster took for dead, may still be at it.
    with claim(folder.state("lock"), time_limit(task.time_limit_s)):
        if not (conditions.force or why_make(task, folder, recipe)):
            return _entry(step, "made")
        for attempt in range(1, task.retries + 2):
            log.write(f"Attempt {attempt} on {platform.node()} ({step.reason})")
            try:
                folder.prepare(recipe, resume=attempt > 1 or not conditions.force)
                if not conditions.force:
                    folder.recycle(recipe)
                kept = folder.publish(_attempt(step, recipe, conditions, log))
            except GazesmithError as error:
                entry = _failed(step, str(error))
            except OSError as error:
                cause = f"Cannot use {error.filename or 'a file'}: {error.strerror or error}."
                cure = "Check that the folder can be written to, and has room."
                entry = _failed(step, f"{cause} {cure}")
            else:
                entry = _entry(step, "made")
                if kept:
                    entry.notes.append(
                        f"The earlier folder had been edited, and is now {kept.name}."
                    )
                log.write("Made")
            if entry.status == "made" or abandoned():
                break
        with suppress(OSError):
            folder.partial.rmdir()  # only if it is empty
    seconds = round(time.monotonic() - started_s, 2)
    return replace(entry, attempts=attempt, seconds=seconds, machine=platform.node())


def _attempt(step: Step, recipe: Recipe, conditions: Conditions, log: Log) -> Receipt:
    task, folder, device = step.task, step.folder, conditions.device
    named = {kind: folder.partial / f"{task.name}.{kind}" for kind in task.outputs}
    outputs = Outputs(
        task.name,
        scenes=tuple(named[kind] for kind in SCENE_KINDS if kind in named),
        frames=folder.partial / FRAMES if "frames" in named or "mp4" in named else None,
        clip=named.get("mp4"),
        keep_frames=True,
    )

    def tell(outcome: Outcome) -> None:
        log.write(*chain(*map(described, outcome["characters"])), *outcome["notes"])

    _check_inputs(step, recipe)
    with _backend.lent(device) as backend:
        watch = time_limit(task.time_limit_s)
        with Blender(conditions.blender, log.report, device, backend, log.path, watch) as blender:
            check_tools(find_tools(blender), recipe)
            try:
                outcome = animate_shot(task.shot, outputs, blender, tell)
            finally:
                _check_inputs(step, recipe, discard=True)
    wanted = [*outputs.scenes, *filter(None, [outputs.clip])]
    if "frames" in named:
        wanted += outputs.pictures(outcome["frames"]).values()
    return Receipt(recipe, sorted(task.outputs), folder.stamp(wanted), {**outcome, "sound": []})


def _check_inputs(step: Step, recipe: Recipe, discard: bool = False) -> None:
    if changed := changed_files(recipe.inputs, step.folder.base):
        if discard:  # its frames may be of either version
            step.folder.discard()
        raise GazesmithError(
            f"{Path(changed[0]).name} has changed since the batch began, or {platform.node()} "
            "does not see the same file. Run the batch again."
        )


class _WarmBackend(threading.local):
    """Loading the models takes longer than most shots, so each worker does it once."""

    own: OwnBackend | None = None
    loaded: tuple[str, Tools] | None = None

    @contextmanager
    def lent(self, device: str) -> Iterator[transport.Connection | None]:
        if os.environ.get("GAZESMITH_CONNECTION"):
            yield None
            return
        wanted = (device, find_weights())
        if not (self.own and self.own.alive and self.loaded == wanted):
            self._stop()
            self.own, self.loaded = OwnBackend(BackendProgram(Path(sys.executable), device)), wanted
        try:
            yield self.own.connection(lambda _done: stop_if_abandoned())
        except BaseException:
            self._stop()  # it may be what hung
            raise

    def _stop(self) -> None:
        if self.own:
            self.own.child.stop()
        self.own = None


_backend = _WarmBackend()
