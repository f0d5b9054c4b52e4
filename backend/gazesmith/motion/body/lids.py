"""Lids: the shape of a blink, recorded lids, and how lids follow gaze."""

from collections.abc import Iterable

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from gazesmith.gaze.track import RATE_HZ, Array, interpolate, runs
from gazesmith.motion.blink_shape import blink_shape
from gazesmith.motion.intent import Intent, event_id
from gazesmith.motion.plan.blinks import blink_span_s, overlaps
from gazesmith.motion.plan.style import Blinks
from gazesmith_blender.protocol.performance import Event

EACH_LID = ("left_blink", "right_blink")  # channels, where the lids were recorded and may wink
LID_TURNS = ("upper_lid_deg", "lower_lid_deg")  # channels, of how far the lids follow gaze
FOLLOW_GAINS = (0.9, 0.35)
FOLLOW_SMOOTHING_S = 0.012
QUICKEST_S = (0.06, 0.15)  # in which a recorded lid may shut, and open


def close_lids(
    intent: Intent, planned: list[Event], style: Blinks, time_s: Array
) -> tuple[dict[str, Array], list[Event]]:
    """The channels of closure, and all the blinks in them: those planned and those recorded."""
    droop = intent.dial("droop", time_s, style.droop)
    blink = droop + (1 - droop) * blink_curve(planned, style, time_s)
    if not intent.recording or intent.recording.closure is None:
        return {"blink": blink}, planned
    closure, recorded = _recorded_lids(intent, intent.recording.closure, time_s)
    left, right = 1 - (1 - closure.T) * (1 - blink)
    channels = {"blink": np.minimum(left, right), "left_blink": left, "right_blink": right}
    return channels, planned + recorded


def follow_gaze(intent: Intent, height_deg: Array, time_s: Array) -> dict[str, Array]:
    """The upper and the lower lid's turn with vertical gaze."""
    turn_deg = gaussian_filter1d(height_deg, FOLLOW_SMOOTHING_S * RATE_HZ, mode="nearest")
    turn_deg *= intent.dial("lid_follow", time_s)
    return {name: gain * turn_deg for name, gain in zip(LID_TURNS, FOLLOW_GAINS, strict=True)}


def blink_curve(events: Iterable[Event], style: Blinks, time_s: Array) -> Array:
    """From 0, open, to 1, shut."""
    shape = blink_shape()
    closure = np.zeros(len(time_s))
    for blink in events:
        start_s, stop_s = blink_span_s(blink, style)
        during = slice(*np.searchsorted(time_s, (start_s, stop_s)))
        phases = np.interp(time_s[during], (start_s, blink.time_s, stop_s), (-1, 0, 1))
        curve = blink.closure * shape(phases)
        closure[during] = np.maximum(closure[during], curve)
    return closure


def _recorded_lids(intent: Intent, closure: Array, time_s: Array) -> tuple[Array, list[Event]]:
    """Each lid's closure, (n, 2), and the blinks in it, which can be deleted like our own."""
    closure = interpolate(time_s, intent.time_s, np.nan_to_num(closure))
    # Many trackers say only when the pupil is hidden, so the way down and up is added.
    falling, rising = ((time_s - time_s[0])[:, None] / each_s for each_s in QUICKEST_S)
    closure = np.maximum.accumulate(closure + rising) - rising
    closure = np.maximum.accumulate((closure - falling)[::-1])[::-1] + falling
    if intent.fps and intent.fps < RATE_HZ / 2:  # so that some frame shows each blink at its most
        closure = maximum_filter1d(closure, round(RATE_HZ / intent.fps), axis=0)

    blinks, most, bans = [], closure.max(axis=1), intent.banned("blink")
    for start, stop in runs(most > 0.05):
        depth = float(most[start:stop].max())
        if depth < 0.5:
            continue
        shut_s = float(np.median(time_s[start:stop][most[start:stop] > 0.98 * depth]))
        start_s, stop_s = time_s[[start, stop - 1]].tolist()
        name, duration_s = event_id("blink", shut_s), min(stop_s - start_s, 1.0)
        if name in intent.removed or overlaps((start_s, stop_s), bans):
            closure[start:stop] = 0
        elif intent.dial("blinks", np.array([shut_s]))[0] > 0:
            blinks.append(Event("blink", name, shut_s, duration_s, closure=min(depth, 1.0)))
    return np.minimum(intent.dial("blinks", time_s), 1)[:, None] * closure.clip(0, 1), blinks
