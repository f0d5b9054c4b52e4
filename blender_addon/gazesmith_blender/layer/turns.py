"""A scene's dialogue as it is stored, and what each character's shot takes from it.

A turn is nothing but its two markers, so whatever the animator does to those is a correction.
"""

import json
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace

from bpy.types import Object, Scene, TimelineMarker

from ..core.errors import AddonError
from ..protocol.dialogue import Part, Stress, Talk, Turn
from ..protocol.floor import attention
from . import markers, sound
from .fingerprint import digest, motion_digest
from .voices import EDGES, TAG, title, turn_markers

FORMAT_VERSION = 1
OPEN_S = 2.0  # how long a turn lasts that nothing ends
_COMPARED = 40  # markers, in search of how far all have moved

Span = tuple[int, int, int]  # a voice, the frame on which it starts and that on which it stops
Cast = list[tuple[str, Object | None]]  # each voice's name, and who plays it


@dataclass(frozen=True)
class Heard:
    """What the backend heard, in frames."""

    version: int = FORMAT_VERSION
    turns: list[Span] = field(default_factory=list)  # before any correction
    pauses: list[float] = field(default_factory=list)
    stresses: list[tuple[float, float]] = field(default_factory=list)  # and each one's strength
    strips: str = ""  # the scene's sound strips then, as `sound.layout` gives them
    strips_frame: float = 0.0
    from_strips: bool = False  # hearing them all would give the same voices
    notes: list[str] = field(default_factory=list)
    made_by: dict[str, str] = field(default_factory=dict)

    def moved(self, frames: int) -> "Heard":
        return replace(
            self,
            turns=_moved(self.turns, frames),
            pauses=[frame + frames for frame in self.pauses],
            stresses=[(frame + frames, strength) for frame, strength in self.stresses],
        )


def read(scene: Scene) -> tuple[list[Span], Heard]:
    """The turns and what was heard, after going along with the markers or with the sound."""
    if not cast_of(scene):
        return [], Heard()
    stored = json.loads(scene.gazesmith_dialogue.heard or "{}")
    if stored.get("version", FORMAT_VERSION) > FORMAT_VERSION:
        raise AddonError("A newer Gazesmith heard this dialogue. Update the add-on to act it.")
    heard, turns = Heard(**stored), [span for span, _ in with_markers(scene)]
    slid = _slid(heard.turns, turns)
    strips, frame = sound.layout(sound.on_timeline(scene))
    if strips == heard.strips:
        if not slid:
            slid = round(frame - heard.strips_frame)
            turns = _moved(turns, slid)
        heard = replace(heard, strips_frame=frame)
    return turns, heard.moved(slid)


def write(scene: Scene, cast: Cast, turns: Iterable[Span], heard: Heard) -> None:
    for marker in markers.tagged(scene, TAG):
        markers.remove(scene, marker)
    dialogue = scene.gazesmith_dialogue
    if not (cast or dialogue.speakers):
        scene.property_unset("gazesmith_dialogue")
        return
    dialogue.voices.clear()
    for name, character in cast:
        voice = dialogue.voices.add()
        voice.name, voice.character = name, character
    dialogue.heard = json.dumps(asdict(heard))
    for speaker, *frames in _joined(turns):
        for edge, frame in zip(EDGES, frames, strict=True):
            markers.new(scene, f"{TAG} {speaker} {edge}", f"{title(scene, speaker)} {edge}", frame)


def catch_up(scene: Scene) -> None:
    """Move the markers after their sound, to where the turns are acted."""
    turns, heard = read(scene)
    if turns != [span for span, _ in with_markers(scene)]:
        write(scene, cast_of(scene), turns, heard)


def keep(scene: Scene, undo: ExitStack) -> None:
    """Have `undo` put the dialogue back as it is now."""
    undo.callback(write, scene, cast_of(scene), *read(scene))


