"""The network that turns a rendered eye into a photographed one, in one pass."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

CONTROL = RENDER, IN_IRIS, IN_PUPIL, IN_OPENING, NASAL, UP, MOTTLING = range(7)  # its planes
PLACE_MM = 20.0  # the unit of `NASAL` and `UP`
LOOK_NUMBERS = 8
WIDTHS = 24, 48, 96, 128  # at a half of the canvas's size, a quarter, and so on
STRIDE = 2 ** len(WIDTHS)  # divides the canvas's sides
_LOOK_WIDTH = 64
_REACH_MM = 26.0, 14.0, 24.0  # aside, above and below: few photographs show more of a face
_GAIN_LEVEL = 2  # its cells are a millimetre wide, so the gain cannot move an edge


class Translator(nn.Module):
    """A U-Net with no pooling or normalization over the picture.

    So a pixel depends mostly on what is near it, and a face holds still through a video. It starts
    as the identity.
    """

    made_by = "untrained"

    def __init__(self) -> None:
        super().__init__()
        self.look = nn.Sequential(nn.Linear(LOOK_NUMBERS, _LOOK_WIDTH), nn.SiLU())
        self.stem = nn.Conv2d(len(CONTROL), WIDTHS[0], 4, 2, 1)
        self.down = nn.ModuleList(nn.Conv2d(a, b, 3, 2, 1) for a, b in pairwise(WIDTHS))
        self.encoder = nn.ModuleList(_Block(width) for width in WIDTHS[1:])
        self.middle = _Block(WIDTHS[-1], dilation=2)
        self.up = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(WIDTHS))
        self.decoder = nn.ModuleList(_Block(width) for width in WIDTHS[:-1])
        self.gain = nn.Conv2d(WIDTHS[_GAIN_LEVEL], 2, 1)
        self.detail = nn.Conv2d(WIDTHS[0], 4, 3, padding=1)
        for parameter in (*self.gain.parameters(), *self.detail.parameters()):
            nn.init.zeros_(parameter)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, control: Tensor, look: Tensor) -> tuple[Tensor, Tensor]:
        """The gain and the offset that take the render to a photograph.

        In the iris both are smooth. So the pupil's edge stays where it was traced, and the pattern
        is the seed's own: the network cannot draw an iris that it was trained on.
        """
        render, in_iris, look = control[:, [RENDER]], control[:, [IN_IRIS]], self.look(look)
        centred = torch.cat([4 * render - 2, control[:, 1:]], dim=1)
        levels = [self.stem(centred.contiguous(memory_format=torch.channels_last))]
        for down, block in zip(self.down, self.encoder, strict=True):
            levels.append(block(down(levels[-1]), look))
        levels[-1] = self.middle(levels[-1], look)
        for level in reversed(range(len(self.up))):
            below = _enlarged(self.up[level](levels[level + 1]), 2)
            levels[level] = self.decoder[level](levels[level] + below, look)

        smooth = _enlarged(self.gain(levels[_GAIN_LEVEL]).float(), 2 ** (_GAIN_LEVEL + 1))
        detail = functional.pixel_shuffle(self.detail(levels[0]).float(), 2)
        known = _known(control)
        gain = (known * smooth[:, :1].tanh()).exp()
        return gain, 0.5 * (1 - gain) + 0.25 * known * (smooth[:, 1:] + (1 - in_iris) * detail)


class _Block(nn.Module):
    """Residual, and modulated by the look."""

    def __init__(self, width: int, dilation: int = 1) -> None:
        super().__init__()
        self.first = nn.Conv2d(width, width, 3, padding=dilation, dilation=dilation)
        self.second = nn.Conv2d(width, width, 3, padding=1)
        self.modulation = nn.Linear(_LOOK_WIDTH, 2 * width)

    def forward(self, features: Tensor, look: Tensor) -> Tensor:
        scale, shift = self.modulation(look)[..., None, None].chunk(2, dim=1)
        hidden = self.first(functional.leaky_relu(features, 0.2))
        # Each pixel by itself. Without this the blocks' gains multiply, and training diverges.
        length = torch.linalg.vector_norm(hidden, dim=1, keepdim=True) / hidden.shape[1] ** 0.5
        hidden = torch.addcmul(shift, hidden / (length + 1), 1 + scale.tanh())
        return features + self.second(functional.leaky_relu(hidden, 0.2))


def _known(control: Tensor) -> Tensor:
    """1 about the eye, fading to 0 on the brow, nose and cheek, which stay as rendered."""
    x_mm, y_mm = PLACE_MM * control[:, [NASAL]], PLACE_MM * control[:, [UP]]
    aside, above, below = _REACH_MM
    far = torch.hypot(x_mm / aside, torch.maximum(y_mm / above, -y_mm / below))
    return (1 + torch.cos(torch.pi * ((far - 0.7) / 0.6).clamp(0, 1))) / 2


def _enlarged(planes: Tensor, times: int) -> Tensor:
    return functional.interpolate(planes, scale_factor=times, mode="bilinear")
