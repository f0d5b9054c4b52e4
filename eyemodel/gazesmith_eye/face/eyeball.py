"""How one person's eyeball looks, and its shading."""

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from gazesmith_eye.anatomy import Side, Vector, sample_anatomy
from gazesmith_eye.colours import choose_colour, parse_colour
from gazesmith_eye.face.complexion import GRAIN_PX, grain
from gazesmith_eye.face.lighting import Lighting
from gazesmith_eye.face.sight import Sight
from gazesmith_eye.fields import Field
from gazesmith_eye.iris import Iris, eye_rng, grow_iris
from gazesmith_eye.jit import inline, kernel
from gazesmith_eye.optics import along, dot, minus, three, times, unit
from gazesmith_eye.pigment import colour_iris, infrared_albedo
from gazesmith_eye.pose import Array, eye_to_head
from gazesmith_eye.sclera import MAP_WIDTH_MM, paint_sclera
from gazesmith_eye.tracer import IRIS

STRIP_SHAPE = 80, 640
_RUFF_ROWS = 4  # it is as dark as the pupil, which would look larger than its label
_SCLERA_PX = {True: 512, False: 192}  # in colour, and in infrared, where vessels barely show
_LIMBUS_MM = 0.55  # the width of the fade from iris to sclera
_CLEAR_OF_LIMBUS_MM = 1.1  # the sclera's map has a limbus of its own, which is not looked at
_REFLECTANCE = 0.025  # of tears, square on
_CORNEA_RADIUS_MM = 7.8
_FLESH = 0.8, 0.5, 0.48  # a tint
_DARK_PUPIL = 0.004
_RETINA_DEG = 1.5  # a lamp this close to the lens lights the pupil up


@dataclass(frozen=True)
class Look:
    """Linear albedo, with three channels in colour and one in infrared."""

    iris: Field  # a strip, laid as `gazesmith_eye.iris` says
    sclera: Field  # a map, laid as `gazesmith_eye.sclera` says

    @staticmethod
    @lru_cache(4)
    def draw(seed: int, side: Side, colour: bool) -> "Look":
        iris: Iris = grow_iris(seed, side, STRIP_SHAPE)[_RUFF_ROWS:]
        anatomy = sample_anatomy(seed, side)
        sclera = paint_sclera(seed, anatomy, _SCLERA_PX[colour], not colour, finest=colour)[0]
        if colour:
            strip = colour_iris(iris, parse_colour(choose_colour(seed), side), seed)
            return Look(0.75 * strip, 0.7 * sclera)
        rng = eye_rng(seed, None, "infrared")
        white, share, contrast = rng.uniform((0.8, 0.3, 0.2), (1.25, 0.7, 0.6)).tolist()
        pattern = infrared_albedo(iris)[..., None] ** contrast
        return Look(pattern * (0.5 * white * share / pattern.mean()), white * sclera[..., :1])


