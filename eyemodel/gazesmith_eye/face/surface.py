"""One imaginary person's face, and its skin as a mesh.

Rings lie round the eye's opening, from the caruncle out to the nose and temple. Spokes run from the
inner corner along the upper lid, and back along the lower. The rings near the opening ride on the
eyeball with the lids, and the far ones lie still on the face.
"""

from dataclasses import dataclass, field, fields
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazesmith_eye.anatomy import Anatomy, Side
from gazesmith_eye.fields import Field, bell, noise, ramp
from gazesmith_eye.pose import Array, Pose, eye_to_head
from gazesmith_eye.staging import LOWER_SHARE_OF_BLINK, open_heights_mm
from gazesmith_eye.textures.iris import eye_rng

MIDLINE_MM = 31.5  # from an eye to the middle of the nose

SPOKES = 160
# Each group of rings, from the inside out.
_BED = np.array([1, 0.75, 0.45, 0.2], np.float32)  # of the way from a lid to the opening's middle
_MARGIN = np.array([0, 0.18, 0.45, 0.8], np.float32)  # of the lid's thickness
_LID = np.array([0, 0.07, 0.18, 0.33, 0.5, 0.7, 0.87, 1], np.float32)  # of the way to the crease
_PAST_CREASE_MM = np.cumsum(
    [0.15, 0.2, 0.35, 0.5, 0.8, 1, 1, 1.2, 1.3, *[1.5] * 3, *[2] * 4, *[3] * 3, 4, 5, 6, 7],
    dtype=np.float32,
)
# The rings on which a lid meets the eyeball, grows its lashes, and folds.
CONTACT = len(_BED)
LASH_LINE = CONTACT + len(_MARGIN)
CREASE = LASH_LINE + len(_LID) - 1
RINGS = CREASE + 1 + len(_PAST_CREASE_MM)

_TURN = np.linspace(0, 2 * np.pi, SPOKES, endpoint=False, dtype=np.float32)
ALONG = (1 + np.cos(_TURN)) / 2  # from 0 at the outer corner to 1 at the inner
UPNESS = np.sin(_TURN)  # 1 in the middle of the upper lid, and -1 in the middle of the lower
_IS_UPPER = np.arange(SPOKES) < SPOKES // 2
_OUTWARD = np.stack([0.8 * np.cos(_TURN), UPNESS], -1)
_OUTWARD /= np.linalg.norm(_OUTWARD, axis=-1, keepdims=True)
_NEIGHBOURS = bell(np.sin((_TURN - _TURN[:, None]) / 2) / 0.08)
_NEIGHBOURS /= _NEIGHBOURS.sum(axis=1, keepdims=True)
_RESTING_HEIGHTS_MM = 4.0, -5.5
_DIP_MM = 0.12  # the lids start this far inside the eyeball, so that no light leaks between
_TEMPLE_MM = -50.0
_BEYOND_MM = np.array([3, 20, 90, 600], np.float32)  # added to a boundless face's last rings
_DEEPEST_MM = -34.0  # where such a face levels off

Lifts = tuple[float, float]  # mm by which the upper lid is held up, and the lower one down


def _between(low: float, high: float) -> Any:
    return field(metadata={"range": (low, high)})


