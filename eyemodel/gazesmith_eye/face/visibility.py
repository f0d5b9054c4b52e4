"""What each pixel sees (the eyeball, a triangle of the skin, or neither), and what lights it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gazesmith_eye.anatomy import Anatomy
from gazesmith_eye.camera import Camera
from gazesmith_eye.face.surface import CONTACT, SPOKES, Face, Lifts, Skin, shape_skin
from gazesmith_eye.fields import Field
from gazesmith_eye.jit import inline, kernel
from gazesmith_eye.pose import Array, Pose, eye_to_head
from gazesmith_eye.scanlines import Labels
from gazesmith_eye.tracer import IRIS, PUPIL, SCLERA, Light, View, trace

NOTHING = -1
_NEAREST_MM = 1.0  # a triangle with a corner nearer the lens than this is left out
_BORDER_MM = 1.2
_BED_TRIANGLES = 2 * CONTACT * SPOKES


@dataclass(frozen=True)
class Lighting:
    """Together they give 1 at the origin: `ambient` from all round, and the rest in equal parts."""

    lights: tuple[Light, ...]
    ambient: float
    glints: float = 1.0  # times the usual brightness of the lights in the eyeball
    beam: float = 2.0  # a lamp aims at the eye, and dims as this power of the cosine

    @property
    def share(self) -> float:
        """Each light's."""
        return (1 - self.ambient) / max(len(self.lights), 1)

    @cached_property
    def table(self) -> Array:
        """A row for each light: x, y, z, radius, and its strength at 1 mm."""
        balls = np.reshape(
            [(*light.position_mm, light.radius_mm) for light in self.lights], (-1, 4)
        )
        return np.column_stack([balls, self.share * np.square(balls[:, :3]).sum(axis=1)])

    @cached_property
    def directions(self) -> Array:
        return self.table[:, :3] / np.linalg.norm(self.table[:, :3], axis=1, keepdims=True)

    @cached_property
    def main_direction(self) -> Array:
        """Toward the light as a whole. A room's comes from above."""
        total = self.share * self.directions.sum(axis=0) + self.ambient * np.array([0, 0.6, 0.6])
        return total / (np.linalg.norm(total) + 1e-9)


@dataclass(frozen=True)
class Visibility:
    face: Face
    anatomy: Anatomy
    pose: Pose
    camera: Camera
    skin: Skin
    labels: Labels  # the caruncle counts as sclera
    triangles: NDArray[np.int32]  # (H, W): the skin's that shows, or NOTHING
    corners: Array  # (V, 3): the skin's vertices, as `project` gives them
    nearness: Field  # (H, W): 1 over the skin's depth
    window: tuple[slice, slice]  # the rows and columns that hold the opening
    ball: View  # the eyeball in that window, as if it had no lids
    on_ball: NDArray[np.bool_]  # where it shows there
    pupil: Array | None  # the ellipse that it was asked to have, which hair leaves clear

    @property
    def px_per_mm(self) -> float:
        return self.camera.px_per_mm

    @property
    def room(self) -> NDArray[np.bool_]:
        """(H, W): where the camera sees past the face."""
        return (self.triangles == NOTHING) & (self.labels == 0)


def find_visible(
    face: Face,
    anatomy: Anatomy,
    pose: Pose,
    camera: Camera,
    lifts_mm: Lifts = (0, 0),
    pupil: Array | None = None,
) -> Visibility:
    """`pupil` is an ellipse near the traced one, to which the iris is stretched."""
    skin = shape_skin(face, anatomy, pose, lifts_mm)
    width, height = camera.size_px
    triangles = np.full((height, width), NOTHING, np.int32)
    nearness = np.zeros((height, width), np.float32)
    corners = project(camera, skin.points_mm)
    _rasterize(corners, skin.triangles, triangles, nearness)

    rows, columns = window = _window(skin, eye_to_head(anatomy, pose)[1], camera)
    ball = trace(anatomy, replace(pose, lid_closure=None), camera.cropped(rows, columns))
    if pupil is not None:
        stretch = float(pose.pupil_radius_mm / (anatomy.iris_radius_mm - pose.pupil_radius_mm))
        x, y, a, b, deg = (pupil - (columns.start, rows.start, 0, 0, 0)).tolist()
        _stretch_iris(ball.iris_radial, ball.labels, (x, y, a, b, math.radians(deg)), stretch)
    on_ball = 1 / ball.depth_mm > nearness[window]
    on_bed = (triangles[window] > NOTHING) & (triangles[window] < _BED_TRIANGLES)
    triangles[window][on_ball] = NOTHING
    labels = np.zeros((height, width), np.uint8)
    labels[window] = np.where(on_ball, ball.labels, on_bed.view(np.uint8) * SCLERA)
    return Visibility(
        face, anatomy, pose, camera, skin, labels, triangles, corners, nearness, window, ball,
        on_ball, pupil,
    )  # fmt: skip


