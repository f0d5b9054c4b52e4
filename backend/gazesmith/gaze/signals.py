"""What a tracker measured, and how that becomes a track: one clock, one line of sight, lids."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy.ndimage import maximum_filter1d

from gazesmith.core.errors import GazesmithError
from gazesmith.gaze.track import Array, GazeTrack, Indices, Mask, runs

EYES = ("left_", "right_")
SIDES = ("", *EYES)  # the first is what the tracker says of both eyes, or of its only one
HEAD = ("head_yaw_deg", "head_pitch_deg", "head_roll_deg")
OF_AN_EYE = ("x_deg", "y_deg", "blink", "pupil_mm", "pupil_size")
COLUMN_ORDER = (*(side + name for side in SIDES for name in OF_AN_EYE), *HEAD)
FACE_VIDEO = "a face video"  # the `source` of a track that landmarks gave

MAX_SAMPLES = 30_000_000  # four hours at 2000 Hz
BLINK_LOSS_S = (0.05, 0.5)  # a shorter loss of both eyes is a glitch, a longer one a look away
COVERED = 0.6  # from this closure on the pupil is hidden, and a tracker only guesses
EDGE_S = 0.1  # an eye is doubted for this long on either side of losing it
PUPIL_MM = (1.0, 10.0)
OPEN_PERCENTILE = 75
RESTART_S = 0.25  # a clock that goes back by less than this only has samples out of order
MOST_RESTARTS = 0.05  # of the samples
TRACKER_RATES_HZ = (10.0, 5000.0)

# What rows with one time are. On a coarse clock they are samples within a tick. On an exact one
# they are one sample, and on an absolute one, which never starts again, however far apart they lie.
Clock = Literal["coarse", "exact", "absolute"]


@dataclass
class Signals:
    """Columns on the tracker's own clock, named and turned as in the gaze CSV."""

    source: str  # the format's name
    time_s: Array
    columns: dict[str, Array] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    origin_s: float = 0.0  # when time_s is 0, for joining files that share a clock
    clock: Clock = "exact"

    def set_gaze(self, side: str, gaze_deg: Array) -> None:
        self.columns[f"{side}x_deg"], self.columns[f"{side}y_deg"] = gaze_deg.T

    def set_aperture(self, side: str, aperture_mm: Array) -> None:
        """Lids as the gap between them, which is measured against the person's usual one."""
        if (seen := aperture_mm > 0).any():
            usual_mm = np.percentile(aperture_mm[seen], OPEN_PERCENTILE)
            self.columns[f"{side}blink"] = 1 - aperture_mm / usual_mm

    def join(self, other: "Signals") -> None:
        """Take the columns that this lacks from another file of the same recording."""
        if len(other.time_s) < 2:
            return
        order = np.argsort(other.time_s, kind="stable")
        other_s = other.time_s[order] + (other.origin_s - self.origin_s)
        after = np.searchsorted(other_s, self.time_s).clip(1, len(other_s) - 1)
        nearest = after - (self.time_s - other_s[after - 1] < other_s[after] - self.time_s)
        missed = ~(np.abs(other_s[nearest] - self.time_s) <= 1.5 * usual_step(other_s))
        for name, values in other.columns.items():
            self.columns.setdefault(name, np.where(missed, np.nan, values[order[nearest]]))

    def put_in_order(self) -> None:
        """Make the times start at 0 and rise, with one sample for each."""
        if self.clock == "absolute" and not (np.diff(self.time_s) > 0).all():
            self._keep(by_first_appearance(self.time_s))
        time_s, rows, mended = rising_times(self.time_s)
        self.notes += mended
        self._keep(rows)
        is_first = np.diff(self.time_s, prepend=np.nan) != 0
        # Whole milliseconds are too coarse for the fastest trackers, whatever the format.
        is_coarse = self.clock == "coarse" or usual_step(self.time_s) < 1.001e-3
        if not is_first.all() and (not is_coarse or self.take_turns()):
            firsts = np.flatnonzero(is_first)
            self.notes.append(f"Rows that share a time are averaged: {(~is_first).sum():,} fewer.")
            time_s = time_s[firsts]
            for name, values in self.columns.items():
                known = np.isfinite(values)
                total = np.add.reduceat(np.where(known, values, 0), firsts)
                self.columns[name] = total / np.add.reduceat(known, firsts, dtype=float)
        self.time_s = time_s

    def take_turns(self) -> bool:
        """Whether rows that share a time are two eyes, mappers or copies, and not later samples."""
        if not {"x_deg", "y_deg"} <= self.columns.keys() or np.diff(self.time_s).all():
            return False
        gaze_deg = np.column_stack([self.columns["x_deg"], self.columns["y_deg"]])
        seen = np.isfinite(gaze_deg).all(axis=1)
        moves, ticks = np.diff(gaze_deg[seen], axis=0).any(axis=1), np.diff(self.time_s[seen]) != 0
        are_copies = (~ticks).sum() >= 50 and not moves[~ticks].any() and moves.mean() > 0.25
        return bool(are_copies) or zigzags(gaze_deg[seen])

    def _keep(self, rows: Indices | slice) -> None:
        self.time_s = self.time_s[rows]
        for name, values in self.columns.items():
            self.columns[name] = values[rows]


