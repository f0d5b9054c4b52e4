"""A recording as a curve to perform: its gaps bridged, and its other signals smoothed."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter

from gazesmith.gaze.gaps import is_recording, with_gaps
from gazesmith.gaze.signals import EYES, FACE_VIDEO, HEAD, PUPIL_MM, SIDES
from gazesmith.gaze.track import Array, GazeTrack, describe_origins, interpolate, runs, samples_in
from gazesmith.motion.intent import PAUSE_S, bridged_gaze_deg, check_span
from gazesmith_blender.protocol.performance import REST_PUPIL_MM, Curve

THIN_STEP_S = 0.008  # half of the finest step at which a curve is read
# Beyond these, the usual angle between the eyes is the tracker's calibration and not the person's.
USUAL_VERGENCE_DEG = (0.0, 6.0)
VERGENCE_DEG = (-1.0, 20.0)
LID_DOWN_DEG = 60.0  # a lid that follows gaze this far down would be shut
LID_RANGE = (0.1, 0.85)  # below is a tracker's jitter, and few report a shut eye as more
PUPILS = tuple(f"{side}pupil_{unit}" for unit in ("mm", "size") for side in SIDES)
LIDS = tuple(f"{side}blink" for side in SIDES)
SMOOTHING_S = {"vergence": 0.06, "pupil": 0.08, "head": 0.03}


def read_curve(track: GazeTrack) -> Curve:
    """`track` is `screened`."""
    check_span(track)
    if is_tracked := is_recording(track):
        track = with_gaps(track)
    gaze_deg = bridged_gaze_deg(track, is_tracked=is_tracked)
    return Curve(
        track.time_s,
        gaze_deg,
        _vergence_deg(track),
        _closure(track, gaze_deg),
        _pupil_mm(track),
        _head_deg(track),
        is_filmed=track.source == FACE_VIDEO,
    )


def curve_for_shot(track: GazeTrack) -> Curve:
    """What a character in Blender follows, with notes for the animator."""
    curve = thinned(read_curve(track))
    return replace(curve, notes=layer_notes(track, curve))


def thinned(curve: Curve) -> Curve:
    """From 0 s, and averaged down where it is denser than a performance can use."""
    time_s = curve.time_s - curve.time_s[0]
    if len(time_s) < 3 or time_s[-1] > THIN_STEP_S / 2 * len(time_s):
        return replace(curve, time_s=time_s)
    ticks = np.floor(time_s / THIN_STEP_S + 1e-6)
    ticks[[0, -1]] = -1, ticks[-1] + 1  # the ends stay where they are
    starts = np.flatnonzero(np.diff(ticks, prepend=-2))
    counts = np.diff(starts, append=len(time_s))
    parts = {
        name: (np.add.reduceat(part, starts).T / counts).T
        for name, part in (vars(curve) | {"time_s": time_s}).items()
        if isinstance(part, np.ndarray)
    }
    return replace(curve, **parts)


def passed_on(track: GazeTrack, curve: Curve) -> dict[str, str]:
    """The origins of the columns that come from the curve, and not from a model."""

    def origin(name: str, *others: str) -> str:
        sources = [track.origins[each] for each in (name, *others) if each in track.origins]
        if not sources or sources[0] == "invented":
            return "invented"
        return sources[0] if name in track.origins else "derived"

    origins = {name: origin(name) for name in HEAD}
    if curve.pupil_mm is not None:
        origins["pupil_mm"] = origin("pupil_mm", *PUPILS)
    if curve.closure is not None:
        origins |= {name: origin(name, *LIDS) for name in LIDS}
    return origins


def layer_notes(track: GazeTrack, curve: Curve) -> tuple[str, ...]:
    """The reader's notes, and where each thing comes from on a character that follows it."""
    track = with_gaps(track) if is_recording(track) else track
    passed = passed_on(track, curve)
    origins = {"where the eyes look": track.origins["x_deg"], "saccades and drift": "invented"}
    if curve.vergence_deg is not None:
        origins["vergence"] = track.origins["left_x_deg"]
    origins["blinks"] = passed.get(
        "left_blink" if "left_blink" in track.columns else "blink", "invented"
    )
    origins["pupils"] = passed.get("pupil_mm", "invented")
    if curve.head_deg is not None:
        origins["the head"] = next(passed[name] for name in HEAD if name in track.columns)
    return (*track.notes, describe_origins(origins))