def project(camera: Camera, points_mm: Field | Array) -> Array:
    """(..., 3): x and y in pixels, and 1 over the depth, which is 0 at or behind the lens."""
    seen = (points_mm - np.array(camera.position_mm)) @ camera.projection.T
    depth_mm = seen[..., 2:]
    nearness = (depth_mm > _NEAREST_MM) / np.maximum(depth_mm, _NEAREST_MM)
    return np.concatenate([camera.distorted(seen[..., :2] * nearness), nearness], axis=-1)


def _window(skin: Skin, apex_mm: Array, camera: Camera) -> tuple[slice, slice]:
    """Never empty. From the side the cornea stands out past the lids, so there is a border."""
    rim = project(camera, np.vstack([skin.rings_mm[CONTACT], apex_mm]))
    zoom = camera.px_per_rad / np.mean(camera.focal_px)
    border_px = _BORDER_MM * np.max(camera.focal_px) * zoom * rim[:, 2].max() + 2
    size_px = np.array(camera.size_px)
    first = np.clip(rim[:, :2].min(axis=0) - border_px, 0, size_px - 1).astype(int)
    last = np.clip(rim[:, :2].max(axis=0) + border_px, first + 1, size_px).astype(int)
    return slice(int(first[1]), int(last[1])), slice(int(first[0]), int(last[0]))


@kernel
def _stretch_iris(
    radials: Field, labels: Labels, pupil: tuple[float, float, float, float, float], stretch: float
) -> None:
    """Real pupils are neither round nor centred. The rim moves all the way, and the limbus not."""
    x, y, a, b, angle = pupil
    cos, sin = math.cos(angle), math.sin(angle)
    for row in range(labels.shape[0]):
        for column in range(labels.shape[1]):
            if labels[row, column] >= IRIS:
                long, short = (
                    (column - x) * cos + (row - y) * sin,
                    (row - y) * cos - (column - x) * sin,
                )
                wanted = (math.sqrt((long / a) ** 2 + (short / b) ** 2) - 1) * stretch
                traced = max(radials[row, column], 0.5 * wanted)
                share = min(max(wanted, 0.0) / (max(wanted, 0.0) + max(1 - traced, 1e-6)), 1.0)
                radials[row, column] = wanted + (traced - wanted) * share
                labels[row, column] = PUPIL if wanted < 0 else IRIS


@kernel
def _rasterize(
    corners: Array,
    triangles: NDArray[np.int32],
    nearest: NDArray[np.int32],
    nearness: Field,
) -> None:
    height, width = nearest.shape
    for index in range(len(triangles)):
        a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
        x, y, near = corners[a, 0], corners[a, 1], corners[a, 2]
        bx, by, b_near = corners[b, 0] - x, corners[b, 1] - y, corners[b, 2]
        cx, cy, c_near = corners[c, 0] - x, corners[c, 1] - y, corners[c, 2]
        area = bx * cy - by * cx
        if abs(area) < 1e-9 or min(near, b_near, c_near) == 0:
            continue
        top, bottom = math.ceil(y + min(0.0, by, cy)), math.floor(y + max(0.0, by, cy))
        leftmost, rightmost = max(x + min(0.0, bx, cx), 0.0), min(x + max(0.0, bx, cx), width - 1.0)
        if leftmost > rightmost:
            continue
        # Each corner's weight is linear along a row, so a row's span needs no test of its pixels.
        b_step, c_step, b_drop, c_drop = cy / area, -by / area, -cx / area, bx / area
        b_reach, c_reach, a_reach = -1 / b_step, -1 / c_step, 1 / (b_step + c_step)
        near_step = b_step * (b_near - near) + c_step * (c_near - near)
        for row in range(max(top, 0), min(bottom + 1, height)):
            b_start, c_start = (row - y) * b_drop - x * b_step, (row - y) * c_drop - x * c_step
            left, right = _narrow(leftmost, rightmost, b_start, b_reach)
            left, right = _narrow(left, right, c_start, c_reach)
            left, right = _narrow(left, right, 1 - b_start - c_start, a_reach)
            if left > right:
                continue
            first, stop = math.ceil(left), math.floor(right) + 1
            here = near + b_start * (b_near - near) + c_start * (c_near - near) + first * near_step
            for column in range(np.uint32(first), np.uint32(stop)):
                if here > nearness[row, column]:
                    nearness[row, column], nearest[row, column] = here, index
                here += near_step


@inline
def _narrow(left: float, right: float, weight: float, reach: float) -> tuple[float, float]:
    """To where a weight is positive. From `weight` at column 0, it loses 1 in `reach` columns."""
    if math.isinf(reach):
        return left, right
    zero = weight * reach
    return (max(left, zero - 1e-6), right) if reach < 0 else (left, min(right, zero + 1e-6))
