"""The quick renderer: a rasterized face round a ray-traced eyeball, and hair over both."""

from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gazesmith_eye.face.complexion import TILE_MM, TILE_PX, grow_hair, microrelief, skin_albedo
from gazesmith_eye.face.eyeball import Albedo, shade_eyeball
from gazesmith_eye.face.surface import CONTACT, CREASE, RINGS, SPOKES, UPNESS
from gazesmith_eye.face.visibility import NOTHING, Lighting, Visibility, project
from gazesmith_eye.fields import Field, bell, ramp
from gazesmith_eye.jit import inline, kernel
from gazesmith_eye.pose import Array, cross
from gazesmith_eye.textures.iris import eye_rng
from gazesmith_eye.textures.strands import dim_along

# The number goes up whenever a seed's picture changes.
MADE_BY = "shaded-tracer-1"
_BACKDROP = 0.012
_HAIR = {True: np.array([0.035, 0.022, 0.015], np.float32), False: np.array([0.09], np.float32)}
# What the shader knows of each vertex. The albedo, lit, follows these.
_U, _V, _TILT_U, _TILT_V, _RELIEF, _SHARPNESS, _SHINE, _LIT = range(8)
_RUN = 8
_TEXEL_STEP = 1 / 24
_single: Any = np.float32


def render(
    visible: Visibility, lighting: Lighting, colour: bool, albedo: Albedo | None = None
) -> Field:
    """Linear light, (H, W, 3) or (H, W, 1). Matte white that faces the lights is 1.

    `albedo` takes the place of the eyeball that the face's seed has.
    """
    face = visible.face
    backdrop = _BACKDROP + 0.2 * lighting.ambient
    picture = np.full((*visible.labels.shape, 3 if colour else 1), backdrop, np.float32)
    tile_px = 2 ** round(np.log2(np.clip(TILE_MM * visible.px_per_mm, 8, TILE_PX)))
    vertices = _light_vertices(visible, lighting, colour, tile_px)
    _shade_skin(
        picture,
        visible.triangles,
        visible.corners,
        visible.skin.triangles,
        vertices,
        _packed_microrelief(tile_px),
        0.035 if colour else 0.018,
    )
    shade_eyeball(picture, visible, albedo or Albedo.draw(face.seed, face.side, colour), lighting)
    _cover_with_hair(picture, visible, _HAIR[colour] * np.float32(1 - 0.75 * face.mascara))
    return picture


@cache
def _packed_microrelief(size_px: int) -> NDArray[np.int32]:
    """A texel's three fields as the bytes of one word. The first row and column come again last."""
    steps = (microrelief(size_px) / _TEXEL_STEP).round().clip(-127, 127).astype(np.int32) + 128
    return np.pad((steps << (0, 8, 16)).sum(axis=2).astype(np.int32), (0, 1), "wrap")


def _light_vertices(visible: Visibility, lighting: Lighting, colour: bool, tile_px: int) -> Field:
    face, skin = visible.face, visible.skin
    points, normals = np.ascontiguousarray(skin.points_mm.T), np.ascontiguousarray(skin.normals().T)
    # Light soaks round the skin, and further in infrared.
    wrap = 0.15 if colour else 0.25
    direct, incoming = np.zeros_like(points[0]), np.zeros_like(points)
    for lamp in lighting.table.astype(np.float32):
        toward = lamp[:3, None] - points
        nearness2 = 1 / (_dot(toward, toward) + 1)
        toward *= np.sqrt(nearness2)
        beam = np.maximum(lamp[:3] @ toward / np.linalg.norm(lamp[:3]), 0)  # aimed at the eye
        # In this order, the usual beam rounds as it does in stored datasets.
        half = beam ** np.float32(lighting.beam / 2)
        strength = lamp[4] * nearness2 * half * half
        direct += strength * np.maximum(wrap + (1 - wrap) * _dot(toward, normals), 0)
        incoming += toward * strength
    incoming += lighting.ambient * np.array([[0], [0.3], [0.3]], np.float32)
    # A tenth comes back off the rest of the face.
    light = (
        0.9 * direct + 0.08 * (1 - lighting.ambient) + lighting.ambient * (0.8 + 0.3 * normals[1])
    )
    light = cv2.GaussianBlur(light.reshape(RINGS, SPOKES), (1, 3), 0).ravel() * _exposed(visible)

    # The skin shines where its microrelief tilts it halfway between the light and the camera.
    halfway = _unit(incoming) + _unit(
        np.array(visible.camera.position_mm, np.float32)[:, None] - points
    )
    up = _unit(np.array([[0], [1], [0]], np.float32) - normals * normals[1])
    facing = _dot(halfway, normals).clip(0.2)
    spread = 1 - float(np.linalg.norm(lighting.directions.mean(axis=0))) if lighting.lights else 1
    wet = skin.wetness
    sharpness = 1 / (0.03 - 0.022 * wet + 0.3 * spread + 0.05 * lighting.ambient)
    offset = eye_rng(face.seed, face.side, "grain").uniform(4, 5, 2).astype(np.float32)
    return np.column_stack(
        [
            (skin.uv_mm / TILE_MM + offset) * tile_px,
            face.nasal * _dot(halfway, cross(up, normals)) / facing,
            _dot(halfway, up) / facing,
            face.roughness * (0.12 - 0.04 * wet - 0.03 * ramp(skin.away_mm, 8, 20)),
            sharpness,
            (0.016 * face.oiliness + 0.012 * wet) * sharpness * light,
            skin_albedo(face, colour) * light[:, None],
        ]
    ).astype(np.float32)


