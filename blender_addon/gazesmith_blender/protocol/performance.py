"""What the add-on and the backend both speak of: a shot, its notes, its take and a curve.

Directions are lines of sight in the head's frame, in degrees and in Fick order: x turns to the
looker's own right, then y turns up. The head's axes are +X right, +Y forward and +Z up. Torsion is
the Fick roll about the line of sight, positive clockwise as the looker sees it, so an eye's
rotation is Rz(-x) @ Rx(y) @ Ry(torsion). Pairs of eyes are ordered left, right. Times are
seconds on the take's own clock, so that a moment draws the same random numbers in every request.

In a shot, "the head" is the head as the animator has it, before any turn that the Head amount adds.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from .dialogue import Part

PROTOCOL_VERSION = 1

Array = NDArray[np.float64]

# One that a shot leaves out is 1, but for "head", which is 0 and goes no higher than 1.
AMOUNT_NAMES = ("darts", "micro", "blinks", "lid_follow", "pupils", "head")
RANGE_KINDS = ("style", "mood", "target", "contact", "speaking")
MOODS = ("nervous", "calm", "focused", "distracted")
SIGNALS = ("tracker", "eye")
DRAWN_PERSONA = "crowd_"  # and then a seed: a persona that is drawn, and not shipped
REST_PUPIL_MM = 4.0
HEAD_LIMITS_DEG = (-70.0, 70.0, -40.0, 40.0)  # yaw, yaw, pitch, pitch
HEAD_CHANNELS = ("head_yaw_deg", "head_pitch_deg", "head_roll_deg")
HEAD_REACHES_FROM = 0.25  # from this amount up, the head turns as far as the eyes need it to


def head_room_deg(limits_deg: tuple[float, float, float, float], neck_deg: Array) -> Array:
    """The least and the most yaw and pitch, (2, N, 2), that a head so turned can add."""
    low_deg, high_deg = np.reshape(limits_deg, (2, 2)).T[:, None] - neck_deg
    return np.stack([np.minimum(low_deg, 0), np.maximum(high_deg, 0)])


@dataclass(frozen=True)
class Event:
    """One thing that the eyes or the head do. A glance is a dart whose place and stay are given.

    A nod or a beat starts at `time_s`, turns the head by `x_deg` and `y_deg`, and comes back, all
    within `duration_s`. A beat is the quick accent on a stressed word.
    """

    kind: str  # "shift", "dart", "microsaccade", "blink", "nod" or "beat"
    id: str  # the same in every request with this seed and style
    time_s: float  # a saccade's middle, or the moment when a blink is most closed
    duration_s: float = 0.0  # for a dart, how long it stays away; if added, 0 leaves it to us
    x_deg: float = 0.0  # a dart's place beside the eye line, or another saccade's step;
    y_deg: float = 0.0  # an added dart with both at 0 leaves its place to the seed
    closure: float = 1.0  # for a blink: 1 is shut
    count: int = 1  # of blinks or nods in a row: 2 is a double blink
    target: str = ""  # for a dart: one of the shot's targets, in place of x_deg and y_deg


@dataclass(frozen=True)
class Range:
    """A note on a stretch of time. Of two of one kind, the later in the list wins.

    "style" plays the shipped style `name`. "mood" scales the rates of darts and blinks as the mood
    `name` does. "target" looks at the shot's target `name`. "contact" keeps the style's darts on
    the face, or with the name "eyes" on the eyes. "speaking" says that the character talks.
    """

    kind: str
    start_s: float
    end_s: float | None = None  # None goes on to the end
    name: str = ""
    amount: float = 1.0  # of a mood: 0 to 2
    blend_s: float = 0.5  # a style or a mood fades in and out over this long, inside the range


@dataclass(frozen=True)
class Notes:
    """What a director could ask of one character."""

    ranges: tuple[Range, ...] = ()
    events: tuple[Event, ...] = ()


@dataclass(frozen=True)
class Target:
    """Something to look at, at a shot's N times."""

    face_deg: Array  # (N, 3, 2): towards its eyes and its mouth; a thing has one point thrice
    distance_m: Array | None = None  # (N,)


