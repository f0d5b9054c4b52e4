"""The shape and the colour of each part of the trim. Lengths are in eyeball radii: 0.07 is 1 mm."""

from dataclasses import dataclass

import numpy as np

from ...protocol.performance import Array
from ...rig.geometry import Indices, length, resampled, unit
from .margin import COLUMNS, Margin

TEAR_LINE, CARUNCLE, SHADOW = "tear line", "caruncle", "lid shadow"
PARTS = (SHADOW, CARUNCLE, TEAR_LINE)  # from the ball outwards
MAP_SHAPE = (64, 256)  # of each part's picture

_TUCK = 0.07  # how far a sheet runs on under the lids, so that its end never shows
_FILM = 0.006  # between two surfaces that must not cross
_FLESH = np.array([0.56, 0.2, 0.175])
_SORE_FLESH = np.array([0.52, 0.09, 0.085])
_SHADE = np.array([0.008, 0.003, 0.002])  # an engine lights it, and any lighter would fog the iris


@dataclass(frozen=True, eq=False)
class Sheet:
    """A grid of (rows, columns) points, each of which moves with two places on the skin."""

    points: Array
    anchors: Array  # (2, rows, columns, 3)
    shares: Array  # of the second anchor
    lift: Array  # the least height over the eyeball, wherever that turns
    hug: Array  # 1 for a point that keeps just that height, and 0 for one that stays on the skin
    paint: Array  # (*MAP_SHAPE, 4): linear colour and opacity, from corner to corner of the grid
    bumps: float = 0.0  # the slope of its unevenness

    @property
    def triangles(self) -> Indices:
        """Facing away from the ball. There are none where it is clear, as they slow a render."""
        index = np.arange(self.hug.size).reshape(self.hug.shape)
        a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
        triangles = np.stack([a, b, c, a, c, d], -1).reshape(-1, 3)
        texels = (
            np.linspace(0, n - 1, m).round() for n, m in zip(MAP_SHAPE, index.shape, strict=True)
        )
        opacity = self.paint[np.ix_(*(each.astype(int) for each in texels))][..., 3].ravel()
        triangles = triangles[opacity[triangles].max(1) > 0.003]
        first, second, third = self.points.reshape(-1, 3)[triangles.T]
        outward = (np.cross(second - first, third - first) * first).sum() > 0
        return triangles if outward else triangles[:, ::-1]


def lid_shadow(margin: Margin) -> Sheet:
    """A veil across the opening: dark under the upper lid and its lashes, and in the corners."""
    down = np.r_[-1, np.linspace(0, 1, 17), 2]
    points, anchors, shares = _across(margin, np.arange(-1.0, COLUMNS + 1), down)
    column, row = _texels(COLUMNS + 2) - 1, (_texels(len(down), 0)[:, None] - 1) / 16
    height = np.interp(column, range(COLUMNS), length(margin.edges[0] - margin.edges[1]))
    inner = np.interp(column, range(COLUMNS), margin.along)

    def light(distance: Array, depth: float, width: float) -> Array:
        return 1 - depth * np.exp(-((np.maximum(distance, 0) / width) ** 1.4))

    lit = light(row * height, 0.76, 0.14) * light((1 - row) * height, 0.4, 0.05)
    lit = lit * light(inner, 0.38, 0.22) * light(margin.along[-1] - inner, 0.56, 0.3)
    lit = np.minimum(lit / 0.87, 1)  # the middle is quite clear
    lift = np.full(shares.shape, _FILM)
    return Sheet(points, anchors, shares, lift, np.ones_like(lift), _rgba(_SHADE, 1 - lit))


