"""From the light that a renderer gives to the picture that a camera stores."""

from dataclasses import dataclass, replace
from functools import lru_cache
from statistics import NormalDist
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gazesmith.media.filters import Mask, blur, uneven_blur
from gazesmith.media.pictures import Picture
from gazesmith_eye.fields import Field, centres
from gazesmith_eye.jit import kernel

_BLOOM = 0.8  # the share of what overflows a pixel that spills into its neighbours
_BLOOM_PX = 0.8  # beyond the lens's own blur
_SHARPEN_PX = 1.2
_METER_PX = 48  # auto-exposure reads about this many rows
_ROOTS = np.linspace(0, 1, 4096, dtype=np.float32)  # the tone curve's steps, finest in the dark
# A random byte picks one, which is ten times as quick as a normal draw.
_QUANTILES = np.array([NormalDist().inv_cdf(share) for share in centres(256).tolist()], np.float32)

Borders = tuple[int, int, int, int]  # left, top, right, bottom


@dataclass(frozen=True)
class Rim:
    """The edge of a lens or a headset's eyepiece: an upright ellipse, with nothing seen outside."""

    centre_px: tuple[float, float]
    radii_px: tuple[float, float]
    blur_px: float
    level: float  # outside it, of 255
    ring_px: float = 0.0  # the width of a black band round it, which is the lens's barrel

    def inside(self, size_px: tuple[int, int], beyond_px: float = 0.0) -> Field:
        """(H, W), from 0 to 1."""
        x, y = (
            (np.arange(size, dtype=np.float32) - centre) / radius
            for size, centre, radius in zip(size_px, self.centre_px, self.radii_px, strict=True)
        )
        outside_px = (np.hypot(x, y[:, None]) - 1) * (sum(self.radii_px) / 2) - beyond_px
        return (1 - np.tanh(0.8 * outside_px / self.blur_px)) / 2


@dataclass(frozen=True)
class Sensor:
    """A lens and what lies behind it. The defaults store the light as it comes."""

    exposure: float = 1.0  # at 1, a light of 1 just saturates
    gamma: float = 1.0
    vignette: float = 0.0  # the share of light lost in the corners
    blur_px: float = 0.0
    black_level: float = 0.0  # these three are in levels of 255
    read_noise: float = 0.0
    shot_noise: float = 0.0  # at white
    grain_px: float = 0.0  # how far the noise is smeared, as by compression or an analogue cable
    rim: Rim | None = None
    borders_px: Borders = (0, 0, 0, 0)  # black strips, as a frame grabber leaves
    contrast: float = 0.0  # from -1 to 1: how much of an S is put in the tone curve
    sharpen: float = 0.0  # the strength of an unsharp mask
    jpeg_quality: float | None = None

    def tone_curve(self) -> Field:
        """The level, from 0 to 1, at each of `_ROOTS` squared."""
        curve = _ROOTS ** np.float32(2 / self.gamma)
        return curve + np.float32(self.contrast) * curve * (1 - curve) * (2 * curve - 1)


def record(
    sensor: Sensor, light: Field, random: np.random.Generator, defocus_px: Field | None = None
) -> Picture:
    """From linear light, (H, W, 1) or (H, W, 3), to (H, W), or (H, W, 3) in RGB.

    `defocus_px` is a map, of any size, of how much more each part is blurred.
    """
    level, overflow = np.empty((2, *light.shape), np.float32)
    gain = np.asarray(sensor.exposure / falloff(light.shape, sensor.vignette), np.float32)
    _expose(light.ravel(), gain.ravel(), level.ravel(), overflow.ravel())
    blurs_px = None if defocus_px is None else np.hypot(defocus_px, sensor.blur_px)
    glint_px = sensor.blur_px if blurs_px is None else _at_brightest(blurs_px, overflow)
    _spill(overflow, glint_px + _BLOOM_PX)
    _bend(level.ravel(), overflow.ravel(), sensor.tone_curve())
    # Blurring after the tone curve leaves each edge halfway between its sides, on its label.
    if blurs_px is not None:
        level = uneven_blur(level, blurs_px)
    elif sensor.blur_px > 0.1:
        cv2.GaussianBlur(level, (0, 0), sensor.blur_px, dst=level)
    if sensor.rim is not None:
        outside = (sensor.rim.level - sensor.black_level) / (255 - sensor.black_level)
        inside, housing = _rim_shares(sensor.rim, light.shape[1::-1])
        level *= inside
        level += np.float32(outside) * housing
    stored = np.empty(light.shape, np.uint8)
    levels = np.array([sensor.black_level, sensor.read_noise, sensor.shot_noise], np.float32)
    noise = draw_noise(light.shape, sensor.grain_px, random)
    _store(level.ravel(), noise.ravel(), levels, stored.ravel())
    picture = _processed(sensor, stored[..., 0] if light.shape[2] == 1 else stored)
    return _bordered(picture, sensor.borders_px)


