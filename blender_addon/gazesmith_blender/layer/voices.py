"""What a scene stores of its dialogue: who has which voice, and a marker at each end of a turn."""

from bpy.props import CollectionProperty, IntProperty, PointerProperty, StringProperty
from bpy.types import Context, Object, PropertyGroup, Scene, TimelineMarker

from ..protocol.dialogue import MAX_SPEAKERS
from ..rig.find import character_shown_by
from . import markers

TAG = "turn"
EDGES = ("speaks", "stops")


def title(scene: Scene, speaker: int) -> str:
    voice = scene.gazesmith_dialogue.voices[speaker]
    return str((voice.character or voice).name)


def turn_markers(scene: Scene) -> list[tuple[TimelineMarker, int, str]]:
    """Each with its voice and its edge."""
    tags = ((marker, marker.gazesmith_tag.split()) for marker in markers.tagged(scene, TAG))
    count = len(scene.gazesmith_dialogue.voices)
    return [(marker, int(at), edge) for marker, (_, at, edge) in tags if int(at) < count]


def _recast(voice: "Voice", _context: Context) -> None:
    """The eyedropper picks a character's skin, and not its rig."""
    shown = voice.character and character_shown_by(voice.character)
    if shown and shown != voice.character:
        voice.character = shown
    for marker, speaker, edge in turn_markers(voice.id_data):
        marker.name = f"{title(voice.id_data, speaker)} {edge}"


class Voice(PropertyGroup):
    """A speaker or a listener. Its `name` is that of its track, or the transcript's for it."""

    character: PointerProperty(
        name="Character",
        description="Who has this voice. Empty is off screen, and any other object is looked at",
        type=Object,
        update=_recast,
    )


class Dialogue(PropertyGroup):
    """`Scene.gazesmith_dialogue`."""

    voices: CollectionProperty(type=Voice)
    speakers: IntProperty(
        name="Voices (0 = Auto)",
        description="How many voices a mixed track has, for when it is next heard. 0 finds out",
        min=0,
        max=MAX_SPEAKERS,
        options=set(),
    )
    heard: StringProperty(options={"HIDDEN"})  # a `turns.Heard`, as JSON
