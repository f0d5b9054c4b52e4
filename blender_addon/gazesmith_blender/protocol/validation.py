"""What a well-formed shot or take is. Both ends check, so neither has to trust the other."""

import numpy as np

from ..core.errors import AddonError
from .dialogue import MAX_CLIPS, MAX_SPEAKERS, Soundtrack, Talk
from .performance import (
    AMOUNT_NAMES,
    HEAD_CHANNELS,
    MOODS,
    RANGE_KINDS,
    SIGNALS,
    Array,
    Curve,
    Event,
    Range,
    Shot,
    Take,
)

MAX_SPAN_S = 3600.0
MAX_SAMPLES = 1_000_000
MAX_EDITS = 20_000
MAX_TEXT_CHARACTERS = 8_000_000
MAX_SEED = 2**31 - 1
MAX_EVENT_S = 60.0
MAX_REPEATS = 8
MAX_TARGETS = 64

_MAX_TIME_S = 1e7
_MAX_DISTANCE = 1e12
_MAX_VALUE = 1e7
_BANNED_KINDS = ("dart", "blink")
_EDITABLE_KINDS = (*_BANNED_KINDS, "nod", "beat")
_EVENT_KINDS = ("shift", "microsaccade", *_EDITABLE_KINDS)


class ProtocolError(AddonError):
    """A message that breaks the wire format."""


def check_shot(shot: Shot) -> None:
    """Raise ProtocolError, naming the field, unless the backend can perform this shot."""
    count = _check_times("time_s", shot.time_s)
    _check_times("key_time_s", shot.key_time_s)
    span_s = np.ptp([*shot.time_s[[0, -1]], *shot.key_time_s[[0, -1]]])
    if span_s > MAX_SPAN_S:
        raise ProtocolError(
            f"The shot spans {span_s / 60:.1f} minutes, and the limit is {MAX_SPAN_S / 60:.0f}. "
            "Use a shorter frame range."
        )

    gaps = np.isnan(shot.eyes_deg)
    _check_array("eyes_deg", np.where(gaps, 0.0, shot.eyes_deg), (count, 2, 2), -360, 360)
    if gaps.any(axis=2).all():
        raise ProtocolError(
            "The eyes have no direction on any frame. Check what drives them for invalid values."
        )
    _check_array("head_wxyz", shot.head_wxyz, (count, 4), -1.01, 1.01)
    _check_array("distance_m", shot.distance_m, (count,), 1e-9, _MAX_DISTANCE)
    _check_array("partner_deg", shot.partner_deg, (count, 3, 2), -360, 360)
    _check_array("brightness", shot.brightness, (count,), 0, 1)
    _check_array("arousal", shot.arousal, (count,), 0, 1)
    if shot.head_wxyz is not None:
        _check_range("The length of head_wxyz", np.linalg.norm(shot.head_wxyz, axis=1), 0.99, 1.01)
    if shot.recorded:
        _check_recorded(shot.recorded.closure, shot.recorded.pupil_mm, count)
    if shot.curve:
        check_curve(shot.curve)
    for name, values in shot.amounts.items():
        _check_choice("An amount", name, AMOUNT_NAMES)
        _check_array(f"The amount {name}", values, (count,), 0, 1 if name == "head" else 4)
    _check_array("neck_deg", shot.neck_deg, (count, 2), -180, 180)
    _check_array("keyed", shot.keyed, (count,), 0, 1)
    _check_range("The number of targets", len(shot.targets), 0, MAX_TARGETS)
    for target in shot.targets.values():
        _check_array("A target's face_deg", target.face_deg, (count, 3, 2), -360, 360)
        _check_array("A target's distance_m", target.distance_m, (count,), 1e-9, _MAX_DISTANCE)

    _check_range("fps", shot.fps, 0.01, 10_000)
    _check_range("eye_separation_m", shot.eye_separation_m, 0, _MAX_DISTANCE)
    _check_limits("limits_deg", shot.limits_deg)
    _check_limits("head_limits_deg", shot.head_limits_deg)
    if not 0 <= shot.seed <= MAX_SEED:
        raise ProtocolError(f"seed must be from 0 to {MAX_SEED}.")
    _check_choice("signal", shot.signal, SIGNALS)
    for name, text, limit in (
        ("persona", shot.persona, 200),
        ("style", shot.style, 200),
        ("profile_json", shot.profile_json, MAX_TEXT_CHARACTERS),
        ("style_toml", shot.style_toml, MAX_TEXT_CHARACTERS),
    ):
        if len(text) > limit:
            raise ProtocolError(f"{name} is longer than the limit of {limit:,} characters.")
    _check_edits(shot)
    if shot.part:
        check_talk(shot.part.talk)