def shade_eyeball(picture: Field, sight: Sight, look: Look, lighting: Lighting) -> None:
    """Paint the pixels of `picture` in which the eyeball shows."""
    if not sight.on_ball.any():
        return
    anatomy, camera, view, px_per_mm = sight.anatomy, sight.camera, sight.ball, sight.px_per_mm
    # The limbus fades about the very edge that the labels have.
    iris_share = _soften(view.labels >= IRIS, _LIMBUS_MM * px_per_mm)
    # The lids shade the eyeball beside them, most on the side that the light comes from.
    across, down = (1.3 * px_per_mm * camera.axes[:2] @ lighting.main_direction).tolist()
    open_sky = cv2.warpAffine(
        _soften(sight.on_ball, 2.2 * px_per_mm),
        np.array([[1, 0, -across], [0, 1, -down]]),
        iris_share.shape[::-1],
        flags=cv2.INTER_NEAREST,
        borderMode=cv2.BORDER_REPLICATE,
    )
    strip = look.iris
    while strip.shape[1] > 60 * px_per_mm and len(strip) > 4:  # or its fibres would shimmer
        strip = cv2.resize(strip, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        strip = strip.reshape(*strip.shape[:2], -1)

    axis = eye_to_head(anatomy, sight.pose)[0][:, 2]
    pupil_radius_mm = float(sight.pose.pupil_radius_mm)
    iris_light = 0.55 + 0.45 * (1 - lighting.ambient) * float(axis @ lighting.main_direction)
    to_camera = np.divide(camera.position_mm, np.linalg.norm(camera.position_mm))
    off_axis_deg = np.degrees(np.arccos((lighting.directions @ to_camera).clip(-1, 1)))
    glow = lighting.share * np.exp(-np.square(off_axis_deg / _RETINA_DEG)).sum()
    pupil = _DARK_PUPIL + 0.2 * glow * pupil_radius_mm * np.array([1, 0.12, 0.06])
    left, top = sight.window[1].start, sight.window[0].start
    _shade(
        picture,
        (top, left),
        sight.on_ball,
        (view.depth_mm, view.iris_radial, view.iris_angle_rad, iris_share, open_sky),
        (view.normals, view.points_mm),
        (np.ascontiguousarray(strip), np.ascontiguousarray(look.sclera), grain(GRAIN_PX // 2)),
        np.array(
            [
                camera.position_mm,
                *camera.rays.T[:2],
                camera.rays @ (left, top, 1),
                axis,
                lighting.main_direction,
                pupil,
                anatomy.sclera.radii_mm,
                _FLESH if picture.shape[2] == 3 else (1, 1, 1),
            ]
        ),
        lighting.table,
        (
            anatomy.sclera.centre_z_mm,
            (1.04 * anatomy.limbus_radii_mm[0] + _CLEAR_OF_LIMBUS_MM) / MAP_WIDTH_MM,
            (anatomy.iris_radius_mm - pupil_radius_mm) * px_per_mm,
            1 / (px_per_mm * _CORNEA_RADIUS_MM),
            iris_light,
            lighting.ambient,
            float(anatomy.nasal),
        ),
    )


def _soften(mask: NDArray[np.bool_], width_px: float) -> Field:
    box = (2 * round(width_px / 2) + 1,) * 2
    return (
        np.asarray(cv2.blur(cv2.blur(mask.view(np.uint8) * np.uint8(255), box), box), np.float32)
        / 255
    )


@kernel
def _shade(
    picture: Field,
    origin: tuple[int, int],
    shown: NDArray[np.bool_],
    planes: tuple[Field, Field, Field, Field, Field],
    vectors: tuple[Field, Field],
    maps: tuple[Field, Field, Field],
    geometry: Array,
    lamps: Array,
    numbers: tuple[float, float, float, float, float, float, float],
) -> None:
    depths, radials, angles, iris_shares, open_skies = planes
    normals, points = vectors
    strip, sclera, ripples = maps
    camera, step, down, corner = (
        three(geometry, 0),
        three(geometry, 1),
        three(geometry, 2),
        three(geometry, 3),
    )
    axis, main, radii = three(geometry, 4), three(geometry, 5), three(geometry, 7)
    centre_z, nearest_uv, iris_width_px, pixel_rad, iris_light, ambient, nasal = numbers
    for row in range(shown.shape[0]):
        for column in range(shown.shape[1]):
            if not shown[row, column]:
                continue
            ray = along(along(corner, down, float(row)), step, float(column))
            point = along(camera, ray, depths[row, column])
            normal = normals[row, column, 0], normals[row, column, 1], normals[row, column, 2]
            ray = unit(ray)
            share, sky = iris_shares[row, column], open_skies[row, column]
            radial = radials[row, column]
            on_cornea = not math.isnan(radial)

            x, y, z = points[row, column, 0], points[row, column, 1], points[row, column, 2]
            x, y, z = x / radii[0], y / radii[1], (z - centre_z) / radii[2]
            scale = max(0.5 / math.sqrt(2 * (1 + z)), nearest_uv / math.sqrt(x * x + y * y + 1e-9))
            u, v = 0.5 + scale * x, 0.5 - scale * y

            mirrored = along(ray, normal, -2 * dot(ray, normal))
            blur2 = pixel_rad**2 + (0.0 if on_cornea else 0.004)
            if not on_cornea:  # the conjunctiva is uneven
                ripple = _sample(ripples, u, v, 0), _sample(ripples, u, v, 1), 0.0
                mirrored = unit(along(mirrored, ripple, 0.06))
            direct, shine = _lamplight(lamps, point, normal, mirrored, blur2)
            grazing = (1 + dot(ray, normal)) ** 5
            room = ambient * (0.1 + 1.2 * min(max(4 * mirrored[1] + 0.2, 0.0), 1.0) * sky**2)
            shine = _REFLECTANCE * shine + (_REFLECTANCE + 0.3 * grazing) * room
            shadow = 0.3 + 0.7 * sky
            # Toward the nose the white gives way to flesh.
            flesh = min(max((nasal * point[0] - 6.5) / 3.5, 0.0), 1.0) ** 2
            on_sclera = (direct + 0.85 * ambient) * shadow * (1 - share)
            # The cornea gathers light on the far side of the iris.
            on_iris = iris_light * (1 - 0.8 * dot(minus(normal, axis), main)) * shadow * share

            turn = angles[row, column] / (2 * math.pi) if on_cornea else 0.0
            turn += turn < 0
            radial = radial if on_cornea else 1.0
            in_pupil = min(max(0.5 - radial * iris_width_px, 0.0), 1.0)
            for channel in range(picture.shape[2]):
                light = 0.0
                if share < 0.999:
                    tint = 1 + (geometry[8, channel] - 1) * flesh
                    light += on_sclera * tint * _sample(sclera, u, v, channel)
                if share > 0.001:
                    light += on_iris * _sample(strip, turn, min(radial, 0.96), channel)
                light += (geometry[6, channel] - light) * in_pupil
                picture[origin[0] + row, origin[1] + column, channel] = light + shine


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
