"""Anonymizing one picture, video or gaze recording, as one imaginary person, into an open file."""

import secrets
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from gazesmith.core.errors import GazesmithError
from gazesmith.core.progress import Progress, part_of
from gazesmith.gaze.read import read_path, read_source
from gazesmith.gaze.source import Options
from gazesmith.gaze.source import Source as GazeSource
from gazesmith.gaze.track import GazeTrack
from gazesmith.gaze.write import write_rows
from gazesmith.media.pictures import Picture, encode_picture, read_picture
from gazesmith.media.sources import Source, is_picture, is_video
from gazesmith.media.video import Frame, Video, read_video, write_video_like
from gazesmith.privacy import report as notes
from gazesmith.privacy.report import Report
from gazesmith_blender.core.footage import suffix_of
from gazesmith_blender.protocol.validation import MAX_SEED

# These load PyTorch, so they are imported where they are used: bad input is refused without a wait.
if TYPE_CHECKING:
    from gazesmith.privacy.anonymize_frame import FrameAnonymizer
    from gazesmith.privacy.stranger import Movement
    from gazesmith.privacy.video_gaze import Session


_LATEST_START_S = 60  # a video that starts later is on some clock of the world
_MEASURING = 0.4  # its share of the time, where a video's movement is replaced


class NoEyeError(GazesmithError):
    """Such as a stimulus, or the video of a scene camera."""


@dataclass(frozen=True)
class Settings:
    mode: str = "full"
    seed: int | None = None
    device: str = "auto"
    movement: str | None = None  # None leaves it to the kind of input
    reading: Options = field(default_factory=Options)

    def __post_init__(self) -> None:
        if self.mode not in ("full", "iris"):
            raise GazesmithError(f"The mode must be full or iris, not {str(self.mode)[:40]!r}.")
        if self.movement not in (None, "keep", "replace"):
            raise GazesmithError(
                f"The movement must be keep or replace, not {str(self.movement)[:40]!r}."
            )
        if (self.mode, self.movement) == ("iris", "replace"):
            raise GazesmithError(
                "Iris mode keeps the real eye and lids, so it cannot replace their movement. "
                "Use full mode, or leave out --movement."
            )
        seed = self.seed
        if seed is not None and not (isinstance(seed, Integral) and 0 <= seed <= MAX_SEED):
            raise GazesmithError(f"The seed must be a whole number from 0 to {MAX_SEED}.")

    def draw_seed(self) -> int:
        """Never from the input: the same person would get the same eye, which would link them."""
        return secrets.randbelow(MAX_SEED + 1) if self.seed is None else int(self.seed)

    def video_movement(self, *, in_study: bool) -> str:
        return self.movement or ("replace" if in_study and self.mode == "full" else "keep")

    @property
    def picture_movement(self) -> str:
        return self.movement or "keep"

    @property
    def recording_movement(self) -> str:
        return self.movement or "replace"


