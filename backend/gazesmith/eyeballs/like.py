"""A photographed iris's colouring, with the light taken out of it and none of its pattern."""

from dataclasses import replace

import cv2
import numpy as np

from gazesmith.capture.measurement import PUPIL, SCLERA
from gazesmith.capture.unwrap import unwrap_iris
from gazesmith.core.errors import GazesmithError
from gazesmith.eyeballs.portrait import SeenEye, find_open_eyes
from gazesmith.media.filters import Mask, resize
from gazesmith.media.pictures import Picture, read_picture
from gazesmith.media.sources import Source
from gazesmith_eye.fields import Field, blur, centres
from gazesmith_eye.textures.pigment import to_linear, to_srgb
from gazesmith_eye.textures.rings import MAX_FRECKLES, Rings, ring_colours, typical

MIN_IRIS_PX = 10  # across
_RINGED_IRIS_PX, _DETAILED_IRIS_PX = 36, 80  # for rings to show, and for freckles or a wedge
_USUAL_RINGS = 0.8, 0.95, 1.05, 1.0, 0.85, 0.5  # their brightness
_SHAPE = 50, 240
_MIN_COLOURFULNESS = 0.015
_WHITE = 0.62, 0.57, 0.54  # of an eye, in linear light
_DARKEST = 0.014  # of irises: one that seems darker lies in shadow
_TRUST_IN_WHITE = 0.4, 0.75  # whites differ, and a small one is mixed with the lids
# Warmth is the logarithm of red over blue: about -1 for a blue iris, and 2 for a brown one.
_OTHER_COLOUR_WARMTH = 1.2


def colour_in_photo(photo: Source) -> str:
    """As `--color` takes it. Raises GazesmithError if the photo has no colour or no open eye."""
    picture = read_picture(photo, to_srgb=True)
    if _is_monochrome(picture):
        raise GazesmithError(
            f"{photo} is infrared or black and white, so it does not show the iris's colour. "
            "Use a colour photo, or choose a colour yourself."
        )
    eyes = find_open_eyes(picture)
    if not eyes:
        raise GazesmithError(
            f"No eye was found open in {photo}. Use a close-up of an eye or a portrait from the "
            "front, crop it to the eye, or choose a colour yourself."
        )
    if (across_px := 2 * max(eye.radius_px for eye in eyes)) < MIN_IRIS_PX:
        raise GazesmithError(
            f"The iris in {photo} is about {across_px:.0f} px across, and its colour needs "
            f"{MIN_IRIS_PX}. Use a closer or a larger photo."
        )
    found = [rings for eye in eyes if (rings := read_rings(eye))]
    if not found:
        raise GazesmithError(
            f"Too little iris shows in {photo}, for lids or reflections. Use a photo with the eye "
            "wide open, or choose a colour yourself."
        )
    return _for_both(*found) if len(found) == 2 else str(found[0])


def read_rings(eye: SeenEye) -> Rings | None:
    """None if nearly all of a ring is hidden."""
    strip, visible = unwrap_iris(eye.view, eye.labels, eye.pupil, eye.iris, _SHAPE)
    strip = to_linear(strip)
    clear = _clear(strip, visible)
    if not clear.any():
        return None
    strip = (strip - _veil(eye, typical(strip[clear]))).clip(0.002) * _balance(eye)
    detailed = 2 * eye.radius_px >= _DETAILED_IRIS_PX
    wedge = clear & detailed & _wedge(strip, clear)
    clear &= blur(wedge.any(axis=0, keepdims=True).astype(np.float32), 0.1, 5) < 0.02
    if (colours := ring_colours(strip, clear)) is None:
        return None
    if 2 * eye.radius_px < _RINGED_IRIS_PX:
        colours = np.outer(_USUAL_RINGS, np.median(colours[1:4], axis=0))
    colours *= max(_DARKEST / colours[1:4].mean(), 1)
    # No pigment is purple: that is the sky, mirrored over brown.
    red, green, blue = colours.T
    np.minimum(blue, green * np.sqrt(green / red), out=blue, where=red > green)
    # A limbal ring is never the paler: that is the white, seen through a soft lens.
    colours[-1] *= min(colours[-2].sum() / colours[-1].sum(), 1)
    return Rings(
        tuple(map(_hex, colours)),
        _hex(typical(strip[wedge])) if wedge.any() else None,
        _count_freckles(strip, clear) if detailed else None,
    )


def _clear(strip: Field, visible: Mask) -> Mask:
    """Away from the lids, their shadow at the top, and glints."""
    if not visible.any():
        return visible
    # A reflection adds all colours, and so shows most in the one that the iris lacks.
    weakest = strip.min(axis=2)
    glints = weakest > 2.5 * np.median(weakest[visible]) + 0.04
    clear = cv2.erode((visible & ~glints).astype(np.uint8), np.ones((3, 5))) > 0
    return clear & (np.abs(centres(strip.shape[1]) - 0.25) > 0.11)


