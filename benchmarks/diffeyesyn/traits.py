"""What can be measured of a stretch of movement, and a classifier that is given all of it."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import periodogram
from scipy.stats import kurtosis

from gazesmith.gaze.saccades import MICROSACCADE_DEG, Saccades, find_saccades, typical_peak_deg_s
from gazesmith.gaze.track import RATE_HZ, Array, Indices, runs
from gazesmith.gaze.velocity import to_position

STRETCH = 128  # samples of fixation for one spectrum: few fixations in reading hold more
FREQUENCIES_HZ = np.fft.rfftfreq(STRETCH, 1 / RATE_HZ)[1:-1]
OCTAVES = (0, 2, 4, 8, 16, 32)  # where each starts in FREQUENCIES_HZ
FOLDS = 4


@dataclass(frozen=True)
class Movement:
    velocity: Array
    gaze_deg: Array
    saccades: Saccades
    fixations: Array  # (count, STRETCH, 2) of velocity

    @property
    def spectrum(self) -> Array:
        """Of velocity in fixations, in dB of (°/s)² per Hz: (FREQUENCIES_HZ, 2)."""
        if not len(self.fixations):
            return np.full((len(FREQUENCIES_HZ), 2), np.nan)
        power = periodogram(self.fixations, RATE_HZ, "hann", detrend=False, axis=1)[1]
        return 10 * np.log10(power[:, 1:-1].mean(axis=0) + 1e-6)


def dissect(velocity: Array) -> Movement:
    gaze_deg = to_position(velocity)
    saccades = find_saccades(gaze_deg)
    still = runs(~saccades.covered(len(gaze_deg), margin=10))
    starts = [at for start, stop in still for at in range(start, stop - STRETCH + 1, STRETCH)]
    rows = np.array(starts, dtype=int)[:, None] + np.arange(STRETCH)
    return Movement(velocity, gaze_deg, saccades, velocity[rows])


def _median(values: Array) -> float:
    return float(np.median(values)) if values.size else np.nan


def _spread(values: Array) -> float:
    return _median(np.abs(values - _median(values)))


def peak_near(movements: list[Movement], size_deg: float) -> float:
    """The median peak speed of saccades within 15% of a size, if there are ten."""
    found = [each.saccades for each in movements]
    peaks = np.concatenate(
        [each.peak_deg_s[np.abs(each.amplitude_deg / size_deg - 1) < 0.15] for each in found]
    )
    return _median(peaks) if len(peaks) >= 10 else np.nan


def measure(movement: Movement) -> dict[str, float]:
    found, fixations = movement.saccades, movement.fixations
    seconds = len(movement.velocity) / RATE_HZ
    large = found.amplitude_deg >= MICROSACCADE_DEG
    speed_ratio = found.peak_deg_s / typical_peak_deg_s(found.amplitude_deg)
    length = found.stop - found.start
    path = gaussian_filter1d(movement.gaze_deg, 2.0, axis=0) @ (1, 1j)
    step = (found.step_deg @ (1, 1j))[large]

    def moved(since: Indices, until: Indices) -> Array:
        """Along each large saccade as the real part, and across it as the imaginary."""
        ends = path[np.clip([since[large], until[large]], 0, len(path) - 1)]
        return (ends[1] - ends[0]) / step * np.abs(step)

    bend = moved(found.start, found.middle.astype(int)).imag / np.abs(step)
    settling_deg = moved(found.stop + 10, found.stop + 70).real
    drift_deg_s = fixations[:, 14:-14].mean(axis=1)
    traits = {
        "saccades a second": large.sum() / seconds,
        "microsaccades a second": (~large).sum() / seconds,
        "size of microsaccades, °": _median(found.amplitude_deg[~large]),
        "pause between saccades, ms": _median(found.start[1:] - found.stop[:-1]),
        "speed ratio": _median(speed_ratio[large]),
        "spread of the speed ratio": _spread(speed_ratio[large]),
        "speed ratio of microsaccades": _median(speed_ratio[~large]),
        "length of saccades, ms": _median(length[large]),
        "time to half way, ms": _median((found.middle - found.start)[large]),
        "overshoot, °": _median(found.overshoot_deg[large]),
        "spread of overshoot, °": _spread(found.overshoot_deg[large]),
        "bend of saccades": _median(np.abs(bend)),
        "settling after saccades, °": _median(settling_deg),
        "spread of settling, °": _spread(settling_deg),
        "drift, °/s": _median(np.hypot(*drift_deg_s.T)),
        "drift to the right, °/s": _median(drift_deg_s[:, 0]),
        "drift upward, °/s": _median(drift_deg_s[:, 1]),
        "noise, °": _median(np.linalg.norm(fixations, axis=2)) / RATE_HZ,
        "spread of noise, °": _spread(fixations.std(axis=(1, 2))) / RATE_HZ,
        "kurtosis of noise": _median(kurtosis(fixations, axis=1)) if fixations.size else np.nan,
    }
    bands = np.split(np.arange(len(FREQUENCIES_HZ)), OCTAVES[1:])
    for axis, levels_db in zip("xy", movement.spectrum.T, strict=True):
        for band in bands:
            low_hz, high_hz = FREQUENCIES_HZ[band[[0, -1]]]
            relative_db = levels_db[band].mean() - levels_db.mean()
            traits[f"{axis} at {low_hz:.0f} to {high_hz:.0f} Hz, dB"] = relative_db
    return traits


def tell_apart(traits: Array, made: Array, people: Indices) -> float:
    """The area under the curve of a random forest, on people whom it was not trained on."""
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import GroupKFold, cross_val_predict

    forest = RandomForestClassifier(60, min_samples_leaf=3, class_weight="balanced", random_state=0)
    belief = cross_val_predict(
        forest, traits, made, groups=people, cv=GroupKFold(FOLDS), method="predict_proba"
    )
    return float(roc_auc_score(made, belief[:, 1]))


def separation(real: Array, made: Array) -> float:
    """The area under the curve of one trait, whichever way round."""
    order = np.sign(made[np.isfinite(made), None] - real[np.isfinite(real)])
    return 0.5 + abs(order.mean()) / 2 if order.size else 0.5