@dataclass(frozen=True)
class Face:
    """Its ranges are plausible values, not fits to data."""

    seed: int
    side: Side
    outer_corner_x_mm: float = _between(-11.5, -10.6)
    outer_corner_y_mm: float = _between(-0.6, 1.8)
    inner_corner_x_mm: float = _between(12.5, 15.5)
    inner_corner_y_mm: float = _between(-2.4, -0.8)
    upper_peak: float = _between(0.42, 0.56)  # where it is highest: 0 outer corner, 1 inner
    lower_peak: float = _between(0.34, 0.48)
    upper_point: float = _between(0.65, 1.0)  # 0.5 is an oval; more is an almond
    lower_point: float = _between(0.8, 1.25)
    lake: float = _between(0.0, 0.45)  # how far the lids pinch in round the caruncle
    margin_mm: float = _between(1.3, 2.1)  # a lid's thickness
    crease_mm: float = _between(2.0, 5.5)  # above the lashes
    fold_mm: float = _between(-0.2, 1.3)  # how far the skin overhangs the crease
    bag_mm: float = _between(0.0, 1.0)
    socket_mm: float = _between(8.5, 12.0)
    brow_ridge_mm: float = _between(0.0, 4.0)
    brow_mm: float = _between(15.0, 21.0)  # the height of its hairs
    cheek_mm: float = _between(-4.0, 0.5)  # in front of the forehead
    nose_mm: float = _between(1.0, 6.0)  # at the bridge
    melanin: float = _between(0.0, 1.0)
    flush: float = _between(0.4, 1.3)
    oiliness: float = _between(0.25, 1.0)
    roughness: float = _between(0.6, 1.3)
    # `draw` leaves the rest as they are here. See `variety`.
    hood: float = 0.0  # the share of the upper lid that the fold hangs over
    furrows_mm: float = 0.0  # the depth of the lines round the lids
    lash_length: float = 1.0  # times the usual
    lash_curl_deg: float = 0.0  # more than usual
    hair_cover: float = 0.95  # less in fair hair, through which the skin shows
    boundless: bool = False  # the skin goes on past the head, so that it fills any frame
    mascara: float = 0.0  # these three are from 0, for none, to 1
    liner: float = 0.0
    shadow: float = 0.0

    @staticmethod
    @lru_cache(8)
    def draw(seed: int, side: Side) -> "Face":
        """The two sides of a seed are alike, but not the same."""
        ranges = [each.metadata["range"] for each in fields(Face) if each.metadata]
        shared, own = (eye_rng(seed, which, "face").random(len(ranges)) for which in (None, side))
        low, high = np.transpose(ranges)
        return Face(seed, side, *(low + (high - low) * (0.93 * shared + 0.07 * own)).tolist())

    @property
    def nasal(self) -> int:
        """The sign of x toward the nose."""
        return 1 if self.side == "right" else -1

    def height_mm(self, x_mm: Field, y_mm: Field) -> Field:
        """The z of the brow, the socket, the cheek and the nose, with x toward the nose."""
        aside = np.abs(MIDLINE_MM - x_mm) / MIDLINE_MM
        skull = 4 - 3.0 * aside * aside * aside - 0.005 * np.square((y_mm - 22).clip(0))
        if self.boundless:
            skull = _smooth_max(skull.clip(-200), np.full_like(skull, _DEEPEST_MM), np.float32(8))
        socket = self.socket_mm * bell((x_mm - 7) / 19) * bell((y_mm + 1) / 13)
        brow = self.brow_ridge_mm * bell((y_mm - 17) / 9)
        cheek = ramp(y_mm, -2, -22) * (self.cheek_mm + 3 * bell((x_mm + 10) / 18))
        down = ramp(y_mm, 14, -48)
        nose = (self.nose_mm + 22 * down) * bell((x_mm - MIDLINE_MM) / (9 + 3 * down))
        return skull - socket + brow + cheek + nose


@dataclass(frozen=True)
class Skin:
    """Vertices are counted ring by ring."""

    points_mm: Field  # (V, 3)
    triangles: NDArray[np.int32]  # (T, 3), anticlockwise from outside
    rest_mm: Field  # (V, 2): each vertex's x toward the nose and y, with the lids at rest
    uv_mm: Field  # (V, 2): the same, bent so that the lines of the skin follow the lids
    away_mm: Field  # (V,) from the lashes, at rest; 0 on the margins and in the opening
    wetness: Field  # (V,)

    @property
    def rings_mm(self) -> Field:
        """(rings, spokes, 3)."""
        return self.points_mm.reshape(RINGS, SPOKES, 3)

    def normals(self) -> Field:
        rings = self.rings_mm
        outward = np.diff(rings, axis=0)
        outward /= _length(outward) + 1e-6  # so that a narrow ring counts as much as a wide one
        outward = np.concatenate([outward[:1], outward[1:] + outward[:-1], outward[-1:]])
        normals = np.cross(outward, np.roll(rings, -1, axis=1) - np.roll(rings, 1, axis=1))
        normals *= np.sign(rings[-1, 0, 0])  # mirroring turns the spokes the other way
        normals[:CONTACT] = normals[:CONTACT] * 0.5 * np.sign(normals[:CONTACT, :, 2:])
        normals[:CONTACT, :, 2] += 0.1  # the bed has no width where it is not needed
        return (normals / (_length(normals) + 1e-9)).reshape(-1, 3)


