"""What `eye measure` writes: label maps, eyes.csv, measure.json and, for a video, gaze.csv."""

import json
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, cast

import numpy as np

from gazesmith import __version__
from gazesmith.errors import GazesmithError
from gazesmith.files import atomic_path, check_output, check_output_folder
from gazesmith.imaging.clips import is_video, read_clip
from gazesmith.imaging.measure import Measurer, assumed_focal_px, check_camera, load_measurer
from gazesmith.imaging.measurement import IRIS, PUPIL, Measurement, Picture
from gazesmith.imaging.pictures import list_pictures, read_picture, write_picture
from gazesmith.imaging.sightlines import (
    MIN_CONFIDENCE,
    Samples,
    to_sample,
)
from gazesmith.imaging.tables import AddRow, eye_table, state_of, write_gaze_table
from gazesmith_eye.anatomy import Anatomy, Side

FORMAT = "gazesmith-measure"
FORMAT_VERSION = 1


@dataclass
class Summary:
    states: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)
    made_by: dict[str, str] = field(default_factory=dict)
    gaze_from: str | None = None  # of a video: "eyeball" or "poses"
    crowded: int = 0  # pictures with more than one eye


def write_measurements(
    source: Path,
    folder: Path,
    side: str = "right",
    focal_px: float | None = None,
    neutral: int | None = None,
    device: str = "auto",
    progress: Callable[[float], None] = lambda _: None,
) -> Summary:
    """Measure a picture, a folder of them or a video. One bad file does not stop a folder."""
    check_camera(side, focal_px)
    check_output_folder(folder)
    if neutral is not None and not is_video(source):
        raise GazesmithError(f"--neutral names a frame of a video, and {source} is not one.")
    for name in ("eyes.csv", "measure.json", "gaze.csv"):
        check_output(folder / name, source)
    job = _Job(folder, Anatomy(cast(Side, side)), focal_px, load_measurer(device), progress)
    if is_video(source):
        job.measure_video(source, neutral)
    else:
        job.measure_stills(source)
    summary = job.summary
    if summary.crowded:
        summary.warnings.append(
            f"More than one eye is in {summary.crowded} of the pictures, and only the clearest "
            "was measured. Crop them to one eye."
        )
    description = {
        "format": FORMAT, "version": FORMAT_VERSION,
        "made_by": {"gazesmith": __version__, **summary.made_by},
        "side": side, "focal_px": focal_px, "neutral": neutral, "gaze_from": summary.gaze_from,
        "states": summary.states, "warnings": summary.warnings,
    }  # fmt: skip
    with atomic_path(folder / "measure.json") as scratch:
        scratch.write_text(json.dumps(description, indent=2) + "\n")
    return summary


def is_label_map(picture: Picture) -> bool:
    """Levels 0 to 3 in solid regions, which the noise of a black frame never is."""
    if picture.ndim > 2 or not IRIS <= picture.max() <= PUPIL:
        return False
    changes = np.count_nonzero(picture[1:] != picture[:-1])
    return changes < 0.5 * np.count_nonzero(picture >= IRIS) and changes < 10 * picture.shape[1]


