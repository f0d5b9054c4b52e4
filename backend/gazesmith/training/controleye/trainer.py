"""Training ControlEye's diffusion model on any canvas. A canvas's recipe supplies the examples."""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gazesmith.controleye.model import new_controleye, save_controleye
from gazesmith.controleye.network import Canvas, ControlEye
from gazesmith.training.loop import Run, fit

PAPER_BATCH, PAPER_LEARNING_RATE = 4, 1e-4
_MAX_GAIN = 20.0


@dataclass(frozen=True)
class Example:
    image: NDArray[np.float32]  # (channels, rows, columns)
    control: NDArray[np.float32]  # (control_channels, rows, columns), at the control's size
    weight: NDArray[np.float32]  # (1, rows, columns): how much each pixel counts, 0 if unknown
    eye_type: int


def train_controleye(
    canvas: Canvas,
    draw: Callable[[np.random.Generator], Example],
    held_out: list[Example],
    run: Run,
    *,
    batch: int,
    learning_rate: float = 2e-3,
) -> None:
    """Leave the canvas's weights in the run's folder, and report the loss on `held_out`."""
    torch.manual_seed(run.seed)
    network = new_controleye(canvas, run.device, run.stable_diffusion)
    if run.stable_diffusion:
        batch, learning_rate = PAPER_BATCH, PAPER_LEARNING_RATE

    def loss_of(random: np.random.Generator, size: int) -> Tensor:
        return denoising_loss(network, [draw(random) for _ in range(size)], random)

    def review(trained: ControlEye) -> str:
        random = np.random.default_rng(0)
        with run.saving(f"{canvas.name}.safetensors") as path:
            save_controleye(trained, path.parent)
        with torch.no_grad():
            losses = [
                denoising_loss(trained, held_out[first : first + batch], random).item()
                for first in range(0, len(held_out), batch)
            ]
        return f"held-out loss {np.mean(losses):.4f}"

    fit(
        network,
        loss_of,
        review,
        run,
        name=canvas.name,
        batch=batch,
        learning_rate=learning_rate,
        weight_decay=0.01,
    )


def denoising_loss(
    network: ControlEye, examples: list[Example], random: np.random.Generator
) -> Tensor:
    count = len(examples)

    def tensor(values: object, dtype: type = np.float32) -> Tensor:
        return torch.from_numpy(np.array(values, dtype)).to(network.device)

    image, control, weight, eye_type = (
        tensor([getattr(example, field.name) for example in examples]) for field in fields(Example)
    )
    # One noise level from each of `count` equal parts, which steadies a small batch's gradient.
    level = (random.permutation(count) + random.random(count)) / count
    timesteps = tensor(level * len(network.signal), np.int64)
    signal = network.signal.to(network.device)[timesteps][:, None, None, None]
    clean = network.encode(image)
    noise = network.latent_noise(tensor(random.standard_normal(image.shape, np.float32)))
    answer = network(
        signal.sqrt() * clean + (1 - signal).sqrt() * noise,
        timesteps,
        network.embed_control(control),
        network.tokens(eye_type.long()),
    )
    weight = network.latent_weight(weight)
    match network.predicts:
        case "sample":
            # The errors are small at low noise, but that is where texture is learnt.
            error = (answer - clean).square() * (1 / (1 - signal)).clamp(max=_MAX_GAIN)
        case "epsilon":
            error = (answer - noise).square()
        case _:
            error = (answer - (signal.sqrt() * noise - (1 - signal).sqrt() * clean)).square()
    return (error * weight).mean() / weight.mean().clamp(min=1e-6)
