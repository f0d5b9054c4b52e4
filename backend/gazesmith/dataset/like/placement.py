"""Where the camera is: move it until imaginary eyes have, on average, the samples' outlines.

The outlines are reduced to a dozen averages. How far the lids open is not among them.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.stats import trim_mean

from gazesmith.capture.ellipses import to_form
from gazesmith.capture.measurement import Ellipse
from gazesmith.core.progress import Progress
from gazesmith.dataset.items import plan_item
from gazesmith.dataset.like.draft import NO_SLIPPAGE, Draft, beyond, deviation, rounded, span_of
from gazesmith.dataset.like.samples import Sample
from gazesmith.dataset.like.sides import find_roll_rad
from gazesmith.dataset.moments import pose_of
from gazesmith.dataset.renderers import visibility_of
from gazesmith.media.filters import Mask, Plane, resize
from gazesmith_eye.fields import centres
from gazesmith_eye.pose import Array, eye_to_head

# What is sought. `nearness` is 40 mm over the distance; `scale` is a logarithm.
_AZIMUTH, _ELEVATION, _ROLL, _NEARNESS, _SCALE, _RIGHT, _UP, _GAZE_X, _GAZE_Y = range(9)
_DOUBTS = np.array([30, 30, 30, 0.45, 1, 30, 30, 6, 5])  # before the frames are seen
_NUDGES = np.array([6, 6, 4, 0.2, 0.1, 1.5, 1.5, 6, 6])
_LOWEST = np.array([-60, -55, -np.inf, 0.06, -np.inf, -40, -40, -15, -12])
_HIGHEST = np.array([55, 40, np.inf, 2.0, np.inf, 40, 40, 15, 12])
# What is compared, and by how much each may differ between faces, or between a face and our model.
_IRIS_AT, _SIZE, _SQUASH, _AXIS, _MIDDLE, _TILT, _LENGTH, _ARCH, _ROOM = (
    slice(0, 2), 2, slice(3, 5), slice(5, 7), slice(7, 9), 9, 10, 11, slice(12, 14),
)  # fmt: skip
_LEEWAY = np.array(
    [0.004, 0.004, 0.01, 0.02, 0.02, 0.07, 0.07, 0.1, 0.12, 0.02, 0.07, 0.035, 0.008, 0.008]
)
_ROUNDS = 6
_TRIAL_PX_PER_MM = 4.0
_GAZES = np.array(list(product(np.linspace(0.1, 0.9, 5), repeat=2)))  # shares of their spans
_FEW = slice(2, None, 4)  # of those, which are enough to tell a slope
_PUPIL_DEPTH_MM = 3.5
_PUPIL_ZOOM = 1.13  # the cornea's


def fit_placement(
    draft: Draft,
    samples: Sequence[Sample],
    rooms: Sequence[Mask],
    progress: Progress,
) -> Draft:
    """`rooms` are where each sample sees past the face."""
    roll_rad = find_roll_rad(samples, draft.given_roll_rad(draft.nasal))
    real = np.array(
        [
            _outline(each.eye.opening, room, each.pupil, each.iris, each.axis, roll_rad)
            for each, room in zip(samples, rooms, strict=True)
        ]
    )
    real = real[np.isfinite(real).all(axis=1)]
    draft, half_deg = _with_ranges(draft, samples, real)
    wanted, squash = trim_mean(real, 0.15), samples[0].squash
    px_per_mm = float(np.median([each.px_per_mm for each in samples]))
    zoom = min(_TRIAL_PX_PER_MM / px_per_mm, 1)

    def outlines(state: Array, which: slice = slice(None)) -> Array:
        return _made_outlines(_placed(draft, state, half_deg, squash), zoom, which, roll_rad)

    expected = _expectation(draft, px_per_mm, roll_rad)
    state = _first_guess(expected, wanted, draft, px_per_mm)
    for done in range(_ROUNDS):
        made = outlines(state)
        if done % 2 == 0:
            nudged = [outlines(state + nudge, _FEW) - made[_FEW] for nudge in np.diag(_NUDGES)]
            slopes = np.transpose([_mean(each) for each in nudged]) / _NUDGES
        state = _stepped(state, slopes, _mean(wanted - made), expected)
        progress((done + 1) / _ROUNDS)
    made = made[np.isfinite(made).all(axis=1)]
    return _with_slippage(_placed(draft, state, half_deg, squash), real, made, px_per_mm)


def _stepped(state: Array, slopes: Array, misses: Array, expected: Array) -> Array:
    """A Gauss-Newton step, held toward what was expected."""
    rows = np.vstack([slopes / _LEEWAY[:, None], np.diag(1 / _DOUBTS)])
    step = np.linalg.lstsq(rows, np.r_[misses / _LEEWAY, (expected - state) / _DOUBTS], None)[0]
    step /= max(np.abs(step / _NUDGES).max() / 4, 1)
    return np.asarray((state + step).clip(_LOWEST, _HIGHEST))


def _mean(outlines: Array) -> Array:
    """Of those whose eye was in view."""
    kept = outlines[np.isfinite(outlines).all(axis=1)]
    return np.asarray(kept.sum(axis=0) / max(len(kept), 1))


def _outline(
    opening: Plane, room: Mask, pupil: Ellipse, iris: Ellipse, axis: Array, roll_rad: float
) -> Array:
    """The numbers that are compared, along and across the face. Lengths are in iris radii."""
    height, width = opening.shape
    cos, sin = np.cos(roll_rad), np.sin(roll_rad)
    level = np.array([[cos, -sin], [sin, cos]])
    step = max(int(iris[2] / 20), 1)
    small = resize(opening, (width // step, height // step))
    rows, columns = np.nonzero(small > 0.5)
    if len(rows) < 16 or not np.isfinite([pupil, iris]).all():
        return np.full(len(_LEEWAY), np.nan)
    points = (np.c_[columns, rows] + 0.5) * (width, height) / small.shape[::-1] - 0.5
    points = (points - iris[:2]) @ level.T / iris[2]
    middle = points.mean(axis=0)
    along, across = (points - middle).T
    arch, tilt, _ = np.polyfit(along, across, 2)
    forms = to_form(np.array([pupil, iris]))
    squash = (forms[:, 3:] / forms[:, 2:3]).mean(axis=0) @ (level @ level).T
    place = level @ (iris[:2] + 0.5 - (width / 2, height / 2)) / width
    size, length = np.log(iris[2] / width), np.log(along.std())
    # The share of the picture that the room takes beside the brow, and beside the cheek.
    below = (cos * centres(room.shape[0])[:, None] + sin * centres(room.shape[1])) > (cos + sin) / 2
    beside = [np.mean(room & half) for half in (~below, below)]
    return np.r_[place, size, squash, level @ axis, middle, tilt, length, arch, beside]


def _made_outlines(draft: Draft, zoom: float, which: slice, roll_rad: float) -> Array:
    """Of another person at each gaze of a grid, in a device that fits them exactly."""
    config = replace(draft.trial(len(_GAZES), zoom), slippage=NO_SLIPPAGE)
    low, high = np.transpose([config.gaze.x_deg, config.gaze.y_deg])
    outlines = []
    for index in range(len(_GAZES))[which]:
        item = plan_item(config, index)
        moment = replace(item.moment, gaze_deg=tuple(low + (high - low) * _GAZES[index]))
        setup = replace(item.setup, pose=pose_of(item.setup.anatomy, moment), lights=())
        features, visible = setup.features(), visibility_of(setup)
        opening = (visible.labels > 0).astype(np.float32)
        room = visible.room & (config.faces.extent == "head")
        rotation, apex_mm = eye_to_head(setup.anatomy, setup.pose)
        axis = picture_axes(setup.camera.axes, apex_mm - setup.camera.position_mm) @ rotation[:, 2]
        outlines.append(_outline(opening, room, features.pupil, features.iris, axis[:2], roll_rad))
    return np.array(outlines)


def picture_axes(camera_axes: Array, line_of_sight: Array) -> Array:
    """The camera's axes, had it been turned to look along this line."""
    forward = line_of_sight / np.linalg.norm(line_of_sight)
    right = np.cross(camera_axes[1], forward)
    right /= np.linalg.norm(right)
    return np.array([right, np.cross(forward, right), forward])


