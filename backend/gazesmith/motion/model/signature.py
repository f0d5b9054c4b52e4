"""A person's signature: their mean saccade of each size and direction, and their fixations.

An embedding is learnt from a few dozen people, and loses whatever did not tell them apart. A
signature is measured, so it describes a stranger as well as it does them. It is linear: the mean of
two signatures is that of someone in between.
"""

import numpy as np
from scipy.ndimage import minimum_filter1d

from gazesmith.gaze.saccades import Saccades, find_saccades, typical_duration_s
from gazesmith.gaze.track import RATE_HZ, Array, interpolate, runs
from gazesmith.gaze.velocity import to_position
from gazesmith.motion.model.template import add_up, spans, template_velocity

# A saccade is cut into slices: in shares of its typical duration from its middle, and once that is
# over, in samples, because the wobble takes as long after a small one as after a large one.
_DURING = np.linspace(-0.8, 0.5, 14)
_AFTER = np.array([*np.arange(2.5, 46, 2.5), 52, 62, 80, 110, 150])
SLICES = len(_DURING) + len(_AFTER) - 1

# Shapes are a Gaussian process over size and direction, so that a rare kind of saccade borrows
# from the common ones.
_SIZES_DEG = np.array([0.5, 1.5, 4.0, 16.0])
_APART = np.abs(np.subtract.outer(*2 * [np.arange(len(_SIZES_DEG))]))
_PRECISION = np.linalg.inv(np.kron(0.7**_APART, np.diag([1.0, 0.35])))
KINDS = len(_PRECISION)
_USUAL_SPREADS = (0.15, 0.095, 0.07)  # counted as one more saccade, in case there is no other

_PIECE = 128  # samples of a fixation in one spectrum
_BANDS = np.array([1, 2, 4, 8, 14, 23, 35, 49])  # where each starts, in cycles to a piece
BAND_CYCLES = (_BANDS + np.append(_BANDS[1:] - 1, _PIECE / 2)) / 2 / _PIECE  # middles, to a sample
_EMPTY = 4.0  # an empty band's log power lies further than this below the second band's
_SWAMPED = (6.0, 10.0)  # log power, in the second band or in any, of noise that hides saccades
FIXATION_SIZE = 2 * len(_BANDS) + 8
SPREAD_SIZE = 3
SHAPES_AT = FIXATION_SIZE + SPREAD_SIZE
SIGNATURE_SIZE = SHAPES_AT + KINDS * SLICES * 2
# Where the numbers of a shorter signature belong, as profiles of 0.2.0 store it.
SHORTER_AT = np.r_[
    : 2 * len(_BANDS) + 1, FIXATION_SIZE - 4 : FIXATION_SIZE, SHAPES_AT:SIGNATURE_SIZE
]


def measure_signature(velocity_deg_s: Array) -> Array:
    """The statistics of fixations, how much saccades vary, and their mean shapes."""
    saccades = find_saccades(to_position(velocity_deg_s))
    return np.append(_fixations(velocity_deg_s, saccades), _shapes(velocity_deg_s, saccades))


def measure_fixations(velocity_deg_s: Array) -> Array:
    return _fixations(velocity_deg_s, find_saccades(to_position(velocity_deg_s)))


def spectra_of(signature: Array) -> Array:
    """The log power in each band, (bands, 2), of a signature or of its statistics of fixations."""
    return signature[: 2 * len(_BANDS)].reshape(-1, 2)