def with_markers(scene: Scene) -> list[tuple[Span, tuple[TimelineMarker, TimelineMarker | None]]]:
    """In order. A turn whose end was deleted lasts until anyone's next begins."""
    marked, found = turn_markers(scene), []
    marked.sort(key=lambda each: (each[0].frame, each[2] == EDGES[0]))
    for place, (start, speaker, edge) in enumerate(marked):
        if edge == EDGES[0]:
            later = (marked[at] for at in range(place + 1, len(marked)))
            end, _, edge = next((each for each in later if each[1] == speaker), (None, 0, ""))
            end = end if edge == EDGES[1] else None
            starts = (m.frame for m, _, e in marked if e == EDGES[0] and m.frame > start.frame)
            open_end = start.frame + round(OPEN_S * sound.fps_of(scene))
            stop = end.frame if end else next(starts, open_end)
            found.append(((speaker, start.frame, stop), (start, end)))
    return found


def cast_of(scene: Scene) -> Cast:
    """A character that was deleted outlives that in no scene, and is then off screen."""
    if not scene.is_property_set("gazesmith_dialogue"):  # Blender 4.2 would make it on reading
        return []
    pairs = ((voice.name, voice.character) for voice in scene.gazesmith_dialogue.voices)
    return [(name, obj if obj and scene in obj.users_scene else None) for name, obj in pairs]


def part(character: Object, scene: Scene, origin: int) -> Part | None:
    """The character's part, on the clock of a take that starts on the frame `origin`."""
    players = [obj for _, obj in cast_of(scene)]
    if character not in players:
        return None
    turns, heard = read(scene)
    fps = sound.fps_of(scene)
    # One who was given several voices speaks with them all.
    speakers = [players.index(obj) if obj else at for at, obj in enumerate(players)]
    talk = Talk(
        tuple(Turn(speakers[at], (a - origin) / fps, (b - origin) / fps) for at, a, b in turns),
        tuple((frame - origin) / fps for frame in heard.pauses),
        tuple(Stress((frame - origin) / fps, strength) for frame, strength in heard.stresses),
    )
    return Part(talk, players.index(character))


def looks(
    part: Part | None, scene: Scene, origin: int, seed: int
) -> list[tuple[float, float | None, Object]]:
    """From which frame to which this part looks at whom. Off screen is left to the keys."""
    if part is None:
        return []
    fps, players = sound.fps_of(scene), [obj for _, obj in cast_of(scene)]
    present = [at for at, obj in enumerate(players) if not obj or players.index(obj) == at]

    def frame(time_s: float) -> int:
        return origin + round(time_s * fps)

    return [
        (frame(look.start_s), None if look.end_s is None else frame(look.end_s) - 1, obj)
        for look in attention(part.talk.turns, part.speaker, present, seed)
        if (obj := players[look.at])
    ]


def part_digest(character: Object, scene: Scene) -> str:
    """Empty for one who has no part. Others count by how they move, so they may be renamed."""
    if (own := part(character, scene, 0)) is None:
        return ""
    return digest([own, [obj and motion_digest([(obj, "")]) for _, obj in cast_of(scene)]])


def _joined(turns: Iterable[Span]) -> list[Span]:
    """Markers could not show two turns of one voice that overlap."""
    joined: list[Span] = []
    for speaker, start, stop in sorted(turns):
        if joined and joined[-1][0] == speaker and start < joined[-1][2]:
            _, start, last = joined.pop()
            stop = max(stop, last)
        joined.append((speaker, start, max(stop, start + 1)))
    return joined


def is_corrected(turns: list[Span], heard: Heard) -> bool:
    return _joined(turns) != _joined(heard.turns)


def _moved(turns: Iterable[Span], frames: int) -> list[Span]:
    return [(speaker, start + frames, stop + frames) for speaker, start, stop in turns]


def _slid(before: list[Span], now: list[Span]) -> int:
    """How far most of the markers have moved together."""
    then = {(frame, edge) for turn in before for edge, frame in enumerate(turn[1:])}
    found = [(frame, edge) for turn in now for edge, frame in enumerate(turn[1:])][:_COMPARED]
    if 2 * len(then.intersection(found)) >= len(found):
        return 0
    moves = Counter(frame - old for frame, edge in found for old, same in then if edge == same)
    [(frames, count)] = moves.most_common(1) or [(0, 0)]
    return frames if 2 * count > len(found) else 0