def check_take(take: Take) -> None:
    """Raise ProtocolError unless this take is safe to key."""
    count = _check_times("time_s", take.time_s)
    _check_array("eyes_deg", take.eyes_deg, (count, 2, 3), -360, 360)
    _check_array("blink", take.blink, (count,), 0, 1)
    _check_array("lids_deg", take.lids_deg, (count, 2), -360, 360)
    _check_array("pupil_mm", take.pupil_mm, (count,), 0, 20)
    _check_array("eye_blinks", take.eye_blinks, (count, 2), 0, 1)
    _check_array("nearness", take.nearness, (count,), 0, 1)
    if take.nearness is not None and not take.channels.keys() >= set(HEAD_CHANNELS):
        raise ProtocolError(f"A take with nearness must have {', '.join(HEAD_CHANNELS)}.")
    for name, values in take.channels.items():
        _check_array(name[:40], values, (count,), -_MAX_VALUE, _MAX_VALUE)
    for event in take.events:
        _check_event(event, _EVENT_KINDS, MAX_SPAN_S)


def check_curve(curve: Curve) -> None:
    """Raise ProtocolError unless a shot can follow this curve."""
    count = _check_times("time_s", curve.time_s)
    _check_range("The curve's length in seconds", float(np.ptp(curve.time_s)), 0, MAX_SPAN_S)
    _check_array("gaze_deg", curve.gaze_deg, (count, 2), -360, 360)
    _check_array("vergence_deg", curve.vergence_deg, (count,), -90, 90)
    _check_array("head_deg", curve.head_deg, (count, 3), -_MAX_VALUE, _MAX_VALUE)
    _check_recorded(curve.closure, curve.pupil_mm, count)


def check_talk(talk: Talk) -> None:
    """Raise ProtocolError unless a character can act in this dialogue."""
    for name, each in vars(talk).items():
        _check_range(f"The number of {name}", len(each), 0, MAX_EDITS)
    spans_s = np.reshape([(turn.start_s, turn.end_s) for turn in talk.turns], (-1, 2))
    times_s = [*spans_s.flat, *talk.pauses_s, *(stress.time_s for stress in talk.stresses)]
    _check_range("A time in the dialogue", np.array(times_s), -_MAX_TIME_S, _MAX_TIME_S)
    _check_range("A turn's length in seconds", np.diff(spans_s), 0, MAX_SPAN_S)
    _check_range("A stress's strength", np.array([each.strength for each in talk.stresses]), 0, 1)


def check_soundtrack(soundtrack: Soundtrack) -> None:
    """Raise ProtocolError unless the backend can lay these clips out."""
    _check_range("The number of clips", len(soundtrack.clips), 1, MAX_CLIPS)
    if len(soundtrack.names) != len(soundtrack.contents):
        raise ProtocolError("names and contents must have an item for each file.")
    counts = soundtrack.most_speakers, 1 if soundtrack.speakers is None else soundtrack.speakers
    if not all(1 <= count <= MAX_SPEAKERS for count in counts):
        raise ProtocolError(f"A dialogue can have from 1 to {MAX_SPEAKERS} speakers.")
    for clip in soundtrack.clips:
        if not 0 <= clip.file < len(soundtrack.names):
            raise ProtocolError("A clip's file must be the number of one of the files, from 0.")
        times_s = np.array([clip.start_s, clip.skip_s, clip.length_s or 0.0])
        _check_range("A clip's time in seconds", times_s, 0, MAX_SPAN_S)
        _check_range("A clip's volume", clip.volume, 0, 100)


def _check_recorded(closure: Array | None, pupil_mm: Array | None, count: int) -> None:
    if closure is not None:
        _check_array("closure", np.where(np.isnan(closure), 0.0, closure), (count, 2), 0, 1)
    _check_array("pupil_mm", pupil_mm, (count,), 0, 20)


