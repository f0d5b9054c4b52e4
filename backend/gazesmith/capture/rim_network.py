"""The rim network: where the rims of the pupil and the iris lie, to a fraction of a pixel.

The picture is read along spokes across each rough rim. The network says where the rim crosses each
spoke and how surely, and least squares make ellipses of that. It is trained through that fit, so
it learns to pass over lids, lashes and glints, and the fit's covariance is its real error.

Arrays start with (eyes, 2): the pupil, then the iris. The fit counts in hundredths of the iris's
radius.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from gazesmith.capture.ellipses import (
    IRIS_PER_PUPIL_FLATNESS,
    IRIS_SHAPE_SPREAD,
    PUPIL_SHAPE_SPREAD,
    rim,
    slopes,
    to_ellipse,
    within_limits,
)
from gazesmith.media.filters import Plane, sample_plane, window_round
from gazesmith.media.pictures import Picture
from gazesmith_eye.pose import Array

SPOKES, WIDTH = 64, 96
_STRANDS = 4  # lines side by side that are averaged into one spoke
_STRAND_ANGLES = (np.arange(SPOKES * _STRANDS) - 1.5) * 2 * np.pi / (SPOKES * _STRANDS)
_ANGLES = np.arange(SPOKES) * 2 * np.pi / SPOKES
# Along a spoke: closely at the rim, and far enough to find one that was badly guessed.
_ALONG = (30 * np.sinh(np.linspace(-2.5, 2.5, 32)) / np.sinh(2.5)).astype(np.float32)
_LID_CHECKS = np.array([-12, -4, 4, 12], np.float32)
_INPUTS = 2 * len(_ALONG) + len(_LID_CHECKS) + 8
_NEIGHBOURS = 1, 2, 4, 1  # how many spokes away each layer looks
_LARGEST_RADIUS_PX = 128  # beyond it the spokes would skip pixels
_GUESS_SPREAD = np.array([[4, 4, 4, 0, 0], [6, 6, 6, 6, 6]])
_OFF_CENTRE_SPREAD = 12


class Sight(NamedTuple):
    """One eye's picture, halved until the spokes cover it."""

    picture: Picture
    origin_px: Array
    zoom: float
    size_px: tuple[int, ...]  # the whole picture's width and height
    opening: Callable[[Plane], Plane]  # from 0 to 1, at the picture's places (M, N, 2)

    @classmethod
    def of(cls, grey: Picture, iris: Array, opening: Callable[[Plane], Plane]) -> "Sight":
        x, y, long_px = to_ellipse(iris)[:3]
        x, y = np.clip((x, y), 0, np.subtract(grey.shape[::-1], 1))
        rows, columns = window = window_round(grey.shape, x, y, 1.6 * long_px + 2)
        picture, zoom = grey[window], 1.0
        while zoom * iris[2] > _LARGEST_RADIUS_PX:
            picture, zoom = np.asarray(cv2.pyrDown(picture), np.uint8), zoom / 2
        return cls(picture, np.array([columns.start, rows.start]), zoom, grey.shape[::-1], opening)


class Spokes(NamedTuple):
    forms: Array  # (eyes, 2, 5): the rims that they cross
    unit_px: Array  # (eyes, 1, 1)
    levels: Plane  # (eyes, 2, SPOKES, places), outward
    shown: Plane  # likewise, from 0 on a lid or beyond the picture to 1 in view


class Findings(NamedTuple):
    offsets: Tensor  # (eyes, 2, SPOKES): how far outward the rim is
    log_precisions: Tensor  # of each offset alone
    weights: Tensor  # in the fit, where neighbours share their errors
    shared_variance: Tensor  # (eyes, 2, 5): of errors that move a whole rim


