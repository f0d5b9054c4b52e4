"""Where the lamps are, from the glints that come back in frame after frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gazesmith.capture.ellipses import outside_px, to_form
from gazesmith.capture.look import luma
from gazesmith.capture.measurement import IRIS, PUPIL, Ellipse, Labels
from gazesmith.capture.spots import Glint, SpotSearch
from gazesmith.dataset.items import plan_item
from gazesmith.dataset.like.draft import NO_SLIPPAGE, Draft, rounded
from gazesmith.dataset.like.placement import picture_axes
from gazesmith.dataset.like.samples import Sample
from gazesmith.media.filters import distance_px
from gazesmith.media.pictures import Picture
from gazesmith_eye.pose import Array

MOST_LAMPS = 16
_CORNEA_MM = 7.8  # its radius
_PUPIL_TO_CENTRE_MM = 4.65  # from where the pupil seems to be, to the middle of the cornea's ball
_CLEAR_OF_LIDS = 0.07  # iris radii: the tears along a lid shine too
_FAINTEST = 0.12  # of a frame's largest glint, by area; less is a ghost or a fleck
_SAME_MM = 0.35  # on the cornea: two glints this near are one lamp's
_POSE_ERROR_MM = 1.0  # by which a frame's glints may all be out
LEAST_SEEN = 0.35  # of the frames in which a lamp's glint would be in view
_OFF_AXIS_DEG = 4.5  # nearer the lens a lamp lights the pupil up
# With no glints, one lamp lies under the lens, too wide to make any. A radius is of its distance.
_UNSEEN_MM, _DIFFUSE = np.array([0, 1.5]), 0.3
_ROOM_SCATTER = 0.2  # of that distance: in colour the lamps are a room's, and not the device's


@dataclass(frozen=True)
class _Cornea:
    """One frame's glints, in mm right of and below the middle of the cornea's ball."""

    labels: Labels
    px_per_mm: Array  # across and down
    centre_px: Array
    glints_mm: Array  # (N, 2)

    @classmethod
    def of(cls, sample: Sample) -> "_Cornea":
        px_per_mm = np.multiply(sample.px_per_mm, sample.squash)
        centre_px = sample.pupil[:2] - _PUPIL_TO_CENTRE_MM * px_per_mm * sample.axis
        glints = corneal_glints(sample.picture, sample.eye.labels, sample.iris)
        places_px = np.reshape([(glint.x, glint.y) for glint in glints], (-1, 2))
        return cls(sample.eye.labels, px_per_mm, centre_px, (places_px - centre_px) / px_per_mm)

    def shows(self, places_mm: Array) -> Array:
        """Whether glints there would be on the cornea, and between the lids."""
        x, y = (self.centre_px + places_mm * self.px_per_mm).round().astype(int).T
        labels = np.pad(self.labels, 1)
        return labels[(y + 1).clip(0, len(labels) - 1), (x + 1).clip(0, labels.shape[1] - 1)] > 1


def fit_lamps(draft: Draft, samples: Sequence[Sample]) -> Draft:
    """Lamps are put as far from the eye as the camera is."""
    glints_mm = _constellation([_Cornea.of(each) for each in samples])
    is_colour = draft.config.spectrum == "colour"
    if draft.gives("lights", "positions_mm") or (is_colour and not len(glints_mm)):
        return draft
    setup = plan_item(replace(draft.trial(1), slippage=NO_SLIPPAGE), 0).setup
    centre_mm = np.array([0, 0, -_CORNEA_MM])
    camera_mm = setup.camera.position_mm - centre_mm
    axes, distance_mm = picture_axes(setup.camera.axes, -camera_mm), np.linalg.norm(camera_mm)
    lamps_mm = np.array([_lamp_mm(each, axes, camera_mm) for each in [*glints_mm] or [_UNSEEN_MM]])
    if _has_bright_pupils(samples):
        lamps_mm[np.linalg.norm(lamps_mm - camera_mm, axis=1).argmin()] = camera_mm
    lamps_mm = (lamps_mm + centre_mm) * (draft.nasal, 1, 1)
    lamps_mm[:, 2] = lamps_mm[:, 2].clip(10)
    lights = {
        "positions_mm": sorted(lamps_mm.round(1).tolist()),
        "radius_mm": rounded(_DIFFUSE * distance_mm, 2),
        "scatter_mm": rounded(_ROOM_SCATTER * distance_mm * is_colour * np.array([1, 1, 0]), 2),
    }
    return draft.with_fitted(lights=lights)


def _has_bright_pupils(samples: Sequence[Sample]) -> bool:
    def level(sample: Sample, label: int) -> float:
        levels = luma(sample.picture)[sample.eye.labels == label]
        return float(np.median(levels)) if levels.size else np.nan

    return bool(np.mean([level(each, PUPIL) > 1.1 * level(each, IRIS) for each in samples]) > 0.5)


def corneal_glints(picture: Picture, labels: Labels, iris: Ellipse) -> list[Glint]:
    """Those that a lamp makes on the cornea, the largest first."""
    to_lids_px, form = distance_px(labels == 0), to_form(iris)
    glints = [
        glint
        for glint in SpotSearch(picture, labels, iris[2]).glints()
        if to_lids_px[round(glint.y), round(glint.x)] > _CLEAR_OF_LIDS * iris[2]
        and outside_px(form, np.array(glint.x), np.array(glint.y)) < 0
    ]
    glints.sort(key=lambda glint: -glint.a * glint.b)
    least = _FAINTEST * glints[0].a * glints[0].b if glints else 0
    return [glint for glint in glints[:MOST_LAMPS] if glint.a * glint.b >= least]


def _constellation(corneas: Sequence[_Cornea]) -> Array:
    """(lamps, 2). An error of pose moves a frame's glints as one, so each is slid first."""
    lit = [each for each in corneas if len(each.glints_mm)]
    if len(lit) < LEAST_SEEN * len(corneas):
        return np.empty((0, 2))
    slides_mm = np.zeros((len(lit), 2))
    for width_mm in np.geomspace(2 * _SAME_MM, _SAME_MM / 2, 4):
        for index, cornea in enumerate(lit):
            others = [each.glints_mm + slides_mm[at] for at, each in enumerate(lit) if at != index]
            if others:
                slides_mm[index] = _slide_mm(cornea.glints_mm, np.vstack(others), width_mm)
        slides_mm -= np.median(slides_mm, axis=0)
    slid = [each.glints_mm + slide for each, slide in zip(lit, slides_mm, strict=True)]
    places_mm = _modes_mm(np.vstack(slid))
    found = np.array([_apart_mm(places_mm, each).min(axis=1) < 1.5 * _SAME_MM for each in slid])
    shown = [each.shows(places_mm - slide) for each, slide in zip(lit, slides_mm, strict=True)]
    least = np.maximum(LEAST_SEEN * (found | shown).sum(axis=0), max(0.1 * len(lit), 1.5))
    kept = found.sum(axis=0) >= np.minimum(least, found.sum(axis=0).max())
    return places_mm[kept][:MOST_LAMPS]


