"""The paper's denoising diffusion: its schedule, and the way there and back."""

from collections.abc import Callable

import torch
from torch import Tensor

STEPS = 50
BETAS = torch.linspace(1e-4, 0.05, STEPS)
KEPT = (1 - BETAS).cumprod(dim=0)  # the share of the signal's variance that is left at each step


def _amplitudes(step: Tensor) -> tuple[Tensor, Tensor]:
    kept = KEPT.to(step.device)[step, None, None]
    return kept.sqrt(), (1 - kept).sqrt()


def add_noise(clean: Tensor, noise: Tensor, step: Tensor) -> Tensor:
    of_signal, of_noise = _amplitudes(step)
    return of_signal * clean + of_noise * noise


def remove_noise(noisy: Tensor, noise: Tensor, step: Tensor) -> Tensor:
    of_signal, of_noise = _amplitudes(step)
    return (noisy - of_noise * noise) / of_signal


def sample(predict: Callable[[Tensor, int], Tensor], draw: Callable[[], Tensor]) -> Tensor:
    """`predict` gives the noise in a signal at a step, and `draw` gives fresh white noise."""
    signal = draw()
    for step in reversed(range(STEPS)):
        beta, lost = float(BETAS[step]), float(1 - KEPT[step])
        signal = (signal - beta / lost**0.5 * predict(signal, step)) / (1 - beta) ** 0.5
        if step:
            signal = signal + (beta * float(1 - KEPT[step - 1]) / lost) ** 0.5 * draw()
    return signal
