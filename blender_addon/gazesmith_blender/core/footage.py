"""Telling footage from other files, and listing a study's."""

import gzip
import hashlib
import os
import re
import zlib
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from .errors import AddonError

PICTURE_SUFFIXES = frozenset({
    ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".pgm", ".ppm", ".pnm", ".gif",
    ".tga",
})  # fmt: skip
VIDEO_SUFFIXES = frozenset({
    ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".wmv",
    ".flv", ".ogv", ".mjpeg", ".mjpg", ".h264", ".y4m",
})  # fmt: skip
# Only its content says whether such a file is gaze.
RECORDING_SUFFIXES = frozenset({
    ".csv", ".tsv", ".txt", ".dat", ".log", ".asc", ".edf", ".npz", ".gz", ".raw",
})  # fmt: skip
COMPANION_SUFFIXES = frozenset({".json", ".time", ".time_aux", ".dtype", ".bin"})
# These are not read, but show an eye just as well.
_OTHER_SUFFIXES = frozenset({
    ".heic", ".heif", ".avif", ".jp2", ".jxl", ".exr", ".dng", ".dcm", ".mxf", ".m2ts", ".dv",
    ".3gp", ".hevc", ".braw", ".r3d",
})  # fmt: skip
FOOTAGE_SUFFIXES = PICTURE_SUFFIXES | VIDEO_SUFFIXES | _OTHER_SUFFIXES

VIDEO_HEAD_BYTES = 12
# How QuickTime and MP4, Matroska and WebM, AVI, MPEG and Windows Media begin.
_VIDEO_HEAD = re.compile(
    rb"\0...(ftyp|moov|mdat|wide)|\x1aE\xdf\xa3|RIFF....AVI |\0\0\x01\xba|0&\xb2u\x8ef", re.DOTALL
)

PRIVATE = "-private"  # ends the name of the folder that goes with a folder of results
KEY = "key.json"


def suffix_of(name: str | PurePath) -> str:
    return PurePath(name).suffix.lower()


def starts_as_video(head: bytes) -> bool:
    return _VIDEO_HEAD.match(head) is not None


def holds_video(path: Path) -> bool:
    """By its name, or else by its content. What cannot be read is left for a reader to report."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return suffix_of(path) in VIDEO_SUFFIXES or starts_as_video(file.read(VIDEO_HEAD_BYTES))
    except OSError:
        return False


def holds_footage(path: Path) -> bool:
    """Whether it is a picture or a video of any kind, even one that is gzipped."""
    if holds_video(path) or suffix_of(path.name.lower().removesuffix(".gz")) in FOOTAGE_SUFFIXES:
        return True
    try:
        with gzip.open(path) as file:
            return starts_as_video(file.read(VIDEO_HEAD_BYTES))
    except (OSError, EOFError, zlib.error):
        return False


def opening_digest(path: Path) -> str:
    """SHA-256 of a file's first megabyte, which shows that whoever names it can read it."""
    with path.open("rb") as file:
        return hashlib.sha256(file.read(2**20)).hexdigest()


def natural_order(name: str) -> tuple[str, str]:
    """frame2 comes before frame10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(24), name.casefold()), name


@dataclass
class Listing:
    """A study's folder. Names are paths within it, with forward slashes."""

    files: dict[str, Path] = field(default_factory=dict)
    passed_over: dict[str, str] = field(default_factory=dict)  # each with the reason


def list_study(folder: Path, apart: Sequence[Path]) -> Listing:
    """Every file under `folder`, once, but for those in the folders `apart` and earlier results.

    Links are followed last, so that a file is known by its own name if it has one here.
    """
    listing, root = Listing(), _real(folder)
    seen, apart = {root: "the study"}, [_real(path) for path in apart]
    try:
        pending = deque(_entries(folder, ""))
    except OSError as error:
        raise AddonError(f"Cannot read {folder}: {error.strerror}. Check the path.") from error
    links: deque[tuple[str, Path]] = deque()
    while pending or links:
        is_due = not pending
        name, path = (pending or links).popleft()
        real = _real(path)
        try:
            if path.is_symlink() and not is_due:
                links.append((name, path))
            elif any(real.is_relative_to(each) for each in apart):
                continue
            elif reason := _why_not(path, real, root, seen):
                listing.passed_over[name] = reason
            else:
                seen[real] = name
                if path.is_dir():
                    pending += _entries(path, f"{name}/")
                else:
                    listing.files[name] = path
        except OSError as error:
            listing.passed_over[name] = f"It cannot be read: {error.strerror}."
    return listing


def _entries(folder: Path, prefix: str) -> list[tuple[str, Path]]:
    return [(prefix + path.name, path) for path in sorted(folder.iterdir())]


def _why_not(path: Path, real: Path, root: Path, seen: dict[Path, str]) -> str | None:
    if path.name.startswith("."):
        return "It is hidden."
    if real in seen:
        return f"It is a link to {seen[real]}."
    if not path.is_dir():
        return None if path.is_file() else "It is a broken link, or is not an ordinary file."
    if root.is_relative_to(real):
        return "It is a link to a folder that holds the study."
    private = path.with_name(path.name.removesuffix(PRIVATE) + PRIVATE)
    return "It holds an earlier run's results." if any(private.rglob(f"*{KEY}")) else None


def _real(path: Path) -> Path:
    """Unlike `Path.resolve`, it does not raise at a loop of links."""
    return Path(os.path.realpath(path))
