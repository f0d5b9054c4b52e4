"""The readable figures of a profile, how they are measured, and how they vary among readers."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d, minimum_filter1d

from gazesmith.gaze.saccades import MICROSACCADE_DEG, find_saccades, typical_peak_deg_s
from gazesmith.gaze.track import RATE_HZ, Array, GazeTrack, runs
from gazesmith.gaze.velocity import to_position

BLINK_GAP_S = (0.04, 0.5)  # a shorter loss of signal is a glitch, a longer one a pause
DRIFT_SPAN = 100  # samples
DART_STEP_S = 1 / 30
DART_DEG = 1.0
PRIOR_COUNT = 3  # a figure from a handful of events leans on the typical one

# The habits that DiffEyeSyn is told, with the spread of their logarithms among people.
LOG_SPREADS = {"speed_ratio": 0.17, "overshoot_deg": 0.95, "drift_deg_s": 0.22, "noise_deg": 0.3}

# The 81 GazeBase training readers, from `benchmarks/profile_rates.py --population`.
PERCENTS = (5, 10, 25, 50, 75, 90, 95)
PERCENTILES = {
    "speed_ratio": (0.801, 0.825, 0.885, 1, 1.12, 1.19, 1.32),
    "overshoot_deg": (0.0187, 0.0194, 0.0312, 0.055, 0.135, 0.264, 0.3),
    "drift_deg_s": (0.615, 0.646, 0.746, 0.818, 0.915, 1.1, 1.19),
    "noise_deg": (0.005, 0.006, 0.006, 0.00671, 0.00922, 0.0125, 0.014),
    "microsaccade_rate_hz": (0.303, 0.338, 0.506, 0.722, 0.951, 1.27, 1.44),
    "microsaccade_deg": (0.606, 0.622, 0.68, 0.7, 0.735, 0.805, 0.824),
    "blink_rate_per_min": (0.998, 3, 5.03, 9.21, 17.3, 32.2, 50.6),
    "blink_gap_s": (0.0735, 0.078, 0.099, 0.11, 0.116, 0.151, 0.156),
    "dart_rate_per_min": (162, 178, 195, 210, 220, 240, 248),
}

# What a slower tracker measures, as a share of the same recording's figure at 1000 Hz.
RATES_HZ = (60, 90, 120, 200)
RATE_BIAS = {
    "speed_ratio": (0.76, 0.89, 0.95, 0.99),
    "overshoot_deg": (0.88, 0.88, 0.94, 0.98),
    "drift_deg_s": (1.03, 1.02, 1.01, 1.00),
    "microsaccade_rate_hz": (0.90, 0.98, 1.00, 1.00),
}


@dataclass(frozen=True)
class Habits:
    """The defaults are the medians of the training readers."""

    speed_ratio: float = 1.0  # of saccades' peak speed to the main sequence
    overshoot_deg: float = 0.055  # of saccades over 1°
    drift_deg_s: float = 0.82  # over a tenth of a second of fixation
    noise_deg: float = 0.0067  # between one sample and the next, in fixation
    microsaccade_rate_hz: float = 0.72  # saccades under 1° for each second of fixation
    microsaccade_deg: float = 0.7
    blink_rate_per_min: float = 9.2
    blink_gap_s: float = 0.11  # how long a blink hides the pupil
    dart_rate_per_min: float = 210.0  # of moves that show at 30 frames a second


TYPICAL = Habits()


def among_readers(own: float, typical: float, bounds: tuple[float, float] = (0.6, 1.6)) -> float:
    """The factor by which a person's habit scales a style's rate or duration.

    Darts and blinks depend on the task, and a profile is measured while reading, so only the
    person's place among readers counts.
    """
    return min(max(math.sqrt(own / typical), bounds[0]), bounds[1])


def habit_scores(habits: Habits) -> Array:
    """In deviations from the typical, held inside the range that the network learnt from."""
    scores = [
        math.log(max(getattr(habits, name) / getattr(TYPICAL, name), 1e-6)) / spread
        for name, spread in LOG_SPREADS.items()
    ]
    return np.clip(scores, -2.5, 3.0)


def measure_habits(velocity_deg_s: Array, tracks: list[GazeTrack]) -> Habits:
    """From usable velocity, and from the tracks that it came from, whose gaps are the blinks."""
    return movement_habits(velocity_deg_s, count_habits(tracks))


def movement_habits(velocity_deg_s: Array, counted: Habits = TYPICAL) -> Habits:
    """`counted`, with the habits of saccades and fixations that usable velocity shows."""
    gaze_deg = to_position(velocity_deg_s)
    saccades = find_saccades(gaze_deg)
    amplitude_deg = saccades.amplitude_deg
    large = amplitude_deg >= MICROSACCADE_DEG
    fixating = ~saccades.covered(len(gaze_deg), margin=15)

    smooth_deg = gaussian_filter1d(gaze_deg, 5.0, axis=0)
    moved_deg = np.linalg.norm(smooth_deg[DRIFT_SPAN:] - smooth_deg[:-DRIFT_SPAN], axis=1)
    undisturbed = minimum_filter1d(fixating, DRIFT_SPAN + 1)[DRIFT_SPAN // 2 : -DRIFT_SPAN // 2]
    step_deg = np.linalg.norm(velocity_deg_s[fixating], axis=1) / RATE_HZ

    ratios = saccades.peak_deg_s[large] / typical_peak_deg_s(amplitude_deg[large])
    return replace(
        counted,
        speed_ratio=_median(ratios, TYPICAL.speed_ratio),
        overshoot_deg=_median(saccades.overshoot_deg[large], TYPICAL.overshoot_deg),
        drift_deg_s=_median(moved_deg[undisturbed] * RATE_HZ / DRIFT_SPAN, TYPICAL.drift_deg_s),
        noise_deg=_median(step_deg, TYPICAL.noise_deg),
        microsaccade_rate_hz=float((~large).sum() * RATE_HZ / max(fixating.sum(), 1)),
        microsaccade_deg=_median(amplitude_deg[~large], TYPICAL.microsaccade_deg),
    )


def count_habits(tracks: list[GazeTrack]) -> Habits:
    """Blinks and darts, which even a webcam shows. The other habits are the typical ones."""
    gaps_s = np.concatenate([_blink_gaps_s(track) for track in tracks])
    minutes = sum(seen_s(track) for track in tracks) / 60
    return Habits(
        blink_rate_per_min=float(len(gaps_s) / minutes),
        blink_gap_s=_median(gaps_s, TYPICAL.blink_gap_s),
        dart_rate_per_min=sum(map(_count_darts, tracks)) / minutes,
    )


def shown_habits(velocity_deg_s: Array, tracks: list[GazeTrack]) -> set[str]:
    """What the recordings hold any instance of: "identity", and the names of habits."""
    size_deg = np.empty(0)
    if len(velocity_deg_s):
        size_deg = find_saccades(to_position(velocity_deg_s)).amplitude_deg
    large = (size_deg >= MICROSACCADE_DEG).sum()
    enough = {
        ("identity", "drift_deg_s", "noise_deg", "microsaccade_rate_hz"): len(size_deg) > 0,
        ("speed_ratio", "overshoot_deg"): large >= PRIOR_COUNT,
        ("microsaccade_deg",): len(size_deg) > large,
        ("blink_rate_per_min", "blink_gap_s"): any(len(_blink_gaps_s(each)) for each in tracks),
        ("dart_rate_per_min",): any(map(_count_darts, tracks)),
    }
    return {name for names, is_shown in enough.items() if is_shown for name in names}


def seen_s(track: GazeTrack) -> float:
    return float(track.seen.sum() / track.rate_hz)


def _median(values: Array, typical: float) -> float:
    return float(np.median(np.append(values, [typical] * PRIOR_COUNT)))


def _blink_gaps_s(track: GazeTrack) -> Array:
    """With no word on the lids, lost samples count the same whether left empty or left out."""
    if "blink" in track.columns:
        starts, stops = runs(track.columns["blink"] > 0.5).T
        gaps_s = track.time_s[stops - 1] - track.time_s[starts] + 1 / track.rate_hz
        return gaps_s[gaps_s <= BLINK_GAP_S[1]]  # lids that were seen to shut are no glitch
    gaps_s = np.diff(track.time_s[track.seen]) - 1 / track.rate_hz
    return gaps_s[(gaps_s >= BLINK_GAP_S[0]) & (gaps_s <= BLINK_GAP_S[1])]


def _count_darts(track: GazeTrack) -> int:
    """Counted on 30 samples a second whatever the rate, so that all trackers count alike."""
    ticks = np.floor((track.time_s - track.time_s[0]) / DART_STEP_S + 0.25)
    rows = np.flatnonzero(np.diff(ticks, prepend=-1))
    moved_deg = np.linalg.norm(track.gaze_deg[rows[2:]] - track.gaze_deg[rows[:-2]], axis=1)
    near_loss = ~minimum_filter1d(track.seen[rows], 7)[1:-1]
    moved_deg[near_loss | (ticks[rows[2:]] - ticks[rows[:-2]] > 4)] = np.nan
    if np.isnan(moved_deg).all():
        return 0
    return len(runs(moved_deg > max(DART_DEG, 5 * np.nanpercentile(moved_deg, 25))))
