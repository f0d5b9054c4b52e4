"""The Dialogue panel: one button, who has which voice, and the turn under the playhead."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import bpy
from bpy.props import BoolProperty, CollectionProperty, EnumProperty, IntProperty, StringProperty
from bpy.types import Context, Event, Object, Operator, OperatorFileListElement, Scene, UILayout

from .. import api
from ..connection import session
from ..core.errors import AddonError
from ..layer import dialogue, sound, turns
from ..layer.store import character_with
from ..layer.voices import title
from ..protocol.dialogue import TRANSCRIPT_SUFFIXES
from . import backend, widgets
from .subject import current_character
from .tasks import Steps, TaskOperator, activity, in_slices, redraw

DIALOGUE = "the dialogue"  # the subject of its errors
_SOUND_SUFFIXES = (
    ".wav",
    ".flac",
    ".mp3",
    ".ogg",
    ".opus",
    ".m4a",
    ".aif*",
    ".mp4",
    ".mov",
    ".mkv",
)
_UNSAVED = {"HIDDEN", "SKIP_SAVE"}


class _Files:
    directory: StringProperty(subtype="DIR_PATH", options=_UNSAVED)
    files: CollectionProperty(type=OperatorFileListElement, options=_UNSAVED)


class GAZESMITH_OT_act_dialogue(_Files, TaskOperator):
    """Hear who speaks, and act it with the selected characters, or all. Keeps your corrections"""

    bl_idname = "gazesmith.act_dialogue"
    bl_label = "Act Dialogue"
    bl_options = {"UNDO"}

    about = DIALOGUE

    again: BoolProperty(options=_UNSAVED)

    @classmethod
    def description(cls, context: Context, properties: "GAZESMITH_OT_act_dialogue") -> str:
        return "Hear the sound strips again, in place of your corrections" * properties.again

    def steps(self, context: Context) -> Steps[str]:
        scene, paths = context.scene, [Path(self.directory, file.name) for file in self.files]
        is_anew = bool(paths or self.again or not scene.gazesmith_dialogue.voices)
        chosen = _selected(context) if is_anew else None
        speakers = scene.gazesmith_dialogue.speakers or None
        script = dialogue.script_for(scene, paths or None, chosen, speakers, self.again)
        backend.require()
        session.start_early()
        steps = in_slices(
            dialogue.act_steps(script, scene, session.hear, session.perform), "Acting"
        )
        acted = yield from steps
        return " ".join([f"{acted.summary}.", *acted.notes])


class GAZESMITH_OT_choose_dialogue(_Files, Operator):
    """Act a mixed track, a sound file for each character, or subtitles or an RTTM file"""

    bl_idname = "gazesmith.choose_dialogue"
    bl_label = "Act Dialogue"
    bl_options = {"INTERNAL"}

    filter_glob: StringProperty(
        default=";".join(f"*{each}" for each in (*_SOUND_SUFFIXES, *TRANSCRIPT_SUFFIXES)),
        options={"HIDDEN"},
    )

    def invoke(self, context: Context, event: Event) -> set[str]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: Context) -> set[str]:
        files = [{"name": file.name} for file in self.files]
        bpy.ops.gazesmith.act_dialogue(
            "INVOKE_DEFAULT", True, directory=self.directory, files=files
        )
        return {"FINISHED"}


class GAZESMITH_OT_edit_turn(Operator):
    """Correct the turn under the playhead. Act Dialogue then performs the change"""

    bl_idname = "gazesmith.edit_turn"
    bl_label = "Edit Turn"
    bl_options = {"UNDO"}

    action: EnumProperty(
        items=[
            ("ADD", "Add", "Start a turn of the shown character on this frame"),
            ("REMOVE", "Remove", "Delete this turn"),
            ("SPLIT", "Split", "Cut this turn in two on this frame"),
            ("GIVE", "Give", "Give this turn to this voice"),
        ]
    )
    turn: IntProperty(options=_UNSAVED)
    voice: IntProperty(options=_UNSAVED)

    @classmethod
    def description(cls, context: Context, properties: "GAZESMITH_OT_edit_turn") -> str:
        return str(properties.bl_rna.properties["action"].enum_items[properties.action].description)

    def execute(self, context: Context) -> set[str]:
        try:
            api.set_turns(self._edited(context, list(api.turns())))
        except AddonError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        redraw()
        return {"FINISHED"}

    def _edited(self, context: Context, spoken: list[api.SpokenTurn]) -> list[api.SpokenTurn]:
        frame, cast = context.scene.frame_current, turns.cast_of(context.scene)
        if self.action == "ADD":
            end = frame + round(turns.OPEN_S * sound.fps_of(context.scene))
            return [*spoken, api.SpokenTurn(current_character(context) or "voice", frame, end)]
        if not (0 <= self.turn < len(spoken) and 0 <= self.voice < len(cast)):
            raise AddonError("There is no such turn. Put the playhead on one.")
        turn, (name, character) = spoken.pop(self.turn), cast[self.voice]
        return (
            spoken
            + {
                "REMOVE": [],
                "SPLIT": [replace(turn, frame_end=frame), replace(turn, frame_start=frame)],
                "GIVE": [replace(turn, speaker=character or name)],
            }[self.action]
        )


class GAZESMITH_OT_remove_dialogue(Operator):
    """Take the turns off the timeline. The sound stays, and each layer until it is refreshed"""

    bl_idname = "gazesmith.remove_dialogue"
    bl_label = "Remove Dialogue"
    bl_options = {"UNDO"}

    def execute(self, context: Context) -> set[str]:
        api.remove_dialogue()
        activity.errors.pop(DIALOGUE, None)
        redraw()
        return {"FINISHED"}


def _selected(context: Context) -> Sequence[Object] | None:
    """The active one first. One alone is only what the sidebar shows, and no choice of a cast."""
    objects = context.view_layer.objects
    chosen = {character_with(obj) for obj in objects.selected} - {None}
    first = objects.active and character_with(objects.active)
    return sorted(chosen, key=lambda each: (each != first, each.name)) if len(chosen) > 1 else None


def draw(layout: UILayout, context: Context) -> None:
    scene = context.scene
    voices, has_strips = scene.gazesmith_dialogue.voices, bool(sound.on_timeline(scene))
    row = widgets.tall_row(layout)
    if voices or has_strips:
        row.operator("gazesmith.act_dialogue", icon="OUTLINER_OB_SPEAKER")
        row = row.row(align=True)
        row.scale_x = 1.3
        row.operator("gazesmith.choose_dialogue", text="", icon="FILEBROWSER")
    else:
        row.operator("gazesmith.choose_dialogue", text="Act Dialogue…", icon="OUTLINER_OB_SPEAKER")
        text = "Choose sound files or subtitles, or add sound strips in the Video Sequencer."
        widgets.paragraph(layout, context, text)
    if has_strips or not voices:
        layout.prop(scene.gazesmith_dialogue, "speakers")
    widgets.last_error(layout, context, DIALOGUE)
    if "Online Access" in activity.errors.get(DIALOGUE, ""):
        widgets.online_access_switch(layout, context)
    if not voices:
        return
    if has_strips:
        row.operator("gazesmith.act_dialogue", text="", icon="FILE_REFRESH").again = True
    row.operator("gazesmith.remove_dialogue", text="", icon="TRASH")
    column = layout.column()
    for voice in voices:
        column.prop(voice, "character", text=voice.name, translate=False)
    try:
        widgets.notes(layout, context, dialogue.remarks(scene))
    except AddonError as error:
        widgets.problem(layout, context, str(error))
    _draw_turns(layout, scene)


def _draw_turns(layout: UILayout, scene: Scene) -> None:
    def button(row: UILayout, action: str, turn: int, voice: int = 0, **look: object) -> None:
        chosen = row.operator("gazesmith.edit_turn", **look)
        chosen.action, chosen.turn, chosen.voice = action, turn, voice

    for turn, ((speaker, start, stop), ends) in enumerate(turns.with_markers(scene)):
        if not start <= scene.frame_current < stop:
            continue
        box = layout.box().column(align=True)
        box.use_property_split = False
        grid = box.grid_flow(row_major=True, columns=3, align=True)
        for voice in range(len(scene.gazesmith_dialogue.voices)):
            name = title(scene, voice)
            button(grid, "GIVE", turn, voice, text=name, translate=False, depress=voice == speaker)
        row = box.row(align=True)
        for marker in filter(None, ends):
            row.prop(marker, "frame", text="")
        button(row, "SPLIT", turn, text="", icon="MOD_EDGESPLIT")
        button(row, "REMOVE", turn, text="", icon="X")
    button(layout, "ADD", 0, text="Add a Turn Here", icon="ADD")
