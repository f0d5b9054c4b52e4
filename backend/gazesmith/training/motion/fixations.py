"""A loss on the fine statistics of fixations, which sampling in few steps gets slightly wrong."""

from itertools import pairwise

import torch
from torch import Tensor

PIECE = 64  # samples in one spectrum
BANDS = (0, 1, 2, 4, 7, 12, 18, 25, 33)  # edges, in cycles to a piece
KURTOSIS_SCALE = 6.0  # makes it count as much as a band
FEWEST_PIECES = 2


def fixation_loss(made_deg_s: Tensor, real_deg_s: Tensor, fixating: Tensor) -> Tensor:
    """How far each made crop's spectrum and kurtosis are from those of its real crop, squared.

    The two halves' errors are multiplied. That estimates the squared bias alone, where squaring one
    error would also punish the variety that real fixations have.
    """
    whole = _pieces(fixating).amin(dim=-1, keepdim=True)
    count = whole.sum(dim=2)
    apart = _statistics(_pieces(made_deg_s)) - _statistics(_pieces(real_deg_s))
    error = (apart * whole).sum(dim=2) / count.clamp(min=1)
    other = error.detach().clamp(-1, 1).flip(1)  # a glitch in a real crop must not count for much
    return (error * other * (count.amin(dim=1, keepdim=True) >= FEWEST_PIECES)).mean()


def _pieces(signals: Tensor) -> Tensor:
    """(crops, samples, channels) as (crops, halves, pieces, channels, PIECE)."""
    return torch.unflatten(signals, 1, (2, -1)).unfold(2, PIECE, PIECE // 4)


def _statistics(pieces_deg_s: Tensor) -> Tensor:
    spectra = torch.fft.rfft(pieces_deg_s * torch.hann_window(PIECE, device=pieces_deg_s.device))
    power = torch.view_as_real(spectra).square().sum(dim=-1)
    bands = [torch.log(power[..., low:high].mean(dim=-1) + 10) for low, high in pairwise(BANDS)]
    squares = pieces_deg_s.square() + 1e-2
    kurtosis = squares.square().mean(dim=-1) / squares.mean(dim=-1).square()
    return torch.stack([*bands, KURTOSIS_SCALE * kurtosis.log()], dim=-1)
