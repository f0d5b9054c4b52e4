"""Where the lids meet an eyeball. Lengths are in its radii, in the socket's frame."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from mathutils.bvhtree import BVHTree

from ...protocol.performance import Array
from ...rig.geometry import Indices, Mask, length, unit
from .lids import Surface

COLUMNS = 49  # along each lid
AHEAD = np.array([0.0, 0.0, 1.0])
_SPOKES = 160
_FURTHEST_RAD = 1.5  # from straight ahead
_OVERHANG = 0.35  # skin further off the ball than this is a brow or a nose
_LEAST_HELD = 0.8  # of the opening's outline, which must have skin near it


@dataclass(frozen=True, eq=False)
class Skin:
    """A surface that can be searched."""

    surface: Surface

    @cached_property
    def _tree(self) -> BVHTree:
        return BVHTree.FromPolygons(self.surface.points.tolist(), self.surface.triangles.tolist())

    def nearest(self, points: Array) -> tuple[Array, Array, Indices]:
        """For points (N, 3): the nearest place on it, and the normal and the triangle there."""
        found = [self._tree.find_nearest(point) for point in points.tolist()]
        places, normals, triangles, _ = map(np.array, zip(*found, strict=True))
        return places, normals, triangles

    def blocks(self, origins: Array, directions: Array, reach: float) -> Mask:
        rays = zip(origins.tolist(), directions.tolist(), strict=True)
        return np.array([self._tree.ray_cast(*ray, reach)[0] is not None for ray in rays])


@dataclass(frozen=True, eq=False)
class Margin:
    """The edges of the lids, each from the inner corner to the outer."""

    edges: Array  # (2, COLUMNS, 3): unit vectors, along the upper lid and then the lower
    on_ball: Callable[[Array], Array]  # from any points (..., 3) to the eyeball's surface
    skin: Skin

    @cached_property
    def along(self) -> Array:
        """How far each column is from the inner corner."""
        return np.r_[0, length(np.diff(self.edges.mean(0), axis=0)).cumsum()]

    @cached_property
    def inward(self) -> Array:
        """Unit vectors (2, COLUMNS, 3) along the ball, from each edge into the opening."""
        loop = np.concatenate([self.edges[0], self.edges[1, -2:0:-1]])
        normals = unit(np.cross(loop, np.roll(loop, -2, 0) - np.roll(loop, 2, 0)))
        normals *= np.sign((normals * (loop.mean(0) - loop)).sum())
        return np.stack([normals[:COLUMNS], np.roll(normals, -1, 0)[: -COLUMNS - 1 : -1]])


def profile_of(outside: Array) -> Callable[[Array], Array]:
    """`Margin.on_ball` for an eyeball that is round about z, from points on its outside."""
    order = np.argsort(heights := unit(outside)[:, 2])
    heights, radii = heights[order], length(outside)[order]
    return lambda points: unit(points) * np.interp(unit(points)[..., 2:], heights, radii)


def find_margin(surface: Surface, on_ball: Callable[[Array], Array], nasal: int) -> Margin | None:
    """The outline of what shows of the ball, if lids lie on it. The nose is toward `nasal` x."""
    skin = Skin(surface)

    def covered(angles: Array) -> Mask:
        directions = _directions(angles)
        hidden = skin.blocks(on_ball(directions), unit(AHEAD + 0.3 * directions), _OVERHANG)
        return hidden | (length(angles) > _FURTHEST_RAD)

    meridian = np.linspace(-0.8, 0.8, 65)[:, None] * (1e-3, 1)
    if not len(free := meridian[~covered(meridian)]):
        return None
    middle = free[len(free) // 2]
    turns = (np.arange(_SPOKES) + 0.1) * 2 * np.pi / _SPOKES
    spokes = unit(np.c_[2.5 * nasal * np.cos(turns), np.sin(turns)])  # an opening is wide
    reach = np.zeros((_SPOKES, 1))
    for step in 0.06 / 4.0 ** np.arange(4):
        going = np.arange(_SPOKES)
        while len(going := going[~covered(middle + (reach[going] + step) * spokes[going])]):
            reach[going] += step
    # A ray that slips through a crack between two faces makes a spike.
    reach = np.median([np.roll(reach, shift, 0) for shift in (-1, 0, 1)], axis=0)
    angles = middle + reach * spokes

    outline = _directions(angles)
    gaps = length(skin.nearest(on_ball(outline))[0] - on_ball(outline))
    if (gaps < _OVERHANG).mean() < _LEAST_HELD:
        return None
    corners = (nasal * angles[:, 0] + 0.3 * length(angles - middle) * np.cos(turns)).argsort()
    inner, outer = corners[-1], (corners[0] - corners[-1]) % _SPOKES
    loop = np.roll(outline, -inner, 0)
    upper, lower = loop[: outer + 1], np.r_[loop[:1], loop[: outer - 1 : -1]]
    return Margin(np.stack([_resampled(upper), _resampled(lower)]), on_ball, skin)


def _directions(angles: Array) -> Array:
    """From angles (N, 2) to the side, and up about the lids' hinge."""
    side, up = angles.T
    return np.c_[np.sin(side), np.cos(side) * np.sin(up), np.cos(side) * np.cos(up)]


def _resampled(edge: Array) -> Array:
    """With the columns closer toward the corners, where an edge bends."""
    run = np.r_[0, length(np.diff(edge, axis=0)).cumsum()]
    even = np.linspace(0, 1, COLUMNS)
    wanted = run[-1] * (even - 0.09 * np.sin(2 * np.pi * even))
    return unit(np.stack([np.interp(wanted, run, axis) for axis in edge.T], -1))
