"""A light eye for engines: one opaque surface, with the iris painted where the cornea shows it.

It has one map, seen from the front, in which the iris is large and the back of the ball is small.
"""

from dataclasses import replace

import cv2
import numpy as np

from gazesmith_eye.anatomy import Anatomy
from gazesmith_eye.fields import Field, centres, ramp
from gazesmith_eye.png import encode_png
from gazesmith_eye.textures.eye import Eye, Image
from gazesmith_eye.textures.mesh import (
    MAX_PUPIL_MM,
    REST_PUPIL_MM,
    Eyeball,
    Surface,
    limbus_rad,
    rings,
    stitch,
    white_rings,
)

SIZE_PX = 512
_MAGNIFIED = 1.14  # a pupil, by the cornea
_EVERY = 3  # of a whole eyeball's segments
_IRIS_RINGS, _WHITE_RINGS = 5, 12
_LIMBUS = 0.5  # where it lies in the map, in half widths
_SQUEEZE = 2.2  # how much more of the map the white's front has than its back
_RIM = 0.99
_CLOUDS_FROM = 0.86  # of the cornea's radius
_FLAT = 128, 128, 255


def light_ball(eye: Eye) -> Eyeball:
    """Its `cornea` and its `iris` are the same surface, which the pupil's morph slides over."""
    dome, dilated = (_dome(eye.anatomy, pupil_mm) for pupil_mm in (REST_PUPIL_MM, MAX_PUPIL_MM))
    along = np.linspace(0, 1, _WHITE_RINGS + 1) ** 1.5
    start_rad = limbus_rad(eye.anatomy, eye.anatomy.sclera)
    points, normals = white_rings(eye.anatomy, start_rad + (np.pi - start_rad) * along)
    white = _surface(
        eye.anatomy, points, normals, _RIM - (_RIM - _LIMBUS) * (1 - along) ** _SQUEEZE
    )
    dilation_mm = dilated.vertices_mm - dome.vertices_mm
    return replace(
        eye.ball,
        cornea=dome,
        sclera=white,
        iris=dome,
        dilation_mm=dilation_mm,
        lens_mm=0 * dilation_mm,
    )


def _dome(anatomy: Anatomy, pupil_mm: float) -> Surface:
    parts = np.r_[0, np.linspace(_pupil_part(anatomy, pupil_mm), 1, _IRIS_RINGS)]
    polar_rad = np.arcsin(parts * np.sin(limbus_rad(anatomy, anatomy.cornea)))
    return _surface(anatomy, *rings(anatomy.cornea, polar_rad), _LIMBUS * parts)


def _pupil_part(anatomy: Anatomy, pupil_mm: float) -> float:
    """How much of the cornea's width a pupil seems to take."""
    return _MAGNIFIED * pupil_mm / 2 / float(np.mean(anatomy.limbus_radii_mm))


def _surface(anatomy: Anatomy, points: Field, normals: Field, radii: Field) -> Surface:
    """Of rings that lie this many half widths from the middle of the map."""
    points, normals = points[:, ::_EVERY] - (0, 0, anatomy.sclera.centre_z_mm), normals[:, ::_EVERY]
    around = np.linspace(0, 2 * np.pi, points.shape[1], endpoint=False)
    uvs = 0.5 + 0.5 * radii[:, None, None] * np.c_[np.cos(around), np.sin(around)]
    return stitch(points, normals, uvs)


def light_pngs(eye: Eye) -> dict[str, bytes]:
    """eye and eye_normal, as large as the eye's own maps."""
    anatomy, across = eye.anatomy, 2 * centres(len(eye.iris.colour)) - 1
    places = np.stack(np.meshgrid(across, across), axis=-1)
    radius = np.linalg.norm(places, axis=-1).clip(min=1e-6)
    part = radius / _LIMBUS

    def seen(image: Image, radii: Field) -> Field:
        pixels = ((places * (radii / radius)[..., None] + 1) * len(image) - 1).astype(
            np.float32
        ) / 2
        x, y = np.moveaxis(pixels, -1, 0)
        return np.asarray(
            cv2.remap(image, x, y, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE), np.float32
        )

    start_rad = limbus_rad(anatomy, anatomy.sclera)
    along = 1 - ((_RIM - radius) / (_RIM - _LIMBUS)).clip(0, 1) ** (1 / _SQUEEZE)
    on_white = np.sin((start_rad * part.clip(max=1) + (np.pi - start_rad) * along) / 2)
    pupil = REST_PUPIL_MM / 2 / anatomy.iris_radius_mm
    on_iris = np.interp(part, (0, _pupil_part(anatomy, REST_PUPIL_MM), 1), (0, pupil, 1)).astype(
        np.float32
    )

    iris = seen(np.asarray(cv2.GaussianBlur(eye.iris.colour, (0, 0), 0.6), np.uint8), on_iris)
    white = ramp(part, _CLOUDS_FROM, 1.0)[..., None]
    colour = iris + (seen(eye.sclera.colour, on_white) - iris) * white
    relief = _FLAT + (seen(eye.sclera.normal, on_white) - _FLAT) * ramp(part, 1.0, 1.1)[..., None]
    maps = {"eye": colour, "eye_normal": relief}
    return {name: encode_png(np.rint(image).astype(np.uint8)) for name, image in maps.items()}
