"""Measuring one picture of an eye: segment it, fit its two ellipses, and estimate its pose."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
import torch

from gazesmith.capture.contours import fit_contours, fit_label_contours
from gazesmith.capture.ellipses import FittedEllipse, ellipse_mask, to_ellipse
from gazesmith.capture.localize import (
    IRIS_PLANE,
    OPENING_PLANE,
    PUPIL_PLANE,
    Segmentation,
    find_eye,
)
from gazesmith.capture.measurement import SCLERA, Labels, Measurement, State
from gazesmith.capture.pose_network import PoseNetwork, estimate_pose, prior_from_corners
from gazesmith.capture.rim_network import RimNetwork
from gazesmith.capture.segmenter import Segmenter, to_grey
from gazesmith.core.assets import weights_path
from gazesmith.core.device import choose_device
from gazesmith.core.errors import GazesmithError
from gazesmith.core.weights import load_weights
from gazesmith.media.filters import Mask, Plane
from gazesmith.media.pictures import Picture

FOCAL_PER_LONG_SIDE = 2600 / 640  # the camera of `gazesmith eye trace`
FOCAL_RANGE_PX = 20, 1_000_000
# What an impossible outline can raise. One such frame must not cost an hour of video.
FAULTS = cv2.error, ValueError, ArithmeticError
_MODELS = "segmenter", "rims", "pose"
_DOUBTFUL_SPREAD = 0.02  # of the pupil's centre, in iris radii: it halves the confidence
_DOUBTFUL_SHARE = 0.05  # of a region, on the wrong side of its ellipse: so does this
_SECOND_LOOK = 0.25  # a confidence under which the picture is tried again, equalized


@dataclass(frozen=True, eq=False)
class EyeDetector:
    segmenter: Segmenter
    rim_network: RimNetwork
    pose_network: PoseNetwork
    made_by: dict[str, str]

    def measure(self, picture: Picture, focal_px: float | None = None) -> Measurement:
        """Without `focal_px` a narrow lens is assumed.

        The two sides' optics mirror each other and are symmetric, so the optical axis is found
        in the same way for both. They differ in where the person looks from it.
        """
        _check(picture, focal_px)
        grey = to_grey(picture)
        eye = self._measure(grey, grey, focal_px)
        if eye.state == State.open and eye.confidence < _SECOND_LOOK:
            # In a dark frame the iris and the pupil are a few levels apart, and pass for one disc.
            again = self._measure(grey, np.asarray(cv2.equalizeHist(grey), np.uint8), focal_px)
            if again.state == State.open and again.confidence > 1.2 * eye.confidence:
                return replace(again, more_eyes=eye.more_eyes or again.more_eyes)
        return eye

    def _measure(self, grey: Picture, view: Picture, focal_px: float | None) -> Measurement:
        """The segmenter is shown `view`, and the contours are fitted to `grey`."""
        seen, more_eyes = find_eye(self.segmenter, view)
        # Noise can pass for an open eye as a whole, with no opening anywhere in it.
        is_nowhere = seen.state == State.open and seen.logits[OPENING_PLANE].max() <= 0
        if seen.state == State.no_eye or is_nowhere:
            labels, opening = np.zeros(grey.shape, np.uint8), np.zeros(grey.shape, np.float32)
            chance = seen.chances[State.no_eye]
            return Measurement(State.no_eye, labels, opening, None, None, None, chance)
        if seen.state == State.closed or not seen.shows_pupil:
            discs = [seen.enlarged(plane) > 0 for plane in (PUPIL_PLANE, IRIS_PLANE)]
            labels, opening = _label(seen, *discs)
            chance = seen.chances[State.closed]
            return Measurement(
                State.closed, labels, opening, None, None, None, chance, more_eyes=more_eyes
            )
        pupil, iris = fit_contours(self.rim_network, grey, seen)
        left, top, right, bottom = seen.box
        in_box = (to_ellipse(part.form - (left, top, 0, 0, 0)) for part in (pupil, iris))
        discs = [ellipse_mask((bottom - top, right - left), ellipse) for ellipse in in_box]
        labels, opening = _label(seen, *discs)
        # An ellipse that is not its region's shape is wrong, however well it fits its own edges.
        doubt = seen.at_odds(pupil.form, iris.form) / _DOUBTFUL_SHARE
        chance = seen.chances[State.open] / (1 + doubt**2)
        eye = self._open(labels, opening, (pupil, iris), focal_px, chance)
        return replace(eye, more_eyes=more_eyes)

    def measure_labels(self, labels: Labels, focal_px: float | None = None) -> Measurement:
        """From a label map that is already made, such as that of `gazesmith eye trace`."""
        _check(labels, focal_px)
        opening = (labels > 0).astype(np.float32)
        if (fitted := fit_label_contours(labels)) is None:
            state = State.closed if labels.any() else State.no_eye
            return Measurement(state, labels, opening, None, None, None, 1.0)
        return self._open(labels, opening, fitted, focal_px, 1.0)

    def _open(
        self,
        labels: Labels,
        opening: Plane,
        fitted: tuple[FittedEllipse, FittedEllipse],
        focal_px: float | None,
        chance: float,
    ) -> Measurement:
        (pupil, iris), (height, width) = fitted, labels.shape
        focal_px = focal_px or assumed_focal_px(width, height)
        prior = prior_from_corners(labels, iris.form)
        pose, mirrored, error_deg = estimate_pose(
            self.pose_network, pupil, iris, (width, height), focal_px, prior
        )
        spread = np.hypot(*pupil.spread_px[:2]) / iris.form[2]
        confidence = float(chance / (1 + (spread / _DOUBTFUL_SPREAD) ** 2))
        ellipses = to_ellipse(pupil.form), to_ellipse(iris.form)
        return Measurement(
            State.open, labels, opening, *ellipses, pose, confidence, error_deg, mirrored
        )


def load_detector(device: str = "auto") -> EyeDetector:
    return _load(tuple(map(weights_path, _MODELS)), choose_device(device))


def assumed_focal_px(width: int, height: int) -> float:
    return FOCAL_PER_LONG_SIDE * max(width, height)


def is_half_shut(eye: Measurement) -> bool:
    """Whether an open eye is on its way into a blink, or out of one."""
    for ellipse, usually_shown in ((eye.pupil, 0.7), (eye.iris, 0.6)):
        assert ellipse is not None
        inside = ellipse_mask(eye.labels.shape, ellipse)
        if inside.any() and eye.opening[inside].mean() < usually_shown:
            return True
    return False


def check_focal_length(focal_px: float | None) -> None:
    low, high = FOCAL_RANGE_PX
    if focal_px is not None and not low <= focal_px <= high:
        raise GazesmithError(
            f"The focal length is {focal_px:g} px. It must be from {low} to {high:,}, and in "
            "pixels: the lens's mm times the picture's width, over the sensor's width in mm."
        )


@lru_cache(1)
def _load(paths: tuple[Path, ...], device: torch.device) -> EyeDetector:
    networks = segmenter, rims, pose = Segmenter(), RimNetwork(), PoseNetwork()
    made_by = dict(zip(_MODELS, map(load_weights, networks, paths), strict=True))
    segmenter = segmenter.for_inference()
    return EyeDetector(segmenter.to(device), rims.to(device), pose.to(device), made_by)


def _check(picture: Picture, focal_px: float | None) -> None:
    check_focal_length(focal_px)
    has_shape = picture.size and picture.ndim >= 2 and picture.shape[2:] in ((), (3,))
    if picture.dtype != np.uint8 or not has_shape:
        raise GazesmithError(
            f"A picture is uint8, (H, W) or (H, W, 3), not {picture.dtype}, {picture.shape}."
        )


def _label(seen: Segmentation, pupil: Mask, iris: Mask) -> tuple[Labels, Plane]:
    """The labels and the opening of the whole picture, from the discs within the box."""
    left, top, right, bottom = seen.box
    shape = seen.size_px[::-1]
    labels, opening = np.zeros(shape, np.uint8), np.zeros(shape, np.float32)
    logits = seen.enlarged(OPENING_PLANE)
    soft = opening[top:bottom, left:right]
    np.clip(logits, -1, 1, out=soft)
    soft += 1
    soft *= 0.5
    # The labels count inward, so a pixel's is the number of regions that hold it.
    discs = (iris | pupil).view(np.uint8) + pupil.view(np.uint8)
    labels[top:bottom, left:right] = (discs + np.uint8(SCLERA)) * (logits > 0).view(np.uint8)
    return labels, opening
