"""A dialogue as both ends speak of it: the files that hold it, what was heard, and one part."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

MAX_SPEAKERS = 6
MAX_CLIPS = 2000
TRANSCRIPT_SUFFIXES = (".rttm", ".srt", ".vtt", ".ass", ".ssa")


@dataclass(frozen=True)
class Turn:
    """One speaker's stretch of speech. Two speakers' turns may overlap."""

    speaker: int  # from 0
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Stress:
    """A syllable that stands out."""

    time_s: float
    strength: float = 0.5  # 0 to 1


@dataclass(frozen=True)
class Talk:
    """When a dialogue's things happen. Pauses and stresses are whoever's turn they fall in."""

    turns: tuple[Turn, ...]
    pauses_s: tuple[float, ...] = ()  # where a phrase ends and the turn goes on
    stresses: tuple[Stress, ...] = ()


@dataclass(frozen=True)
class Part:
    """One character's share of a dialogue."""

    talk: Talk
    speaker: int  # who this is. One who has no turn only listens.


@dataclass(frozen=True)
class Clip:
    """A piece of a file, placed in time, as a sound strip is."""

    file: int  # which of the request's files
    track: str  # its name
    one_voice: bool = False  # the track is one speaker's, as any is if another holds speech too
    start_s: float = 0.0  # when it comes in
    skip_s: float = 0.0  # how much of the file's start is cut off
    length_s: float | None = None  # None plays it to its end
    volume: float = 1.0


@dataclass(frozen=True)
class Soundtrack:
    """Sound, subtitle or RTTM files, and where they play."""

    names: tuple[str, ...]  # only labels, and hints at the format
    contents: tuple[bytes, ...]
    clips: tuple[Clip, ...]
    speakers: int | None = None  # how many voices the mixed track has; None finds out
    most_speakers: int = MAX_SPEAKERS  # when finding out
    may_download: bool = True  # the speech model, if the backend does not have it yet


@dataclass(frozen=True)
class Speech:
    """What was heard."""

    speakers: tuple[str, ...]  # named tracks first, then other voices as they first speak
    talk: Talk
    length_s: float  # when the sound ends
    notes: tuple[str, ...] = ()
    made_by: dict[str, str] = field(default_factory=dict)


def is_transcript(name: str) -> bool:
    return name.lower().endswith(TRANSCRIPT_SUFFIXES)


def track_names(paths: Sequence[PurePath]) -> list[str]:
    """Each file's stem, or its folder's name where stems are alike, or else a number as well."""
    for names in ([path.stem for path in paths], [path.parent.name for path in paths]):
        if len({name.casefold() for name in names if name}) == len(paths):
            return names
    return [f"{path.stem}-{number}" for number, path in enumerate(paths, 1)]


def clips_of(paths: Sequence[PurePath]) -> tuple[Clip, ...]:
    """Whole files that start together. Several of one kind, sound or text, are a speaker each."""
    clips: list[Clip] = []
    for kind in (False, True):
        files = [file for file, path in enumerate(paths) if is_transcript(path.name) == kind]
        names = track_names([paths[file] for file in files])
        clips += (Clip(*each, len(files) > 1) for each in zip(files, names, strict=True))
    return tuple(sorted(clips, key=lambda clip: clip.file))
