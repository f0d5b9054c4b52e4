"""One imaginary eye, whole: its surfaces, and its maps as square images with +y at the top."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from numbers import Integral

import cv2
import numpy as np
from numpy.typing import NDArray

from gazesmith_eye.anatomy import Anatomy, Side
from gazesmith_eye.errors import EyeError
from gazesmith_eye.fields import Field, bands, centres, ramp
from gazesmith_eye.png import encode_png
from gazesmith_eye.textures.iris import Grower, grow_iris
from gazesmith_eye.textures.mesh import REST_PUPIL_MM, Eyeball, build_eyeball
from gazesmith_eye.textures.pigment import (
    INFRARED,
    Colouring,
    choose_colour,
    colour_iris,
    parse_colour,
    to_srgb,
)
from gazesmith_eye.textures.sclera import MAP_WIDTH_MM, paint_sclera
from gazesmith_eye.textures.white import Condition, paint_white

# The number goes up whenever a seed's picture changes.
MADE_BY = {"iris": "procedural-1", "sclera": "procedural-2"}
MAX_SEED = 2**31 - 1

MIN_SIZE_PX, MAX_SIZE_PX = 64, 4096
HEIGHT_RANGE_MM = -0.25, 0.5  # what black and white mean in a height map
_FINEST_PX = 384  # smaller maps are drawn at this size and shrunk, so that fibres average out

USUAL = Condition()

Image = NDArray[np.uint8] | NDArray[np.uint16]


@dataclass(frozen=True)
class Maps:
    colour: Image  # sRGB
    normal: Image  # tangent space, with green up as in OpenGL, glTF and Blender
    height: Image  # 16-bit grey


@dataclass(frozen=True)
class Eye:
    seed: int
    colour: str  # as asked for, or the name that the seed chose
    anatomy: Anatomy
    ball: Eyeball
    iris: Maps
    sclera: Maps
    condition: Condition

    def pngs(self) -> dict[str, bytes]:
        """iris, iris_normal, iris_height, and the same three for the sclera."""
        images = {}
        for part, maps in (("iris", self.iris), ("sclera", self.sclera)):
            images[part] = maps.colour
            images[f"{part}_normal"], images[f"{part}_height"] = maps.normal, maps.height
        with ThreadPoolExecutor(2) as pool:
            return dict(zip(images, pool.map(encode_png, images.values()), strict=True))


def build_eye(
    seed: int = 0,
    colour: str | None = None,
    size_px: int = 2048,
    side: Side = "right",
    progress: Callable[[float], None] = lambda fraction: None,
    grow: Grower = grow_iris,
    condition: Condition = USUAL,
) -> Eye:
    """The seed decides the pattern and any colour not given. The shape is the mean eye's."""
    anatomy, colour = _check(seed, colour, size_px, side)
    arguments = seed, anatomy, parse_colour(colour, side), size_px
    progress(0.0)
    with ThreadPoolExecutor(1) as pool:
        sclera = pool.submit(sclera_maps, *arguments, condition)
        iris = iris_maps(*arguments, grow)
        progress(0.9)
    return Eye(seed, colour, anatomy, build_eyeball(anatomy), iris, sclera.result(), condition)


def thumbnail(
    seed: int,
    colour: str | None,
    size_px: int = 128,
    side: Side = "right",
    grow: Grower = grow_iris,
) -> bytes:
    """A PNG of the iris alone, on a clear ground, for choosing among many."""
    anatomy, colour = _check(seed, colour, size_px, side)
    iris = iris_maps(seed, anatomy, parse_colour(colour, side), size_px, grow).colour
    across = 2 * centres(size_px) - 1
    alpha = 255 * ramp(np.hypot(across, across[:, None]), 1, 1 - 4 / size_px)
    return encode_png(np.dstack([iris, alpha.astype(np.uint8)]))


