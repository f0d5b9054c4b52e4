"""More people, saccades and trackers than were recorded, made out of those that were."""

import numpy as np
import torch
from scipy.fft import next_fast_len
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d, uniform_filter1d
from scipy.signal import resample_poly
from torch import Tensor

from gazesmith.gaze.saccades import find_saccades, typical_peak_deg_s
from gazesmith.gaze.track import RATE_HZ, Array, interpolate
from gazesmith.gaze.velocity import to_position
from gazesmith.motion.model.embedder import moving_average

PACE = (0.86, 1.16)
SIZE = (0.85, 1.2)
MIRRORED_SHARES = (0.35, 0.5)  # left for right, and up for down
NOISY_SHARE = 0.45
LOPSIDED_SHARE = 0.4  # of those, which are noisy on one axis
NOISE_DEG_S = (2.0, 45.0)
TINTED_SHARE = 0.5
TURNED_SHARE = 0.5
STRETCHED_SHARE = 0.5
STRETCHED_FROM_DEG = 9.0
LARGEST_DEG = 75.0

# A plant echoes a saccade's speed at these lags and with these widths, in samples.
ECHOES = np.array([(-6, 4), (2, 4), (10, 4), (18, 4), (27, 5), (38, 7), (55, 12)])
PLANT_SHAPE = (2, 2, len(ECHOES))  # into x and y, from rightward and leftward saccades
ECHO_GAINS = np.array([0.04, 0.024])[:, None, None]
SACCADIC_DEG_S = 15.0


def someone_else(velocity_deg_s: Array, random: np.random.Generator) -> Array:
    """With other muscles, at another pace and size, perhaps in a mirror, on another tracker."""
    paced = torch.from_numpy(at_pace(velocity_deg_s, random.uniform(*PACE)).T[None]).float()
    plant = torch.from_numpy(random.standard_normal((1, *PLANT_SHAPE))).float()
    mirror = np.where(random.random(2) < MIRRORED_SHARES, -1, 1)
    velocity_deg_s = through_plant(paced, plant)[0].numpy().T * random.uniform(*SIZE) * mirror
    if random.random() < TINTED_SHARE:
        fine_deg_s = velocity_deg_s - gaussian_filter1d(
            velocity_deg_s, random.uniform(1, 3), axis=0
        )
        velocity_deg_s += fine_deg_s * (random.uniform(-0.6, 0.5) + random.normal(0, 0.12, 2))
    if random.random() < NOISY_SHARE:
        velocity_deg_s += _any_noise(len(velocity_deg_s), random)
    return velocity_deg_s


def through_plant(velocity_deg_s: Tensor, plants: Tensor) -> Tensor:
    """(crops, 2, samples) as other eyes would move: saccades bend and ring, but land alike.

    `plants` is (crops, *PLANT_SHAPE), and standard normal.
    """
    length = next_fast_len(velocity_deg_s.shape[2], real=True)
    cycles = np.fft.rfftfreq(length)
    lag, width = 2 * np.pi * cycles * ECHOES.T[..., None]
    echoes = torch.from_numpy(1j * width * np.exp(-(width**2) / 2 - 1j * lag)).to(torch.cfloat)
    gains = (plants + 0.7 * plants.flip(2)) * torch.from_numpy(ECHO_GAINS).float()
    across_deg_s = moving_average(velocity_deg_s[:, :1], 5)
    fast_deg_s = [side * torch.relu(side * across_deg_s - SACCADIC_DEG_S) for side in (1, -1)]
    spectra = torch.fft.rfft(torch.cat(fast_deg_s, dim=1), length)
    added_deg_s = torch.fft.irfft((gains.to(echoes) @ echoes * spectra[:, None]).sum(dim=2), length)
    return velocity_deg_s + added_deg_s[..., : velocity_deg_s.shape[2]]


def at_pace(velocity_deg_s: Array, pace: float) -> Array:
    """The same path, gone through `pace` times as fast."""
    percent = round(100 * pace)
    return resample_poly(velocity_deg_s, 100, percent, axis=0) * percent / 100