class Lids:
    """The edges of both lids, spoke by spoke, with x toward the nose."""

    def __init__(self, face: Face, anatomy: Anatomy, pose: Pose, lifts_mm: Lifts = (0, 0)) -> None:
        closure = float(pose.lid_closure or 0)
        heights_mm = open_heights_mm(anatomy, float(pose.elevation_deg))
        x, self.upper_mm, self.lower_mm = _edges(face, heights_mm, closure, lifts_mm)
        self.ball = _Ball(anatomy, pose)
        y = np.where(_IS_UPPER, self.upper_mm, self.lower_mm)
        dip_mm = _DIP_MM * min(19 - 20 * closure, 1)  # shut lids meet in front of the eyeball
        z = np.maximum(self.ball.height_mm(x, y) - dip_mm, _bed_mm(face, x))
        self.contact_mm = np.stack([x, y, z], -1)
        self.lash_line_mm = _lash_line(face, self.ball, self.contact_mm, closure)


def shape_skin(face: Face, anatomy: Anatomy, pose: Pose, lifts_mm: Lifts = (0, 0)) -> Skin:
    rest_mm, away_mm, lumps_mm = at_rest(face)
    lids = Lids(face, anatomy, pose, lifts_mm)
    ball, contact, lash_line = lids.ball, lids.contact_mm, lids.lash_line_mm

    # The skin follows its lid, and the further it is pushed the further out it gives way.
    shift = lash_line[:, :2] - rest_mm[LASH_LINE]
    pushed = (shift * _OUTWARD).sum(axis=-1)
    away = away_mm[LASH_LINE:]
    place = rest_mm[LASH_LINE:] + shift * np.exp(-away / (3.5 + 1.4 * pushed.clip(0)))[..., None]
    if not face.boundless:
        place[..., 0] = place[..., 0].clip(_TEMPLE_MM)
    skin_x, skin_y = place[..., 0], place[..., 1]
    hang_mm = _hood_mm(face, away, skin_y) * (1 + 0.15 * pushed).clip(0, 1)
    skin_y -= hang_mm
    blend_mm = 3 - 1.2 * UPNESS  # the lower lid runs into the cheek with no groove
    z = _smooth_max(face.height_mm(skin_x, skin_y), ball.lid_mm(skin_x, skin_y, face), blend_mm)
    z += (lash_line[:, 2] - z[0]) * bell(away / 3.5)
    z += lumps_mm[LASH_LINE:] + _folds_mm(face, away, pushed)
    near = CREASE + 8 - LASH_LINE
    z[1:near] = np.maximum(z[1:near], ball.height_mm(skin_x[1:near], skin_y[1:near]) + 0.7)
    z += 0.45 * hang_mm

    # Tears fill the corner at the eyeball.
    rounded = np.array([0, 0.1, 0, 0.02], np.float32)[:, None, None]
    margin = contact + (lash_line - contact) * _MARGIN[:, None, None]
    margin[..., :2] += _OUTWARD * (rounded - 0.25 * (_MARGIN * (1 - _MARGIN))[:, None, None])
    bed = _bed(face, contact, lids.upper_mm, lids.lower_mm)
    points_mm = np.concatenate([bed, margin, np.dstack([place, z])], dtype=np.float32)
    points_mm[..., 0] *= face.nasal

    wetness = np.interp(np.arange(RINGS), [CONTACT + 1, LASH_LINE], [1, 0]).astype(np.float32)
    bent_mm = _OUTWARD[:, 1] * away_mm + 0.25 * rest_mm[LASH_LINE, :, 1]
    bent_mm[:LASH_LINE] = rest_mm[:LASH_LINE, :, 1] - 0.75 * rest_mm[LASH_LINE, :, 1]
    return Skin(
        points_mm.reshape(-1, 3),
        _triangles(face.nasal),
        rest_mm.reshape(-1, 2),
        np.dstack([rest_mm[..., 0], bent_mm]).reshape(-1, 2),
        away_mm.ravel(),
        wetness.repeat(SPOKES),
    )


def lid_gap_mm(face: Face, anatomy: Anatomy, pose: Pose) -> float:
    """The widest upright gap between the lids."""
    heights_mm = open_heights_mm(anatomy, float(pose.elevation_deg))
    _, upper, lower = _edges(face, heights_mm, float(pose.lid_closure or 0))
    return float((upper - lower).max())


