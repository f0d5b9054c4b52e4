"""The quick renderer: a rasterized face round a ray-traced eyeball, and hair over both."""

from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gazesmith_eye.face.complexion import GRAIN_MM, GRAIN_PX, grain, skin_albedo
from gazesmith_eye.face.eyeball import Look, shade_eyeball
from gazesmith_eye.face.hair import grow_hair
from gazesmith_eye.face.lighting import Lighting
from gazesmith_eye.face.sight import NOTHING, Sight, project
from gazesmith_eye.face.surface import CONTACT, CREASE, RINGS, SPOKES, UPNESS
from gazesmith_eye.fields import Field, bell, ramp
from gazesmith_eye.iris import eye_rng
from gazesmith_eye.jit import inline, kernel
from gazesmith_eye.strands import dim_along

# The number goes up whenever a seed's picture changes.
MADE_BY = "shaded-tracer-1"
_BACKDROP = 0.012
_HAIR = {True: np.float32([0.035, 0.022, 0.015]), False: np.float32([0.09])}
# What the shader knows of each vertex. The albedo, lit, follows these.
_U, _V, _TILT_U, _TILT_V, _RELIEF, _SHARPNESS, _SHINE, _LIT = range(8)
_single: Any = np.float32


def render(sight: Sight, lighting: Lighting, colour: bool) -> Field:
    """Linear light, (H, W, 3) or (H, W, 1). Matte white that faces the lights at the origin is 1."""
    face = sight.face
    picture = np.empty((*sight.labels.shape, 3 if colour else 1), np.float32)
    tile_px = 2 ** round(np.log2(np.clip(GRAIN_MM * sight.px_per_mm, 8, GRAIN_PX)))
    vertices = _light_vertices(sight, lighting, colour, tile_px)
    backdrop = _BACKDROP + 0.2 * lighting.ambient
    _shade_skin(
        picture, sight.triangles, sight.weights, sight.skin.triangles, vertices, grain(tile_px),
        0.035 if colour else 0.018, backdrop,
    )  # fmt: skip
    shade_eyeball(picture, sight, Look.draw(face.seed, face.side, colour), lighting)
    _cover_with_hair(picture, sight, _HAIR[colour])
    return picture


def _light_vertices(sight: Sight, lighting: Lighting, colour: bool, tile_px: int) -> Field:
    face, skin = sight.face, sight.skin
    points, normals = np.ascontiguousarray(skin.points_mm.T), np.ascontiguousarray(skin.normals().T)
    # Light soaks round the skin, and further in infrared.
    wrap = 0.15 if colour else 0.25
    direct, incoming = np.zeros_like(points[0]), np.zeros_like(points)
    for lamp in lighting.table.astype(np.float32):
        toward = lamp[:3, None] - points
        nearness2 = 1 / (_dot(toward, toward) + 1)
        toward *= np.sqrt(nearness2)
        direct += lamp[4] * nearness2 * (wrap + (1 - wrap) * _dot(toward, normals)).clip(0)
        incoming += toward * (lamp[4] * nearness2)
    incoming += lighting.ambient * np.float32([[0], [0.3], [0.3]])
    # A tenth comes back off the rest of the face.
    light = (
        0.9 * direct + 0.08 * (1 - lighting.ambient) + lighting.ambient * (0.8 + 0.3 * normals[1])
    )
    light = cv2.GaussianBlur(light.reshape(RINGS, SPOKES), (1, 3), 0).ravel() * _exposed(sight)

    # The skin shines where its grain tilts it halfway between the light and the camera.
    halfway = _unit(incoming) + _unit(np.float32(sight.camera.position_mm)[:, None] - points)
    up = _unit(np.float32([[0], [1], [0]]) - normals * normals[1])
    facing = _dot(halfway, normals).clip(0.2)
    spread = 1 - float(np.linalg.norm(lighting.directions.mean(axis=0))) if lighting.lights else 1
    wet = skin.wetness
    sharpness = 1 / (0.03 - 0.022 * wet + 0.12 * spread + 0.05 * lighting.ambient)
    offset = eye_rng(face.seed, face.side, "grain").uniform(4, 5, 2).astype(np.float32)
    return np.column_stack(
        [
            (skin.grain_mm / GRAIN_MM + offset) * tile_px,
            face.nasal * _dot(halfway, np.cross(up, normals, axis=0)) / facing,
            _dot(halfway, up) / facing,
            face.roughness * (0.15 - 0.07 * wet - 0.04 * ramp(skin.away_mm, 8, 20)),
            sharpness,
            (0.011 * face.oiliness + 0.012 * wet) * sharpness * light,
            skin_albedo(face, skin, colour) * light[:, None],
        ]
    ).astype(np.float32)