def _smoothed(time_s: Array, values: Array, kind: str) -> Array | None:
    """Bridged and smoothed. The median takes out the spikes at a blink's edges."""
    known = np.isfinite(values)
    if not known.any():
        return None
    width = samples_in(SMOOTHING_S[kind], time_s)
    stride = max(width // 4, 1)
    at_s, values, width = time_s[known][::stride], values[known][::stride], width // stride
    if width:
        values = median_filter(values, 2 * width + 1, mode="nearest")
        values = gaussian_filter1d(values, width, mode="nearest")
    return np.interp(time_s, at_s, values)


def _vergence_deg(track: GazeTrack) -> Array | None:
    if not all(f"{side}x_deg" in track.columns for side in EYES):
        return None
    measured_deg = track.columns["left_x_deg"] - track.columns["right_x_deg"]
    if (vergence_deg := _smoothed(track.time_s, measured_deg, "vergence")) is None:
        return None
    usual_deg = np.median(vergence_deg)
    vergence_deg += np.clip(usual_deg, *USUAL_VERGENCE_DEG) - usual_deg
    return vergence_deg.clip(*VERGENCE_DEG)


def _head_deg(track: GazeTrack) -> Array | None:
    """An angle that was not recorded stays at zero."""
    time_s, columns = track.time_s, track.columns
    angles = [_smoothed(time_s, columns[n], "head") if n in columns else None for n in HEAD]
    if all(each is None for each in angles):
        return None
    return np.column_stack([0 * time_s if each is None else each for each in angles])


def _pupil_mm(track: GazeTrack) -> Array | None:
    """From the column for both eyes, or else from the mean of each eye's own."""
    for names in (PUPILS[:1], PUPILS[1:3], PUPILS[3:4], PUPILS[4:]):
        measured = (track.columns[name] for name in names if name in track.columns)
        sizes = (_smoothed(track.time_s, each, "pupil") for each in measured)
        if known := [each for each in sizes if each is not None]:
            size: Array = np.mean(known, axis=0)
            is_mm = names[0].endswith("_mm")
            return size if is_mm else np.clip(REST_PUPIL_MM * size / np.median(size), *PUPIL_MM)
    return None


def _closure(track: GazeTrack, gaze_deg: Array) -> Array | None:
    """None for lids that never move: a tracker that saw no blink says nothing of them."""
    time_s, columns = track.time_s, track.columns
    lids = [columns.get(f"{side}blink", columns.get("blink")) for side in EYES]
    measured = [each for each in lids if each is not None and np.isfinite(each).any()]
    is_stare = track.source == FACE_VIDEO and measured  # a camera does see lids that stay open
    if not (is_stare or any(np.nanmax(each) > np.nanmin(each) for each in measured)):
        return None
    left, right = measured[0], measured[-1]
    closure = np.column_stack([np.where(np.isnan(left), right, left), right])
    closure[:, 1] = np.where(np.isnan(right), left, right)
    known = np.isfinite(closure[:, 0])
    closure = interpolate(time_s, time_s[known], closure[known])
    # A rig's lids follow its gaze by themselves, so that part of what was measured comes out.
    # A face video's lids are already without it.
    lowered = np.clip(-gaze_deg[:, 1:] / LID_DOWN_DEG, 0, 0.5) * (track.source != FACE_VIDEO)
    closure = np.interp((closure - lowered) / (1 - lowered), LID_RANGE, (0.0, 1.0))
    for start, stop in runs(~known):
        if time_s[stop - 1] - time_s[start] > PAUSE_S / 2:
            closure[start:stop] = np.nan
    return closure
