"""What an eye can do. Codes for "lost" are lost, and numbers in the wrong unit are refused."""

from dataclasses import replace

import numpy as np

from gazesmith.core.errors import GazesmithError
from gazesmith.gaze.gaps import FEWEST_SAMPLES, MOVE_S, jitters, moves_deg
from gazesmith.gaze.signals import (
    COLUMN_ORDER,
    EYES,
    FACE_VIDEO,
    PUPIL_MM,
    SIDES,
    usual_step,
    zigzags,
)
from gazesmith.gaze.track import Array, GazeTrack, Mask, runs

CODES = (999, 999.9, 999.99, 9999, 9999.9, 9999.99, 32767, 32768, 65535, 99999, 999999)
LOST_FROM = 1e7  # EyeLink's library writes 1e8
WIDEST_DEG = (180, 90)
MOST_WILD = 0.1  # of a recording's samples, as a tracker may throw at a blink's edges
FARTHEST_DEG = 60.0  # no eye stays further out than this
# In 0.1 s, three quarters of the time. The steadiest 3 s in the fixation sets give 0.02°.
LEAST_MOVE_DEG = 0.01
MOST_MICROSACCADES_HZ = 1.8  # the fixation sets reach 1.7, and reading starts at 2
MOST_DRIFT_DEG = 1.0  # in 0.1 s, three quarters of the time. Pursuit aside, real gaze gives 0.6°.
FASTEST_HZ = 20_000.0
OVERSHOOT = 1.5  # a share of 0 to 1 that a tracker estimates may go a little past it

_SAY_UNIT = 'Convert them, or say what they hold, as in --columns "time=T:{}, x=X:{}, y=Y:{}".'


def is_code(values: Array, *, in_pixels: bool = False) -> Mask:
    """The numbers that trackers and scripts write for "lost". In pixels, 999 is none."""
    codes: Mask = (values <= -CODES[0]) | (values >= (1000 if in_pixels else CODES[0]))
    size = np.abs(values[codes])
    codes[codes] = np.isin(size.round(2), CODES) | ((size >= LOST_FROM) & np.isfinite(size))
    return codes


def possible_deg(gaze_deg: Array, step_s: float) -> Array:
    """With codes lost, and a recording's odd wild sample. Refuses any other that is no angle."""
    known = np.isfinite(gaze_deg).all(axis=1)
    if (wild := (np.abs(gaze_deg) > WIDEST_DEG).any(axis=1) & known).any():
        is_long = known.sum() >= FEWEST_SAMPLES
        x, y = gaze_deg[wild].T
        coded = is_code(x) | is_code(y) | ((x == y) & ((x < 0) | is_long))
        if (~coded).sum() > is_long * MOST_WILD * (known.sum() - coded.sum()):
            raise GazesmithError(
                f"Its gaze reaches ({x[~coded][0]:g}°, {y[~coded][0]:g}°), outside ±180° by ±90°, "
                "so it is likely pixels or another unit. Give angles in degrees, or their unit in "
                "--columns, where pixels are :px."
            )
        gaze_deg = np.where(wild[:, None], np.nan, gaze_deg)
    return _without_parking(gaze_deg, step_s)


def screened(track: GazeTrack) -> GazeTrack:
    """The track as an eye can have made it. Every track passes here before it is used."""
    columns = {name: _as_column(track, name) for name in track.columns}
    step_s = usual_step(track.time_s)
    notes = rescale_columns(columns)
    gaze_deg = possible_deg(track.gaze_deg, step_s)
    for names in ((f"{side}x_deg", f"{side}y_deg") for side in EYES):
        if set(names) <= columns.keys():
            eye_deg = possible_deg(np.column_stack([columns[name] for name in names]), step_s)
            columns.update(zip(names, eye_deg.T, strict=True))
    seen = np.isfinite(gaze_deg[:, 0])
    if count := track.seen.sum() - seen.sum():
        notes.append(f"Samples that hold a code or no possible angle count as lost: {count:,}.")
    is_ours = track.origins["x_deg"] == "invented" or track.source == FACE_VIDEO
    if not is_ours and seen.sum() >= 4:
        _check_times(gaze_deg[seen], step_s)
        _check_angles(gaze_deg[seen], step_s)
        if step_s < 1.1 * MOVE_S and seen.sum() * step_s >= 4:
            _check_movement(gaze_deg[seen], step_s)
    return replace(track, gaze_deg=gaze_deg, columns=columns, notes=(*track.notes, *notes))


def rescale_columns(columns: dict[str, Array]) -> list[str]:
    """Puts pupils and lids in the units that their names say, and returns notes on that."""
    notes = []
    for name in [name for name in (f"{side}pupil_mm" for side in SIDES) if name in columns]:
        notes += _rescale_pupil(columns, name)
    for name in columns.keys() & {f"{side}blink" for side in SIDES}:
        columns[name] = np.where(columns[name] <= -1, np.nan, columns[name])
    if (blink := columns.get("blink")) is not None and _are_ids(blink):
        columns["blink"] = 1.0 * (blink > 0)
    for names in (["blink"], [f"{side}blink" for side in EYES]):
        lids = {name: columns[name] for name in names if name in columns}
        if (full := full_scale(lids)) != 1:
            columns.update({name: values / full for name, values in lids.items()})
            notes.append(f"Read as going from 0 to {full:g}: {', '.join(lids)}.")
    return notes