def _veil(eye: SeenEye, iris: Field) -> Field:
    """What the cornea mirrors all over, which is seen by itself over the black of the pupil."""
    pupil = to_linear(eye.view[eye.labels == PUPIL] / np.float32(255))
    veil = np.quantile(pupil, 0.2, axis=0) if len(pupil) else np.zeros(3)
    veil[0] = veil[:2].min()  # a flash's red comes from the retina
    # A small pupil is blurred with the iris round it.
    return np.minimum(veil, np.interp(eye.radius_px, (8, 32), (0, 0.5)) * iris)


def _balance(eye: SeenEye) -> Field:
    """The gains that undo the lamp's colour and the exposure, with the sclera as a grey card."""
    white = to_linear(eye.view[eye.labels == SCLERA] / np.float32(255))
    if not len(white):
        return np.ones(3, np.float32)
    lit = white[np.argsort(white.sum(axis=1))[len(white) // 2 :]]  # not lashes or the lid's shadow
    trust = np.interp(eye.radius_px, (8, 32), _TRUST_IN_WHITE)
    stops = trust * np.log2(_WHITE / (typical(lit) + 0.002))
    return 2 ** (stops.mean().clip(-1, 1.5) + (stops - stops.mean()).clip(-1, 1))


def _wedge(strip: Field, clear: Mask) -> Mask:
    """The columns of a sector that is browner than the rest, and no paler, as a reflection is."""
    rows, weight = slice(20, 42), clear.astype(np.float32)
    seen = blur(weight[rows].mean(axis=0, keepdims=True), 0.1, 2.5)[0]
    if not (in_view := seen > 0.5).any():
        return in_view
    warmth, level = (
        blur((each * weight)[rows].mean(axis=0, keepdims=True), 0.1, 2.5)[0] / seen.clip(0.01)
        for each in (_warmth(strip), np.log(strip.sum(axis=2)))
    )
    wedge = in_view & (warmth > np.median(warmth[in_view]) + _OTHER_COLOUR_WARMTH)
    wedge &= level < np.median(level[in_view]) + 0.1
    return wedge & (wedge.mean() > 0.05)


def _count_freckles(strip: Field, clear: Mask) -> int:
    """Spots that are browner and darker than what is round them, as if no lid hid any."""
    lab = cv2.cvtColor(strip.clip(0, 1).astype(np.float32), cv2.COLOR_LRGB2Lab)
    light, red, yellow = (np.array(lab[..., axis], np.float32) for axis in range(3))
    paler, redder, yellower = (
        blur(each, 0.9, 0.7) - blur(each, 3, 3.5) for each in (light, red, yellow)
    )
    rows = slice(22, 43)
    # A crypt is darker too, but has less of the iris's colour and none of its own.
    spots = (paler < -1) & (redder > 3) & (yellower > -1) & (red > 2) & (yellow > 8) & clear
    sizes = cv2.connectedComponentsWithStats(spots[rows].astype(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    count = np.count_nonzero(sizes > 1)
    return min(round(count / max(float(clear[rows].mean()), 0.3)), MAX_FRECKLES)


def _for_both(right: Rings, left: Rings) -> str:
    """One colouring from the two, unless they plainly differ."""
    both = np.array([[_linear(code) for code in eye.colours] for eye in (right, left)])
    if np.ptp(_warmth(both[:, 1:5]).mean(axis=1)) > _OTHER_COLOUR_WARMTH:
        return f"{right}/{left}"
    colours = tuple(map(_hex, both.mean(axis=0)))
    right, left = (replace(eye, colours=colours) for eye in (right, left))
    return f"{right}/{left}" if right.sector or left.sector else str(right)


def _warmth(linear: Field) -> Field:
    return np.log((linear[..., 0] + 0.004) / (linear[..., 2] + 0.004), dtype=np.float32)


def _hex(linear: Field) -> str:
    return bytes(np.rint(255 * to_srgb(linear)).astype(np.uint8)).hex()


def _linear(code: str) -> Field:
    return to_linear(np.array(list(bytes.fromhex(code))) / 255)


def _is_monochrome(picture: Picture) -> bool:
    """Grey, or all of one tint, as a colour camera sees infrared."""
    if picture.ndim == 2:
        return True
    pixels = resize(picture, (64, 64)).reshape(-1, 3)
    main, second, _ = np.linalg.svd(pixels.astype(float), compute_uv=False)
    return bool(second <= _MIN_COLOURFULNESS * main)
