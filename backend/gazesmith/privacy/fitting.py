"""Posing the stranger's 3D eye, lids and lamps so that the camera sees what it saw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazesmith.capture.ellipses import rim, to_form
from gazesmith.capture.measurement import Ellipse, Measurement
from gazesmith.privacy.glints import Glint
from gazesmith.privacy.placement import PUPIL_MM, Placement, roll_of
from gazesmith.privacy.sighting import Sighting
from gazesmith_eye.anatomy import MIN_PUPIL_RADIUS_MM, Anatomy, Side, as_vector
from gazesmith_eye.face.surface import SPOKES, Face, Lids, Lifts
from gazesmith_eye.face.variety import draw_person
from gazesmith_eye.face.visibility import Lighting, Visibility, find_visible, project
from gazesmith_eye.pose import Array, Pose, angles_deg, eye_to_head
from gazesmith_eye.solver import solve
from gazesmith_eye.textures.iris import eye_rng
from gazesmith_eye.tracer import Light

_NUDGES = np.vstack([np.zeros(3), np.diag([0.1, 0.1, 0.01])])  # in degrees, and mm
_FURTHEST_DEG = 65.0
_RIM_RAD = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_CLEAR_MM = 0.6  # a real lid this far from the pupil says nothing of where the stranger's is
_LEEWAY = 3.0  # times a nearer lid's distance: how much further off the stranger's may be
_MOST_LIFT_MM = 5.0
_CORNEA_MM = 7.8  # its radius
_LAMP_OFF_AXIS_DEG = 7.0, 50.0  # nearer the lens it would light the pupil up


def fit_still(
    eye: Measurement, glints: Sequence[Glint], seed: int, side: Side = "right", colour: bool = False
) -> tuple[Visibility, Lighting]:
    """What `render` takes, for one picture of an open eye."""
    (face, anatomy), sighting = draw_person(seed, side), Sighting.of(eye, glints)
    placement = Placement.of(seed, anatomy, [sighting], roll_of(sighting.tilt))
    pose = fit_pose(anatomy, placement, sighting.pupil)
    lifts_mm = View.of(sighting, placement).lifts_mm(face, anatomy, pose, placement)
    lighting = light_like(seed, placement, lamps_behind(anatomy, pose, placement, glints), colour)
    return find_visible(face, anatomy, pose, placement.camera, lifts_mm, sighting.pupil), lighting


def fit_pose(anatomy: Anatomy, placement: Placement, pupil: Ellipse) -> Pose:
    """The turn and the pupil whose trace has this centre and area, by Newton's method."""
    camera = placement.camera
    centre_mm = np.array([0, 0, -13.3])
    on_ball = _normal_under(placement, pupil[:2], centre_mm, float(PUPIL_MM[2] - centre_mm[2]))
    guess = np.append(angles_deg(on_ball), pupil[2] / placement.px_per_mm / 1.13)
    least = -_FURTHEST_DEG, -_FURTHEST_DEG, MIN_PUPIL_RADIUS_MM
    most = _FURTHEST_DEG, _FURTHEST_DEG, anatomy.max_pupil_radius_mm - 0.02
    best = guess = guess.clip(least, most)
    for _ in range(6):
        traced = solve(anatomy, _pose(guess + _NUDGES), camera).pupil
        misses_px = _centre_and_size(traced) - _centre_and_size(pupil)
        if not np.isfinite(misses_px).all():  # edge-on
            break
        slopes = (misses_px[1:] - misses_px[0]).T / _NUDGES[1:].diagonal()
        best, step = guess, np.linalg.lstsq(slopes, misses_px[0], rcond=None)[0]
        guess = (guess - step.clip(-10, 10)).clip(least, most)
        if np.abs(misses_px[0]).max() < 0.02 * placement.px_per_mm:
            return _pose(guess)
    return _pose(best)


def _pose(numbers: Array) -> Pose:
    azimuth_deg, elevation_deg, radius_mm = numbers.T
    return Pose(azimuth_deg, elevation_deg, 0.0, radius_mm, 0.0).with_listing_torsion()


def _centre_and_size(ellipse: Array) -> Array:
    return np.concatenate([ellipse[..., :2], np.sqrt(ellipse[..., 2:3] * ellipse[..., 3:4])], -1)