def _exposed(visible: Visibility) -> Field:
    """How much light gets into the socket, the crease, the corners, and the seam of shut lids."""
    ring = np.arange(RINGS, dtype=np.float32)[:, None]
    shut = float(ramp([float(visible.pose.lid_closure or 0)], 0.55, 1)[0])
    crease = min(max(visible.face.fold_mm, 0), 1) * ramp(UPNESS, 0.05, 0.5) * (1 - 0.7 * shut)
    hidden = (0.4 * crease + 0.1 * visible.face.bag_mm * ramp(UPNESS, 0, -0.6)) * bell(
        (ring - CREASE - 0.3) / 1.2
    )
    hidden += ramp(ring, CONTACT + 3, CONTACT) * (0.42 - 0.12 * np.abs(UPNESS) + 0.35 * shut)
    x_mm, y_mm = visible.skin.rest_mm.T
    socket = bell((x_mm - 14) / 7) * bell((y_mm - 2) / 9) + 0.6 * bell((x_mm + 14) / 6) * bell(
        y_mm / 6
    )
    return (1 - hidden.ravel()) * (1 - 0.03 * (visible.face.socket_mm - 3) * socket)


def _cover_with_hair(picture: Field, visible: Visibility, tone: Field) -> None:
    hair = grow_hair(visible.face, visible.skin)
    seen = project(visible.camera, hair.points_mm)
    (width, height), (x, y, nearness) = visible.camera.size_px, seen.transpose(2, 0, 1)
    columns, rows = x.clip(0, width - 1).astype(int), y.clip(0, height - 1).astype(int)
    # A millimetre's grace, or the skin at its root would hide each hair.
    in_front = nearness * (1 + nearness) > visible.nearness[rows, columns]
    in_picture = (np.abs(x - width / 2) < width / 2) & (np.abs(y - height / 2) < height / 2)
    drawn = in_picture.any(axis=1) & (nearness > 0).all(axis=1)
    half_width_px = hair.radii_mm * nearness * visible.camera.px_per_rad
    clear = np.ones(picture.shape[:2], np.float32)
    parts = seen[..., :2], half_width_px, visible.face.hair_cover * in_front
    dim_along(clear, *(np.ascontiguousarray(part[drawn], np.float32) for part in parts))
    if visible.pupil is not None:
        clear[visible.window] = np.maximum(clear[visible.window], _round_pupil(visible))
    _blend(picture, clear, tone)


def _round_pupil(visible: Visibility) -> Field:
    """In the window: 1 on what shows of the pupil, fading to 0 a little way into the iris."""
    return np.nan_to_num(ramp(visible.ball.iris_radial, 0.3, 0.08)) * visible.on_ball


@kernel
def _blend(picture: Field, clear: Field, tone: Field) -> None:
    for channel in range(len(tone)):
        lights, shares, own = picture.ravel()[channel :: len(tone)], clear.ravel(), tone[channel]
        for pixel in range(len(shares)):
            if shares[pixel] < 1:  # hair is lit about as the skin behind it is
                hair = own * min(0.3 + 1.5 * lights[pixel], 1.5)
                lights[pixel] = hair + (lights[pixel] - hair) * shares[pixel]