def _expectation(draft: Draft, px_per_mm: float, roll_rad: float) -> Array:
    """What is likely before the outlines are compared."""
    expected = np.zeros(len(_DOUBTS))
    expected[_ROLL] = (np.degrees(roll_rad) - draft.turn_deg) * draft.nasal
    expected[_NEARNESS] = 0.1 if draft.config.spectrum == "colour" else 0.8
    expected[_SCALE] = np.log(px_per_mm)
    return expected


def _first_guess(expected: Array, wanted: Array, draft: Draft, px_per_mm: float) -> Array:
    """Eyes look ahead on the whole, so their mean axis tells where the camera is."""
    state, nasal = expected.copy(), draft.nasal
    state[[_AZIMUTH, _ELEVATION]] = np.degrees(np.arcsin(wanted[_AXIS])) * (-nasal, 1)
    off_centre_mm = wanted[_IRIS_AT] * draft.config.camera.size_px[0] / px_per_mm
    state[[_RIGHT, _UP]] = off_centre_mm * (-nasal, 1)
    return state.clip(_LOWEST, _HIGHEST)


def _placed(draft: Draft, state: Array, half_deg: Array, squash: tuple[float, float]) -> Draft:
    """With the camera and the gaze that these numbers stand for."""
    azimuth, elevation = np.radians(state[[_AZIMUTH, _ELEVATION]])
    out = np.array([np.sin(azimuth), np.tan(elevation), np.cos(azimuth)]) * np.cos(elevation)
    right = np.array([np.cos(azimuth), 0, -np.sin(azimuth)])
    px_per_mm, distance_mm = np.exp(state[_SCALE]), 40 / state[_NEARNESS]
    if draft.gives_lens:
        distance_mm = float(np.clip(max(draft.config.camera.focal_px) / px_per_mm, 15, 9000))
    pupil_mm = np.array([0, 0, -_PUPIL_DEPTH_MM])
    position_mm = pupil_mm + distance_mm * out
    position_mm[2] = max(position_mm[2], 10)
    if draft.gives("camera", "position_mm"):
        position_mm = np.array(draft.config.camera.position_mm)
    distance_mm = np.linalg.norm(position_mm - pupil_mm)
    target_mm = pupil_mm + state[_RIGHT] * right + state[_UP] * np.cross(out, right)
    # Any point of the camera's axis will do, and this one is as deep as the pupil.
    way = target_mm - position_mm
    target_mm = position_mm + way * (pupil_mm[2] - position_mm[2]) / min(way[2], -1)
    camera = {
        "focal_px": rounded(np.multiply(px_per_mm * distance_mm, squash).clip(10, 1e6), 4),
        "position_mm": position_mm.round(1).tolist(),
        "target_mm": target_mm.round(1).tolist(),
        "roll_deg": round((state[_ROLL].item() + 180) % 360 - 180, 1),
    }
    x_deg, y_deg = (state[[_GAZE_X, _GAZE_Y], None] + np.outer(half_deg, (-1, 1))).round().tolist()
    return draft.with_fitted(camera=camera, gaze={"x_deg": x_deg, "y_deg": y_deg})