@dataclass(frozen=True)
class Ban:
    """A range in which the backend makes no darts, or no blinks, of its own."""

    kind: str  # "dart" or "blink"
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Curve:
    """A recording, read and made ready to follow. None is for what it does not hold."""

    time_s: Array  # (N,), rising; from 0 in a reply
    gaze_deg: Array  # (N, 2)
    vergence_deg: Array | None = None  # (N,): the left eye's x less the right's
    closure: Array | None = None  # (N, 2): each lid, 0 to 1. Where NaN, the style blinks.
    pupil_mm: Array | None = None  # (N,)
    head_deg: Array | None = None  # (N, 3): yaw, pitch and roll, which turn as an eye's angles do
    notes: tuple[str, ...] = ()  # on what was mended or assumed
    is_filmed: bool = False  # a face video's: measured however smooth, and zero faces the lens


@dataclass(frozen=True)
class Recorded:
    """Says that a shot's own `eyes_deg` is a recording, and adds the rest of it."""

    closure: Array | None = None  # (N, 2), as in a curve
    pupil_mm: Array | None = None  # (N,)


@dataclass(frozen=True)
class Shot:
    """What the animator made, sampled at N times, and how it is to be performed."""

    time_s: Array  # (N,), rising
    eyes_deg: Array  # (N, 2, 2): eye, then x and y
    key_time_s: Array  # (M,), rising: when the performance is wanted
    fps: float  # blinks shut on a whole frame
    head_wxyz: Array | None = None  # (N, 4): the head's frame in the world
    distance_m: Array | None = None  # (N,): sets vergence; None keeps that of eyes_deg
    eye_separation_m: float = 0.063  # in the same units as distance_m
    partner_deg: Array | None = None  # (N, 3, 2): towards another face's eyes and its mouth
    idle: bool = False  # nothing drives the eyes, so the character looks about
    limits_deg: tuple[float, float, float, float] = (-45.0, 45.0, -40.0, 30.0)  # x, x, y, y
    amounts: dict[str, Array] = field(default_factory=dict)  # AMOUNT_NAMES to (N,), 0 to 4
    brightness: Array | None = None  # (N,): 0 night, 0.5 a room (the default), 1 sunshine
    arousal: Array | None = None  # (N,): 0 calm (the default) to 1
    persona: str = ""  # a shipped or a drawn persona; empty for the default one
    profile_json: str = ""  # the text of a profile file, in place of the persona
    style: str = "natural"  # a shipped style
    style_toml: str = ""  # the text of a style file, in place of the shipped one
    signal: str = "eye"  # or "tracker"
    seed: int = 0
    added: tuple[Event, ...] = ()  # the animator's own events; a move is remove + add
    removed: tuple[str, ...] = ()  # ids of the backend's darts and blinks to leave out
    bans: tuple[Ban, ...] = ()
    recorded: Recorded | None = None
    cuts_s: tuple[float, ...] | None = None  # no dart or blink spans one; None is the two ends
    curve: Curve | None = None  # followed from the first moment, in place of the eyes and the head
    ranges: tuple[Range, ...] = ()  # the animator's own
    cues: Notes = Notes()  # from dialogue: the animator's keys, notes and edits all win over them
    part: Part | None = None  # in a dialogue, from which the backend makes further cues
    targets: dict[str, Target] = field(default_factory=dict)  # by the names that notes use
    keyed: Array | None = None  # (N,): 1 where the animator's keys have the eyes, and no cue may
    head_limits_deg: tuple[float, float, float, float] = HEAD_LIMITS_DEG  # on its body
    neck_deg: Array | None = None  # (N, 2): the head's yaw and pitch on its body, as it is keyed


@dataclass(frozen=True)
class Take:
    """A performance at a shot's M key times."""

    time_s: Array  # (M,)
    eyes_deg: Array  # (M, 2, 3): eye, then x, y and torsion. Absolute, not an offset.
    blink: Array  # (M,): 0 as the animator has the lids, 1 shut
    lids_deg: Array  # (M, 2): how far the upper and lower lids follow gaze; positive is up
    pupil_mm: Array  # (M,): diameter; REST_PUPIL_MM is the pupil as it was modelled
    events: tuple[Event, ...]
    made_by: dict[str, str]  # the backend's version, its models and the device
    eye_blinks: Array | None = None  # (M, 2): for recorded lids; `blink` is then the lesser
    channels: dict[str, Array] = field(default_factory=dict)  # all others, (M,), by CSV name
    # (M,): the eyes' spacing over the distance at which they meet. It is given when the backend has
    # turned the head, by HEAD_CHANNELS, and `eyes_deg` is then in the turned head.
    nearness: Array | None = None
