"""Finding the eye in a picture of any size: the segmenter sees the whole, then a close-up."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from gazesmith.capture.ellipses import from_mask, outside_px, transform
from gazesmith.capture.measurement import State
from gazesmith.capture.segmenter import CELL_PX, STRIDE_PX, Segmenter, standardize, to_grey
from gazesmith.media.filters import Mask, Plane, dilate, resize, sample_plane
from gazesmith.media.pictures import Picture
from gazesmith_eye.pose import Array

OPENING_PLANE, IRIS_PLANE, PUPIL_PLANE = range(3)
WHOLE_AREA_PX = 144 * 112
CLOSE_IRIS_RADIUS_PX = 27

Box = tuple[int, int, int, int]  # left, top, right, bottom


@dataclass(frozen=True)
class Segmentation:
    """What the segmenter made of a box of a picture, on its own coarse grid of cells."""

    logits: Plane  # (3, rows, columns)
    chances: dict[State, float]
    box: Box
    size_px: tuple[int, int]  # the whole picture's width and height

    @property
    def state(self) -> State:
        return max(self.chances, key=self.chances.__getitem__)

    @cached_property
    def to_picture(self) -> Array:
        """(3, 3): from a cell's column and row to the picture's x and y."""
        left, top, right, bottom = self.box
        x, y = (right - left) / self.logits.shape[2], (bottom - top) / self.logits.shape[1]
        return np.array([[x, 0, left + (x - 1) / 2], [0, y, top + (y - 1) / 2], [0, 0, 1]])

    @cached_property
    def cell_px(self) -> float:
        return float(np.sqrt(self.to_picture.diagonal().prod()))

    @property
    def shows_pupil(self) -> bool:
        return bool((self.logits.min(axis=0) > 0).any())

    def disc(self, plane: int) -> Array:
        """The form of the iris or the pupil as the network completes it. It must be there."""
        logits = self.logits[plane]
        components = _components(logits > 0)
        shown = (self.logits[: plane + 1].min(axis=0) + 1).clip(0) + 1e-6
        largest = 1 + np.bincount(components.ravel(), shown.ravel())[1:].argmax()
        mask = (0.5 + logits / 4).clip(0, 1) * dilate(components == largest, 3)
        return transform(from_mask(mask), self.to_picture)

    def at_odds(self, pupil: Array, iris: Array) -> float:
        """The share of the iris, plus that of the pupil, that their ellipses clearly get wrong."""
        rows, columns = np.nonzero(self.logits[:2].min(axis=0) > 0)
        x, y, _ = self.to_picture @ np.array([columns, rows, np.ones_like(rows)])
        in_pupil, margin_px = self.logits[PUPIL_PLANE, rows, columns] > 0, 0.08 * iris[2]
        astray = np.where(in_pupil, 1, -1) * outside_px(pupil, x, y) > margin_px
        return float(np.mean(outside_px(iris, x, y) > margin_px) + astray.sum() / in_pupil.sum())

    def sample(self, plane: int, places: Array | Plane) -> Plane:
        """A plane's logits at the picture's `places` (M, N, 2)."""
        (across, _, left), (_, down, top), _ = self.to_picture
        x, y = (places[..., 0] - left) / across, (places[..., 1] - top) / down
        return sample_plane(self.logits[plane], x, y)

    def enlarged(self, plane: int) -> Plane:
        """A plane's logits at every pixel of the box."""
        left, top, right, bottom = self.box
        return resize(self.logits[plane], (right - left, bottom - top), cv2.INTER_CUBIC)


def find_eye(network: Segmenter, grey: Picture) -> tuple[Segmentation, bool]:
    """The clearest eye in a picture, and whether an iris was seen elsewhere too."""
    whole = segment_whole(network, grey)
    first, more = _one_eye(whole)
    if not (first.logits[:2].min(axis=0) > 0).any():
        return first, more
    # Mirrored, so that the two passes err differently and can be averaged.
    box, zoom = _close_up(first)
    second = _segment(network, grey, box, zoom, mirrored=True)
    if (first.state, second.state) == (State.closed, State.no_eye):
        return first, more  # a close-up of a speck among the lashes
    share = 0.5 * min(second.cell_px / first.cell_px * 1.2, 1) ** 3
    rows, columns = np.indices(second.logits.shape[1:])
    places = np.dstack([columns, rows, np.ones_like(rows)]) @ second.to_picture[:2].T
    before = np.array([whole.sample(plane, places) for plane in range(3)])
    both = replace(
        second,
        logits=(1 - share) * second.logits + share * before,
        chances={s: (1 - share) * second.chances[s] + share * first.chances[s] for s in State},
    )
    eye, more_nearby = _one_eye(both)
    return eye, more or more_nearby