@kernel
def _shade_skin(
    picture: Field,
    nearest: NDArray[np.int32],
    corners: Array,
    triangles: NDArray[np.int32],
    vertices: Field,
    tile: NDArray[np.int32],
    mottling: float,
) -> None:
    """A row takes several short passes, since one long one would wait on each result in turn."""
    height, width, channels = picture.shape
    fields = np.zeros((_LIT + channels, width + _RUN), np.float32)
    texels, lit = np.empty((3, width), np.float32), np.empty((2, width), np.float32)
    words = np.empty((4, width), np.int32)
    planes, one = _fit_planes(corners, triangles, vertices), _single(1)
    for row in range(height):
        _interpolate(fields, planes, nearest[row], row)
        _look_up(texels, words, tile, fields[_U], fields[_V])
        for column in range(width):
            tilt_u, tilt_v = fields[_TILT_U, column], fields[_TILT_V, column]
            slope_u = fields[_RELIEF, column] * texels[0, column]
            slope_v = fields[_RELIEF, column] * texels[1, column]
            miss_u, miss_v = tilt_u - slope_u, tilt_v - slope_v
            falloff = one + (miss_u * miss_u + miss_v * miss_v) * fields[_SHARPNESS, column]
            steepness = one + tilt_u * tilt_u + tilt_v * tilt_v
            bumps = _single(0.35) * (tilt_u * slope_u + tilt_v * slope_v) / steepness
            lit[0, column] = one + bumps + _single(mottling) * texels[2, column]
            lit[1, column] = fields[_SHINE, column] / (falloff * falloff)
        for channel in range(channels):
            for column in range(width):
                if nearest[row, column] != NOTHING:
                    matte = fields[_LIT + channel, column]
                    picture[row, column, channel] = lit[0, column] * matte + lit[1, column]


@inline
def _fit_planes(corners: Array, triangles: NDArray[np.int32], vertices: Field) -> Field:
    """(T, 1 + fields, 3): a corner's pixel, then each field's value there and its two slopes."""
    planes = np.empty((len(triangles), 1 + vertices.shape[1], 3), np.float32)
    for index in range(len(triangles)):
        a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
        planes[index, 0, 0], planes[index, 0, 1] = x, y = corners[a, 0], corners[a, 1]
        bx, by, cx, cy = corners[b, 0] - x, corners[b, 1] - y, corners[c, 0] - x, corners[c, 1] - y
        per_area = 1 / (bx * cy - by * cx)
        for field in range(vertices.shape[1]):
            planes[index, 1 + field, 0] = value = vertices[a, field]
            to_b, to_c = vertices[b, field] - value, vertices[c, field] - value
            planes[index, 1 + field, 1] = (to_b * cy - to_c * by) * per_area
            planes[index, 1 + field, 2] = (to_c * bx - to_b * cx) * per_area
    return planes


@inline
def _interpolate(fields: Field, planes: Field, nearest: NDArray[np.int32], row: int) -> None:
    """Each step fills a whole run, and the next writes over what lay beyond the triangle."""
    column, width = 0, len(nearest)
    while column < width:
        index, start = nearest[column], np.uint64(column)
        if index != NOTHING:
            x, y = _single(column) - planes[index, 0, 0], _single(row) - planes[index, 0, 1]
            for field in range(len(fields)):
                step = planes[index, 1 + field, 1]
                value = planes[index, 1 + field, 0] + step * x + planes[index, 1 + field, 2] * y
                for offset in range(_RUN):
                    fields[field, start + np.uint64(offset)] = value + step * _single(offset)
        stop = min(column + _RUN, width)
        while column < stop and nearest[column] == index:
            column += 1


@inline
def _look_up(
    texels: Field, words: NDArray[np.int32], tile: NDArray[np.int32], us: Field, vs: Field
) -> None:
    """Fetching has a loop to itself, so that the blending can take many pixels at once."""
    wrap, one = np.uint64(len(tile) - 2), np.uint64(1)  # unsigned spares a test for negatives
    for column in range(texels.shape[1]):
        left, top = np.uint64(np.int32(us[column])) & wrap, np.uint64(np.int32(vs[column])) & wrap
        words[0, column], words[1, column] = tile[top, left], tile[top, left + one]
        words[2, column], words[3, column] = tile[top + one, left], tile[top + one, left + one]
    for field in range(3):
        for column in range(texels.shape[1]):
            u, v = us[column] - np.floor(us[column]), vs[column] - np.floor(vs[column])
            above, below = _byte(words[0, column], field), _byte(words[2, column], field)
            above += (_byte(words[1, column], field) - above) * u
            below += (_byte(words[3, column], field) - below) * u
            texels[field, column] = (above + (below - above) * v) * _single(_TEXEL_STEP)


@inline
def _byte(word: int, field: int) -> Any:
    return _single(np.int32(((word >> (8 * field)) & 255) - 128))


def _dot(first: Field, second: Field) -> Field:
    """Of vectors laid out as (3, N)."""
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]


def _unit(vectors: Field) -> Field:
    return vectors / np.sqrt(_dot(vectors, vectors) + 1e-12)
