"""Which backend the preferences stand for, and the buttons that set it up and check it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import bpy
from bpy.types import Context, Event, Operator, UILayout

from ..connection import box, install, payload, session
from ..connection.launch import BackendProgram
from ..core import system
from ..core.errors import AddonError
from ..protocol.pairing import Box
from . import widgets
from .tasks import Progress, Result, Steps, Task, TaskOperator, activity, in_thread, redraw

ADDON = __package__.rpartition(".")[0]
BACKEND = "Gazesmith backend"  # the subjects of errors that are no character's
BOX = "Studio box"

_SET_UP_TICK_S = 0.2


@dataclass
class SetUp:
    """What was last seen on disk, so that drawing does not have to look."""

    available: bool = False
    installed: bool = False
    outdated: bool = False
    lacks_faces: bool = False  # it is installed and up to date, but for that extra
    note: str = ""
    task: Task | None = None
    box: Box | None = None
    box_is_unreadable: bool = False


set_up = SetUp()


def choose() -> None:
    """Tell the session which backend the preferences stand for."""
    addon = bpy.context.preferences.addons.get(ADDON)
    program = None
    set_up.installed = set_up.outdated = set_up.lacks_faces = False
    set_up.note = ""
    if addon and addon.preferences.backend_path:
        path = Path(bpy.path.abspath(addon.preferences.backend_path)).expanduser()
        program = system.python_in(path) if path.is_dir() else path
    elif addon and (wheel := payload.wheel()):
        try:
            if installation := install.installed(_home()):
                program = system.python_in(_home() / installation.folder)
                set_up.installed, set_up.note = True, installation.note
                set_up.outdated = installation.wheel_sha256 != install.fingerprint(wheel)
                set_up.lacks_faces = not (set_up.outdated or installation.tracks_faces)
        except AddonError as error:
            activity.errors[BACKEND] = str(error)
    session.state.preferred = BackendProgram(program, addon.preferences.device) if program else None
    session.state.use_box = bool(addon and addon.preferences.use_box)
    session.state.is_online = lambda: bpy.app.online_access  # a flag, safe to read on any thread
    if session.state.use_box:
        try:
            set_up.box, set_up.box_is_unreadable = box.remembered(), False
        except AddonError as error:
            set_up.box, set_up.box_is_unreadable = None, True
            activity.errors[BOX] = str(error)
    set_up.outdated &= not session.uses_box()
    set_up.available = session.is_available()
    if set_up.available:
        activity.errors = {k: v for k, v in activity.errors.items() if v != session.NOT_SET_UP}


def require() -> None:
    """Look again, since another Blender may have set it up, and fail before any slow work."""
    choose()
    if not set_up.available:
        raise AddonError(session.NOT_SET_UP)


def ask(
    work: Callable[[Callable[[float], None]], Result],
    label: str,
    start: float = 0.0,
    stop: float = 1.0,
) -> Steps[Result]:
    """Wait for `work(progress)`, which calls the backend and may have to start it first."""

    def shown(done: float) -> Progress:
        now = label if session.state.hello else "Starting the backend"
        return start + (stop - start) * done, now

    return in_thread(lambda report: work(lambda done: report(*shown(done))), shown(0.0))


def _home() -> Path:
    extension_folder = Path(bpy.utils.extension_path_user(ADDON))
    return system.backend_home(extension_folder, "{}.{}".format(*bpy.app.version))


def describe() -> tuple[str, str]:
    """A sentence on how the backend stands, and its icon."""
    if set_up.outdated:
        return "The backend is from another version of the add-on. Update it.", "ERROR"
    if hello := session.state.hello:
        version, device = (hello.made_by.get(name, "?") for name in ("gazesmith", "device"))
        return f"Backend {version} works, on {device.upper()}.", "CHECKMARK"
    if session.state.use_box and (paired := set_up.box):
        return f"Shots, profiles, recordings and pictures go to {paired.name}.", "CHECKMARK"
    if set_up.available:
        return "The backend starts when it is first needed.", "CHECKMARK"
    if session.state.use_box:
        return "No studio box is paired yet. Pair one in the add-on's preferences.", "INFO"
    return "Gazesmith runs its models in a backend on this computer. Set it up once.", "INFO"


def draw_fallback(layout: UILayout, context: Context) -> None:
    if hello := session.state.hello:
        widgets.notes(layout, context, [hello.fallback])


def draw_set_up(layout: UILayout, context: Context) -> None:
    """The one button, or its progress, and whatever stands in its way."""
    if set_up.task:
        widgets.progress_bar(layout, set_up.task, "set_up_progress", "gazesmith.cancel_set_up")
        return
    if problem := install.unsupported():
        widgets.problem(layout, context, problem)
        return
    text = "Set Up Backend"
    if set_up.installed:
        text = "Update Backend" if set_up.outdated else "Set Up Again"
    row = widgets.tall_row(layout)
    row.enabled = bpy.app.online_access
    row.operator(GAZESMITH_OT_set_up_backend.bl_idname, text=text, icon="IMPORT")
    if not bpy.app.online_access:
        widgets.online_access_switch(layout, context)
    widgets.last_error(layout, context, BACKEND)


def draw_add_faces(layout: UILayout, context: Context) -> None:
    if set_up.lacks_faces and not set_up.task:
        row = layout.row()
        row.enabled = bpy.app.online_access
        row.operator(GAZESMITH_OT_add_face_tracking.bl_idname, icon="IMPORT")


class _Download(TaskOperator):
    about = BACKEND

    @classmethod
    def poll(cls, context: Context) -> bool:
        return set_up.task is None

    def invoke(self, context: Context, event: Event | None) -> set[str]:
        if bpy.app.background:
            return self.execute(context)
        # A modal operator would end with the Preferences window, or when a file is opened.
        activity.errors.pop(BACKEND, None)
        set_up.task = Task(self.steps(context))
        bpy.app.timers.register(_advance_set_up, persistent=True)
        return {"FINISHED"}


class GAZESMITH_OT_set_up_backend(_Download):
    """Download PyTorch and install the backend in a folder of its own, apart from Blender"""

    bl_idname = "gazesmith.set_up_backend"
    bl_label = "Set Up Backend"

    def steps(self, context: Context) -> Steps[str]:
        return _set_up_steps()


class GAZESMITH_OT_add_face_tracking(_Download):
    """Download what the backend needs to read videos of faces. No video leaves this computer"""

    bl_idname = "gazesmith.add_face_tracking"
    bl_label = "Add Face Tracking"

    def steps(self, context: Context) -> Steps[str]:
        return _add_faces_steps()


def _set_up_steps() -> Steps[str]:
    wheel = _wheel("Setting up downloads PyTorch.")
    home, build = _home(), bpy.context.preferences.addons[ADDON].preferences.torch_build
    session.stop()  # Windows cannot delete the environment of a running one
    yield from in_thread(
        lambda report: install.install(home, wheel, build, report), (0.0, "Starting")
    )
    choose()
    return set_up.note or "The backend is set up"


def _add_faces_steps() -> Steps[str]:
    wheel, home = _wheel("Face tracking is a download."), _home()
    session.stop()  # a running one would not see it
    yield from in_thread(lambda report: install.add_faces(home, wheel, report), (0.0, "Starting"))
    choose()
    return "The backend now reads face videos"


def _wheel(why_online: str) -> Path:
    if not bpy.app.online_access:
        raise AddonError(f"{why_online} Turn on Allow Online Access in Preferences > System.")
    wheel = payload.wheel()
    if wheel is None:
        raise AddonError("This copy has no backend in it. Install the zip from `gazesmith addon`.")
    return wheel


def _advance_set_up() -> float | None:
    task, set_up.task = set_up.task, None
    try:
        if task and task.advance() is None:
            set_up.task = task
    except AddonError as error:
        activity.errors[BACKEND] = str(error)
    redraw()
    return _SET_UP_TICK_S if set_up.task else None


def cancel_set_up() -> None:
    if set_up.task:
        set_up.task.cancel()
        set_up.task = None
        bpy.app.timers.unregister(_advance_set_up)


class GAZESMITH_OT_cancel_set_up(Operator):
    """Stop, and remove what has been installed so far"""

    bl_idname = "gazesmith.cancel_set_up"
    bl_label = "Cancel"
    bl_options = {"INTERNAL"}

    def execute(self, context: Context) -> set[str]:
        cancel_set_up()
        redraw()
        return {"FINISHED"}


class GAZESMITH_OT_check_backend(TaskOperator):
    """Start the backend, or connect to a running one, and see that it answers"""

    bl_idname = "gazesmith.check_backend"
    bl_label = "Check Backend"
    about = BACKEND

    def steps(self, context: Context) -> Steps[str]:
        require()
        yield from in_thread(session.greet, (0.0, "Starting the backend"))
        return "The backend works"