def caruncle(margin: Margin, iris_radius: float, redness: float, rng: np.random.Generator) -> Sheet:
    """The mound in the inner corner, and the crescent fold beside it that fades onto the white."""
    white = np.arccos(margin.edges[0, 0, 2]) - np.arcsin(iris_radius)
    size = float(np.clip(0.5 * white, 0.06, 0.25))
    out, down = np.r_[-1, np.linspace(0, 1.2, 22)], np.r_[-1, np.linspace(0, 1, 11), 2]
    columns = np.where(out < 0, -1, np.interp(out * size, margin.along, range(COLUMNS)))
    points, anchors, shares = _across(margin, columns, down)

    def relief(out: Array, down: Array) -> tuple[Array, Array, Array]:
        bow = np.square(2 * down.clip(0, 1) - 1)
        mound = np.sqrt(np.clip(1 - ((out - 0.12) / 0.42) ** 2 - 0.55 * bow, 0, 1))
        edge = out - 0.3 * bow  # the fold is hollow toward the iris
        return mound, np.exp(-(((edge - 0.68) / 0.11) ** 2)), _ramp(edge, 0.9, 0.7)

    mound, fold, _ = relief(out.clip(0), down[:, None])
    # It must stay below the lids when they shut over it.
    room = np.median(length(_walk(margin, 0.12, 4)[-1, :, : COLUMNS // 5]) - 1)
    tall = np.clip(min(0.2 * size, 0.6 * room), 0.012, 0.05)
    tucked = (out < 0) | (down[:, None] < 0) | (down[:, None] > 1)
    lift = 1.5 * _FILM + tall * np.where(tucked, 0, mound + 0.3 * fold * (1 - mound))

    rows = (_texels(len(down), 0)[:, None] - 1) / 10
    mound, fold, opacity = relief((_texels(len(out)) - 1).clip(0) * 1.2 / 21, rows)
    flesh = _flesh(redness) * (0.85 + 0.1 * _noise(rng, (5, 14)))[..., None]
    colour = flesh * (0.75, 0.6, 0.62) + (mound[..., None] * 0.35 + fold[..., None] * 0.3) * flesh
    colour += (0.09 * mound**3 + 0.07 * fold)[..., None] * (1, 0.95, 0.8)
    opacity = opacity * (0.7 + 0.3 * np.maximum(_ramp(mound, 0, 0.3), 0.5 * fold))
    paint = _rgba(colour * (0.6 + 0.4 * _ramp(rows, 0, 0.5))[..., None], opacity)
    points = points * (1 + lift[..., None])
    return Sheet(points, anchors, shares, lift, np.ones_like(lift), paint, bumps=0.22)


def tear_line(
    margin: Margin, tone: float, redness: float, wetness: float, rng: np.random.Generator
) -> Sheet:
    """A ring: tears that curve up from the ball, and then the wet, pink rim of the lid."""
    lower = np.array([0.0, 1.0])[:, None]
    corner = np.exp(-((margin.along / 0.13) ** 2))
    ripple = _noise(rng, (2, 14), (2, COLUMNS))
    pool = (0.012 + 0.026 * wetness) * (0.75 + 0.25 * lower) * (1 + 0.14 * ripple)
    rim = _walk(margin, 0.055 + 0.03 * lower + 0.08 * corner, 4, first=pool)

    edge = margin.on_ball(margin.edges)
    foot = margin.on_ball(edge + pool[..., None] * margin.inward)
    t = np.linspace(0, 1, 5)[:-1, None, None, None]
    meniscus = (1 - t) ** 2 * foot + 2 * t * (1 - t) * edge + t**2 * rim[0]
    points = np.concatenate([meniscus, rim])
    hug = np.zeros(points.shape[:-1])
    hug[0] = 1
    anchors = np.concatenate([[edge] * len(meniscus), rim])
    points, anchors, hug = (_ring(each) for each in (points, anchors, hug))

    row, column = _texels(len(points), 0)[:, None], _texels(points.shape[1])
    low, inner = (
        np.interp(column, range(points.shape[1]), _ring(np.broadcast_to(each, (1, 2, COLUMNS)))[0])
        for each in (lower, corner)
    )
    opacity = _ramp(row, 0, 4) * _ramp(row, len(points) - 1, 5) * (0.42 + 0.1 * low + 0.3 * inner)
    colour = _flesh(redness) * (1 + 0.07 * _noise(rng, (3, 50)))[..., None]
    colour = (colour + 0.07 * (low * (1 - inner))[:, None]) * (0.7 + 0.3 * low)[:, None]
    colour *= np.interp(tone, (0.2, 0.7), (0.4, 1))  # the rim of a dark lid is dark too
    lift, paint = np.full(hug.shape, 1.5 * _FILM), _rgba(colour, opacity)
    return Sheet(points, np.stack([anchors] * 2), np.zeros_like(hug), lift, hug, paint, bumps=0.16)


def normal_map(sheet: Sheet, rng: np.random.Generator) -> Array:
    """(*MAP_SHAPE, 3), in tangent space."""
    cells = (6, 12) if sheet.hug.all() else (4, 110)
    slopes = [sheet.bumps * _noise(rng, cells) for _ in "xy"]
    return unit(np.dstack([*slopes, np.ones(MAP_SHAPE)]))


def _across(margin: Margin, columns: Array, down: Array) -> tuple[Array, Array, Array]:
    """A sheet's points, anchors and shares, on the ball, from the upper lid (0) to the lower (1).

    Columns and rows beyond the opening are tucked under the lids.
    """
    edges, inward = (
        resampled(each.swapaxes(0, 1), np.arange(COLUMNS, dtype=float), columns).swapaxes(0, 1)
        for each in (margin.edges, margin.inward)
    )
    shares = np.broadcast_to(down.clip(0, 1)[:, None], (len(down), len(columns)))
    points = edges[0] + shares[..., None] * (edges[1] - edges[0])
    tucked = ((down < 0) | (down > 1))[:, None] | (columns < 0) | (columns > COLUMNS - 1)
    points -= _TUCK * tucked[..., None] * inward[(down > 0.5).astype(int)]
    anchors = np.broadcast_to(margin.on_ball(edges)[:, None], (2, *points.shape))
    return margin.on_ball(points), anchors, shares


def _walk(margin: Margin, distance: Array | float, steps: int, first: Array | float = 0) -> Array:
    """Points (steps + 1, 2, COLUMNS, 3) just off the skin, from `first` up each lid and over it."""
    up, back = margin.edges.reshape(-1, 3), -margin.inward.reshape(-1, 3)
    place = margin.skin.nearest(margin.on_ball(up))[0]
    heading, points = unit(up + 0.3 * back), []
    for stride in (first, *[distance / steps] * steps):
        ahead = place + np.broadcast_to(stride, (2, COLUMNS)).reshape(-1, 1) * heading
        reached, normals, _ = margin.skin.nearest(ahead)
        heading = unit(unit(reached - place) + 0.25 * (up + back))
        normals *= np.sign((normals * (up - back)).sum(1, keepdims=True))
        points.append((place := reached) + _FILM / 2 * normals)
    return np.reshape(points, (steps + 1, 2, COLUMNS, 3))


def _ring(lids: Array) -> Array:
    """From (rows, 2, COLUMNS, ...) to (rows, columns, ...), round from the outer corner."""
    return np.concatenate([lids[:, 0, ::-1], lids[:, 1, 1:-1], lids[:, 0, -1:]], axis=1)


def _texels(count: int, axis: int = 1) -> Array:
    """The row or the column of a grid at each texel along one axis of its picture."""
    return np.linspace(0, count - 1, MAP_SHAPE[axis])


def _noise(
    rng: np.random.Generator, cells: tuple[int, int], shape: tuple[int, int] = MAP_SHAPE
) -> Array:
    """Smooth, and of unit spread."""
    down, across = (
        np.exp(-((np.linspace(0, count - 1, size)[:, None] - np.arange(count)) ** 2))
        for count, size in zip(cells, shape, strict=True)
    )
    return unit(down) @ rng.standard_normal(cells) @ unit(across).T


def _ramp(values: Array, start: float, end: float) -> Array:
    part = np.clip((values - start) / (end - start), 0, 1)
    return part**2 * (3 - 2 * part)


def _flesh(redness: float) -> Array:
    return _FLESH + (_SORE_FLESH - _FLESH) * (redness - 0.3) / 0.7


def _rgba(colour: Array, opacity: Array) -> Array:
    return np.dstack([np.broadcast_to(colour, (*MAP_SHAPE, 3)), opacity])
