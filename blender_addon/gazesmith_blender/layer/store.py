"""Where a layer lives in a .blend: one collection, which points at its character.

Nothing is kept on the rig, which may be regenerated, and objects are held by pointer, so that they
may be renamed. Plain custom properties are used, which outlive a save without the add-on.
"""

import json
import uuid
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from typing import Any

import bpy
from bpy.types import ID, Collection, Object, Scene

from ..core.errors import AddonError
from ..rig.find import character_of
from ..rig.model import OWN_PREFIX
from ..rig.relays import driven_data

FORMAT_VERSION = 3  # of all that the add-on keeps in a .blend

_CHARACTER = "gazesmith_character"
_DIALS = "gazesmith_dials_object"
_RECORD = "gazesmith_record"
_OBJECTS = "gazesmith_objects"
_ROLE = "gazesmith_role"
ECHO = "gazesmith_echo"  # on a joint's carrier, if drivers read the joint: see `relays.make_echo`


@dataclass
class Record:
    """What a layer remembers. A part is [index into the layer's objects, kind, name]."""

    version: int = FORMAT_VERSION
    uid: str = field(default_factory=lambda: uuid.uuid4().hex[:12])  # tags its timeline markers
    made_by: dict[str, str] = field(default_factory=dict)  # empty until there is a performance
    frames: list[int] = field(default_factory=list)  # the first and the last
    from_curve: bool = False  # it follows a gaze curve, not the rig's keys
    attached: int = 0  # how many constraints and shape keys it added
    watched: list[list[Any]] = field(default_factory=list)  # the parts that it was sampled from
    digests: dict[str, str] = field(default_factory=dict)  # of its inputs, to tell when it is stale
    found: dict[str, str] = field(default_factory=dict)  # what moves the eyes, lids and so on
    notes: list[str] = field(default_factory=list)  # what the user should know
    sights: list[list[Any]] = field(default_factory=list)  # an eye's object, bone and axis
    eye_radius: float = 0.0  # in world units
    counts: dict[str, int] = field(default_factory=dict)  # of blinks and darts
    edits: dict[str, Any] = field(default_factory=dict)  # see `markers`
    origin: int = 0  # the frame on which the take's clock starts; see `slide` for these six
    span_s: list[float] = field(default_factory=list)  # its first and last moments, on that clock
    cuts_s: list[float] = field(default_factory=list)
    key_spans: list[tuple[float, float]] = field(default_factory=list)  # of its animation
    bans: list[tuple[str, int, int]] | None = None  # None where they were not recorded
    note_frames: dict[str, list[int | None]] = field(default_factory=dict)  # each note's two ends
    blur: list[list[Any]] = field(default_factory=list)  # see `blur`


@dataclass(frozen=True)
class Layer:
    """One character's layer."""

    collection: Collection

    @property
    def character(self) -> Object | None:
        return self.collection.get(_CHARACTER)

    @property
    def dials(self) -> Object | None:
        """The Empty whose dials can be keyed, unless the animator has deleted it."""
        empty = self.collection.get(_DIALS)
        return empty if empty and empty.users_collection else None

    @property
    def carriers(self) -> list[Object]:
        """The Empties that hold the performance's curves, and their echoes."""
        carriers = [obj for obj in self.objects if obj and is_carrier(obj)]
        return carriers + [each[ECHO] for each in carriers if each.get(ECHO)]

    @property
    def objects(self) -> list[Object | None]:
        """Every object that the record refers to; None for one that has been deleted."""
        held = self.collection.get(_OBJECTS, {})
        return [held.get(str(index)) for index in range(len(held))]

    @property
    def scenes(self) -> list[Scene]:
        return [s for s in bpy.data.scenes if self.collection in s.collection.children_recursive]

    def read(self) -> Record:
        try:
            stored = json.loads(self.collection[_RECORD])
            check_version(stored["version"])
            return Record(**stored)
        except (KeyError, TypeError, ValueError) as error:
            raise AddonError(
                f'The layer in the collection "{self.collection.name}" is damaged. '
                "Delete that collection, then add life again."
            ) from error

    def write(self, record: Record, objects: Sequence[Object | None]) -> None:
        self.collection[_RECORD] = json.dumps(asdict(record))
        self.collection[_OBJECTS] = {str(index): obj for index, obj in enumerate(objects)}

    def ensure_dials(self) -> Object:
        if self.dials is None:
            if deleted := self.collection.get(_DIALS):
                delete_empty(deleted)
            empty = bpy.data.objects.new(f"{self.collection.name} Dials", None)
            empty[_ROLE] = "dials"
            empty.empty_display_size = 0.001
            self.collection.objects.link(empty)
            self.collection[_DIALS] = empty
        return self.dials

    def delete(self) -> None:
        """Delete the collection and its Empties. Anything else in it moves to the scene."""
        collection = self.collection
        own = {*self.carriers, collection.get(_DIALS), *filter(is_own, collection.objects)}
        for empty in own - {None}:
            delete_empty(empty)
        for scene in self.scenes:
            for obj in collection.objects:
                if len(obj.users_collection) == 1:
                    scene.collection.objects.link(obj)
            for child in collection.children:
                if child.users == 1:
                    scene.collection.children.link(child)
        bpy.data.collections.remove(collection)


def check_version(version: int) -> None:
    if version > FORMAT_VERSION:
        raise AddonError("A newer Gazesmith set this character up. Update the add-on to change it.")


def all_layers() -> list[Layer]:
    return [Layer(c) for c in bpy.data.collections if _RECORD in c and not c.library]


def layers_in(scene: Scene) -> list[Layer]:
    return [Layer(c) for c in scene.collection.children_recursive if _RECORD in c and not c.library]


def layer_of(character: Object) -> Layer | None:
    return next((layer for layer in all_layers() if layer.character == character), None)


def character_with(obj: Object) -> Object | None:
    """The character whose layer is on `obj` or has its dials there, or of which it is a part."""
    pairs = ((layer.character, layer.dials) for layer in all_layers())
    return next((pair[0] for pair in pairs if obj in pair), None) or character_of(obj)


def whole(obj: Object) -> Object:
    """An object that is no part of a known character stands for itself: its eyes can be named."""
    return character_with(obj) or obj


def ensure_layer(character: Object, scene: Scene) -> Layer:
    """The character's layer, made empty if it has none, and in the scene."""
    layer = layer_of(character)
    if layer is None:
        layer = Layer(bpy.data.collections.new(f"{OWN_PREFIX} {character.name}"))
        layer.collection[_CHARACTER] = character
        layer.write(Record(), [])
    if layer not in layers_in(scene):
        scene.collection.children.link(layer.collection)
    return layer


def new_carrier(label: str, undo: ExitStack) -> Object:
    """A hidden, parentless Empty that is in no collection yet."""
    empty = bpy.data.objects.new(f"{OWN_PREFIX} {label}", None)
    undo.callback(delete_empty, empty)
    empty[_ROLE] = "carrier"
    empty.rotation_mode = "QUATERNION"
    empty.hide_viewport = empty.hide_render = empty.hide_select = True
    return empty


def is_carrier(obj: Object) -> bool:
    return obj.get(_ROLE) == "carrier"


def is_own(data: ID) -> bool:
    return _ROLE in data


def riggers_data() -> list[ID]:
    """Every data-block that has drivers, but for our own Empties."""
    return [data for data in driven_data() if not is_own(data)]


def delete_empty(empty: Object) -> None:
    action = empty.animation_data and empty.animation_data.action
    bpy.data.objects.remove(empty)
    if action and action.users == 0:
        bpy.data.actions.remove(action)
