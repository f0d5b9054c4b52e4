"""Smooth random fields round a ring. They depend on the seed, never on the pixel count."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from gazesmith_eye.jit import kernel

Field = NDArray[np.float32]


def bands(rows: int) -> list[slice]:
    """Working on a few rows at a time keeps the temporaries small, and in the cache."""
    return [slice(first, first + 32) for first in range(0, rows, 32)]


def centres(count: int) -> Field:
    """The centres of `count` equal cells from 0 to 1."""
    return (np.arange(count, dtype=np.float32) + np.float32(0.5)) / np.float32(count)


def ramp(value: ArrayLike, start: ArrayLike, end: ArrayLike) -> Field:
    """0 at `start`, easing to 1 at `end`, which may be the smaller."""
    first, last = np.asarray(start, np.float32), np.asarray(end, np.float32)
    part = np.subtract(np.asarray(value, np.float32), first)
    part /= last - first
    part.clip(0, 1, out=part)
    eased = 1.5 - part
    eased *= 2
    eased *= part
    eased *= part
    return eased


def bell(value: ArrayLike) -> Field:
    return np.exp(-np.minimum(np.square(np.asarray(value, np.float32)), 30))


def turns_apart(first: ArrayLike, second: ArrayLike) -> Field:
    """The short way round from `second` to `first`, from -0.5 to 0.5."""
    apart = np.asarray(first, np.float32) - np.asarray(second, np.float32)
    return apart - np.rint(apart)


def waves(rng: np.random.Generator, count: int, knots: int, at: Field) -> Field:
    """(count, len(at)): curves of unit spread, with period 1 and about `knots` bends."""
    lattice = rng.standard_normal((count, knots), np.float32)
    place = at * knots
    first = np.floor(place).astype(np.intp)
    t = (place - first).astype(np.float32)
    # A cubic B-spline, scaled back up by the spread that its smoothing takes away.
    weights = (1 - t) ** 3, (3 * t - 6) * t * t + 4, ((3 - 3 * t) * t + 3) * t + 1, t**3
    curves = np.empty((count, len(at)), np.float32)
    _blend_knots(lattice, (first + np.arange(4)[:, None]) % knots, np.stack(weights) / 4.15, curves)
    return curves


@kernel
def _blend_knots(lattice: Field, knots: NDArray[np.intp], weights: Field, curves: Field) -> None:
    for curve in range(len(curves)):
        values = lattice[curve]
        for at in range(curves.shape[1]):
            total = np.float32(0)
            for step in range(4):
                total += values[np.uint32(knots[step, at])] * weights[step, at]
            curves[curve, at] = total


def noise(
    rng: np.random.Generator, shape: tuple[int, ...], octaves: Sequence[tuple[int, int, float]]
) -> Field:
    """A field of unit spread that wraps from its last column to its first.

    Each octave is (cells down, cells across, strength).
    """
    down, across = [], []
    spread = sum(strength**2 for _, _, strength in octaves) ** 0.5
    for rows, columns, strength in octaves:
        apart = np.abs(centres(shape[0])[:, None] * rows - np.arange(-1, rows + 2))
        spline = (2 - apart).clip(0) ** 3 - 4 * (1 - apart).clip(0) ** 3
        down.append((spline * (strength / spread / 4.15)).astype(np.float32))
        across.append(waves(rng, rows + 3, columns, centres(shape[1])))
    return np.hstack(down) @ np.vstack(across)


def blur(field: Field, rows: float, columns: float) -> Field:
    """A Gaussian-like blur that wraps across the columns, at one cost for any width."""
    height, width = field.shape
    if max(rows, columns) < 3:
        margin = 12
        padded = cv2.copyMakeBorder(field, 0, 0, margin, margin, cv2.BORDER_WRAP)
        padded = cv2.GaussianBlur(padded, (0, 0), sigmaX=columns, sigmaY=rows)
    else:
        box = 2 * round(1.2 * columns) + 1, 2 * round(1.2 * rows) + 1
        margin = box[0]
        padded = cv2.copyMakeBorder(field, 0, 0, margin, margin, cv2.BORDER_WRAP)
        padded = cv2.blur(cv2.blur(padded, box), box)
    return np.asarray(padded[:height, margin : margin + width], np.float32)