class _Ball:
    """The turned eyeball from the front, with x toward the nose."""

    def __init__(self, anatomy: Anatomy, pose: Pose) -> None:
        rotation, apex_mm = eye_to_head(anatomy, pose)
        mirror = np.array([anatomy.nasal, 1, 1])
        self.anatomy, self.rotation = anatomy, mirror[:, None] * rotation
        self.apex_mm = mirror * apex_mm
        self.centre_mm = self.apex_mm + self.rotation[:, 2] * anatomy.sclera.centre_z_mm

    def height_mm(self, x_mm: Field, y_mm: Field) -> Field:
        """Far behind the eye where there is no eyeball."""
        start = (np.stack([x_mm, y_mm, np.zeros_like(x_mm)], -1) - self.apex_mm) @ self.rotation
        forward = self.rotation[2]

        def leave(radii_mm: tuple[float, float, float], centre_z_mm: float) -> Array:
            point, step = (start - (0, 0, centre_z_mm)) / radii_mm, forward / radii_mm
            a, b, c = step @ step, point @ step, np.square(point).sum(axis=-1) - 1
            return np.where(b * b > a * c, (np.sqrt((b * b - a * c).clip(0)) - b) / a, -99)

        sclera, cornea = leave(*self.anatomy.sclera), leave(*self.anatomy.tear_film)
        on_cornea = start[..., 2] + cornea * forward[2] > self.anatomy.limbus_z_mm
        return np.where(on_cornea, np.maximum(cornea, sclera), sclera).astype(np.float32)

    def lid_mm(self, x_mm: Field, y_mm: Field, face: Face) -> Field:
        """A lid over the whole ball, which the cornea lifts as it passes."""
        (x, y, z), (apex_x, apex_y, _) = self.centre_mm.tolist(), self.apex_mm.tolist()
        depth_mm = self.anatomy.sclera.radii_mm[2] + face.margin_mm
        inside = 1 - (np.square(x_mm - x) + np.square(y_mm - y)) / (12.3 + face.margin_mm) ** 2
        dome = np.sqrt(inside.clip(0.1)) + 1.58 * (inside - 0.1).clip(max=0)
        return z + depth_mm * dome + 0.8 * bell((x_mm - apex_x) / 6) * bell((y_mm - apex_y) / 6)


def _edges(
    face: Face, heights_mm: tuple[float, float], closure: float, lifts_mm: Lifts = (0, 0)
) -> tuple[Field, Field, Field]:
    """Each spoke's x, and the y of both lids there."""
    x = face.outer_corner_x_mm + ALONG * (face.inner_corner_x_mm - face.outer_corner_x_mm)
    slope_mm = face.inner_corner_y_mm - face.outer_corner_y_mm
    pinch = 1 - face.lake * bell((ALONG - 0.86) / 0.11)

    def edge(height_mm: float, peak: float, point: float) -> Field:
        arch = np.sin(np.pi * ALONG ** float(np.log(0.5) / np.log(peak))).clip(0) ** point * pinch
        rise_mm = height_mm - face.outer_corner_y_mm - slope_mm * peak
        return face.outer_corner_y_mm + slope_mm * ALONG + rise_mm * arch

    lower = edge(heights_mm[1], face.lower_peak, face.lower_point)
    gap = (edge(heights_mm[0], face.upper_peak, face.upper_point) - lower).clip(0)
    lower = lower + LOWER_SHARE_OF_BLINK * closure * gap
    reach = np.sqrt(np.abs(UPNESS)) * np.abs(UPNESS) * pinch
    upper, lower = lower + (1 - closure) * gap + lifts_mm[0] * reach, lower - lifts_mm[1] * reach
    return x, np.maximum(upper, lower), lower


def _lash_line(face: Face, ball: _Ball, contact: Field, closure: float) -> Field:
    """The front edge of each lid: one thickness out from the eyeball, and less in the corners."""
    base = contact.copy()
    # A lid bridges the groove round the cornea.
    base[:, 2] = np.maximum(base[:, 2], _NEIGHBOURS @ base[:, 2])
    out = (base - ball.centre_mm.astype(np.float32)) * np.array([0.6, 0.9, 1], np.float32)
    out /= _length(out)
    out[:, :2] += (0.3 - 0.2 * closure) * _OUTWARD
    return base + out * (face.margin_mm * (0.5 + 0.4 * np.abs(UPNESS) + 0.1 * UPNESS))[:, None]


def _bed_mm(face: Face, x_mm: Field) -> Field:
    """The z of the tissue in both corners, where the opening is wider than the eyeball."""
    corner_mm = 2.2 - 0.85 * face.socket_mm
    return np.interp(x_mm, [-9, 6, face.inner_corner_x_mm], [-9.5, -8.2, corner_mm]).astype("f4")


