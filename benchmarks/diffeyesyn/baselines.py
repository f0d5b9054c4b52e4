"""Ways to fill in a coarse curve with no network. Each returns velocity at 1000 Hz."""

import numpy as np
from scipy.signal import butter, sosfiltfilt

from gazesmith.gaze.saccades import typical_peak_deg_s
from gazesmith.gaze.track import RATE_HZ, Array, GazeTrack, interpolate, runs
from gazesmith.gaze.velocity import to_position
from gazesmith.motion.chance import Chance
from gazesmith.motion.model.guide import Condition, Guide
from gazesmith.motion.model.signature import BAND_CYCLES, spectra_of
from gazesmith.motion.model.template import Template
from gazesmith.training.paper.signals import staircase_deg

from .traits import FREQUENCIES_HZ, dissect

SHIFT_DEG_S = 12.0
CUT_OFF_HZ = 20.0
NOISE_HZ = (0.5, 220.0)
FILTERED = 0.05  # the share of the power above those that the tracker's own filter leaves


def length_of(curve: GazeTrack) -> int:
    return int(curve.time_s[-1] * RATE_HZ + 1e-3)


def staircase(curve: GazeTrack) -> Array:
    """The paper's base: the nearest sample at every millisecond."""
    stairs_deg = staircase_deg(curve.gaze_deg, curve.rate_hz, length_of(curve) + 1)
    return np.diff(stairs_deg, axis=0) * RATE_HZ


def high_pass(curve: GazeTrack, recorded: Array) -> Array:
    """The staircase, plus all that the person's own gaze holds above 20 Hz."""
    sections = butter(4, CUT_OFF_HZ, "highpass", fs=RATE_HZ, output="sos")
    gaze_deg = to_position(np.vstack([np.zeros(2), np.resize(recorded, (length_of(curve), 2))]))
    return staircase(curve) + np.diff(sosfiltfilt(sections, gaze_deg, axis=0), axis=0) * RATE_HZ


def shifts(curve: GazeTrack) -> list[tuple[float, Array]]:
    """The sample on which each of the curve's shifts is centred, and where it has got to."""
    speed = np.linalg.norm(np.diff(curve.gaze_deg, axis=0), axis=1) * curve.rate_hz
    middles = (curve.time_s[1:] + curve.time_s[:-1]) / 2 * RATE_HZ
    return [
        (
            np.average(middles[start:stop], weights=speed[start:stop]),
            curve.gaze_deg[stop] - curve.gaze_deg[0],
        )
        for start, stop in runs(speed > SHIFT_DEG_S)
    ]


def statistical(curve: GazeTrack, recorded: Array, random: np.random.Generator) -> Array:
    """Raised-cosine saccades on the person's main sequence, and their level of pink noise."""
    movement = dissect(recorded)
    found = movement.saccades
    ratios = np.log(found.peak_deg_s / typical_peak_deg_s(found.amplitude_deg))
    # A gain and a tilt of the usual main sequence, held back where saccades are few.
    terms = np.vander(np.log(found.amplitude_deg / 3), 2)
    law = np.linalg.solve(terms.T @ terms + np.eye(2), terms.T @ ratios)

    samples = np.arange(length_of(curve))
    velocity, at_deg = _pink_noise(movement.spectrum, len(samples), random), np.zeros(2)
    for middle, to_deg in shifts(curve):
        size_deg = max(np.hypot(*(to_deg - at_deg)), 0.1)
        peak_deg_s = typical_peak_deg_s(size_deg) * np.exp(np.polyval(law, np.log(size_deg / 3)))
        half = size_deg / peak_deg_s * RATE_HZ
        near = np.flatnonzero(np.abs(samples - middle) < half)
        bump = 1 + np.cos(np.pi * (near - middle) / half)
        velocity[near] += np.outer(bump / bump.sum(), to_deg - at_deg) * RATE_HZ
        at_deg = to_deg
    return velocity


def _pink_noise(spectrum_db: Array, length: int, random: np.random.Generator) -> Array:
    """A power law through the spectrum of the person's fixations, in level and in slope."""
    band = slice(np.searchsorted(FREQUENCIES_HZ, NOISE_HZ[1]))
    levels_db = np.nan_to_num(spectrum_db[band], nan=-10)
    slope, level = np.polyfit(np.log(FREQUENCIES_HZ[band]), levels_db, 1)
    at_hz = np.fft.rfftfreq(length, 1 / RATE_HZ)[:, None]
    power = 10 ** ((level + slope * np.log(at_hz.clip(min=FREQUENCIES_HZ[0]))) / 10)
    power *= (at_hz > NOISE_HZ[0]) * np.where(at_hz > NOISE_HZ[1], FILTERED, 1)
    white = np.fft.rfft(random.standard_normal((length, 2)), axis=0)
    return np.fft.irfft(white * np.sqrt(power * RATE_HZ / 2), length, axis=0)


def signature_alone(
    models: object, condition: Condition, template: Template, first: int, chance: Chance, *_: object
) -> Array:
    """In place of `sample_command`: the mean saccades, and Gaussian noise with the spectrum."""
    length = len(template.velocity_deg_s)
    white = np.stack([chance.normal(axis, first + np.arange(length)) for axis in "xy"], axis=1)
    log_power = interpolate(np.fft.rfftfreq(length), BAND_CYCLES, spectra_of(condition.signature))
    noise_deg_s = np.fft.irfft(np.fft.rfft(white, axis=0) * np.exp(log_power / 2), length, axis=0)
    return Guide.of(condition, template).expected_deg_s.double().numpy() + noise_deg_s
