"""The segmenter's training eyes: rendered ones, and real ones bent into new looks and blinks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from gazesmith.capture.ellipses import outside_px, to_ellipse, to_form, transform
from gazesmith.capture.segmenter import to_grey
from gazesmith.core.errors import GazesmithError
from gazesmith.media.filters import resize, window_round
from gazesmith.media.pictures import Picture
from gazesmith.training.real_eyes import RealFrame, list_frames
from gazesmith.training.rendered import render_example
from gazesmith_blender.core.files import atomic_path
from gazesmith_eye.pose import Array

RENDERED_SIDE_PX = 256
_REAL_IRIS_RADIUS_PX = 44
_COLOUR_SHARE, _FINISHED_SHARE = 0.3, 0.15
_LONG_SIDES_PX = 320, 480, 640, 640, 640
_FIRST_IRIS = 1_000_000  # a seed, so that they are never a benchmark's
_PICTURES_PER_IRIS = 11  # an iris takes as long to draw as a few pictures; odd, for both eyes


@dataclass(frozen=True)
class LabelledEye:
    picture: Picture
    opening: Picture  # from 0 to 255
    forms: Array  # (2, 5): the pupil and the iris; NaN in a real closed eye
    has_sclera: bool = True  # if not, the opening is known only inside the iris

    @classmethod
    def of(cls, picture: Picture, labels: Picture, pupil: Array, iris: Array) -> "LabelledEye":
        return cls(picture, (labels > 0) * np.uint8(255), to_form(np.array([pupil, iris])))


def training_frames(data: Path) -> list[RealFrame]:
    """The training people's that have a mask, or that need none since the eye is closed."""
    return [frame for frame in list_frames(data, "train") if frame.mask_path or frame.closed]


def rendered_eyes(count: int, seed: int) -> Iterator[LabelledEye]:
    """Each under a camera drawn at random."""
    random = np.random.default_rng([seed, 0, 3])
    for index in range(count):
        if index % _PICTURES_PER_IRIS == 0:
            iris_seed = _FIRST_IRIS * (1 + seed) + index
            colour = bool(random.random() < _COLOUR_SHARE)
        eye = render_example(
            random, int(random.choice(_LONG_SIDES_PX)), range(iris_seed, iris_seed + 1),
            colour=colour, finished=bool(random.random() < _FINISHED_SHARE),
        )  # fmt: skip
        yield LabelledEye.of(eye.picture, eye.labels, eye.pupil, eye.iris)


def stocked(cache: Path, eyes: Iterable[LabelledEye]) -> list[LabelledEye]:
    """Kept in `cache`, so that a resumed run does not draw them again."""
    parts = ("picture", "opening", "forms")
    if not cache.exists():
        arrays = {
            f"{index}.{part}": np.ascontiguousarray(getattr(eye, part))
            for index, eye in enumerate(eyes)
            for part in parts
        }
        with atomic_path(cache) as scratch:
            save_file(arrays, scratch)
    try:
        arrays = load_file(cache)
        kept = [[arrays[f"{index}.{part}"] for part in parts] for index in range(len(arrays) // 3)]
    except (OSError, SafetensorError, KeyError) as error:
        raise GazesmithError(f"{cache} is damaged. Delete it, and it is drawn again.") from error
    return [LabelledEye(picture, opening, forms) for picture, opening, forms in kept]


def real_eye(frame: RealFrame) -> LabelledEye:
    """Of a frame that is labelled or closed, at about the size that training needs."""
    picture, labels = frame.picture(), frame.labels()
    if labels is None or frame.pupil is None or frame.iris is None:
        labels, forms = np.zeros(picture.shape[:2], np.uint8), np.full((2, 5), np.nan)
        zoom = RENDERED_SIDE_PX / max(labels.shape)
    else:
        forms = to_form(np.array([frame.pupil, frame.iris]))
        zoom = min(_REAL_IRIS_RADIUS_PX / forms[1, 2], 1)
    opening = (255 * (labels > 0)).astype(np.uint8)
    return shrunk(LabelledEye(picture, opening, forms, frame.has_sclera or frame.closed), zoom)


def round_iris(eye: LabelledEye, reach: float) -> LabelledEye:
    """In grey, and cut down to `reach` times the iris's long half length each way."""
    x, y, long_px = to_ellipse(eye.forms[1])[:3]
    rows, columns = window = window_round(eye.opening.shape, x, y, reach * long_px)
    forms = eye.forms - (columns.start, rows.start, 0, 0, 0)
    picture, opening = to_grey(eye.picture)[window].copy(), eye.opening[window].copy()
    return replace(eye, picture=picture, opening=opening, forms=forms)


def within(eye: LabelledEye, side_px: int) -> LabelledEye:
    return shrunk(eye, min(side_px / max(eye.opening.shape), 1))


def shrunk(eye: LabelledEye, zoom: float) -> LabelledEye:
    before = np.array(eye.opening.shape[::-1])
    size = np.maximum(before * zoom, 1).round().astype(int)
    (x, y), side = size / before, tuple(size.tolist())
    picture, opening = resize(eye.picture, side), resize(eye.opening, side)
    forms = transform(eye.forms, np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]]))
    return replace(eye, picture=picture, opening=opening, forms=forms)


