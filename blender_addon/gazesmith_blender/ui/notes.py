"""The director's notes in the sidebar: a menu that adds one, a list, and the chosen one's form."""

from typing import Any

import bpy
from bpy.props import EnumProperty, IntProperty, StringProperty
from bpy.types import Context, Menu, Object, Operator, UILayout, UIList

from .. import api
from ..connection import session
from ..core.errors import AddonError
from ..layer import timeline
from ..layer.notes import BLINKS, TAKES, StoredNote, note_of
from ..layer.store import character_with, is_own
from . import widgets
from .direction import title
from .subject import CharacterOperator

_RANGE_S = 2.0
# Each kind's name in the menu, its icon and its tooltip.
_KINDS = {
    "style": ("Style", "POSE_HLT", "Play another style over the preview range, or for two seconds"),
    "mood": ("Mood", "FORCE_HARMONIC", "Dart and blink more often or less, from this frame on"),
    "target": ("Look At", "TRACKER", "Look at a character or an object, such as the selected one"),
    "contact": ("Hold Contact", "LOCKED", "Stay on the partner's eyes, and do not look away"),
    "glance": ("Glance", "FORWARD", "Look aside, or at the selected object, and come back"),
    "blink": ("Blink", "HIDE_ON", "Blink like this on this frame"),
    "nod": ("Nod", "SORT_ASC", "Nod, starting on this frame"),
}


class GAZESMITH_OT_add_note(CharacterOperator):
    bl_idname = "gazesmith.add_note"
    bl_label = "Add Note"

    kind: EnumProperty(name="Kind", items=[(kind, _KINDS[kind][0], "") for kind in TAKES])
    blink: EnumProperty(name="Blink", items=[(name, name.title(), "") for name in BLINKS])

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        return _KINDS[properties.kind][2]

    def change(self, context: Context, character: Object) -> str:
        scene, takes = context.scene, TAKES[self.kind]
        first, last = scene.frame_current, None
        if "frame_end" in takes and scene.use_preview_range:
            first, last = scene.frame_preview_start, scene.frame_preview_end
        elif "frame_end" in takes and self.kind != "mood":
            last = first + _RANGE_S * scene.render.fps / scene.render.fps_base
            last = min(last, scene.frame_end) if first < scene.frame_end else last
        choices = {"blink": self.blink, "target": _other_selected(context, character)}
        taken = {name: value for name, value in choices.items() if name in takes}
        note = api.add_note(character, self.kind, first, last, **taken)
        context.window_manager.gazesmith.note = len(api.notes(character)) - 1
        return f"Added “{note.label}” on frame {first}. Refresh to see it"


def _other_selected(context: Context, character: Object) -> Object | None:
    selected = (obj for obj in context.view_layer.objects.selected if not is_own(obj))
    return next((obj for obj in selected if character_with(obj) != character), None)


class _OnNote(CharacterOperator):
    bl_options = {"UNDO", "INTERNAL"}

    def note(self, context: Context, character: Object) -> api.Note:
        stored = _chosen(context, character)
        if stored is None:
            raise AddonError(f"{character.name} has no notes.")
        return note_of(stored)


def _chosen(context: Context, character: Object) -> StoredNote | None:
    """The list's place is the window's, so it may be past the end of this character's."""
    notes = character.gazesmith.notes
    return notes[min(context.window_manager.gazesmith.note, len(notes) - 1)] if notes else None


class GAZESMITH_OT_remove_note(_OnNote):
    """Remove the chosen note"""

    bl_idname = "gazesmith.remove_note"
    bl_label = "Remove Note"

    def change(self, context: Context, character: Object) -> str:
        note, state = self.note(context, character), context.window_manager.gazesmith
        api.remove_note(character, note)
        state.note = max(min(state.note, len(character.gazesmith.notes) - 1), 0)
        return f"Removed “{note.label}”. Refresh to see it"


class GAZESMITH_OT_note_style(_OnNote):
    """Play this style in the note's range"""

    bl_idname = "gazesmith.note_style"
    bl_label = "Choose the Note's Style"

    style: StringProperty()

    def change(self, context: Context, character: Object) -> None:
        api.edit_note(character, self.note(context, character), style=self.style)


