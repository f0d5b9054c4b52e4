"""Reading pictures as people save them, and writing them with nothing but their pixels.

A picture is uint8, upright, and (H, W) if it is grey or (H, W, 3) RGB if it has colour.
"""

import io
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from gazesmith.core.errors import GazesmithError
from gazesmith.media.sources import Source, open_source
from gazesmith_eye.png import encode_png

Picture = NDArray[np.uint8]

MAX_PIXELS = 50_000_000
MAX_SIDE_PX = 16_384
MIN_SIDE_PX = 16
# Pillow knows others, but some of those start another program to be read.
_FORMATS = {
    ".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".tif": "TIFF", ".tiff": "TIFF", ".bmp": "BMP",
    ".webp": "WEBP", ".pgm": "PPM", ".ppm": "PPM", ".pnm": "PPM", ".gif": "GIF", ".tga": "TGA",
}  # fmt: skip
_SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "WEBP": {"lossless": True},
}
_GREY_SPREAD = 4  # levels between channels that compression leaves in a grey picture


def check_size(path: Source, width: int, height: int, max_pixels: int = MAX_PIXELS) -> None:
    if width * height > max_pixels or max(width, height) > MAX_SIDE_PX:
        raise GazesmithError(
            f"{path} is {width} × {height} pixels, and the limit is {max_pixels // 10**6} million, "
            f"with {MAX_SIDE_PX:,} on a side. Crop it to the eye, or scale it down."
        )
    if min(width, height) < MIN_SIDE_PX:
        raise GazesmithError(
            f"{path} is {width} × {height} pixels, too small to show an eye. "
            f"Give one of at least {MIN_SIDE_PX} on each side."
        )


def read_picture(path: Source, *, to_srgb: bool = False) -> Picture:
    """The picture as a viewer shows it, with black behind whatever is transparent.

    `to_srgb` applies its colour profile. Without it the file's own levels are kept.
    """
    try:
        # Given a path, Pillow maps a plain TIFF into memory and then scrambles a rotated one.
        with open_source(path) as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of its size, which is checked here, and of odd EXIF
            with Image.open(file, formats=sorted(set(_FORMATS.values()))) as image:
                check_size(path, *image.size)
                # A phone's JPEG can carry a depth or gain map as a second picture.
                if image.format != "MPO" and getattr(image, "is_animated", False):
                    raise GazesmithError(
                        f"{path} holds several pictures. Save them as a folder or as a video."
                    )
                image.load()
                upright = ImageOps.exif_transpose(image) or image
                return _pixels(_in_srgb(upright) if to_srgb else upright)
    except GazesmithError:
        raise
    except Image.DecompressionBombError as error:
        raise GazesmithError(
            f"{path} is over the limit of {MAX_PIXELS // 10**6} million pixels. "
            "Crop it to the eye, or scale it down."
        ) from error
    except UnidentifiedImageError as error:
        raise GazesmithError(
            f"{path} is damaged, or is not a PNG, JPEG, TIFF, BMP, WebP or PGM picture. "
            "Save it again as one of those."
        ) from error
    except Exception as error:  # Pillow's decoders raise a dozen kinds
        raise GazesmithError(f"{path} is damaged or cut short. Copy or save it again.") from error


def _in_srgb(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    if profile and image.mode in ("RGB", "RGBA", "CMYK"):
        with suppress(ImageCms.PyCMSError):  # a viewer too ignores a profile that is damaged
            srgb, mode = ImageCms.createProfile("sRGB"), image.mode.replace("CMYK", "RGB")
            image = (
                ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode=mode)
                or image
            )
    return image


def _pixels(image: Image.Image) -> Picture:
    if image.mode.startswith(("I", "F")):
        levels = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
        return to_bytes(levels, white_level(float(levels.max())))
    if image.has_transparency_data:
        image = on_black(image)
    if image.mode in ("1", "L"):
        return np.array(image.convert("L"))
    image = image.convert("RGB")
    rgb = np.array(image)
    return rgb if has_colour(rgb) else np.array(image.convert("L"))


def on_black(image: Image.Image) -> Image.Image:
    black = Image.new("RGBA", image.size, "black")
    return Image.alpha_composite(black, image.convert("RGBA")).convert("RGB")


def white_level(brightest: float) -> float:
    """Cameras save 10, 12 or 14 bits in a 16-bit file, and programs save floats from 0 to 1."""
    if brightest <= 2:
        return 1.0
    return next((2.0**bits - 1 for bits in (8, 10, 12, 14, 16) if brightest < 2**bits), brightest)


def to_bytes(levels: NDArray[Any], white: float) -> Picture:
    return np.clip(levels * np.float32(255 / white) + 0.5, 0, 255).astype(np.uint8)


def has_colour(rgb: Picture) -> bool:
    """False for a grey picture saved as RGB, even with a coloured caption in a corner."""
    step = max(1, max(rgb.shape[:2]) // 256)
    return bool(np.mean(np.ptp(rgb[::step, ::step], axis=2) > _GREY_SPREAD) > 0.02)


def check_picture_path(path: Path) -> None:
    if _FORMATS.get(path.suffix.lower(), "GIF") == "GIF":
        raise GazesmithError(
            f"Cannot write a picture named {path.name}. "
            "End its name in .png, .jpg, .tif, .bmp or .webp."
        )


def write_picture(path: Path, picture: Picture) -> None:
    path.write_bytes(encode_picture(picture, path.suffix))


def encode_picture(picture: Picture, suffix: str) -> bytes:
    """The pixels alone, in the format that the suffix asks for."""
    kind, file = _FORMATS[suffix.lower()], io.BytesIO()
    if kind == "PNG":
        return encode_png(picture)
    Image.fromarray(picture).save(file, kind, **_SAVE_OPTIONS.get(kind, {}))
    return file.getvalue()
