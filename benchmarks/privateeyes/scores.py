"""What the judges say of one row's pictures. Each score has a value for every picture."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import cv2
import numpy as np
from scipy.spatial.distance import cdist

import image_distances
import judges
from gazesmith.capture.detector import load_detector
from gazesmith.capture.measurement import PUPIL
from gazesmith.privacy.picture_linkage import label_thumbnail, lid_shape, thumbnail

from . import recognizers
from .baselines import plain_eye
from .material import EXCERPT_FRAMES, FOCAL_PX, RATE_HZ, Material, Shot, kept
from .rows import Output, output

_FEATURE_PX = {"crop": 112, "frame": 224}
_LOCKED_PX, _LOCKED_CONFIDENCE = 5, 0.6  # on a still, the detector has found the labelled pupil


@dataclass
class Scores:
    """A value is NaN where the picture cannot be scored, and the tables count those."""

    material: Material
    scene: str
    row: str

    @cached_property
    def shots(self) -> list[Shot]:
        return getattr(self.material, self.scene)

    @cached_property
    def output(self) -> Output:
        return output(self.material, self.scene, self.row)

    @cached_property
    def original(self) -> "Scores":
        return Scores(self.material, self.scene, "original")

    @cached_property
    def groups(self) -> np.ndarray:
        """Pictures of one person, one excerpt or two seconds of video are not independent."""
        if self.scene in ("video", "excerpts"):
            length = EXCERPT_FRAMES if self.scene == "excerpts" else 2 * RATE_HZ
            return np.arange(len(self.shots)) // length
        return np.array([shot.person for shot in self.shots])

    def _kept(self, name: str, make: Callable[[], np.ndarray]) -> np.ndarray:
        path = self.material.folder(self.row) / f"{self.scene}-{name}.npz"
        return kept(path, lambda: {"values": np.asarray(make())})["values"]

    @cached_property
    def shown(self) -> np.ndarray:
        return self._kept("shown", lambda: self.output.shown)

    def _if_shown(self, values: np.ndarray) -> np.ndarray:
        """A blank would flatter every privacy score."""
        return np.where(self.shown, values, np.nan)

    # The pupil and the gaze

    @cached_property
    def pupils(self) -> np.ndarray:
        def find() -> np.ndarray:
            starts = [index for index, shot in enumerate(self.shots) if not shot.follows]
            pictures, ends = self.output.pictures, [*starts[1:], None]
            runs = (pictures[start:end] for start, end in zip(starts, ends, strict=True))
            return np.vstack([judges.find_pupils(run, in_sequence=True) for run in runs])

        return self._kept("pupils", find)

    def pupil_kept(self) -> np.ndarray:
        """Of the frames in which the detector is sure of the original's pupil."""
        before, after = self.original.pupils, self.pupils
        if self.scene in ("video", "excerpts"):
            sure, still = (found[:, 5] >= judges.CONFIDENT for found in (before, after))
        else:
            labelled = np.array([shot.pupil[:2] for shot in self.shots])
            sure, still = (
                (found[:, 5] >= _LOCKED_CONFIDENCE)
                & (np.hypot(*(found[:, :2] - labelled).T) < _LOCKED_PX)
                for found in (before, after)
            )
        return np.where(sure, still, np.nan)

    def pupil_change(self) -> dict[str, np.ndarray]:
        change = np.where(
            self.pupil_kept()[:, None] == 1, self.pupils - self.original.pupils, np.nan
        )
        return {
            "centre_px": np.hypot(change[:, 0], change[:, 1]),
            "axes_px": 2 * np.abs(change[:, 2:4]).mean(axis=1),
            "tilt_deg": np.abs((change[:, 4] + 90) % 180 - 90),
        }

    def gaze_change_deg(self) -> np.ndarray:
        return np.degrees(np.arccos((self._gaze() * self.original._gaze()).sum(1).clip(-1, 1)))

    def _gaze(self) -> np.ndarray:
        def follow() -> np.ndarray:
            frames = self.material.frames
            fitted_on = kept(
                self.material.work / "video-pupils.npz",
                lambda: {"values": judges.find_pupils(frames, in_sequence=True)},
            )["values"]
            return judges.frozen_gaze(fitted_on, self.pupils, frames[0].shape, FOCAL_PX, RATE_HZ)

        return self._kept("gaze", follow)

    @cached_property
    def labels(self) -> list[np.ndarray]:
        """What our segmenter finds in the anonymized pictures. The control's are known."""
        if self.row == "control":
            return [plain_eye(shot) for shot in self.shots]

        def segment() -> dict[str, np.ndarray]:
            found = map(load_detector("cpu").measure, self.output.pictures)
            return {str(index): each.labels for index, each in enumerate(found)}

        return list(
            kept(self.material.folder(self.row) / f"{self.scene}-labels.npz", segment).values()
        )

    def mean_iou(self) -> np.ndarray:
        """Over the sclera, the iris and the pupil, against the original's labels."""
        return np.array(
            [
                np.mean([_iou(found == part, shot.labels == part) for part in (1, 2, 3)])
                for found, shot in zip(self.labels, self.shots, strict=True)
            ]
        )

    # Identity

    @cached_property
    def codes(self) -> np.ndarray:
        """With the original's masks and ellipses, which lines the two up as well as can be."""
        return self._kept("codes", lambda: list(map(_code, self.output.pictures, self.shots)))

    def own_distance(self) -> np.ndarray:
        return self._if_shown(judges.iris_distances(self.codes, self.original.codes).diagonal())

    def named_by_code(self) -> np.ndarray:
        found = judges.iris_distances(self.codes, everyones_codes(self.material))
        return self._if_shown(recognizers.nearest_is_right(self.material, found))

    def named_by_classifier(self, view: str) -> np.ndarray:
        def classify() -> np.ndarray:
            return recognizers.classified(self.material, self.output.pictures, view)

        return self._if_shown(self._kept(f"classified-{view}", classify))

    def named_by_thumbnail(self) -> np.ndarray:
        return self._linked(thumbnail, "picture", self.output.pictures)

    def named_by_labels(self) -> np.ndarray:
        return self._linked(label_thumbnail, "labels", self.labels)

    def named_by_lids(self) -> np.ndarray:
        return self._linked(lid_shape, "labels", self.labels)

    def named_by_pupil(self) -> np.ndarray:
        return self._linked(_pupil_thumbnail, "labels", self.labels)

    def _linked(self, describe: Callable, part: str, probes: list[np.ndarray]) -> np.ndarray:
        gallery = [_described(describe, shot, part) for shot in self.material.everyone]
        found = cdist([describe(probe) for probe in probes], gallery)
        return self._if_shown(recognizers.nearest_is_right(self.material, found))

    # Looks

    def features(self, view: str) -> np.ndarray:
        def look() -> np.ndarray:
            views = map(recognizers.VIEWS[view], self.output.pictures, self.shots)
            return image_distances.features(views, _FEATURE_PX[view])

        return self._kept(f"features-{view}", look)

    def flicker(self, blur_px: float) -> np.ndarray:
        """The mean change since the frame before, in levels, away from the eye's opening."""
        pictures = [picture.astype(np.float32) for picture in self.output.pictures]
        changes = np.full(len(pictures), np.nan)
        for now, shot in enumerate(self.shots):
            if shot.follows and self.shown[now - 1 : now + 1].all():
                opening = np.uint8(shot.labels + self.shots[now - 1].labels > 0)
                outside = cv2.dilate(opening, np.ones((11, 11), np.uint8)) == 0
                change = pictures[now] - pictures[now - 1]
                change = cv2.GaussianBlur(change, (0, 0), blur_px) if blur_px else change
                changes[now] = np.abs(change)[outside].mean()
        return changes

    def distances_across_frames(self) -> np.ndarray:
        """Between the iris codes of the excerpts' last frames, each pair once."""
        ends = range(EXCERPT_FRAMES - 1, len(self.shots), EXCERPT_FRAMES)
        ends = [end for end in ends if self.original.pupil_kept()[end] == 1]
        ends = [end for end in ends if self.shown[end] and np.isfinite(self.shots[end].iris).all()]
        codes = self._kept(
            "some-codes",
            lambda: [_code(self.output.pictures[end], self.shots[end]) for end in ends],
        )
        return judges.iris_distances(codes, codes)[np.triu_indices(len(codes), 1)]


def everyones_codes(material: Material) -> np.ndarray:
    def encode() -> dict[str, np.ndarray]:
        return {"values": np.array([_code(shot.picture, shot) for shot in material.everyone])}

    return kept(material.work / "codes.npz", encode)["values"]


def _code(picture: np.ndarray, shot: Shot) -> np.ndarray:
    return judges.iris_code(picture, shot.labels, shot.pupil, shot.iris)


@cache
def _described(describe: Callable, shot: Shot, part: str) -> np.ndarray:
    return describe(getattr(shot, part))


def _pupil_thumbnail(labels: np.ndarray) -> np.ndarray:
    return label_thumbnail(labels * (labels == PUPIL))


def _iou(first: np.ndarray, second: np.ndarray) -> float:
    return np.count_nonzero(first & second) / max(np.count_nonzero(first | second), 1)
