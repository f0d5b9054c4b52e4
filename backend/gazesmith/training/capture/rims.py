"""Training the rim network through its fit, on rendered eyes and a few real ones."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gazesmith.capture.ellipses import (
    ellipse_mask,
    outside_px,
    rim,
    to_ellipse,
    within_limits,
)
from gazesmith.capture.rim_network import (
    SPOKES,
    RimNetwork,
    Sight,
    Spokes,
    describe,
    fit_rims,
    moved,
    read_spokes,
)
from gazesmith.media.filters import Plane, blur, resize, sample_plane
from gazesmith.training.capture.cameras import made_eyes
from gazesmith.training.capture.labelled_eyes import (
    LabelledEye,
    round_iris,
    shrunk,
    stocked,
    training_frames,
    vary,
)
from gazesmith.training.loop import Run, fit, quick_precision
from gazesmith.training.real_eyes import RealFrame
from gazesmith.training.rendered import log_uniform
from gazesmith_eye.pose import Array

BATCH = 24
RENDERED, FROM_DEVICES = 14_000, 6000
MAX_VARIANTS = 16  # of each real frame
REAL_SHARE = 0.1
_REACH = 1.5  # of the iris, which is as much as the spokes can see
# How far a real frame's model-labelled ellipses may be out, in hundredths of the iris's radius.
_LABEL_SPREAD = np.array([0.7, 0.7, 0.5, 0.5, 0.5, 1.5, 2.5, 1.5, 1.5, 1.5])
_TAILS = 4  # Student's degrees of freedom: a few hopeless pictures must not cost the rest
_ANGLES = np.arange(SPOKES) * 2 * np.pi / SPOKES
_CELL = 1 / 12  # of the iris's radius: about the segmenter's


class Example(NamedTuple):
    eye: LabelledEye  # its opening is as coarse as the segmenter's
    is_real: bool


def train(run: Run) -> None:
    frames = training_frames(run.data)
    made = made_eyes(frames, run, rendered=RENDERED, from_devices=FROM_DEVICES)
    stock = stocked(run.output / "rims.stock.safetensors", (round_iris(e, _REACH) for e in made))
    rendered = [_example(eye, is_real=False) for eye in stock if _shows_pupil(eye)]
    aside = len(rendered) // 40
    validation, rendered = rendered[: aside + 1], rendered[aside:]
    variants = 1 + len(stock) * MAX_VARIANTS // (RENDERED + FROM_DEVICES)
    real = [_example(eye, is_real=True) for eye in _vary(frames, variants, run.seed)]
    torch.manual_seed(run.seed)
    network = run.started(RimNetwork())

    def loss_of(random: np.random.Generator, batch: int) -> Tensor:
        pools = [(real if draw < REAL_SHARE else None) or rendered for draw in random.random(batch)]
        examples = [pool[random.integers(len(pool))] for pool in pools]
        return _two_passes(network, examples, random, run.device)[0]

    def review(average: RimNetwork) -> str:
        run.save_weights(average, "rims")
        misses = _two_passes(average, validation, np.random.default_rng(0), run.device)[1]
        pupil, iris = np.median(np.hypot(*misses[..., :2].T), axis=1)
        return f"validation centres within {pupil:.2f}% and {iris:.2f}% of the iris's radius"

    fit(
        network, loss_of, review, run,
        name="rims", batch=BATCH, learning_rate=4e-3, weight_decay=0.05, checkpoint_steps=1000,
    )  # fmt: skip


def _shows_pupil(eye: LabelledEye) -> bool:
    return bool(eye.opening[ellipse_mask(eye.opening.shape, to_ellipse(eye.forms[0]))].any())


def _vary(frames: list[RealFrame], variants: int, seed: int) -> Iterator[LabelledEye]:
    """Each frame as it is, and at other sizes with other pupils and lids."""
    random = np.random.default_rng([seed, 0, 2])
    for frame in (each for each in frames if each.has_sclera):
        labels = frame.labels()
        assert labels is not None and frame.pupil is not None and frame.iris is not None
        eye = round_iris(LabelledEye.of(frame.picture(), labels, frame.pupil, frame.iris), 2.5)
        yield round_iris(eye, _REACH)
        for _ in range(variants - 1):
            zoom = min(log_uniform(random, 20, 110) / eye.forms[1, 2], 1)
            yield round_iris(vary(random, shrunk(eye, zoom)), _REACH)


def _example(eye: LabelledEye, *, is_real: bool) -> Example:
    cells = np.ceil(np.array(eye.opening.shape[::-1]) / (_CELL * eye.forms[1, 2])).astype(int)
    opening = blur(resize(eye.opening, tuple(cells.tolist())), 0.4)
    return Example(replace(eye, opening=opening), is_real)


def _two_passes(
    network: RimNetwork, examples: list[Example], random: np.random.Generator, device: torch.device
) -> tuple[Tensor, Array]:
    """The loss, and the misses that are left, from a guess such as the segmenter's."""
    truth = np.array([example.eye.forms for example in examples])
    forms = guess = _rough(random, truth)
    unit_px = guess[:, 1:, 2:3] / 100
    sights = [_sight(random, e.eye, iris) for e, iris in zip(examples, guess[:, 1], strict=True)]
    slack = np.outer([example.is_real for example in examples], _LABEL_SPREAD**2)
    loss = torch.zeros(())
    for weight in (0.4, 0.6):
        spokes = _other_camera(random, read_spokes(sights, forms, unit_px))
        with quick_precision(device):
            found = network(describe(spokes).to(device))
        change, covariance = fit_rims(spokes, found, guess)
        miss = torch.from_numpy(((truth - forms) / unit_px).reshape(-1, 10)) - change
        covariance = covariance + torch.from_numpy(slack).diag_embed()
        whole = sum(_surprise(miss[:, at], covariance[:, at, at]) for at in np.s_[:5, 5:])
        # Each spoke's own loss gets the learning started.
        variance = (-found.log_precisions.cpu()).exp() + torch.tensor(slack[:, [0, 5], None])
        squares = (found.offsets.cpu() - _true_offsets(spokes, truth)) ** 2 / variance
        each = (_TAILS + 1) / 2 * torch.log1p(squares / _TAILS) + variance.log() / 2
        loss = loss + weight * (whole / 10 + each.mean())
        forms = moved(spokes, change)
    return loss, (forms - truth) / unit_px


