"""`gazesmith.anonymize_gaze`: a fresh persona performs a recording's attention."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
from scipy.ndimage import gaussian_filter1d

from gazesmith.core.errors import GazesmithError
from gazesmith.gaze.angles import head_rotation
from gazesmith.gaze.gaps import is_recording
from gazesmith.gaze.plausible import screened
from gazesmith.gaze.read import read_path
from gazesmith.gaze.signals import HEAD
from gazesmith.gaze.track import Array, GazeTrack, Mask, interpolate
from gazesmith.motion.body.binocular import EYE_ANGLES
from gazesmith.motion.chance import Chance
from gazesmith.motion.intent import Intent
from gazesmith.motion.perform import perform
from gazesmith.motion.plan.style import Blinks, Style
from gazesmith.motion.profile.habits import TYPICAL
from gazesmith.motion.profile.persona import fresh_persona
from gazesmith.motion.profile.store import Profile
from gazesmith.privacy.attention import LOST_S, attention_of, has_head, within
from gazesmith.privacy.scan_habits import ScanHabits
from gazesmith.privacy.scanpath import LINE_STEP_S, eye_line

LONGEST_S = 4 * 3600.0
MOST_ROWS = 30_000_000
KEYS_RATE_HZ = 250.0  # for a curve whose times keep no beat
PIECE_S, OVERLAP_S = 120.0, 3.0  # performed at once. Randomness is keyed by time, so pieces join.
EYE_REACH_DEG = (-40.0, 40.0, -40.0, 30.0)
BODY_SLACK_DEG, BODY_TURN_S = 40.0, 0.8  # the body comes round to a look that is further aside


@dataclass(frozen=True)
class _Stranger:
    """The persona, and what else a recording shows of a person."""

    profile: Profile
    scanning: ScanHabits
    style: Style
    pupil_scale: float
    vergence_deg: float  # as a tracker that was calibrated on the target reports it

    @classmethod
    def of(cls, seed: int, random: np.random.Generator) -> Self:
        profile = fresh_persona(seed)
        pupil, vergence = Chance(int(seed)).normal("eyes", np.arange(2)).clip(-2, 2).tolist()
        # A style's rate is scaled by the root of the profile's, which makes it the persona's own.
        per_minute = 1.3 * np.sqrt(profile.habits.blink_rate_per_min * TYPICAL.blink_rate_per_min)
        style = Style(blinks=Blinks(per_minute=float(per_minute), partial=0.15, on_shifts=0.2))
        scanning = ScanHabits.of(profile.habits, int(seed), random)
        return cls(profile, scanning, style, float(np.exp(0.15 * pupil)), 0.3 + 0.25 * vergence)


def anonymize_gaze(
    recording: GazeTrack | str | os.PathLike[str],
    *,
    seed: int,
    take_seed: int | None = None,
    device: str = "auto",
    progress: Callable[[float], None] | None = None,
) -> GazeTrack:
    """The same regions at about the same times, looked at by someone who does not exist.

    `recording` is a track or its file, up to four hours long. `seed` picks the persona: give each
    participant another. Every other draw is keyed by the recording's own samples and `take_seed`,
    so a seed that is guessed undoes nothing.

    The result starts at 0 s, and has the recording's rate and length. Its fixations, saccades,
    `blink` and `pupil_mm` are the persona's, and so are two eyes and a head where the recording has
    them. With a head, what is kept is the direction of gaze in the world. Gaps of over a second
    stay lost (NaN).
    """
    track = screened(recording) if isinstance(recording, GazeTrack) else read_path(Path(recording))
    check_length(track)
    time_s = _even_times_s(track)
    made, lost = perform_attention(track, time_s, seed, take_seed, device, progress)
    notes = [f"Gaps of over {LOST_S:g} s stay lost, to the nearest half second."] * int(lost.any())
    if has_head(track):
        notes.append(
            "The head is the persona's: what is kept is where head and eyes point together."
        )
    return replace(
        made,
        gaze_deg=np.where(lost[:, None], np.nan, made.gaze_deg),
        columns={name: np.where(lost, np.nan, values) for name, values in made.columns.items()},
        notes=tuple(notes),
    )


def check_length(track: GazeTrack) -> None:
    if not track.seen.any():
        raise GazesmithError("It has no samples with both angles. Export it again with gaze.")
    if (span_s := track.time_s[-1] - track.time_s[0]) > LONGEST_S:
        raise GazesmithError(
            f"It spans {span_s / 3600:.3g} hours, and the limit is four. "
            "Check that its times are in seconds, or split it."
        )


def perform_attention(
    track: GazeTrack,
    time_s: Array,
    seed: int,
    take_seed: int | None,
    device: str,
    progress: Callable[[float], None] | None = None,
) -> tuple[GazeTrack, Mask]:
    """The persona at these times from the track's start, and at which of them it only guesses."""
    # Without the original, nobody can make these draws again and take them off.
    secret = hashlib.sha256(track.gaze_deg[track.seen].data)
    secret.update(f"{seed} {take_seed}".encode())
    random = np.random.default_rng(int.from_bytes(secret.digest()))
    stranger, attention = _Stranger.of(seed, random), attention_of(track)
    line_deg = eye_line(attention, stranger.scanning, random)
    has_two_eyes = set(EYE_ANGLES) <= track.columns.keys()
    body_deg = _body_yaw_deg(line_deg[:, 0]) if has_head(track) else None

    names = ["blink", "pupil_mm", *EYE_ANGLES * has_two_eyes, *HEAD * (body_deg is not None)]
    gaze_deg, columns = np.empty((len(time_s), 2)), {name: np.empty(len(time_s)) for name in names}
    performance_seed = int(random.integers(2**31))
    _, firsts = np.unique(time_s // PIECE_S, return_index=True)
    for done, rows in enumerate(np.split(np.arange(len(time_s)), firsts[1:])):
        at_s = time_s[rows]
        performance = perform(
            _intent(line_deg, body_deg, stranger.vergence_deg, at_s[0], at_s[-1]),
            stranger.profile,
            stranger.style,
            signal="tracker",
            seed=performance_seed,
            device=device,
            progress=partial(_report, progress, done, len(firsts)),
        )
        gaze_deg[rows] = interpolate(at_s, performance.time_s, performance.gaze_deg)
        for name in names:
            columns[name][rows] = np.interp(at_s, performance.time_s, performance.channels[name])

    columns["pupil_mm"] *= stranger.pupil_scale
    if body_deg is not None:
        turned_deg = np.interp(time_s, np.arange(len(body_deg)) * LINE_STEP_S, body_deg)
        columns[HEAD[0]] = (columns[HEAD[0]] + turned_deg + 180) % 360 - 180
    origins = dict.fromkeys(("x_deg", "y_deg", *names), "invented")
    made = GazeTrack(
        time_s, gaze_deg, columns=columns, made_by=performance.made_by, origins=origins
    )
    return made, within(time_s, attention.lost_s)


def _report(progress: Callable[[float], None] | None, done: int, pieces: int, part: float) -> None:
    if progress:
        progress((done + part) / pieces)


def _even_times_s(track: GazeTrack) -> Array:
    """The track's span at its rate, without its clock's jitter. A pause still has no rows."""
    given_s = track.time_s - track.time_s[0]
    if len(given_s) < 2:
        return given_s
    steps_s = np.diff(given_s)
    has_beat = is_recording(track) or np.ptp(steps_s) < 0.1 * steps_s.min()
    rate_hz = track.rate_hz if has_beat else KEYS_RATE_HZ
    if (steps := max(round(given_s[-1] * rate_hz), 1)) > MOST_ROWS:
        raise GazesmithError("With its gaps it is over 30 million samples. Split it at a pause.")
    time_s = np.linspace(0, given_s[-1], steps + 1)
    pauses = np.flatnonzero(steps_s > LOST_S + 1 / rate_hz) if has_beat else np.empty(0, int)
    # Whole seconds, so that the rows do not tell when a blink began it.
    ends_s = np.column_stack([np.ceil(given_s[pauses]), np.floor(given_s[pauses + 1])])
    return time_s[~within(time_s, ends_s + np.array([0.5, -0.5]) / rate_hz)]


def _body_yaw_deg(yaw_deg: Array) -> Array:
    """A wearer may turn right round, which no neck does. It is made from the eye line alone."""
    first_deg = float(np.median(yaw_deg[: round(10 / LINE_STEP_S)]))
    facing_deg, faced = BODY_SLACK_DEG * round(first_deg / BODY_SLACK_DEG), []
    for aim_deg in yaw_deg.tolist():
        facing_deg = min(max(facing_deg, aim_deg - BODY_SLACK_DEG), aim_deg + BODY_SLACK_DEG)
        faced.append(facing_deg)
    return gaussian_filter1d(faced, BODY_TURN_S / LINE_STEP_S, mode="nearest")


def _intent(
    line_deg: Array, body_deg: Array | None, vergence_deg: float, start_s: float, stop_s: float
) -> Intent:
    """For one piece of the eye line, with a little on either side."""
    first, last = (
        round((start_s - OVERLAP_S) / LINE_STEP_S),
        round((stop_s + OVERLAP_S) / LINE_STEP_S),
    )
    ticks = np.arange(max(first, 0), min(last, len(line_deg)))
    apart_deg = np.tile([[vergence_deg / 2, 0], [-vergence_deg / 2, 0]], (len(ticks), 1, 1))
    intent = Intent(ticks * LINE_STEP_S, line_deg[ticks], apart_deg=apart_deg)
    if body_deg is None:
        return intent
    turn_deg = np.outer(body_deg[ticks], (1, 0, 0))
    return replace(
        intent,
        gaze_deg=intent.gaze_deg - turn_deg[:, :2],
        head=head_rotation(turn_deg),
        limits_deg=EYE_REACH_DEG,
        dials={"head": np.ones(len(ticks))},
    )
