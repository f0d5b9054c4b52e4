"""The identity embedder: five seconds of eye velocity in, one person's point on a sphere out.

With so few people to learn from, one network soon knows them by heart. So it is an ensemble of
small ones, each trained on its own view of the data, and a linear discriminant over their outputs.
One more reads slow and noisy trackers, and answers with the point that a good one would have given.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gazesmith.gaze.track import Array
from gazesmith.motion.model.signature import measure_fixations, shows_saccades

WINDOW = 5000  # samples
EMBEDDING_SIZE = 64
MEMBER_SIZE = 128
MEMBERS = 3
# Channels, kernel and stride. The second sees a fixation's noise, and the last a whole saccade.
LAYERS = ((48, 3, 1), (64, 4, 2), (96, 4, 2), (128, 4, 2), (192, 3, 1))
COARSE_LAYERS = ((48, 3, 1), (64, 4, 2), (96, 3, 1), (160, 3, 1))
WINDOWS_AT_ONCE = 24


def compress(values: Tensor) -> Tensor:
    """asinh, which PyTorch's own takes ten times as long over."""
    return torch.copysign(torch.log(values.abs() + torch.sqrt(values * values + 1)), values)


class Member(nn.Module):
    """Strided convolutions, then the mean and the root mean square of their features.

    It averages each `step` samples, and folds `fold` of those into the channels of one position.
    """

    def __init__(self, layers: Sequence[tuple[int, int, int]], step: int, fold: int) -> None:
        super().__init__()
        self.step, self.fold = step, fold
        widths = [6 * fold, *(width for width, _, _ in layers)]
        self.layers = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(inputs, width, (1, kernel), (1, stride), bias=False),
                nn.BatchNorm2d(width),
                nn.ReLU(inplace=True),
            )
            for inputs, (width, kernel, stride) in zip(widths, layers, strict=False)
        )
        pooled = 2 * (widths[2] + widths[-1])
        self.head = nn.Sequential(
            nn.BatchNorm1d(pooled),
            nn.Linear(pooled, MEMBER_SIZE),
            nn.BatchNorm1d(MEMBER_SIZE, affine=False),
        )

    def forward(self, velocity_deg_s: Tensor) -> Tensor:
        """(batch, 2, samples) to unit vectors."""
        features, pooled = self._folded(velocity_deg_s), []
        for depth, layer in enumerate(self.layers):
            features = layer(features)
            if depth in (1, len(self.layers) - 1):
                rows = features.permute(0, 2, 3, 1)[:, 0]
                pooled += [
                    rows.mean(dim=1).float(),
                    ((rows * rows).mean(dim=1).float() + 1e-4) ** 0.5,
                ]
        with torch.autocast(features.device.type, enabled=False):
            return functional.normalize(self.head(torch.cat(pooled, dim=1)))

    def _folded(self, velocity_deg_s: Tensor) -> Tensor:
        """At three scales: for the noise, for a saccade's shape, and for drift."""
        whole = velocity_deg_s.shape[2] // (self.step * self.fold) * self.step * self.fold
        velocity_deg_s = velocity_deg_s[..., :whole].reshape(-1, 2, whole // self.step, self.step)
        velocity_deg_s = velocity_deg_s.mean(dim=3)
        drift_deg_s = moving_average(velocity_deg_s, 16 // self.step + 1)
        scales = [
            compress(velocity_deg_s / 20),
            velocity_deg_s / 100,
            compress(drift_deg_s / 3) / 2,
        ]
        features = torch.cat([scale.mT for scale in scales], dim=2)
        return features.view(len(features), 1, -1, 6 * self.fold).permute(0, 3, 1, 2)


class Embedder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.members = nn.ModuleList(Member(LAYERS, step=1, fold=4) for _ in range(MEMBERS))
        self.discriminant = nn.Linear(MEMBERS * MEMBER_SIZE, EMBEDDING_SIZE)
        self.coarse_member = Member(COARSE_LAYERS, step=8, fold=2)
        self.coarse_regression = nn.Linear(MEMBER_SIZE, EMBEDDING_SIZE)

    def member_embeddings(self, velocity_deg_s: Tensor) -> Tensor:
        return torch.cat([member(velocity_deg_s) for member in self.members], dim=1)

    def forward(self, velocity_deg_s: Tensor, coarse: bool = False) -> Tensor:
        """(batch, 2, samples) to unit vectors, (batch, EMBEDDING_SIZE)."""
        if coarse:
            points = self.coarse_regression(self.coarse_member(velocity_deg_s))
        else:
            points = self.discriminant(self.member_embeddings(velocity_deg_s))
        return functional.normalize(points.float())


def windows_of(velocity_deg_s: Array) -> Tensor:
    """Each whole five seconds of (n, 2) velocity, as (count, 2, WINDOW)."""
    count = len(velocity_deg_s) // WINDOW
    windows = velocity_deg_s[: count * WINDOW].reshape(count, WINDOW, 2).transpose(0, 2, 1)
    return torch.from_numpy(np.ascontiguousarray(windows, dtype=np.float32))


def embed_windows(embedder: nn.Module, velocity_deg_s: Array) -> Array:
    """One embedding for each whole five seconds of (n, 2) velocity, from whatever tracker."""
    device = next(embedder.parameters()).device
    coarse = not shows_saccades(measure_fixations(velocity_deg_s))
    with torch.inference_mode():
        batches = torch.split(windows_of(velocity_deg_s), WINDOWS_AT_ONCE)
        embeddings = [embedder(batch.to(device), coarse).cpu() for batch in batches]
    return torch.cat(embeddings).double().numpy()


def mean_embedding(embeddings: Array) -> Array:
    mean = embeddings.mean(axis=0)
    return mean / np.linalg.norm(mean)


def moving_average(signals: Tensor, width: int) -> Tensor:
    """Along the last of three axes, by running sums. `width` is odd."""
    sums = functional.pad(signals, (width // 2 + 1, width // 2)).cumsum(dim=2)
    return (sums[..., width:] - sums[..., :-width]) / width