class RimNetwork(nn.Module):
    """Convolutions round the rim, with a spoke's levels as channels."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Linear(_INPUTS, WIDTH)
        self.near = nn.ModuleList(nn.Linear(3 * WIDTH, WIDTH) for _ in _NEIGHBOURS)
        self.all_round = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in _NEIGHBOURS)
        self.each, self.whole = nn.Linear(WIDTH, 3), nn.Linear(WIDTH, 3)

    def forward(self, features: Tensor) -> Findings:
        state = silu(self.first(features))
        for step, near, all_round in zip(_NEIGHBOURS, self.near, self.all_round, strict=True):
            beside = torch.cat([state.roll(step, 2), state, state.roll(-step, 2)], dim=3)
            state = state + silu(near(beside) + all_round(state.mean(dim=2, keepdim=True)))
        with torch.autocast(state.device.type, enabled=False):
            offsets, sureness, share = self.each(state.float()).unbind(3)
            shared = self.whole(state.float().mean(dim=2))[..., [0, 0, 1, 2, 2]]
        log_precisions = 8 * torch.tanh(sureness / 8)
        weights = log_precisions.exp() * share.sigmoid()
        return Findings(torch.sinh(offsets.clamp(-4, 4)), log_precisions, weights, _exp(shared - 2))


def read_spokes(sights: Sequence[Sight], forms: Array, unit_px: Array) -> Spokes:
    strands, middles = (_rims(forms, angles) for angles in (_STRAND_ANGLES, _ANGLES))
    levels, shown = [], []
    for eye, sight in enumerate(sights):
        points, normals = (part[eye].reshape(-1, 2) for part in strands)
        starts = ((points - sight.origin_px) * sight.zoom).astype(np.float32)
        steps = (normals * unit_px[eye] * sight.zoom).astype(np.float32)
        x, y = (starts[:, axis, None] + steps[:, axis, None] * _ALONG for axis in (0, 1))
        each = sample_plane(sight.picture, x, y)
        levels.append(np.mean([each[strand::_STRANDS] for strand in range(_STRANDS)], axis=0))
        points, normals = (part[eye].reshape(-1, 1, 2) for part in middles)
        places = (points + normals * unit_px[eye] * _LID_CHECKS[:, None]).astype(np.float32)
        room_px = np.minimum(places, np.subtract(sight.size_px, 1, dtype=np.float32) - places)
        shown.append(sight.opening(places) * np.minimum(*room_px.T).T.clip(0, 1))
    shape = len(forms), 2, SPOKES, -1
    return Spokes(forms, unit_px, np.reshape(levels, shape), np.reshape(shown, shape))


def describe(spokes: Spokes) -> Tensor:
    """The network's input. Nothing in it says which way is up, so any roll looks alike."""
    levels, forms = torch.from_numpy(spokes.levels), spokes.forms[..., None]
    mean = levels.mean(dim=3, keepdim=True)
    steps = levels - mean
    contrast = steps.abs().mean(dim=3, keepdim=True) + 0.5
    # Unlike the steps, these keep their size beside a glint.
    rises = levels.diff(dim=3, prepend=levels[..., :1])
    rises = rises / (rises.abs() + 0.5 * contrast.median(dim=2, keepdim=True).values + 1)
    x, y, r, c, s = np.moveaxis(forms, 2, 0) / spokes.unit_px
    cos, sin = np.cos(_ANGLES), np.sin(_ANGLES)
    layout = np.broadcast_arrays(
        np.array([[-1], [1]]),
        np.log(r[:, :1] / 40),
        np.log(spokes.unit_px / 0.7),
        8 * (c * (cos * cos - sin * sin) + 2 * s * cos * sin) / r,
        0.15 * ((x[:, ::-1] - x) * cos + (y[:, ::-1] - y) * sin),
    )
    log_mean = (mean + 8).log()
    columns = [
        0.7 * steps / contrast,
        2 * rises,
        torch.from_numpy(2 * spokes.shown - 1),
        contrast.log() - 2,
        log_mean - 4.5,
        3 * (log_mean - log_mean.mean(dim=2, keepdim=True)),
        torch.from_numpy(np.stack(layout, -1).astype(np.float32)),
    ]
    return torch.cat(columns, dim=3)


def fit_rims(spokes: Spokes, found: Findings, guess: Array) -> tuple[Tensor, Tensor]:
    """The change to the spokes' forms (eyes, 10), and its covariance."""
    normal_x, normal_y = np.moveaxis(_rims(spokes.forms, _ANGLES)[1], -1, 0)
    cos, sin = (np.broadcast_to(wave(_ANGLES), normal_x.shape) for wave in (np.cos, np.sin))
    slope = torch.from_numpy(slopes(cos, sin, normal_x, normal_y))
    weighted = slope.mT * found.weights.cpu().double()[:, :, None]
    precision, push = weighted @ slope, weighted @ found.offsets.cpu().double()[..., None]
    dulling = torch.eye(5) + precision * found.shared_variance.cpu()[:, :, None]
    dulled = torch.linalg.solve(dulling, torch.cat([precision, push], dim=3))
    return with_priors(
        dulled[..., :5], dulled[..., 5], spokes.forms / spokes.unit_px, guess / spokes.unit_px
    )


def with_priors(
    precision: Tensor, push: Tensor, forms: Array, guess: Array
) -> tuple[Tensor, Tensor]:
    """Solve each rim's normal equations about `forms`, together with what is known of any eye.

    A rim is near its `guess`. A pupil is never far off centre, and as lids nearly always hide the
    top and bottom of an iris, its shape leans on the pupil's.
    """
    count, (pupil_radius, iris_radius) = len(forms), forms[:, :, 2].T
    rows = np.tile(np.eye(14, 10), (count, 1, 1))
    rows[:, [10, 11, 12, 13], [5, 6, 8, 9]] = 1
    rows[:, [10, 11], [0, 1]] = -1
    rows[:, [12, 13], [3, 4]] = -IRIS_PER_PUPIL_FLATNESS * (iris_radius / pupil_radius)[:, None]
    ties = 2 * [_OFF_CENTRE_SPREAD] + 2 * [100 * IRIS_SHAPE_SPREAD]
    spreads = np.tile(np.r_[_GUESS_SPREAD.ravel(), ties], (count, 1))
    spreads[:, 3:5] = PUPIL_SHAPE_SPREAD * pupil_radius[:, None]
    wanted = np.hstack([guess.reshape(count, 10), np.zeros((count, 4))])
    misses = wanted[..., None] - rows @ forms.reshape(count, 10, 1)
    weighted = rows.swapaxes(1, 2) / spreads[:, None] ** 2
    total = torch.from_numpy(weighted @ rows)
    total[:, :5, :5] += precision[:, 0]
    total[:, 5:, 5:] += precision[:, 1]
    covariance = torch.linalg.inv(total)
    change = covariance @ (push.reshape(count, 10, 1) + torch.from_numpy(weighted @ misses))
    return change[..., 0], covariance


def moved(spokes: Spokes, change: Tensor) -> Array:
    return within_limits(spokes.forms + change.detach().numpy().reshape(-1, 2, 5) * spokes.unit_px)


def _rims(forms: Array, angles: Array) -> tuple[Array, Array]:
    return rim(np.moveaxis(forms, -1, 0)[..., None], angles)


def _exp(power: Tensor) -> Tensor:
    return power.clamp(-12, 6).exp()
