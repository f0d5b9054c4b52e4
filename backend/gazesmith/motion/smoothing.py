"""Gaussian smoothing of long signals, several times as fast as SciPy's."""

import numpy as np

from gazesmith.gaze.track import Array, interpolate

BLOCK = 8  # samples that a wide Gaussian may take as one
WIDE = 5 * BLOCK


def smooth(values: Array, deviation: float) -> Array:
    """Along the first axis, holding the ends. `deviation` is in samples."""
    if values.ndim > 1:
        return np.stack([smooth(column, deviation) for column in values.T], axis=1)
    if deviation >= WIDE and len(values) % BLOCK == 0:
        blocks = smooth(values.reshape(-1, BLOCK) @ np.full(BLOCK, 1 / BLOCK), deviation / BLOCK)
        centres = BLOCK * np.arange(len(blocks)) + (BLOCK - 1) / 2
        return interpolate(np.arange(float(len(values))), centres, blocks)
    reach = round(4 * deviation)
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / deviation) ** 2)
    return np.convolve(np.pad(values, reach, mode="edge"), kernel / kernel.sum(), mode="valid")
