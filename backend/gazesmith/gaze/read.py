"""Reading a gaze track from any tracker's format, which is recognized by its content."""

import glob
import gzip
import io
import itertools
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from gazesmith.core.errors import GazesmithError
from gazesmith.gaze.formats import bids, eyelink, pupil_labs, tabular, tobii
from gazesmith.gaze.plausible import screened
from gazesmith.gaze.signals import FACE_VIDEO, assemble, no_gaze, too_large
from gazesmith.gaze.source import MAX_BYTES, Options, Source, paths_in
from gazesmith.gaze.track import ORIGINS, GazeTrack
from gazesmith_blender.core.footage import VIDEO_HEAD_BYTES, starts_as_video

MAX_WHOLE_BYTES = 1 << 30  # of an .npz or a pipe; this is twice the limit on samples
# The file that holds the gaze, in the folders that trackers write.
IN_A_FOLDER = ("gaze.csv", "gaze ps1.raw", "gaze_positions.csv", "gazedata.gz", "livedata.json.gz")
# What the readers of Neon and BIDS open besides.
COMPANIONS = (
    "* ps*.raw", "* ps*.time*", "*.dtype", "calibration.bin", "*_physio.tsv*", "*physio.json",
    "*events.json",
)  # fmt: skip


def read_path(path: Path, options: Options | None = None) -> GazeTrack:
    """A tracker's file or folder. `capture.recording` takes a face video as well."""
    options = options or Options()
    try:
        file = file_in(path)
        if file.stat().st_size > MAX_BYTES:
            raise GazesmithError(f"{file}: {too_large()}")
        if file.is_file():
            track = read_source(Source(file.name, file), options, str(file))
            return replace(track, file=file.resolve())
        with file.open("rb") as pipe:  # which can be read only once
            content = pipe.read(MAX_WHOLE_BYTES + 1)
    except OSError as error:
        raise GazesmithError(
            f"Cannot read {error.filename or path}: {error.strerror}. Check the path."
        ) from error
    if len(content) > MAX_WHOLE_BYTES:
        raise GazesmithError(f"{path} is over the limit of 1 GB for a pipe. Save it as a file.")
    return read_source(Source(path.name, content), options, str(path))


def read_source(source: Source, options: Options, label: str) -> GazeTrack:
    try:
        with np.errstate(all="ignore"):  # what a damaged number leads to is lost, or refused
            track = screened(_with_origins(_read(source, options), source))
        if not track.seen.any():
            raise no_gaze()
    except GazesmithError as error:
        raise GazesmithError(f"{label}: {error}") from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise GazesmithError(
            f"{label}: It is a damaged or unfinished gzip file. Copy it again."
        ) from error
    return track


def _read(source: Source, options: Options) -> GazeTrack:
    head = source.head(len(eyelink.EDF_MAGIC))
    if pupil_labs.is_neon(source):
        signals = pupil_labs.read_neon(source, options)
    elif starts_as_video(source.head(VIDEO_HEAD_BYTES)):
        raise GazesmithError(
            "It is a video, and only gaze is read here. If it shows a face, make a gaze CSV of it "
            "with `gazesmith convert`."
        )
    elif head.startswith((b"PK\3\4", b"PK\5\6")):
        return _read_npz(source, options)
    elif head == eyelink.EDF_MAGIC:
        signals = eyelink.read_edf(source, options)
    elif options.columns:
        return tabular.read_table(source, source.first_lines(), options)
    elif bids.is_bids(source):
        signals = bids.read_bids(source, options)
    elif version := tobii.glasses_version(lines := source.first_lines()):
        signals = tobii.read_glasses(source, version)
    elif eyelink.is_asc(lines) and not tabular.has_header(lines):
        signals = eyelink.read_asc(source, options)
    else:
        return tabular.read_table(source, lines, options)
    return assemble(signals, options.sample_rate_hz)


def _read_npz(source: Source, options: Options) -> GazeTrack:
    content = source.whole(MAX_WHOLE_BYTES)
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            if not {"gaze_deg", "rate_hz"} <= set(archive.files):
                raise GazesmithError(
                    "This archive has no gaze_deg and rate_hz arrays. "
                    "If it is a spreadsheet, save it as CSV. If it is a download, unpack it."
                )
            if sum(member.file_size for member in archive.zip.infolist()) > MAX_WHOLE_BYTES:
                raise GazesmithError("It unpacks to over 1 GB. Split it into shorter parts.")
            gaze_deg, rate_hz = archive["gaze_deg"], float(archive["rate_hz"].item())
            count = len(gaze_deg)
    except (
        OSError, EOFError, ValueError, TypeError, AttributeError, MemoryError, RuntimeError,
        zipfile.BadZipFile, zlib.error,
    ) as error:  # fmt: skip
        raise GazesmithError(
            "This .npz is damaged, or holds something other than numbers. Save it again."
        ) from error
    rate_hz = options.sample_rate_hz or rate_hz
    if not 0 < rate_hz < np.inf:
        raise GazesmithError(f"rate_hz is {rate_hz:g}. It must be above 0.")
    return GazeTrack(np.arange(count) / rate_hz, gaze_deg, source="an .npz")


def _with_origins(track: GazeTrack, source: Source) -> GazeTrack:
    """As the record beside one of our own outputs gives them. A face video's table stays one."""
    for record in source.beside(glob.escape(f"{source.name}.json")):
        try:
            document = record.document()
        except (GazesmithError, OSError):  # anyone may have a file of that name
            continue
        origins = document.get("columns")
        if origins is None and "diffeyesyn" in str(document.get("made_by")):
            origins = dict.fromkeys(track.origins, "invented")
        if isinstance(origins, dict):
            known = {name: origin for name, origin in origins.items() if origin in ORIGINS}
            track = replace(track, origins=track.origins | known)
        if document.get("read_as") == FACE_VIDEO:
            track = _as_filmed(track, document.get("made_by"), document.get("notes"))
    return track


def _as_filmed(track: GazeTrack, made_by: object, notes: object) -> GazeTrack:
    models = {part: str(it) for part, it in made_by.items()} if isinstance(made_by, dict) else {}
    kept = map(str, notes) if isinstance(notes, list) else ()
    return replace(track, source=FACE_VIDEO, made_by=models, notes=(*kept, *track.notes))


def files_of(path: Path) -> list[Path]:
    """The files that reading `path` may open, which no output may replace."""
    folder = path if path.is_dir() else path.parent
    beside = [name for layout in tabular.known_layouts() for name in layout.beside]
    names = (*beside, *IN_A_FOLDER * path.is_dir(), f"{path.name}.json")
    found = (paths_in(folder, pattern, inherited=".json" in pattern) for pattern in COMPANIONS)
    return [path, *(folder / name for name in names), *itertools.chain(*found)]


def file_in(path: Path) -> Path:
    """The one that holds the gaze, if `path` is a tracker's folder."""
    if not path.is_dir():
        return path
    for name in IN_A_FOLDER:
        if (path / name).is_file():
            return path / name
    raise GazesmithError(
        f"{path} is a folder, and not one that Neon, Pupil or Tobii Glasses wrote. "
        "Give a file in it."
    )
