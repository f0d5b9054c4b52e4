"""Which way up the frames are, and which eye each one shows."""

from collections.abc import Sequence

import cv2
import numpy as np

from gazesmith.capture.orientation import upright_odds
from gazesmith.capture.segmenter import to_grey
from gazesmith.dataset.like.room import off_centre
from gazesmith.dataset.like.samples import Sample
from gazesmith.media.filters import Mask, Plane, blur, distance_px, resize
from gazesmith.privacy.placement import roll_of
from gazesmith.privacy.sighting import middle_and_tilt
from gazesmith_eye.pose import Array

_UPRIGHT_ODDS = 1.2  # the log odds that a camera is the right way up
_RADIUS_PX, _VIEW_PX = 36, (224, 160)  # the iris, in the upright view in which cues are read
# Of each cue, after a logistic regression on made pictures and the training people.
_WEIGHTS = np.array([20, -2.7, -1.5, -2.2, 2.0])
_ROOM_ODDS = 2.0  # that the room shows past the temple, and not past the nose
_THUMBNAIL_PX = 24, 24
_ALIKE = 0.25  # a correlation, over which two frames are taken for one camera's
_SURE = 2.0  # log odds
_FEWEST_OF_A_SIDE = 0.15  # of the frames: fewer are taken for mistakes


def find_roll_rad(samples: Sequence[Sample], near_rad: float | None = None) -> float:
    """Roughly how far the face is turned anticlockwise in the picture.

    `near_rad` settles which way is up, of which the lids are often unsure.
    """
    tilts = [middle_and_tilt(each.eye.opening, each.iris[2])[1] for each in samples]
    roll_rad = roll_of(complex(np.mean(tilts)))
    if near_rad is not None:
        return roll_rad + np.pi * bool(np.cos(roll_rad - near_rad) < 0)
    odds = np.mean([upright_odds(each.picture, each.eye, roll_rad + np.pi / 2) for each in samples])
    return roll_rad + np.pi * bool(odds + _UPRIGHT_ODDS * np.cos(roll_rad) < 0)


def find_right_eyes(
    samples: Sequence[Sample], rooms: Sequence[Mask], near_rad: float | None = None
) -> Array:
    """For each frame, the log odds that it shows a right eye.

    One frame's anatomy is a weak witness. So frames that are lit and framed alike vote together,
    and those that are each other's mirror image vote against each other.
    """
    lopsided = np.array([_lopsidedness(each) for each in samples])
    likeness = lopsided @ lopsided.T
    signs = np.where(np.linalg.eigh(likeness)[1][:, -1] < 0, -1, 1)
    if near_rad is not None and signs.sum() < 0:  # most are mirrored next
        near_rad = -near_rad
    roll_rad = find_roll_rad(as_one_side(samples, signs > 0), near_rad)
    odds = np.array(
        [
            _WEIGHTS @ cues(each, sign * roll_rad) + _ROOM_ODDS * _leftness(room, sign * roll_rad)
            for each, room, sign in zip(samples, rooms, signs, strict=True)
        ]
    )
    votes = np.sign(likeness) * (np.abs(likeness) - _ALIKE).clip(0)
    odds = votes @ odds.clip(-3, 3) / np.sqrt(np.abs(votes).sum(axis=1) + 1e-9)
    if min(np.sum(odds > _SURE), np.sum(odds < -_SURE)) < max(_FEWEST_OF_A_SIDE * len(odds), 2):
        return np.full_like(odds, odds.mean())
    return odds


def as_one_side(samples: Sequence[Sample], kept: Sequence[bool] | Mask) -> list[Sample]:
    """With the others mirrored."""
    return [each if keep else each.mirrored() for each, keep in zip(samples, kept, strict=True)]


def cues(sample: Sample, roll_rad: float) -> Array:
    """Each changes sign in a mirror. Lashes crowd toward the temple, and lean that way."""
    levels, opening, seen = _upright(sample, roll_rad)
    y, x = np.indices(opening.shape, np.float32)
    x, y = x - (_VIEW_PX[0] - 1) / 2, y - (_VIEW_PX[1] - 1) / 2
    heights = opening.sum(axis=0) + 1e-6
    along = x[0] / np.sqrt(np.average(x[0] ** 2, weights=heights))
    middles = (opening * y).sum(axis=0) / heights / _RADIUS_PX
    bend = np.polyfit(along, middles, 3, w=np.sqrt(heights.clip(0, 6)))
    is_whole = seen[cv2.dilate(opening, np.ones((1, 5))) > 0.5].all()
    is_above = y < _RADIUS_PX * bend[2] * along

    away = distance_px(opening > 0.5) / _RADIUS_PX
    lids = seen & (away > 0.1) & (away < 1)
    # Thin, dark and roughly upright, as folds of the skin are not.
    lashes = np.asarray(cv2.morphologyEx(levels, cv2.MORPH_BLACKHAT, np.ones((1, 5))), np.float32)
    down, across = np.gradient(blur(lashes, 0.7))

    def crowding(lid: Mask) -> float:
        right, left = (lashes[lid & (side * along > 0.4)] for side in (1, -1))
        if min(right.size, left.size) < _RADIUS_PX:
            return 0.0
        return float(np.log((right.mean() + 1e-3) / (left.mean() + 1e-3)).clip(-1, 1))

    def lean(lid: Mask) -> float:
        return float((across * down)[lid].sum() / (np.square(across[lid]).sum() + 1e-4))

    corners = is_whole * np.clip(bend[0], -0.05, 0.05)  # the inner one dips
    halves = lids & is_above, lids & ~is_above
    return np.array([corners, *map(crowding, halves), *map(lean, halves)])


def _leftness(room: Mask, roll_rad: float) -> float:
    """From 1, if it is to the left of an upright face, as a right eye's temple is, to -1."""
    if not room.any():
        return 0.0
    down, across = off_centre(room)
    return float(-np.cos(np.arctan2(-down, across) - roll_rad))


def _upright(sample: Sample, roll_rad: float) -> tuple[Plane, Plane, Mask]:
    """The logarithm of the levels, the opening, and what is in the frame, about the opening."""
    zoom = _RADIUS_PX / sample.iris[2]
    size_px = round(zoom * sample.size_px[0]), round(zoom * sample.size_px[1])
    middle_px = zoom * middle_and_tilt(sample.eye.opening, sample.iris[2])[0]
    turn = cv2.getRotationMatrix2D(middle_px.tolist(), -np.degrees(roll_rad), 1).astype(float)
    turn[:, 2] += np.subtract(_VIEW_PX, 1) / 2 - middle_px
    grey = to_grey(sample.picture).astype(np.float32)
    levels, opening, seen = (
        np.asarray(cv2.warpAffine(resize(plane, size_px), turn, _VIEW_PX), np.float32)
        for plane in (grey, sample.eye.opening, np.ones_like(grey))
    )
    return blur(np.log(levels + 10), 0.6), opening, cv2.erode(seen, np.ones((7, 7))) > 0.99


def _lopsidedness(sample: Sample) -> Array:
    """What a mirror changes in the frame's light and in the eye's place, as a unit vector."""
    levels = np.log(resize(to_grey(sample.picture), _THUMBNAIL_PX) + np.float32(10))
    planes = blur(levels, 1), blur(resize(sample.eye.opening, _THUMBNAIL_PX), 1)
    change = np.ravel([plane - plane[:, ::-1] for plane in planes])
    return change / (np.linalg.norm(change) + 1e-9)
