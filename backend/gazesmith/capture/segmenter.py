"""The segmenter: a GhostNet encoder (Han et al. 2020), a light decoder, and a head for the state.

It marks three regions that overlap: the opening between the lids, and the whole discs of the iris
and the pupil, hidden parts too. A label is a disc's part inside the opening. It sees one channel,
so that what it learns from infrared frames serves for colour photographs.
"""

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gazesmith.media.filters import Plane
from gazesmith.media.pictures import Picture

STRIDE_PX = 16  # a view's sides are multiples of this
CELL_PX = 2  # the side of one output cell
# Mostly red, in which a brown iris stands out from its pupil as it does in infrared.
_GREY = np.array([[0.7, 0.25, 0.05]], np.float32)


def to_grey(picture: Picture) -> Picture:
    return picture if picture.ndim == 2 else np.asarray(cv2.transform(picture, _GREY), np.uint8)


def standardize(view: Plane) -> Plane:
    """Levels from 0 to 255, freed of exposure. The root opens up the shadows, where pupils are."""
    root = np.sqrt(view + 4)
    return (root - root.mean()) / (root.std() + np.float32(0.2))


def _conv(
    before: int, after: int, size: int, stride: int = 1, groups: int = 1, *, relu: bool = True
) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(before, after, size, stride, size // 2, groups=groups, bias=False),
        nn.BatchNorm2d(after),
        nn.ReLU(inplace=True) if relu else nn.Identity(),
    )


class Ghost(nn.Module):
    """Half of the channels by a convolution, and the rest cheaply from those."""

    def __init__(self, before: int, after: int, *, relu: bool) -> None:
        super().__init__()
        half = after // 2
        self.primary = _conv(before, half, 1, relu=relu)
        self.cheap = _conv(half, half, 3, groups=half, relu=relu)

    def forward(self, x: Tensor) -> Tensor:
        x = self.primary(x)
        return torch.cat([x, self.cheap(x)], dim=1)


class SqueezeExcite(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gate = nn.Sequential(
            nn.Linear(channels, channels // 4), nn.ReLU(), nn.Linear(channels // 4, channels)
        )

    def forward(self, x: Tensor) -> Tensor:
        return x * self.gate(x.mean(dim=(2, 3))).sigmoid()[..., None, None]


class Bottleneck(nn.Module):
    def __init__(
        self, before: int, middle: int, after: int, stride: int = 1, *, excite: bool = False
    ) -> None:
        super().__init__()
        self.body = nn.Sequential(
            Ghost(before, middle, relu=True),
            _conv(middle, middle, 3, stride, middle, relu=False) if stride > 1 else nn.Identity(),
            SqueezeExcite(middle) if excite else nn.Identity(),
            Ghost(middle, after, relu=False),
        )
        self.shortcut: nn.Module = nn.Identity()
        if stride > 1:
            self.shortcut = nn.Sequential(
                nn.AvgPool2d(stride, ceil_mode=True), _conv(before, after, 1, relu=False)
            )

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x) + self.shortcut(x)


class UpBlock(nn.Module):
    """Doubles the size, and mixes in the encoder's features of that size."""

    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        self.narrow, self.mix = _conv(before, after, 1, relu=False), _conv(after, after, 3)

    def forward(self, x: Tensor, skip: Tensor) -> Tensor:
        return self.mix(skip + functional.interpolate(self.narrow(x), size=skip.shape[2:]))


class Segmenter(nn.Module):
    """From views (N, 1, H, W) to logits: regions (N, 3, H / 2, W / 2), and each `State` (N, 3)."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(_conv(4, 16, 3), _conv(16, 32, 3, 2))
        self.encoder = nn.ModuleList(
            [
                nn.Sequential(Bottleneck(32, 32, 48, 2), Bottleneck(48, 96, 48)),
                nn.Sequential(Bottleneck(48, 96, 64, 2), Bottleneck(64, 160, 64, excite=True)),
                nn.Sequential(
                    Bottleneck(64, 160, 96, 2),
                    Bottleneck(96, 256, 96, excite=True),
                    Bottleneck(96, 256, 96),
                ),
            ]
        )
        self.decoder = nn.ModuleList([UpBlock(96, 64), UpBlock(64, 48), UpBlock(48, 32)])
        self.regions = nn.Sequential(nn.Conv2d(32, 12, 3, padding=1), nn.PixelShuffle(2))
        self.evidence = _conv(64, 64, 1)
        self.state = nn.Linear(128, 3)

    def for_inference(self) -> "Segmenter":
        """Fold each normalization into its convolution. It can then no longer be trained."""
        for block in list(self.modules()):
            if isinstance(block, nn.Sequential) and isinstance(block[1], nn.BatchNorm2d):
                assert isinstance(block[0], nn.Conv2d)
                block[0] = nn.utils.fuse_conv_bn_eval(block[0], block[1])
                del block[1]
        return self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, views: Tensor) -> tuple[Tensor, Tensor]:
        x = functional.pixel_unshuffle(views, 2)
        x = self.stem(x.contiguous(memory_format=torch.channels_last))
        skips = []
        for stage in self.encoder:
            skips.append(x)
            x = stage(x)
        x = self.decoder[0](x, skips.pop())
        evidence = self.evidence(x)
        state = self.state(torch.cat([evidence.amax(dim=(2, 3)), evidence.mean(dim=(2, 3))], 1))
        for block in self.decoder[1:]:
            x = block(x, skips.pop())
        return 2 * self.regions(x), state