def _check_limits(name: str, limits_deg: tuple[float, float, float, float]) -> None:
    _check_range(name, np.array(limits_deg), -180, 180)
    left, right, down, up = limits_deg
    if left > right or down > up:
        raise ProtocolError(f"{name} must be the lowest and highest x, then the same for y.")


def _check_edits(shot: Shot) -> None:
    cuts_s = shot.cuts_s or ()
    events, ranges = shot.added + shot.cues.events, shot.ranges + shot.cues.ranges
    if sum(map(len, (events, ranges, shot.removed, shot.bans, cuts_s))) > MAX_EDITS:
        raise ProtocolError(f"A shot can have at most {MAX_EDITS:,} edits. Split it into ranges.")
    _check_range("cuts_s", np.array(cuts_s), -_MAX_TIME_S, _MAX_TIME_S)
    for event in events:
        _check_event(event, _EDITABLE_KINDS, MAX_EVENT_S)
        if event.target:
            _check_target(event.target, shot)
    for note in ranges:
        _check_note(note, shot)
    for ban in shot.bans:
        _check_choice("A ban's kind", ban.kind, _BANNED_KINDS)
        _check_range("A ban's start_s", ban.start_s, -_MAX_TIME_S, _MAX_TIME_S)
        _check_range("A ban's end_s", ban.end_s, ban.start_s, _MAX_TIME_S)


def _check_note(note: Range, shot: Shot) -> None:
    _check_choice("A range's kind", note.kind, RANGE_KINDS)
    _check_range("A range's start_s", note.start_s, -_MAX_TIME_S, _MAX_TIME_S)
    if note.end_s is not None:
        _check_range("A range's end_s", note.end_s, note.start_s, _MAX_TIME_S)
    _check_range("A range's amount", note.amount, 0, 2)
    _check_range("A range's blend_s", note.blend_s, 0, MAX_EVENT_S)
    _check_range("The length of a range's name", len(note.name), 0, 200)
    if note.kind == "mood":
        _check_choice("A mood", note.name, MOODS)
    if note.kind == "target":
        _check_target(note.name, shot)


def _check_target(name: str, shot: Shot) -> None:
    if name not in shot.targets:
        raise ProtocolError(f"A note looks at {name[:40]!r}, which is not among the targets.")


def _check_event(event: Event, kinds: tuple[str, ...], max_duration_s: float) -> None:
    _check_choice("An event's kind", event.kind, kinds)
    for name, value, low, high in (
        ("time_s", event.time_s, -_MAX_TIME_S, _MAX_TIME_S),
        ("duration_s", event.duration_s, 0, max_duration_s),
        ("x_deg", event.x_deg, -360, 360),
        ("y_deg", event.y_deg, -360, 360),
        ("closure", event.closure, 0, 1),
        ("count", event.count, 1, MAX_REPEATS),
    ):
        # A take holds thousands of events, and numpy is slow on single numbers.
        if not low <= value <= high:
            _check_range(f"A {event.kind}'s {name}", value, low, high)


def _check_times(name: str, time_s: Array) -> int:
    if time_s.size == 0:
        raise ProtocolError(f"{name} is empty. Use a frame range with at least one frame.")
    if time_s.size > MAX_SAMPLES:
        raise ProtocolError(
            f"{name} has {time_s.size:,} samples, and the limit is {MAX_SAMPLES:,}. "
            "Use a shorter frame range or fewer keys a frame."
        )
    _check_array(name, time_s, (time_s.size,), -_MAX_TIME_S, _MAX_TIME_S)
    if (np.diff(time_s) <= 0).any():
        raise ProtocolError(f"{name} must rise from each sample to the next.")
    return time_s.size


def _check_array(
    name: str, values: Array | None, shape: tuple[int, ...], low: float, high: float
) -> None:
    if values is None:  # an optional field
        return
    if values.shape != shape:
        raise ProtocolError(f"{name} has the shape {values.shape}, and must have {shape}.")
    _check_range(name, values, low, high)


def _check_range(name: str, values: Array | float, low: float, high: float) -> None:
    flat = np.ravel(values)
    outside = flat[~((flat >= low) & (flat <= high))]
    if outside.size:
        raise ProtocolError(f"{name} must be from {low:g} to {high:g}, not {outside[0]:g}.")


def _check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ProtocolError(f"{name} must be one of {', '.join(choices)}, not {value[:40]!r}.")