def segment_whole(network: Segmenter, picture: Picture, closer: float = 1.0) -> Segmentation:
    """`closer` enlarges the view, to show smaller eyes at the square of the cost."""
    height, width = picture.shape[:2]
    zoom = closer * np.sqrt(WHOLE_AREA_PX / (height * width))
    return _segment(network, to_grey(picture), (0, 0, width, height), zoom)


def _segment(
    network: Segmenter, grey: Picture, box: Box, zoom: float, *, mirrored: bool = False
) -> Segmentation:
    left, top, right, bottom = box
    strides = np.array([right - left, bottom - top]) * zoom / STRIDE_PX
    size = tuple((STRIDE_PX * strides.round().clip(2, 24)).astype(int).tolist())
    kind = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    view = resize(grey[top:bottom, left:right], size, kind)
    across = slice(None, None, -1 if mirrored else 1)
    views = torch.from_numpy(standardize(view[:, across].astype(np.float32)))[None, None]
    with torch.inference_mode():
        regions, state = network(views.to(network.state.weight.device))
    return Segmentation(
        np.ascontiguousarray(regions[0].cpu().numpy()[..., across]),
        dict(zip(State, state[0].softmax(0).tolist(), strict=True)),
        box,
        (grey.shape[1], grey.shape[0]),
    )


def _close_up(seen: Segmentation) -> tuple[Box, float]:
    """A box round the opening, and the zoom at which the network knows an eye best."""
    x, y, radius = seen.disc(IRIS_PLANE)[:3]
    cells = np.argwhere(seen.logits[OPENING_PLANE] > 0)[:, ::-1]
    places = cells * seen.to_picture.diagonal()[:2] + seen.to_picture[:2, 2]
    low = np.minimum(places.min(axis=0) - 0.8 * radius, (x - 2.2 * radius, y - 1.8 * radius))
    high = np.maximum(places.max(axis=0) + 0.8 * radius, (x + 2.2 * radius, y + 1.8 * radius))
    left, top = np.floor(low).clip(0).astype(int).tolist()
    right, bottom = np.minimum(np.ceil(high) + 1, seen.size_px).astype(int).tolist()
    # The limit keeps a sliver of iris in a long opening from making the view huge.
    widest = np.sqrt(2 * WHOLE_AREA_PX / ((right - left) * (bottom - top)))
    zoom = max(min(CLOSE_IRIS_RADIUS_PX / radius, widest), 0.7 * CELL_PX / seen.cell_px)
    return (left, top, right, bottom), zoom


def _one_eye(seen: Segmentation) -> tuple[Segmentation, bool]:
    """Keep the opening with the most iris and pupil. Also whether another has a fair share."""
    opening, iris, pupil = seen.logits
    components = _components(opening > 0)
    if not components.any():
        return seen, False
    worth = 0.01 + (iris > 0) + 2.0 * (pupil > 0)
    totals = np.bincount(components.ravel(), worth.ravel())[1:]
    mine = components == 1 + totals.argmax()
    outlines, _ = cv2.findContours(mine.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    # A large glint can leave a hole.
    solid = cv2.drawContours(np.zeros(mine.shape, np.uint8), outlines, -1, (1,), -1) > 0
    logits = seen.logits.copy()
    beyond = cv2.distanceTransform((~solid).astype(np.uint8), cv2.DIST_L2, 3)
    logits[OPENING_PLANE] = np.where(solid, opening, np.minimum(opening, 1 - beyond))
    logits[OPENING_PLANE][solid & ~mine] = 1
    more = len(totals) > 1 and np.sort(totals)[-2] > max(0.15 * totals.max(), 4)
    return replace(seen, logits=logits), bool(more)


def _components(mask: Mask) -> NDArray[np.int32]:
    return np.asarray(cv2.connectedComponents(mask.astype(np.uint8))[1], np.int32)
