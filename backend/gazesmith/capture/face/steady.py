"""Taking the landmarks' jitter out, and leaving the steps in."""

import numpy as np

from gazesmith.gaze.track import Array, samples_in


def steadied(values: Array, time_s: Array, span_s: float, least_step: float) -> Array:
    """A bilateral filter over (N, k) values. It averages only what is near in time and in value.

    Near in value is within the jitter, or within `least_step` if that is more.
    """
    if len(values) < 3:
        return values
    jitter = np.median(np.linalg.norm(np.diff(values, axis=0), axis=1))
    near, guide = max(least_step, min(2 * jitter, 3 * least_step)), values
    for _ in range(2):  # the second time, nearness is judged on the steadied values
        total, weights = values.copy(), np.ones((len(values), 1))
        for lag in range(1, min(samples_in(2 * span_s, time_s) + 1, len(values))):
            apart = (((guide[lag:] - guide[:-lag]) / near) ** 2).sum(axis=1)
            weight = np.exp(-(apart + ((time_s[lag:] - time_s[:-lag]) / span_s) ** 2) / 2)[:, None]
            total[lag:] += weight * values[:-lag]
            total[:-lag] += weight * values[lag:]
            weights[lag:] += weight
            weights[:-lag] += weight
        guide, near = total / weights, 0.7 * near
    return guide
