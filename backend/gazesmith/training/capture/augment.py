"""What the segmenter learns from: a labelled eye as some other camera might have seen it, or none.

The pictures with no eye often hold the dark discs that a pupil finder falls for.
"""

import string
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from gazesmith.capture.ellipses import outside_px, transform
from gazesmith.capture.measurement import State
from gazesmith.capture.segmenter import CELL_PX, standardize
from gazesmith.media.filters import Plane, blur, distance_px, resize
from gazesmith.media.pictures import Picture
from gazesmith.training.capture.labelled_eyes import LabelledEye, shrunk
from gazesmith_eye.pose import Array

UNSURE = -100  # the class that torch's cross-entropy skips
_OPEN, _CLOSED, _NO_EYE = (list(State).index(s) for s in (State.open, State.closed, State.no_eye))
_SOFTNESS_PX = 0.6  # of the targets' edges, which is how a cell tells where an edge lies in it
_HIDDEN_WEIGHT = 0.2
_BURNT_SHARE = 0.6


class Crop(NamedTuple):
    picture: Plane  # (H, W)
    targets: Plane  # (3, H / 2, W / 2): opening, iris, pupil
    weights: Plane
    state: int


def eye_crop(random: np.random.Generator, eye: LabelledEye, shape: tuple[int, int]) -> Crop:
    picture, opening, forms = _warp_at_random(random, eye, shape)
    targets = np.zeros((3, shape[0] // CELL_PX, shape[1] // CELL_PX), np.float32)
    weights = np.ones_like(targets)
    soft = blur(opening, 1.3 * _SOFTNESS_PX)
    targets[0] = resize(soft, targets.shape[:0:-1])
    if np.isnan(forms).any():
        return Crop(_camera_effects(random, picture), targets, _HIDDEN_WEIGHT * weights, _CLOSED)

    y, x = ((np.arange(side, dtype=np.float32) + 0.5) * CELL_PX - 0.5 for side in targets.shape[1:])
    targets[2], targets[1] = (_disc(form, x, y, _SOFTNESS_PX) for form in forms)
    area = np.pi * (forms[0, 2] ** 2 - forms[0, 3:] @ forms[0, 3:]) / CELL_PX**2
    shown = (targets[0] * targets[2]).sum() / area
    # Where a disc lies under the lids can be told only if enough of the eye shows.
    weights[1:] = np.maximum(targets[0], _HIDDEN_WEIGHT * np.where(shown > 0.1, 1, 1 - targets[1]))
    if not eye.has_sclera:
        weights[0] = targets[1] ** 4
        weights[1:] = 0.7
    state = _OPEN if shown > 0.22 else _CLOSED if shown < 0.06 else UNSURE
    picture = _restyle(random, picture, opening, forms)
    if eye.has_sclera:
        picture = _restyle_lids(random, picture, opening, float(forms[1, 2]))
    picture = _camera_effects(random, picture)
    # With little left but its pupil, it would teach that any dark disc is an eye.
    if np.mean(picture > picture.max() - 0.1) > _BURNT_SHARE:
        weights, state = _HIDDEN_WEIGHT * weights, UNSURE
    return Crop(picture, targets, weights, state)


def empty_crop(random: np.random.Generator, eye: LabelledEye, shape: tuple[int, int]) -> Crop:
    """Clutter, or the skin and brow of a labelled eye."""
    skin = _skin(random, eye, shape) if random.random() < 0.3 else None
    if skin is not None:
        picture = skin if random.random() < 0.5 else draw_clutter(random, shape, skin)
    else:
        draw = (_draw_scene, draw_clutter, _draw_spots)[random.choice(3, p=[0.5, 0.25, 0.25])]
        picture = draw(random, shape)
    targets = np.zeros((3, shape[0] // CELL_PX, shape[1] // CELL_PX), np.float32)
    return Crop(_camera_effects(random, picture), targets, np.full_like(targets, 0.5), _NO_EYE)


def _skin(random: np.random.Generator, eye: LabelledEye, shape: tuple[int, int]) -> Plane | None:
    rows = np.flatnonzero(eye.opening.any(axis=1))
    if not rows.size:
        return None
    radius = int(eye.forms[1, 2])
    above = eye.picture[: max(rows[0] - 3 * radius // 2, 0)]
    part = max(eye.picture[rows[-1] + radius :], above, key=len)
    if len(part) < 24:
        return None
    width = min(int(len(part) * random.uniform(1.2, 2.5)), part.shape[1])
    start = random.integers(part.shape[1] - width + 1)
    part = _grey(random, part[:, start : start + width])
    return resize(part, shape[::-1], cv2.INTER_LINEAR).astype(np.float32)


def _grey(random: np.random.Generator, picture: Picture) -> Picture:
    if picture.ndim == 2:
        return picture
    return np.asarray(cv2.transform(picture, random.dirichlet([2.5, 1.2, 0.5])[None]), np.uint8)


def _warp_at_random(
    random: np.random.Generator, eye: LabelledEye, shape: tuple[int, int]
) -> tuple[Plane, Plane, Array]:
    """Scale, stretch, slant, mirror, roll and place it."""
    size = np.array(shape[::-1])
    known = not np.isnan(eye.forms).any()
    if known:
        # Most are near the size to which the close-up zooms; the rest are as first seen.
        log_radius = random.normal(3.2, 0.2) if random.random() < 0.65 else random.uniform(1.8, 4)
        zoom = min(np.exp(log_radius) / eye.forms[1, 2], 1.8)
    else:
        zoom = random.uniform(0.9, 1.3) * size.max() / max(eye.opening.shape)
    eye = shrunk(replace(eye, picture=_grey(random, eye.picture)), min(zoom, 1))
    roll = random.normal(0, 0.2) if random.random() < 0.88 else random.uniform(-np.pi, np.pi)
    cos, sin = np.cos(roll), np.sin(roll)
    stretch = np.eye(2) + random.normal(0, 0.075, (2, 2))
    linear = max(zoom, 1) * np.array([[cos, -sin], [sin, cos]]) @ stretch
    linear[:, 0] *= random.choice([-1, 1])
    anchor = eye.forms[0, :2] if known else np.array(eye.opening.shape[::-1]) / 2
    if known and eye.opening.any():  # a close-up holds the whole opening
        left, top, width, height = cv2.boundingRect(eye.opening)
        anchor = anchor + random.uniform(0.3, 1) * ((left + width / 2, top + height / 2) - anchor)
    wander = (0.09 if random.random() < 0.75 else 0.25) if known else 0.05
    place = size * random.normal(0.5, wander, 2).clip(0, 1)
    # A camera close beside the eye sees one corner much larger than the other.
    slant = random.normal(0, 0.06, 2) / max(eye.forms[1, 2] if known else size.max(), 1)
    about = np.eye(3)
    about[:2, :2], about[2, :2] = linear, slant * (random.random() < 0.5)
    matrix = _shift(place) @ about @ _shift(-anchor)

    def warp(image: Picture, kind: int, border: int) -> Plane:
        warped = cv2.warpPerspective(image, matrix, shape[::-1], flags=kind, borderMode=border)
        return warped.astype(np.float32)

    picture = warp(eye.picture, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
    opening = warp(eye.opening, cv2.INTER_LINEAR, cv2.BORDER_CONSTANT) / 255
    within = warp(np.full_like(eye.opening, 255), cv2.INTER_LINEAR, cv2.BORDER_CONSTANT) / 255
    if within.min() < 1:
        match random.choice(3, p=[0.55, 0.25, 0.2]):
            case 0:
                beyond = cv2.blur(picture, (15, 15))
            case 1:
                beyond = np.full_like(picture, random.choice([0, random.uniform(0, 255)]))
            case _:
                beyond = draw_clutter(random, shape)
        picture = beyond + within * (picture - beyond)
    return picture, opening, transform(eye.forms, matrix)


def _shift(by_px: Array) -> Array:
    return np.array([[1, 0, by_px[0]], [0, 1, by_px[1]], [0, 0, 1]])


def _disc(form: Array, x: Plane, y: Plane, softness_px: float) -> Plane:
    return 0.5 - 0.5 * np.tanh(outside_px(form, x, y[:, None]) * float(0.5 / softness_px))


def _restyle(random: np.random.Generator, picture: Plane, opening: Plane, forms: Array) -> Plane:
    """Other irises, pupils and whites than the labelled eye's, and more glints and lashes."""
    radius_px = forms[1, 2]
    if random.random() < 0.3:  # the lids' shadow, and a white that dims toward the corners
        shade = blur(opening, random.uniform(0.1, 0.3) * radius_px)
        blotches = _blotches(random, (len(picture), picture.shape[1]), 4)
        picture = picture * np.exp(shade * (float(random.uniform(-0.5, 0.1)) + 0.25 * blotches))
    if random.random() < 0.4:
        y, x = (np.arange(side, dtype=np.float32) for side in picture.shape)
        pupil = opening * _disc(forms[0], x, y, 0.3)
        iris = opening * _disc(forms[1], x, y, 0.035 * radius_px)
        picture = picture * (1 + float(random.uniform(-0.3, 0.5)) * (opening - iris))
        picture *= 1 + float(random.uniform(-0.55, 0.4)) * iris
        if random.random() < 0.08:  # a lamp beside the lens lights the pupil up
            picture += (float(random.uniform(150, 255)) - picture) * pupil
        elif random.random() < 0.4:
            picture *= 1 - float(random.uniform(0, 0.9)) * pupil
    marks = np.zeros(picture.shape, np.uint8)
    if random.random() < 0.4:
        for _ in range(random.choice([1, 2, 6])):
            x_px, y_px = random.normal(forms[1, :2], 0.45 * radius_px).tolist()
            a, b = (radius_px * np.exp(random.uniform(-2.8, -1.1, 2))).tolist()
            cv2.ellipse(marks, ((x_px, y_px), (a, b), 0), (255,), -1, cv2.LINE_AA)
        glare = blur(marks, 0.6) * (opening if random.random() < 0.8 else 1)
        picture = picture + float(random.uniform(0.3, 1.2)) * glare.astype(np.float32)
    if random.random() < 0.12:  # stray hairs, or the rim of spectacles
        marks[:] = 0
        for ends in random.normal(forms[1, :2], 1.8 * radius_px, (random.integers(1, 6), 2, 2)):
            cv2.polylines(marks, [ends.astype(np.int32)], False, (255,), 1, cv2.LINE_AA)
        picture = picture * (1 - marks.astype(np.float32) * float(random.uniform(0.3, 0.9) / 255))
    return picture


def _restyle_lids(
    random: np.random.Generator, picture: Plane, opening: Plane, radius_px: float
) -> Plane:
    """A rendered lid ends in a dark line. A real one may end in a pale margin, or behind lashes."""
    if random.random() < 0.4:
        width_px = random.uniform(0.07, 0.22) * radius_px
        margin = (width_px + 1 - distance_px(opening > 0.5)).clip(0, 1.5) / 1.5 * (1 - opening)
        pale = float(random.uniform(0.95, 1.45)) * cv2.blur(picture, (int(radius_px) | 1,) * 2)
        picture = picture + float(random.uniform(0.5, 1)) * margin * (pale - picture)
    rows, columns = np.nonzero(np.diff(opening > 0.5, axis=0) & (opening[1:] > 0.5))
    if random.random() < 0.15 and len(rows):
        roots = np.c_[columns, rows][random.integers(len(rows), size=random.integers(8, 70))]
        roots = roots - (0, random.uniform(0, 0.3) * radius_px)
        lean = random.normal(0, 0.6) + 0.25 * (roots[:, 0] - columns.mean()) / radius_px
        angles = lean[:, None] + random.normal(0, 0.25, (len(roots), 3)).cumsum(axis=1)
        steps = np.dstack([np.sin(angles), np.cos(angles)]) * random.uniform(0.08, 0.3) * radius_px
        hairs = roots[:, None] + steps.cumsum(axis=1) - steps[:, :1]
        marks = np.zeros(picture.shape, np.uint8)
        cv2.polylines(marks, list((16 * hairs).astype(np.int32)), False, (255,), 1, cv2.LINE_AA, 4)
        level = float(random.uniform(0, 1.3) * picture.mean())
        cover = marks.astype(np.float32) * float(random.uniform(0.2, 0.7) / 255)
        picture = picture + cover * (level - picture)
    if random.random() < 0.25:  # pores, wrinkles and vessels
        grain = _blotches(random, (len(picture), picture.shape[1]), int(random.integers(15, 70)))
        picture = picture * (1 + float(random.uniform(0, 0.08)) * grain)
    return picture


def _camera_effects(random: np.random.Generator, picture: Plane) -> Plane:
    """Uneven light, exposure, haze, blur and noise."""
    shape = picture.shape[0], picture.shape[1]
    light = random.uniform(0, 0.35) * _blotches(random, shape, int(random.integers(2, 6)))
    if random.random() < 0.2:  # a headset's lamps light little but the eye
        middle = random.normal(0.5, 0.12, 2)
        y, x = (
            np.linspace(-m, 1 - m, n, dtype=np.float32) for m, n in zip(middle, shape, strict=True)
        )
        light -= float(random.uniform(1, 7)) * (x * x + (y * y)[:, None])
    level = (picture.clip(1) / 255) ** float(np.exp(random.normal(0, 0.3)))
    level = (level * np.exp(light + float(random.normal(-0.12, 0.27)))).clip(0, 1)
    if random.random() < 0.3:
        across, down = random.uniform(0.3, 1.4, 2).tolist()
        level = np.asarray(cv2.GaussianBlur(level, (0, 0), across, sigmaY=down), np.float32)
    level = float(random.uniform(0.25, 1) if random.random() < 0.25 else 1) * level
    level += float(0.3 * random.random() ** 5)
    if random.random() < 0.5:
        level += float(0.03 * random.random() ** 2) * random.standard_normal(shape, np.float32)
    recorded = (255 * level.clip(0, 1) + 0.5).astype(np.uint8)
    if random.random() < 0.06:  # as the detector does to a dark frame
        recorded = np.asarray(cv2.equalizeHist(recorded), np.uint8)
    return standardize(recorded.astype(np.float32))


def _blotches(random: np.random.Generator, shape: tuple[int, int], cells: int) -> Plane:
    """Smooth noise with a spread of about 1."""
    coarse = random.standard_normal((cells, cells), np.float32)
    return resize(coarse, shape[::-1], cv2.INTER_CUBIC)


def draw_clutter(
    random: np.random.Generator, shape: tuple[int, int], under: Plane | None = None
) -> Plane:
    """Levels from 0 to 255, on top of `under` if it is given."""
    if under is None:
        under = np.full(shape, random.uniform(0, 255), np.float32)
        for cells in (2, 5, 12, 40, 120):
            if random.random() < 0.45:
                under += random.uniform(0, 45) * _blotches(random, shape, cells)
    canvas = under.clip(0, 255).astype(np.uint8)
    for _ in range(random.choice([0, 2, 8, 40])):
        level, width = (int(random.integers(256)),), int(random.integers(1, 5))
        x, y, far_x, far_y = random.integers(-10, max(shape), 4).tolist()
        a, b = np.exp(random.uniform(1, 4.5, 2)).tolist()
        match random.integers(5):
            case 0:
                cv2.line(canvas, (x, y), (far_x, far_y), level, width, cv2.LINE_AA)
            case 1:
                cv2.rectangle(canvas, (x, y), (x + int(a), y + int(b)), level, -1)
            case 2:
                cv2.ellipse(canvas, ((x, y), (a, b), far_x), level, -1, cv2.LINE_AA)
            case 3:
                corners = random.normal((x, y), a / 2, (random.integers(3, 7), 2)).astype(np.int32)
                cv2.fillPoly(canvas, [corners], level, cv2.LINE_AA)
            case _:
                word = "".join(random.choice(list(string.ascii_letters + "0O@o08"), 8))
                cv2.putText(canvas, word, (x - 30, y), 0, 0.3 + a / 40, level, width, cv2.LINE_AA)
    for _ in range(random.choice([0, 1, 1, 2, 5])):
        x, y = random.uniform(0, shape[::-1]).tolist()
        across, flat = np.exp(random.uniform(1.5, 4.2)), random.uniform(0.7, 1)
        deg = random.uniform(0, 180)
        for size, level_range in ((random.uniform(1.3, 3), (40, 255)), (1, (0, 60))):
            if size == 1 or random.random() < 0.25:  # sometimes in a ring, like a button
                box = (x, y), (size * across, size * across * flat), deg
                cv2.ellipse(canvas, box, (random.uniform(*level_range),), -1, cv2.LINE_AA)
    return canvas.astype(np.float32)


def _draw_spots(random: np.random.Generator, shape: tuple[int, int]) -> Plane:
    """Dark discs on a plain ground, such as a calibration board's."""
    level = random.uniform(70, 255)
    canvas, ink = np.full(shape, level, np.uint8), level * random.uniform(0, 0.5)
    for _ in range(random.choice([1, 1, 2, 4, 12, 40])):
        x, y = (random.normal(0.5, 0.25, 2) * shape[::-1]).tolist()
        across, flat = np.exp(random.uniform(1.3, 4.1)), min(random.uniform(0.7, 1.3), 1)
        box = (x, y), (across, across * flat), random.uniform(0, 180)
        cv2.ellipse(canvas, box, (ink,), -1, cv2.LINE_AA)
    return canvas.astype(np.float32)


def _draw_scene(random: np.random.Generator, shape: tuple[int, int]) -> Plane:
    """More like a photograph: shaded, textured things with curved edges, one before another."""
    y, x = np.indices(shape, np.float32)
    scene = draw_clutter(random, shape)
    for _ in range(random.integers(1, 4)):
        if random.random() < 0.5:
            inside = _blotches(random, shape, int(random.integers(3, 12))) - float(random.random())
            thing = draw_clutter(random, shape)
        else:  # a ball, a wheel or a cup
            centre_x, centre_y = (random.normal(0.5, 0.2, 2) * shape[::-1]).tolist()
            wide, flat = random.uniform((8, 0.4), (70, 1.1)).tolist()
            inside = 1 - np.hypot(x - centre_x, (y - centre_y) / flat) / wide
            rings = random.uniform(0, 255, random.integers(2, 9))
            thing = np.interp(inside, np.linspace(0, 1, len(rings)), rings).astype(np.float32)
        thing += float(random.uniform(0, 30)) * _blotches(
            random, shape, int(random.integers(3, 90))
        )
        scene += (thing - scene) * (20 * inside).clip(0, 1)
    bend, cells = float(random.uniform(0, 7)), int(random.integers(3, 9))
    x, y = (grid + bend * _blotches(random, shape, cells) for grid in (x, y))
    bent = cv2.remap(scene, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    return np.asarray(bent, np.float32).clip(0, 255)