def _with_ranges(draft: Draft, samples: Sequence[Sample], real: Array) -> tuple[Draft, Array]:
    """With the pupils' sizes, and half the range of gaze. Neither is too little to train on."""
    turns_deg = deviation(np.degrees(np.arcsin(real[:, _AXIS])))
    half_deg = (1.6 * turns_deg).clip((15, 10), (32, 22))
    pupils_mm = [2 * each.pupil[2] / each.px_per_mm / _PUPIL_ZOOM for each in samples]
    pupil_mm = (2 * np.array(span_of(pupils_mm, 1.5, (1.5, 8)))).round() / 2
    return draft.with_fitted(gaze={"pupil_mm": pupil_mm.tolist()}), half_deg


def _with_slippage(draft: Draft, real: Array, made: Array, px_per_mm: float) -> Draft:
    """What varies more than faces and gaze explain. One sitting shows none, so there is a least."""
    width_mm = draft.config.camera.size_px[0] / px_per_mm

    def spread(outlines: Array) -> Array:
        middles = outlines[:, _IRIS_AT] + outlines[:, _MIDDLE] * np.exp(outlines[:, [_SIZE]])
        tilts_deg = np.degrees(np.arctan(outlines[:, _TILT]))
        return deviation(np.c_[middles * width_mm, outlines[:, _SIZE], tilts_deg])

    extra = beyond(spread(real), spread(made) if len(made) else 0)
    x_mm, y_mm, reach, roll_deg = extra.clip((1, 1, 0.04, 2.5), (6, 6, 0.25, 15))
    slippage = {
        "fit_mm": rounded([x_mm, y_mm, 1], 2),
        "fit_deg": 0.5,
        "orbit_deg": rounded([min(roll_deg + 1, 8), min(roll_deg + 1, 8), roll_deg], 2),
        "reach": rounded(reach, 2),
    }
    return draft.with_fitted(slippage=slippage)
