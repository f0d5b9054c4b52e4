"""Finding one person's open eyes in a photograph, be it a close-up or a portrait.

The detector knows close-ups. In a wider picture, OpenCV's cascades tell it where to look.
"""

from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

from gazesmith.capture.detector import load_detector
from gazesmith.capture.ellipses import ellipse_mask
from gazesmith.capture.measurement import IRIS, SCLERA, Ellipse, Labels
from gazesmith.media.filters import resize, sample_plane
from gazesmith.media.pictures import Picture

_VIEW_PX = 480  # the long side of what the detector is shown
_FACE_SEARCH_PX, _EYE_SEARCH_PX = 640, 400
_EYES_IN_FACE = (0.31, 0.39), (0.69, 0.39)  # as shares of the cascade's box
_MIN_CONFIDENCE, _SURE = 0.05, 0.8
_SMALL_IRIS_PX = 30  # a radius under which the detector may take the iris for the pupil
_PAIR_APART = 7, 16  # in iris radii

Square = tuple[float, float, float]  # the centre's x and y, and the width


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
    height, width = picture.shape[:2]
    places = _face_eyes(picture)
    eyes = [eye for place in places if (eye := _look(picture, place))]
    if not eyes:
        places = [(width / 2, height / 2, max(width, height)), *_likely_eyes(picture)]
        eyes = [eye for place in places if (eye := _look(picture, place))]
    eyes.sort(key=lambda eye: -eye.confidence * eye.radius_px)
    pairs = (pair for pair in combinations(eyes, 2) if pair[0].beside(pair[1]))
    return sorted(next(pairs, eyes[:1]), key=lambda eye: eye.centre_px.real)


def _face_eyes(picture: Picture) -> list[Square]:
    faces = _search(picture, "frontalface_alt2", _FACE_SEARCH_PX)
    return [
        (x + (across - 0.5) * size, y + (down - 0.5) * size, 0.36 * size)
        for x, y, size in sorted(faces, key=lambda face: -face[2])[:1]
        for across, down in _EYES_IN_FACE
    ]


def _likely_eyes(picture: Picture) -> list[Square]:
    return [(x, y, 1.2 * size) for x, y, size in _search(picture, "eye", _EYE_SEARCH_PX)[:6]]


def _search(picture: Picture, what: str, long_side_px: int) -> list[Square]:
    """The likeliest first."""
    small, scale = _scaled(picture, long_side_px)
    folder = Path(cv2.__file__).parent / "data"
    cascade = cv2.CascadeClassifier(str(folder / f"haarcascade_{what}.xml"))
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
    boxes, votes = cascade.detectMultiScale2(grey, 1.1, 3, minSize=(28, 28))
    found = (boxes[index] for index in np.argsort(votes, kind="stable")[::-1])
    return [((x + w / 2) / scale, (y + h / 2) / scale, w / scale) for x, y, w, h in found]


def _look(picture: Picture, place: Square) -> SeenEye | None:
    x, y, size = place
    left, top = max(round(x - size / 2), 0), max(round(y - size / 2), 0)
    view, scale = _scaled(picture[top : round(y + size / 2), left : round(x + size / 2)], _VIEW_PX)
    # In red light a brown iris stands out from its pupil, nearly as it does in infrared.
    tried = (load_detector("cpu").measure(each) for each in (view, view[..., 0].copy()))
    eye = max(tried, key=lambda each: each.confidence if each.iris is not None else -1)
    if eye.pupil is None or eye.iris is None or eye.confidence < _MIN_CONFIDENCE:
        return None
    labels, pupil, limbus = eye.labels, eye.pupil, eye.iris
    if limbus[2] / scale < _SMALL_IRIS_PX and eye.confidence < _SURE:
        labels, pupil, limbus = _refit(view, labels, pupil, limbus)
    white, iris = (view[labels == part] for part in (SCLERA, IRIS))
    if not (len(white) and len(iris)) or np.quantile(white, 0.75) < 1.2 * np.median(iris):
        return None  # a nostril or a button has no white round it
    centre = complex(*limbus[:2]) / scale + complex(left, top)
    return SeenEye(view, labels, pupil, limbus, eye.confidence, centre, limbus[2] / scale)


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
