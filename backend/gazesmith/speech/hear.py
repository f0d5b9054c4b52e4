"""The one way from a dialogue's files to its turns, pauses and stresses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from gazesmith.core.errors import GazesmithError
from gazesmith.core.progress import Progress, part_of
from gazesmith.gaze.track import Array, Mask, runs
from gazesmith.media.sound import Samples, mix
from gazesmith.media.sources import Source
from gazesmith.speech.acoustics import (
    FRAME_S,
    RATE_HZ,
    Acoustics,
    analyse,
    time_s,
    without_rumble,
)
from gazesmith.speech.prosody import find_pauses, find_stresses
from gazesmith.speech.tracks import are_copies, own_speech
from gazesmith.speech.transcripts import Line, read_transcript, with_speakers
from gazesmith.speech.voices import SPEECH_FROM, find_voices, has_speech
from gazesmith_blender.protocol.dialogue import (
    MAX_SPEAKERS,
    Clip,
    Speech,
    Stress,
    Talk,
    Turn,
    is_transcript,
)

if TYPE_CHECKING:  # it loads torch, which subtitles and bad input should not have to wait for
    from gazesmith.speech.segmenter import Segmenter


TAIL_S = 1.0  # after a transcript's last line
SHORTEST_SOUND_S = 2.0  # less is padded, since the model needs something to compare speech with
# Seconds, and how many overlap. The model was trained on ten, but thirty link more voices.
WINDOWS = ((10.0, 4), (30.0, 2))


@dataclass(frozen=True)
class _Track:
    name: str
    one_voice: bool
    length_s: float
    sound: Samples  # one channel
    acoustics: Acoustics
    pan_db: Array  # how much louder the left is than the right


def hear(
    files: Sequence[Source],
    clips: Sequence[Clip],
    speakers: int | None = None,
    most_speakers: int = MAX_SPEAKERS,
    may_download: bool = True,
    progress: Progress = lambda fraction: None,
) -> Speech:
    """A transcript's turns are taken as they are, and sound beside it adds only the stresses."""
    if speakers is not None and not 1 <= speakers <= MAX_SPEAKERS:
        raise _too_many(speakers)
    written = [clip for clip in clips if is_transcript(files[clip.file].name)]
    sounding = [clip for clip in clips if clip not in written]
    if written:
        track = _track(files, sounding) if sounding else None
        speech = _from_lines(_lines(files, written), speakers, track)
    else:
        names = list(dict.fromkeys(clip.track for clip in sounding))
        if len(names) > 2 * MAX_SPEAKERS:  # some may be music
            raise _too_many(len(names))
        tracks = [
            _track(files, [each for each in sounding if each.track == name]) for name in names
        ]
        speech = _from_sound(tracks, speakers, most_speakers, may_download, progress)
    if not speech.talk.turns:
        others = f" and {len(files) - 1} more" * (len(files) > 1)
        raise GazesmithError(
            f"No speech was found in {files[0]}{others}, only silence, music or noise. "
            "Give the dialogue's own sound, or its subtitles or an RTTM file."
        )
    return _with_listeners(speech, speakers)


def _track(files: Sequence[Source], clips: list[Clip]) -> _Track:
    channels = mix(files, clips, RATE_HZ)
    length_s = channels.shape[1] / RATE_HZ
    missing = max(round((SHORTEST_SOUND_S - length_s) * RATE_HZ), 0)
    channels = np.pad(channels / np.abs(channels).max(initial=1), ((0, 0), (0, missing)))
    channels = without_rumble(channels)
    sound, loudness = channels.mean(axis=0), channels.std(axis=1)
    if sound.std() < 0.25 * loudness.max():  # one side is wired the wrong way round
        sound = channels[loudness.argmax()]
    acoustics = analyse(sound)
    pan_db = np.zeros_like(acoustics.level_db)
    if len(channels) == 2:
        pan_db = (analyse(channels[0]).level_db - analyse(channels[1]).level_db).clip(-20, 20)
    return _Track(clips[0].track, clips[0].one_voice, length_s, sound, acoustics, pan_db)


def _from_sound(
    tracks: list[_Track], speakers: int | None, most: int, may_download: bool, progress: Progress
) -> Speech:
    from gazesmith.speech.segmenter import NAME, NoModelError, load_segmenter

    try:
        model = load_segmenter(may_download)
    except NoModelError:
        if len(tracks) == 1 and not tracks[0].one_voice:
            raise
        heard = _from_tracks(tracks, [np.ones(len(each.pan_db), bool) for each in tracks])
        note = "The speech model is not on this computer, so any loud sound was taken for speech."
        return replace(heard, notes=(note, *heard.notes), made_by={"speech": "loudness"})

    if len(tracks) > 1 or tracks[0].one_voice:
        speech = [
            _speech_in(track, model, _share(progress, at, len(tracks)))
            for at, track in enumerate(tracks)
        ]
        kept = [at for at, track in enumerate(tracks) if track.one_voice or speech[at].any()]
        tracks = [tracks[at] for at in kept] or tracks[:1]
        if len(tracks) > 1 or tracks[0].one_voice:
            heard = _from_tracks(tracks, [speech[at] for at in kept])
            return replace(heard, made_by={"speech": NAME})
    return replace(_from_mix(tracks[0], model, speakers, most, progress), made_by={"speech": NAME})


def _speech_in(track: _Track, model: "Segmenter", progress: Progress) -> Mask:
    talkers = model.listen(track.sound, 10.0, 2, progress).talkers()
    return (talkers > SPEECH_FROM) & has_speech(talkers)


