"""Long work that leaves Blender responsive.

Work is written once, as a generator of progress. A click runs it a slice at a time from a timer;
a script, where timers never fire, runs it to its end. Closing the generator cancels it.
"""

import threading
import time
from collections.abc import Callable, Generator
from concurrent.futures import Future, wait
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, TypeVar

import bpy
from bpy.types import Context, Event, Operator

from ..core.errors import AddonError
from ..rig import stage

Result = TypeVar("Result")
Progress = tuple[float, str]  # the fraction done, and what is being done
Steps = Generator[Progress, None, Result]

TICK_S = 0.01
_SLICE_S = 0.02


class _CancelledError(Exception):
    pass


@dataclass
class Task:
    """Work in progress. Its result is a sentence for the user."""

    steps: Steps[str]
    holds_scene: bool = False
    uses_scene: bool = True
    progress: Progress = (0.0, "Starting")
    cancelled: bool = False

    def advance(self) -> str | None:
        """Do one slice. Returns the result after the last one."""
        try:
            self.progress = next(self.steps)
        except StopIteration as end:
            return str(end.value)
        except ReferenceError as error:
            raise AddonError(stage.GONE) from error
        return None

    def finish(self) -> str:
        try:
            while (result := self.advance()) is None:
                pass
        finally:
            self.steps.close()
        return result

    def cancel(self) -> None:
        self.cancelled = True
        self.steps.close()


@dataclass
class Activity:
    """What the panels show of the work. None of it is saved."""

    task: Task | None = None
    errors: dict[str, str] = field(default_factory=dict)  # the latest failure of each subject


activity = Activity()


def in_slices(
    steps: Generator[float, None, Result], label: str, start: float = 0.0, stop: float = 1.0
) -> Steps[Result]:
    """Take steps on the main thread, as many at a time as the interface will not feel."""
    with closing(steps):
        yield start, label
        try:
            while True:
                deadline_s = time.monotonic() + _SLICE_S
                done = next(steps)
                while time.monotonic() < deadline_s:
                    done = next(steps)
                yield start + (stop - start) * done, label
        except StopIteration as end:
            return end.value


def in_thread(work: Callable[[Callable[..., None]], Result], progress: Progress) -> Steps[Result]:
    """Run `work(report)` off the main thread. It must not touch bpy.

    `report` takes the fraction done, and a label if that has changed.
    """
    abandoned = threading.Event()
    future: Future[Result] = Future()

    def report(fraction: float, label: str = "") -> None:
        nonlocal progress
        if abandoned.is_set():
            raise _CancelledError
        progress = (fraction, label or progress[1])

    def run() -> None:
        try:
            future.set_result(work(report))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="gazesmith", daemon=True).start()
    try:
        while not wait([future], TICK_S).done:
            yield progress
        return future.result()
    finally:
        abandoned.set()


def redraw() -> None:
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions:
                is_sidebar = (area.type, region.type) == ("VIEW_3D", "UI")
                if is_sidebar or area.type in ("PREFERENCES", "DOPESHEET_EDITOR"):
                    region.tag_redraw()


class TaskOperator(Operator):
    """An operator whose `steps` run in slices when it is clicked, and at once in a script."""

    # Work that has the scene changed between slices must not let anything else happen meanwhile.
    holds_scene = False
    # Work on files alone can take an hour, and goes on through a save or an undo.
    uses_scene = True
    about = ""  # the subject of work that is no character's

    def steps(self, context: Context) -> Steps[str]:
        raise NotImplementedError

    def subject(self, context: Context) -> str:
        """The name under which a failure stays on show."""
        return self.about

    @classmethod
    def poll(cls, context: Context) -> bool:
        if activity.task:
            cls.poll_message_set("Gazesmith is busy. Wait, or press Esc")
        return activity.task is None

    def execute(self, context: Context) -> set[str]:
        self._begin(context)
        return self._attempt(self._task.finish)

    def invoke(self, context: Context, event: Event | None) -> set[str]:
        if bpy.app.background:
            return self.execute(context)
        self._begin(context)
        activity.task = self._task
        self._timer = context.window_manager.event_timer_add(TICK_S, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> set[str]:
        if self._task.cancelled or (event.type, event.value) == ("ESC", "PRESS"):
            self.cancel(context)
            self.report({"INFO"}, "Cancelled. Nothing was changed")
            return {"CANCELLED"}
        if event.type != "TIMER":
            held = self._task.holds_scene and not _moves_view(event)
            return {"RUNNING_MODAL"} if held else {"PASS_THROUGH"}
        outcome = {"CANCELLED"}
        shown = self._task.progress
        try:
            outcome = self._attempt(self._task.advance)
        finally:
            if outcome != {"PASS_THROUGH"}:
                self.cancel(context)
            elif self._task.progress != shown:
                context.workspace.status_text_set(f"{self._task.progress[1]}… Esc cancels")
                redraw()
        return outcome

    def cancel(self, context: Context) -> None:
        """Blender calls this too: when it closes the window, or a file browser is dismissed."""
        if getattr(self, "_timer", None) is None:
            return
        context.window_manager.event_timer_remove(self._timer)
        self._timer = activity.task = None
        self._task.cancel()
        if context.workspace:
            context.workspace.status_text_set(None)
        redraw()

    def _begin(self, context: Context) -> None:
        self._subject = self.subject(context)
        self._task = Task(self.steps(context), self.holds_scene, self.uses_scene)
        activity.errors.pop(self._subject, None)

    def _attempt(self, action: Callable[[], str | None]) -> set[str]:
        try:
            result = action()
        except AddonError as error:
            activity.errors[self._subject] = str(error)
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        if result is None:
            return {"PASS_THROUGH"}
        self.report({"INFO"}, result)
        return {"FINISHED"}


class GAZESMITH_OT_cancel(Operator):
    """Stop, and leave the scene as it was"""

    bl_idname = "gazesmith.cancel"
    bl_label = "Cancel"
    bl_options = {"INTERNAL"}

    def execute(self, context: Context) -> set[str]:
        cancel_task()
        return {"FINISHED"}


def _moves_view(event: Event) -> bool:
    return event.type.startswith(("MIDDLEMOUSE", "WHEEL", "TRACKPAD", "NDOF_MOTION"))


@bpy.app.handlers.persistent
def cancel_task(*_: Any) -> None:
    if activity.task:
        activity.task.cancel()


@bpy.app.handlers.persistent
def _cancel_scene_task(*_: Any) -> None:
    if activity.task and activity.task.uses_scene:
        activity.task.cancel()


@bpy.app.handlers.persistent
def _sweep(*_: Any) -> None:
    stage.sweep()


@bpy.app.handlers.persistent
def _forget_errors(*_: Any) -> None:
    activity.errors.clear()


# An undo or a new file frees the objects that a task holds, and a save would keep its scratch ones.
HANDLERS = (
    (bpy.app.handlers.save_pre, _cancel_scene_task),
    (bpy.app.handlers.undo_pre, _cancel_scene_task),
    (bpy.app.handlers.redo_pre, _cancel_scene_task),
    (bpy.app.handlers.load_pre, cancel_task),
    (bpy.app.handlers.load_pre, _forget_errors),
    # Whatever the user did during a task left an undo step, with the task's scratch scene in it.
    (bpy.app.handlers.undo_post, _sweep),
    (bpy.app.handlers.redo_post, _sweep),
    (bpy.app.handlers.load_post, _sweep),
)
