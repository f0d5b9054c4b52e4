"""`eye measure`: from pictures or a video to label maps, eyes.csv, gaze.csv and measure.json."""

import csv
import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from gazesmith.capture.detector import EyeDetector, check_focal_length, load_detector
from gazesmith.capture.layout import Layout, find_layout, layout_of_labels
from gazesmith.capture.line_of_sight import VideoGaze, line_of_sight
from gazesmith.capture.measurement import EyePose, Eyes, Measurement, is_label_map
from gazesmith.core.errors import GazesmithError
from gazesmith.core.version import __version__
from gazesmith.gaze.write import write_table
from gazesmith.media.pictures import Picture, read_picture, write_picture
from gazesmith.media.sources import is_video, list_pictures
from gazesmith.media.video import Video, read_video
from gazesmith_blender.core.outputs import Run
from gazesmith_eye.anatomy import Anatomy, Side
from gazesmith_eye.pose import Array

FORMAT, FORMAT_VERSION = "gazesmith-measure", 1

_ELLIPSES = [f"{part}_{name}" for part in ("pupil", "iris") for name in ("x", "y", "a", "b", "deg")]
_POSE = [part.name for part in fields(EyePose)]
_OF_AN_EYE = *_ELLIPSES, *_POSE, "confidence", "state", "pose_error_deg", "gaze_x_deg", "gaze_y_deg"
_ORIGINS = dict.fromkeys(_OF_AN_EYE, "derived") | dict.fromkeys([*_ELLIPSES, "state"], "measured")
_ORIGINS["torsion_deg"] = "invented"

Row = dict[str, Any]


@dataclass
class Summary:
    states: Counter[str] = field(default_factory=Counter)  # of eyes, so two in a frame count twice
    layouts: Counter[Layout] = field(default_factory=Counter)  # of files
    warnings: list[str] = field(default_factory=list)
    made_by: dict[str, str] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)  # of both tables' columns
    assumed: list[str] = field(default_factory=list)
    gaze_from: str | None = None  # of a video: "eyeball" or "poses"
    crowded: int = 0  # pictures with an eye that was not measured


def write_measurements(
    source: Path,
    folder: Path,
    side: str | None = None,
    focal_px: float | None = None,
    neutral: int | None = None,
    device: str = "auto",
    progress: Callable[[float], None] = lambda _: None,
    *,
    overwrite: bool = False,
) -> Summary:
    """Measure a picture, a folder of them or a video. One bad file does not stop a folder.

    `side` is that of the only eye, or of the first of two.
    """
    if side not in (None, "left", "right"):
        raise GazesmithError(f"The side is {side!r}. It must be left or right.")
    check_focal_length(focal_px)
    if neutral is not None and not is_video(source):
        raise GazesmithError(f"--neutral names a frame of a video, and {source} is not one.")
    video = read_video(source) if is_video(source) else None
    stills = {} if video else list_pictures(source)
    with Run("eye measure", [source], reads=stills.values(), overwrite=overwrite) as run:
        stage = _claim_folder(run, source, folder, stills)
        job = _Job(stage, cast(Side | None, side), focal_px, neutral, load_detector(device))
        if video:
            job.measure_video(video, progress)
        else:
            job.measure_stills(stills, progress)
        job.write_summary()
    return job.summary


def _claim_folder(run: Run, source: Path, folder: Path, stills: dict[str, Path]) -> Path:
    if source.is_dir() and folder.is_dir() and folder.samefile(source):
        raise GazesmithError(
            f"{source} is also the input, and the labels would mix with the pictures. "
            "Choose another folder for the output."
        )
    names = ["eyes.csv", "measure.json", *stills]
    # A video's results must not outlast stills', even where they were edited or have no record.
    if not stills or all((folder / name).exists() for name in ("measure.json", "labels")):
        return run.folder(folder, [*names, "gaze.csv"], pattern=r"labels/\d{6,}\.png")
    return run.folder(folder, names)