def _surprise(miss: Tensor, covariance: Tensor) -> Tensor:
    """The mean negative log likelihood under Student's t."""
    root = torch.linalg.cholesky(covariance)
    squares = torch.linalg.solve_triangular(root, miss[..., None], upper=False).square().sum((1, 2))
    volume = root.diagonal(dim1=1, dim2=2).log().sum(dim=1)
    return ((_TAILS + miss.shape[1]) / 2 * torch.log1p(squares / _TAILS) + volume).mean()


def _true_offsets(spokes: Spokes, truth: Array) -> Tensor:
    points = rim(np.moveaxis(spokes.forms, -1, 0)[..., None], _ANGLES)[0].reshape(-1, SPOKES, 2)
    pairs = zip(truth.reshape(-1, 5), points, strict=True)
    outside = np.reshape([outside_px(form, *places.T) for form, places in pairs], (-1, 2, SPOKES))
    return torch.from_numpy(-outside / spokes.unit_px)


def _rough(random: np.random.Generator, truth: Array) -> Array:
    scale = np.exp(random.normal(np.log([[0.02], [0.03]]), 0.65, (len(truth), 2, 1))).clip(max=0.1)
    scale_px = np.minimum(scale * truth[:, 1:, 2:3], 0.25 * truth[:, :, 2:3])
    return within_limits(truth + scale_px * random.normal(0, (1, 1, 1, 0.6, 0.6), truth.shape))


def _sight(random: np.random.Generator, eye: LabelledEye, iris: Array) -> Sight:
    """The lids are a little out of place, as the segmenter's are."""
    cells_per_px = np.divide(eye.opening.shape, eye.picture.shape)[::-1]
    slip = random.normal(0, random.uniform(0, 0.8), 2) - 0.5

    def opening(places: Plane) -> Plane:
        x, y = ((places[..., i] + 0.5) * cells_per_px[i] + slip[i] for i in (0, 1))
        return sample_plane(eye.opening, x, y) / 255

    return Sight.of(eye.picture, iris, opening)


def _other_camera(random: np.random.Generator, spokes: Spokes) -> Spokes:
    """Another exposure and more noise. A few rims are lighter inside, as a lit pupil is."""
    shape = len(spokes.levels), 1, 1, 1
    gamma, gain = np.exp(0.2 * random.standard_normal((2, *shape), np.float32))
    levels = 255 * np.minimum(gain, 1) * (spokes.levels / 255) ** gamma
    flipped = random.random(levels.shape[:2]) < 0.04
    levels[flipped] = 255 - levels[flipped]
    noisy = random.random(len(levels)) < 0.25
    grain = random.standard_normal(levels[noisy].shape, np.float32)
    levels[noisy] += 3 * random.random(shape, np.float32)[noisy] ** 2 * grain
    return spokes._replace(levels=levels.clip(0, 255))
