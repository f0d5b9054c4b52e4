"""The tracer's kernels. They work a row of pixels at a time, in the eye frame.

A row takes several short passes without branches, each over only the columns that can matter. One
long pass would leave the processor waiting on each square root in turn. They run in single
precision, which doubles the rays in a SIMD register. To keep that accurate at any distance, a ray
starts beside the eye instead of at the camera.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazesmith_eye.anatomy import Vector
from gazesmith_eye.camera import MAX_SIZE_PX, Bends
from gazesmith_eye.jit import inline, kernel
from gazesmith_eye.optics import (
    Optics,
    Quadric,
    Table,
    along,
    between_lids,
    dot,
    enter,
    four,
    gradient,
    land,
    minus,
    read_optics,
    refract,
    three,
    times,
    transform,
    unit,
)
from gazesmith_eye.pose import Array

Labels = NDArray[np.uint8]
Image = NDArray[np.float32]

BACKGROUND, SCLERA, IRIS, PUPIL = range(4)

_BAND = 8  # threads take turns at this many rows, so they share the cornea but no cache lines
_LANES = 8
_single: Any = np.float32

# A row's rays lie in one flat array, a line for each number. With lines of a fixed length the
# compiler can tell that they never overlap; the padding keeps them apart in the processor's cache.
_LINE = MAX_SIZE_PX + 112
_DEPTH, _IRIS_X, _IRIS_Y, _POINT, _DIRECTION, _WORK = (_LINE * at for at in (0, 1, 2, 3, 6, 9))


class Fan(NamedTuple):
    """The rays of one row. Each direction has a depth of 1."""

    camera: Vector
    direction: Vector  # of column 0
    step: Vector  # from one column to the next
    down: Vector  # and from one row to the next
    start_depth: float
    row: int


@kernel
def label_rows(
    share: int,
    shares: int,
    optics: Array,
    view: Array,
    bends: Bends,
    lids: Array,
    pupil_radius: float,
    labels: Labels,
) -> None:
    """`view` has the camera's position, the direction's step in x and in y, and that at (0, 0)."""
    table, planes = optics.astype(np.float32), lids.astype(np.float32)
    work = np.empty(_WORK, np.float32)
    for row in range(len(labels)):
        if row // _BAND % shares == share:
            fan = _fan(view, row)
            _trace_row(table, fan, bends, planes, _single(pupil_radius), labels[row], work)


@kernel
def surface_rows(
    share: int,
    shares: int,
    optics: Array,
    view: Array,
    bends: Bends,
    lids: Array,
    pupil_radius: float,
    labels: Labels,
    rotation: Array,
    lights: Array,
    images: tuple[Image, Image, Image, Image],
    vectors: tuple[Image, Image],
) -> None:
    """As `label_rows`, and the rest of a `View`. A row of `lights` is a position and a radius."""
    depths, radials, angles, glints = images
    normals, points = vectors
    height, width = labels.shape
    table, planes = optics.astype(np.float32), lids.astype(np.float32)
    work = np.empty(_WORK, np.float32)
    eye = read_optics(optics)
    iris_width = eye.iris_radius - pupil_radius
    for row in range(height):
        if row // _BAND % shares != share:
            continue
        fan = _fan(view, row)
        _trace_row(table, fan, bends, planes, _single(pupil_radius), labels[row], work)
        for column in range(width):
            depth, radial, angle, glint = np.inf, np.nan, np.nan, 0.0
            normal = point = (0.0, 0.0, 0.0)
            if labels[row, column] != BACKGROUND:
                direction = along(fan.direction, fan.step, float(column))
                direction = bent(direction, fan.step, fan.down, bends, row, column)
                depth = fan.start_depth + work[_DEPTH + column]
                point = along(fan.camera, direction, depth)
                x, y = work[_IRIS_X + column], work[_IRIS_Y + column]
                if not math.isnan(x):
                    radial = (np.sqrt(x * x + y * y) - pupil_radius) / iris_width
                    angle = math.atan2(y, x)
                surface = eye.tear_film if point[2] > eye.limbus_z else eye.sclera
                normal = unit(gradient(surface, point))
                glint = _glint(lights, point, normal, direction)
                normal = transform(rotation, normal)
            depths[row, column], glints[row, column] = depth, glint
            radials[row, column], angles[row, column] = radial, angle
            for axis in range(3):
                normals[row, column, axis], points[row, column, axis] = normal[axis], point[axis]


@inline
def _fan(view: Array, row: int) -> Fan:
    camera, step, down = three(view, 0), three(view, 1), three(view, 2)
    # The steps lie in the image's plane, so what is square to both is the camera's axis.
    axis = (
        step[1] * down[2] - step[2] * down[1],
        step[2] * down[0] - step[0] * down[2],
        step[0] * down[1] - step[1] * down[0],
    )
    apex_depth = -dot(camera, axis) / dot(three(view, 3), axis)
    first = along(three(view, 3), down, float(row))
    return Fan(camera, first, step, down, max(apex_depth, 0.0), row)


@inline
def bent(ray: Vector, step: Vector, down: Vector, bends: Bends, row: int, column: int) -> Vector:
    """A pinhole's ray, as distortion moves it. With None, this compiles to nothing."""
    if bends is None:
        return ray
    return along(along(ray, step, bends[row, 0, column]), down, bends[row, 1, column])


