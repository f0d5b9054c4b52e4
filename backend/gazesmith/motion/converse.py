"""`gazesmith.converse`: a dialogue in, each speaker's gaze, blinks and head out."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from gazesmith.core.errors import GazesmithError
from gazesmith.gaze.signals import HEAD
from gazesmith.gaze.track import Array, GazeTrack, interpolate, runs
from gazesmith.motion.enrich import RATES_HZ, track_of
from gazesmith.motion.intent import Intent
from gazesmith.motion.perform import perform
from gazesmith.motion.plan.dialogue import with_dialogue
from gazesmith.motion.plan.style import DEFAULT_STYLE, load_style
from gazesmith.motion.profile.store import Profile, load_profile, persona_names
from gazesmith.speech.hear import hear
from gazesmith_blender.protocol.dialogue import Part, Speech, clips_of
from gazesmith_blender.protocol.floor import attention
from gazesmith_blender.protocol.performance import Notes, Range, Target

File = str | os.PathLike[str]
Choice = TypeVar("Choice")

FACE_DEG = np.array([[-1.2, 0.0], [1.2, 0.0], [0.0, -2.6]])  # two eyes and a mouth, 1.5 m away
CONTACT_DEG = 5.0  # from between a partner's eyes: about as far as their face reaches
PASSING_S = 0.12  # a shift from one face to another may cross a third
EYE_LIMITS_DEG = (-45.0, 45.0, -40.0, 30.0)
_INTENT_HZ = 60
_HEARING_SHARE = 0.3  # of the progress


@dataclass(frozen=True)
class Conversation:
    """An acted dialogue."""

    tracks: dict[str, GazeTrack]  # by speaker
    turns: tuple[tuple[str, float, float], ...]  # who speaks, from when and until when, in seconds
    notes: tuple[str, ...]  # on what was assumed


def converse(
    audio: File | Sequence[File],
    *,
    speakers: int | None = None,
    profile: Profile | File | Sequence[Profile | File] | None = None,
    style: File | Sequence[File] = DEFAULT_STYLE,
    head: float = 1.0,
    signal: str = "eye",
    rate_hz: float = 1000.0,
    seed: int = 0,
    device: str = "auto",
    progress: Callable[[float], None] | None = None,
) -> Conversation:
    """Act a dialogue of up to six speakers, who sit round a table.

    `audio` is a sound file for each speaker, or one mixed track. An RTTM or subtitle file gives the
    turns in its place, or beside it. `speakers` is their number, if you know it. `profile` and
    `style` are one for all or one each, and by default each speaker has another persona. The rest
    is as for `enrich`. Each track has `blink`, the head's columns, `speaking` and `contact`.
    """
    paths, tell = [Path(each) for each in _listed(audio)], progress or (lambda fraction: None)
    _check(paths, head, rate_hz)
    profiles = [p if isinstance(p, Profile) else load_profile(p) for p in _listed(profile or ())]
    styles = [load_style(each) for each in _listed(style)]
    speech = hear(
        paths, clips_of(paths), speakers, progress=lambda done: tell(_HEARING_SHARE * done)
    )

    count, tracks = len(speech.speakers), {}
    profiles = profiles or [load_profile(name) for name in persona_names()[:count]]
    parts = zip(_each(profiles, speech, "profiles"), _each(styles, speech, "styles"), strict=True)
    for me, (own_profile, own_style) in enumerate(parts):

        def show(done: float, me: int = me) -> None:
            tell(_HEARING_SHARE + (1 - _HEARING_SHARE) * (me + done) / count)

        own_seed = seed + me if seed + me < 2**31 else me
        intent = _seated(speech, me, head, own_seed)
        intent = with_dialogue(intent, Part(speech.talk, me), own_style, own_seed)
        performance = perform(
            replace(intent, fps=rate_hz), own_profile, own_style, signal=signal, seed=own_seed,
            device=device, progress=show,
        )  # fmt: skip
        track = track_of(performance, GazeTrack(intent.time_s, intent.gaze_deg), rate_hz)
        sight_deg = interpolate(track.time_s, performance.time_s, performance.sight_deg)
        tracks[speech.speakers[me]] = _labelled(track, sight_deg, speech, me)
    turns = [(speech.speakers[t.speaker], t.start_s, t.end_s) for t in speech.talk.turns]
    return Conversation(tracks, tuple(turns), speech.notes)


def bearings_deg(me: int, count: int) -> dict[int, float]:
    """To each of the others, who follow one another clockwise. One alone has a listener ahead."""
    seats = max(count, 2)
    return {(me + step) % seats: 180 * step / seats - 90 for step in range(1, seats)}


def _seated(speech: Speech, me: int, head: float, seed: int) -> Intent:
    """Facing the middle of the table, and attending to each of the others in turn."""
    time_s = np.linspace(0, speech.length_s, int(speech.length_s * _INTENT_HZ) + 2)
    others = bearings_deg(me, len(speech.speakers))
    looks = attention(speech.talk.turns, me, sorted(others), seed)
    return Intent(
        time_s,
        np.zeros((len(time_s), 2)),
        limits_deg=EYE_LIMITS_DEG,
        dials={"head": np.full(len(time_s), head)},
        cues=Notes(tuple(Range("target", *look.span_s, str(look.at)) for look in looks)),
        targets={
            str(other): Target(
                np.broadcast_to(FACE_DEG + np.array([x_deg, 0]), (len(time_s), 3, 2))
            )
            for other, x_deg in others.items()
        },
    )


def _labelled(track: GazeTrack, sight_deg: Array, speech: Speech, me: int) -> GazeTrack:
    speaking, contact = np.zeros((2, len(track.time_s)))
    for turn in (each for each in speech.talk.turns if each.speaker == me):
        speaking[slice(*np.searchsorted(track.time_s, (turn.start_s, turn.end_s)))] = 1
    for x_deg in bearings_deg(me, len(speech.speakers)).values():
        contact[np.hypot(sight_deg[:, 0] - x_deg, sight_deg[:, 1]) < CONTACT_DEG] = 1
    for start, stop in runs(contact > 0):
        contact[start:stop] = (stop - start) / track.rate_hz >= PASSING_S
    still = {name: np.zeros(len(speaking)) for name in HEAD if name not in track.columns}
    return replace(
        track,
        columns=track.columns | still | {"speaking": speaking, "contact": contact},
        made_by=track.made_by | speech.made_by,
        origins=dict.fromkeys((*track.origins, *still, "contact"), "invented")
        | {"speaking": "derived"},
    )


def _check(paths: list[Path], head: float, rate_hz: float) -> None:
    if not paths:
        raise GazesmithError("There is no dialogue. Give a sound file, subtitles or an RTTM file.")
    if not 0 <= head <= 1:
        raise GazesmithError(f"The head's amount is {head:g}. Give one from 0 to 1.")
    if not RATES_HZ[0] <= rate_hz <= RATES_HZ[1]:
        raise GazesmithError(f"The rate is {rate_hz:g} Hz. Give one from 1 to 2000.")


def _listed(given: object) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def _each(chosen: list[Choice], speech: Speech, what: str) -> list[Choice]:
    count = len(speech.speakers)
    if len(chosen) not in (1, count):
        raise GazesmithError(
            f"There are {len(chosen)} {what} for {count} speakers ({', '.join(speech.speakers)}). "
            "Give one for all, or one for each."
        )
    return chosen * (count // len(chosen))