def assemble(signals: Signals, sample_rate_hz: float | None) -> GazeTrack:
    """Uses up `signals`, whose arrays may be large."""
    if len(signals.time_s) > MAX_SAMPLES:
        raise too_large()
    columns = signals.columns
    if sample_rate_hz:
        time_s = np.arange(len(signals.time_s)) / sample_rate_hz
    else:
        signals.put_in_order()
        time_s = signals.time_s
    drop_impossible(columns)
    _lose_covered(columns)
    for name in OF_AN_EYE:
        _add_cyclopean(columns, name, time_s)
    if not {"x_deg", "y_deg"} <= columns.keys():
        raise no_gaze()
    gaze_deg = np.column_stack([columns.pop("x_deg"), columns.pop("y_deg")])
    origins = {}
    if "blink" not in columns:
        origins["blink"] = "derived"
        columns["blink"] = blinks_in(time_s, np.isnan(gaze_deg).any(axis=1))
    notes = tuple(signals.notes)
    ordered = {name: columns[name] for name in COLUMN_ORDER if name in columns}
    return GazeTrack(
        time_s, gaze_deg, columns=ordered, origins=origins, source=signals.source, notes=notes
    )


def zigzags(gaze_deg: Array) -> bool:
    """Whether it turns back at nearly every sample. Noise does at two in three."""
    steps_deg = np.diff(gaze_deg, axis=0)
    turns = (steps_deg[1:] * steps_deg[:-1]).sum(axis=1) < 0
    return len(turns) >= 100 and bool(turns.mean() > 0.9)


def no_gaze() -> GazesmithError:
    return GazesmithError("It has no samples with both angles. Export it again with gaze.")


def too_large() -> GazesmithError:
    return GazesmithError(
        "It is over the limit of 8 GB or 30 million samples. Split it into shorter parts."
    )


def drop_impossible(columns: dict[str, Array]) -> None:
    """Turn impossible values into lost ones, and drop the columns that are left with none."""
    for name, values in list(columns.items()):
        values[np.isinf(values)] = np.nan
        if name.endswith("blink"):
            values.clip(0, 1, out=values)
        elif name.endswith("pupil_mm"):
            values[(values < PUPIL_MM[0]) | (values > PUPIL_MM[1])] = np.nan
        elif name.endswith("pupil_size"):
            values[values <= 0] = np.nan
        if np.isnan(values).all():
            del columns[name]


def _lose_covered(columns: dict[str, Array]) -> None:
    """Face and glasses trackers report gaze through a blink, and it dives with the lid."""
    covered = {s: columns[f"{s}blink"] > COVERED for s in SIDES if f"{s}blink" in columns}
    if not covered:
        return
    both = np.logical_and.reduce(list(covered.values()))
    for side in SIDES:
        for name in ("x_deg", "y_deg", "pupil_mm", "pupil_size"):
            if side + name in columns:
                columns[side + name][covered.get(side, both)] = np.nan


def _add_cyclopean(columns: dict[str, Array], name: str, time_s: Array) -> None:
    """Add the column for both eyes, unless the tracker has its own. One eye stands for both."""
    present = [side + name for side in EYES if side + name in columns]
    if len(present) == 1:
        columns.setdefault(name, columns.pop(present[0]))
    elif present and name not in columns:
        left, right = (columns[each] for each in present)
        if name == "blink":  # a wink is not half a blink
            columns[name] = np.fmin(left, right)
        else:
            columns[name] = cyclopean(left, right, time_s)


def cyclopean(left: Array, right: Array, time_s: Array) -> Array:
    """The mean of two eyes. While one is lost, the other keeps its distance from that mean."""
    edge = min(round(EDGE_S / (usual_step(time_s) or 1.0)), len(time_s))
    lost = np.isnan(left), np.isnan(right)
    doubt_left, doubt_right = (maximum_filter1d(each, 2 * edge + 1) for each in lost)
    sure: Mask = ~(doubt_left | doubt_right)
    sure = sure if sure.any() else ~(lost[0] | lost[1])
    mean = (left + right) / 2
    by_left = lost[1] | (doubt_right & ~doubt_left)
    by_right = lost[0] | (doubt_left & ~doubt_right)
    for eye, alone, sign in ((left, by_left, -0.5), (right, by_right, 0.5)):
        mean[alone] = eye[alone]
        if sure.any() and alone.any():
            mean[alone] += sign * np.interp(time_s[alone], time_s[sure], (left - right)[sure])
    return mean


