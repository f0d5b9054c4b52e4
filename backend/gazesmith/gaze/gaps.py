"""A recording's gaps, as blinks or as lost. A keyed curve has none: its keys are only far apart."""

from dataclasses import replace

import numpy as np

from gazesmith.gaze.signals import BLINK_LOSS_S, COVERED, FACE_VIDEO, blinks_in
from gazesmith.gaze.track import Array, GazeTrack, Indices, Mask, runs

FEWEST_SAMPLES = 20  # to tell a recording by
SLOWEST_HZ = 3.9
BAKED_HZ = 24.5  # up to film's rate, a smooth curve is an animator's
NOISIEST_DEG = 2.0  # busy keys turn back too, but by whole looks
MOVE_S = 0.1
FILL_STEP_S = 0.008
SLOWEST_FRAME_S = 0.2  # a camera slows to this in poor light, and has lost nothing


def moves_deg(gaze_deg: Array, step_s: float) -> Array:
    """From each tenth of a second to the next, (n, 2)."""
    return np.diff(gaze_deg[:: max(round(min(MOVE_S / step_s, 1e4)), 1)], axis=0)


def jitters(gaze_deg: Array, step_s: float) -> bool:
    """Whether gaze with no gaps keeps turning back on itself, as a measured eye's does."""
    if len(gaze_deg) < FEWEST_SAMPLES or not 0 < step_s < 1 / SLOWEST_HZ:
        return False
    return any(
        len(steps) >= 8 and (steps[1:] * steps[:-1] < 0).mean(axis=0).max() > 0.25
        for steps in (np.diff(gaze_deg[:100_000], axis=0), moves_deg(gaze_deg, step_s))
    )


def is_recording(track: GazeTrack) -> bool:
    """Whether a tracker's clock set the times, and not an animator."""
    time_s, rate_hz = track.time_s, track.rate_hz
    if len(time_s) < FEWEST_SAMPLES:
        return False
    if track.source == FACE_VIDEO:  # which is steadied, and may be at a film's rate
        return True
    if (np.abs(np.diff(time_s) * rate_hz - 1) < 0.7).mean() < 0.6:  # they keep no beat
        return False
    is_full = len(time_s) > 0.75 * rate_hz * (time_s[-1] - time_s[0])
    if rate_hz >= 99 or (rate_hz > BAKED_HZ and is_full):
        return True
    if rate_hz >= 10 and track.origins.get("blink") == "derived":
        return True
    seen_deg = track.gaze_deg[track.seen]
    steps_deg = np.hypot(*np.diff(seen_deg, axis=0).T)
    return jitters(seen_deg, 1 / rate_hz) and bool(np.percentile(steps_deg, 25) < NOISIEST_DEG)


def missing_rows(track: GazeTrack) -> Indices:
    """The samples after which rows are missing, for as long as a blink or longer."""
    steps_s, usual_s = np.diff(track.time_s), 1 / (track.rate_hz or 1)
    longest_s = max(1.8 * usual_s, SLOWEST_FRAME_S * (track.source == FACE_VIDEO))
    return np.flatnonzero((steps_s > longest_s) & (steps_s - usual_s > BLINK_LOSS_S[0] - 1e-3))


def with_gaps(track: GazeTrack) -> GazeTrack:
    """A recording with lost samples for its missing rows, and blinks where its lids are unknown.

    Rows that are missing beside a blink column are a pause of the tracker's, and never a blink.
    Nor is a lost face, since a camera sees the lids shut.
    """
    if track.source == FACE_VIDEO and "blink" in track.columns:
        return _filled(track)
    if "blink" in track.columns:
        blink = track.columns["blink"]
        found = np.isnan(blink) & (blinks_in(track.time_s, ~track.seen) > 0)
        origins = track.origins | {"blink": "derived"} if found.any() else track.origins
        columns = track.columns | {"blink": np.where(found, 1.0, blink)}
        return _filled(replace(track, columns=columns, origins=origins))
    track = _filled(track)
    if any(name.endswith("_blink") for name in track.columns):
        return track
    blink = blinks_in(track.time_s, ~track.seen)
    blink[~track.seen & (blink == 0)] = np.nan
    columns = track.columns | {"blink": blink}
    return replace(track, columns=columns, origins=track.origins | {"blink": "derived"})


def lost_beyond_blinks(track: GazeTrack) -> Mask:
    """The samples of the gaps that are neither a glitch nor a blink. The track is `with_gaps`."""
    time_s, shut = track.time_s, np.zeros(len(track.time_s), dtype=bool)
    for name in (name for name in track.columns if name.endswith("blink")):
        shut |= track.columns[name] > COVERED
    lost = ~track.seen & ~shut
    for start, stop in runs(~track.seen):
        length_s = time_s[stop - 1] - time_s[start] + 1 / track.rate_hz
        is_blink = length_s <= BLINK_LOSS_S[1] and shut[max(start - 1, 0) : stop + 1].any()
        if is_blink or length_s < BLINK_LOSS_S[0] - 1e-3:
            lost[start:stop] = False
    return lost


def _filled(track: GazeTrack) -> GazeTrack:
    time_s, usual_s, after = track.time_s, 1 / track.rate_hz, missing_rows(track)
    if not after.size:
        return track
    ends_s = np.column_stack([time_s[after] + usual_s, time_s[after + 1] - usual_s])
    step_s = max(usual_s, FILL_STEP_S)
    added = [np.linspace(a, b, max(round((b - a) / step_s), 0) + 1) for a, b in ends_s]
    places = np.repeat(after + 1, [len(each) for each in added])
    return replace(
        track,
        time_s=np.insert(time_s, places, np.concatenate(added)),
        gaze_deg=np.insert(track.gaze_deg, places, np.nan, axis=0),
        columns={name: np.insert(values, places, np.nan) for name, values in track.columns.items()},
    )