def noise_deg_s(signature: Array) -> Array:
    """The deviation of each axis's velocity in fixations."""
    widths = np.diff(_BANDS, append=_PIECE // 2 + 1)
    return np.sqrt(np.average(np.exp(spectra_of(signature)), axis=0, weights=widths))


def shows_saccades(signature: Array) -> bool:
    """Whether the tracker was fast and quiet enough for their shapes: about 110 Hz, and 0.06°."""
    power = spectra_of(signature).mean(axis=1)
    is_quiet = power[1] < _SWAMPED[0] and power.max() < _SWAMPED[1]
    return bool(is_quiet and power[3] - power[1] > -_EMPTY)


def shows_fixations(signature: Array) -> bool:
    """A slower tracker's samples, joined by a spline, leave the top band all but empty."""
    power = spectra_of(signature).mean(axis=1)
    return shows_saccades(signature) and bool(power[-1] - power[1] > -_EMPTY)


def mix_signatures(signatures: Array, shares: Array) -> Array:
    """Their weighted mean, with each part from those whose trackers showed it, if any did."""
    mixed = shares @ signatures
    for shows, stop in ((shows_saccades, SIGNATURE_SIZE), (shows_fixations, FIXATION_SIZE)):
        if (shown := shares * [shows(signature) for signature in signatures]).any():
            mixed[:stop] = (shown @ signatures / shown.sum())[:stop]
    return mixed


def signature_velocity(signature: Array, middle: Array, step_deg: Array, length: int) -> Array:
    """What this person's mean saccades add to `template_velocity`, in °/s."""
    edges, unit_deg_s, axes = _frames(middle, step_deg)
    shapes = _kinds(step_deg) @ signature[SHAPES_AT:].reshape(KINDS, -1)
    slices_deg_s = shapes.reshape(-1, SLICES, 2) @ axes * unit_deg_s
    knots = np.column_stack([edges[:, 0], (edges[:, 1:] + edges[:, :-1]) / 2 + 0.5, edges[:, -1]])
    heights_deg_s = np.pad(slices_deg_s, ((0, 0), (1, 1), (0, 0)))

    if not len(middle):
        return np.zeros((length, 2))
    # Saccades overlap, so each is moved to a stretch of its own for the one interpolation.
    saccade, samples = spans(knots[:, 0], knots[:, -1], length)
    moved = np.cumsum(knots[:, -1] - knots[:, 0] + 1) - knots[:, -1]
    laid = (knots + moved[:, None]).ravel()
    values = interpolate(samples + moved[saccade], laid, heights_deg_s.reshape(-1, 2))
    return add_up(samples, values, length)


def _frames(middle: Array, step_deg: Array) -> tuple[Array, Array, Array]:
    """Each saccade's slice edges in samples, its mean speed, and its axes: along and across."""
    amplitude_deg = np.hypot(*step_deg.T).clip(min=1e-9)
    duration = typical_duration_s(amplitude_deg)[:, None] * RATE_HZ
    edges = middle[:, None] + np.hstack([duration * _DURING, duration * _DURING[-1] + _AFTER])
    along = step_deg / amplitude_deg[:, None]
    axes = np.stack([along, along[:, ::-1] * (-1, 1)], axis=1)
    return edges, (amplitude_deg[:, None] * RATE_HZ / duration)[..., None], axes


def _kinds(step_deg: Array) -> Array:
    """How much each saccade is of each kind: a size, and a size times how rightward it is."""
    amplitude_deg = np.hypot(*step_deg.T).clip(min=1e-9)
    place = np.interp(np.log(amplitude_deg), np.log(_SIZES_DEG), np.arange(len(_SIZES_DEG)))
    sizes = np.clip(1 - np.abs(place[:, None] - np.arange(len(_SIZES_DEG))), 0, 1)
    rightward = step_deg[:, :1] / amplitude_deg[:, None]
    return np.stack([sizes, sizes * rightward], axis=2).reshape(-1, KINDS)


def _shapes(velocity_deg_s: Array, saccades: Saccades) -> Array:
    """How far single saccades stray, along, across and in their wobble, and then their means."""
    template_deg_s = template_velocity(saccades.middle, saccades.step_deg, len(velocity_deg_s))
    residual_deg = to_position(velocity_deg_s - template_deg_s)
    step_deg = saccades.step_deg[saccades.plausible]
    edges, unit_deg_s, axes = _frames(saccades.middle[saccades.plausible], step_deg)
    samples = np.arange(len(residual_deg))
    at_edges_deg = np.stack([np.interp(edges, samples, axis) for axis in residual_deg.T], axis=2)
    slices_deg_s = np.diff(at_edges_deg, axis=1) / np.diff(edges)[..., None] * RATE_HZ
    shapes = (slices_deg_s @ axes.transpose(0, 2, 1) / unit_deg_s).clip(-2, 2)
    kinds = _kinds(step_deg)
    trusted = kinds.T * np.minimum(np.hypot(*step_deg.T), 1)  # the smallest are mostly noise
    means = np.linalg.solve(trusted @ kinds + _PRECISION, trusted @ shapes.reshape(-1, 2 * SLICES))
    stray = np.abs(shapes - (kinds @ means).reshape(shapes.shape))[np.hypot(*step_deg.T) > 1]
    during, wobbling = np.split(stray[:, :-5], [len(_DURING)], axis=1)
    spreads = np.column_stack([during.mean(axis=1), wobbling.mean(axis=(1, 2))])
    spreads = np.median(np.vstack([spreads, _USUAL_SPREADS]), axis=0)
    return np.append(np.log(spreads.clip(min=1e-3)), means)


def _fixations(velocity_deg_s: Array, saccades: Saccades) -> Array:
    """Each axis's log spectrum, how it varies, how the axes agree, the mean drift, and bursts."""
    fixating = minimum_filter1d(~saccades.covered(len(velocity_deg_s)), 31)
    starts = [
        at for start, stop in runs(fixating) for at in range(start, stop - _PIECE, _PIECE // 2)
    ]
    starts = starts or list(range(0, len(velocity_deg_s) - _PIECE, _PIECE))  # never still for long
    pieces = velocity_deg_s[np.add.outer(starts, np.arange(_PIECE))]
    taper = np.hanning(_PIECE)[:, None]
    spectra = np.fft.rfft(pieces * taper, axis=1) / np.linalg.norm(taper)

    def by_band(values: Array) -> Array:
        widths = np.diff(_BANDS, append=values.shape[1])
        return np.add.reduceat(values, _BANDS, axis=1) / widths[:, None]

    power = by_band(np.abs(spectra) ** 2) + 1e-2
    shared = by_band((spectra[..., :1] * spectra[..., 1:].conj()).real)[..., 0]
    agreement = (shared / np.sqrt(power.prod(axis=2))).mean(axis=0)
    level = np.log(power[:, 3:].mean(axis=(1, 2)))
    squares = np.square(pieces - pieces.mean(axis=1, keepdims=True)) + 1e-2
    kurtosis = np.square(squares).mean(axis=1) / np.square(squares.mean(axis=1))
    return np.hstack(
        [
            np.log(power).mean(axis=0).ravel(),
            [level.std(), np.subtract(*np.percentile(level, (75, 25)))],
            np.log(np.median(kurtosis, axis=0)),
            [agreement[:3].mean(), agreement[3:].mean()],
            np.median(pieces.mean(axis=1), axis=0),
        ]
    )
