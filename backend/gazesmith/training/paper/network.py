"""The paper's two networks: an embedder shaped like EKYT, and a denoiser shaped like DiffWave."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from gazesmith.training.paper.signals import WINDOW

EMBEDDING_SIZE = 128
GROWTH = 32
DENSE_DILATIONS = (1, 2, 4, 8, 16, 32, 64, 1)
LAYERS, CHANNELS, DILATION_CYCLE = 30, 64, 10
STEP_FEATURES, STEP_WIDTH = 128, 512


def _activated(channels: int) -> list[nn.Module]:
    return [nn.BatchNorm1d(channels), nn.ReLU()]


class PaperEmbedder(nn.Module):
    """Eight densely connected convolutions at the full rate (Lohr and Komogortsev 2022)."""

    scale_deg_s: Tensor

    def __init__(self) -> None:
        super().__init__()
        # The deviation of the training data. The denoiser's signals are in this unit too.
        self.register_buffer("scale_deg_s", torch.ones(()))
        self.dense = nn.ModuleList()
        width = 2
        for dilation in DENSE_DILATIONS:
            convolution = nn.Conv1d(width, GROWTH, 3, 1, dilation, dilation, bias=False)
            self.dense.append(nn.Sequential(*(_activated(width) if width > 2 else ()), convolution))
            width += GROWTH
        self.head = nn.Sequential(
            *_activated(width),
            nn.AdaptiveAvgPool1d(1),
            nn.Flatten(),
            nn.Linear(width, EMBEDDING_SIZE),
        )

    def forward(self, velocity_deg_s: Tensor) -> Tensor:
        """(batch, 2, samples) to (batch, EMBEDDING_SIZE), of any length."""
        features = velocity_deg_s / self.scale_deg_s
        for block in self.dense:
            features = torch.cat([features, block(features)], dim=1)
        return self.head(features)


class _Layer(nn.Module):
    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.step = nn.Linear(STEP_WIDTH, CHANNELS)
        self.person = nn.Conv1d(1, 2 * CHANNELS, 1)
        self.dilated = nn.Conv1d(CHANNELS, 2 * CHANNELS, 3, padding=dilation, dilation=dilation)
        self.mix = nn.Conv1d(CHANNELS, 2 * CHANNELS, 1)

    def forward(self, features: Tensor, step: Tensor, person: Tensor) -> tuple[Tensor, Tensor]:
        both = self.dilated(features + self.step(step)[..., None]) + self.person(person)
        value, gate = both.chunk(2, dim=1)
        residual, skip = self.mix(value.tanh() * gate.sigmoid()).chunk(2, dim=1)
        return (features + residual) / 2**0.5, skip


class PaperDiffWave(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Conv1d(4, CHANNELS, 1)
        self.step = nn.Sequential(
            nn.Linear(STEP_FEATURES, STEP_WIDTH),
            nn.SiLU(),
            nn.Linear(STEP_WIDTH, STEP_WIDTH),
            nn.SiLU(),
        )
        self.person = nn.Linear(EMBEDDING_SIZE, WINDOW)  # spreads the embedding over time
        self.layers = nn.ModuleList(_Layer(2 ** (at % DILATION_CYCLE)) for at in range(LAYERS))
        self.gather, self.last = nn.Conv1d(CHANNELS, CHANNELS, 1), nn.Conv1d(CHANNELS, 2, 1)
        nn.init.zeros_(self.last.weight)

    def forward(self, noisy: Tensor, base: Tensor, step: Tensor, embedding: Tensor) -> Tensor:
        """The noise in `noisy`. Signals are (batch, 2, WINDOW), and steps count from 0."""
        angles = step[:, None] * torch.logspace(0, -4, STEP_FEATURES // 2, device=step.device)
        when = self.step(torch.cat([angles.sin(), angles.cos()], dim=1))
        person = self.person(functional.normalize(embedding))[:, None]
        features = self.first(torch.cat([noisy, base], dim=1)).relu()
        skips = torch.zeros_like(features)
        for layer in self.layers:
            features, skip = layer(features, when, person)
            skips = skips + skip
        return self.last(self.gather(skips / len(self.layers) ** 0.5).relu())
