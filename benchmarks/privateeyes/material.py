"""The real pictures that are anonymized, and the folder that keeps what has been worked out."""

import hashlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from gazesmith.capture.detector import load_detector
from gazesmith.core.assets import weights_path
from gazesmith.media.video import read_video
from gazesmith.training.real_eyes import RealFrame, list_frames
from gazesmith_blender.core.files import atomic_path

MODELS = "segmenter", "rims", "pose", "controleye-iris", "controleye-frames"
SPLITS = "train", "val", "test"
VIDEO, FOCAL_PX, RATE_HZ = "deepvog/dv01.mp4", 400.0, 25  # the focal length is DeepVOG's default
# Short runs spread over the video, for the rows that are too slow for all of it.
EXCERPT_FRAMES, _EXCERPT_EVERY = 5, 90
_FIRST_EXCERPT = {"val": 30, "test": 75}

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Shot:
    """A picture, and where its eye is. The ellipses are NaN if no pupil is in view."""

    picture: np.ndarray
    labels: np.ndarray
    pupil: np.ndarray
    iris: np.ndarray
    person: str
    follows: bool = False  # it is the next frame after the shot before

    @classmethod
    def of(cls, frame: RealFrame) -> "Shot":
        return cls(frame.picture(), frame.labels(), frame.pupil, frame.iris, frame.person)


def kept(path: Path, make: Callable[[], Arrays]) -> Arrays:
    """What `make` returns, from the file if an earlier run left it there."""
    if not path.exists():
        arrays = make()
        with atomic_path(path) as scratch, scratch.open("wb") as file:
            np.savez(file, **arrays)
    with np.load(path, allow_pickle=False) as file:
        return dict(file)


def _digest(models: tuple[str, ...]) -> str:
    content = b"".join(weights_path(model).read_bytes() for model in models)
    return hashlib.sha256(content).hexdigest()[:8]


@dataclass
class Material:
    """Each of `people`, `cameras`, `excerpts` and `video` is a scene: a list of shots."""

    data: Path
    work: Path
    split: str

    @cached_property
    def everyone(self) -> list[Shot]:
        """The labelled stills of all 40 people, among whom a recognizer must choose."""
        return [shot for split in SPLITS for shot in self._mrgaze[split]]

    @cached_property
    def people(self) -> list[Shot]:
        return self._mrgaze[self.split]

    @cached_property
    def places(self) -> np.ndarray:
        """Where each of `people` is in `everyone`."""
        return np.array([self.everyone.index(shot) for shot in self.people])

    @cached_property
    def others(self) -> list[Shot]:
        """As many stills as `people`, of about as many training people."""
        shots = self._mrgaze["train"]
        counts = Counter(shot.person for shot in shots)
        return sorted(shots, key=lambda shot: -counts[shot.person])[: len(self.people)]

    @cached_property
    def cameras(self) -> list[Shot]:
        """Every second labelled still of the infrared cameras that no model has seen."""
        frames = [
            frame
            for frame in list_frames(self.data, "test")
            if frame.source != "mrgaze" and frame.mask_path and not frame.colour
        ]
        return [Shot.of(frame) for frame in frames[::2]]

    @cached_property
    def frames(self) -> list[np.ndarray]:
        return [frame.picture for frame in read_video(self.data / VIDEO).frames()]

    @cached_property
    def excerpts(self) -> list[Shot]:
        last_start = len(self.frames) - EXCERPT_FRAMES
        starts = range(_FIRST_EXCERPT[self.split], last_start, _EXCERPT_EVERY)
        runs = [range(start, start + EXCERPT_FRAMES) for start in starts]
        return self._measured("excerpts", runs)

    @cached_property
    def video(self) -> list[Shot]:
        return self._measured("video", [range(len(self.frames))])

    def folder(self, row: str) -> Path:
        """For what a row made and how it scored, which holds only for these weights."""
        models = (
            MODELS if row.startswith(("full", "iris")) else MODELS[: 4 if row == "render" else 3]
        )
        return self.work / _digest(models) / self.split / row

    @cached_property
    def _mrgaze(self) -> dict[str, list[Shot]]:
        frames = {split: list_frames(self.data, split, "mrgaze") for split in SPLITS}
        return {split: [Shot.of(f) for f in frames[split] if f.mask_path] for split in SPLITS}

    def _measured(self, scene: str, runs: list[range]) -> list[Shot]:
        """The video has no labels, so our segmenter tells the baselines where its iris is."""
        indices = [index for run in runs for index in run]

        def measure() -> Arrays:
            labels, ellipses = [], []
            for index in indices:
                found = load_detector("cpu").measure(self.frames[index])
                labels.append(found.labels)
                shut = found.iris is None
                ellipses.append(np.full((2, 5), np.nan) if shut else [found.pupil, found.iris])
            return {"labels": np.array(labels), "ellipses": np.array(ellipses)}

        found = kept(self.folder("original") / f"{scene}-measured.npz", measure)
        starts = {run[0] for run in runs}
        return [
            Shot(self.frames[index], labels, *ellipses, "dv01", index not in starts)
            for index, labels, ellipses in zip(indices, *found.values(), strict=True)
        ]
