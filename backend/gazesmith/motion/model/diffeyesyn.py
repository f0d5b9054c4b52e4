"""The DiffEyeSyn network (Jiao et al. 2024), sized for a CPU and trained by flow matching.

Like the paper's, it is a stack of gated, dilated convolutions that looks both ways in time. Eight
samples are folded into the channels of one position, and the person enters every block as a gain
and a bias.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from gazesmith.motion.model.guide import OPTIONAL_AT, PERSON_SIZE, PLAN_SIZE

FOLD = 8
CHANNELS = 80
CONTEXT = 160
DILATIONS = (1, 2, 4, 1, 8, 2, 16, 4, 1)
REACH = FOLD * sum(DILATIONS)  # samples that one evaluation sees on either side
INPUTS = 2 + PLAN_SIZE
TOLD_SIZE = PERSON_SIZE + len(OPTIONAL_AT)
WAVES = 8  # that tell the network the time
TAPS = 25

# Where the flow is evaluated on its way from noise to signal, until it is distilled to fewer.
FLOW_TIMES = tuple(step / 10 for step in range(11))


class Block(nn.Module):
    """Features are (batch, positions, channels), the layout that a CPU convolves fastest."""

    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.dilated = nn.Linear(3 * CHANNELS, 2 * CHANNELS, bias=False)
        self.modulation = nn.Linear(CONTEXT, 3 * CHANNELS)
        self.mix = nn.Linear(CHANNELS, CHANNELS)
        nn.init.zeros_(self.modulation.weight)

    def forward(self, features: Tensor, context: Tensor) -> Tensor:
        gain, bias = self.modulation(context).split([CHANNELS, 2 * CHANNELS], dim=2)
        gates = _convolve(features * (1 + gain), self.dilated, self.dilation) + bias
        return features + _convolve(functional.glu(gates), self.mix)


class Standard(nn.Module):
    """A person in deviations from the usual. What is unknown is 0, and is marked."""

    mean: Tensor
    spread: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(PERSON_SIZE))
        self.register_buffer("spread", torch.ones(PERSON_SIZE))

    def forward(self, person: Tensor) -> Tensor:
        scores = ((person - self.mean) / self.spread).nan_to_num().clamp(-5, 5)
        return torch.cat([scores, person[:, OPTIONAL_AT].isnan()], dim=1)


class DiffEyeSyn(nn.Module):
    def __init__(self, flow_times: Sequence[float] = FLOW_TIMES) -> None:
        super().__init__()
        self.flow_times = tuple(flow_times)
        self.standard = Standard()
        self.context = nn.Sequential(
            nn.Linear(TOLD_SIZE + 2 * WAVES, CONTEXT),
            nn.SiLU(),
            nn.Linear(CONTEXT, CONTEXT),
            nn.SiLU(),
        )
        self.fold = nn.Linear(INPUTS * FOLD, CHANNELS)
        self.blocks = nn.ModuleList(Block(dilation) for dilation in DILATIONS)
        self.unfold = nn.Linear(CHANNELS, 2 * FOLD)
        self.taps = nn.Linear(CONTEXT, 2 * TAPS)
        for layer in (self.unfold, self.taps):
            nn.init.zeros_(layer.weight)
            nn.init.zeros_(layer.bias)

    def forward(self, noisy: Tensor, plan: Tensor, time: Tensor, person: Tensor) -> Tensor:
        """The flow from noise (time 0) to signal (time 1). Signals are (batch, samples, 2)."""
        angles = time[:, None] * torch.pi * torch.arange(1, WAVES + 1, device=time.device) / 2
        told = torch.cat([self.standard(person), 2 * angles.sin(), 2 * angles.cos()], dim=1)
        context = self.context(told)[:, None]
        inputs = torch.cat([noisy, plan], dim=2).view(len(noisy), -1, INPUTS * FOLD)
        features = _convolve(inputs, self.fold)
        for block in self.blocks:
            features = block(features, context)
        # Drift is a small part of the signal, so the last sum needs full precision.
        with torch.autocast(noisy.device.type, enabled=False):
            flow = self.unfold(features.float()).view_as(noisy)
            return flow + _filter(noisy, self.taps(context.float()))


def integrate(
    flow_at: Callable[[Tensor, float], Tensor], noise: Tensor, times: Sequence[float]
) -> Tensor:
    """From noise to signal, by Adams-Bashforth: second order at no extra evaluation."""
    state, previous = noise, None
    for step, (now, then) in enumerate(pairwise(times)):
        flow = slope = flow_at(state, now)
        if previous is not None:
            slope = flow + (flow - previous) * (then - now) / (2 * (now - times[step - 1]))
        state, previous = state + (then - now) * slope, flow
    return state


def _filter(signals: Tensor, taps: Tensor) -> Tensor:
    """Each axis through its own taps: the flow of a tracker's steady noise is just that."""
    rows = signals.mT.reshape(1, -1, signals.shape[1])
    kernels = taps.view(-1, 1, TAPS)
    filtered = functional.conv1d(rows, kernels, padding=TAPS // 2, groups=len(kernels))
    return filtered.view(len(signals), 2, -1).mT


def _convolve(features: Tensor, layer: nn.Linear, dilation: int = 1) -> Tensor:
    """`layer` over one position or three. As a convolution it is twice as fast on a CPU."""
    kernel = layer.weight.view(layer.out_features, 1, -1, features.shape[2]).permute(0, 3, 1, 2)
    padding = dilation * (kernel.shape[3] // 2)
    image = features[:, None].permute(0, 3, 1, 2)
    result = torch.conv2d(image, kernel, layer.bias, 1, (0, padding), (1, dilation))
    return result.permute(0, 2, 3, 1)[:, 0]
