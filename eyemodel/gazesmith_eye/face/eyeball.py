"""How one person's eyeball looks, and its shading."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from gazesmith_eye.anatomy import Ellipsoid, Side, Vector, as_vector, sample_anatomy
from gazesmith_eye.camera import Bends
from gazesmith_eye.face.complexion import TILE_PX, microrelief
from gazesmith_eye.face.visibility import Lighting, Visibility
from gazesmith_eye.fields import Field
from gazesmith_eye.jit import inline, kernel
from gazesmith_eye.optics import along, dot, minus, three, times, unit
from gazesmith_eye.pose import Array, eye_to_head
from gazesmith_eye.scanlines import bent
from gazesmith_eye.textures.iris import Iris, eye_rng, grow_iris
from gazesmith_eye.textures.pigment import choose_colour, colour_iris, infrared_albedo, parse_colour
from gazesmith_eye.textures.sclera import MAP_WIDTH_MM, paint_sclera
from gazesmith_eye.tracer import IRIS

STRIP_SHAPE = 80, 640
RUFF_ROWS = 4  # it is as dark as the pupil, which would look larger than its label
_SCLERA_PX = {True: 512, False: 192}  # in colour, and in infrared, where vessels barely show
_LIMBUS_MM = 0.55  # the width of the fade from iris to sclera
_CLEAR_OF_LIMBUS_MM = 1.1  # the sclera's map has a limbus of its own, which is not looked at
_REFLECTANCE = 0.025  # of tears, square on
_CORNEA_RADIUS_MM = 7.8
_FLESH = 0.8, 0.5, 0.48  # a tint
_DARK_PUPIL = 0.004
_RETINA = 0.2, 0.024, 0.012  # what it sends back, for each mm of the pupil's radius
_RETINA_DEG = 1.5  # a lamp this close to the lens lights the pupil up


@dataclass(frozen=True)
class Albedo:
    """Linear albedo, with three channels in colour and one in infrared."""

    iris: Field  # a strip, laid as `gazesmith_eye.textures.iris` says
    sclera: Field  # a map, laid as `gazesmith_eye.textures.sclera` says

    @staticmethod
    @lru_cache(4)
    def draw(seed: int, side: Side, colour: bool) -> "Albedo":
        iris = grow_iris(seed, side, STRIP_SHAPE)
        anatomy = sample_anatomy(seed, side)
        sclera = paint_sclera(seed, anatomy, _SCLERA_PX[colour], not colour, finest=colour)[0]
        if colour:
            return Albedo(coloured_strip(iris, seed, side), 0.7 * sclera)
        rng = eye_rng(seed, None, "infrared")
        white, share, contrast = rng.uniform((0.8, 0.3, 0.2), (1.25, 0.7, 0.6)).tolist()
        pattern = infrared_albedo(iris[RUFF_ROWS:])[..., None] ** contrast
        return Albedo(pattern * (0.5 * white * share / pattern.mean()), white * sclera[..., :1])


def coloured_strip(iris: Iris, seed: int, side: Side) -> Field:
    return 0.75 * colour_iris(iris[RUFF_ROWS:], parse_colour(choose_colour(seed), side), seed)


class _Scene(NamedTuple):
    """The shader's numbers, in the head frame."""

    corner_px: tuple[int, int]  # the window's top row and left column
    camera_mm: Vector
    ray: Vector  # of that corner
    ray_across: Vector
    ray_down: Vector
    pixel_rad: float  # how far a mirrored ray swings from one pixel to the next
    main_direction: Vector
    ambient: float
    lamp_reflectance: float
    nasal: int
    axis: Vector
    sclera: Ellipsoid
    nearest_uv: float  # to the middle of the sclera's map
    iris_width_px: float
    iris_light: float
    pupil: Vector  # its light in each channel
    flesh: Vector


class _Maps(NamedTuple):
    iris_share: Field  # these two cover the window
    open_sky: Field
    iris: Field
    sclera: Field
    ripples: Field


