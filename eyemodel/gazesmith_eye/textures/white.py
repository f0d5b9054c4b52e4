"""The white of a character's eye, for a close-up: layers of vessels and tints over the sclera.

It is drawn on the map of `sclera`, whose own plainer painting is what a dataset's faces show.
"""

from dataclasses import dataclass

import numpy as np

from gazesmith_eye.anatomy import Anatomy
from gazesmith_eye.errors import check_range
from gazesmith_eye.fields import Field, bands, bell, blur, centres, noise, ramp
from gazesmith_eye.textures.iris import eye_rng
from gazesmith_eye.textures.sclera import MAP_WIDTH_MM, Vessels, grow_vessels, limbus_on_map_mm

_COLLAGEN = np.array([0.79, 0.735, 0.665], np.float32)
_LIMBUS = np.array([0.035, 0.045, 0.058], np.float32)
_ARCUS = np.array([0.3, 0.33, 0.35], np.float32)  # the ring of fat in an old cornea
# What each layer absorbs of red, green and blue.
_ABSORBS = np.array(
    [
        (0.2, 1.45, 1.5),  # blood
        (0.62, 1.0, 0.72),  # deep blood, which looks violet through the tissue over it
        (0.3, 0.19, 0.07),  # the dark inside of the eye, where the sclera is thin
        (0.03, 0.11, 0.34),  # fat
    ],
    np.float32,
)
# From the deepest. Most trees start just behind the eye's corners, and thin out toward the cornea.
_DEEP = Vessels(trunks=13, half_width_mm=0.15, depth=0.36, root_mm=18, crowding=0.3)
_MIDDLE = Vessels(trunks=30, half_width_mm=0.05, depth=0.42, root_mm=16, crowding=0.36)
_SURFACE = Vessels(trunks=16, half_width_mm=0.046, depth=0.85, root_mm=15.5, crowding=0.43)
_CAPILLARIES = Vessels(trunks=64, half_width_mm=0.02, depth=0.5, root_mm=14, crowding=0.3)


@dataclass(frozen=True)
class Condition:
    """The state that a person's eyes are in. It changes no vessel's course."""

    age: float = 30.0  # in years
    redness: float = 0.3  # from clear to bloodshot
    wetness: float = 0.5  # from dry to brimming

    def __post_init__(self) -> None:
        check_range("age", self.age, 0, 100, "years")
        check_range("redness", self.redness, 0, 1)
        check_range("wetness", self.wetness, 0, 1)

    @property
    def roughness(self) -> float:
        return round(float(np.interp(self.wetness, (0, 0.5, 1), (0.26, 0.08, 0.04))), 4)


def paint_white(
    seed: int, anatomy: Anatomy, size_px: int, condition: Condition
) -> tuple[Field, Field]:
    """The map's linear albedo (size, size, 3) and its height in mm, with +y at the top."""
    ruddy, sallow = eye_rng(seed, None, "white").uniform(0.85, 1.15, 2).tolist()
    rng = eye_rng(seed, anatomy.side, "white")
    limbus_mm, shape = limbus_on_map_mm(anatomy), (size_px, size_px)
    old = condition.age / 100
    sore = ruddy * (condition.redness + 0.15 * old)
    veins, deep = _vessels(rng, size_px, limbus_mm, sore)
    clouds = noise(rng, shape, [(10, 10, 1), (28, 28, 0.8), (90, 90, 0.5)])
    patches = noise(rng, shape, [(12, 12, 1), (34, 34, 0.5)])
    # Tears fill the small hollows first.
    folds = 0.011 * (1.25 - 0.8 * condition.wetness) * (0.7 + old)
    height_mm = folds * noise(rng, shape, [(30, 30, 1), (75, 75, 0.55), (170, 170, 0.2)])

    x_mm = (centres(size_px) - 0.5) * MAP_WIDTH_MM
    nasal = ramp(x_mm * (1 if anatomy.side == "right" else -1), -4, 4)
    limbus = _LIMBUS + (_ARCUS - _LIMBUS) * ramp([condition.age], 45, 100)
    albedo = np.empty((*shape, 3), np.float32)
    for band in bands(size_px):
        y_mm, cloud, patch = x_mm[band, None], clouds[band], patches[band]
        radius_mm = np.hypot(x_mm, y_mm)
        out_mm, upright = radius_mm - limbus_mm, np.square(y_mm / (radius_mm + 1e-3))
        inland = ramp(out_mm, -0.2, 1.4)
        corners = ramp(out_mm, 0.6, 7.5) * (0.8 + 0.3 * nasal - 0.3 * upright)
        flush = (corners * (0.1 + 0.36 * sore) + 0.13 * sore**2) * (1 + 0.2 * cloud)
        # A child's sclera is thin and blue. Sun and years yellow it, most between the lids.
        thin = (1.1 - old) * (0.85 * bell(out_mm / 1.6) + 0.12 * (1 - patch))
        exposed = bell((out_mm - 3.2) / 2.4) * (1 - upright) ** 2 * (0.7 + 0.3 * nasal)
        fat = sallow * (0.75 * old**2 + (0.2 + 0.75 * old) * exposed * (1 + 0.35 * patch))
        layers = np.dstack([(veins[band] + flush) * inland, deep[band], thin, fat * inland])
        white = _COLLAGEN * np.exp(-(layers @ _ABSORBS) - 0.015 * cloud[..., None])
        # The cornea reaches under the sclera, further above and below than at the sides.
        opaque = ramp(out_mm + 0.025 * cloud + 0.15 * upright, -0.5, 0.85) ** 2
        albedo[band] = limbus + (white - limbus) * opaque[..., None]
        raised = 0.02 * veins[band] + 0.04 * deep[band] + 0.12 * old * exposed
        height_mm[band] = (height_mm[band] + raised) * inland
    return albedo, height_mm


def _vessels(
    rng: np.random.Generator, size_px: int, limbus_mm: float, sore: float
) -> tuple[Field, Field]:
    """How much blood lies in the clear conjunctiva, and how much under it."""

    def layer(vessels: Vessels, swelling: float) -> Field:
        canvas = np.zeros((size_px, size_px), np.float32)
        swollen = vessels._replace(half_width_mm=vessels.half_width_mm * swelling)
        grow_vessels(rng, canvas, limbus_mm, swollen)
        return canvas

    def scattered(field: Field, mm: float) -> Field:
        return blur(field, *[mm / MAP_WIDTH_MM * size_px] * 2)

    deep = scattered(layer(_DEEP, 1.0), 0.09) * (0.7 + 0.6 * sore)
    middle = scattered(layer(_MIDDLE, 0.8 + 0.7 * sore), 0.045) * (0.45 + 1.2 * sore)
    surface = layer(_SURFACE, 0.7 + 0.8 * sore) * (0.5 + 0.9 * sore)
    surface += layer(_CAPILLARIES, 0.7 + 0.8 * sore) * (0.2 + 1.1 * sore)
    return surface + middle + 0.55 * scattered(surface, 0.11), deep
