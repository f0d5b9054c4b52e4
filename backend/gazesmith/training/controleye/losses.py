"""How ControlEye's frames are judged, beside the photographs and the renders of a batch.

All take (batch, 1, rows, columns) planes. A level is the root of linear light, as the network
gives it, and a picture is what a camera stores, from 0 to 1.
"""

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, avg_pool2d, conv2d, max_pool2d, pad

from gazesmith.training.controleye.pairs import DRAWN, FALLOFF, NOISE, PHOTOGRAPH

_CELL_PX = 8  # about a millimetre
_KEPT = 0.55  # the least correlation of fine detail with the render's
_CONTRAST = 0.7  # the least share of the render's, since softness is the camera's affair
_SPECK = 0.02  # the most that a pixel may stand out by, as a level
_BLACK = 0.02  # the least level


def record(level: Tensor, planes: Tensor, sensors: Tensor) -> Tensor:
    """`media.sensor.record` with a gradient, exposed as the photograph is.

    A row of `sensors` is the gamma, the black level and the blur in pixels.
    """
    gamma, black, blur_px = sensors.T[..., None, None, None]
    real, drawn = planes[:, [PHOTOGRAPH]], planes[:, [DRAWN]].clamp(0, 1)
    bent = (level.clamp(min=_BLACK / 2).square() / planes[:, [FALLOFF]]) ** (1 / gamma)
    bent = bent * _exposure(bent.detach(), ((real - black) / (1 - black)).relu(), drawn)
    clipped = bent.clamp(max=1) + 0.1 * (bent - bent.detach()) * (bent > 1)  # or white would stick
    stored = black + (1 - black) * _blurred(clipped, blur_px) + planes[:, [NOISE]] * (bent < 1.05)
    return torch.lerp(real, stored, drawn)


def feature_loss(made: list[Tensor], real: list[Tensor], weight: Tensor) -> Tensor:
    """Over cells a few millimetres wide, since no lash or pore is in the same place in both."""
    losses = []
    for first, second, cell in zip(made, real, (4, 2, 2, 1), strict=True):
        apart = avg_pool2d(first - second, cell).float().abs().mean(1, keepdim=True)
        losses.append(
            (apart * adaptive_avg_pool2d(weight, (apart.shape[2], apart.shape[3]))).mean()
        )
    return torch.stack(losses).mean()


def light_loss(made: Tensor, real: Tensor, weight: Tensor) -> Tensor:
    return avg_pool2d((made - real) * weight, _CELL_PX).abs().mean()


def edge_loss(level: Tensor, rendered: Tensor, opening: Tensor) -> Tensor:
    """The render's edges must stay: those of the lids most, since labels lie on them."""
    made, given, lids = map(_fine, (level, rendered, opening))
    products = made * given, made**2, given**2, lids**2
    shared, own, theirs, edge = (avg_pool2d(each, _CELL_PX) for each in products)
    correlation = shared / (own * theirs + 1e-9).sqrt()
    strength = (theirs.sqrt() / 0.03).clamp(max=1)
    moved = (_KEPT - correlation).relu() * (strength + (edge > 1e-3))
    faded = (_CONTRAST - shared / (theirs + 1e-5)).relu() * strength**2
    return (moved + 2 * faded).mean()


def speck_loss(level: Tensor, rendered: Tensor, opening: Tensor) -> Tensor:
    """A bright speck in or beside the opening would pass for a glint."""
    near = max_pool2d(opening, 5, 1, 2)
    added = _fine(level) - 1.3 * _fine(rendered).relu()
    return _total((added - _SPECK).relu() * near / (_total(near) + _CELL_PX**2)).mean()


def limbus_loss(level: Tensor, rendered: Tensor, iris: Tensor, sclera: Tensor) -> Tensor:
    """The iris stays darker than the white, though the training camera hardly shows that."""
    apart = sclera / (_total(sclera) + 1) - iris / (_total(iris) + 1)
    both = (_total(sclera) > _CELL_PX**2) & (_total(iris) > _CELL_PX**2)
    return (_total((_CONTRAST * rendered - level) * apart).relu() * both).mean()


def pupil_loss(level: Tensor, pupil: Tensor) -> Tensor:
    """Trackers look for one flat, dark disc."""
    inside = 1 - max_pool2d((pupil < 0.9).float(), 3, 1, 1)
    share = inside / (_total(inside) + 1)
    return _total((level - _total(level * share)).abs() * share).mean()


def level_loss(level: Tensor, rendered: Tensor) -> Tensor:
    """Exposure is the camera's affair, so the mean is kept. And no light is negative."""
    return (level - rendered).mean((1, 2, 3)).abs().mean() + 10 * (_BLACK - level).relu().mean()


def _exposure(bent: Tensor, wanted: Tensor, weight: Tensor) -> Tensor:
    """The factor that gives the wanted mean, once what is too bright has been clipped."""
    exposure, target = torch.ones_like(_total(bent)), _total(wanted * weight) + 1
    for _ in range(4):
        exposure *= target / (_total((exposure * bent).clamp(max=1) * weight) + 1)
    return exposure


def _blurred(pictures: Tensor, sigma_px: Tensor) -> Tensor:
    """Each by its own amount."""
    reach = torch.arange(-4, 5, device=pictures.device)
    taps = (-0.5 * (reach / sigma_px.clamp(min=0.1)).square()).softmax(-1)
    planes = pad(pictures.transpose(0, 1), (4,) * 4, "replicate")
    for kernel in (taps, taps.mT):
        planes = conv2d(planes, kernel, groups=len(pictures))
    return planes.transpose(0, 1)


def _fine(planes: Tensor) -> Tensor:
    return planes - avg_pool2d(planes, 5, 1, 2, count_include_pad=False)


def _total(planes: Tensor) -> Tensor:
    return planes.sum((1, 2, 3), keepdim=True)
