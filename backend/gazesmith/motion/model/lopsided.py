"""Trackers whose noise has another colour on each axis, which DiffEyeSyn has not learnt to give.

It performs a short probe as such a person, and a filter makes up what that lacks of their spectrum.
"""

from functools import lru_cache

import numpy as np

from gazesmith.gaze.track import RATE_HZ, Array
from gazesmith.motion.chance import Chance
from gazesmith.motion.model.guide import Condition
from gazesmith.motion.model.sampler import sample_command
from gazesmith.motion.model.signature import BAND_CYCLES, measure_fixations, spectra_of
from gazesmith.motion.model.template import Template, to_residual
from gazesmith.motion.model.trained import Models

USUAL = 0.25  # log power from the two axes' mean colour: no training reader's is further
DRIFT_BANDS = 2  # which are the eye's, and not the tracker's
PROBE, PROBE_FIXATION, PROBE_STEP_DEG = 16_384, 300, 3.0  # the first two in samples
TAPS = 97
MOST = 3.0  # that the logarithm of a band's power is changed by


def coloured(noise_deg: Array, models: Models, condition: Condition) -> Array:
    """The noise in fixations, with the person's spectrum on each axis. Most need no change."""
    apart = np.subtract(*spectra_of(condition.signature)[DRIFT_BANDS:].T) / 2
    if not condition.has_fixations or np.abs(apart - apart.mean()).max() <= USUAL:
        return noise_deg
    filters = _filters(models, *(tuple(part.tolist()) for part in condition[:3]))
    axes = zip(noise_deg.T, filters, strict=True)
    return np.column_stack([np.convolve(axis, taps, "same") for axis, taps in axes])


@lru_cache(64)
def _filters(models: Models, *parts: tuple[float, ...]) -> list[Array]:
    """One for each axis. `parts` are a condition's, in a form that can key the cache."""
    condition = Condition.of(*map(np.array, parts))
    shortfall = spectra_of(condition.signature) - _probe_spectra(models, condition)
    return [_windowed_filter(gains) for gains in np.exp(shortfall.clip(-MOST, MOST) / 2).T]


def _probe_spectra(models: Models, condition: Condition) -> Array:
    middle = np.arange(PROBE_FIXATION, PROBE - PROBE_FIXATION, PROBE_FIXATION, dtype=float)
    step_deg = np.outer(np.resize([1, 1, -1], len(middle)), (PROBE_STEP_DEG, 0))
    template = Template(middle, step_deg, PROBE)
    command_deg_s = sample_command(models, condition, template, 0, Chance(0), lambda fraction: None)
    moved_deg = np.diff(to_residual(command_deg_s, template.velocity_deg_s), axis=0, prepend=0)
    return spectra_of(measure_fixations(template.velocity_deg_s + moved_deg * RATE_HZ))


def _windowed_filter(gains: Array) -> Array:
    """With a gain for each band. It is `scipy.signal.firwin2`, which is slow to import."""
    response = np.interp(np.fft.rfftfreq(256), [0, *BAND_CYCLES], [1, *gains])
    return np.roll(np.fft.irfft(response), TAPS // 2)[:TAPS] * np.hamming(TAPS)