def _check(seed: int, colour: str | None, size_px: int, side: Side) -> tuple[Anatomy, str]:
    for name, value, low, high, unit in (
        ("seed", seed, 0, MAX_SEED, ""),
        ("size", size_px, MIN_SIZE_PX, MAX_SIZE_PX, " px"),
    ):
        if not isinstance(value, Integral) or not low <= int(value) <= high:
            raise EyeError(
                f"The {name} is {value!r}{unit}. "
                f"It must be a whole number from {low} to {high}{unit}."
            )
    return Anatomy(side=side), choose_colour(seed) if colour is None else str(colour)


def iris_maps(
    seed: int, anatomy: Anatomy, colouring: Colouring, size_px: int, grow: Grower = grow_iris
) -> Maps:
    """The iris seen flat, filling the square. Its rim's colour carries on into the corners."""
    drawn_px = max(size_px, _FINEST_PX)
    iris = grow(seed, anatomy.side, (drawn_px * 11 // 32, drawn_px * 5 // 2))
    strip = np.dstack([colour_iris(iris, colouring, seed), iris.height_mm])
    del iris
    pupil = REST_PUPIL_MM / 2 / anatomy.iris_radius_mm
    rows, columns = strip.shape[:2]
    strip[-1] = strip[-1].mean(axis=0)  # it fills the corners
    across = 2 * centres(drawn_px) - 1
    flat = np.empty((drawn_px, drawn_px, 4), np.float32)
    for band in bands(drawn_px):
        up = -across[band, None]
        radius = np.hypot(across, up)
        x = np.arctan2(up, across) * np.float32(columns / (2 * np.pi)) - 0.5
        y = ((radius - pupil) / (1 - pupil) * rows - 0.5).clip(0, rows - 1)
        part = np.asarray(
            cv2.remap(strip, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP), np.float32
        )
        part += (strip[-1, 0] - part) * ramp(radius, 0.975, 1.0)[..., None]
        part[..., :3] *= ((radius - pupil) * drawn_px / 2 + 0.5).clip(0, 1)[..., None]
        part[..., 3] *= ramp(radius, pupil, pupil + 0.012)
        flat[band] = part
    return _finish(flat[..., :3], flat[..., 3], 2 * anatomy.iris_radius_mm, size_px)


def sclera_maps(
    seed: int, anatomy: Anatomy, colouring: Colouring, size_px: int, condition: Condition = USUAL
) -> Maps:
    drawn_px = max(size_px, _FINEST_PX)
    if colouring.main == INFRARED:  # which shows neither blood nor tints
        albedo, height_mm = paint_sclera(seed, anatomy, drawn_px, infrared=True)
    else:
        albedo, height_mm = paint_white(seed, anatomy, drawn_px, condition)
    return _finish(albedo, height_mm, MAP_WIDTH_MM, size_px)


def _finish(albedo: Field, height_mm: Field, width_mm: float, size_px: int) -> Maps:
    if len(albedo) != size_px:
        albedo, height_mm = (
            np.asarray(cv2.resize(field, (size_px,) * 2, interpolation=cv2.INTER_AREA), np.float32)
            for field in (albedo, height_mm)
        )
    colour, normal = np.empty((2, size_px, size_px, 3), np.uint8)
    height = np.empty((size_px, size_px), np.uint16)
    low, high = HEIGHT_RANGE_MM
    slopes = np.gradient(height_mm, width_mm / size_px)
    for band in bands(size_px):
        down, right = (slope[band] for slope in slopes)
        scale = 127.5 / np.sqrt(1 + down**2 + right**2)
        for channel, axis in enumerate((-right, down, 0.999)):
            normal[band, :, channel] = 128 + axis * scale
        height[band] = ((height_mm[band] - low) / (high - low)).clip(0, 1) * 65535
        colour[band] = encode_srgb(albedo[band])
    return Maps(colour, normal, height)


def encode_srgb(linear: Field) -> NDArray[np.uint8]:
    return _srgb_table()[(linear.clip(0, 1) * 65535).astype(np.uint16)]


@cache
def _srgb_table() -> NDArray[np.uint8]:
    return np.rint(255 * to_srgb(np.linspace(0, 1, 65536, dtype=np.float32))).astype(np.uint8)
