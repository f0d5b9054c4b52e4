"""The eyeball's three surfaces, on the same quadrics that the tracer intersects.

Lengths are in mm, along the eye frame's axes: x to the viewer's right, y up, z out of the eye.
The origin is moved from the apex to the centre of the ball.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from gazesmith_eye.anatomy import VISIBLE_NM, Anatomy, Ellipsoid, refractive_index
from gazesmith_eye.fields import Field, ramp
from gazesmith_eye.textures.sclera import sclera_uv

# True diameters. Through the cornea they look about 14% wider.
MIN_PUPIL_MM, REST_PUPIL_MM, MAX_PUPIL_MM = 2.0, 3.5, 8.0
_SEGMENTS = 96
_CIRCLE = np.stack([f(np.arange(_SEGMENTS) * 2 * np.pi / _SEGMENTS) for f in (np.cos, np.sin)], -1)


@dataclass(frozen=True)
class Surface:
    vertices_mm: Field  # (N, 3)
    normals: Field  # (N, 3)
    uvs: Field  # (N, 2), one for each vertex, with v up as in Blender
    faces: NDArray[np.int32]  # (M, 3), anticlockwise from outside


@dataclass(frozen=True)
class Eyeball:
    cornea: Surface  # its rim is the sclera's widest opening; it takes the sclera's UVs
    sclera: Surface  # with the short wall from the limbus down to the iris's root
    iris: Surface  # flat, and whole: the pupil is the black middle of its map
    dilation_mm: Field  # (N, 3): added to the iris, it opens the pupil from rest to its widest
    lens_mm: Field  # (N, 3): added to the iris, it moves it to where the cornea shows it to be
    radius_mm: float  # the ball's, from side to side
    apex_z_mm: float
    iris_radius_mm: float
    # One surface stands in for the cornea's two, so it takes the index of the fluid behind them.
    ior: float


def build_eyeball(anatomy: Anatomy) -> Eyeball:
    iris, dilation_mm = _iris(anatomy)
    ior = refractive_index("aqueous", VISIBLE_NM)
    lens_mm = _lens(anatomy, iris.vertices_mm, ior)
    apex_z_mm = -anatomy.sclera.centre_z_mm
    cornea, sclera, iris = (
        replace(surface, vertices_mm=surface.vertices_mm + np.array([0, 0, apex_z_mm], np.float32))
        for surface in (_cornea(anatomy), _sclera(anatomy), iris)
    )
    return Eyeball(
        cornea,
        sclera,
        iris,
        dilation_mm,
        lens_mm,
        anatomy.sclera.radii_mm[0],
        apex_z_mm,
        anatomy.iris_radius_mm,
        ior,
    )


def dilation_weight(pupil_mm: float) -> float:
    """How much of `Eyeball.dilation_mm` gives a pupil of this diameter. Negative narrows it."""
    return (pupil_mm - REST_PUPIL_MM) / (MAX_PUPIL_MM - REST_PUPIL_MM)


def _cornea(anatomy: Anatomy) -> Surface:
    points, normals = rings(anatomy.cornea, np.linspace(0, limbus_rad(anatomy, anatomy.cornea), 25))
    return stitch(points, normals, sclera_uv(anatomy, points))


def _sclera(anatomy: Anatomy) -> Surface:
    start_rad = limbus_rad(anatomy, anatomy.sclera)
    polar_rad = start_rad + (np.pi - start_rad) * np.linspace(0, 1, 41) ** 1.5
    points, normals = white_rings(anatomy, polar_rad)
    uvs = 0.5 + 0.5 * np.sin(polar_rad / 2)[:, None, None] * _CIRCLE
    ball = stitch(points, normals, uvs)

    root = _flat(np.array([anatomy.iris_radius_mm]), -anatomy.iris_depth_mm)[0]
    inward = np.c_[-_CIRCLE, np.ones(_SEGMENTS)]
    root_uvs = 0.5 + (uvs[0] - 0.5) * 0.94
    wall = stitch(np.stack([root, points[0]]), np.stack([inward] * 2), np.stack([root_uvs, uvs[0]]))
    return Surface(
        np.vstack([ball.vertices_mm, wall.vertices_mm]),
        np.vstack([ball.normals, wall.normals]),
        np.vstack([ball.uvs, wall.uvs]),
        np.vstack([ball.faces, wall.faces + len(ball.vertices_mm)]),
    )


def white_rings(anatomy: Anatomy, polar_rad: Field) -> tuple[Field, Field]:
    """From the limbus back. Tears fill its crease, so a highlight slides across without a break."""
    points, normals = rings(anatomy.sclera, polar_rad)
    _, rim_normals = rings(anatomy.cornea, np.array([limbus_rad(anatomy, anatomy.cornea)]))
    normals += (rim_normals - normals[0]) * ramp(polar_rad - polar_rad[0], 0.14, 0)[:, None, None]
    return points, normals


def _iris(anatomy: Anatomy) -> tuple[Surface, Field]:
    def disc(pupil_mm: float) -> Surface:
        radii_mm = np.r_[0, np.linspace(pupil_mm / 2, anatomy.iris_radius_mm, 13)]
        points = _flat(radii_mm, -anatomy.iris_depth_mm)
        uvs = 0.5 + 0.5 * points[..., :2] / anatomy.iris_radius_mm
        return stitch(points, np.broadcast_to([0.0, 0.0, 1.0], points.shape), uvs)

    rest = disc(REST_PUPIL_MM)
    return rest, disc(MAX_PUPIL_MM).vertices_mm - rest.vertices_mm


def _lens(anatomy: Anatomy, iris_mm: Field, ior: float) -> Field:
    """The pupil goes to its paraxial image, the root to the limbus, and the rest in between."""
    across, _, axial = anatomy.cornea.radii_mm
    image_depth_mm = 1 / (ior / anatomy.iris_depth_mm - (ior - 1) * axial / across**2)
    ends_mm = REST_PUPIL_MM / 2, anatomy.iris_radius_mm
    outward = np.interp(np.hypot(*iris_mm[:, :2].T), ends_mm, (0, 1))[:, None]
    at_pupil = np.array([ior, ior, 1]) * image_depth_mm / anatomy.iris_depth_mm
    at_root = np.array([*anatomy.limbus_radii_mm, -anatomy.limbus_z_mm])
    at_root /= anatomy.iris_radius_mm, anatomy.iris_radius_mm, anatomy.iris_depth_mm
    return (iris_mm * (at_pupil + (at_root - at_pupil) * outward - 1)).astype(np.float32)


def limbus_rad(anatomy: Anatomy, shape: Ellipsoid) -> float:
    return float(np.arccos((anatomy.limbus_z_mm - shape.centre_z_mm) / shape.radii_mm[2]))


def _flat(radii_mm: Field, z_mm: float) -> Field:
    return np.dstack([radii_mm[:, None, None] * _CIRCLE, np.full((len(radii_mm), _SEGMENTS), z_mm)])


def rings(shape: Ellipsoid, polar_rad: Field) -> tuple[Field, Field]:
    """Points and unit normals, each (rings, segments, 3)."""
    unit = _flat(np.sin(polar_rad), 0)
    unit[..., 2] = np.cos(polar_rad)[:, None]
    normals = unit / shape.radii_mm
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
    return unit * shape.radii_mm + (0, 0, shape.centre_z_mm), normals


def stitch(points: Field, normals: Field, uvs: Field) -> Surface:
    """Join each ring to the next. A ring that is one point becomes a fan."""
    index = np.arange(points.size // 3).reshape(points.shape[:2])
    # The back pole keeps its copies, since each has its own place on the rim of the map.
    if np.ptp(uvs[0], axis=0).max() < 1e-9:
        index[0] = 0
    inner, outer = index[:-1], index[1:]
    inner_next, outer_next = np.roll(inner, -1, 1), np.roll(outer, -1, 1)
    faces = np.concatenate(
        [np.stack([inner, outer, outer_next], -1), np.stack([inner, outer_next, inner_next], -1)]
    ).reshape(-1, 3)
    a, b, c = points.reshape(-1, 3)[faces.T]
    faces = faces[np.linalg.norm(np.cross(b - a, c - a), axis=1) > 1e-9]
    used, faces = np.unique(faces, return_inverse=True)
    normals = normals / np.linalg.norm(normals, axis=-1, keepdims=True)
    vertices, normals, uvs = (
        array.reshape(index.size, -1)[used].astype(np.float32) for array in (points, normals, uvs)
    )
    return Surface(vertices, normals, uvs, faces.reshape(-1, 3).astype(np.int32))