def auto_exposed(sensor: Sensor, light: Field, level: float) -> Sensor:
    """With the exposure that brings the median of what is in view to `level`, of 255."""
    step = max(min(light.shape[:2]) // _METER_PX, 1)
    sparse = np.s_[step // 2 :: step, step // 2 :: step]
    metered = light[sparse] / falloff(light.shape, sensor.vignette)[sparse]
    seen = in_view(sensor.rim, sensor.borders_px, light.shape[1::-1])[sparse]
    median = float(np.median(metered[seen] if seen.any() else metered))
    share = max(level - sensor.black_level, 1) / (255 - sensor.black_level)
    wanted = float(np.interp(share, sensor.tone_curve(), _ROOTS)) ** 2
    return replace(sensor, exposure=wanted / max(median, 1e-4))


@lru_cache(2)
def in_view(rim: Rim | None, borders_px: Borders, size_px: tuple[int, int]) -> Mask:
    """(H, W): what lies within the rim and the borders."""
    seen = np.ones(size_px[::-1], bool) if rim is None else rim.inside(size_px) > 0.5
    return _bordered(seen, borders_px)


def draw_noise(shape: tuple[int, ...], grain_px: float, random: np.random.Generator) -> Field:
    """With a standard deviation of 1."""
    count = int(np.prod(shape))
    draws = random.bit_generator.random_raw(count // 8 + 1)
    noise = np.asarray(cv2.LUT(draws.view(np.uint8), _QUANTILES), np.float32)
    noise = noise.ravel()[:count].reshape(shape)
    if grain_px:
        taps = cv2.getGaussianKernel(2 * round(3 * grain_px) + 1, grain_px)
        taps = taps / np.linalg.norm(taps)
        cv2.sepFilter2D(noise, -1, taps, taps, dst=noise)
    return noise


@lru_cache(2)
def falloff(shape: tuple[int, int, int], vignette: float) -> Field:
    """What light is divided by: the cos⁴ law, in a field of view that loses `vignette`."""
    y, x = ((2 * centres(size) - 1) * size / float(np.hypot(*shape[:2])) for size in shape[:2])
    loss = np.square(1 + ((1 - vignette) ** -0.5 - 1) * (x * x + np.square(y[:, None])))
    return loss[..., None].repeat(shape[2], axis=2)


@lru_cache(2)
def _rim_shares(rim: Rim, size_px: tuple[int, int]) -> tuple[Field, Field]:
    """How much of each pixel shows the scene, and how much the housing beyond the ring."""
    return rim.inside(size_px)[..., None], 1 - rim.inside(size_px, rim.ring_px)[..., None]


def _processed(sensor: Sensor, picture: Picture) -> Picture:
    """What a camera's own chip does to the levels that it has read."""
    if sensor.sharpen:
        soft = blur(picture, _SHARPEN_PX)
        cv2.addWeighted(picture, 1 + sensor.sharpen, soft, -sensor.sharpen, 0, dst=picture)
    if sensor.jpeg_quality is not None:
        options = cv2.IMWRITE_JPEG_QUALITY, round(sensor.jpeg_quality)
        order = np.s_[..., ::-1] if picture.ndim == 3 else np.s_[...]
        stored = cv2.imencode(".jpg", picture[order], options)[1]
        picture[order] = cv2.imdecode(stored, cv2.IMREAD_UNCHANGED)
    return picture


def _bordered(plane: NDArray[Any], borders_px: Borders) -> NDArray[Any]:
    left, top, right, bottom = borders_px
    plane[:top] = plane[len(plane) - bottom :] = 0
    plane[:, :left] = plane[:, plane.shape[1] - right :] = 0
    return plane


def _at_brightest(coarse: Field, light: Field) -> float:
    place = np.unravel_index(light.argmax(), light.shape)[:2]
    return float(coarse[tuple(np.multiply(place, coarse.shape) // light.shape[:2])])


def _spill(overflow: Field, width_px: float) -> None:
    """Blur in place. Mostly only the glints overflow, so only the rows about them are touched."""
    rows = np.flatnonzero(overflow.reshape(len(overflow), -1).max(axis=1))
    if len(rows):
        reach = int(4 * width_px) + 2
        band = overflow[max(rows[0] - reach, 0) : rows[-1] + reach + 1]
        cv2.GaussianBlur(band, (0, 0), width_px, dst=band)


@kernel
def _expose(light: Field, gain: Field, held: Field, overflow: Field) -> None:
    for pixel in range(len(light)):
        level = max(light[pixel] * gain[pixel], np.float32(0))
        held[pixel] = min(level, np.float32(1))
        overflow[pixel] = np.float32(_BLOOM) * (level - held[pixel])


@kernel
def _bend(levels: Field, bloom: Field, curve: Field) -> None:
    last = np.float32(len(curve) - 1)
    for pixel in range(len(levels)):
        root = np.sqrt(levels[pixel] + bloom[pixel])
        levels[pixel] = curve[np.uint32(root * last if root < 1 else last)]


@kernel
def _store(levels: Field, noise: Field, sensor: Field, stored: NDArray[np.uint8]) -> None:
    black, read, shot, white = sensor[0], sensor[1], sensor[2], np.float32(255)
    zero = np.float32(0)
    for pixel in range(len(levels)):
        value = black + (white - black) * levels[pixel] + np.float32(0.5)
        value += noise[pixel] * np.sqrt(read * read + shot * shot * max(levels[pixel], zero))
        stored[pixel] = np.int32(min(max(value, zero), white))