def full_scale(lids: dict[str, Array]) -> float:
    """What stands for a whole blink or a wide open eye: 1, 100 or 255."""
    values = np.concatenate([np.zeros(1), *lids.values()])
    top = np.nanmax(values)
    if top <= OVERSHOOT:
        return 1.0
    # Ids and durations stay the same through a blink, and a lid does not.
    moves = ((values[:-1] > 0) & (values[1:] > 0) & (np.diff(values) != 0)).any()
    if top in (100, 255) or (moves and 50 <= top <= 105):
        return 255.0 if top == 255 else 100.0
    raise GazesmithError(
        f"{next(iter(lids))} reaches {top:g}, and must go from 0 to 1. Scale it, or give its unit "
        "in --columns: :percent, :id for any number during a blink, or open=COLUMN:mm."
    )


def _as_column(track: GazeTrack, name: str) -> Array:
    try:
        values = np.asarray(track.columns[name], dtype=np.float64).reshape(len(track.time_s))
    except (TypeError, ValueError):
        raise GazesmithError(f"The column {name} needs one number for each time.") from None
    if name not in COLUMN_ORDER:
        return values
    is_size = name.endswith("pupil_size")
    lost = is_code(values, in_pixels=is_size) | np.isinf(values) | (is_size & (values <= 0))
    return np.where(lost, np.nan, values) if lost.any() else values


def _rescale_pupil(columns: dict[str, Array], name: str) -> list[str]:
    values, notes = columns[name], []
    if len(below := np.unique(values[values < 0])) > 10:
        raise GazesmithError(
            f"{name} goes down to {below[0]:.2g}, so it is likely a change from a baseline. "
            "Give the pupil's diameter, or rename the column."
        )
    if (values > 0).any():
        usual, large = np.percentile(values[values > 0], (50, 90))
        if PUPIL_MM[0] <= 1000 * usual <= PUPIL_MM[1]:
            values = 1000 * values
            notes.append(f"{name} is about {usual:.2g}, so it was read as metres.")
        elif usual < PUPIL_MM[0] or large > PUPIL_MM[1]:
            size = name.replace("_mm", "_size")
            columns[size] = np.where(columns.pop(name) > 0, values, np.nan)
            return [f"{name} is about {usual:.4g}, which is not millimetres. It is kept as {size}."]
    columns[name] = np.where((values >= PUPIL_MM[0]) & (values <= PUPIL_MM[1]), values, np.nan)
    return notes


def _are_ids(blink: Array) -> bool:
    """Blinks numbered in turn, or marked in a column that is otherwise empty."""
    marked = blink > 0
    ids, starts = blink[marked], runs(marked)[:, 0]
    if not ids.size or (ids % 1).any() or not np.isin(np.diff(ids), (0, 1)).all():
        return False
    if ids[0] == ids[-1]:
        return bool(np.isnan(blink[~marked]).all())
    return len(starts) > (ids[-1] - ids[0] + 1) / 2


def _without_parking(gaze_deg: Array, step_s: float) -> Array:
    """Many trackers park at (0, 0) or the like while the eye is lost. Keys may truly rest there."""
    x, y = gaze_deg.T
    parked = (x == y) & (x.round() == x)
    if not parked.any():
        return gaze_deg
    live = ~parked & np.isfinite(x)
    if not jitters(gaze_deg[live], step_s):
        return gaze_deg
    steps_deg = np.hypot(np.diff(x[live]), np.diff(y[live]))
    far_deg = 5 * np.percentile(steps_deg, 90)
    is_fine = steps_deg[steps_deg > 0].min() < 0.011 or len(np.unique(x[live])) > 0.8 * live.sum()
    gaze_deg = gaze_deg.copy()
    for start, stop in runs(parked):
        edges = [at for at in (start - 1, stop) if 0 <= at < len(x)]
        jumps = ~(np.hypot(x[edges] - x[start], y[edges] - y[start]) <= far_deg)
        if x[start] not in (0, -1) and not (stop - start >= 3 and jumps.all()):
            continue
        # Coarsely rounded gaze does come to rest there, so it must jump in and out.
        if (is_fine and stop - start + 3 * jumps.any() >= 5) or (far_deg and jumps.all()):
            gaze_deg[start:stop] = np.nan
    return gaze_deg


