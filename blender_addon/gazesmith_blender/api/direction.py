"""Directing one character's blinks, darts and notes, for the next `add_life`."""

from numbers import Real
from typing import Any
from uuid import uuid4

import bpy
from bpy.types import Object

from ..blend.objects import require_editable
from ..connection import session
from ..core.errors import AddonError
from ..layer import markers, timeline
from ..layer.notes import Note, edited, new_note
from ..layer.store import ensure_layer, layer_of, whole

_FURTHEST_FRAME = 2**31 - 1  # that a .blend can store


def add_event(character: Object, kind: str, frame: float) -> None:
    """Put a "blink" or a "dart" on the nearest whole frame, for the next `add_life`."""
    _check_events(kind, frame)
    character, scene = whole(character), bpy.context.scene
    uid = ensure_layer(character, scene).read().uid
    timeline.show(character, scene)
    prefix = markers.prefix_for(character, scene)
    markers.place(scene, uid, markers.Mark(kind, "new", round(frame)), prefix)


def remove_event(character: Object, kind: str, frame: float) -> None:
    """Delete the marker of the "blink" or "dart" nearest to a frame, for the next `add_life`."""
    _check_events(kind, frame)
    character = whole(character)
    layer = layer_of(character)
    timeline.show(character, bpy.context.scene)
    if not (layer and markers.remove_nearest(bpy.context.scene, layer.read().uid, kind, frame)):
        raise AddonError(f'"{character.name}" has no {kind} on the timeline to delete.')


def forbid(character: Object, kind: str, frame_start: float, frame_end: float) -> None:
    """Have the next `add_life` make no "blink", or no "dart", of its own on these frames."""
    _check_events(kind, frame_start, frame_end)
    frames = sorted((round(frame_start), round(frame_end)))
    ban = whole(character).gazesmith.bans.add()
    ban.name = uuid4().hex  # an override saves only one of the items that share a name
    ban.kind, ban.frame_start, ban.frame_end = kind, *frames


def add_note(
    character: Object, kind: str, frame_start: float, frame_end: float | None = None, **choices: Any
) -> Note:
    """Direct the character, from the next `add_life` on. Of two notes of a kind, the later wins.

    A range with no `frame_end` goes on to the end. These are the kinds, and the choices of each:

    "style": a range. style="thinking", blend_s=0.5.
    "mood": a range. mood="nervous" (or "calm", "focused", "distracted"), amount=1, blend_s=0.5.
    "target": a range. target= another character, or any object.
    "contact": a range in which the eyes stay on the partner's, or on those of target=.
    "glance": direction="left" (or "up", "down right" and so on) and size_deg=15, or else target=;
        hold_s=0.8.
    "blink": blink="slow" (or "half", "double").
    "nod": count=1, size_deg=6.
    """
    character = whole(character)
    frames = {"frame_start": frame_start} | ({} if frame_end is None else {"frame_end": frame_end})
    note = new_note(kind, character, **frames, **choices)
    return _keep(character, [*notes(character), note], note)


def notes(character: Object) -> list[Note]:
    """The character's notes, oldest first, where their markers now are. Changes nothing."""
    return timeline.read_notes(whole(character), bpy.context.scene)


def edit_note(character: Object, note: Note, **changes: Any) -> Note:
    """Change a note's frames, or any of the choices of `add_note`, and return it as it now is."""
    character = whole(character)
    listed = notes(character)
    place = _place_of(note, listed, character)
    listed[place] = edited(listed[place], character, **changes)
    return _keep(character, listed, listed[place])


def remove_note(character: Object, note: Note) -> None:
    """Take a note and its markers away."""
    character = whole(character)
    listed = notes(character)
    del listed[_place_of(note, listed, character)]
    timeline.write_notes(character, bpy.context.scene, listed)
    if len(notes(character)) > len(listed):
        raise AddonError(f'"{note.label}" comes from the character\'s library. Remove it there.')


def show_markers(character: Object) -> None:
    """Show this character on the timeline, which in a crowd shows one at a time."""
    timeline.show(whole(character), bpy.context.scene)


def _check_events(kind: str, *frames: float) -> None:
    if kind not in markers.KINDS:
        raise AddonError(f'The kind must be "blink" or "dart", not {kind!r}.')
    for frame in frames:
        if not (isinstance(frame, Real) and abs(float(frame)) <= _FURTHEST_FRAME):
            raise AddonError(
                f"A frame must be a number from -{_FURTHEST_FRAME:,} to {_FURTHEST_FRAME:,}, "
                f"not {frame!r}."
            )


def _place_of(note: Note, listed: list[Note], character: Object) -> int:
    ids = [each.id for each in listed]
    if not (isinstance(note, Note) and note.id in ids):
        raise AddonError(f'"{character.name}" has no such note. `notes` lists those that it has.')
    return ids.index(note.id)


def _keep(character: Object, listed: list[Note], note: Note) -> Note:
    styles = [style.name for style in session.catalog().styles]
    if note.kind == "style" and styles and note.style not in styles:
        raise AddonError(f"style must be one of {', '.join(styles)}, not {note.style!r}.")
    require_editable(character)
    timeline.write_notes(character, bpy.context.scene, listed)
    timeline.show(character, bpy.context.scene)
    return next(each for each in notes(character) if each.id == note.id)
