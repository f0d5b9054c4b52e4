"""The movement that replaces a video's: that of its session's recording, if the study has one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.signal import correlate, correlation_lags

from gazesmith.gaze.signals import BLINK_LOSS_S
from gazesmith.gaze.track import Array, GazeTrack, Mask, interpolate
from gazesmith.privacy.anonymize_gaze import check_length, perform_attention

STEP_S = 0.02  # at which two clocks are compared
MOVE_STEPS = 5
MOVE_DEG = 3.0  # larger moves count alike, or one line of text would match any other
BLINK_DEG = 1.5  # what losing the eye counts as, which is all that a steady stare shows
LEAST_CORRELATION = 0.45
LEAST_EVIDENCE = 1.6  # Fisher's z of the correlation, times the root of the seconds shared
SLACK_S = 0.05  # by which a video may outlast its recording
STIFFNESS_DEG = 0.5  # along an axis that moves less, the camera is taken to be upright


@dataclass(frozen=True)
class Session:
    """A recording and its anonymized version, or a video's measured gaze and its replacement."""

    before: GazeTrack
    after: GazeTrack


def replace_video_gaze(
    measured: GazeTrack,
    *,
    seed: int,
    take_seed: int | None = None,
    sessions: Sequence[Session] = (),
    device: str = "auto",
) -> GazeTrack:
    """For each frame: gaze as `measured` has it, `blink` and `pupil_scale`. None of it is lost.

    The movement itself tells which of the participant's `sessions` the video was filmed in, and
    when. Frames that none covers are performed from the video's own attention.
    """
    if not measured.seen.any():  # someone who looks ahead tells nothing of eyes that never opened
        measured = GazeTrack(measured.time_s, np.zeros_like(measured.gaze_deg))
    check_length(measured)
    measured = GazeTrack(measured.time_s, measured.gaze_deg)
    time_s = measured.time_s - measured.time_s[0]
    own, _ = perform_attention(measured, time_s, seed, take_seed, device)
    gaze_deg, blink, pupil_scale = own.gaze_deg, own.columns["blink"], _pupil_scale(own)

    matches = [(*find_offset(measured, each.before), each) for each in sessions]
    likeness, offset_s, session = max(matches, key=lambda match: match[0], default=(0, 0, None))
    if session and likeness and session.after.seen.any():
        after, at_s = session.after, time_s + offset_s
        shown = _is_seen(after, at_s)
        x_deg, y_deg, blink[shown], pupil_scale[shown] = (
            _bridged(at_s[shown], after.time_s - after.time_s[0], values)
            for values in (*after.gaze_deg.T, after.columns["blink"], _pupil_scale(after))
        )
        to_camera = _to_camera(measured, session.before, at_s)
        gaze_deg[shown] = _with_ones(np.column_stack([x_deg, y_deg])) @ to_camera
    columns = {"blink": blink, "pupil_scale": pupil_scale}
    origins = own.origins | {"pupil_scale": "invented"}
    return replace(own, time_s=measured.time_s, gaze_deg=gaze_deg, columns=columns, origins=origins)


def find_offset(video: GazeTrack, recording: GazeTrack) -> tuple[float, float]:
    """How alike they move, or 0 if no more than by chance, and how long after it the video starts.

    The camera may be turned or mirrored.
    """
    (turns, losses), (its_turns, its_losses) = _moves(video), _moves(recording)

    def sums(its: Array, own: Array) -> Array:
        return correlate(its, own, method="fft")

    ones, its_ones = np.ones(len(turns)), np.ones(len(its_turns))
    agreement = np.maximum(abs(sums(its_turns, turns)), abs(sums(its_turns, turns.conj())))
    agreement += sums(its_losses, losses)
    power = sums(its_ones, abs(turns) ** 2 + losses**2)
    its_power = sums(abs(its_turns) ** 2 + its_losses**2, ones)
    correlation = agreement / np.sqrt((power + 1e-3) * (its_power + 1e-3))

    shared_s = sums(its_ones, ones) * STEP_S
    evidence = np.arctanh(correlation.clip(0, 0.99)) * np.sqrt(shared_s)
    best = int(np.argmax(evidence * (shared_s > shared_s.max() / 2)))
    is_match = correlation[best] > LEAST_CORRELATION and evidence[best] > LEAST_EVIDENCE
    lag = correlation_lags(len(its_turns), len(turns))[best]
    return float(correlation[best] * is_match), float(lag * STEP_S)


def _moves(track: GazeTrack) -> tuple[Array, Array]:
    """In the MOVE_STEPS before each step: the turn as x + iy, and the loss of the eye."""
    time_s = track.time_s - track.time_s[0]
    at_s = np.arange(-MOVE_STEPS, time_s[-1] / STEP_S + 1) * STEP_S
    places = np.interp(at_s, time_s, track.gaze_deg @ np.array([1, 1j]))
    lost = 1.0 * np.isnan(places)
    turns = np.nan_to_num(places[MOVE_STEPS:] - places[:-MOVE_STEPS])
    turns /= np.hypot(1, abs(turns) / MOVE_DEG)
    return turns, BLINK_DEG * (lost[MOVE_STEPS:] - lost[:-MOVE_STEPS])


def _is_seen(track: GazeTrack, at_s: Array) -> Mask:
    """Whether the track covers each time from its start. A blink that was read as lost counts."""
    time_s = track.time_s - track.time_s[0]
    seen_s = np.concatenate([[-np.inf], time_s[track.seen], [np.inf]])
    after = np.searchsorted(seen_s, at_s)
    is_near = np.minimum(seen_s[after] - at_s, at_s - seen_s[after - 1]) < SLACK_S
    return is_near | (seen_s[after] - seen_s[after - 1] < BLINK_LOSS_S[1])


def _bridged(at_s: Array, time_s: Array, values: Array) -> Array:
    known = np.isfinite(values)
    return np.interp(at_s, time_s[known], values[known])


def _to_camera(measured: GazeTrack, recording: GazeTrack, at_s: Array) -> Array:
    """The affine map, (3, 2), from the recording's angles to the video's."""
    time_s = recording.time_s - recording.time_s[0]
    recorded_deg = interpolate(at_s, time_s, recording.gaze_deg)
    both = measured.seen & np.isfinite(recorded_deg[:, 0]) & (at_s >= 0) & (at_s <= time_s[-1])
    given, upright = _with_ones(recorded_deg[both]), np.eye(3, 2)
    stiffness = np.diag([1, 1, 1e-9]) * STIFFNESS_DEG**2 * (both.sum() + 1)
    unexplained_deg = measured.gaze_deg[both] - given @ upright
    return upright + np.linalg.solve(given.T @ given + stiffness, given.T @ unexplained_deg)


def _with_ones(gaze_deg: Array) -> Array:
    return np.column_stack([gaze_deg, np.ones(len(gaze_deg))])


def _pupil_scale(track: GazeTrack) -> Array:
    if "pupil_scale" in track.columns:
        return track.columns["pupil_scale"]
    return track.columns["pupil_mm"] / np.nanmedian(track.columns["pupil_mm"])
