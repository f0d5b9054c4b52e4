"""The frames that a user gives: reading a few dozen of them, and keeping those with a clear eye."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from gazesmith.capture.detector import FAULTS, EyeDetector
from gazesmith.capture.layout import find_layout
from gazesmith.capture.look import luma
from gazesmith.capture.measurement import Ellipse, Measurement, State
from gazesmith.core.errors import GazesmithError
from gazesmith.core.progress import Progress
from gazesmith.media.filters import resize
from gazesmith.media.pictures import Picture, check_size, read_picture
from gazesmith.media.sources import is_picture, is_video, list_pictures
from gazesmith.media.video import read_video
from gazesmith_eye.pose import Array

MOST_FRAMES = 60
MAX_SIDE_PX = 4096  # a dataset's
_MAX_PIXELS = 5_000_000
_ALL_PIXELS = 80_000_000  # of the frames that are measured, which bounds the memory
_TINT_PX = 48  # coarse enough to lose the noise of the colours
_TINT_STRAY = 0.06  # of the bright parts' level: a JPEG's is up to 0.05, and a face's over 0.11
_CLEAR = 0.25  # a confidence
_LEAST_CLEAR = 0.2  # of the frames: fewer are taken for the detector's mistakes
_IRIS_RADIUS_MM = 5.9
_SAME_SHAPE = 0.03  # the logarithm of a change in the ratio of the sides

Thing = TypeVar("Thing")
Named = tuple[str, Picture]  # the name is for messages alone


@dataclass(frozen=True)
class Sample:
    """A picture of one open eye."""

    name: str
    picture: Picture
    eye: Measurement
    pupil: Ellipse
    iris: Ellipse
    axis: Array  # the optical axis's parts along the picture's right and down
    squash: tuple[float, float] = 1.0, 1.0  # of the picture, across and down; one of them is 1

    @classmethod
    def of(cls, name: str, picture: Picture, eye: Measurement) -> "Sample":
        assert eye.pupil is not None and eye.iris is not None and eye.pose is not None
        azimuth, elevation = np.radians([eye.pose.azimuth_deg, eye.pose.elevation_deg])
        axis = np.array([np.sin(azimuth) * np.cos(elevation), -np.sin(elevation)])
        return cls(name, picture, eye, eye.pupil, eye.iris, axis)

    @property
    def size_px(self) -> tuple[int, int]:
        return self.picture.shape[1], self.picture.shape[0]

    @property
    def px_per_mm(self) -> float:
        return float(self.iris[2]) / _IRIS_RADIUS_MM

    def mirrored(self) -> "Sample":
        """As the other eye's camera would have it."""
        last = self.size_px[0] - 1
        pupil, iris = (
            (last, 0, 0, 0, 180) + (-1, 1, 1, 1, -1) * e for e in (self.pupil, self.iris)
        )
        picture, labels, opening = (
            np.ascontiguousarray(plane[:, ::-1])
            for plane in (self.picture, self.eye.labels, self.eye.opening)
        )
        eye = replace(self.eye, labels=labels, opening=opening, pupil=pupil, iris=iris, pose=None)
        return Sample(self.name, picture, eye, pupil, iris, self.axis * (-1, 1), self.squash)

    def unsquashed(self, detector: EyeDetector, squash: tuple[float, float]) -> "Sample":
        """With the axis measured on square pixels, since a squashed eye seems to be turned."""
        size_px = tuple(np.divide(self.size_px, squash).round().astype(int).tolist())
        eye = detector.measure(resize(self.picture, size_px, cv2.INTER_CUBIC))
        axis = Sample.of(self.name, self.picture, eye).axis if eye.pose else self.axis
        return replace(self, axis=axis, squash=squash)


def list_frames(sources: Sequence[Path]) -> list[Path]:
    """The files, less earlier runs' sheets. A folder gives its pictures, or else its videos."""
    files: list[Path] = []
    for source in sources:
        inside = sorted(source.glob("[!.]*")) if source.is_dir() else []
        has_frames = any(is_picture(file) and not _is_sheet(file) for file in inside)
        videos = [] if has_frames else list(filter(is_video, inside))
        files += videos or list_pictures(source).values()
    return [file for file in dict.fromkeys(files) if not _is_sheet(file)]


