"""From a plan's saccades to one person's movement, in the parts that an animator can dial."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import gaussian_filter1d

from gazesmith.gaze.saccades import typical_duration_s
from gazesmith.gaze.track import RATE_HZ, Array, interpolate
from gazesmith.gaze.velocity import to_position
from gazesmith.motion.chance import Chance
from gazesmith.motion.model.guide import Condition
from gazesmith.motion.model.lopsided import coloured
from gazesmith.motion.model.sampler import sample_command
from gazesmith.motion.model.template import Template, leaky_sum, spans, to_residual
from gazesmith.motion.model.trained import Models

SETTLE = 35  # samples from a planned saccade's end until its wobble is over
REST = 15  # samples averaged for the position after that
LEAK_SPAN = 600  # samples, by when the leak has left nothing of a correction
LANDING_SLACK_DEG = 0.2  # about as far as the readers slide after a long saccade
DRIFT_SMOOTHING = 55.0  # samples; what is faster than this in a fixation is the camera's noise
DRIFT_BLOCK = 8  # samples that so wide a Gaussian can take as one, in a tenth of the time
WOBBLE_SMOOTHING = 5.0  # samples; halves the pupil's wobble in the iris, and keeps slow overshoot


def synthesize(
    models: Models,
    condition: Condition,
    time_s: Array,
    saccade_time_s: Array,
    saccade_step_deg: Array,
    chance: Chance,
    signal: str,
    progress: Callable[[float], None],
) -> tuple[Array, Array]:
    """The saccades and the drift, each in degrees and (n, 2), at `time_s`, which is at 1000 Hz.

    For the signal "tracker", the saccades bring the pupil's wobble and the tracker's noise.
    """
    first_sample = round(time_s[0] * RATE_HZ)
    middle = saccade_time_s * RATE_HZ - first_sample
    template = Template(middle, saccade_step_deg, len(time_s))
    command_deg_s = sample_command(models, condition, template, first_sample, chance, progress)
    residual_deg = to_residual(command_deg_s, template.velocity_deg_s)
    starts, stops = _saccade_spans(template)
    _land(residual_deg, command_deg_s, starts, stops)
    moving = np.zeros((len(time_s), 1))
    moving[spans(starts, stops + REST, len(time_s))[1]] = 1
    moving = _smooth(moving, 3.0)
    drift_deg = _slow_part(residual_deg * (1 - moving)) / _slow_part(1.001 - moving)
    rest_deg = residual_deg - drift_deg
    saccades_deg = to_position(template.velocity_deg_s) + rest_deg * moving
    if signal == "eye":
        return _smooth(saccades_deg, WOBBLE_SMOOTHING), drift_deg
    return saccades_deg + coloured(rest_deg * (1 - moving), models, condition), drift_deg


def _saccade_spans(template: Template) -> tuple[Array, Array]:
    """In samples, with the wobble."""
    half = 0.6 * typical_duration_s(np.linalg.norm(template.step_deg, axis=1)) * RATE_HZ
    return template.middle - half - 5, template.middle + half + SETTLE


def _land(residual_deg: Array, command_deg_s: Array, starts: Array, stops: Array) -> None:
    """Make each saccade that missed by more than people's do a little longer or shorter, in place.

    The leak would pull a miss in by itself, but as a slow slide that shows in a close-up.
    """
    is_alone = (starts >= 0) & (stops + REST <= np.append(starts[1:], len(residual_deg)))
    for start, stop in np.column_stack([starts, stops])[is_alone].astype(int):
        miss_deg = residual_deg[stop : stop + REST].mean(axis=0)
        if (size_deg := np.hypot(*miss_deg)) <= LANDING_SLACK_DEG:
            continue
        push = np.maximum(np.linalg.norm(command_deg_s[start:stop], axis=1) - 20, 0.01)
        effect = leaky_sum(np.pad(push, (0, min(LEAK_SPAN, len(residual_deg) - stop))))
        effect /= effect[len(push) :][:REST].mean()
        excess_deg = miss_deg * (1 - LANDING_SLACK_DEG / size_deg)
        residual_deg[start : start + len(effect)] -= np.outer(effect, excess_deg)


def _smooth(values: Array, deviation: float) -> Array:
    return gaussian_filter1d(values, deviation, axis=0, mode="nearest")


def _slow_part(values: Array) -> Array:
    """Of a whole number of DRIFT_BLOCK."""
    means = np.add.reduceat(values, np.arange(0, len(values), DRIFT_BLOCK)) / DRIFT_BLOCK
    centres = DRIFT_BLOCK * np.arange(len(means)) + (DRIFT_BLOCK - 1) / 2
    samples = np.arange(float(len(values)))
    return interpolate(samples, centres, _smooth(means, DRIFT_SMOOTHING / DRIFT_BLOCK))
