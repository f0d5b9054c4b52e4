"""Finding one person's open eyes in a photograph, be it a close-up or a portrait.

The detector knows close-ups. In a wider picture, it is shown the places that may be eyes.
"""

from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np

from gazesmith.capture.detector import load_detector
from gazesmith.capture.ellipses import ellipse_mask
from gazesmith.capture.measurement import IRIS, SCLERA, Ellipse, Labels
from gazesmith.eyeballs.places import Place, likely_eyes
from gazesmith.media.filters import resize, sample_plane
from gazesmith.media.pictures import Picture

_VIEW_PX = 480  # the long side of what the detector is shown
_MAX_LOOKS = 12
_MIN_CONFIDENCE, _SURE = 0.05, 0.8
_MIN_ALONE = 0.2  # the confidence in a place with no fellow, which may be a watch's dial
_SMALL_IRIS_PX = 30  # a radius under which the detector may take the iris for the pupil
_AS_LARGE = 1.4  # a ratio of radii; hardly any pupil is so near its iris's size
_SURROUNDINGS = 1.3, 2.2  # in iris radii
_PLAIN = 0.05  # of their level, by which their colours differ
_PAIR_APART = 7, 16  # in iris radii


@dataclass(frozen=True, eq=False)
class SeenEye:
    """The labels and the ellipses are those of the view, and the last two of the photograph."""

    view: Picture
    labels: Labels
    pupil: Ellipse
    iris: Ellipse
    confidence: float
    centre_px: complex
    radius_px: float

    def beside(self, other: "SeenEye") -> bool:
        """Whether the two could be one person's."""
        radii = self.radius_px, other.radius_px
        apart = abs(self.centre_px - other.centre_px) / np.mean(radii)
        return bool(max(radii) < 1.5 * min(radii) and _PAIR_APART[0] < apart < _PAIR_APART[1])


def find_open_eyes(picture: Picture) -> list[SeenEye]:
    """None, one, or a pair from the picture's left. Of several people, the nearest one's."""
    whole = _look(picture)
    if whole and picture.shape[1] < _PAIR_APART[0] * whole.radius_px:
        return [whole]  # a close-up, with no room for another
    places = likely_eyes(load_detector("cpu").segmenter, picture)[:_MAX_LOOKS]
    looks = [eye for place in places if (eye := _look(picture, place))]
    eyes = _one_of_each([whole, *looks] if whole and whole.confidence >= _SURE else looks)
    eyes.sort(key=lambda eye: -eye.confidence * eye.radius_px)
    pairs = (pair for pair in combinations(eyes, 2) if pair[0].beside(pair[1]))
    lone = [eye for eye in eyes if eye.confidence >= _MIN_ALONE] or ([whole] if whole else [])
    return sorted(next(pairs, lone[:1]), key=lambda eye: eye.centre_px.real)


def _one_of_each(looks: list[SeenEye]) -> list[SeenEye]:
    """Of several looks at one eye, that of middling radius: any one may be well off."""
    groups: list[list[SeenEye]] = []
    for eye in looks:
        near = (g for g in groups if abs(eye.centre_px - g[0].centre_px) < 2 * g[0].radius_px)
        if group := next(near, None):
            group.append(eye)
        else:
            groups.append([eye])
    return [sorted(group, key=lambda eye: eye.radius_px)[len(group) // 2] for group in groups]


def _look(picture: Picture, place: Place | None = None) -> SeenEye | None:
    crop, corner_px = place.crop(picture) if place else (picture, 0j)
    view, scale = _scaled(crop, _VIEW_PX)
    # In red light a brown iris stands out from its pupil, nearly as it does in infrared.
    tried = (load_detector("cpu").measure(each) for each in (view, view[..., 0].copy()))
    eye = max(tried, key=lambda each: each.confidence if each.iris is not None else -1)
    if eye.pupil is None or eye.iris is None or eye.confidence < _MIN_CONFIDENCE:
        return None
    labels, pupil, limbus = eye.labels, eye.pupil, eye.iris
    radius_px, unsure = limbus[2] / scale, eye.confidence < _SURE
    # A place was chosen because the segmenter liked it, so it is doubted one step more.
    doubts = int(unsure) + int(place is not None)
    if radius_px < doubts * _SMALL_IRIS_PX:
        refitted = _refit(view, labels, pupil, limbus)
        # A sure eye stands, unless what it took for the pupil proves to be the iris.
        if unsure or refitted[2][2] < _AS_LARGE * pupil[2]:
            labels, pupil, limbus = refitted
    white, iris = (view[labels == part] for part in (SCLERA, IRIS))
    if not (len(white) and len(iris)) or np.quantile(white, 0.75) < 1.2 * np.median(iris):
        return None  # a nostril or a button has no white round it
    if _is_a_spot(view, limbus):
        return None
    centre = complex(*limbus[:2]) / scale + corner_px
    return SeenEye(view, labels, pupil, limbus, eye.confidence, centre, limbus[2] / scale)


def _is_a_spot(view: Picture, iris: Ellipse) -> bool:
    """Round a mole is only more skin, where an iris has its white, its lids and their lashes."""
    near, far = (ellipse_mask(view.shape[:2], iris, reach) for reach in _SURROUNDINGS)
    around = view[far & ~near]
    if not len(around):
        return False
    usual = np.median(around, axis=0)
    return bool(np.percentile(np.abs(around - usual), 90) < _PLAIN * usual.mean())


def _refit(
    view: Picture, labels: Labels, pupil: Ellipse, iris: Ellipse
) -> tuple[Labels, Ellipse, Ellipse]:
    """By Daugman's operator: the circle across whose two sides the light rises most."""
    shifts, sizes = np.linspace(-0.4, 0.4, 21), np.linspace(0.45, 1.1, 22)
    tried = np.meshgrid(*(iris[3] * each for each in (shifts, shifts, sizes)))
    centre, radius = complex(*pupil[:2]) + (tried[0] + 1j * tried[1]).ravel(), tried[2].ravel()
    arc = np.exp(1j * np.radians(np.linspace(-10, 45, 8)))
    sides = np.concatenate([arc, -arc.conj()])
    # Only the white is bright in all three colours, so a pale iris's pupil makes a lesser edge.
    level = np.log(cv2.GaussianBlur(view.min(axis=2).astype(np.float32), (0, 0), 2) + 20)
    inside, outside = (
        sample_plane(level, places.real, places.imag)
        for places in (centre[:, None] + share * radius[:, None] * sides for share in (0.85, 1.15))
    )
    rises = (outside - inside).reshape(len(radius), 2, -1).mean(axis=2)
    best = (rises.min(axis=1) + 0.5 * rises.max(axis=1)).argmax()
    x, y, limbus = centre[best].real, centre[best].imag, radius[best]
    pupil, iris = (np.array([x, y, each, each, 0]) for each in (0.33 * limbus, limbus))
    discs = sum(ellipse_mask(labels.shape, each).astype(np.uint8) for each in (pupil, iris))
    return ((labels > 0) * (SCLERA + discs)).astype(np.uint8), pupil, iris


def _scaled(picture: Picture, long_side_px: int) -> tuple[Picture, float]:
    scale = long_side_px / max(picture.shape[:2])
    size = tuple(max(round(side * scale), 1) for side in picture.shape[1::-1])
    return resize(picture, size, cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC), scale