def read_frames(files: Sequence[Path], progress: Progress) -> list[Named]:
    """At most `MOST_FRAMES`, spread evenly over the files and through each video."""
    files, frames = evenly(files, MOST_FRAMES), list[Named]()
    for done, file in enumerate(files):

        def tell(fraction: float, done: int = done) -> None:
            progress((done + fraction) / len(files))

        if is_video(file):
            frames += _video_frames(file, MOST_FRAMES // len(files), tell)
        else:
            frames.append((file.name, picture := read_picture(file)))
            _check_size(file, picture.shape[1], picture.shape[0])
        tell(1)
    return frames


def find_samples(
    detector: EyeDetector,
    frames: Sequence[Named],
    progress: Progress,
    size_px: Sequence[int] | None = None,
    spectrum: str | None = None,
) -> list[Sample]:
    """Blinks and dark frames are passed over. Two cameras in one frame give two samples."""
    if not frames:
        raise GazesmithError("No frame can be read. Copy or export the video again.")
    layout = find_layout(detector, (picture for _, picture in evenly(frames, 6)))
    if layout.cut != 0.5:
        raise GazesmithError(
            "Each frame holds two cameras' pictures, of different sizes. Crop the frames to one."
        )
    pixels = frames[0][1].shape[0] * frames[0][1].shape[1]
    frames = evenly(frames, min(MOST_FRAMES // len(layout.sides), _ALL_PIXELS // pixels))
    halves = zip(*(layout.split(picture) for _, picture in frames), strict=True)
    parts = [(frame[0], part) for half in halves for frame, part in zip(frames, half, strict=True)]
    height, width = np.min([part.shape[:2] for _, part in parts], axis=0)  # halves of an odd width
    samples, states = [], Counter[State]()
    for done, (name, part) in enumerate(parts):
        picture = _sized(
            _in_spectrum(np.ascontiguousarray(part[:height, :width]), spectrum), size_px
        )
        try:
            eye = detector.measure(picture)
        except FAULTS:
            continue
        states[eye.state] += 1
        if eye.state == State.open and eye.confidence >= _CLEAR:
            samples.append(Sample.of(name, picture, eye))
        progress((done + 1) / len(parts))
    if len(samples) < _LEAST_CLEAR * len(parts):
        raise GazesmithError(_why_too_few(states, len(samples), len(parts)))
    return samples


def evenly(things: Sequence[Thing], most: int) -> list[Thing]:
    count = min(most, len(things))
    return [things[(2 * place + 1) * len(things) // (2 * count)] for place in range(count)]


def _is_sheet(file: Path) -> bool:
    return file.name.endswith("-camera.png") and file.with_suffix(".toml").exists()


def is_tinted(picture: Picture) -> bool:
    """A colour sensor stores infrared in one hue, often purple. Each level then has one colour.

    No curve is fitted to them, since it has a corner wherever one channel burns out.
    """
    colours = resize(picture.astype(np.float32), (_TINT_PX, _TINT_PX)).reshape(-1, 3)
    of_a_level = colours[colours.sum(axis=1).argsort()].reshape(_TINT_PX, -1, 3)
    tints = of_a_level - of_a_level.mean(axis=2, keepdims=True)
    strays = np.abs(tints - np.median(tints, axis=1, keepdims=True)).max(axis=2)
    return bool(np.percentile(strays, 98) <= _TINT_STRAY * np.percentile(colours, 90))


def _in_spectrum(picture: Picture, spectrum: str | None) -> Picture:
    """Infrared is made grey. The user's word for which it is beats a guess."""
    if picture.ndim == 2 or spectrum == "colour":
        return picture
    return luma(picture) if spectrum == "infrared" or is_tinted(picture) else picture


def _sized(picture: Picture, size_px: Sequence[int] | None) -> Picture:
    """At the size that the user's config asks for, if it does."""
    height, width = picture.shape[:2]
    across, down = map(int, size_px or (width, height))
    if abs(np.log(across * height / (down * width))) > _SAME_SHAPE:
        raise GazesmithError(
            f"The config's camera.size_px, {across} × {down}, is of another shape than the frames, "
            f"which are {width} × {height}. Leave it out, or keep their shape."
        )
    return resize(picture, (across, down))


def _video_frames(file: Path, most: int, progress: Progress) -> list[Named]:
    """A file may not know its length, so the stride doubles whenever too many are held."""
    video, held, stride = read_video(file), list[Named](), 1
    _check_size(file, video.width, video.height)
    for frame in video.frames():
        progress(video.fraction_done(frame))
        if frame.index % stride == 0 and frame.picture is not None:
            held.append((f"{file.name} at {frame.time_s - video.start_s:.1f} s", frame.picture))
            if len(held) == 2 * most:
                held, stride = held[::2], 2 * stride
    return evenly(held, most)


def _check_size(file: Path, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE_PX:
        raise GazesmithError(
            f"{file} is {width} × {height} pixels, and a dataset's pictures have at most "
            f"{MAX_SIDE_PX} on a side. Crop the frames to the eye, or scale them down."
        )
    check_size(file, width, height, _MAX_PIXELS)


def _why_too_few(states: Counter[State], clear: int, total: int) -> str:
    of_all = "the frame" if total == 1 else f"{{}} of the {total} frames that were read"
    unclear, shut = states[State.open] - clear, states[State.closed]
    if (empty := total - clear - unclear - shut) >= max(unclear, shut):
        return (
            f"No eye was found in {of_all.format(empty)}. Give close-ups from an eye camera, in "
            "which the eye is at least a fifth of the picture's width."
        )
    cause = "The eye is shut" if shut > unclear else "No clear eye was found"
    return (
        f"{cause} in {of_all.format(max(shut, unclear))}. Give frames in which the pupil and the "
        "iris can be seen."
    )
