"""What the timeline shows: each note's markers, and in a crowd only one character's.

A note is stored on its character, and its markers are handles. The scene remembers where each was
put, so one that is elsewhere was dragged, one that is missing was deleted, and a second is a copy.
"""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from typing import Any
from uuid import uuid4

from bpy.types import Object, Scene, TimelineMarker

from ..core.errors import AddonError
from . import markers
from .notes import Note, in_order, store_notes, stored_notes
from .store import Record, layers_in

_MARKED = "gazesmith_notes"  # on the scene: by token, a character and the frames of its handles
_EDGES = ("frame_start", "frame_end")


def read_notes(character: Object, scene: Scene) -> list[Note]:
    """The character's notes, with what was done to their markers. Changes nothing."""
    token = _token(character, scene)
    if token is None:
        return stored_notes(character)
    put, handles = scene[_MARKED][token]["frames"], _handles(scene, token)
    notes = []
    for note in stored_notes(character):
        found = {edge: handles.get(f"{note.id} {edge}", []) for edge in _EDGES}
        if f"{note.id} frame_start" in put and not found["frame_start"]:
            continue
        dragged = {
            edge: found[edge][0].frame
            for edge in _EDGES
            if found[edge] and found[edge][0].frame != put.get(f"{note.id} {edge}")
        }
        note = in_order(replace(note, **dragged))
        notes.append(note)
        for copy in found["frame_start"][1:]:
            name = f"{note.id.partition('@')[0]}@{copy.frame}.{len(put)}"
            notes.append(replace(note.moved(copy.frame - note.frame_start), id=name))
    return notes


def has_edits(character: Object, scene: Scene) -> bool:
    """Whether notes' markers were moved, copied or deleted since the notes were stored."""
    return read_notes(character, scene) != stored_notes(character)


def write_notes(character: Object, scene: Scene, notes: list[Note]) -> None:
    """Make these the character's notes, and move their markers, if it shows any."""
    store_notes(character, notes)
    if _token(character, scene):
        _mark(character, scene, stored_notes(character))


def show(character: Object, scene: Scene) -> None:
    """Put the character's markers on the timeline, and in a crowd take the others' off."""
    store_notes(character, read_notes(character, scene))
    _mark(character, scene, _marked_notes(character))
    layers = {layer.character: layer for layer in layers_in(scene)}
    noted = [entry.get("character") for entry in scene.get(_MARKED, {}).values()]
    cast = {*layers, *noted} - {None}
    for each in cast if len(cast) > markers.MOST_SHOWN else [character]:
        with suppress(AddonError):  # a damaged layer is its own character's trouble
            record = layers[each].read() if each in layers else Record()
            if each == character:
                markers.unfold(scene, record.uid, record.edits, markers.prefix_for(each, scene))
                continue
            if not has_edits(each, scene):
                hide_notes(each, scene)
            if record.frames:
                markers.fold(scene, record.uid, record.edits, record.frames[0])


def hide_notes(character: Object, scene: Scene) -> None:
    """Take the notes' markers off, and keep what was done to them."""
    if _token(character, scene):
        store_notes(character, read_notes(character, scene))
        _mark(character, scene, [])


def is_shown(character: Object, scene: Scene) -> bool:
    """Whether `show` would leave this character's notes and markers as they are."""
    layer = next((each for each in layers_in(scene) if each.character == character), None)
    with suppress(AddonError):
        if layer and markers.folded_by(scene, layer.read().uid) is not None:
            return False
    token, wanted = _token(character, scene), _wanted(character, scene, _marked_notes(character))
    handles = _handles(scene, token) if token else {}
    return {key: [(m.frame, m.name) for m in found] for key, found in handles.items()} == {
        key: [place] for key, place in wanted.items()
    }


def _marked_notes(character: Object) -> list[Note]:
    return [] if character.gazesmith.markers == "NONE" else stored_notes(character)


def _token(character: Object, scene: Scene) -> str | None:
    """What stands for the character in its markers' tags, which a duplicate does not share."""
    entries = scene.get(_MARKED, {}).items()
    return next((token for token, entry in entries if entry.get("character") == character), None)


def _handles(scene: Scene, token: str) -> dict[str, list[TimelineMarker]]:
    """By note and edge. Blender lists a duplicate first, so they are read from the end."""
    handles = defaultdict(list)
    for marker in reversed(markers.tagged(scene, f"note {token}")):
        handles[marker.gazesmith_tag.split(" ", 2)[2]].append(marker)
    return handles


def _wanted(character: Object, scene: Scene, notes: list[Note]) -> dict[str, tuple[int, str]]:
    """The frame and the name of each marker."""
    prefix, wanted = markers.prefix_for(character, scene), {}
    for note in notes:
        name = (prefix + note.label).encode()[:63].decode(errors="ignore")  # as Blender cuts it
        wanted[f"{note.id} frame_start"] = note.frame_start, name
        if note.frame_end is not None:
            wanted[f"{note.id} frame_end"] = note.frame_end, "end"
    return wanted


def _mark(character: Object, scene: Scene, notes: list[Note]) -> None:
    """Markers that are there already are kept, and so stay selected."""
    token, wanted = _token(character, scene) or uuid4().hex[:12], _wanted(character, scene, notes)
    handles = _handles(scene, token)
    for key, found in handles.items():
        for marker in found[key in wanted :]:
            markers.remove(scene, marker)
    for key, (frame, name) in wanted.items():
        marker = handles[key][0] if key in handles else markers.new(scene, f"note {token} {key}")
        marker.frame, marker.name = frame, name

    marked: dict[str, Any] = scene[_MARKED].to_dict() if _MARKED in scene else {}
    marked.pop(token, None)
    if wanted:
        frames = {key: frame for key, (frame, _) in wanted.items()}
        marked[token] = {"character": character, "frames": frames}
    scene.pop(_MARKED, None)
    if marked:
        scene[_MARKED] = marked
