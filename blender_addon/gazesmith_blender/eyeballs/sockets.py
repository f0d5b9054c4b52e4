"""Measure a character's own eyeballs: their shape, their irises and the room behind the lids.

A socket's frame is that of a generated eye, with the old eyeball as its unit sphere: x to the
viewer's right, y up, and z out through the old pupil.
"""

from dataclasses import dataclass

import numpy as np
from bpy.types import Object

from ..blend.arrays import read_ints
from ..core.errors import AddonError
from ..core.steps import Steps, within
from ..layer.request import manual_of
from ..protocol.performance import Array
from ..protocol.wire import Eyeball
from ..rig import geometry
from ..rig.geometry import Indices, length, transform
from ..rig.probe import Findings, examine, on_bench
from ..rig.probe.bench import Bench
from ..rig.probe.opening import Opening, find_openings
from ..rig.stage import stage
from . import rays, store
from .mount import Mount, find_mount, origins
from .trim.lids import Lids, copy_lids
from .trim.own import Piece, find_pieces

_FACING = np.array([[-1.0, 0, 0], [0, 0, 1], [0, 1, 0]])  # a socket's axes in the head's frame
_HUMAN_IRIS = 5.9 / 63  # its radius, in eye separations
_LARGEST_HUMAN_BALL = 0.3  # the same for an eyeball; artists model them larger than life
_TRUE_IRIS = 0.49  # in eyeball radii
_LEAST_SQUINT = 0.03  # an iris less far off the axis than this is taken to be on it
_ROUND = 0.025  # RMS misfit, over the radius, up to which a ball is a sphere
_OVAL = 0.04  # the same for an ellipsoid


@dataclass(frozen=True, eq=False)
class Patch:
    """The faces of one mesh on which an old iris shows."""

    polygons: Indices
    places: Array  # (V, 2): x and y in the socket's frame, for each of the mesh's vertices
    covered: bool  # it lies under a clear shell, and is not the eye's wet outside


@dataclass(frozen=True, eq=False)
class Socket:
    """What a new eye must know of the old one. Objects are held by name."""

    iris_radius: float
    iris_seen: bool  # False if its size is a guess
    room: float  # how far from the centre a cornea may reach and stay behind the shut lids
    vertices: dict[str, Indices]  # the old eyeball, and any shell over it
    patches: dict[str, Patch]
    mount: Mount
    lids: Lids | None
    pieces: tuple[Piece, ...]  # which may be the rig's own trim


Side = tuple[Socket, Eyeball, str]  # with the eye that is to go in it, and ".L" or ".R"


def measure_sockets(character: Object) -> Steps[tuple[Socket, Socket]]:
    """The left and the right socket, as they are under any eyes that we fitted before."""
    manual = manual_of(character)
    with stage() as scratch:
        fitted = store.eyeballs_of(character)
        with store.set_aside(character):
            bench = on_bench(scratch, character, manual, editable=True, without=fitted)
        findings = yield from within(0.0, 0.6, examine(bench, manual))
        shut = _shut_points(findings)
        finding = find_openings(bench, findings.balls, [shut - bench.points])
        openings = yield from within(0.6, 0.6, finding)
        left = yield from within(0.6, 0.8, _measure(findings, 0, shut, openings[0]))
        return left, (yield from within(0.8, 1.0, _measure(findings, 1, shut, openings[1])))


def _measure(findings: Findings, side: int, shut: Array, opening: Opening | None) -> Steps[Socket]:
    yield 0.0
    bench, ball = findings.bench, findings.balls[side]
    frame = None if ball.flat else _ball_frame(bench, ball.vertices)
    if frame is not None:
        vertices = np.union1d(ball.vertices, _shells(bench, frame, shut))
        vertices = np.intersect1d(vertices, bench.triangles)
        frame = _ball_frame(bench, vertices)
    if frame is None:
        raise AddonError(
            f'The eyes of "{findings.rig.character}" are flat or painted on, so an anatomical eye '
            "cannot be fitted to them. Each needs a round eyeball, or at least its front half."
        )
    yield 0.3
    looking = rays.look_at(bench, _within(bench.points, frame), _triangles_of(bench, vertices))
    iris, shown = yield from within(0.3, 0.9, looking)
    yield 0.9
    ball_radius = float(frame[2, 1])  # in eye separations
    if iris is None:
        radius = _HUMAN_IRIS / ball_radius if ball_radius < _LARGEST_HUMAN_BALL else _TRUE_IRIS
        radius = min(radius, _TRUE_IRIS)
    else:
        centre, radius = iris
        if length(centre) > _LEAST_SQUINT:
            turn = geometry.rotation(np.array([-centre[1], centre[0], 0]))
            frame = frame @ geometry.affine(turn, np.zeros(3))

    points, shut = _within(bench.points, frame), _within(shut, frame)
    skin = opening.skin if opening else bench.triangles[:0]
    lids = copy_lids(bench, skin[~np.isin(skin, vertices).any(1)], points, shut)
    yield 0.95
    # The largest part carries the new eye: an iris or a cornea may be an object of its own.
    eyeball = np.intersect1d(ball.vertices, vertices)
    parts = [eyeball[chosen] for chosen in bench.by_owner(eyeball).values()]
    main = max(parts, key=lambda part: np.ptp(points[part], axis=0).sum())
    return Socket(
        iris_radius=radius,
        iris_seen=iris is not None,
        room=_room(bench, points, shut, vertices),
        vertices={
            name: np.unique(origins(bench, name, "POINT")[vertices[each] - bench.span(name).start])
            for name, each in bench.by_owner(vertices).items()
        },
        patches=_patches(bench, points, shown, points[vertices, 2].max()),
        mount=find_mount(findings, side, main, points[main]),
        lids=lids,
        pieces=find_pieces(bench, points, np.union1d(vertices, skin)),
    )


