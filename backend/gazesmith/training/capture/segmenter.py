"""Training the segmenter on rendered eyes, real frames and pictures with no eye."""

from dataclasses import replace

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gazesmith.capture.localize import segment_whole
from gazesmith.capture.segmenter import Segmenter
from gazesmith.core.errors import GazesmithError
from gazesmith.media.filters import blur
from gazesmith.training.capture.augment import Crop, empty_crop, eye_crop
from gazesmith.training.capture.cameras import made_eyes
from gazesmith.training.capture.labelled_eyes import (
    RENDERED_SIDE_PX,
    LabelledEye,
    real_eye,
    stocked,
    training_frames,
    vary,
    within,
)
from gazesmith.training.loop import Run, fit
from gazesmith.training.real_eyes import RealFrame, list_frames
from gazesmith_eye.fields import ramp

BATCH = 16
RENDERED, FROM_DEVICES = 8000, 6000
MAX_VARIANTS = 32  # of each real frame
REAL_SHARE, EMPTY_SHARE = 0.3, 0.1
_TEARS = 0.03  # their width, in iris radii
_SHAPES = (80, 96), (80, 112), (96, 128), (96, 144), (112, 80), (112, 144), (128, 160)
_REGION_WEIGHTS = 1.5, 1.0, 1.5  # opening, iris, pupil


def train(run: Run) -> None:
    frames = training_frames(run.data)
    validation = [frame for frame in list_frames(run.data, "val") if frame.has_sclera]
    if not frames or not validation:
        raise GazesmithError(f"{run.data / 'index.csv'} needs masks in both train and val.")
    made = made_eyes(frames, run, rendered=RENDERED, from_devices=FROM_DEVICES)
    small = (within(eye, RENDERED_SIDE_PX) for eye in made)
    stock = stocked(run.output / "segmenter.stock.safetensors", small)
    variants = 1 + len(stock) * MAX_VARIANTS // (RENDERED + FROM_DEVICES)
    real = varied_eyes(frames, variants, run.seed)
    train_on(run, real, list(map(_inside_the_tears, stock)), validation)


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
) -> None:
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
        return f"validation mIoU {_mean_iou(average, validation):.3f} without the close-up"

    fit(
        network, loss_of, review, run,
        name="segmenter", batch=BATCH, learning_rate=5e-3, weight_decay=0.04, checkpoint_steps=1000,
    )  # fmt: skip


def _region_loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Cross-entropy, scaled by each region's girth so that a small pupil counts as a large one."""
    entropy = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    girth = (targets.sum(dim=(2, 3)) + 60).sqrt()
    losses = (weights * entropy).sum(dim=(2, 3)) / (10 * girth)
    return (losses * losses.new_tensor(_REGION_WEIGHTS)).mean()


def _mean_iou(network: Segmenter, frames: list[RealFrame]) -> float:
    counts = np.zeros(16)
    for frame in frames:
        opening, iris, pupil = segment_whole(network, frame.picture()).logits > 0
        found, truth = opening * np.where(pupil, 3, 1 + iris), frame.labels()
        assert truth is not None
        small = cv2.resize(truth, found.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        counts += np.bincount((4 * small + found).ravel(), minlength=16)
    table = counts.reshape(4, 4)
    both = table.diagonal()
    return float(np.mean(both / (table.sum(axis=0) + table.sum(axis=1) - both).clip(1)))
