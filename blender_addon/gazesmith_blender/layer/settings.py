"""What the animator chooses for a character, stored in the .blend.

`Object.gazesmith` is on the character and cannot be keyed. `Object.gazesmith_dials` can be keyed,
so it is used only on the layer's own Empty, where its curves stay out of the animator's action.
"""

from typing import Any
from uuid import uuid4

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Context, Object, PropertyGroup, Scene, TimelineMarker

from .attach.ties import update_strength
from .notes import STATIC, StoredNote
from .store import FORMAT_VERSION
from .voices import Dialogue, Voice

# Blender 4.5 and later mark a path that starts with // as wrong, unless it is declared.
RELATIVE_PATH = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()
_LIST: dict[str, Any] = {"options": set(), "override": {"LIBRARY_OVERRIDABLE", "USE_INSERTION"}}
_PATH: dict[str, Any] = {**STATIC, "subtype": "FILE_PATH", "options": RELATIVE_PATH}


def _strength_changed(settings: "Settings", _context: Context) -> None:
    update_strength(settings.id_data)


def mark_seed(settings: "Settings", _context: Context | None = None) -> None:
    """Note that the seed is this character's own. See `seeds`."""
    settings.seed_mark = f"{uuid4().hex} {settings.id_data.name}"


class Ban(PropertyGroup):
    """A range of frames without generated darts, or without generated blinks."""

    kind: EnumProperty(
        name="Forbid",
        items=[("blink", "Blinks", "No blinks here"), ("dart", "Darts", "No darts here")],
        **STATIC,
    )
    frame_start: IntProperty(name="Start", description="First frame of the ban", **STATIC)
    frame_end: IntProperty(name="End", description="Last frame of the ban", **STATIC)


class Settings(PropertyGroup):
    """One character's choices. Only `enabled` and `amount` act without a refresh."""

    version: IntProperty(default=FORMAT_VERSION, **STATIC)
    enabled: BoolProperty(
        name="On",
        description="Show the performance. Off shows your own animation alone",
        default=True,
        update=_strength_changed,
        **STATIC,
    )
    amount: FloatProperty(
        name="Amount",
        description="How much of the whole performance is mixed in",
        default=1.0,
        min=0.0,
        max=1.0,
        subtype="FACTOR",
        update=_strength_changed,
        **STATIC,
    )
    persona: StringProperty(
        name="Persona", description="Whose eyes these are. Empty is the default one", **STATIC
    )
    profile_path: StringProperty(
        name="Profile",
        description="A profile file, used in place of the persona. Only its path is saved",
        **_PATH,
    )
    style: StringProperty(
        name="Style", description="What the character is doing", default="natural", **STATIC
    )
    style_path: StringProperty(
        name="Style File", description="A style file, used in place of the style", **_PATH
    )
    seed: IntProperty(
        name="Seed", description="Another seed is another take", min=0, update=mark_seed, **STATIC
    )
    seed_mark: StringProperty(options={"HIDDEN"}, override={"LIBRARY_OVERRIDABLE"})
    use_range: BoolProperty(
        name="Frame Range",
        description="Perform a range of frames, easing in and out, and not the whole scene",
        **STATIC,
    )
    frame_start: IntProperty(name="Start", description="First frame", default=1, **STATIC)
    frame_end: IntProperty(name="End", description="Last frame", default=250, **STATIC)
    subframes: BoolProperty(
        name="Sub-frame Keys",
        description="Key between frames too, and set up motion blur to see it. Makes larger files",
        **STATIC,
    )
    partner: PointerProperty(
        name="Partner",
        description="Another character, to look at outside the glances that you key",
        type=Object,
        poll=lambda settings, candidate: candidate != settings.id_data,
        **STATIC,
    )
    focus: PointerProperty(
        name="Focus",
        description="The eyes converge at this object's distance. Empty keeps your own vergence",
        type=Object,
        **STATIC,
    )
    markers: EnumProperty(
        name="Markers",
        description="What the timeline shows. Move, duplicate or delete a marker, then refresh",
        items=[
            ("ALL", "Blinks and Darts", "A marker for each blink and each dart"),
            ("BLINKS", "Blinks", "A marker for each blink"),
            ("NONE", "None", "No markers"),
        ],
        **STATIC,
    )
    bans: CollectionProperty(name="Bans", type=Ban, **_LIST)
    notes: CollectionProperty(name="Notes", type=StoredNote, **_LIST)
    left_eye: StringProperty(
        name="Left Eye",
        description="The bone or object that turns the character's left eye. Empty finds it",
        **STATIC,
    )
    right_eye: StringProperty(
        name="Right Eye",
        description="The bone or object that turns the character's right eye. Empty finds it",
        **STATIC,
    )


def _amount(name: str, description: str) -> Any:
    return FloatProperty(
        name=name, description=description, default=1.0, min=0.0, max=4.0, soft_max=2.0
    )


def _level(name: str, description: str, default: float) -> Any:
    return FloatProperty(
        name=name, description=description, default=default, min=0.0, max=1.0, subtype="FACTOR"
    )


class Dials(PropertyGroup):
    """The parts of a performance that can be keyed. They act at the next refresh."""

    darts: _amount("Darts", "How many small glances there are around your eye line")
    micro: _amount("Micro-movement", "Size of drift and microsaccades")
    blinks: _amount("Blinks", "How often the character blinks")
    lid_follow: _amount("Lid Follow", "How far the lids follow the eyes up and down")
    pupils: _amount("Pupils", "How much the pupils change")
    brightness: _level("Brightness", "Light on the face: 0 night, 0.5 a room, 1 sunshine", 0.5)
    arousal: _level("Arousal", "0 is calm; more widens the pupils", 0.0)
    head: _level("Head", "The head's share of each look: 0 leaves it to you, 1 is a person's", 0.0)


@bpy.app.handlers.persistent
def _keep_overridden_settings(*_: Any) -> None:
    """An override saves only what differs from the library, and drops a group that that lacks."""
    for obj in bpy.data.objects:
        if obj.override_library and obj.is_property_set("gazesmith"):
            obj.override_library.reference.path_resolve("gazesmith.seed")  # reading makes the group


_CLASSES = (Ban, StoredNote, Settings, Dials, Voice, Dialogue)


def register() -> None:
    for cls in _CLASSES:
        bpy.utils.register_class(cls)
    Object.gazesmith = PointerProperty(type=Settings, override={"LIBRARY_OVERRIDABLE"})
    Object.gazesmith_dials = PointerProperty(type=Dials)
    Scene.gazesmith_dialogue = PointerProperty(type=Dialogue)
    TimelineMarker.gazesmith_tag = StringProperty(options={"HIDDEN"})
    bpy.app.handlers.save_pre.append(_keep_overridden_settings)


def unregister() -> None:
    bpy.app.handlers.save_pre.remove(_keep_overridden_settings)
    del Scene.gazesmith_dialogue
    del TimelineMarker.gazesmith_tag, Object.gazesmith_dials, Object.gazesmith
    for cls in reversed(_CLASSES):
        bpy.utils.unregister_class(cls)