@dataclass
class StandIn:
    """The face and the persona of one seed, which take one real person's place."""

    seed: int
    settings: Settings

    @cached_property
    def _eyes(self) -> "FrameAnonymizer":
        from gazesmith.privacy.anonymize_frame import FrameAnonymizer

        return FrameAnonymizer(self.settings.mode, self.seed, self.settings.device)

    def alone(
        self,
        source: Source,
        companions: Sequence[Source],
        file: BinaryIO,
        name: str,
        progress: Progress,
    ) -> Report:
        """A file of any kind that is in no study. `name` is the result's."""
        if is_picture(source):
            return self.picture(read_picture(source), file, name)
        if not is_video(source):
            return self.recording(
                read_gaze(source, companions, self.settings.reading), file, progress
            )
        video, session = read_video(source), None
        if self.settings.video_movement(in_study=False) == "replace":
            measuring, progress = split_progress(progress)
            session = self.perform(video, (), measuring)
        return self.draw(video, session, file, suffix_of(name), progress)

    def picture(self, picture: Picture, file: BinaryIO, name: str) -> Report:
        """`name` is the result's, and gives its format."""
        from gazesmith.privacy.stranger import Movement

        movement = self.settings.picture_movement
        report = self._start([picture], movement)
        # A still has no movement to replace, but the seed then says where its eye is in the frame.
        reframed = Movement((0.0, 0.0), self._eyes.openness) if movement == "replace" else None
        picture, outcomes = self._eyes.frame(picture, reframed)
        file.write(encode_picture(picture, suffix_of(name)))
        report.add_picture(name, outcomes)
        report.notes += sorted(self._eyes.notes)
        return report

    def recording(self, track: GazeTrack, file: BinaryIO, progress: Progress) -> Report:
        movement, read_notes = self.settings.recording_movement, track.notes
        if movement == "keep":
            track = replace(track, time_s=track.time_s - track.time_s[0])
        else:
            from gazesmith.privacy.anonymize_gaze import anonymize_gaze

            device = self.settings.device
            track = anonymize_gaze(track, seed=self.seed, device=device, progress=progress)
        write_rows(track, file)
        report = Report(self.settings.mode, movement, track.made_by, columns=track.origins)
        report.notes.append(notes.MOVEMENT if movement == "keep" else notes.ATTENTION)
        report.remarks += dict.fromkeys((*read_notes, *track.notes))
        return report

    def perform(self, video: Video, sessions: Sequence["Session"], progress: Progress) -> "Session":
        """The video's gaze and its replacement, which follows any of `sessions` that it shows."""
        from gazesmith.privacy.video_gaze import Session, replace_video_gaze

        device = self.settings.device
        measured = _measure(video, device, progress)
        after = replace_video_gaze(measured, seed=self.seed, sessions=sessions, device=device)
        return Session(measured, after)

    def draw(
        self,
        video: Video,
        session: "Session | None",
        file: BinaryIO,
        suffix: str,
        progress: Progress,
    ) -> Report:
        """Without a `session` from `perform`, the video keeps its movement."""
        report = self._start(video.samples(progress), "replace" if session else "keep")
        report.notes.append(notes.ATTENTION if session else notes.MOVEMENT)
        report.made_by |= session.after.made_by if session else {}
        acting, zero = _acting(session) if session else None, None
        with write_video_like(video, file, suffix) as writer:
            for frame, picture, outcomes in self._eyes.frames(video, acting):
                progress(video.fraction_done(frame))
                if zero is None:
                    zero = frame.time if abs(frame.time) > _LATEST_START_S else Fraction(0)
                writer.write(picture, frame.time - zero, frame.duration)
                report.add_frame(float(frame.time - zero), outcomes)
        report.notes += sorted(self._eyes.notes)
        if zero:
            report.notes.append(notes.CLOCK)
        if writer.moved:
            report.notes.append(notes.MOVED.format(writer.moved))
        if missing_s := video.missing_s(frame):
            report.notes.append(notes.CUT_SHORT.format(missing_s))
        return report

    def _start(self, samples: Iterable[Picture], movement: str) -> Report:
        self._eyes.notes.clear()
        self._eyes.start(samples)
        kept = notes.PLACE if movement == "keep" else notes.CAMERA
        kept = notes.SKIN if self.settings.mode == "iris" else kept
        return Report(self.settings.mode, movement, dict(self._eyes.made_by), notes=[kept])


def read_gaze(source: Source, companions: Sequence[Source], options: Options) -> GazeTrack:
    """A file on the disk finds its own companions."""
    if isinstance(source, Path):
        return read_path(source, options)
    return read_source(gaze_source(source, companions), options, source.name)


def gaze_source(source: Source, companions: Sequence[Source] = ()) -> GazeSource:
    if isinstance(source, Path):
        return GazeSource(source.name, source)
    name = source.name.rpartition("/")[2]
    return GazeSource(name, source.content, tuple(map(gaze_source, companions)))


def split_progress(progress: Progress) -> tuple[Progress, Progress]:
    """For `perform` and for `draw`."""
    return part_of(progress, 0, _MEASURING), part_of(progress, _MEASURING, 1)


def _measure(video: Video, device: str, progress: Progress) -> GazeTrack:
    from gazesmith.capture.detector import FAULTS, load_detector
    from gazesmith.capture.layout import find_layout
    from gazesmith.capture.line_of_sight import VideoGaze
    from gazesmith.capture.measurement import Eyes

    detector, gaze = load_detector(device), VideoGaze(None, None)
    layout = find_layout(detector, video.samples(progress))
    for frame in video.frames():
        progress(video.fraction_done(frame))
        eyes: Eyes = dict.fromkeys(layout.sides)
        if frame.picture is not None:
            with suppress(*FAULTS):
                parts = layout.split(frame.picture)
                eyes.update(zip(layout.sides, map(detector.measure, parts), strict=True))
        gaze.add(frame.index, frame.time_s, eyes)
    track = gaze.track()
    if not track.seen.any():
        raise NoEyeError(
            f"No frame of {video.path} shows a clear pupil, so it has no gaze to replace."
        )
    return GazeTrack(track.time_s, track.gaze_deg)


def _acting(session: "Session") -> Callable[[Frame], "Movement"]:
    from gazesmith.privacy.stranger import Movement

    time_s, after = session.before.time_s, session.after
    gaze_deg = after.gaze_deg - np.nanmedian(session.before.gaze_deg, axis=0)

    def movement(frame: Frame) -> Movement:
        row = min(int(np.searchsorted(time_s, frame.time_s)), len(time_s) - 1)
        blink, pupil_scale = (float(after.columns[name][row]) for name in ("blink", "pupil_scale"))
        return Movement(tuple(gaze_deg[row].tolist()), 1 - blink, pupil_scale)

    return movement