def vary(random: np.random.Generator, eye: LabelledEye) -> LabelledEye:
    """The same real eye with another pupil, perhaps looking aside, perhaps blinking."""
    if np.isnan(eye.forms).any():
        return eye
    if random.random() < 0.7:
        eye = _resize_pupil(eye, random.uniform(0.15, 0.6) * eye.forms[1, 2])
    if eye.has_sclera and random.random() < 0.45:
        eye = _look_aside(eye, random.uniform(-1, 1))
    if eye.has_sclera and random.random() < 0.3:
        eye = _lower_lid(eye, min(random.uniform(0.1, 1.35), 1))
    return eye


def _resize_pupil(eye: LabelledEye, radius_px: float) -> LabelledEye:
    pupil, iris = eye.forms
    y, x = np.indices(eye.opening.shape)
    reach = 1 + outside_px(pupil, x, y) / pupil[2]  # in pupil radii
    limit = 0.9 * (iris[2] - np.hypot(*(iris[:2] - pupil[:2]))) / pupil[2]
    growth = float(np.clip(radius_px / pupil[2], 0.45, 1.8))
    # Lids over the pupil would be bent with it.
    if limit < 1.2 * max(growth, 1) or eye.opening[reach < max(growth, 1)].min(initial=255) < 128:
        return eye
    pull = np.interp(reach, [0, growth, limit], [0, 1, limit]) / reach.clip(1e-3, limit)
    pull = np.where(reach < growth, 1 / growth, pull)
    sources = [pupil[axis] + (grid - pupil[axis]) * pull for axis, grid in enumerate((x, y))]
    forms = eye.forms.copy()
    forms[0, 2:] *= growth
    return replace(_bend(eye, *sources), forms=forms)


def _look_aside(eye: LabelledEye, amount: float) -> LabelledEye:
    """Slide the iris toward a corner, and narrow it, by stretching the columns."""
    columns = np.flatnonzero(eye.opening.any(axis=0))
    centre, half = eye.forms[1, 0], eye.forms[1, 2] + eye.forms[1, 3]
    left, right = min(columns[0], centre - half) - half, max(columns[-1], centre + half) + half
    narrow = 1 - 0.25 * amount**2
    room = (right - centre if amount > 0 else centre - left) - half
    moved = centre + 0.45 * amount * room
    y, x = np.indices(eye.opening.shape)
    after = [left - 1e4, left, moved - narrow * half, moved + narrow * half, right, right + 1e4]
    before = [left - 1e4, left, centre - half, centre + half, right, right + 1e4]
    slide = np.array([[narrow, 0, moved - narrow * centre], [0, 1, 0], [0, 0, 1]])
    return replace(_bend(eye, np.interp(x, after, before), y), forms=transform(eye.forms, slide))


def _lower_lid(eye: LabelledEye, closure: float) -> LabelledEye:
    """Stretch the upper lid down over the eyeball, lashes and all."""
    y, x = np.indices(eye.opening.shape)
    heights = eye.opening.sum(axis=0) / 255
    columns = np.flatnonzero(heights > 1)
    middle = (eye.opening * y).sum(axis=0)[columns] / 255 / heights[columns]
    top = np.interp(x[0], columns, middle) - heights / 2
    drop, span = closure * heights, 2.2 * eye.forms[1, 2]
    edge = top + drop
    lid = _bend(eye, x, y - drop * (1 - (edge - y) / (span + drop)).clip(0, 1))
    cover = (edge - y + 0.5).clip(0, 1)
    picture = (cover * lid.picture + (1 - cover) * eye.picture).round().astype(np.uint8)
    opening = (eye.opening * (1 - cover) * (closure < 1)).astype(np.uint8)
    return replace(eye, picture=picture, opening=opening)


def _bend(eye: LabelledEye, x: Array, y: Array) -> LabelledEye:
    maps = x.astype(np.float32), y.astype(np.float32)
    picture, opening = (
        np.asarray(cv2.remap(image, *maps, kind, borderMode=cv2.BORDER_REPLICATE), np.uint8)
        for image, kind in ((eye.picture, cv2.INTER_CUBIC), (eye.opening, cv2.INTER_LINEAR))
    )
    return replace(eye, picture=picture, opening=opening)
