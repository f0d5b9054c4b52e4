"""Act Dialogue: hear the sound, cast the voices, put the turns on the timeline, and perform."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from numbers import Real
from os import PathLike
from pathlib import Path

import bpy
from bpy.types import Object, Scene

from ..blend.objects import require_editable
from ..core.errors import AddonError
from ..core.steps import Steps, in_background, within
from ..protocol.dialogue import MAX_SPEAKERS, Soundtrack, Speech, clips_of
from ..protocol.validation import check_soundtrack
from ..rig.find import character_shown_by, find_characters
from . import casting, seeds, sound, store, turns
from .crowd import Perform, perform_together, turn_head_on
from .job import Report
from .notes import FURTHEST_FRAME
from .sound import Sound

Hear = Callable[[Soundtrack, Callable[[float], None]], Speech]
File = str | PathLike[str]
Audio = File | Iterable[File | tuple[Object, File]] | Mapping[Object, File]

HEARING_SHARE = 0.25  # of the progress
SOUND_CHANGED = "The sound has changed under the turns. To start over, hear it or choose it again."


@dataclass(frozen=True)
class SpokenTurn:
    """One stretch of one voice's speech, as its markers have it."""

    speaker: Object | str  # the character, or the name of a voice that is off screen
    frame_start: int
    frame_end: int


@dataclass(frozen=True, eq=False)
class Acted:
    """What Act Dialogue did."""

    reports: tuple[Report, ...]  # one for each character
    turns: tuple[SpokenTurn, ...]
    notes: tuple[str, ...]
    made_by: dict[str, str]  # what heard the turns

    @property
    def summary(self) -> str:
        names = ", ".join(report.character for report in self.reports)
        return f"Acted {len(self.turns)} turn{'s' * (len(self.turns) != 1)}: {names}"


@dataclass(frozen=True)
class Script:
    """What to hear, and who may take part."""

    sounds: list[Sound]  # none keeps the turns that are on the timeline
    characters: list[Object]
    chosen: turns.Cast  # voices that are cast already
    speakers: int | None
    from_strips: bool


def script_for(
    scene: Scene,
    audio: Audio | None,
    characters: Sequence[Object] | None,
    speakers: int | None = None,
    again: bool = False,
) -> Script:
    """With no `audio`, the strips are heard if they are new, or `again`. Corrections are kept."""
    earlier = turns.cast_of(scene) if characters is None else []
    if characters is None:
        characters = [obj for _, obj in earlier if obj and store.character_with(obj) == obj]
        characters = characters or sorted(find_characters(scene), key=lambda each: each.name)
    if not characters:
        raise AddonError("This scene has no character with eyes to act the dialogue.")
    if audio is not None:
        sounds, chosen = _from_files(audio, scene)
        characters = list(dict.fromkeys([*characters, *(obj for _, obj in chosen)]))
        return Script(sounds, characters, chosen, speakers, False)

    spans, heard = turns.read(scene)
    if spans and not (again or (_is_recut(scene, heard) and _can_hear_again(spans, heard))):
        return Script([], list(characters), earlier, speakers, heard.from_strips)
    return Script(_from_strips(scene, characters), list(characters), earlier, speakers, True)


def act_steps(script: Script, scene: Scene, hear: Hear, perform: Perform) -> Steps[Acted]:
    """Until the first layer is on, a failure undoes the lot."""
    with ExitStack() as undo:
        yield from within(0.0, HEARING_SHARE, _heard(script, scene, hear, undo))
        players = (obj for _, obj in turns.cast_of(scene) if obj)
        actors = [obj for obj in dict.fromkeys(players) if store.character_with(obj) == obj]
        if not actors:
            raise AddonError("No voice has a character. Choose one for each, under Dialogue.")
        for actor in sorted(actors, key=lambda actor: actor.name):
            require_editable(actor)
            seeds.claim(actor.gazesmith, seeds.seed_for(actor, scene))
        reports = yield from within(HEARING_SHARE, 1.0, perform_together(actors, perform, undo))
    return Acted(tuple(reports), spoken_turns(scene), remarks(scene), turns.read(scene)[1].made_by)


