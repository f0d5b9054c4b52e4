"""Share the eye line between Look At and the animator's keys. Nothing here needs Blender.

The keys have the eyes from a control's first key to its last, except where they leave them at rest.
"""

import numpy as np
from numpy.typing import NDArray

from ..protocol.performance import Array
from ..rig import geometry
from ..rig.geometry import Mask
from ..rig.model import Samples

_HOME_DEG = 3.0  # a look target is seldom parked dead ahead
_AWAY_DEG = 1.0  # from rest
_SHORTEST_REST_S = 0.4  # less is a pause between two glances
_STAY_S = 0.5  # on a look that no key holds
_STILL_DEG_S = 0.5
_ARRIVED_DEG_S = 5.0
_QUICK_S, _QUICK_DEG_S = 0.5, 15.0  # a move that is either is one shift, and not pursuit
_HALFWAY = 0.45  # an even ease is at 0.5 on a frame, where rounding would decide
_NEAREST_SEPARATIONS = 3.0  # as the backend converges
_NOTED_DEG = 2.0


def eye_line(
    samples: Samples, key_spans: list[tuple[float, float]], fps: float, reach_deg: Array
) -> tuple[Array, Mask]:
    """Both eyes' directions (N, 2, 2) on whole frames, and where they are the animator's."""
    own_deg = samples.eyes_deg[..., :2]
    gaze_deg = own_deg.mean(axis=1)
    in_world = _in_world(gaze_deg, samples.head_wxyz)
    arrivals = samples.frames[1:][~(_is_still(gaze_deg, fps) | _is_still(in_world, fps))]
    keyed = np.zeros(len(gaze_deg), bool)
    for first, last in key_spans:
        arrived = arrivals[arrivals <= np.ceil(last)].max(initial=first)
        end = max(last + 1, arrived + _STAY_S * fps)
        keyed |= (samples.frames >= first - 1) & (samples.frames <= end)

    away_deg = _from_rest_deg(gaze_deg, in_world, fps)
    resting = np.zeros_like(keyed)
    for start, stop in geometry.runs(away_deg < _AWAY_DEG):
        lasts = stop - start >= _SHORTEST_REST_S * fps or start == 0 or stop == len(keyed)
        resting[start:stop] = lasts and np.median(away_deg[start:stop]) < _AWAY_DEG / 3
    keyed &= ~resting

    shown = np.arange(len(keyed))
    for way in (slice(None), slice(None, None, -1)):
        _cut_to_arrivals(keyed[way], shown[way], resting[way], away_deg[way], fps)
    rest_deg = own_deg if samples.partner_deg is None else _contact_deg(samples, reach_deg)
    return np.where(keyed[:, None, None], own_deg[shown], rest_deg), keyed


def short_deg(face_deg: Array, reach_deg: Array) -> Array:
    """How far out of reach a face's eyes are on each frame."""
    eyes_deg = face_deg[:, :2]
    return geometry.length(eyes_deg - eyes_deg.clip(*reach_deg[:, :, None])).mean(axis=1)


def out_of_reach(name: str, short_deg: Array, frames: Array, head_helps: bool) -> list[str]:
    """A note for the user, if the eyes cannot turn as far as they are asked to."""
    runs = geometry.runs(short_deg > _NOTED_DEG)
    if not len(runs):
        return []
    spans = [f"{frames[start]:.0f} to {frames[stop - 1]:.0f}" for start, stop in runs]
    listed = ", ".join(spans[:3]) + " and more" * (len(spans) > 3)
    cure = "Turn the body that way" if head_helps else "Raise Head, or turn the head that way"
    return [
        f'"{name}" is beyond the reach of the eyes on frames {listed}. '
        f"They stop at their limit, up to {short_deg.max():.0f}° short. {cure}."
    ]


def _from_rest_deg(gaze_deg: Array, in_world: Array, fps: float) -> Array:
    """How far the eyes are from rest, which is ahead in the head, or ahead as the shot began."""
    # Of the looks that are held, the nearest to straight ahead stands for it.
    held_deg = gaze_deg[1:][_is_still(gaze_deg, fps)]
    nearest = np.append(geometry.length(held_deg), _HOME_DEG).argmin()
    away_deg = geometry.length(gaze_deg - np.vstack([held_deg, np.zeros(2)])[nearest])
    from_home_deg = np.full(len(gaze_deg), np.inf)
    if geometry.length(gaze_deg[0]) < _HOME_DEG:
        from_home_deg = geometry.length(in_world - in_world[0])

    # Eyes come to rest also when the head turns after them, and then the glance goes on.
    since = 0
    for start, stop in geometry.runs(away_deg < _AWAY_DEG):
        if start:
            peak = since + int(away_deg[since:start].argmax())
            on_glance = geometry.length(in_world[start:stop] - in_world[peak]) < away_deg[peak] / 2
            on_glance &= from_home_deg[start:stop] > _HOME_DEG
            away_deg[start:stop][on_glance] = away_deg[peak]
        since = stop
    return np.minimum(away_deg, from_home_deg)


def _in_world(gaze_deg: Array, head_wxyz: Array) -> Array:
    """Lines of sight (N, 3), of such a length that small distances between them are degrees."""
    in_head = geometry.fick_rotation(np.pad(gaze_deg, ((0, 0), (0, 1))))
    return np.degrees((geometry.rotation(geometry.rotation_vector(head_wxyz)) @ in_head)[..., 1])


def _is_still(gaze_deg: Array, fps: float) -> Mask:
    return geometry.length(np.diff(gaze_deg, axis=0)) * fps < _STILL_DEG_S


def _cut_to_arrivals(
    keyed: Mask, shown: NDArray[np.intp], resting: Mask, away_deg: Array, fps: float
) -> None:
    """In place, turn each quick move from rest into a step at its middle.

    The eyes then go from the partner straight to the glance, and not by way of rest.
    """
    for start, stop in geometry.runs(keyed):
        if start == 0 or not resting[start - 1]:
            continue
        paces_deg_s = np.append(np.diff(away_deg[start:stop]) * fps, 0)
        there = start + int(np.argmax(paces_deg_s < _ARRIVED_DEG_S))
        if (there - start) / fps <= max(_QUICK_S, away_deg[there] / _QUICK_DEG_S):
            keyed[start:there] = away_deg[start:there] > _HALFWAY * away_deg[there]
            shown[start:there] = shown[there]


def _contact_deg(samples: Samples, reach_deg: Array) -> Array:
    """Both eyes on the partner's."""
    assert samples.partner_deg is not None
    assert samples.distance is not None
    line_deg = samples.partner_deg[:, :2].mean(axis=1).clip(*reach_deg)
    separations = np.maximum(samples.distance / samples.eye_separation, _NEAREST_SEPARATIONS)
    inward_deg = np.degrees(np.arctan(np.cos(np.radians(line_deg[:, 0])) / 2 / separations))
    return line_deg[:, None] + np.multiply.outer(inward_deg, [[1, 0], [-1, 0]])