@dataclass(frozen=True)
class View:
    """What the real lids left in view, and the stranger's must: the pupil and the glints."""

    points_px: Array  # (N, 2)
    clear_mm: Array  # (2,): from the pupil to the real upper and lower lid; 0 if they cover some

    @classmethod
    def of(cls, sighting: Sighting, placement: Placement, lids_px: Array | None = None) -> "View":
        lids_px = sighting.lids_px(placement.up_rad) if lids_px is None else lids_px
        up = _picture_axes(placement)[1]
        rim_px = rim(to_form(sighting.pupil), _RIM_RAD)[0]
        heights_px = (rim_px - sighting.pupil[:2]) @ up
        shown_px = heights_px.clip(-lids_px[1], lids_px[0])
        clear_px = lids_px - (shown_px.max(), -shown_px.min())
        points_px = [rim_px + np.outer(shown_px - heights_px, up)]
        for glint in sighting.glints:
            points_px.append(np.add((glint.x, glint.y), np.outer([-1, 1], glint.b * up)))
        return cls(np.vstack(points_px), clear_px.clip(0) / placement.px_per_mm)

    @classmethod
    def round(cls, pupil: Ellipse) -> "View":
        """The whole of a pupil."""
        return cls(rim(to_form(pupil), _RIM_RAD)[0], np.full(2, np.inf))

    def lifts_mm(self, face: Face, anatomy: Anatomy, pose: Pose, placement: Placement) -> Lifts:
        """The least change to the stranger's own lids that shows as much."""
        least_mm = np.minimum(self.clear_mm, _CLEAR_MM)
        most_mm = least_mm + _LEEWAY * self.clear_mm
        lifts_mm = np.zeros(2)
        for _ in range(4):
            lids = Lids(face, anatomy, pose, (lifts_mm[0], lifts_mm[1]))
            clear_mm = self._clearance_mm(lids, face.nasal, placement)
            short_mm = (least_mm - clear_mm.min(axis=1)).clip(0)
            # Only the pupil is ever to be covered, and never at a glint's cost.
            spare_mm = clear_mm[:, : len(_RIM_RAD)].min(axis=1) - most_mm
            spare_mm = np.minimum(spare_mm, clear_mm.min(axis=1) - least_mm).clip(0)
            wanted_mm = lifts_mm + 1.1 * (short_mm - spare_mm)
            if np.abs(wanted_mm - lifts_mm).max() < 0.03:
                break
            lifts_mm = wanted_mm.clip(-2 * _MOST_LIFT_MM, _MOST_LIFT_MM)
        return float(lifts_mm[0]), float(lifts_mm[1])

    def _clearance_mm(self, lids: Lids, nasal: int, placement: Placement) -> Array:
        """(2, N): how far each point is below the upper lid, and above the lower."""
        axes = _picture_axes(placement).T
        # From above or below, it is a lid's front edge that hides the eye.
        rings_mm = np.stack([lids.contact_mm, lids.lash_line_mm]) * (nasal, 1, 1)
        rings_px = project(placement.camera, rings_mm)[..., :2] @ axes
        x_px, y_px = (self.points_px @ axes).T

        def height_px(edge_px: Array) -> Array:
            return np.interp(x_px, *edge_px[edge_px[:, 0].argsort()].T)

        upper, lower = ([*map(height_px, half)] for half in np.split(rings_px, [SPOKES // 2], 1))
        return np.array([np.min(upper, 0) - y_px, y_px - np.max(lower, 0)]) / placement.px_per_mm


def _picture_axes(placement: Placement) -> Array:
    """Rows, in pixels: across the face, and up it."""
    cos, sin = np.cos(placement.up_rad), np.sin(placement.up_rad)
    return np.array([[sin, cos], [cos, -sin]])


def lamps_behind(
    anatomy: Anatomy, pose: Pose, placement: Placement, glints: Sequence[Glint]
) -> Array:
    """(N, 3): the way to the lamp that would make each glint, in the head frame."""
    rotation, apex_mm = eye_to_head(anatomy, pose)
    centre_mm, ways = apex_mm - _CORNEA_MM * rotation[:, 2], []
    for glint in glints:
        normal = _normal_under(placement, np.array([glint.x, glint.y]), centre_mm, _CORNEA_MM)
        to_camera = _unit(placement.camera.position_mm - centre_mm - _CORNEA_MM * normal)
        ways.append(2 * (normal @ to_camera) * normal - to_camera)
    return np.reshape(ways, (-1, 3))


def light_like(seed: int, placement: Placement, lamps: Array, colour: bool) -> Lighting:
    """One lamp, on the side of those. Its distance and beam, and the room, are the seed's."""
    rng = eye_rng(seed, None, "lamp")
    to_camera = _unit(np.array(placement.camera.position_mm))
    way = lamps.mean(axis=0) if len(lamps) else to_camera
    aside = way - (way @ to_camera) * to_camera + (0, 0.2 if colour else -0.02, 0)
    aside -= (aside @ to_camera) * to_camera
    off_rad = np.clip(
        np.arctan2(np.linalg.norm(aside), way @ to_camera), *np.radians(_LAMP_OFF_AXIS_DEG)
    )
    way = np.cos(off_rad) * to_camera + np.sin(off_rad) * _unit(aside)
    way = _unit(np.append(way[:2], max(way[2], 0.6)))  # in front of the face
    field_mm = max(placement.size_px) / placement.px_per_mm
    distance_mm = max(field_mm, 35) * (12 if colour else rng.uniform(1.2, 2.2))
    ambient = rng.uniform(0.35, 0.6) if colour else rng.uniform(0.02, 0.12)
    beam = 2.0 if colour else rng.uniform(4, 14)
    return Lighting((Light(as_vector(distance_mm * way)),), ambient, glints=False, beam=beam)


def _normal_under(
    placement: Placement, place_px: Array, centre_mm: Array, radius_mm: float
) -> Array:
    """Where a pixel's ray meets a ball, or else near where it passes."""
    ray = _unit(placement.camera.rays @ (*place_px, 1))
    start = (placement.camera.position_mm - centre_mm) / radius_mm
    nearest = start - (start @ ray) * ray
    return _unit(nearest - np.sqrt(max(1 - nearest @ nearest, 0.1)) * ray)


def _unit(vector: Array) -> Array:
    return vector / (np.linalg.norm(vector) + 1e-12)
