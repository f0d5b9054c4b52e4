"""Training the segmenter on rendered eyes, real frames and pictures with no eye."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gazesmith.capture.localize import find_eye
from gazesmith.capture.segmenter import Segmenter, to_grey
from gazesmith.core.errors import GazesmithError
from gazesmith.media.filters import blur
from gazesmith.training.capture.augment import Crop, empty_crop, eye_crop
from gazesmith.training.capture.cameras import made_eyes
from gazesmith.training.capture.labelled_eyes import (
    RENDERED_SIDE_PX,
    LabelledEye,
    real_eye,
    stocked,
    vary,
    within,
)
from gazesmith.training.loop import Run, fit
from gazesmith.training.real_eyes import RealFrame, list_frames
from gazesmith_eye.fields import ramp
from gazesmith_eye.pose import Array

BATCH = 16
RENDERED, FROM_DEVICES = 8000, 6000
MAX_VARIANTS = 32  # of each real frame
REAL_SHARE, EMPTY_SHARE = 0.3, 0.07
_TEARS = 0.03  # their width, in iris radii
_SHAPES = (80, 96), (80, 112), (96, 128), (96, 144), (112, 80), (112, 144), (128, 160)
_THRESHOLDS = 0, 0.2, 0.4, 0.6  # logits; any higher would cut into the iris that is anonymized
_REGION_WEIGHTS = 1.5, 1.0, 1.5  # opening, iris, pupil


def train(run: Run) -> None:
    frames = [f for f in list_frames(run.data, "train") if f.mask_path or f.closed]
    validation = [frame for frame in list_frames(run.data, "val") if frame.has_sclera]
    if not frames or not validation:
        raise GazesmithError(f"{run.data / 'index.csv'} needs masks in both train and val.")
    made = made_eyes(frames, run, rendered=RENDERED, from_devices=FROM_DEVICES)
    small = (within(eye, RENDERED_SIDE_PX) for eye in made)
    stock = stocked(run.output / "segmenter.stock.safetensors", small)
    variants = 1 + len(stock) * MAX_VARIANTS // (RENDERED + FROM_DEVICES)
    real = varied_eyes(frames, variants, run.seed)
    network = train_on(run, real, list(map(_inside_the_tears, stock)), validation)
    set_threshold(network, validation)
    run.save_weights(network, "segmenter")


def set_threshold(network: Segmenter, validation: list[RealFrame]) -> None:
    """On people it has not seen, it draws the opening too wide. This takes the excess off."""
    network.narrow_opening(_THRESHOLDS[_mean_ious(network, validation, _THRESHOLDS).argmax()])


def _inside_the_tears(eye: LabelledEye) -> LabelledEye:
    """Real masks end where the tears along a lid begin, and the renderer's at the lid itself."""
    # A blurred edge has risen to 0.84 at one standard deviation.
    soft = blur(eye.opening / np.float32(255), _TEARS * eye.forms[1, 2])
    return replace(eye, opening=(255 * ramp(soft, 0.72, 0.94)).astype(np.uint8))


def varied_eyes(frames: list[RealFrame], variants: int, seed: int) -> list[LabelledEye]:
    random = np.random.default_rng([seed, 0, 2])
    return [
        vary(random, eye) if variant % 4 else eye
        for eye in map(real_eye, frames)
        for variant in range(variants)
    ]


def train_on(
    run: Run, real: list[LabelledEye], rendered: list[LabelledEye], validation: list[RealFrame]
) -> Segmenter:
    """Either list may be empty. `validation` is only reported on."""
    torch.manual_seed(run.seed)
    network = run.started(Segmenter()).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def draw_crop(random: np.random.Generator, shape: tuple[int, int]) -> Crop:
        eyes = (real if random.random() < REAL_SHARE else rendered) or real or rendered
        make = empty_crop if random.random() < EMPTY_SHARE else eye_crop
        return make(random, eyes[random.integers(len(eyes))], shape)

    def loss_of(random: np.random.Generator, batch: int) -> Tensor:
        shape = _SHAPES[random.integers(len(_SHAPES))]
        crops = [draw_crop(random, shape) for _ in range(batch)]
        pictures, targets, weights, states = (
            torch.from_numpy(np.array(part)).to(run.device) for part in zip(*crops, strict=True)
        )
        regions, state = network(pictures[:, None])
        state_loss = functional.cross_entropy(state, states.long(), reduction="sum") / batch
        return _region_loss(regions, targets, weights) + 0.4 * state_loss

    def review(average: Segmenter) -> str:
        run.save_weights(average, "segmenter")
        return f"validation mIoU {_mean_ious(average, validation, [0])[0]:.3f}"

    return fit(
        network, loss_of, review, run,
        name="segmenter", batch=BATCH, learning_rate=5e-3, weight_decay=0.04, checkpoint_steps=1000,
    )  # fmt: skip


def _region_loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Cross-entropy, scaled by each region's girth so that a small pupil counts as a large one."""
    entropy = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    girth = (targets.sum(dim=(2, 3)) + 60).sqrt()
    losses = (weights * entropy).sum(dim=(2, 3)) / (10 * girth)
    return (losses * losses.new_tensor(_REGION_WEIGHTS)).mean()


def _mean_ious(network: Segmenter, frames: list[RealFrame], thresholds: Sequence[float]) -> Array:
    """With the opening cut at each of these logits."""
    tables = np.zeros((len(thresholds), 4, 4))
    for frame in frames:
        seen, truth = find_eye(network, to_grey(frame.picture()))[0], frame.labels()
        assert truth is not None
        opening, iris, pupil = map(seen.enlarged, range(3))
        left, top, right, bottom = seen.box
        for table, threshold in zip(tables, thresholds, strict=True):
            found = np.zeros_like(truth)
            found[top:bottom, left:right] = (opening > threshold) * np.where(
                pupil > 0, 3, 1 + (iris > 0)
            )
            table += np.bincount((4 * truth + found).ravel(), minlength=16).reshape(4, 4)
    both = tables.diagonal(axis1=1, axis2=2)
    return np.mean(both / (tables.sum(axis=1) + tables.sum(axis=2) - both).clip(1), axis=1)
