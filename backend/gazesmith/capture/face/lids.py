"""Telling blinks from the other things that narrow an eye: a look down, a smile and a squint."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import grey_closing, maximum_filter1d, median_filter, uniform_filter1d

from gazesmith.gaze.track import Array, Mask, runs, samples_in

# Openings are shares of the person's usual one, and 0 is shut.
OPEN_PERCENTILE = 75
LEAST_OPEN_MM = 5.0
SHUT_READS_AS = (0.05, 0.25)  # the iris model leaves a gap between some people's shut lids
MET, NARROW = 0.2, 0.35
QUICK_S, BLINK_S = 0.25, 0.6  # the deep part of a blink, and the whole of a slow one
FLUTTER = 0.06  # of the landmarks
DROOP_PER_DEG = 0.018  # as the upper lid follows a look down
DROOP_UNNOTICED = 0.12
IRIS_SHOWS = 0.25  # this share of an open eye's darkness, beyond a shut one's, is a look down
CLOSING_S, OPENING_S = 0.07, 0.15
BLINK_SPEED = 5.0  # openings a second


@dataclass(frozen=True)
class Lids:
    closure: Array  # (N, 2 eyes), from 0 to 1
    hidden: Mask  # (N, 2 eyes): the lid is in the way, and drags the iris's landmark down
    looks_down: Mask  # (N,): so far that little of the iris shows


def opening_of(gap_mm: Array) -> Array:
    usual_mm = np.maximum(np.percentile(gap_mm, OPEN_PERCENTILE, axis=0), LEAST_OPEN_MM)
    opening = gap_mm / np.maximum(usual_mm, 0.7 * usual_mm.max())  # one may wink for most of it
    shut = opening.min(axis=0).clip(*SHUT_READS_AS)
    return np.maximum((opening - shut) / (1 - shut), 0)


def lids_of(opening: Array, droop: Array, pitch_deg: Array, darkness: Array, time_s: Array) -> Lids:
    """`droop` is how far each upper lid lies below its usual place, and `pitch_deg` the gaze's."""

    def window(span_s: float) -> int:
        return samples_in(span_s, time_s) // 2 * 2 + 1

    def near(mask: Mask, span_s: float) -> Mask:
        return maximum_filter1d(mask, window(2 * span_s), axis=0)

    def resting(span_s: float) -> Array:
        """The opening, with every dip that is briefer than this filled in."""
        return grey_closing(opening, (window(span_s), 1), mode="mirror")

    is_blink = (_travelled(opening, resting(QUICK_S)) > 0.5) | (opening < MET)
    rest = np.where(near(is_blink, BLINK_S / 2), resting(BLINK_S), resting(QUICK_S))
    quick = _travelled(opening, rest)

    lowered = resting(BLINK_S) < NARROW
    down = _looks_down(lowered.all(axis=1), opening.mean(axis=1), darkness.mean(axis=1), quick)
    shut = near(lowered & ~near(down, QUICK_S)[:, None], OPENING_S)
    unexplained = droop - DROOP_PER_DEG * np.maximum(-pitch_deg, 0)[:, None] - DROOP_UNNOTICED
    held = median_filter(np.minimum(unexplained, 1 - opening), (window(BLINK_S), 1), mode="mirror")

    closure = np.where(shut, 1 - opening, np.maximum(quick, held.clip(max=0.45)))
    closure = np.where(near(down, CLOSING_S)[:, None], 0, closure)
    for start, stop in runs(down):
        closure = np.maximum(closure, _blinks_around(start, stop, opening, time_s)[:, None])
    closure = ((closure - FLUTTER) / (1 - FLUTTER)).clip(0, 1)
    hidden = (np.where(shut | near(down, QUICK_S)[:, None], closure, quick) > 0.25) | (
        closure > 0.5
    )
    return Lids(closure, hidden, down)


def _travelled(opening: Array, rest: Array) -> Array:
    """A dip as a share of an open eye, and as the lids meet, of however open this one was."""
    meeting = (1 - opening / NARROW).clip(0, 1)
    whole = np.maximum(rest, 1 - meeting * (1 - rest))
    return (rest - opening) / np.maximum(whole, NARROW)


def _looks_down(lowered: Mask, opening: Array, darkness: Array, quick: Array) -> Mask:
    """Of the long spells with both lids low, those in which some of the iris shows."""
    down = np.zeros(len(lowered), bool)
    is_open = opening > 0.8
    darkness = uniform_filter1d(darkness, 2)
    blinks = runs((quick.min(axis=1) > 0.9) & ~lowered)
    in_blinks = [darkness[start : stop + 1].min() for start, stop in blinks]
    for start, stop in runs(lowered):
        now = np.median(darkness[start:stop])
        shut = min(darkness[start:stop].min(), np.median(in_blinks or [np.inf]))
        clear = np.median(darkness[is_open]) - shut if is_open.any() else 0
        shows = clear > 0.05 and now - shut > IRIS_SHOWS * clear
        down[start:stop] = shows or np.median(opening[start:stop]) > MET
    return down


def _blinks_around(start: int, stop: int, opening: Array, time_s: Array) -> Array:
    """A large shift of gaze mostly comes with a blink, of which a look down hides one half.

    It counts where the lids meet, and fall or rise at a blink's speed.
    """
    closure, both = np.zeros(len(time_s)), opening.mean(axis=1)
    met = start + np.flatnonzero(both[start:stop] < MET)
    for edge, end, side in zip(
        met[[0, -1]] if len(met) else (), (start, stop - 1), (-1, 1), strict=False
    ):
        beside = np.interp(time_s[edge] + side * 0.1, time_s, both)
        if (beside - both[edge]) / 0.1 > BLINK_SPEED and abs(time_s[edge] - time_s[end]) < 0.1:
            since_s = time_s - time_s[edge]
            shape = np.interp(since_s, [-CLOSING_S, -0.02, 0.02, OPENING_S], [0, 1, 1, 0])
            closure = np.maximum(closure, shape)
    return closure