def _check_times(seen_deg: Array, step_s: float) -> None:
    count = len(seen_deg)
    if count >= FEWEST_SAMPLES and step_s < 0.99 / FASTEST_HZ:
        raise GazesmithError(
            f"Its times give {1 / step_s:,.0f} samples a second, which no tracker records. "
            "Check their unit, or give --sample-rate HZ."
        )
    if step_s < 0.45 or not np.ptp(seen_deg, axis=0).any():  # at 2000 Hz, milliseconds step by 0.5
        return
    # Keys this far apart go from look to look. A tracker's samples hardly move.
    creeps = np.percentile(np.hypot(*np.diff(seen_deg, axis=0).T), 75) < 1
    dense = (count >= 200 and step_s > 0.99) or (count >= 30 and jitters(seen_deg, MOVE_S))
    if step_s >= 100 or (dense and (creeps or (count - 1) * step_s > 3600)):
        raise GazesmithError(
            f"Its times step by {step_s:g} s, so they are likely milliseconds, microseconds or "
            f"frame numbers, and not seconds. {_SAY_UNIT.format('ms', 'deg', 'deg')} "
            "Or give --sample-rate HZ."
        )


def _check_angles(seen_deg: Array, step_s: float) -> None:
    if not jitters(seen_deg, step_s):
        return
    if step_s < 0.03 and zigzags(seen_deg[:100_000]) and _step_deg(seen_deg) > 0.3:
        raise GazesmithError(
            f"Its gaze jumps back and forth by {_step_deg(seen_deg):.2g}° from row to row, so two "
            "eyes or trackers likely take turns. Give each its own columns, or keep one's rows."
        )
    low, (x_deg, y_deg), high = np.percentile(
        seen_deg[:: len(seen_deg) // 100_000 + 1], (2, 50, 98), axis=0
    )
    if np.hypot(x_deg, y_deg) > FARTHEST_DEG:
        raise GazesmithError(
            f"Its gaze stays near ({x_deg:.0f}, {y_deg:.0f}), further out than an eye turns, so it "
            f"is likely pixels or percent, and not degrees. {_SAY_UNIT.format('s', 'px', 'px')}"
        )
    moved_deg = np.hypot(*moves_deg(seen_deg, step_s).T)
    if len(moved_deg) < 8 or max(-low.min(), high.max()) > np.pi / 2:
        return
    quiet_deg, least_deg = np.percentile(moved_deg, 25), LEAST_MOVE_DEG
    if low.min() > 0 and high.max() < 1:  # as fractions do, which come from noisier trackers
        least_deg *= 1.8
    if quiet_deg < min(least_deg, (high - low).max() / 8):  # noise alone may be in any unit
        raise too_small(low.min(), high.max())


def _check_movement(seen_deg: Array, step_s: float) -> None:
    """By the mean of each tenth of a second, in which a tracker's noise counts for little."""
    count = round(MOVE_S / step_s)
    means_deg = seen_deg[: len(seen_deg) // count * count].reshape(-1, count, 2).mean(axis=1)
    moves = np.diff(means_deg, axis=0)
    moved_deg = np.hypot(*moves.T)
    quiet_deg = np.percentile(moved_deg, 25)
    low, high = np.percentile(means_deg, (2, 98), axis=0)
    if max(-low.min(), high.max()) <= np.pi / 2 and quiet_deg < 1.5 * LEAST_MOVE_DEG:
        span_deg = (high - low).max()
        shifts = runs(moved_deg > max(3 * quiet_deg, span_deg / 40, 1e-6))
        if len(shifts) >= max(15, MOST_MICROSACCADES_HZ * len(seen_deg) * step_s):
            size_deg = np.median(np.hypot(*(means_deg[shifts[:, 1]] - means_deg[shifts[:, 0]]).T))
            if span_deg > 4 * size_deg:  # reading moves on, where microsaccades come back
                raise too_small(low.min(), high.max())
    # Head-worn trackers are slower than this. Behind them, a runner's eyes do swing so.
    is_rough = step_s < 1 / 450 and _step_deg(seen_deg) > 0.2
    wanders = (moves[1:] * moves[:-1] < 0).mean(axis=0).min() > 0.2
    if is_rough and wanders and quiet_deg > MOST_DRIFT_DEG:
        raise GazesmithError(
            f"Its gaze never rests, and wanders by {quiet_deg:.1f} or more in 0.1 s, so it is "
            "likely pixels from the screen's centre, and not degrees. "
            + _SAY_UNIT.format("s", "centred_px", "centred_px")
        )


def _step_deg(seen_deg: Array) -> float:
    return float(np.median(np.hypot(*np.diff(seen_deg[:100_000], axis=0).T)))


def too_small(low: float, high: float) -> GazesmithError:
    likely, unit = "radians, or else fractions of the screen", "rad"
    if low > -0.05 and high < 1.05:
        likely, unit = "fractions of the screen, or else radians", "screen"
    return GazesmithError(
        f"Its gaze stays from {low:.2g} to {high:.2g}, and moves too little to be in degrees: it "
        f"is likely {likely}. {_SAY_UNIT.format('s', unit, unit)}"
    )
