"""File > Export > Gazesmith, and the panel's Export button."""

from pathlib import Path

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context, Event, Menu, Operator

from ..connection import session
from ..export import export_steps
from . import backend, widgets
from .tasks import Steps, TaskOperator, in_slices


class _Export:
    filepath: StringProperty(subtype="FILE_PATH", options={"HIDDEN", "SKIP_SAVE"})
    clips: BoolProperty(
        name="A Clip for Each Action",
        description="Perform each of the characters' actions. Off writes the scene as one clip",
    )
    loop: BoolProperty(name="Loop", description="Make each clip's end meet its start")
    overwrite: BoolProperty(
        name="Overwrite",
        description="Also replace a file that was not exported from this .blend",
        options={"SKIP_SAVE"},
    )


class GAZESMITH_OT_export(_Export, TaskOperator):
    """Write a .glb or an .fbx, with the eyes, lids and pupils baked in"""

    bl_idname = "gazesmith.export"
    bl_label = "Export"
    bl_options = {"INTERNAL"}

    holds_scene = True

    def steps(self, context: Context) -> Steps[str]:
        if self.clips:
            backend.require()
            session.start_early()
        path = Path(bpy.path.abspath(self.filepath))
        steps = export_steps(
            path, session.perform, clips=self.clips, loop=self.loop, overwrite=self.overwrite
        )
        exported = yield from in_slices(steps, "Exporting")
        told = [f"{each.character}: {each.summary}." for each in exported]
        notes = dict.fromkeys(note for each in exported for note in each.notes)
        return " ".join([f"Wrote {path.name}.", *told, *notes])


class GAZESMITH_OT_choose_export(_Export, Operator):
    """Write a .glb or an .fbx, with the eyes, lids and pupils baked in"""

    bl_idname = "gazesmith.choose_export"
    bl_label = "Export"
    bl_options = {"INTERNAL"}

    filter_glob: StringProperty(default="*.glb;*.fbx", options={"HIDDEN"})
    suffix: EnumProperty(name="Format", items=[(".glb", "glTF Binary", ""), (".fbx", "FBX", "")])

    def invoke(self, context: Context, event: Event) -> set[str]:
        self.filepath = str(Path(bpy.data.filepath or "untitled").with_suffix(self.suffix))
        self._shown_suffix = self.suffix
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, context: Context) -> bool:
        """The name and the format follow each other."""
        before, path = self.filepath, Path(self.filepath)
        typed = path.suffix.lower() in (".glb", ".fbx")
        if typed and self.suffix == getattr(self, "_shown_suffix", self.suffix):
            self.suffix = path.suffix.lower()
        elif path.name:
            self.filepath = str(path.with_suffix("") if typed else path) + self.suffix
        self._shown_suffix = self.suffix
        return bool(self.filepath != before)

    def draw(self, context: Context) -> None:
        widgets.fields(widgets.form(self.layout), self, "suffix", "clips")
        widgets.fields(self.layout.column(), self, "loop").active = self.clips
        self.layout.prop(self, "overwrite")

    def execute(self, context: Context) -> set[str]:
        self.check(context)
        choices = {name: getattr(self, name) for name in _Export.__annotations__}
        bpy.ops.gazesmith.export("INVOKE_DEFAULT", **choices | {"loop": self.loop and self.clips})
        return {"FINISHED"}


def menu_item(menu: Menu, context: Context) -> None:
    menu.layout.operator(GAZESMITH_OT_choose_export.bl_idname, text="Gazesmith (.glb, .fbx)")
