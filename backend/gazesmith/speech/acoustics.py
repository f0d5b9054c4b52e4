"""A sound's level, pitch and timbre, in frames that line up with the speech model's."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.signal import butter, sosfilt

from gazesmith.gaze.track import Array, Mask, runs
from gazesmith.media.sound import Samples

RATE_HZ = 16_000
HOP = 270  # samples from one frame to the next
FIELD = 991  # samples that a frame is made from
FRAME_S = HOP / RATE_HZ

RUMBLE_HZ = 80.0
PITCH_HZ = (65.0, 500.0)
VOICED_FROM = 0.55  # of the autocorrelation
SILENCE_DB = -100.0
MASKED = 1e-5  # of the loudest band: what is fainter tells of the codec, and not of the voice
_BANDS, _CEPSTRA = 40, 30
_FFT, _BLOCK = 2048, 2048


@dataclass(frozen=True)
class Acoustics:
    level_db: Array  # where vowels are loud
    pitch_st: Array  # semitones above 1 Hz; NaN where unvoiced
    cepstra: Array  # (frames, _CEPSTRA), without the level


def frame_count(samples: int) -> int:
    return max((samples - FIELD) // HOP + 1, 0)


def frames_in(seconds: float) -> int:
    return round(seconds / FRAME_S)


def time_s(frame: float) -> float:
    """When a frame's share of the sound begins."""
    return round((frame * HOP + (FIELD - HOP) / 2) / RATE_HZ, 3)


def without_rumble(sound: Samples) -> Samples:
    """The model scales a window by its loudness, which rumble would set."""
    return sosfilt(butter(4, RUMBLE_HZ, "highpass", fs=RATE_HZ, output="sos").astype("f"), sound)


def bridged(active: Mask, gap_s: float, shortest_s: float) -> Mask:
    """With short gaps filled, and then without what is still short."""
    active = active.copy()
    for start, stop in runs(~active):
        active[start:stop] = start > 0 and stop < len(active) and stop - start < frames_in(gap_s)
    for start, stop in runs(active):
        active[start:stop] = stop - start >= frames_in(shortest_s)
    return active


def analyse(sound: Samples) -> Acoustics:
    frames = sliding_window_view(sound, FIELD)[::HOP]
    blocks = [_analysed(frames[first : first + _BLOCK]) for first in range(0, len(frames), _BLOCK)]
    return Acoustics(*map(np.concatenate, zip(*blocks, strict=True)))


def _analysed(frames: Samples) -> tuple[Array, Array, Array]:
    hertz, middle = fft.rfftfreq(_FFT, 1 / RATE_HZ), slice(FIELD // 2 - 240, FIELD // 2 + 240)
    power = _power(frames[:, middle]) + 10 ** (SILENCE_DB / 10) / _FFT
    level_db = 10 * np.log10(power[:, (hertz > 200) & (hertz < 3500)].sum(axis=1))

    edges_hz = 700 * (np.geomspace(1 + RUMBLE_HZ / 700, 1 + 7600 / 700, _BANDS + 2) - 1)
    mel = np.array([np.interp(hertz, edges_hz[at : at + 3], (0, 1, 0)) for at in range(_BANDS)])
    bands = power @ mel.T
    bands += MASKED * bands.max(axis=1, keepdims=True)
    cepstra = fft.dct(np.log(bands), norm="ortho")[:, 1 : _CEPSTRA + 1]
    return level_db.astype(float), _pitch_st(frames, hertz), cepstra


def _pitch_st(frames: Samples, hertz: Array) -> Array:
    """Boersma's autocorrelation, on a flattened spectrum so that no formant passes for pitch."""
    likeness = fft.irfft(_power(frames) ** 0.67 * (hertz < 1500))
    window = fft.irfft(_power(np.ones((1, FIELD), np.float32)) ** 0.67)[0]
    lags = np.arange(round(RATE_HZ / PITCH_HZ[1]), round(RATE_HZ / PITCH_HZ[0]))
    likeness = likeness[:, lags] / (likeness[:, :1] + 1e-20) / (window[lags] / window[0])
    best = (likeness - 0.06 * np.log2(lags)).argmax(axis=1)  # of a period and its double, the first
    voiced = likeness[np.arange(len(frames)), best] > VOICED_FROM
    return np.where(voiced, 12 * np.log2(RATE_HZ / lags[best]), np.nan)


def _power(frames: Samples) -> Samples:
    window = np.hanning(frames.shape[1]).astype(np.float32)
    return np.abs(fft.rfft(frames * (window / window.sum()), _FFT)) ** 2
