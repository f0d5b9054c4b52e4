"""A director's notes on a character: what each kind takes, how it is stored, and what it asks for.

`Note` is a plain value. A stored one is an item of `Settings.notes`, which Blender may move in
memory whenever another is added, so none is ever handed out.
"""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any
from uuid import uuid4

from bpy.props import (
    BoolProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Object, PropertyGroup

from ..core.errors import AddonError
from ..protocol.performance import MOODS, Event, Range
from ..protocol.validation import MAX_EVENT_S, MAX_REPEATS

# Not animatable, and editable on a library override.
STATIC: dict[str, Any] = {"options": set(), "override": {"LIBRARY_OVERRIDABLE"}}
ID_START = "note-"
FURTHEST_FRAME = 1_048_574  # on Blender's timeline

# What each kind takes besides its first frame. Those with an end are ranges, and the rest events.
TAKES = {
    "style": ("frame_end", "style", "blend_s"),
    "mood": ("frame_end", "mood", "amount", "blend_s"),
    "target": ("frame_end", "target"),
    "contact": ("frame_end", "target"),
    "glance": ("target", "direction", "size_deg", "hold_s"),
    "blink": ("blink",),
    "nod": ("count", "size_deg"),
}
# Anticlockwise from the character's own right, as the character sees them. Stored by position.
DIRECTIONS = ("right", "up right", "up", "up left", "left", "down left", "down", "down right")
BLINKS: dict[str, dict[str, Any]] = {
    "slow": {"duration_s": 0.9},
    "half": {"closure": 0.5},
    "double": {"count": 2},
}
NOD_DEG = 6.0
_CHOICES = {"mood": MOODS, "direction": DIRECTIONS, "blink": tuple(BLINKS)}
_BOUNDS = {
    "frame_start": (-FURTHEST_FRAME, FURTHEST_FRAME),
    "frame_end": (-FURTHEST_FRAME, FURTHEST_FRAME),
    "amount": (0.0, 2.0),
    "blend_s": (0.0, MAX_EVENT_S),
    "size_deg": (0.5, 120.0),
    "hold_s": (0.2, MAX_EVENT_S),
    "count": (1, MAX_REPEATS),
}
_WHOLE = ("frame_start", "frame_end", "count")


@dataclass(frozen=True)
class Note:
    """One note, as it was when it was read. Only the fields that its kind takes count."""

    id: str
    kind: str
    frame_start: int
    frame_end: int | None = None  # None goes on to the end
    style: str = "thinking"
    mood: str = "nervous"
    amount: float = 1.0
    blend_s: float = 0.5
    target: Object | None = None
    direction: str = "left"
    size_deg: float = 15.0
    hold_s: float = 0.8
    blink: str = "slow"
    count: int = 1
    from_crowd: bool = False  # it then gives way to keys, as a dialogue's cues do

    @property
    def is_range(self) -> bool:
        return "frame_end" in TAKES[self.kind]

    @property
    def lacks_target(self) -> bool:
        """An object that a note names outlives its deletion, in no scene."""
        return not self.target.users_scene if self.target else self.kind == "target"

    @property
    def label(self) -> str:
        target = self.target and self.target.name
        return {
            "style": self.style,
            "mood": f"more {self.mood}",
            "target": f"look at {target or '?'}",
            "contact": f"hold on {target}" if target else "hold contact",
            "glance": f"glance at {target}" if target else f"glance {self.direction}",
            "blink": f"{self.blink} blink",
            "nod": "nod" if self.count == 1 else f"{self.count} nods",
        }[self.kind]

    def moved(self, frames: int) -> "Note":
        end = None if self.frame_end is None else self.frame_end + frames
        return replace(self, frame_start=self.frame_start + frames, frame_end=end)

    def ranges(self, origin: int, fps: float, target: str) -> list[Range]:
        """On the clock of a take that starts on the frame `origin`, which names the target so."""
        span = span_s(self.frame_start, self.frame_end, origin, fps)
        if self.kind in ("style", "mood"):
            return [Range(self.kind, *span, getattr(self, self.kind), self.amount, self.blend_s)]
        looks = [Range("target", *span, target)] if target and self.is_range else []
        return looks + [Range("contact", *span, "eyes")] * (self.kind == "contact")

    def events(self, origin: int, fps: float, target: str) -> list[Event]:
        at_s = (self.frame_start - origin) / fps
        if self.kind == "glance":
            angle = math.tau * DIRECTIONS.index(self.direction) / len(DIRECTIONS)
            x_deg, y_deg = self.size_deg * math.cos(angle), self.size_deg * math.sin(angle)
            at_s -= 0.5 / fps  # so that the eyes are there on the frame itself
            return [Event("dart", self.id, at_s, self.hold_s, x_deg, y_deg, target=target)]
        if self.kind == "blink":
            return [Event("blink", self.id, at_s, **BLINKS[self.blink])]
        if self.kind == "nod":
            return [Event("nod", self.id, at_s, y_deg=-self.size_deg, count=self.count)]
        return []


def span_s(first: float, last: float | None, origin: int, fps: float) -> tuple[float, float | None]:
    """From half a frame before the first to half a frame after the last."""
    return (first - origin - 0.5) / fps, None if last is None else (last - origin + 0.5) / fps


def new_note(kind: str, character: Object, **choices: Any) -> Note:
    if not (isinstance(kind, str) and kind in TAKES):
        raise AddonError(f"A note's kind must be one of {', '.join(TAKES)}, not {kind!r}.")
    note = Note(new_id(), kind, 0)
    return edited(replace(note, size_deg=NOD_DEG) if kind == "nod" else note, character, **choices)


def new_id() -> str:
    return ID_START + uuid4().hex[:12]


def edited(note: Note, character: Object, **changes: Any) -> Note:
    """The note with these changes, which are checked."""
    takes = ("frame_start", *TAKES[note.kind])
    if extra := [name for name in changes if name not in takes]:
        raise AddonError(f"A {note.kind} note takes {', '.join(takes)}, and no {extra[0]}.")
    note = replace(note, **{name: _checked(name, value) for name, value in changes.items()})
    if note.target == character:
        raise AddonError(f'"{character.name}" cannot look at itself. Choose another target.')
    return in_order(note)


def _checked(name: str, value: Any) -> Any:
    if value is None and name in ("frame_end", "target"):
        return None
    if name in _BOUNDS:
        low, high = _BOUNDS[name]
        if not (isinstance(value, Real) and low <= float(value) <= high):
            raise AddonError(f"{name} must be a number from {low:,} to {high:,}, not {value!r}.")
        return round(float(value)) if name in _WHOLE else float(value)
    if name == "target" and not isinstance(value, Object):
        raise AddonError(f"target must be an object of the scene, not {value!r}.")
    if name in _CHOICES and value not in _CHOICES[name]:
        raise AddonError(f"{name} must be one of {', '.join(_CHOICES[name])}, not {value!r}.")
    return value


def in_order(note: Note) -> Note:
    if note.frame_end is None or note.frame_start <= note.frame_end:
        return note
    return replace(note, frame_start=note.frame_end, frame_end=note.frame_start)


def _choice(name: str, description: str = "") -> Any:
    items = [(each, each.title(), "") for each in _CHOICES[name]]
    default = getattr(Note, name)
    return EnumProperty(
        name=name.title(), description=description, items=items, default=default, **STATIC
    )


def _number(name: str, title: str, description: str, **more: Any) -> Any:
    kind, (low, high) = IntProperty if name in _WHOLE else FloatProperty, _BOUNDS[name]
    more |= {"min": low, "max": high, "default": getattr(Note, name, None) or 0}
    return kind(name=title, description=description, **more, **STATIC)


class StoredNote(PropertyGroup):
    """A `Note` in the .blend."""

    id: StringProperty(**STATIC)
    kind: EnumProperty(items=[(kind, kind.title(), "") for kind in TAKES], **STATIC)
    frame_start: _number("frame_start", "Frame", "The note's first frame")
    frame_end: _number("frame_end", "End", "The note's last frame")
    has_end: BoolProperty(name="Has an End", description="Off goes on to the shot's end", **STATIC)
    style: StringProperty(name="Style", default=Note.style, **STATIC)
    mood: _choice("mood", "Changes how often the character darts and blinks, and not how far")
    amount: _number("amount", "Amount", "How strong the mood is", subtype="FACTOR")
    blend_s: _number("blend_s", "Blend (s)", "How long it takes to come, and to go", soft_max=4)
    target: PointerProperty(
        name="Target",
        description="Another character, or any object",
        type=Object,
        poll=lambda stored, candidate: candidate != stored.id_data,
        **STATIC,
    )
    direction: _choice("direction", "Left and right are the character's own")
    size_deg: _number("size_deg", "Size (°)", "How far it goes", soft_max=60, step=100, precision=0)
    hold_s: _number("hold_s", "Hold (s)", "How long the eyes stay away", soft_max=5, step=10)
    blink: _choice("blink")
    count: _number("count", "Count", "How many nods there are in a row")
    from_crowd: BoolProperty(**STATIC)


def note_of(stored: StoredNote) -> Note:
    values = {field.name: getattr(stored, field.name) for field in fields(Note)}
    # A start that is typed past the end takes the end along.
    values["frame_end"] = max(stored.frame_start, stored.frame_end) if stored.has_end else None
    return Note(**values)


def stored_notes(character: Object) -> list[Note]:
    return [note_of(stored) for stored in character.gazesmith.notes]


def store_notes(character: Object, notes: Iterable[Note]) -> None:
    """Make these the character's notes. New ones go last, and only what differs is written."""
    items, wanted = character.gazesmith.notes, {note.id: note for note in notes}
    for index in reversed(range(len(items))):
        if items[index].id not in wanted:
            with suppress(TypeError):  # an override cannot remove what its library has
                items.remove(index)
    places = {stored.id: index for index, stored in enumerate(items)}
    for note in wanted.values():
        stored = items[places[note.id]] if note.id in places else items.add()
        # An override saves only one of the items that share a name.
        values = vars(note) | {"name": note.id, "has_end": note.frame_end is not None}
        for name, value in values.items():
            if getattr(stored, name) != value and (name, value) != ("frame_end", None):
                setattr(stored, name, value)
