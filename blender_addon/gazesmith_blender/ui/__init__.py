"""Panels, and thin operators over `api`. Nothing here decides how eyes move."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import bpy
from bpy.props import BoolProperty, FloatProperty, IntProperty, PointerProperty
from bpy.types import (
    AddonPreferences,
    PropertyGroup,
    SpaceDopeSheetEditor,
    SpaceView3D,
    WindowManager,
)

from . import (
    anonymize,
    backend,
    bands,
    crowd,
    dialogue,
    direction,
    export,
    eyes,
    faces,
    life,
    notes,
    panels,
    preferences,
    recording,
    rig_tools,
    tasks,
)
from .anonymize import AnonymizeChoices
from .crowd import CrowdChoices
from .eyes import EyeChoices
from .tasks import Task, activity

_MODULES = (
    tasks,
    backend,
    preferences,
    life,
    direction,
    notes,
    dialogue,
    crowd,
    faces,
    recording,
    rig_tools,
    export,
    eyes,
    panels,
    anonymize,
)

_undo = ExitStack()


def _progress_of(task: Callable[[], Task | None]) -> Any:
    # A slider, because Blender can leave a hovered `UILayout.progress` on show after it has gone.
    def percent(_: PropertyGroup) -> float:
        running = task()
        return 100 * running.progress[0] if running else 0.0

    return FloatProperty(
        name="Progress",
        subtype="PERCENTAGE",
        min=0,
        max=100,
        precision=0,
        get=percent,
        set=lambda self, value: None,
    )


class WindowState(PropertyGroup):
    """`WindowManager.gazesmith`: what the panels show and no shot stores."""

    sight_lines: BoolProperty(
        name="Sight Lines",
        description="Draw where each eye looks: blue for the left and orange for the right",
    )
    tolerance_deg: life.tolerance_property()
    note: IntProperty(name="Note", description="The note to edit", min=0)
    crowd: PointerProperty(type=CrowdChoices)
    eyes: PointerProperty(type=EyeChoices)
    anonymize: PointerProperty(type=AnonymizeChoices)
    progress: _progress_of(lambda: activity.task)
    set_up_progress: _progress_of(lambda: backend.set_up.task)


def classes() -> list[type]:
    """Operators, menus, panels and groups of properties, in the order in which they are written."""
    return [
        cls
        for module in _MODULES
        for name, cls in vars(module).items()
        if isinstance(cls, type)
        and cls.__module__ == module.__name__
        and (name.startswith("GAZESMITH_") or issubclass(cls, PropertyGroup | AddonPreferences))
    ]


def register() -> None:
    for cls in (*classes(), WindowState):
        bpy.utils.register_class(cls)
        _undo.callback(bpy.utils.unregister_class, cls)
    WindowManager.gazesmith = PointerProperty(type=WindowState)
    _undo.callback(delattr, WindowManager, "gazesmith")
    backend.choose()
    for space, draw, when in (
        (SpaceView3D, rig_tools.draw_sight_lines, "POST_VIEW"),
        (SpaceDopeSheetEditor, bands.draw, "POST_PIXEL"),
    ):
        drawing = space.draw_handler_add(draw, (), "WINDOW", when)
        _undo.callback(space.draw_handler_remove, drawing, "WINDOW")
    bpy.app.timers.register(bands.watch, persistent=True)
    _undo.callback(_stop_watching)
    for hooks, hook in (
        *tasks.HANDLERS,
        (bpy.types.TOPBAR_MT_file_import, recording.menu_item),
        (bpy.types.TOPBAR_MT_file_export, export.menu_item),
    ):
        hooks.append(hook)
        _undo.callback(hooks.remove, hook)


def _stop_watching() -> None:
    if bpy.app.timers.is_registered(bands.watch):  # Blender drops a timer that has raised
        bpy.app.timers.unregister(bands.watch)


def unregister() -> None:
    backend.cancel_set_up()
    tasks.cancel_task()
    activity.task = None
    eyes.gallery.close()
    faces.question.close()
    _undo.close()
