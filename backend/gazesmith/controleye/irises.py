"""Irises that ControlEye draws, steered by the procedural anatomy. They belong to nobody.

The canvas is in iris coordinates, as fine as the real irises that it learnt from and no finer. So
ControlEye decides the form, and `textures.drape` lays procedural fibres and pigment along it.
"""

from enum import IntEnum

import cv2
import numpy as np
import torch

from gazesmith.controleye.model import load_controleye, sample
from gazesmith.controleye.network import Canvas
from gazesmith.media.filters import Mask, resize
from gazesmith_eye.anatomy import Side
from gazesmith_eye.fields import Field, blur, centres, ramp
from gazesmith_eye.textures.drape import drape, spin_fibres
from gazesmith_eye.textures.iris import Iris, eye_rng, grow_iris
from gazesmith_eye.textures.pigment import infrared_albedo, to_srgb

IRIS_CANVAS = Canvas(
    name="controleye-iris",
    channels=1,
    control_channels=4,
    control_shrink=2,
    fold=4,
    block_channels=(32, 48, 64),
    eye_types=(
        "a detailed drawing of an unwrapped iris",
        "a clean infrared photograph of an unwrapped iris",
        "a grainy infrared photograph of an unwrapped iris",
    ),
    wraps=True,
)
SHAPE = 48, 384  # about as fine as an eye camera sees
ANATOMY_SHAPE = 96, 768  # the coarsest procedural iris whose fibres average out on the canvas
GAIN = 5.0  # an image is this many times the logarithm of brightness

STEPS, SPACING = 6, 2.0
_FIBRE_CONTRAST = 0.3  # in infrared, as a power of the procedural albedo


class IrisType(IntEnum):
    procedural = 0
    clean = 1
    grainy = 2  # sensor noise or JPEG blocks, which are not to end up on an iris


def procedural_strip(iris: Iris) -> Field:
    """A procedural iris as an infrared picture of the canvas's shape."""
    return to_srgb(resize(infrared_albedo(iris), SHAPE[::-1]))


def canvas_image(strip: Field, visible: Mask) -> Field:
    """The pattern without the lamps' slow fall-off round the ring; 0 where it is hidden."""
    brightness = np.log(strip + 0.02)
    return GAIN * visible * (brightness - strip_blur(brightness, visible, 18, 18))


def canvas_control(image: Field, visible: Mask) -> Field:
    """Four maps at half size: the radius, what is visible, the crypts and the ridges.

    A real iris has no known anatomy, so for every kind it is read off the image: where that is
    plainly darker or paler than its surroundings. The contrast and all the rest are left to draw.
    """
    band = strip_blur(image, visible, 1.2, 1.4) - strip_blur(image, visible, 3, 9)
    band -= (band * visible).sum(1, keepdims=True) / visible.sum(1, keepdims=True).clip(8)
    band *= visible / (1.4 * np.abs(band[visible]).mean() + 1e-6)
    radial = np.broadcast_to(2 * centres(len(image))[:, None] - 1, image.shape)
    maps = np.stack([radial, visible, 2 * ramp(band, -0.6, -1.8), 2 * ramp(band, 0.8, 2.0)])
    return maps.reshape(4, len(image) // 2, 2, -1, 2).mean(axis=(2, 4), dtype=np.float32)


def strip_blur(field: Field, visible: Mask, rows: float, columns: float) -> Field:
    """Of the visible pixels, round the ring. The shipped weights were trained on just this one."""
    weight = visible.astype(np.float32)
    return blur(field * weight, rows, columns) / (blur(weight, rows, columns) + 1e-4)


def made_by(device: str = "auto") -> str:
    return load_controleye(IRIS_CANVAS, device).made_by


def generate_iris(seed: int, side: Side, shape: tuple[int, int], device: str = "auto") -> Iris:
    """ControlEye's counterpart of `grow_iris`: the same iris at any (rows, columns)."""
    return drape(spin_fibres(seed, side, shape), draw_iris(seed, side, device))


def draw_iris(seed: int, side: Side, device: str = "auto") -> Field:
    """The seed's drawing, whatever the size of the maps that are made from it."""
    return draw_on_canvas(grow_iris(seed, side, ANATOMY_SHAPE), seed, side, device)


def infrared_strip(seed: int, side: Side, shape: tuple[int, int], device: str = "auto") -> Field:
    """That iris as a real infrared camera sees it: pixel values, scaled to a mean of 1."""
    iris = grow_iris(seed, side, shape)
    drawn = draw_on_canvas(iris, seed, side, device)
    fibres = np.log(infrared_albedo(iris))
    if shape[0] >= SHAPE[0] and shape[1] >= SHAPE[1]:
        fibres -= _resized(_resized(fibres, SHAPE), shape)
    else:
        fibres[:] = 0
    strip = np.exp(_resized(drawn, shape) / GAIN + _FIBRE_CONTRAST * fibres)
    return strip / strip.mean()


def draw_on_canvas(anatomy: Iris, seed: int, side: Side, device: str = "auto") -> Field:
    """ControlEye's own image for the seed's procedural iris."""
    if np.less(anatomy.stroma.shape, ANATOMY_SHAPE).any():
        anatomy = grow_iris(seed, side, ANATOMY_SHAPE)
    whole = np.ones(SHAPE, bool)
    control = canvas_control(canvas_image(procedural_strip(anatomy), whole), whole)
    noise = eye_rng(seed, side, "controleye").standard_normal(SHAPE, np.float32)
    return sample(
        load_controleye(IRIS_CANVAS, device),
        torch.from_numpy(noise)[None, None],
        torch.from_numpy(control)[None],
        IrisType.clean,
        steps=STEPS,
        spacing=SPACING,
    )[0, 0].numpy()


def _resized(strip: Field, shape: tuple[int, ...]) -> Field:
    """Smoothly, and with no seam."""
    if shape[1] <= strip.shape[1]:
        return resize(strip, shape[::-1])
    tall = resize(strip, (strip.shape[1], shape[0]), cv2.INTER_CUBIC)
    thrice = resize(np.tile(tall, 3), (3 * shape[1], shape[0]), cv2.INTER_CUBIC)
    return np.array(thrice[:, shape[1] : 2 * shape[1]], np.float32)
