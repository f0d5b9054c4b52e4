"""Reading any recording: an eye tracker's file, or a video of a face."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gazesmith.core.progress import Progress
from gazesmith.gaze.plausible import screened
from gazesmith.gaze.read import read_path
from gazesmith.gaze.screen import Pair, Screen
from gazesmith.gaze.source import Options
from gazesmith.gaze.track import GazeTrack
from gazesmith_blender.core.footage import holds_video

if TYPE_CHECKING:  # FFmpeg and OpenCV would slow the reading of every table
    from gazesmith.capture.face.track import Footage

VIDEOS_KEPT = 4


# Landmarks are biometric, so they are kept in memory alone. The latest used comes last.
_watched: dict[tuple[object, ...], "Footage"] = {}


@dataclass(frozen=True)
class Filming:
    """What the user can say about a face video."""

    face: int | None = None  # which of several, from 1
    lens_s: float | None = None  # a moment when the person looks into the lens
    mirrored: bool = False


def read_gaze(
    path: str | os.PathLike[str],
    *,
    columns: str | None = None,
    screen_px: Pair | None = None,
    screen_mm: Pair | None = None,
    distance_mm: float | None = None,
    fov_deg: Pair | None = None,
    sample_rate_hz: float | None = None,
    face: int | None = None,
    lens_s: float | None = None,
    mirrored: bool = False,
    progress: Progress | None = None,
) -> GazeTrack:
    """Read an eye tracker's file or folder, a video of a face, a scanpath or a keyed curve.

    The rest is for what a file does not say. `columns` maps any table, as in "time=t:ms, x=gx:px,
    y=gy:px". Pixels need the screen's size in pixels, and either its size in millimetres and its
    distance, or the angles that it spans; pairs are width, height. `sample_rate_hz` replaces the
    file's times.

    In a video, `face` picks one of several, from 1, `lens_s` is a moment when the person looks into
    the lens, and `mirrored` says that the picture is a mirror image. `progress` gets the fraction
    of it that has been tracked.
    """
    screen = Screen(screen_px, screen_mm, distance_mm, fov_deg)
    options = Options(columns or "", screen, sample_rate_hz)
    return read_recording(Path(path), options, Filming(face, lens_s, mirrored), progress)


def read_recording(
    path: Path, options: Options, filming: Filming, progress: Progress | None = None
) -> GazeTrack:
    """Only a video takes long enough to report progress."""
    if not holds_video(path):
        return read_path(path, options)
    track = watched(path, progress).track(filming.face, filming.lens_s, filming.mirrored)
    if options.sample_rate_hz:  # as for slow motion, which is stored at the rate that it plays
        track = replace(track, time_s=np.arange(len(track.time_s)) / options.sample_rate_hz)
    return replace(screened(track), file=path.resolve())


def watched(video: Path, progress: Progress | None = None) -> "Footage":
    """The landmarks of all its faces. A process finds them once, unless the file changes."""
    from gazesmith.capture.face.track import watch

    stat = video.stat()
    stamp = video.resolve(), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
    footage = _watched.pop(stamp, None) or watch(video, progress or (lambda fraction: None))
    _watched[stamp] = footage
    for stale in list(_watched)[:-VIDEOS_KEPT]:
        del _watched[stale]
    return footage