@inline
def _trace_row(
    table: Table,
    fan: Fan,
    bends: Bends,
    lids: Table,
    pupil_radius: float,
    labels: Labels,
    work: Image,
) -> None:
    """Fill `labels`, and the first lines of `work`: depth past the start, and iris x and y."""
    eye = read_optics(table)
    upper, lower = four(lids, 0), four(lids, 1)
    behind_camera = _single(-fan.start_depth)
    for column in range(len(labels)):
        labels[column], work[_DEPTH + column], work[_IRIS_X + column] = BACKGROUND, np.nan, np.nan

    sclera_radius = 1 / np.sqrt(min(eye.sclera[0], eye.sclera[1], eye.sclera[2]))
    first, last = _columns_near(fan, bends, eye.sclera[3], sclera_radius, len(labels))
    marks, rays = labels[first:last], work[first:]
    for index in range(len(marks)):
        start, direction = _ray(fan, bends, first, index)
        rays[_DEPTH + index] = depth = enter(eye.sclera, start, direction)
        point = along(start, direction, depth)
        marks[index] = (depth > behind_camera) & between_lids(upper, lower, point)

    first, last = _columns_near(fan, bends, eye.limbus_z, eye.limbus_radius + 0.01, len(labels))
    marks, rays = labels[first:last], work[first:]
    for index in range(len(marks)):
        start, direction = _ray(fan, bends, first, index)
        depth, sclera_depth = enter(eye.tear_film, start, direction), rays[_DEPTH + index]
        point = along(start, direction, depth)
        on_cornea = (point[2] > eye.limbus_z) & (depth > behind_camera) & ~(sclera_depth < depth)
        sclera_seen = marks[index] != BACKGROUND
        marks[index] = between_lids(upper, lower, point) if on_cornea else sclera_seen
        rays[_DEPTH + index] = depth if on_cornea else sclera_depth
        _store(rays, _POINT + index, point)
        alive = _single(1 if on_cornea else np.nan)
        _store(rays, _DIRECTION + index, times(unit(direction), alive))
    _bend(eye.tear_film, eye.index_ratios[0], rays, len(marks))
    _advance(eye.cornea, rays, len(marks))
    _bend(eye.cornea, eye.index_ratios[1], rays, len(marks))
    _advance(eye.cornea_back, rays, len(marks))
    _bend(eye.cornea_back, eye.index_ratios[2], rays, len(marks))
    for index in range(len(marks)):
        x, y = land(eye, _load(rays, _POINT + index), _load(rays, _DIRECTION + index))
        rays[_IRIS_X + index], rays[_IRIS_Y + index] = x, y
        marks[index] *= _mark(eye, pupil_radius, x, y)  # so far 1 if seen, else 0


