"""One eye's measurements: Aguirre's model (2019) with Navarro's cornea (2006), and a sclera.

The eye frame is right-handed and in mm. Its origin is the cornea's apex; x is the viewer's right
(nasal in a right eye), y is up, and z points out of the eye, so all of the eye has negative z.
These are Aguirre's (p2, p3, p1), and glTF's axes.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gazesmith_eye.errors import EyeError, check_range

Side = Literal["left", "right"]
Vector = tuple[float, float, float]

VISIBLE_NM = 555.0
INFRARED_NM = 775.0
TEAR_FILM_MM = 0.005
MIN_PUPIL_RADIUS_MM = 0.25

# Cauchy's A, B, C and D, for wavelengths in nm.
_DISPERSION = {
    "tears": (1.321631, 6070.796, -7.062305e8, 6.147861e13),
    "cornea": (1.362994, 6009.687, -6.760760e8, 5.908450e13),
    "aqueous": (1.323031, 6070.796, -7.062305e8, 6.147861e13),
}
_MEAN_KERATOMETRY_D = (43.399, 44.33653846)
_AXIAL_GROWTH_MM_PER_D = -0.299
_NARROWEST_IRIS_MM = 4.0
# The cornea magnifies: an iris of radius 5.55 fills a limbus of radius 5.92.
_LIMBUS_PER_IRIS = 5.92 / 5.55
# From the retina to the outside at the back pole. It makes the mean sclera a 12 mm ball.
_WALL_MM = 1.33


def as_vector(values: ArrayLike) -> Vector:
    x, y, z = np.asarray(values, float).tolist()
    return x, y, z


def refractive_index(medium: Literal["tears", "cornea", "aqueous"], wavelength_nm: float) -> float:
    check_range("wavelength", wavelength_nm, 400, 1000, "nm")
    a, b, c, d = _DISPERSION[medium]
    return a + b / wavelength_nm**2 + c / wavelength_nm**4 + d / wavelength_nm**6


class Ellipsoid(NamedTuple):
    """Centred on the optical axis, with its semi-axes along x, y and z."""

    radii_mm: Vector
    centre_z_mm: float

    def front_z_mm(self, x_mm: float) -> float:
        """The z of the front half, on the horizontal meridian."""
        return self.centre_z_mm + self.radii_mm[2] * math.sqrt(1 - (x_mm / self.radii_mm[0]) ** 2)

    def half_width_mm(self, z_mm: float) -> float:
        """The x of the horizontal meridian at a depth."""
        return self.radii_mm[0] * math.sqrt(1 - ((z_mm - self.centre_z_mm) / self.radii_mm[2]) ** 2)


@dataclass(frozen=True)
class Anatomy:
    """The defaults are the mean right eye with no refractive error."""

    side: Side = "right"
    refractive_error_d: float = 0.0  # negative is short-sighted
    keratometry_d: tuple[float, float] = _MEAN_KERATOMETRY_D  # horizontal, vertical
    cornea_thickness_mm: float = 0.55
    iris_depth_mm: float = 3.9  # the iris is flat, at z = -iris_depth_mm
    iris_radius_mm: float = 5.55  # its true size, not the size that it looks through the cornea
    alpha_deg: tuple[float, float] = (5.45, 2.5)  # nasal, up; before refractive error scales it
    lid_heights_mm: tuple[float, float] = (4.0, 5.5)  # above and below the axis, looking ahead

    def __post_init__(self) -> None:
        if self.side not in ("left", "right"):
            raise EyeError(f"The side is {self.side!r}. It must be left or right.")
        check_range("refractive error", self.refractive_error_d, -15, 8, "D")
        check_range("horizontal keratometry", self.keratometry_d[0], 36, 52, "D")
        check_range("vertical keratometry", self.keratometry_d[1], 36, 52, "D")
        check_range("cornea's thickness", self.cornea_thickness_mm, 0.35, 0.75, "mm")
        check_range("iris's depth", self.iris_depth_mm, 3, 5, "mm")
        # The iris must fit behind the cornea, which narrows toward its apex.
        widest_mm = self._widest_iris_mm
        check_range("iris's radius", self.iris_radius_mm, _NARROWEST_IRIS_MM, widest_mm, "mm")
        check_range("angle alpha", self.alpha_deg, -5, 12, "degrees")
        check_range("upper lid's height", self.lid_heights_mm[0], 0, 8, "mm")
        check_range("lower lid's height", self.lid_heights_mm[1], 2, 8, "mm")

    def with_refractive_error(self, error_d: float) -> "Anatomy":
        """Long sight narrows the cornea, so an iris that only just fitted is narrowed with it."""
        eye = replace(self, refractive_error_d=error_d, iris_radius_mm=_NARROWEST_IRIS_MM)
        return eye._with_iris_up_to(self.iris_radius_mm)

    def with_contact_lens(self, power_d: float) -> "Anatomy":
        """A soft lens clings to the cornea, so the two are one surface of another curvature."""
        change_d = np.clip(power_d, 36 - min(self.keratometry_d), 52 - max(self.keratometry_d))
        across_d, upright_d = np.add(self.keratometry_d, change_d).clip(36, 52).tolist()
        eye = replace(self, keratometry_d=(across_d, upright_d), iris_radius_mm=_NARROWEST_IRIS_MM)
        return eye._with_iris_up_to(self.iris_radius_mm)

    def _with_iris_up_to(self, radius_mm: float) -> "Anatomy":
        return replace(self, iris_radius_mm=min(radius_mm, self._widest_iris_mm))

    @property
    def nasal(self) -> int:
        """The sign of x toward the nose."""
        return 1 if self.side == "right" else -1

    @property
    def cornea(self) -> Ellipsoid:
        """The front surface. Only the cap in front of `limbus_z_mm` is part of the eye."""
        axial = 14.104254 * self._cornea_growth
        across, upright = (math.sqrt(337.5 * axial / power) for power in self.keratometry_d)
        return Ellipsoid((across, upright, axial), -axial)

    @property
    def tear_film(self) -> Ellipsoid:
        radii_mm, centre_z_mm = self.cornea
        return Ellipsoid(radii_mm, centre_z_mm + TEAR_FILM_MM)

    @property
    def cornea_back(self) -> Ellipsoid:
        """It flattens and steepens with the front."""
        flatness = sum(_MEAN_KERATOMETRY_D) / sum(self.keratometry_d)
        across = 9.3027 * math.sqrt(self._cornea_growth * flatness)
        axial = 13.7716 * self._cornea_growth
        return Ellipsoid((across, across, axial), -axial - self.cornea_thickness_mm)

    @property
    def limbus_radii_mm(self) -> tuple[float, float]:
        """The level ellipse where the cornea meets the sclera: half its width and height."""
        across, upright, _ = self.cornea.radii_mm
        half_width = self.iris_radius_mm * _LIMBUS_PER_IRIS
        return half_width, half_width * upright / across

    @property
    def limbus_z_mm(self) -> float:
        return self.cornea.front_z_mm(self.iris_radius_mm * _LIMBUS_PER_IRIS)

    @property
    def axial_length_mm(self) -> float:
        """From the apex to the retina."""
        return 23.58 + _AXIAL_GROWTH_MM_PER_D * self.refractive_error_d

    @cached_property
    def sclera(self) -> Ellipsoid:
        """Nearly a ball: as out of round as the cornea, so that the two meet in a plane."""
        half_width, half_height = self.limbus_radii_mm
        across = 12 - 0.043 * self.refractive_error_d
        rise = math.sqrt(1 - (half_width / across) ** 2)
        back_z = -self.axial_length_mm - _WALL_MM
        axial = (self.limbus_z_mm - back_z) / (1 + rise)
        return Ellipsoid((across, across * half_height / half_width, axial), back_z + axial)

    @property
    def azimuth_centre_mm(self) -> Vector:
        return 0.79 * self.nasal, 0.0, -14.7 + 0.15 * self.refractive_error_d

    @property
    def elevation_centre_mm(self) -> Vector:
        return 0.0, 0.33, -12.0 + 0.15 * self.refractive_error_d

    @property
    def visual_axis(self) -> Vector:
        """The unit vector along which the person looks. The optical axis is +z."""
        scale = 16.5 / (16.5 + _AXIAL_GROWTH_MM_PER_D * self.refractive_error_d)
        nasal, up = (math.atan(scale * math.tan(math.radians(deg))) for deg in self.alpha_deg)
        level = math.cos(up)
        return self.nasal * math.sin(nasal) * level, math.sin(up), math.cos(nasal) * level

    @cached_property
    def max_pupil_radius_mm(self) -> float:
        return round(self.iris_radius_mm - 0.55, 2)

    @property
    def _cornea_growth(self) -> float:
        return 1 - 0.0028314 * self.refractive_error_d

    @property
    def _widest_iris_mm(self) -> float:
        return math.floor(98 * self.cornea_back.half_width_mm(-self.iris_depth_mm)) / 100


def sample_anatomy(seed: int, side: Side = "right") -> Anatomy:
    """One imaginary adult's eye. The two sides of a seed are a pair: alike, but not the same."""
    check_range("seed", seed, 0, 2**63)
    person, own = (
        np.random.default_rng([seed, stream]).standard_normal(10).clip(-2.5, 2.5)
        for stream in (0, 1 if side == "right" else 2)
    )
    size, error, power, toricity, thickness, depth, nasal, up, upper, lower = (
        (0.98 * person + 0.2 * own).clip(-2.5, 2.5).tolist()
    )
    # A wide cornea is also flatter and deeper, and short sight has the longer tail.
    refractive_error_d = error * (2.5 if error < 0 else 1.0)
    horizontal_d = _MEAN_KERATOMETRY_D[0] + 1.3 * power - 0.7 * size
    eye = Anatomy(
        side=side,
        refractive_error_d=refractive_error_d,
        keratometry_d=(horizontal_d, horizontal_d + 0.94 + 0.5 * toricity),
        cornea_thickness_mm=0.55 + 0.033 * thickness,
        iris_depth_mm=3.9 + 0.15 * depth + 0.2 * size,
        iris_radius_mm=_NARROWEST_IRIS_MM,
        alpha_deg=(5.45 + 1.2 * nasal, 2.5 + 1.2 * up),
        lid_heights_mm=(4.0 + 0.8 * upper, 5.5 + 0.6 * lower),
    )
    return eye._with_iris_up_to((5.92 + 0.28 * size) / _LIMBUS_PER_IRIS)