def at_rate(
    velocity_deg_s: Array, rate_hz: float, noise_deg: float | Array, random: np.random.Generator
) -> Array:
    """As `usable_velocity` would give it from a slower tracker. Time is the first axis."""
    gaze_deg = to_position(np.insert(velocity_deg_s, 0, 0, axis=0))
    samples = np.arange(len(gaze_deg))
    kept = np.linspace(0, samples[-1], round(len(samples) * rate_hz / RATE_HZ)).round().astype(int)
    seen_deg = gaze_deg[kept] + noise_deg * random.normal(size=gaze_deg[kept].shape)
    return np.diff(CubicSpline(kept, seen_deg)(samples), axis=0) * RATE_HZ


def tracker_noise(length: int, random: np.random.Generator) -> Array:
    """Velocity with a deviation of 1, and about the spectrum of a tracker that filters."""
    white = random.standard_normal((length + 4, 2), dtype=np.float32)
    return (white[4:] + white[3:-1] - 0.7 * (white[1:-3] + white[:-4])) / 1.73


def _any_noise(length: int, random: np.random.Generator) -> Array:
    """In °/s: of any level, from white to filtered, and steady or in bursts."""
    white = np.diff(random.standard_normal((length + 1, 2)), axis=0)
    noise = gaussian_filter1d(white, 0.2 + 2.5 * random.random() ** 1.5, axis=0)
    if random.random() < 0.4:
        noise = tracker_noise(length, random)
    swell = gaussian_filter1d(random.standard_normal(length), random.uniform(5, 60))[:, None]
    noise = noise * np.exp(0.6 * random.random() ** 2 * swell / swell.std())
    level_deg_s = NOISE_DEG_S[0] * (NOISE_DEG_S[1] / NOISE_DEG_S[0]) ** random.random()
    gains = np.exp(random.normal(0, 0.2, 2))
    if random.random() < LOPSIDED_SHARE:
        gains[random.integers(2)] *= 0.5 * random.random() ** 2
    return noise / noise.std() * level_deg_s * gains


def vary_saccades(velocity_deg_s: Array, random: np.random.Generator) -> Array:
    """Supply what reading lacks: saccades in every direction, and very large ones.

    Only the saccades are turned, and never by a little, so that fixations and horizontal saccades
    stay the person's own. Large ones are stretched in the middle, along the main sequence.
    """
    saccades = find_saccades(to_position(velocity_deg_s))
    pieces, done = [], 0
    for index in np.flatnonzero(saccades.plausible):
        start, stop = max(saccades.start[index] - 2, done), saccades.stop[index] + 8
        saccade, amplitude_deg = velocity_deg_s[start:stop], saccades.amplitude_deg[index]
        if amplitude_deg > STRETCHED_FROM_DEG and random.random() < STRETCHED_SHARE:
            wanted_deg = amplitude_deg * (LARGEST_DEG / amplitude_deg) ** random.random()
            saccade = _stretch(saccade, amplitude_deg, wanted_deg)
        if random.random() < TURNED_SHARE:
            angle = random.choice([-1, 1]) * np.radians(random.uniform(20, 160))
            saccade = saccade @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
        pieces += [velocity_deg_s[done:start], saccade]
        done = stop
    return np.concatenate([*pieces, velocity_deg_s[done:]])


def _stretch(saccade_deg_s: Array, amplitude_deg: float, wanted_deg: float) -> Array:
    """Dwell longer in the fast part, and speed it up, leaving the start and the wobble alone."""
    before_deg_s, after_deg_s = typical_peak_deg_s(np.array([amplitude_deg, wanted_deg]))
    speed = np.linalg.norm(uniform_filter1d(saccade_deg_s, 7, axis=0), axis=1)
    fast = np.clip(2 * speed / speed.max() - 0.6, 0, 1)
    faster = saccade_deg_s * (1 + (after_deg_s / before_deg_s - 1) * fast)[:, None]
    covered_deg = np.hypot(*faster.sum(axis=0)) / RATE_HZ
    dwell = max(wanted_deg - covered_deg, 0) * RATE_HZ / np.hypot(*(fast @ faster))
    when = np.cumsum(1 + dwell * fast)
    return interpolate(np.arange(1.0, when[-1]), when, faster)
