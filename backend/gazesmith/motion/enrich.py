"""`gazesmith.enrich`: a curve in, a person's version of it out."""

import os
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gazesmith.capture.recording import read_gaze
from gazesmith.core.errors import GazesmithError
from gazesmith.gaze.gaps import is_recording, lost_beyond_blinks, with_gaps
from gazesmith.gaze.plausible import screened
from gazesmith.gaze.signals import HEAD
from gazesmith.gaze.track import RATE_HZ, GazeTrack, interpolate, runs
from gazesmith.motion.body.binocular import EYE_ANGLES
from gazesmith.motion.body.lids import EACH_LID, LID_TURNS
from gazesmith.motion.events import events_of
from gazesmith.motion.intent import Intent
from gazesmith.motion.perform import Performance, perform
from gazesmith.motion.plan.style import load_style
from gazesmith.motion.profile.store import DEFAULT_PERSONA, Profile, load_profile
from gazesmith.motion.recorded import passed_on, read_curve
from gazesmith_blender.protocol.performance import Curve

RATES_HZ = (1.0, 2000.0)
FIRST_COLUMNS = ("blink", "pupil_mm", *EYE_ANGLES)
EYE_LIMITS_DEG = (-55.0, 55.0, -55.0, 45.0)  # how far a person's eyes turn in a head that is free


def enrich(
    curve: GazeTrack | str | os.PathLike[str],
    *,
    profile: Profile | str | os.PathLike[str] | None = None,
    style: str | os.PathLike[str] = "faithful",
    signal: str = "tracker",
    rate_hz: float = 1000.0,
    head: float = 0.0,
    events: bool = False,
    seed: int = 0,
    device: str = "auto",
    progress: Callable[[float], None] | None = None,
) -> GazeTrack:
    """Give a gaze curve the saccades, drift and microsaccades of one person.

    `curve` is a track or its file, at any rate and up to an hour long. `profile` is a profile, its
    file or a persona's name, and `style` a style's name or file. The signal "tracker" is what an
    eye tracker would record; "eye" leaves out its noise and the pupil's wobble. `progress` gets the
    fraction done. The result spans the curve at `rate_hz`, with the columns `blink` and `pupil_mm`.
    Where the curve has its own lids, pupils, two eyes or head, the result keeps those, and its
    `origins` says which. A recording's gaps become blinks, or stay lost (NaN). With `events`, the
    result's `events` lists its fixations, saccades, pursuit and blinks.

    With `head` above 0 (1 is human), the curve is the line of sight in the body's frame, and the
    head takes its share. The result's gaze is then in the head's frame, beside the columns
    `head_yaw_deg`, `head_pitch_deg` and `head_roll_deg`.
    """
    if not RATES_HZ[0] <= rate_hz <= RATES_HZ[1]:
        raise GazesmithError(f"The rate is {rate_hz:g} Hz. Give one from 1 to 2000.")
    if not 0 <= head <= 1:
        raise GazesmithError(f"The head's amount is {head:g}. Give one from 0 to 1.")
    track = screened(curve) if isinstance(curve, GazeTrack) else read_gaze(curve)
    is_named = profile is not None
    if not isinstance(profile, Profile):
        profile = load_profile(DEFAULT_PERSONA if profile is None else profile)
    recording = read_curve(track)
    own_manner = not (is_named and "identity" in profile.learnt)
    intent = replace(Intent.following(recording), fps=rate_hz, own_manner=own_manner)
    if head and recording.head_deg is None:
        amount = np.full(len(intent.time_s), float(head))
        intent = replace(intent, dials={"head": amount}, limits_deg=EYE_LIMITS_DEG)
    performance = perform(
        intent,
        profile,
        load_style(style),
        signal=signal,
        seed=seed,
        device=device,
        progress=progress or (lambda fraction: None),
    )
    made = _result(performance, track, recording, rate_hz)
    if head and recording.head_deg is not None:
        note = "The curve has its own head, which is kept. Drop its head columns to have one made."
        made = replace(made, notes=(*made.notes, note))
    if events:
        dense = made if rate_hz == RATE_HZ else _result(performance, track, recording, RATE_HZ)
        made = replace(made, events=tuple(events_of(performance, dense, track.origins["x_deg"])))
    return made


def _result(performance: Performance, track: GazeTrack, curve: Curve, rate_hz: float) -> GazeTrack:
    made = track_of(performance, track, rate_hz)
    if is_recording(track):
        track = with_gaps(track)  # which also derives blinks from them
        made = _with_losses(made, track, rate_hz)
    return replace(made, origins=made.origins | passed_on(track, curve))


def track_of(performance: Performance, source: GazeTrack, rate_hz: float) -> GazeTrack:
    """The performance over the source's span, with its channels as columns."""
    count = int((source.time_s[-1] - source.time_s[0]) * rate_hz + 1e-3) + 1
    time_s = source.time_s[0] + np.arange(count) / rate_hz
    channels = performance.channels_at(time_s)
    # The lids' turns are for rigs, and two lids are told apart only if the source did so.
    left_out = LID_TURNS if "left_blink" in source.columns else LID_TURNS + EACH_LID
    names = [name for name in (*FIRST_COLUMNS, *channels) if name in channels]
    columns = {name: channels[name] for name in names if name not in left_out}
    return GazeTrack(
        time_s,
        interpolate(time_s, performance.time_s, performance.gaze_deg),
        columns=columns,
        made_by=performance.made_by,
        origins=dict.fromkeys(("x_deg", "y_deg", *columns), "invented"),
    )


def _with_losses(made: GazeTrack, source: GazeTrack, rate_hz: float) -> GazeTrack:
    """Lost wherever the tracker lost the eye, and a blink does not explain it."""
    lost = np.interp(made.time_s, source.time_s, lost_beyond_blinks(source)) > 0.5
    if not lost.any():
        return made
    eye_columns = {
        name: np.where(lost, 0.0 if name.endswith("blink") else np.nan, values)
        for name, values in made.columns.items()
        if name not in HEAD
    }
    note = (
        f"Gaps that are no blinks stay lost: {len(runs(lost)):,}, "
        f"of {lost.sum() / rate_hz:.2f} s in all."
    )
    gaze_deg = np.where(lost[:, None], np.nan, made.gaze_deg)
    return replace(made, gaze_deg=gaze_deg, columns=made.columns | eye_columns, notes=(note,))
