"""What tells ControlEye's pictures from photographs: small heads on a frozen, pretrained network.

A hundred photographs are too few to teach an adversary to see, but enough to teach it to judge.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval
from torch.nn.utils.parametrizations import spectral_norm

from gazesmith.core.errors import GazesmithError
from gazesmith.training.loop import quick_precision

BACKBONE = (
    "microsoft/resnet-18"  # pictures are scored on another network, which training never uses
)
_WIDTHS = 64, 128, 256, 512
_HEAD_WIDTH = 96


class Backbone:
    """Not a module, so that it is never optimized, averaged or saved."""

    def __init__(self, device: torch.device) -> None:
        try:
            from transformers import ResNetModel

            self._network: Any = ResNetModel.from_pretrained(BACKBONE, use_safetensors=True)
        except (ImportError, OSError) as error:
            raise GazesmithError(
                f"Training ControlEye for frames needs {BACKBONE}, from the Hugging Face Hub. "
                "Install gazesmith[train], and be online the first time."
            ) from error
        layers: list[Any] = list(self._network.modules())
        for layer in layers:
            if hasattr(layer, "normalization"):
                layer.convolution = fuse_conv_bn_eval(layer.convolution, layer.normalization)
                layer.normalization = nn.Identity()
        with quick_precision(device):  # cast once, and not at every step
            kind = (torch.ones(1, 1, device=device) @ torch.ones(1, 1, device=device)).dtype
        self._network.requires_grad_(False).to(device, kind, memory_format=torch.channels_last)

    def features(self, real: Tensor, made: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """Each stage's, of grey pictures from 0 to 1, in units of the real ones' strength."""
        theirs, ours = self._stages(real), self._stages(made)
        for stage, features in enumerate(theirs):
            strength = features.float().square().mean().sqrt().item()
            theirs[stage], ours[stage] = features / strength, ours[stage] / strength
        return theirs, ours

    def _stages(self, pictures: Tensor) -> list[Tensor]:
        given = ((pictures - 0.45) / 0.225).expand(-1, 3, -1, -1)
        features = [self._network.embedder(given.contiguous(memory_format=torch.channels_last))]
        for stage in self._network.encoder.stages:
            features.append(stage(features[-1]))
        return features[1:]


class Critic(nn.Module):
    """For each stage and each place in it, a score that is above 0 if it looks real."""

    def __init__(self) -> None:
        super().__init__()
        self.heads = nn.ModuleList(
            nn.Sequential(
                spectral_norm(nn.Conv2d(width, _HEAD_WIDTH, *((2, 2) if stage < 2 else (1, 1)))),
                nn.LeakyReLU(0.2),
                spectral_norm(nn.Conv2d(_HEAD_WIDTH, _HEAD_WIDTH, 3, 2 if stage < 2 else 1, 1)),
                nn.LeakyReLU(0.2),
                spectral_norm(nn.Conv2d(_HEAD_WIDTH, 1, 1)),
            )
            for stage, width in enumerate(_WIDTHS)
        )

    def forward(self, features: list[Tensor]) -> list[Tensor]:
        return [head(stage).float() for head, stage in zip(self.heads, features, strict=True)]

    def own_loss(self, real: list[Tensor], made: list[Tensor]) -> Tensor:
        """The hinge loss, which reaches only the critic."""
        both = [
            torch.cat([first, second.detach()]) for first, second in zip(real, made, strict=True)
        ]
        halves = (scores.chunk(2) for scores in self(both))
        return torch.stack(
            [(1 - a).relu().mean() + (1 + b).relu().mean() for a, b in halves]
        ).mean()

    def makers_loss(self, made: list[Tensor]) -> Tensor:
        """How unreal they look, which reaches only what made them."""
        frozen = {name: each.detach() for name, each in self.named_parameters()}
        scores = torch.func.functional_call(self, frozen, (made,))
        return torch.stack([functional.softplus(-each).mean() for each in scores]).mean()
