"""The ellipses of the pupil and the iris, from a picture and its segmentation, or from labels."""

import numpy as np
import torch

from gazesmith.capture.ellipses import (
    IRIS_PER_PUPIL_FLATNESS,
    IRIS_SHAPE_SPREAD,
    FittedEllipse,
    fit_outline,
    within_limits,
)
from gazesmith.capture.localize import IRIS_PLANE, OPENING_PLANE, PUPIL_PLANE, Segmentation
from gazesmith.capture.measurement import IRIS, PUPIL, SCLERA, Labels
from gazesmith.capture.rim_network import RimNetwork, Sight, describe, fit_rims, moved, read_spokes
from gazesmith.media.filters import Plane
from gazesmith.media.pictures import Picture
from gazesmith_eye.pose import Array

_PASSES = 3  # each centres the spokes better for the next


def fit_contours(
    network: RimNetwork, grey: Picture, seen: Segmentation
) -> tuple[FittedEllipse, FittedEllipse]:
    """The pupil and the iris. Both must be in `seen`."""

    def opening(places: Plane) -> Plane:
        return 0.5 + 0.5 * np.tanh(0.5 * seen.sample(OPENING_PLANE, places))

    forms = guess = within_limits(np.array([[seen.disc(PUPIL_PLANE), seen.disc(IRIS_PLANE)]]))
    sight, unit_px = Sight.of(grey, guess[0, 1], opening), guess[:, 1:, 2:3] / 100
    with torch.inference_mode():
        for _ in range(_PASSES):
            spokes = read_spokes([sight], forms, unit_px)
            found = network(describe(spokes).to(network.each.weight.device))
            change, covariance = fit_rims(spokes, found, guess)
            forms = moved(spokes, change)
    spreads_px = unit_px[0] * np.sqrt(covariance[0].numpy().diagonal()).reshape(2, 5)
    pupil, iris = map(FittedEllipse, forms[0], spreads_px)
    return pupil, iris


def fit_label_contours(labels: Labels) -> tuple[FittedEllipse, FittedEllipse] | None:
    """The same from a label map, or None if it shows too little of either rim."""
    points = [_borders(labels, inner, outer) for inner, outer in ((PUPIL, IRIS), (IRIS, SCLERA))]
    if min(len(part) for part in points) < 8:
        return None

    def fitted(part: Array, guess: FittedEllipse) -> FittedEllipse:
        return fit_outline(part, np.full(len(part), 8 / guess.form[2]), guess, 0.05)

    # A label's own shape would be a poor guess, since lids cut it.
    whole_pupil, whole_iris = (_circle_through(part) for part in points)
    if whole_pupil[2] > whole_iris[2] * 2 or whole_iris[2] > max(labels.shape) * 2:
        return None
    pupil = fitted(points[0], FittedEllipse(whole_pupil, np.full(5, 0.3 * whole_pupil[2])))
    return pupil, fitted(points[1], _iris_guess(whole_iris, pupil))


def _circle_through(points: Array) -> Array:
    middle = points.mean(axis=0)
    terms = np.column_stack([2 * (points - middle), np.ones(len(points))])
    x, y, rest = np.linalg.lstsq(terms, np.square(points - middle).sum(axis=1), rcond=None)[0]
    return np.array([middle[0] + x, middle[1] + y, np.sqrt(rest + x * x + y * y), 0, 0])


def _borders(labels: Labels, inner: int, outer: int) -> Array:
    """The midpoints between neighbours that have the two labels."""
    points = []
    for first, second, offset in (
        (labels[:, :-1], labels[:, 1:], (0.5, 0)),
        (labels[:-1], labels[1:], (0, 0.5)),
    ):
        meet = (np.maximum(first, second) == inner) & (np.minimum(first, second) == outer)
        points.append(np.argwhere(meet)[:, ::-1] + offset)
    return np.concatenate(points)


def _iris_guess(whole: Array, pupil: FittedEllipse) -> FittedEllipse:
    """Lids nearly always hide the top and bottom of an iris, so its shape leans on the pupil's."""
    radius_px = whole[2]
    scale = IRIS_PER_PUPIL_FLATNESS * radius_px / pupil.form[2]
    shape_px = (scale * pupil.form[3:]).clip(-0.45 * radius_px, 0.45 * radius_px)
    doubt_px = np.hypot(IRIS_SHAPE_SPREAD * radius_px, scale * pupil.spread_px[3:])
    return FittedEllipse(np.r_[whole[:3], shape_px], np.r_[np.full(3, 0.3 * radius_px), doubt_px])


def weighted_median(values: Array, weights: Array) -> float:
    order = np.argsort(values)
    return float(
        np.interp(weights.sum() / 2, weights[order].cumsum() - weights[order] / 2, values[order])
    )
