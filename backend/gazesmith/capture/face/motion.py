"""One face's sightings as gaze, lids and head, zeroed by a look into the lens."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter
from scipy.spatial.transform import Rotation

from gazesmith.capture.face.geometry import Geometry, geometry_of, head_angles_deg
from gazesmith.capture.face.lens import likeliest_look, named_look
from gazesmith.capture.face.lids import Lids, lids_of, opening_of
from gazesmith.capture.face.sighting import EYES_APART_MM, Sightings
from gazesmith.capture.face.steady import steadied
from gazesmith.core.errors import GazesmithError
from gazesmith.gaze.angles import head_rotation, to_angles, to_vector
from gazesmith.gaze.track import Array, Indices, Mask, interpolate, samples_in

# So much of the head's yaw, pitch and roll in the look is put down to the shape of the face.
HEAD_DOUBT_DEG = np.array([3.0, 12.0, 2.0])
HOLD_S, LEAST_SACCADE_DEG = 0.15, 0.8
VERGENCE_S = 0.5
VERGENCE_TRUST = 0.5
VERGENCE_DEG = (0.0, 20.0)
UP_GAIN, DOWN_GAIN = 1.15, 0.92  # the landmarks follow a raised iris more than a lowered one
LID_MM_PER_DEG = 0.2
ROUGH_DEG = 5.0
OPEN = 0.6


@dataclass(frozen=True)
class Motion:
    """In the gaze CSV's frames and signs, with the person's left eye first."""

    eyes_deg: Array  # (N, 2 eyes, 2)
    lids: Lids
    head_deg: Array  # (N, 3)
    note: str


def motion_of(seen: Sightings, time_s: Array, size_px: Array, lens_s: float | None) -> Motion:
    face = geometry_of(seen, time_s, size_px)
    opening = opening_of(face.gap_mm)
    is_open = (opening > OPEN).all(axis=1)
    if not is_open.any():
        raise GazesmithError("Both eyes are never seen open. Film with a clear view of them.")
    look, note = _look_into_lens(face, is_open, time_s, lens_s)
    sight_deg = face.sight_deg(face.rest_mm(look)) if len(look) else face.sight_deg()
    look = look if len(look) else np.flatnonzero(is_open)
    zero = _head_zero(face.head[look])
    head = face.head * zero.inv()

    pitch_deg = _in_head(head, sight_deg.mean(axis=1))[:, 1]
    droop_mm = np.median(face.upper_lid_mm[look], axis=0) - face.upper_lid_mm
    droop = droop_mm / np.median(face.gap_mm[look], axis=0)
    lids = lids_of(opening, droop, pitch_deg, seen["darkness"].astype(float), time_s)

    clear = is_open & ~lids.hidden.any(axis=1) & ~lids.looks_down
    clear = clear if clear.any() else is_open
    apart_deg = _bridged(sight_deg[:, 0] - sight_deg[:, 1], clear, time_s)
    both_deg = _in_head(head, _line_of_sight(sight_deg, apart_deg, lids.hidden, time_s))
    # Where the lashes hide the iris, the lid that rides on it tells how far down it is.
    down = lids.looks_down
    by_lid_deg = np.median(pitch_deg[look]) - droop_mm[down].mean(axis=1) / LID_MM_PER_DEG
    both_deg[down, 1] = np.minimum(both_deg[down, 1], by_lid_deg)
    both_deg[down] = steadied(both_deg[down], time_s[down], HOLD_S, ROUGH_DEG)
    both_deg[:, 1] *= np.where(both_deg[:, 1] > 0, UP_GAIN, DOWN_GAIN)
    vergence_deg = _vergence_deg(apart_deg[:, 0], face.distance_mm[look], time_s)
    eyes_deg = both_deg[:, None] + vergence_deg[:, None, None] * [[0.5, 0], [-0.5, 0]]
    in_room = face.place[look].mean().inv() * face.place * head
    return Motion(eyes_deg, lids, head_angles_deg(in_room), note)


def _look_into_lens(
    face: Geometry, is_open: Mask, time_s: Array, lens_s: float | None
) -> tuple[Indices, str]:
    rough_deg = steadied(face.sight_deg().mean(axis=1), time_s, HOLD_S, LEAST_SACCADE_DEG)
    if lens_s is None:
        return likeliest_look(rough_deg, is_open, time_s)
    look = named_look(rough_deg, is_open, time_s, lens_s)
    return look, f"The look at {lens_s:g} s is taken to be into the lens."


def _head_zero(in_look: Rotation) -> Rotation:
    usual_deg = np.median(head_angles_deg(in_look), axis=0)
    return head_rotation(usual_deg.clip(-HEAD_DOUBT_DEG, HEAD_DOUBT_DEG))


def _line_of_sight(sight_deg: Array, apart_deg: Array, hidden: Mask, time_s: Array) -> Array:
    """Of both eyes, or of the one that is open. It is steadied in the room, where a hold is still,
    so the eyes turn back by just as much as the head turns."""
    each_deg = sight_deg - apart_deg[:, None] * [[0.5], [-0.5]]
    alone = hidden[:, 0] != hidden[:, 1]
    both_deg = sight_deg.mean(axis=1)
    both_deg[alone] = each_deg[alone][~hidden[alone]]
    shown = ~hidden.all(axis=1) | hidden.all()
    steady_deg = steadied(both_deg[shown], time_s[shown], HOLD_S, LEAST_SACCADE_DEG)
    return interpolate(time_s, time_s[shown], steady_deg)


def _vergence_deg(apart_deg: Array, lens_mm: Array, time_s: Array) -> Array:
    """It is the small difference of two rough figures, so only its slow part is half believed."""
    at_lens_deg = np.degrees(EYES_APART_MM / np.median(lens_mm))
    slow_deg = median_filter(apart_deg, samples_in(VERGENCE_S, time_s) + 1, mode="nearest")
    slow_deg = steadied(slow_deg[:, None], time_s, VERGENCE_S, 10.0)[:, 0]
    return (at_lens_deg + VERGENCE_TRUST * slow_deg).clip(*VERGENCE_DEG)


def _bridged(values: Array, known: Mask, time_s: Array) -> Array:
    return interpolate(time_s, time_s[known], values[known])


def _in_head(head: Rotation, sight_deg: Array) -> Array:
    return to_angles(head.inv().apply(to_vector(sight_deg)))