def _within(points: Array, frame: Array) -> Array:
    return transform(np.linalg.inv(frame), points)


def _triangles_of(bench: Bench, vertices: Indices) -> Indices:
    """Which of the bench's triangles lie wholly on some vertices."""
    return np.flatnonzero(np.isin(bench.triangles, vertices).all(1))


def _ball_frame(bench: Bench, vertices: Indices) -> Array | None:
    """From the unit sphere to the outside of an eyeball's white (4, 4), if that is round."""
    triangles = bench.triangles[_triangles_of(bench, vertices)]
    if len(triangles) < 12:
        return None
    centre, radius, _ = geometry.fit_sphere(bench.points[vertices])
    rough = geometry.affine(_FACING * radius, centre)
    directions = rays.cone(np.array([42.0, 50, 58, 66, 76, 88, 105, 130]))
    reach = rays.reach(_within(bench.points, rough), triangles, directions)
    if (reach[: len(reach) // 2] > 0).mean() < 0.6:
        return None
    fit = _fit_ball((directions * reach[:, None])[reach > 0])
    return None if fit is None else rough @ geometry.affine(np.diag(fit[1]), fit[0])


def _fit_ball(points: Array) -> tuple[Array, Array] | None:
    """The centre and radii of the sphere, or else the upright ellipsoid, that points lie on."""
    centre, radius, misfit = geometry.fit_sphere(points)
    if misfit < _ROUND:
        return centre, np.full(3, radius)
    local = points - centre
    terms = np.linalg.lstsq(np.c_[local**2, local], np.ones(len(local)), rcond=None)[0]
    squares, plain = terms.reshape(2, 3)
    if squares.min() <= 0:
        return None
    shift = -plain / (2 * squares)
    radii = np.sqrt((1 + squares @ shift**2) / squares)
    fits = length((local - shift) / radii).std() < _OVAL and radii.max() < 3 * radii.min()
    return (centre + shift, radii) if fits else None


def _shut_points(findings: Findings) -> Array:
    rig, bench = findings.rig, findings.bench
    if rig.blinks:
        return bench.points + sum(bench.moves[shape.keys] for shape in rig.blinks)
    return bench.moved(
        {lid.joint: geometry.swing(rig.eyes[lid.eye].centre, lid.shut_deg) for lid in rig.lids}
    )


def _shells(bench: Bench, frame: Array, shut: Array) -> Indices:
    """The parts that hug an eyeball, cover its pupil and are no lids: they would veil a new eye."""
    points = _within(bench.points, frame)
    outliers = (length(points) > 1.3) | (length(_within(shut, frame) - points) > 0.25)
    hugging = (np.bincount(bench.islands, outliers) == 0)[bench.islands]
    triangles = bench.triangles[hugging[bench.triangles[:, 0]]]
    _, struck, _ = rays.cast(points, triangles, np.zeros(3), rays.cone(np.array([2.0]), 3))
    return np.flatnonzero(np.isin(bench.islands, bench.islands[triangles[struck, 0]]))


def _patches(bench: Bench, points: Array, shown: Indices, apex: float) -> dict[str, Patch]:
    covered = points[bench.triangles[shown], 2].max(initial=0) < apex - 0.01
    patches = {}
    for name, chosen in bench.by_owner(bench.triangles[shown, 0]).items():
        own = bench.own_triangles(name, shown[chosen])
        faces = read_ints(bench.mesh_of(name).loop_triangles, "polygon_index")
        polygons = np.unique(origins(bench, name, "FACE")[faces[own]])
        vertices = origins(bench, name, "POINT")
        seen = points[bench.span(name)]
        # A Mirror modifier makes two of each vertex, and this eye's must be written last.
        order = np.argsort(-length(seen))
        places = np.zeros((len(bench.copy_of(name).data.vertices), 2))
        places[vertices[order]] = seen[order, :2]
        patches[name] = Patch(polygons, places, covered)
    return patches


def _room(bench: Bench, points: Array, shut: Array, vertices: Indices) -> float:
    """The outside of the shut lids where they are thinnest, or else what the old eyeball took."""
    directions = rays.cone(np.arange(2.0, 30, 3))
    near = (length(shut) < 1.6)[bench.triangles].any(1) & ~np.isin(bench.triangles, vertices).any(1)
    lids = rays.reach(shut, bench.triangles[near], directions) if near.any() else np.zeros(1)
    sunk = length(shut[vertices] - points[vertices]).mean() > 0.1
    if sunk or (lids > 0).mean() < 0.8:
        return float(max(points[vertices, 2].max(), 1.0))
    # Not the very least: a ray along the seam between the lids grazes their inner edges.
    return float(np.percentile(lids[lids > 0], 3))