def _exposed(sight: Sight) -> Field:
    """How much light gets into the crease, the corners, and the seam of shut lids."""
    ring = np.arange(RINGS, dtype=np.float32)[:, None]
    shut = float(ramp([sight.skin.opening_mm], 4, 0)[0])
    crease = min(max(sight.face.fold_mm, 0), 1) * ramp(UPNESS, 0.05, 0.5) * (1 - 0.7 * shut)
    hidden = (0.4 * crease + 0.1 * sight.face.bag_mm * ramp(UPNESS, 0, -0.6)) * bell(
        (ring - CREASE - 0.3) / 1.2
    )
    hidden += ramp(ring, CONTACT + 3, CONTACT) * (0.42 - 0.12 * np.abs(UPNESS) + 0.35 * shut)
    return (1 - hidden).ravel()


def _cover_with_hair(picture: Field, sight: Sight, tone: Field) -> None:
    hair = grow_hair(sight.face, sight.skin)
    seen = project(sight.camera, hair.points_mm)
    size_px = np.array(sight.camera.size_px)
    columns, rows = np.moveaxis(seen[..., :2].clip(0, size_px - 1).astype(int), -1, 0)
    nearness = seen[..., 2]
    # A millimetre's grace, or the skin at its root would hide each hair.
    in_front = nearness * (1 + nearness) > sight.nearness[rows, columns]
    in_picture = (np.abs(seen[..., :2] - size_px / 2) < size_px / 2).all(axis=-1)
    drawn = in_picture.any(axis=1) & (nearness > 0).all(axis=1)
    half_width_px = hair.radii_mm * nearness * np.mean(sight.camera.focal_px)
    clear = np.ones(picture.shape[:2], np.float32)
    parts = seen[..., :2], half_width_px, 0.95 * in_front
    dim_along(clear, *(np.ascontiguousarray(part[drawn], np.float32) for part in parts))
    _blend(picture, clear, tone)


@kernel
def _blend(picture: Field, clear: Field, tone: Field) -> None:
    for row in range(picture.shape[0]):
        for column in range(picture.shape[1]):
            if clear[row, column] < 1:
                for channel in range(len(tone)):
                    behind = picture[row, column, channel]
                    # Hair is lit about as the skin behind it is.
                    own = tone[channel] * min(0.3 + 1.5 * behind, 1.5)
                    picture[row, column, channel] = own + (behind - own) * clear[row, column]


@kernel
def _shade_skin(
    picture: Field,
    nearest: NDArray[np.int32],
    weights: Field,
    triangles: NDArray[np.int32],
    vertices: Field,
    tile: Field,
    mottling: float,
    backdrop: float,
) -> None:
    one, wrap, mottling = _single(1), len(tile) - 1, _single(mottling)
    for row in range(picture.shape[0]):
        for column in range(picture.shape[1]):
            index = nearest[row, column]
            if index == NOTHING:
                picture[row, column] = backdrop
                continue
            corners = triangles[index, 0], triangles[index, 1], triangles[index, 2]
            second, third = weights[row, column, 0], weights[row, column, 1]
            shares = one - second - third, second, third
            u, v = _mix(vertices, corners, shares, _U), _mix(vertices, corners, shares, _V)
            left, top = np.int32(u), np.int32(v)
            texels = top & wrap, (top + 1) & wrap, left & wrap, (left + 1) & wrap
            u, v = u - _single(left), v - _single(top)
            relief = _mix(vertices, corners, shares, _RELIEF)
            slope_u = relief * _texel(tile, texels, u, v, 0)
            slope_v = relief * _texel(tile, texels, u, v, 1)
            tilt_u = _mix(vertices, corners, shares, _TILT_U)
            tilt_v = _mix(vertices, corners, shares, _TILT_V)
            miss2 = (tilt_u - slope_u) ** 2 + (tilt_v - slope_v) ** 2
            lobe = one / (one + miss2 * _mix(vertices, corners, shares, _SHARPNESS))
            shine = _mix(vertices, corners, shares, _SHINE) * lobe * lobe
            bumps = (tilt_u * slope_u + tilt_v * slope_v) / (one + tilt_u**2 + tilt_v**2)
            gain = one + _single(0.35) * bumps + mottling * _texel(tile, texels, u, v, 2)
            for channel in range(picture.shape[2]):
                lit = _mix(vertices, corners, shares, _LIT + channel)
                picture[row, column, channel] = gain * lit + shine


@inline
def _mix(
    vertices: Field, corners: tuple[int, int, int], shares: tuple[float, float, float], field: int
) -> float:
    first, second = vertices[corners[0], field], vertices[corners[1], field]
    return first * shares[0] + second * shares[1] + vertices[corners[2], field] * shares[2]


@inline
def _texel(tile: Field, texels: tuple[int, int, int, int], u: float, v: float, field: int) -> float:
    top, bottom, left, right = texels
    above = tile[top, left, field] + (tile[top, right, field] - tile[top, left, field]) * u
    below = tile[bottom, left, field] + (tile[bottom, right, field] - tile[bottom, left, field]) * u
    return above + (below - above) * v


def _dot(first: Field, second: Field) -> Field:
    """Of vectors laid out as (3, N)."""
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]


def _unit(vectors: Field) -> Field:
    return vectors / np.sqrt(_dot(vectors, vectors) + 1e-12)