def blinks_in(time_s: Array, lost: Mask) -> Array:
    """1 where both eyes are lost for as long as a blink. A pause has no samples, so is none."""
    blink = np.zeros(len(time_s))
    spans = runs(lost)
    spans = spans[(spans[:, 0] > 0) & (spans[:, 1] < len(time_s))]
    length_s = time_s[spans[:, 1]] - time_s[spans[:, 0]]
    unseen_s = time_s[spans[:, 1]] - time_s[spans[:, 0] - 1]  # which takes in a pause before it
    rounding_s = min(1e-3, usual_step(time_s) / 2)
    enough = (length_s >= BLINK_LOSS_S[0] - rounding_s) & (unseen_s <= BLINK_LOSS_S[1])
    for start, stop in spans[enough]:
        blink[start:stop] = 1.0
    return blink


def usual_step(time: Array) -> float:
    """Between timestamps that differ. 0 if none does."""
    steps = np.abs(np.diff(time))
    return float(np.median(steps[steps > 0])) if steps.any() else 0.0


def guess_unit_s(time: Array) -> float:
    """Of s, ms, µs and ns, the only one that gives a rate that eye trackers have."""
    step = usual_step(time)
    for unit_s in (1.0, 1e-3, 1e-6, 1e-9):
        if not step or TRACKER_RATES_HZ[0] <= 1 / (step * unit_s) <= TRACKER_RATES_HZ[1]:
            return unit_s
    raise GazesmithError("Its times are in no unit that can be told. Give --sample-rate HZ.")


def rising_times(time_s: Array) -> tuple[Array, Indices | slice, list[str]]:
    """Times that start at 0 and rise, the samples that they belong to, and notes on the mending.

    Pauses keep their length, and uneven steps stay uneven.
    """
    rows: Indices | slice = slice(None)
    notes = []
    if not (np.diff(time_s) >= 0).all() or not np.isfinite(time_s).all():
        rows = np.flatnonzero(np.isfinite(time_s))
        rows = rows[~_outliers(time_s[rows])]
        if dropped := len(time_s) - len(rows):
            notes.append(f"Samples left out for having no time, or a stray one: {dropped:,}.")
        time_s, restarts = _without_restarts(time_s[rows])
        if restarts:
            notes.append(f"The clock starts again, and the parts are joined: {restarts + 1:,}.")
        order = np.argsort(time_s, kind="stable")
        time_s, rows = time_s[order], rows[order]
    return spread_repeats(time_s - time_s[:1]), rows, notes


def by_first_appearance(labels: Array) -> Indices:
    """The order of rows that brings equal labels together, where the first of them stands."""
    _, firsts, groups = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(firsts[groups], kind="stable")


def spread_repeats(time_s: Array) -> Array:
    """Share a tick evenly among the samples that bear its time, as at 2000 Hz in whole ms."""
    if np.diff(time_s).all():
        return time_s
    firsts = np.flatnonzero(np.diff(time_s, prepend=-np.inf))
    if len(firsts) < 2:
        raise GazesmithError("All of its samples have the same time. Give --sample-rate HZ.")
    counts = np.diff(firsts, append=len(time_s))
    tick_s = np.minimum(np.diff(time_s[firsts], append=np.inf), usual_step(time_s))
    place = np.arange(len(time_s)) - np.repeat(firsts, counts)
    return time_s + place * np.repeat(tick_s / counts, counts)


def _far_s(time_s: Array) -> float:
    return max(RESTART_S, 3 * usual_step(time_s))


def _outliers(time_s: Array) -> Mask:
    """Single timestamps that lie far from both neighbours, while those agree."""
    far_s = _far_s(time_s)
    outlier = np.zeros(len(time_s), dtype=bool)
    away = np.abs(time_s[1:-1] - time_s[:-2]) > 2 * far_s
    outlier[1:-1] = away & (np.abs(time_s[2:] - time_s[:-2]) < far_s)
    return outlier


def _without_restarts(time_s: Array) -> tuple[Array, int]:
    steps_s = np.diff(time_s, prepend=time_s[:1])
    restarts = steps_s < -_far_s(time_s)
    if restarts.sum() > max(3, MOST_RESTARTS * len(time_s)):
        raise GazesmithError("Its times jump back and forth. Sort the samples by time.")
    return time_s + np.cumsum(restarts * (usual_step(time_s) - steps_s)), int(restarts.sum())
