"""Rotations, series and mesh measurements over plain arrays."""

import numpy as np
from numpy.typing import NDArray

from ..protocol.performance import Array

Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]

RIGHT, FORWARD, UP = np.eye(3)


def length(vectors: Array) -> Array:
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))


def unit(vectors: Array) -> Array:
    return vectors / np.maximum(length(vectors), 1e-12)[..., None]


def transform(matrix: Array, points: Array) -> Array:
    """Points (..., 3) under one affine matrix (4, 4)."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def affine(axes: Array, origin: Array) -> Array:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = axes, origin
    return matrix


def about(centre: Array, turns: Array) -> Array:
    """Motions (..., 4, 4) that make rotations (..., 3, 3) about a point, or a point each."""
    motion = np.zeros((*turns.shape[:-2], 4, 4))
    motion[..., :3, :3], motion[..., 3, 3] = turns, 1
    motion[..., :3, 3] = centre - (turns @ centre[..., None])[..., 0]
    return motion


def orthonormal(matrices: Array) -> Array:
    """The nearest rotations or reflections to matrices (..., 3, 3) that may scale and shear."""
    u, _, vt = np.linalg.svd(matrices)
    return u @ vt


def transposed(matrices: Array) -> Array:
    return np.swapaxes(matrices, -1, -2)


def rotation(vectors: Array) -> Array:
    """Matrices (..., 3, 3) from rotation vectors (..., 3)."""
    angle = length(vectors)[..., None, None]
    skew = np.cross(np.eye(3), unit(vectors)[..., None, :])
    return np.eye(3) + np.sin(angle) * skew + (1 - np.cos(angle)) * skew @ skew


def swing(centre: Array, angle_deg: Array | float) -> Array:
    """Motions (..., 4, 4) upwards about the X axis through an eye's centre."""
    return about(centre, rotation(np.radians(angle_deg)[..., None] * RIGHT))


def in_own_axes(joints: Array, motions: Array) -> Array:
    """Rigid motions (..., 4, 4) as the offsets that follow joints' matrices (..., 4, 4)."""
    offsets = np.linalg.pinv(joints) @ motions @ joints
    axes = orthonormal(joints[..., :3, :3])  # a turn must stay a turn on a squashed joint
    offsets[..., :3, :3] = transposed(axes) @ motions[..., :3, :3] @ axes
    return offsets


def quaternion(matrices: Array) -> Array:
    """Unit quaternions (..., 4), wxyz with w >= 0, from rotation matrices."""
    trace = np.trace(matrices, axis1=-2, axis2=-1)
    skew = matrices - transposed(matrices)
    # Four times the quaternion's outer product with itself: its largest row is the safest.
    outer = np.empty((*trace.shape, 4, 4))
    outer[..., 0, 0] = 1 + trace
    outer[..., 0, 1:] = outer[..., 1:, 0] = skew[..., [2, 0, 1], [1, 2, 0]]
    outer[..., 1:, 1:] = matrices + transposed(matrices) + (1 - trace)[..., None, None] * np.eye(3)
    best = np.diagonal(outer, axis1=-2, axis2=-1).argmax(-1)
    wxyz = unit(np.take_along_axis(outer, best[..., None, None], -2)[..., 0, :])
    return np.where(wxyz[..., :1] < 0, -wxyz, wxyz)


def rotation_vector(wxyz: Array) -> Array:
    return unit(wxyz[..., 1:]) * 2 * np.arctan2(length(wxyz[..., 1:]), wxyz[..., 0])[..., None]


def continuous(wxyz: Array) -> Array:
    """A series of quaternions (N, 4) without the sign flips that would spoil interpolation."""
    flips = np.cumsum((wxyz[1:] * wxyz[:-1]).sum(-1) < 0) % 2
    return wxyz * np.concatenate([[1], 1 - 2 * flips])[:, None]


def fick_rotation(angles_deg: Array) -> Array:
    """An eye's rotation from its x, y and torsion (..., 3), as the protocol defines them."""
    x, y, torsion = np.moveaxis(np.radians(angles_deg), -1, 0)[..., None]
    return rotation(-x * UP) @ rotation(y * RIGHT) @ rotation(torsion * FORWARD)


def fick_angles(matrices: Array) -> Array:
    torsion_deg = np.degrees(np.arctan2(-matrices[..., 2, 0], matrices[..., 2, 2]))
    return np.concatenate([direction_deg(matrices[..., :, 1]), torsion_deg[..., None]], -1)


def euler_rotation(angles_rad: Array) -> Array:
    """Matrices from Blender's XYZ Euler angles (..., 3)."""
    x, y, z = np.moveaxis(angles_rad, -1, 0)[..., None]
    return rotation(z * UP) @ rotation(y * FORWARD) @ rotation(x * RIGHT)