class GAZESMITH_OT_read_notes(CharacterOperator):
    """List the notes as their markers now stand. Refresh does this too"""

    bl_idname = "gazesmith.read_notes"
    bl_label = "Update the List"
    bl_options = {"UNDO", "INTERNAL"}

    def change(self, context: Context, character: Object) -> None:
        api.show_markers(character)


class GAZESMITH_OT_go_to_note(Operator):
    """Go to this frame"""

    bl_idname = "gazesmith.go_to_note"
    bl_label = "Go to the Note"
    bl_options = {"INTERNAL"}

    frame: IntProperty()

    def execute(self, context: Context) -> set[str]:
        context.scene.frame_set(self.frame)
        return {"FINISHED"}


class GAZESMITH_MT_add_note(Menu):
    """Direct a range of frames, or one moment"""

    bl_label = "Add Note"

    def draw(self, context: Context) -> None:
        for kind, (name, icon, _) in _KINDS.items():
            if kind == "glance":
                self.layout.separator()
            for blink in BLINKS if kind == "blink" else [""]:
                text = f"{blink.title()} {name}".strip()
                button = self.layout.operator("gazesmith.add_note", text=text, icon=icon)
                button.kind, button.blink = kind, blink or "slow"


class GAZESMITH_MT_note_style(Menu):
    """What the character is doing in this range"""

    bl_label = "Style"

    def draw(self, context: Context) -> None:
        for style in session.catalog().styles:
            self.layout.operator("gazesmith.note_style", text=title(style.name)).style = style.name


class GAZESMITH_UL_notes(UIList):
    def draw_item(
        self, context: Context, layout: UILayout, data: Any, item: StoredNote, icon: int,
        active_data: Any, active_property: str,
    ) -> None:  # fmt: skip
        note, split = note_of(item), layout.split(factor=0.66)
        split.alert = note.lacks_target
        text = note.label[0].upper() + note.label[1:]
        split.label(text=text, icon=_KINDS[note.kind][1], translate=False)
        end = " on" if note.frame_end is None else f"-{note.frame_end}"
        frames = split.row()
        frames.alignment = "RIGHT"
        frames.label(text=f"{note.frame_start}{end * note.is_range}")

    def draw_filter(self, context: Context, layout: UILayout) -> None:
        """There is nothing to filter by."""

    def filter_items(self, context: Context, data: Any, name: str) -> tuple[list[int], list[int]]:
        by_frame = [(place, note.frame_start) for place, note in enumerate(data.notes)]
        return [], bpy.types.UI_UL_list.sort_items_helper(by_frame, lambda row: row[1])


def draw(layout: UILayout, context: Context, character: Object) -> None:
    settings, stored = character.gazesmith, _chosen(context, character)
    row = layout.row(align=True)
    row.menu("GAZESMITH_MT_add_note", icon="ADD")
    if stored is None:
        return
    if timeline.has_edits(character, context.scene):
        widgets.paragraph(layout, context, "Notes were edited on the timeline.", "INFO")
        layout.operator("gazesmith.read_notes", icon="FILE_REFRESH")
        return
    row.operator("gazesmith.go_to_note", text="", icon="TIME").frame = stored.frame_start
    row.operator("gazesmith.remove_note", text="", icon="TRASH")
    state = context.window_manager.gazesmith
    layout.template_list("GAZESMITH_UL_notes", "", settings, "notes", state, "note", rows=3)

    column, takes = layout.column(), TAKES[stored.kind]
    column.prop(stored, "frame_start", text="Start" if "frame_end" in takes else "Frame")
    for name in takes:
        if name == "frame_end":
            row = column.row(heading="End", align=True)
            row.prop(stored, "has_end", text="")
            row = row.row()
            row.active = stored.has_end
            row.prop(stored, name, text="")
        elif name == "style":
            row = widgets.labelled(column, "Style")
            row.menu("GAZESMITH_MT_note_style", text=title(stored.style))
        elif not (stored.kind == "glance" and stored.target and name in ("direction", "size_deg")):
            column.prop(stored, name)