@dataclass
class _Job:
    folder: Path
    side: Side | None
    focal_px: float | None
    neutral: int | None
    detector: EyeDetector
    summary: Summary = field(default_factory=Summary)

    def measure_stills(self, stills: dict[str, Path], progress: Callable[[float], None]) -> None:
        """Writes each one's label map, and eyes.csv."""
        rows = []
        for done, (labels_name, path) in enumerate(stills.items(), 1):
            try:
                picture = read_picture(path)
            except GazesmithError as error:
                self.summary.warnings.append(str(error))
                if len(self.summary.warnings) == len(stills):
                    raise
                layout = self._adopt(Layout())
                eyes = self._measure(None, layout, labels_name)
            else:
                if labelled := is_label_map(picture):
                    layout = self._adopt(layout_of_labels(picture))
                else:
                    layout = self._adopt(find_layout(self.detector, [picture]))
                eyes = self._measure(picture, layout, labels_name, labelled=labelled)
            rows.append(_eye_row(path.name, layout, eyes))
            progress(done / len(stills))
        with self._eye_table() as table:
            table.writerows(rows)

    def measure_video(self, video: Video, progress: Callable[[float], None]) -> None:
        """Writes each frame's label map, eyes.csv and gaze.csv."""
        summary = self.summary
        layout = self._adopt(find_layout(self.detector, video.samples(progress)))
        gaze, start_s = VideoGaze(self.focal_px, self.neutral), None
        (self.folder / "labels").mkdir()
        with self._eye_table() as table:
            for frame in video.frames():
                start_s = frame.time_s if start_s is None else start_s
                time_s = round(frame.time_s - start_s, 6)
                eyes = self._measure(frame.picture, layout, f"labels/{frame.index:06}.png")
                row = _eye_row(video.path.name, layout, eyes)
                table.writerow(row | {"frame": frame.index, "time_s": f"{time_s:.6f}"})
                gaze.add(frame.index, time_s, eyes)
                progress(video.fraction_done(frame))
        if self.neutral is not None and not 0 <= self.neutral <= frame.index:
            raise GazesmithError(
                f"--neutral is {self.neutral}, but the frames of {video.path} run from 0 to "
                f"{frame.index}. Give one of those."
            )
        if missing_s := video.missing_s(frame):
            summary.warnings.append(f"{video.path} is cut short: {missing_s:.1f} s are missing.")
        track = gaze.track()
        write_table(track, self.folder / "gaze.csv")
        summary.origins |= track.origins
        summary.warnings += gaze.warnings
        summary.gaze_from = gaze.source

    def write_summary(self) -> None:
        summary = self.summary
        summary.origins |= self._column_origins()
        if summary.crowded:
            summary.warnings.append(
                f"{summary.crowded} of the pictures hold an eye that was not measured, beside a "
                "clearer one. Crop them to one eye, or to one in each half."
            )
        layouts = [layout for layout, _ in summary.layouts.most_common()]
        if self.side is None:
            summary.assumed += [f"{layout.describe()} (--side)." for layout in layouts]
        if self.focal_px is None:
            summary.assumed.append("The lens is narrow (--focal-px).")
        if self.neutral is None:
            summary.assumed.append("The camera is straight ahead of the eye (a video's --neutral).")
        summary.assumed.append("The eye is of average size, and twists by Listing's law.")
        document = {
            "format": FORMAT, "version": FORMAT_VERSION,
            "made_by": {"gazesmith": __version__, **summary.made_by},
            "side": layouts[0].first, "layout": layouts[0].name, "focal_px": self.focal_px,
            "neutral": self.neutral, "gaze_from": summary.gaze_from, "states": summary.states,
            "columns": summary.origins, "assumed": summary.assumed, "warnings": summary.warnings,
        }  # fmt: skip
        (self.folder / "measure.json").write_text(json.dumps(document, indent=2) + "\n")

    def _column_origins(self) -> dict[str, str]:
        """Of each column of eyes.csv that describes an eye."""
        binocular = any(len(layout.sides) == 2 for layout in self.summary.layouts)
        prefixes = ["", "left_", "right_"] if binocular else [""]
        return {prefix + name: origin for prefix in prefixes for name, origin in _ORIGINS.items()}

    @contextmanager
    def _eye_table(self) -> Iterator["csv.DictWriter[str]"]:
        columns = ["file", *_OF_AN_EYE, "frame", "time_s", "side", "layout"]
        columns += [name for name in self._column_origins() if name not in _OF_AN_EYE]
        path = self.folder / "eyes.csv"
        with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            table = csv.DictWriter(file, columns, lineterminator="\n")
            table.writeheader()
            yield table

    def _adopt(self, layout: Layout) -> Layout:
        """One file's layout, with the side that was asked for."""
        layout = replace(layout, first=self.side or layout.first)
        self.summary.layouts[layout] += 1
        return layout

    def _measure(
        self, picture: Picture | None, layout: Layout, labels_name: str, *, labelled: bool = False
    ) -> Eyes:
        """`labelled` says that the picture is a label map already, and needs no segmenter."""
        eyes: Eyes = dict.fromkeys(layout.sides)
        if picture is not None:
            measure = self.detector.measure_labels if labelled else self.detector.measure
            found = [measure(part, self.focal_px) for part in layout.split(picture)]
            eyes.update(zip(layout.sides, found, strict=True))
            write_picture(self.folder / labels_name, layout.join([eye.labels for eye in found]))
            self.summary.crowded += any(eye.more_eyes for eye in found)
            for model in ["pose"] if labelled else self.detector.made_by:
                self.summary.made_by[model] = self.detector.made_by[model]
        self.summary.states.update(map(_state, eyes.values()))
        return eyes


def _state(eye: Measurement | None) -> str:
    return eye.state.value if eye else "unreadable"


def _eye_row(name: str, layout: Layout, eyes: Eyes) -> Row:
    """The plain columns are the first eye's. Each of two also has its own."""
    cells: dict[str, Row] = {}
    corner_px = np.zeros(5)
    for side, eye in eyes.items():
        cells[side] = {"state": _state(eye), **_numbers(Anatomy(side), eye, corner_px)}
        if eye and layout.axis is not None:
            corner_px[1 - layout.axis] = eye.labels.shape[layout.axis]
    row = {"file": _as_text(name), **cells[layout.first], "side": layout.first}
    if len(eyes) == 2:
        row |= {f"{side}_{key}": cell for side in cells for key, cell in cells[side].items()}
    return row | {"layout": layout.name}


def _numbers(anatomy: Anatomy, eye: Measurement | None, corner_px: Array) -> Row:
    if eye is None or eye.pupil is None or eye.iris is None or eye.pose is None:
        # A filter on the column must not let through a frame that is surely shut.
        return {"confidence": 0}
    x, y = line_of_sight(anatomy, np.array([eye.pose.azimuth_deg, eye.pose.elevation_deg]))
    values = *(eye.pupil + corner_px), *(eye.iris + corner_px), *astuple(eye.pose), eye.confidence
    numbers = dict(zip(_OF_AN_EYE, values, strict=False))
    numbers |= {"pose_error_deg": eye.pose_error_deg, "gaze_x_deg": x, "gaze_y_deg": y}
    return {name: f"{value:.3f}" for name, value in numbers.items()}


def _as_text(name: str) -> str:
    """A spreadsheet would run a name such as =cmd() as a formula."""
    name = name.replace("\r", "\n")  # which the writer quotes
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name
