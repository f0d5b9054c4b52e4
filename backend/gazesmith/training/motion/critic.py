"""The adversary that DiffEyeSyn's student has to get past: it tells made movement from real."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm

from gazesmith.motion.model.diffeyesyn import TOLD_SIZE
from gazesmith.motion.model.guide import PLAN_SIZE

FOLD = 4
INPUTS = 2 + 2 + PLAN_SIZE  # the signal, where it takes the eye, and the plan
LAYERS = ((64, 3, 1), (64, 4, 2), (96, 4, 2), (128, 4, 2), (128, 3, 1))  # channels, kernel, stride
SCORED = (1, 4)  # the layers that see a fixation's noise, and a whole saccade
CONTEXT = 96
GAIN = 2.0  # of each layer, whose weights would otherwise only shrink a signal


class Critic(nn.Module):
    """Scores that are above 0 where it looks like this person's real movement on this plan."""

    def __init__(self) -> None:
        super().__init__()
        widths = [INPUTS * FOLD, *(width for width, _, _ in LAYERS)]
        self.layers = nn.ModuleList(
            spectral_norm(nn.Conv2d(inputs, width, (1, kernel), (1, stride)))
            for inputs, (width, kernel, stride) in zip(widths, LAYERS, strict=False)
        )
        self.context = nn.Sequential(nn.Linear(TOLD_SIZE, CONTEXT), nn.SiLU())
        self.heads = nn.ModuleList(nn.Linear(CONTEXT, 2 * LAYERS[at][0] + 1) for at in SCORED)
        for head in self.heads:
            nn.init.normal_(head.get_parameter("weight"), std=0.005)

    def forward(self, signals: Tensor, told: Tensor) -> list[Tensor]:
        """For (crops, samples, INPUTS): a score of each moment, and one of the whole, by layer."""
        features = signals.view(len(signals), 1, -1, INPUTS * FOLD).permute(0, 3, 1, 2)
        context, scores = self.context(told), []
        for depth, layer in enumerate(self.layers):
            features = functional.leaky_relu(GAIN * layer(features), 0.2)
            if depth in SCORED:
                rows = features.permute(0, 2, 3, 1)[:, 0]
                head = self.heads[SCORED.index(depth)](context).float()
                weights = head[:, 1:].view(len(rows), 2, -1).mT
                local, whole = (rows.float() @ weights + head[:, :1, None]).unbind(dim=2)
                scores += [local, whole.mean(dim=1)]
        return scores

    def own_loss(self, real: Tensor, made: Tensor, told: Tensor) -> Tensor:
        """Reaches only the critic."""
        scores = self(torch.cat([real, made.detach()]), told.repeat(2, 1))
        halves = (each.chunk(2) for each in scores)
        losses = [functional.softplus(-a).mean() + functional.softplus(b).mean() for a, b in halves]
        return torch.stack(losses).mean() / 2

    def makers_loss(self, made: Tensor, told: Tensor) -> Tensor:
        """How unreal they look, which reaches only what made them."""
        frozen = {name: each.detach() for name, each in self.named_parameters()}
        scores = torch.func.functional_call(self, frozen, (made, told))
        return torch.stack([functional.softplus(-each).mean() for each in scores]).mean()
