"""Filters on pictures and masks that OpenCV lacks, or offers without types."""

import itertools
import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Plane = NDArray[np.float32]
Mask = NDArray[np.bool_]
Window = tuple[slice, slice]  # rows, columns

COARSE, FINE = 1.2, 12.0  # for `masked_blur`: the quickest, and nearly exact
_VARIANCE_STEP = 6


def resize(image: NDArray[Any], size: tuple[int, ...], how: int = cv2.INTER_AREA) -> NDArray[Any]:
    """`size` is the width and the height. Neither becomes less than a pixel."""
    return cv2.resize(image, (max(size[0], 1), max(size[1], 1)), interpolation=how)


def sample_plane(
    plane: NDArray[Any], x: NDArray[Any], y: NDArray[Any], how: int = cv2.INTER_LINEAR
) -> Plane:
    """Between pixels, and beyond the border as at it."""
    maps = x.astype(np.float32, order="C"), y.astype(np.float32, order="C")
    return np.asarray(cv2.remap(plane, *maps, how, borderMode=cv2.BORDER_REPLICATE), np.float32)


def blur(image: NDArray[Any], sigma_px: float) -> NDArray[Any]:
    return cv2.GaussianBlur(image, (0, 0), sigma_px)


def uneven_blur(image: Plane, sigmas_px: Plane) -> Plane:
    """Of (H, W, channels), by a map of any size. A few even blurs are mixed, by their variance."""
    variances = np.square(blur(sigmas_px.clip(0.3), 1.0))
    least, most = float(variances.min()), float(variances.max()) + 1e-3
    steps = np.geomspace(least, most, 1 + math.ceil(math.log(most / least, _VARIANCE_STEP)))
    mixed = level = blur(image, math.sqrt(least))
    for before, after in itertools.pairwise(steps.tolist()):
        level = blur(level, math.sqrt(after - before))
        share = ((variances - before) / (after - before)).clip(0, 1)
        mixed = blend(mixed, level, resize(share, image.shape[1::-1], cv2.INTER_LINEAR))
    return mixed.reshape(image.shape)


def masked_blur(
    image: NDArray[Any], weight: NDArray[Any], sigma_px: float, widest_px: float = FINE
) -> Plane:
    """A blur of the weighted pixels alone, which carries on smoothly over the others.

    This is normalized convolution. `image` is (H, W) or (H, W, channels), and `weight` (H, W).
    A blur wider than `widest_px` is done on a smaller copy, so it is quick at any width.
    """
    weight = weight.astype(np.float32)[..., None]
    sums = np.dstack([np.atleast_3d(image) * weight, weight])
    if (zoom := widest_px / sigma_px) < 1:
        size = round(zoom * image.shape[1]), round(zoom * image.shape[0])
        sums, sigma_px = resize(sums, size), widest_px
    total = blur(sums, sigma_px)
    for share, shrink in ((1e-2, 4), (1e-4, 12)):  # far from any weight, wider blurs take over
        wide = blur(resize(sums, (sums.shape[1] // shrink, sums.shape[0] // shrink)), sigma_px)
        total += share * resize(wide, sums.shape[1::-1], cv2.INTER_LINEAR)
    total += 1e-7 * sums.mean(axis=(0, 1))
    average = total[..., :-1] / np.maximum(total[..., -1:], 1e-20)
    return resize(average, image.shape[1::-1], cv2.INTER_LINEAR).reshape(image.shape)


def blend(under: NDArray[Any], over: NDArray[Any], share: NDArray[Any]) -> NDArray[Any]:
    """`share` (H, W) runs from 0, for `under`, to 1."""
    return cv2.blendLinear(over, under, share, 1 - share)


def dilate(mask: Mask, side_px: int) -> Mask:
    """With a square."""
    return cv2.dilate(mask.view(np.uint8), np.ones((side_px, side_px), np.uint8)) > 0


def distance_px(mask: Mask) -> Plane:
    """From each pixel to the nearest of the mask."""
    distance = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    return np.asarray(distance, np.float32).clip(max=1e4)


def window_round(shape: tuple[int, ...], x: float, y: float, reach_px: float) -> Window:
    """The part of a picture that holds a square about a point."""

    def span(centre: float, length: int) -> slice:
        start = min(max(0, int(centre - reach_px)), length)
        return slice(start, max(start, min(length, int(centre + reach_px) + 2)))

    return span(y, shape[0]), span(x, shape[1])
