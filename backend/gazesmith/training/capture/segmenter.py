"""Training the segmenter on rendered eyes, real frames and pictures with no eye."""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gazesmith.capture.localize import segment_whole
from gazesmith.capture.segmenter import Segmenter
from gazesmith.core.errors import GazesmithError
from gazesmith.training.capture.augment import Crop, empty_crop, eye_crop
from gazesmith.training.capture.cameras import made_eyes
from gazesmith.training.capture.labelled_eyes import LabelledEye, real_eye, stocked, vary
from gazesmith.training.loop import Run, fit
from gazesmith.training.real_eyes import RealFrame, list_frames

BATCH = 16
MAX_RENDERED = 4000
MAX_VARIANTS = 24  # of each real frame
REAL_SHARE, EMPTY_SHARE = 0.36, 0.09
_SHAPES = (96, 128), (96, 128), (96, 144), (112, 144), (128, 112), (128, 160)
_REGION_WEIGHTS = 1.5, 1.0, 1.5  # opening, iris, pupil


def train(run: Run) -> None:
    frames = [f for f in list_frames(run.data, "train") if f.mask_path or f.closed]
    validation = [frame for frame in list_frames(run.data, "val") if frame.has_sclera]
    if not frames or not validation:
        raise GazesmithError(f"{run.data / 'index.csv'} needs masks in both train and val.")
    # A short run would not get through them all.
    count = min(run.steps, MAX_RENDERED)
    real = varied_eyes(frames, 1 + count * (MAX_VARIANTS - 1) // MAX_RENDERED, run.seed)
    made = made_eyes(frames, count, run.seed, run.report)
    rendered = stocked(run.output / "segmenter.stock.safetensors", made)
    train_on(run, real, rendered, validation)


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
        name="segmenter", batch=BATCH, learning_rate=5e-3, weight_decay=0.04,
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