def hear_steps(script: Script, scene: Scene, hear: Hear) -> Steps[None]:
    """Put the turns and the cast into the scene, and turn the cast's heads on."""
    with ExitStack() as undo:
        yield from _heard(script, scene, hear, undo)
        undo.pop_all()


def _heard(script: Script, scene: Scene, hear: Hear, undo: ExitStack) -> Steps[None]:
    speech = None
    if script.sounds:
        most = min(max(len(script.characters), 2), MAX_SPEAKERS)
        sent = sound.soundtrack(script.sounds, scene, speakers=script.speakers, most_speakers=most)
        check_soundtrack(sent)
        speech = yield from in_background(lambda progress: hear(sent, progress))
    turns.keep(scene, undo)
    if speech:
        sound.add_strips(script.sounds, scene, undo)
        heard = _in_frames(speech, script, scene)
        voices, spans = list(speech.speakers), heard.turns
    else:
        voices, (spans, heard) = [name for name, _ in turns.cast_of(scene)], turns.read(scene)
    cast = casting.cast(voices, _in_order(script, speech), script.chosen)
    turns.write(scene, cast, spans, heard)
    for _, obj in cast:
        if obj and store.character_with(obj) == obj:
            turn_head_on(obj, scene, undo)


def spoken_turns(scene: Scene) -> tuple[SpokenTurn, ...]:
    speakers = [obj or name for name, obj in turns.cast_of(scene)]
    return tuple(SpokenTurn(speakers[at], *frames) for at, *frames in turns.read(scene)[0])


def set_turns(scene: Scene, wanted: Iterable[SpokenTurn]) -> None:
    """One who has no voice yet is given one."""
    cast, spans = turns.cast_of(scene), []
    for turn in wanted:
        frames = turn.frame_start, turn.frame_end
        if not all(isinstance(f, Real) and abs(f) <= FURTHEST_FRAME for f in frames):
            raise AddonError(f"A turn's start and end must be frames of the timeline: {frames!r}.")
        if turn.frame_end <= turn.frame_start:
            raise AddonError(f"A turn must end after it starts, and {frames!r} does not.")
        if not isinstance(turn.speaker, Object | str):
            raise AddonError(f"A turn's speaker must be a character or a name: {turn.speaker!r}.")
        who = turn.speaker
        who = who if isinstance(who, str) else character_shown_by(who) or who
        if not any(who in voice for voice in cast):
            cast.append((who, None) if isinstance(who, str) else (who.name, who))
        speaker = next(at for at, voice in enumerate(cast) if who in voice)
        spans.append((speaker, round(turn.frame_start), round(turn.frame_end)))
    if len(cast) > MAX_SPEAKERS:
        raise AddonError(f"A dialogue can have {MAX_SPEAKERS} voices, not {len(cast)}.")
    turns.write(scene, cast, spans, turns.read(scene)[1])


def account(scene: Scene) -> str:
    """One line on who has which voice, and on what heard them."""
    spans, heard = turns.read(scene)
    parts = [
        f"{obj.name if obj else 'off screen'}{f' as {name}' * (not obj or obj.name != name)}, "
        f"{sum(span[0] == at for span in spans)}"
        for at, (name, obj) in enumerate(turns.cast_of(scene))
    ]
    return f"Turns, by {heard.made_by.get('speech', 'hand')}: {'; '.join(parts)}."


def remove(scene: Scene) -> None:
    turns.write(scene, [], [], turns.Heard())


def remarks(scene: Scene) -> tuple[str, ...]:
    """What the animator should know of the dialogue as it stands."""
    spans, heard = turns.read(scene)
    notes = [SOUND_CHANGED] * (_is_recut(scene, heard) and not _can_hear_again(spans, heard))
    notes += [
        f"The voice {name} has no character, so it is off screen."
        for at, (name, obj) in enumerate(turns.cast_of(scene))
        if not obj and any(span[0] == at for span in spans)
    ]
    if spans and (last := max(stop for *_, stop in spans)) > scene.frame_end + 1:
        notes.append(f"The dialogue goes on to frame {last}, after the scene's {scene.frame_end}.")
    if spans and not any(a < scene.frame_end and b > scene.frame_start for _, a, b in spans):
        notes.append("Nobody speaks within the scene's frames. Move the sound, or the range.")
    return (*heard.notes, *notes)


