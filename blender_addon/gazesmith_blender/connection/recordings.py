"""Sending recordings, to be read or to have a profile fitted."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..core.errors import AddonError
from ..core.footage import holds_footage, holds_video
from ..protocol import wire
from ..protocol.performance import Curve
from . import client, faces, session

# A recording travels as content, so what its readers may look for goes along, by the chosen name.
_NEON = ("gaze*", "eye_state*", "worn*", "blinks*", "calibration.bin")
_COMPANIONS = {
    r".*\.(raw|time|dtype)|info\.json|calibration\.bin": _NEON,
    r".*gaze.*\.csv": ("3d_eye_states.csv", "imu.csv"),
}
_BIDS = re.compile(r"(.*?)(_recording-\w+)?_physio\.tsv(\.gz)?")
_BIDS_LEVELS = 4
_TRACKING_SHARE = 0.95  # of the progress, where there is a video


def read_recording(
    path: Path, options: dict[str, Any], progress: client.Progress | None = None
) -> Curve:
    """`options` are fields of `wire.Recording` or `wire.FaceVideo`. `progress` may raise."""
    loading, reading = _stages([path], progress)
    (recording,) = load_recordings([path], options, loading)
    return session.run(client.read_recording, recording, reading)


def read_samples(curve: Curve, progress: client.Progress) -> Curve:
    """A script's times and angles, read as the same gaze CSV would be."""
    rows = zip(curve.time_s.tolist(), *curve.gaze_deg.T.tolist(), strict=True)
    text = "time_s,x_deg,y_deg\n" + "".join(f"{t:.9f},{x:.9f},{y:.9f}\n" for t, x, y in rows)
    return session.run(client.read_recording, wire.Recording("gaze", text.encode()), progress)


def make_profile(
    paths: Sequence[Path],
    progress: client.Progress | None = None,
    options: dict[str, Any] | None = None,
) -> str:
    """Return the text of a profile fitted to one person's recordings."""
    if not 0 < len(paths) <= wire.MAX_RECORDINGS:
        raise AddonError(f"Choose from 1 to {wire.MAX_RECORDINGS} recordings of one person.")
    loading, fitting = _stages(paths, progress)
    return session.run(client.make_profile, load_recordings(paths, options or {}, loading), fitting)


def load_recordings(
    paths: Sequence[Path],
    options: dict[str, Any],
    progress: client.Progress = session.ignore_progress,
) -> list[wire.Recording]:
    """What is sent for each file. For a video that is its table, and `progress` is of tracking."""
    videos = [path for path in paths if holds_video(path)]
    try:
        if missing := [path for path in paths if not path.is_file()]:
            raise AddonError(f"{missing[0]} is not a file. Choose a recording or a face video.")
        loaded = _load_files([path for path in paths if path not in videos], options)
    except OSError as error:
        raise AddonError(f"Cannot read {error.filename}: {error.strerror}.") from error
    for done, video in enumerate(videos):
        share = _part(progress, done / len(videos), (done + 1) / len(videos))
        loaded.append(faces.track(video, options, share))
    return loaded


def _stages(
    paths: Sequence[Path], progress: client.Progress | None
) -> tuple[client.Progress, client.Progress]:
    """For loading, and for the job that follows."""
    tell = progress or session.ignore_progress
    loading = _TRACKING_SHARE if any(map(holds_video, paths)) else 0.0
    return _part(tell, 0.0, loading), _part(tell, loading, 1.0)


def _part(progress: client.Progress, start: float, stop: float) -> client.Progress:
    return lambda fraction: progress(start + (stop - start) * fraction)


def _load_files(paths: Sequence[Path], options: dict[str, Any]) -> list[wire.Recording]:
    for path in filter(holds_footage, paths):
        raise AddonError(
            f"{path.name} is footage that cannot be tracked, and is not sent. "
            "Choose an MP4, MOV, MKV, WebM or AVI file."
        )
    families = [(path, *_companions(path.absolute())) for path in paths]
    if sum(each.stat().st_size for family in families for each in family) > wire.MAX_FILE_BYTES:
        raise AddonError(
            f"Blender can send {wire.MAX_FILE_BYTES // 2**20} MB of recordings at once. "
            "Choose fewer or shorter ones, gzip them, or use the command line."
        )
    reading = {name: value for name, value in options.items() if name not in faces.FILMING}
    return [
        wire.Recording(
            path.name,
            path.read_bytes(),
            {each.name: each.read_bytes() for each in others},
            **reading,
        )
        for path, *others in families
    ]


def _companions(path: Path) -> list[Path]:
    found = [path.with_name(f"{path.name}.json")]  # says what was invented, in our own output
    if bids := _BIDS.fullmatch(path.name):
        found += (each for each in path.parent.glob("*_physio.tsv*") if _is_twin(each, bids[1]))
        for folder in reversed(path.parents[:_BIDS_LEVELS]):
            found += sorted([*folder.glob("*physio.json"), *folder.glob("*events.json")])
    for name, patterns in _COMPANIONS.items():
        if re.fullmatch(name, path.name):
            found += (each for pattern in patterns for each in path.parent.glob(pattern))
    return [each for each in found if each != path and each.is_file() and not holds_footage(each)]


def _is_twin(path: Path, stem: str) -> bool:
    """Whether a BIDS table is of the same run."""
    parts = _BIDS.fullmatch(path.name)
    return parts is not None and parts[1] == stem