def shade_eyeball(picture: Field, visible: Visibility, albedo: Albedo, lighting: Lighting) -> None:
    """Paint the pixels of `picture` in which the eyeball shows."""
    if not visible.on_ball.any():
        return
    view, px_per_mm = visible.ball, visible.px_per_mm
    # The limbus fades about the very edge that the labels have.
    iris_share = _soften(view.labels >= IRIS, _LIMBUS_MM * px_per_mm)
    # The lids shade the eyeball beside them, most on the side that the light comes from.
    across, down = (1.3 * px_per_mm * visible.camera.axes[:2] @ lighting.main_direction).tolist()
    open_sky = cv2.warpAffine(
        _soften(visible.on_ball, 2.2 * px_per_mm),
        np.array([[1, 0, -across], [0, 1, -down]]),
        iris_share.shape[::-1],
        flags=cv2.INTER_NEAREST,
        borderMode=cv2.BORDER_REPLICATE,
    )
    strip = albedo.iris
    while strip.shape[1] > 60 * px_per_mm and len(strip) > 4:  # or its fibres would shimmer
        halved = cv2.resize(strip, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        strip = np.asarray(halved, np.float32).reshape(*halved.shape[:2], -1)
    maps = iris_share, open_sky, strip, albedo.sclera, microrelief(TILE_PX // 2)
    _shade(
        picture,
        visible.on_ball,
        (view.depth_mm, view.iris_radial, view.iris_angle_rad),
        (view.normals, view.points_mm),
        _Maps(*(np.ascontiguousarray(part, np.float32) for part in maps)),
        _scene(visible, lighting, colour=picture.shape[2] == 3),
        lighting.table,
        visible.camera.bends,
    )


def _scene(visible: Visibility, lighting: Lighting, colour: bool) -> _Scene:
    anatomy, camera, (rows, columns) = visible.anatomy, visible.camera, visible.window
    axis = eye_to_head(anatomy, visible.pose)[0][:, 2]
    pupil_radius_mm = float(visible.pose.pupil_radius_mm)
    to_camera = np.divide(camera.position_mm, np.linalg.norm(camera.position_mm))
    off_axis_deg = np.degrees(np.arccos((lighting.directions @ to_camera).clip(-1, 1)))
    glow = lighting.share * np.exp(-np.square(off_axis_deg / _RETINA_DEG)).sum()
    return _Scene(
        corner_px=(rows.start, columns.start),
        camera_mm=as_vector(camera.position_mm),
        ray=as_vector(camera.rays @ (columns.start, rows.start, 1)),
        ray_across=as_vector(camera.rays[:, 0]),
        ray_down=as_vector(camera.rays[:, 1]),
        pixel_rad=1 / (visible.px_per_mm * _CORNEA_RADIUS_MM),
        main_direction=as_vector(lighting.main_direction),
        ambient=float(lighting.ambient),
        lamp_reflectance=_REFLECTANCE * lighting.glints,
        nasal=anatomy.nasal,
        axis=as_vector(axis),
        sclera=anatomy.sclera,
        nearest_uv=(1.04 * anatomy.limbus_radii_mm[0] + _CLEAR_OF_LIMBUS_MM) / MAP_WIDTH_MM,
        iris_width_px=(anatomy.iris_radius_mm - pupil_radius_mm) * visible.px_per_mm,
        iris_light=0.55 + 0.45 * (1 - lighting.ambient) * float(axis @ lighting.main_direction),
        pupil=as_vector(_DARK_PUPIL + glow * pupil_radius_mm * np.array(_RETINA)),
        flesh=_FLESH if colour else (1.0, 1.0, 1.0),
    )


def _soften(mask: NDArray[np.bool_], width_px: float) -> Field:
    box, levels = (2 * round(width_px / 2) + 1,) * 2, mask.view(np.uint8) * np.uint8(255)
    return np.asarray(cv2.blur(cv2.blur(levels, box), box), np.float32) / 255


@kernel
def _shade(
    picture: Field,
    shown: NDArray[np.bool_],
    planes: tuple[Field, Field, Field],
    vectors: tuple[Field, Field],
    maps: _Maps,
    scene: _Scene,
    lamps: Array,
    bends: Bends,
) -> None:
    (depths, radials, angles), (normals, points) = planes, vectors
    iris_shares, open_skies, iris, sclera, ripples = maps
    (top, left), (radii, centre_z), ambient = scene.corner_px, scene.sclera, scene.ambient
    for row in range(shown.shape[0]):
        first_ray = along(scene.ray, scene.ray_down, float(row))
        for column in range(shown.shape[1]):
            if not shown[row, column]:
                continue
            ray = along(first_ray, scene.ray_across, float(column))
            ray = bent(ray, scene.ray_across, scene.ray_down, bends, top + row, left + column)
            point, ray = along(scene.camera_mm, ray, depths[row, column]), unit(ray)
            normal = normals[row, column, 0], normals[row, column, 1], normals[row, column, 2]
            share, sky = iris_shares[row, column], open_skies[row, column]

            # As `sclera_uv` has it.
            x, y, z = points[row, column, 0], points[row, column, 1], points[row, column, 2]
            x, y, z = x / radii[0], y / radii[1], (z - centre_z) / radii[2]
            least_scale = scene.nearest_uv / math.sqrt(x * x + y * y + 1e-9)
            scale = max(0.5 / math.sqrt(2 * (1 + z)), least_scale)
            u, v = 0.5 + scale * x, 0.5 - scale * y

            mirrored, blur2 = along(ray, normal, -2 * dot(ray, normal)), scene.pixel_rad**2
            radial, turn = radials[row, column], angles[row, column] / (2 * math.pi)
            turn += turn < 0
            if math.isnan(radial):  # off the cornea, where the surface is uneven
                ripple = _sample(ripples, u, v, 0), _sample(ripples, u, v, 1), 0.0
                mirrored, blur2 = unit(along(mirrored, ripple, 0.06)), blur2 + 0.004
                radial, turn = 1.0, 0.0
            direct, shine = _lamplight(lamps, point, normal, mirrored, blur2)
            grazing = (1 + dot(ray, normal)) ** 5
            room = ambient * (0.1 + 1.2 * min(max(4 * mirrored[1] + 0.2, 0.0), 1.0) * sky**2)
            shine = scene.lamp_reflectance * shine + (_REFLECTANCE + 0.3 * grazing) * room

            shadow = 0.3 + 0.7 * sky
            on_sclera = (direct + 0.85 * ambient) * shadow * (1 - share)
            # The cornea gathers light on the far side of the iris.
            gathered = 1 - 0.8 * dot(minus(normal, scene.axis), scene.main_direction)
            on_iris = scene.iris_light * gathered * shadow * share
            in_pupil = min(max(0.5 - radial * scene.iris_width_px, 0.0), 1.0)
            # Toward the nose the white gives way to flesh.
            flesh = min(max((scene.nasal * point[0] - 6.5) / 3.5, 0.0), 1.0) ** 2
            for channel in range(picture.shape[2]):
                light = 0.0
                if share < 0.999:
                    tint = 1 + (scene.flesh[channel] - 1) * flesh
                    light += on_sclera * tint * _sample(sclera, u, v, channel)
                if share > 0.001:
                    light += on_iris * _sample(iris, turn, min(radial, 0.96), channel)
                light += (scene.pupil[channel] - light) * in_pupil
                picture[top + row, left + column, channel] = light + shine


@inline
def _lamplight(
    lamps: Array, point: Vector, normal: Vector, mirrored: Vector, blur2: float
) -> tuple[float, float]:
    """The light that falls on a point, and the brightness of what it mirrors."""
    direct = shine = 0.0
    for lamp in range(len(lamps)):
        toward = minus(three(lamps, lamp), point)
        nearness2 = 1 / dot(toward, toward)
        toward, strength = times(toward, math.sqrt(nearness2)), lamps[lamp, 4] * nearness2
        direct += strength * max(0.3 + 0.7 * dot(toward, normal), 0.0)
        # A lamp smaller than a pixel is spread over one, and dimmed to match.
        size2 = lamps[lamp, 3] ** 2 * nearness2 + blur2
        miss2 = 2 * (1 - dot(toward, mirrored))
        if miss2 < 1.6 * size2:
            shine += strength / size2 * min((1.6 - miss2 / size2) / 1.2, 1.0)
    return direct, shine


@inline
def _sample(texture: Field, u: float, v: float, channel: int) -> float:
    """Between texels. `u` is from 0 to 1, and wraps; `v` stops at the edges."""
    rows, columns = texture.shape[:2]
    x, y = u * columns + columns - 0.5, min(max(v * rows - 0.5, 0.0), rows - 1.001)
    row, column = int(y), int(x)
    x, y = x - column, y - row
    left = column if column < columns else column - columns
    right = left + 1 if left + 1 < columns else 0
    above = texture[row, left, channel] * (1 - x) + texture[row, right, channel] * x
    below = texture[row + 1, left, channel] * (1 - x) + texture[row + 1, right, channel] * x
    return above + (below - above) * y