def _from_files(audio: Audio, scene: Scene) -> tuple[list[Sound], turns.Cast]:
    given = [audio] if isinstance(audio, str | PathLike) else audio
    items = list(given.items() if isinstance(given, Mapping) else given)
    pairs = [item if isinstance(item, tuple) else (None, item) for item in items]
    if not pairs or not all(isinstance(file, str | PathLike) for _, file in pairs):
        raise AddonError("Give a file, a list of files, or a file for each character in a dict.")
    paths = [Path(bpy.path.abspath(str(file))).resolve() for _, file in pairs]
    sounds, chosen = [], []
    for (owner, _), path, clip in zip(pairs, paths, clips_of(paths), strict=True):
        if owner is not None:
            if not isinstance(owner, Object):
                raise AddonError(f"A track must be a character's, and {owner!r} is no object.")
            character = store.whole(owner)
            clip = replace(clip, track=character.name, one_voice=True)
            chosen.append((character.name, character))
        sounds += sound.placed(path, clip.track, clip.one_voice, scene, paths)
    return sounds, chosen


def _from_strips(scene: Scene, characters: Sequence[Object]) -> list[Sound]:
    """Strips that are named after a character are its track. A track that is alone is mixed."""
    sounds = []
    for each in sound.on_timeline(scene):
        owner = casting.named(each.labels, characters)
        sounds.append(replace(each, track=owner.name, one_voice=True) if owner else each)
    if not sounds:
        raise AddonError(
            "The scene has no sound strip that plays. Add the dialogue in the Video Sequencer, "
            "or choose its files."
        )
    if len({each.track for each in sounds}) == 1:
        return [replace(each, one_voice=False) for each in sounds]
    return sounds


def _is_recut(scene: Scene, heard: turns.Heard) -> bool:
    """Whether there were strips then, and there are others now."""
    now, nothing = sound.layout(sound.on_timeline(scene))[0], sound.layout([])[0]
    return now != nothing and heard.strips not in ("", nothing, now)


def _can_hear_again(spans: list[turns.Span], heard: turns.Heard) -> bool:
    """Whether hearing the strips would lose no correction, subtitles or choice of files."""
    return heard.from_strips and not turns.is_corrected(spans, heard)


def _in_order(script: Script, speech: Speech | None) -> list[Object]:
    """A track with only one voice on it is the character's that it is named after."""
    if not speech or len({turn.speaker for turn in speech.talk.turns}) > 1:
        return script.characters
    labels = (label for each in script.sounds for label in (*each.labels, each.track))
    owner = casting.named(labels, script.characters)
    return sorted(script.characters, key=lambda each: each != owner)


def _in_frames(speech: Speech, script: Script, scene: Scene) -> turns.Heard:
    fps, (_, first), talk = sound.fps_of(scene), sound.layout(script.sounds), speech.talk

    def frame(time_s: float) -> float:
        return round(64 * (first + time_s * fps)) / 64  # so that sliding it rounds nothing

    playing = sound.on_timeline(scene)
    strips, strips_frame = sound.layout(playing)
    tracks, heard = ({(s.path, s.track) for s in each} for each in (playing, script.sounds))
    return turns.Heard(
        turns=[(t.speaker, round(frame(t.start_s)), round(frame(t.end_s))) for t in talk.turns],
        pauses=list(map(frame, talk.pauses_s)),
        stresses=[(frame(stress.time_s), stress.strength) for stress in talk.stresses],
        strips=strips,
        strips_frame=strips_frame,
        from_strips=script.from_strips or tracks == heard,
        notes=list(speech.notes),
        made_by=speech.made_by,
    )