def _bed(face: Face, contact: Field, upper_mm: Field, lower_mm: Field) -> Field:
    """That tissue, with the caruncle. Between the corners its rings shrink onto the lids."""
    (x, y, z), middle_mm = contact.T, (upper_mm + lower_mm) / 2
    share = _BED[:, None] * np.maximum(ramp(x, 6.5, 7.5), ramp(x, -8, -9))
    caruncle_mm = 0.9 * bell((x - face.inner_corner_x_mm + 2.2) / 1.5)
    floor_mm = _bed_mm(face, x) - 0.3 * np.abs(UPNESS) + caruncle_mm
    down = share * (2 - share) * ramp(upper_mm - lower_mm, 0, 0.6)  # shut lids leave it no room
    return np.dstack([x + 0 * share, y + (middle_mm - y) * share, z + (floor_mm - z) * down])


def _folds_mm(face: Face, away_mm: Field, pushed_mm: Field) -> Field:
    """The fold over the crease, which a closing lid pulls flat; the roll and bag under the eye."""
    past_mm = away_mm - away_mm[CREASE - LASH_LINE]
    upper, lower = ramp(UPNESS, 0.05, 0.6), ramp(UPNESS, -0.1, -0.8)
    fold_mm = max(face.fold_mm, 0) * upper * (1 + 0.1 * pushed_mm).clip(0.15, 1.3)
    over = ramp(past_mm, -0.05, 0.9) * bell(past_mm / 6) - 0.25 * bell(past_mm / 0.9)
    under = 0.7 * bell((past_mm - 3) / 2.6) - 0.2 * bell(past_mm / 0.8)
    roll = 0.35 * ramp(away_mm, 0, 0.9) * bell(away_mm / 3)
    return fold_mm * over + face.bag_mm * lower * under + roll


def _hood_mm(face: Face, away_mm: Field, y_mm: Field) -> Field:
    """How far the skin above the crease sags. It stops short of the lashes."""
    crease = CREASE - LASH_LINE
    past_mm = away_mm - away_mm[crease]
    room_mm = (y_mm[crease] - y_mm[0]).clip(0, away_mm[crease]) * ramp(UPNESS, 0, 0.5)
    return face.hood * room_mm * ramp(past_mm, 0, 0.8) * bell(past_mm / 6)


@lru_cache(8)
def at_rest(face: Face) -> tuple[Field, Field, Field]:
    """Each vertex's x and y, its distance from the lashes, and the lumps of the skin."""
    rng = eye_rng(face.seed, face.side, "lumps")
    x, upper, lower = _edges(face, _RESTING_HEIGHTS_MM, 0.0)
    edge = np.stack([x, np.where(_IS_UPPER, upper, lower)], -1)
    crease_mm = np.where(_IS_UPPER, face.crease_mm - 2.6, 0.8) * np.abs(UPNESS) + 2.6
    crease_mm = (crease_mm * (1 + 0.06 * noise(rng, (1, SPOKES), [(1, 9, 1)]))).astype(np.float32)
    inside = np.zeros((LASH_LINE, SPOKES), np.float32)
    away_mm = np.concatenate(
        [inside, _LID[:, None] * crease_mm, _PAST_CREASE_MM[:, None] + crease_mm]
    )
    if face.boundless:
        away_mm[-len(_BEYOND_MM) :] += _BEYOND_MM[:, None]
    out_mm = away_mm + np.interp(np.arange(RINGS), [0, LASH_LINE], [-1, 1])[:, None]
    lumps = noise(rng, (RINGS, SPOKES), [(5, 8, 1), (12, 20, 0.25)])
    rest_mm = (edge + _OUTWARD * out_mm[..., None]).astype(np.float32)
    furrows = noise(rng, (RINGS, SPOKES), [(RINGS, 7, 1), (RINGS, 18, 0.5)])
    furrows *= face.furrows_mm * ramp(away_mm, 0.5, 4) * bell(away_mm / 11)
    return rest_mm, away_mm, 0.22 * lumps * ramp(away_mm, 0, 14) + furrows


@cache
def _triangles(nasal: int) -> NDArray[np.int32]:
    index = np.arange(RINGS * SPOKES, dtype=np.int32).reshape(RINGS, SPOKES)
    after = np.roll(index, -1, axis=1)
    halves = (index[:-1], index[1:], after[1:]), (index[:-1], after[1:], after[:-1])
    triangles = np.stack([np.stack(half, -1) for half in halves], 2).reshape(-1, 3)
    return np.ascontiguousarray(triangles[:, ::nasal])


def _smooth_max(first: Field, second: Field, blend_mm: Field | np.float32) -> Field:
    return (first + second + np.sqrt(np.square(first - second) + blend_mm**2)) / 2


def _length(vectors: Field) -> Field:
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