def _slide_mm(glints_mm: Array, others_mm: Array, width_mm: float) -> Array:
    """The one that lays these glints on the most others, without going far."""
    slides_mm = np.vstack([(0, 0), (others_mm[:, None] - glints_mm).reshape(-1, 2)])
    slides_mm = slides_mm[np.linalg.norm(slides_mm, axis=1) < 2 * _POSE_ERROR_MM]
    overlap = np.exp(-np.square(_apart_mm(slides_mm, slides_mm[1:]) / width_mm) / 2).sum(axis=1)
    likelihood = np.exp(-np.square(slides_mm / _POSE_ERROR_MM).sum(axis=1) / 2)
    return np.asarray(slides_mm[(overlap * likelihood).argmax()])


def _modes_mm(points_mm: Array) -> Array:
    """Where they crowd, the densest first."""
    modes_mm = []
    while len(points_mm):
        near = np.exp(-np.square(_apart_mm(points_mm, points_mm) / _SAME_MM))
        weights = near[near.sum(axis=1).argmax()]
        modes_mm.append(np.average(points_mm, axis=0, weights=weights))
        points_mm = points_mm[np.linalg.norm(points_mm - modes_mm[-1], axis=1) > 2 * _SAME_MM]
    return np.array(modes_mm)


def _apart_mm(first: Array, second: Array) -> Array:
    return np.asarray(np.linalg.norm(first[:, None] - second, axis=-1))


def _lamp_mm(glint_mm: Array, axes: Array, camera_mm: Array) -> Array:
    """By the law of reflection. Places are from the middle of the cornea's ball."""
    aside = float(np.linalg.norm(glint_mm)) + 1e-9
    sine = np.clip(aside / _CORNEA_MM, np.sin(np.radians(_OFF_AXIS_DEG / 2)), 0.6)
    normal = np.append(sine * glint_mm / aside, -np.sqrt(1 - sine**2)) @ axes
    to_camera = camera_mm - _CORNEA_MM * normal
    return np.asarray(_CORNEA_MM * normal + 2 * (normal @ to_camera) * normal - to_camera)