def _from_mix(
    track: _Track, model: "Segmenter", speakers: int | None, most: int, progress: Progress
) -> Speech:
    hearings = [
        model.listen(track.sound, *window, _share(progress, at, len(WINDOWS)))
        for at, window in enumerate(WINDOWS)
    ]
    active = find_voices(hearings, track.acoustics, track.pan_db, speakers, most)
    names = tuple(f"speaker{number + 1}" for number in range(len(active)))
    return Speech(names, _talk(_turns(active), [track] * len(active)), track.length_s)


def _from_tracks(tracks: list[_Track], speech: list[Mask]) -> Speech:
    frames = max(map(len, speech))
    levels_db = np.array(
        [np.pad(t.acoustics.level_db, (0, frames - len(t.pan_db)), "minimum") for t in tracks]
    )
    for first, second in combinations(range(len(tracks)), 2):
        if speech[first].any() and are_copies(levels_db[first], levels_db[second]):
            raise GazesmithError(
                f"The tracks {tracks[first].name} and {tracks[second].name} hold the same sound. "
                "If it is everyone's, give it once, as the mixed track."
            )
    active = own_speech(levels_db, np.array([np.pad(s, (0, frames - len(s))) for s in speech]))
    names = tuple(track.name for track in tracks)
    notes = tuple(
        f"The track {name} has no speech of its own, so that character only listens."
        for name, speaks in zip(names, active.any(axis=1), strict=True)
        if not speaks
    )
    return Speech(names, _talk(_turns(active), tracks), max(t.length_s for t in tracks), notes)


def _lines(files: Sequence[Source], clips: list[Clip]) -> list[Line]:
    """As far as the clips play them."""
    written = {file: read_transcript(files[file]) for file in {clip.file for clip in clips}}
    lines = []
    for clip in clips:
        shift_s = clip.start_s - clip.skip_s
        last_s = np.inf if clip.length_s is None else clip.skip_s + clip.length_s
        for line in written[clip.file]:
            start_s, end_s = max(line.start_s, clip.skip_s), min(line.end_s, last_s)
            speaker = clip.track if clip.one_voice else line.speaker
            if start_s < end_s:
                lines.append(Line(start_s + shift_s, end_s + shift_s, speaker, line.text))
    if not lines:
        raise GazesmithError(
            f"No line of {files[clips[0].file]} is in the part of its sound that plays. "
            "Give times that count from the start of the sound's file."
        )
    return sorted(lines, key=lambda line: line.start_s)


def _from_lines(lines: list[Line], speakers: int | None, track: _Track | None) -> Speech:
    notes: tuple[str, ...] = ()
    named = {line.speaker for line in lines}
    if named == {""}:
        notes = ("The subtitles name no speakers, so they take turns, a sentence each.",)
    elif len(named) == 2 and "" in named:
        notes = (f"The subtitles name only {max(named)}, so every line is theirs. Name the rest.",)
    lines = with_speakers(lines, speakers or 2)
    numbers = {name: at for at, name in enumerate(dict.fromkeys(line.speaker for line in lines))}
    turns = tuple(Turn(numbers[line.speaker], line.start_s, line.end_s) for line in lines)
    end_s = max(turn.end_s for turn in turns)
    talk = _talk(turns, [track] * len(numbers)) if track else Talk(turns)
    length_s = max(track.length_s, end_s) if track else end_s + TAIL_S
    return Speech(tuple(numbers), talk, length_s, notes, {"speech": "transcript"})


def _turns(active: Mask) -> tuple[Turn, ...]:
    turns = [
        Turn(speaker, time_s(start), time_s(stop))
        for speaker, frames in enumerate(active)
        for start, stop in runs(frames).tolist()
    ]
    return tuple(sorted(turns, key=lambda turn: turn.start_s))


def _talk(turns: tuple[Turn, ...], tracks: list[_Track]) -> Talk:
    """The turns, with the pauses and stresses that each has on its speaker's track."""
    pauses_s: set[float] = set()
    stresses: dict[float, Stress] = {}
    for turn in turns:
        acoustics = tracks[turn.speaker].acoustics
        ends = (np.array([turn.start_s, turn.end_s]) - time_s(0)) / FRAME_S
        start, stop = ends.round().clip(0, len(acoustics.level_db)).astype(int).tolist()
        if start < stop:
            pauses_s.update(find_pauses(acoustics, start, stop))
            stresses |= {each.time_s: each for each in find_stresses(acoustics, start, stop)}
    return Talk(turns, tuple(sorted(pauses_s)), tuple(stresses[at] for at in sorted(stresses)))


def _with_listeners(speech: Speech, speakers: int | None) -> Speech:
    """If more were asked for than speak, the rest are there and say nothing."""
    found = len(speech.speakers)
    if found > MAX_SPEAKERS:
        raise _too_many(found)
    if speakers is not None and found > speakers:
        raise GazesmithError(
            f"The files hold {found} speakers ({', '.join(speech.speakers)}), not {speakers}. "
            "Leave out the number of speakers."
        )
    silent = [f"listener{number + 1}" for number in range(found, speakers or found)]
    return replace(speech, speakers=(*speech.speakers, *silent))


def _share(progress: Progress, place: int, count: int) -> Progress:
    return part_of(progress, place / count, (place + 1) / count)


def _too_many(count: int) -> GazesmithError:
    return GazesmithError(
        f"A dialogue can have from 1 to {MAX_SPEAKERS} speakers, not {count}. "
        "Act a larger scene in groups."
    )
