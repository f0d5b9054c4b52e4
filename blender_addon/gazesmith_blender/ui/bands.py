"""Notes on the timeline: a band for each, and a watch that keeps their markers in step."""

import blf
import bpy
import gpu
from bpy.types import Object, Scene
from gpu_extras.batch import batch_for_shader

from ..core.errors import AddonError
from ..layer import timeline
from ..layer.notes import Note
from .subject import shown_character
from .tasks import activity, redraw

WATCH_EVERY_S = 0.3
# Each kind's row, from the bottom, and its colour.
_BANDS = {
    "target": (0, (0.25, 0.55, 0.9)),
    "contact": (0, (0.2, 0.7, 0.6)),
    "glance": (0, (0.55, 0.75, 1.0)),
    "style": (1, (0.85, 0.55, 0.2)),
    "mood": (2, (0.8, 0.35, 0.55)),
}
_MARKERS_PX, _ROW_PX, _TEXT_PX = 43, 15, 10
_OPACITY = 0.45


def draw() -> None:
    """The shown character's ranges and glances, just above the markers."""
    context = bpy.context
    character = context.space_data.show_markers and _directed_character()
    notes = timeline.read_notes(character, context.scene) if character else []
    notes = [note for note in notes if note.kind in _BANDS]
    rows = sorted({_BANDS[note.kind][0] for note in notes})
    scale = context.preferences.system.ui_scale
    for note in notes:
        row, colour = _BANDS[note.kind]
        bottom = (_MARKERS_PX + _ROW_PX * rows.index(row)) * scale
        left, right = _edges_px(note, context.scene, context.region)
        if left < right:
            _band((left, bottom, right, bottom + (_ROW_PX - 1) * scale), colour, note.label, scale)


def _edges_px(note: Note, scene: Scene, region: bpy.types.Region) -> tuple[float, float]:
    last = scene.frame_end if note.frame_end is None else note.frame_end
    if note.kind == "glance":
        last = note.frame_start + note.hold_s * scene.render.fps / scene.render.fps_base
    left, right = (
        region.view2d.view_to_region(frame, 0, clip=False)[0] for frame in (note.frame_start, last)
    )
    return max(left, 0), min(right, region.width)


def _band(box: tuple[float, ...], colour: tuple[float, ...], label: str, scale: float) -> None:
    left, bottom, right, top = box
    shader = gpu.shader.from_builtin("UNIFORM_COLOR")
    corners = [(left, bottom), (right, bottom), (left, top), (right, top)]
    gpu.state.blend_set("ALPHA")
    shader.uniform_float("color", (*colour, _OPACITY))
    batch_for_shader(shader, "TRI_STRIP", {"pos": corners}).draw(shader)
    gpu.state.blend_set("NONE")
    blf.size(0, _TEXT_PX * scale)
    if blf.dimensions(0, label)[0] + 6 * scale < right - left:
        blf.color(0, 1, 1, 1, 0.9)
        blf.position(0, left + 4 * scale, bottom + 3 * scale, 0)
        blf.draw(0, label)


def watch() -> float:
    """A timer. Blender says nothing when a marker is dragged, or another character is selected."""
    windows = bpy.context.window_manager.windows
    dragging = any(
        operator.bl_idname.startswith(("MARKER_OT", "TRANSFORM_OT"))
        for window in windows
        for operator in window.modal_operators
    )
    if dragging or activity.task or bpy.app.is_job_running("RENDER"):
        return WATCH_EVERY_S
    character, scene = _directed_character(), bpy.context.scene
    if character and not character.library and not timeline.is_shown(character, scene):
        try:
            timeline.show(character, scene)
        except AddonError as error:
            activity.errors[character.name] = str(error)
        redraw()
    return WATCH_EVERY_S


def _directed_character() -> Object | None:
    """None in a scene that we have not touched, which is not worth searching."""
    names = bpy.context.scene.keys()
    is_touched = any(name.startswith("gazesmith") for name in names)
    return shown_character(bpy.context) if is_touched else None