@dataclass
class _Job:
    folder: Path
    anatomy: Anatomy
    focal_px: float | None
    measurer: Measurer
    progress: Callable[[float], None]
    summary: Summary = field(default_factory=Summary)

    def measure_stills(self, source: Path) -> None:
        files = list_pictures(source)
        if source.is_dir() and self.folder.is_dir() and self.folder.samefile(source):
            raise GazesmithError(
                f"{source} is also the input, and the labels would mix with the pictures. "
                "Choose another folder for the output."
            )
        for file in files:
            self._check_free(self.folder / f"{file.stem}.png", file.path)
        with self._table() as add_row:
            for done, file in enumerate(files, 1):
                try:
                    picture = read_picture(file.path)
                except GazesmithError as error:
                    self.summary.warnings.append(str(error))
                    if len(self.summary.warnings) == len(files):
                        raise
                    add_row(file.path.name, None, None, None)
                    continue
                if is_label_map(picture):
                    eye = self.measurer.measure_labels(picture, self.focal_px)
                    self.summary.made_by["pose"] = self.measurer.made_by["pose"]
                else:
                    eye = self._measure(picture)
                write_picture(self.folder / f"{file.stem}.png", eye.labels)
                add_row(file.path.name, eye, None, None)
                self.progress(done / len(files))

    def measure_video(self, source: Path, neutral: int | None) -> None:
        clip = read_clip(source)
        focal_px = self.focal_px or assumed_focal_px(clip.width, clip.height)
        ahead, start_s, latest_s = None, None, -1.0
        # The samples wait on disk, so that memory does not grow with the video.
        with self._table() as add_row, tempfile.TemporaryFile(dir=self.folder) as samples:
            for frame in clip.frames():
                eye = None if frame.picture is None else self._measure(frame.picture)
                if eye is not None:
                    write_picture(self.folder / "labels" / f"{frame.index:06}.png", eye.labels)
                start_s = frame.time_s if start_s is None else start_s
                time_s = round(frame.time_s - start_s, 6)
                add_row(source.name, eye, frame.index, time_s)
                sample = to_sample(time_s, eye, focal_px)
                if time_s > latest_s:  # a gaze CSV's times must rise
                    samples.write(sample.tobytes())
                    latest_s = time_s
                if frame.index == neutral:
                    ahead = sample
                    if ahead["confidence"] < MIN_CONFIDENCE:
                        raise GazesmithError(
                            f"Frame {neutral} of {source} shows no clear pupil. "
                            "Give --neutral a frame where the eye is open and looks straight ahead."
                        )
                self.progress(clip.fraction_done(frame))
            if neutral is not None and ahead is None:
                raise GazesmithError(
                    f"--neutral is {neutral}, but the frames of {source} run from 0 to "
                    f"{frame.index}. Give one of those."
                )
            if missing_s := clip.missing_s(frame):
                self.summary.warnings.append(
                    f"{source} is cut short: {missing_s:.1f} s are missing."
                )
            self._write_gaze(samples, ahead)

    def _measure(self, picture: Picture) -> Measurement:
        self.summary.made_by |= self.measurer.made_by
        return self.measurer.measure(picture, self.anatomy.side, self.focal_px)

    def _write_gaze(self, store: IO[bytes], ahead: Samples | None) -> None:
        fitted, any_seen = write_gaze_table(self.folder / "gaze.csv", self.anatomy, store, ahead)
        self.summary.gaze_from = "eyeball" if fitted else "poses"
        if not any_seen:
            self.summary.warnings.append(
                "No frame shows a clear pupil, so gaze.csv has no angles. Crop it to one eye."
            )
        elif not fitted:
            self.summary.warnings.append(
                "The eye moves about in the picture, so gaze.csv has each frame's own pose, which "
                "is noisy and includes turns of the head. A camera fixed to the head does better."
            )

    def _check_free(self, labels_path: Path, source: Path) -> None:
        """Beside a.jpg, a.png may be another photograph."""
        check_output(labels_path, source)
        beside = labels_path.exists() and self.folder.samefile(source.parent)
        if beside and read_picture(labels_path).max() > PUPIL:
            raise GazesmithError(
                f"The labels would replace the picture {labels_path}. "
                "Choose another folder for the output."
            )

    @contextmanager
    def _table(self) -> Iterator[AddRow]:
        def count_and_add(
            name: str, eye: Measurement | None, frame: int | None, time_s: float | None
        ) -> None:
            self.summary.states[state_of(eye)] += 1
            self.summary.crowded += bool(eye and eye.more_eyes)
            add_row(name, eye, frame, time_s)

        with eye_table(self.folder / "eyes.csv", self.anatomy) as add_row:
            yield count_and_add
