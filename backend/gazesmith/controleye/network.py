"""What a ControlEye draws on, and what the trainer and the sampler ask of its network."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn


@dataclass(frozen=True)
class Canvas:
    """Images run from about -1 to 1. `fold`, doubled for each lower level, divides their sides."""

    name: str  # of the recipe and of its weights
    channels: int
    control_channels: int
    control_shrink: int  # the control is this many times smaller than the image; it divides `fold`
    fold: int  # squares of this side become channels, which a CPU gets through much faster
    block_channels: tuple[int, ...]  # multiples of 8; each level is half the size of the last
    eye_types: tuple[str, ...]  # in words, which Stable Diffusion's text encoder reads
    wraps: bool = False  # the last column meets the first


class ControlEye(nn.Module, ABC):
    """A denoiser as the trainer and the sampler see it. It works on latents, whatever they are."""

    canvas: Canvas
    signal: Tensor  # for each timestep, the share of the variance that is not noise
    predicts: str  # in diffusers' words: "sample", "epsilon" or "v_prediction"
    made_by = "untrained"
    min_steps = 1
    stable_diffusion: Path | None = None  # the folder of the model that it steers

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @abstractmethod
    def encode(self, images: Tensor) -> Tensor: ...

    @abstractmethod
    def decode(self, latents: Tensor) -> Tensor: ...

    @abstractmethod
    def latent_noise(self, noise: Tensor) -> Tensor:
        """Unit noise for the latents, from unit noise of the images' shape."""

    @abstractmethod
    def latent_weight(self, weight: Tensor) -> Tensor:
        """The loss weight of the latents, from that of the pixels."""

    @abstractmethod
    def embed_control(self, control: Tensor) -> Tensor:
        """Done once for all the steps of a sample."""

    @abstractmethod
    def tokens(self, eye_type: Tensor) -> Tensor:
        """What cross-attention reads, from (batch,) types."""

    @abstractmethod
    def forward(self, noisy: Tensor, timesteps: Tensor, control: Tensor, tokens: Tensor) -> Tensor:
        """What it `predicts`."""


def wrap_columns(network: nn.Module) -> None:
    """Make every convolution see the first column beside the last."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d) and layer.padding == (1, 1):
            layer.padding = (1, 0)
            layer.register_forward_pre_hook(_pad_round)


def _pad_round(_: nn.Module, inputs: tuple[Tensor]) -> Tensor:
    (features,) = inputs
    return torch.cat([features[..., -1:], features, features[..., :1]], dim=-1)