def euler_angles(matrices: Array) -> Array:
    x = np.arctan2(matrices[..., 2, 1], matrices[..., 2, 2])
    z = np.arctan2(matrices[..., 1, 0], matrices[..., 0, 0])
    return np.stack([x, np.arcsin(np.clip(-matrices[..., 2, 0], -1, 1)), z], -1)


def direction_deg(vectors: Array) -> Array:
    """The x and y (..., 2) of directions in the head's frame."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.degrees(np.stack([np.arctan2(x, y), np.arctan2(z, np.hypot(x, y))], -1))


def blended(matrices: Array, weight: float) -> Array:
    """How an eyeball turns when `weight` of its skinning follows rotations and the rest stays."""
    mixed = weight * matrices + (1 - weight) * np.eye(3)
    forward = unit(mixed[..., :, 1])
    right = unit(np.cross(forward, mixed[..., :, 2]))
    return np.stack([right, forward, np.cross(right, forward)], -1)


def unblended(matrices: Array, weight: float) -> Array:
    """The inverse of `blended`, as far as the weight can reach."""
    aim = turns = matrices
    for _ in range(12 if weight < 1 else 0):
        # Exact but for the squashing of a partly weighted ball, which the next round allows for.
        vectors = rotation_vector(quaternion(aim))
        shown = length(vectors)[..., None]
        lag = np.arcsin(np.clip((1 - weight) / weight * np.sin(shown), -1, 1))
        turns = rotation(unit(vectors) * (shown + lag))
        aim = matrices @ transposed(blended(turns, weight)) @ aim
    return turns


def resampled(values: Array, times: Array, wanted: Array) -> Array:
    """(N, ...) values at other times, by straight lines."""
    position = np.interp(wanted, times, np.arange(len(times)))
    low = np.floor(position).astype(int)
    part = (position - low).reshape(-1, *[1] * (values.ndim - 1))
    return values[low] * (1 - part) + values[np.minimum(low + 1, len(times) - 1)] * part


def runs(mask: Mask) -> Indices:
    """The start and the stop (R, 2) of each stretch that is true."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def fit_sphere(points: Array) -> tuple[Array, float, float]:
    """The centre, the radius, and the RMS misfit as a part of the radius."""
    mean = points.mean(0)
    local = points - mean
    design = np.column_stack([2 * local, np.ones(len(local))])
    centre = np.linalg.lstsq(design, (local**2).sum(1), rcond=None)[0][:3]
    distances = length(local - centre)
    radius = max(float(distances.mean()), 1e-12)
    return mean + centre, radius, float(distances.std()) / radius


def islands(places: Array, edges: Indices) -> Indices:
    """A label from 0 up for each vertex's connected part.

    Vertices with equal rows in `places` count as joined, since glTF splits a mesh at its seams.
    """
    order = np.lexsort(places.T)
    same = (places[order[1:]] == places[order[:-1]]).all(1)
    a = np.concatenate([edges[:, 0], order[1:][same]])
    b = np.concatenate([edges[:, 1], order[:-1][same]])
    labels = np.arange(len(places))
    while len(a):
        labels[np.maximum(a, b)] = np.minimum(a, b)
        while not np.array_equal(jumped := labels[labels], labels):
            labels = jumped
        a, b = labels[a], labels[b]
        a, b = a[a != b], b[a != b]
    return np.unique(labels, return_inverse=True)[1]


def front_depth(triangles: Array, across: Array, heights: Array) -> Array:
    """The greatest Y of triangles (T, 3, 3) at each X (A,) and rising Z (H,), or -inf."""
    side = triangles[None, :, :, 0] > across[:, None, None]
    column, triangle, edge = np.nonzero(side != side[..., [1, 2, 0]])  # two edges for each cut
    start, end = triangles[triangle, edge], triangles[triangle, (edge + 1) % 3]
    part = (across[column] - start[:, 0]) / (end[:, 0] - start[:, 0])
    ends = start + (end - start) * part[:, None]
    a, b = ends[0::2], ends[1::2]
    first, stop = np.sort(np.searchsorted(heights, [a[:, 2], b[:, 2]]), axis=0)
    counts = stop - first
    cut = np.repeat(np.arange(len(a)), counts)
    row = np.arange(len(cut)) + (stop - np.cumsum(counts))[cut]
    along = (heights[row] - a[cut, 2]) / (b[cut, 2] - a[cut, 2])
    depth = np.full((len(across), len(heights)), -np.inf)
    np.maximum.at(depth, (column[0::2][cut], row), a[cut, 1] + along * (b[cut, 1] - a[cut, 1]))
    return depth
