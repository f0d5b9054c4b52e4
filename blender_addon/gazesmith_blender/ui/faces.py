"""Choosing one of a video's faces, by its portrait."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import bpy
import bpy.utils.previews
import numpy as np
from bpy.props import EnumProperty
from bpy.types import Context, Event, Operator

from ..connection.faces import SeveralFacesError
from ..protocol import wire
from .tasks import Steps, activity

_COLUMNS = 4
_COLUMN_PX = 170


@dataclass
class Question:
    """The faces on offer. They are biometric, so none of it is saved."""

    items: list[tuple[str, str, str]] = field(default_factory=list)  # Blender keeps no copy
    answer: Callable[[int], object] = lambda face: None
    previews: Any = None

    def ask(self, faces: tuple[wire.Face, ...], answer: Callable[[int], object]) -> None:
        self.close()
        self.answer, self.previews = answer, bpy.utils.previews.new()
        self.items = [(str(face.number), f"Face {face.number}", face.description) for face in faces]
        for face in faces:
            rgb = face.portrait[::-1] / 255
            preview = self.previews.new(str(face.number))
            preview.image_size = rgb.shape[1::-1]
            preview.image_pixels_float = np.insert(rgb, 3, 1.0, axis=2).ravel().tolist()
        bpy.ops.gazesmith.pick_face("INVOKE_DEFAULT")

    def close(self) -> None:
        if self.previews is not None:
            bpy.utils.previews.remove(self.previews)
        self.items, self.previews = [], None


question = Question()


def or_asking(steps: Steps[str], again: Callable[[int], object]) -> Steps[str]:
    """If a click's work meets several faces, ask which, for `again`. A script gets the error."""
    try:
        return (yield from steps)
    except SeveralFacesError as error:
        if activity.task is None:
            raise
        question.ask(error.faces, again)
        return f"The video shows {len(error.faces)} faces. Choose one"


class GAZESMITH_OT_pick_face(Operator):
    """Choose whose face to take from the video"""

    bl_idname = "gazesmith.pick_face"
    bl_label = "Whose Face?"
    bl_options = {"INTERNAL"}

    face: EnumProperty(name="Face", items=lambda self, context: question.items)

    def invoke(self, context: Context, event: Event) -> set[str]:
        width_px = _COLUMN_PX * min(len(question.items), _COLUMNS)
        return context.window_manager.invoke_props_dialog(self, width=width_px)

    def draw(self, context: Context) -> None:
        grid = self.layout.grid_flow(row_major=True, columns=_COLUMNS, even_columns=True)
        for number, _, description in question.items:
            cell = grid.column(align=True)
            cell.template_icon(icon_value=question.previews[number].icon_id, scale=6.0)
            cell.prop_enum(self, "face", number)
            for line in description.partition(": ")[2].split(", "):
                cell.label(text=line, translate=False)

    def execute(self, context: Context) -> set[str]:
        face = int(self.face)
        question.close()
        question.answer(face)
        return {"FINISHED"}

    def cancel(self, context: Context) -> None:
        question.close()
