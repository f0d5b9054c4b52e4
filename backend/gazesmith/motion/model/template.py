"""The signal that DiffEyeSyn generates: a pulse-step command around a template of the saccades.

Integrated velocity wanders off any curve, and position hides fixations under saccades. So the
network makes `command = velocity + residual / LEAK_S`, where the residual is the eye's distance
from the template. A leaky integrator undoes that: saccades keep their shape, drift is modelled
where it would otherwise be lost in noise, and no error outlives a few tenths of a second.
"""

import numpy as np
from scipy.linalg import solve_banded

from gazesmith.gaze.saccades import typical_duration_s
from gazesmith.gaze.track import RATE_HZ, Array, Indices

LEAK_S = 0.08
DECAY = 1 - 1 / (LEAK_S * RATE_HZ)  # the share of the residual that outlasts one sample


class Template:
    """The planned saccades as the main sequence has them. `middle` is in samples, and rising."""

    def __init__(self, middle: Array, step_deg: Array, length: int) -> None:
        self.middle, self.step_deg = middle, step_deg
        self.velocity_deg_s = template_velocity(middle, step_deg, length)


def template_velocity(middle: Array, step_deg: Array, length: int) -> Array:
    """In °/s: one raised cosine on the main sequence for each planned step.

    `middle` is in samples. Sample n holds the movement since sample n - 1.
    """
    widths = typical_duration_s(np.linalg.norm(step_deg, axis=1)) * RATE_HZ
    saccade, samples = spans(middle - widths / 2, middle + widths / 2 + 1, length)
    phase = np.clip((samples - [[1], [0]] - middle[saccade]) / widths[saccade] + 0.5, 0, 1)
    before, after = phase - np.sin(2 * np.pi * phase) / (2 * np.pi)
    return add_up(samples, (after - before)[:, None] * step_deg[saccade] * RATE_HZ, length)


def spans(start: Array, stop: Array, length: int) -> tuple[Indices, Indices]:
    """Every whole sample of every span, which may overlap: the span's number, and the sample's."""
    first, last = (np.clip(np.ceil(end), 0, length).astype(np.int64) for end in (start, stop))
    counts = last - first
    span = np.repeat(np.arange(len(counts)), counts)
    return span, np.arange(len(span)) + (last - np.cumsum(counts))[span]


def add_up(samples: Indices, values: Array, length: int) -> Array:
    """A signal of `length` samples, with each row of `values` added at its sample."""
    sums = [np.bincount(samples, column, length) for column in values.T]
    return np.stack(sums, axis=1, dtype=np.float64)


def to_command(residual_deg: Array, template_deg_s: Array) -> Array:
    """In °/s."""
    before_deg = np.pad(residual_deg[:-1], ((1, 0), (0, 0)))
    return template_deg_s + RATE_HZ * (residual_deg - DECAY * before_deg)


def to_residual(command_deg_s: Array, template_deg_s: Array) -> Array:
    """In degrees from the template."""
    return leaky_sum((command_deg_s - template_deg_s) / RATE_HZ)


def leaky_sum(values: Array) -> Array:
    """sums[n] = values[n] + DECAY * sums[n - 1], along the first axis.

    It is `scipy.signal.lfilter`, without the half second that importing that takes.
    """
    diagonals = np.repeat([[0], [1], [-DECAY]], len(values), axis=1)
    return solve_banded((1, 1), diagonals, values, overwrite_ab=True, check_finite=False)