@inline
def _advance(surface: Quadric, rays: Image, count: int) -> None:
    for index in range(count):
        point, direction = _load(rays, _POINT + index), _load(rays, _DIRECTION + index)
        _store(rays, _POINT + index, along(point, direction, enter(surface, point, direction)))


@inline
def _bend(surface: Quadric, index_ratio: float, rays: Image, count: int) -> None:
    for index in range(count):
        point, direction = _load(rays, _POINT + index), _load(rays, _DIRECTION + index)
        _store(rays, _DIRECTION + index, refract(direction, gradient(surface, point), index_ratio))


@inline
def _load(rays: Image, at: int) -> Vector:
    return rays[at], rays[at + _LINE], rays[at + 2 * _LINE]


@inline
def _store(rays: Image, at: int, vector: Vector) -> None:
    rays[at], rays[at + _LINE], rays[at + 2 * _LINE] = vector


@inline
def _mark(eye: Optics, pupil_radius: float, x: float, y: float) -> int:
    """Past the iris's rim a ray meets the inside of the eye's wall, which counts as sclera."""
    radius2 = x * x + y * y
    in_iris = radius2 < eye.iris_radius * eye.iris_radius
    return PUPIL if radius2 < pupil_radius * pupil_radius else IRIS if in_iris else SCLERA


@inline
def _columns_near(
    fan: Fan, bends: Bends, centre_z: float, radius: float, width: int
) -> tuple[int, int]:
    """A range of columns with every ray that meets a ball on the optical axis."""
    if bends is not None:
        return 0, width
    offset = minus(fan.camera, (0.0, 0.0, centre_z))
    outside = dot(offset, offset) - radius * radius
    toward, toward_step = dot(offset, fan.direction), dot(offset, fan.step)
    a = toward_step * toward_step - outside * dot(fan.step, fan.step)
    b = toward * toward_step - outside * dot(fan.direction, fan.step)
    c = toward * toward - outside * dot(fan.direction, fan.direction)
    if a >= 0:  # the ball reaches round beside the camera
        return 0, width
    if b * b < a * c:
        return 0, 0
    root = np.sqrt(b * b - a * c)
    first = int(min(max((root - b) / a, 0.0), float(width)))
    last = int(min(max((-root - b) / a + 1, 0.0), float(width)))
    return first, min(last + (first - last) % _LANES, width)  # whole registers are quicker


@inline
def _ray(fan: Fan, bends: Bends, first: int, index: int) -> tuple[Vector, Vector]:
    """The start and direction of column `first + index`. Only the last steps stay in a loop."""
    direction = along(fan.direction, fan.step, float(first))
    start = along(fan.camera, direction, fan.start_depth)
    count = _single(np.int32(index))
    step, down = _narrow(fan.step), _narrow(fan.down)
    start_step, start_down = (
        _narrow(times(fan.step, fan.start_depth)),
        _narrow(times(fan.down, fan.start_depth)),
    )
    column = first + index
    return (
        bent(
            along(_narrow(start), start_step, count), start_step, start_down, bends, fan.row, column
        ),
        bent(along(_narrow(direction), step, count), step, down, bends, fan.row, column),
    )


@inline
def _narrow(vector: Vector) -> Vector:
    return _single(vector[0]), _single(vector[1]), _single(vector[2])


@inline
def _glint(lights: Array, point: Vector, normal: Vector, direction: Vector) -> float:
    """1 where the mirrored ray meets the middle of a light, falling to 0 at the light's edge."""
    mirrored = along(direction, normal, -2 * dot(direction, normal))
    brightest = 0.0
    for light in range(len(lights)):
        to_light = minus(three(lights, light), point)
        ahead = dot(to_light, mirrored)
        miss2 = dot(to_light, to_light) - ahead * ahead / dot(mirrored, mirrored)
        if ahead > 0 and miss2 < lights[light, 3] ** 2:
            brightest = max(brightest, 2 - 2 * miss2 / lights[light, 3] ** 2)
    return min(brightest, 1.0)
