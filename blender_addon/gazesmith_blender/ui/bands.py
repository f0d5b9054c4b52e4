"""Bands on the timeline for notes and turns, and a watch that keeps the markers in step."""

import colorsys
from collections.abc import Iterator
from typing import NamedTuple

import blf
import bpy
import gpu
from bpy.types import Object, Scene
from gpu_extras.batch import batch_for_shader

from ..layer import timeline, turns, voices
from .subject import shown_character
from .tasks import activity, redraw

WATCH_EVERY_S = 0.3
_COLOURS = {
    "target": (0.25, 0.55, 0.9),
    "contact": (0.2, 0.7, 0.6),
    "glance": (0.55, 0.75, 1.0),
    "style": (0.85, 0.55, 0.2),
    "mood": (0.8, 0.35, 0.55),
}
_MARKERS_PX, _SCRUBBER_PX, _ROW_PX, _THINNEST_PX, _TEXT_PX = 43, 23, 15, 4, 10
_OPACITY = 0.55


class _Band(NamedTuple):
    colour: tuple[float, float, float]
    label: str
    frames: tuple[float, float]


def draw() -> None:
    """The turns, and the shown character's ranges and glances, just above the markers."""
    context, region = bpy.context, bpy.context.region
    character = context.space_data.show_markers and _directed_character()
    if not character:
        return
    rows = _packed(_of_turns(context.scene)) + _packed(_of_notes(character, context.scene))
    scale = context.preferences.system.ui_scale
    room_px = region.height / scale - _MARKERS_PX - _SCRUBBER_PX
    row_px = min(max(room_px / max(len(rows), 1), _THINNEST_PX), _ROW_PX)
    for number, row in enumerate(rows):
        bottom = (_MARKERS_PX + row_px * number) * scale
        for colour, label, frames in row:
            left, right = (region.view2d.view_to_region(at, 0, clip=False)[0] for at in frames)
            left, right = max(left, 0), min(right, region.width)
            if left < right:
                box = left, bottom, right, bottom + (row_px - 1) * scale
                _paint(box, colour, label if row_px > _TEXT_PX else "", scale)


def _packed(bands: Iterator[_Band]) -> list[list[_Band]]:
    """In as few rows as hold them without overlap, since a timeline is seldom tall."""
    rows: list[list[_Band]] = []
    for band in sorted(bands, key=lambda band: band.frames):
        if row := next((row for row in rows if row[-1].frames[1] <= band.frames[0]), None):
            row.append(band)
        else:
            rows.append([band])
    return rows


def _of_notes(character: Object, scene: Scene) -> Iterator[_Band]:
    for note in timeline.read_notes(character, scene):
        last = scene.frame_end if note.frame_end is None else note.frame_end
        if note.kind == "glance":
            last = note.frame_start + note.hold_s * scene.render.fps / scene.render.fps_base
        if note.kind in _COLOURS:
            yield _Band(_COLOURS[note.kind], note.label, (note.frame_start, last))


def _of_turns(scene: Scene) -> Iterator[_Band]:
    for (voice, start, stop), _ in turns.with_markers(scene):
        colour = colorsys.hsv_to_rgb(0.28 + 0.382 * voice, 0.55, 0.75)
        yield _Band(colour, voices.title(scene, voice), (start, stop))


def _paint(box: tuple[float, ...], colour: tuple[float, ...], label: str, scale: float) -> None:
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
    """A timer. Blender says nothing when a note is edited, or another character is selected."""
    windows = bpy.context.window_manager.windows
    dragging = any(
        operator.bl_idname.startswith(("MARKER_OT", "TRANSFORM_OT"))
        for window in windows
        for operator in window.modal_operators
    )
    if dragging or activity.task or bpy.app.is_job_running("RENDER"):
        return WATCH_EVERY_S
    character, scene = _directed_character(), bpy.context.scene
    # Storing a marker's edit from a timer would put it beyond the reach of Undo.
    if not character or character.library or timeline.has_edits(character, scene):
        return WATCH_EVERY_S
    if not timeline.is_shown(character, scene):
        timeline.show(character, scene)
        redraw()
    return WATCH_EVERY_S


def _directed_character() -> Object | None:
    """None in a scene that we have not touched, which is not worth searching."""
    names = bpy.context.scene.keys()
    is_touched = any(name.startswith(("gazesmith_markers", "gazesmith_notes")) for name in names)
    is_touched |= bool(bpy.context.scene.gazesmith_dialogue.voices)
    return shown_character(bpy.context) if is_touched else None
