"""Sending pictures or a video to be anonymized, and saving what comes back."""

import json
import os
from pathlib import Path
from typing import Any

from .. import client, wire
from ..errors import AddonError
from ..files import check_writable, write_private
from ..validation import ProtocolError
from . import session

# Of a folder's other files, only the names are sent.
PICTURE_SUFFIXES = frozenset({
    ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".pgm", ".ppm", ".pnm", ".gif",
    ".tga",
})  # fmt: skip


def anonymize(
    source: Path, folder: Path, mode: str, seed: int | None, progress: client.Progress
) -> dict[str, Any]:
    """Write in `folder` what `gazesmith anonymize` would, and return the report."""
    try:
        paths = [path for path in _list_files(source) if not folder.is_relative_to(path)]
        _check_folder(folder, source)
        request = wire.AnonymizeRequest(_read(paths, source), mode, seed)
    except OSError as error:
        raise AddonError(f"Cannot use {error.filename}: {error.strerror}.") from error
    with session.connected(progress) as connection:
        result = client.anonymize(connection, request, progress)
    names = [file.name for file in result.files]
    if not all(wire.is_plain_name(name) and name.endswith((".png", ".mp4")) for name in names):
        raise ProtocolError("The backend answered with a file that is no picture or video.")
    record = "report.json" if source.is_dir() else f"{names[0]}.json"
    files = (*result.files, wire.File(record, result.report_json.encode()))
    originals = set(map(os.path.realpath, paths))  # some may be links into the folder
    if any(os.path.realpath(folder / file.name) in originals for file in files):
        raise AddonError(f"{folder} holds the originals. Choose another folder for the output.")
    progress(1.0)
    for file in files:
        write_private(folder / file.name, file.content)
    return json.loads(result.report_json)


def _list_files(source: Path) -> list[Path]:
    if source.is_file():
        return [source]
    if not source.is_dir():
        raise AddonError(f"{source} is not a file or a folder. Choose a picture or a video.")
    paths = [path for path in source.iterdir() if not path.name.startswith(".")]
    if not any(map(_is_picture, paths)):
        raise AddonError(f"{source} holds no pictures. Choose their folder, or one video.")
    return paths


def _check_folder(folder: Path, source: Path) -> None:
    if folder.is_dir() and folder.samefile(source if source.is_dir() else source.parent):
        raise AddonError(f"{folder} holds the originals. Choose another folder for the output.")
    check_writable(folder)


def _read(paths: list[Path], source: Path) -> tuple[wire.File, ...]:
    wanted = {path for path in paths if path == source or _is_readable_picture(path)}
    size = sum(path.stat().st_size for path in wanted)
    if size > wire.MAX_FILE_BYTES or len(paths) > wire.MAX_FILES:
        raise AddonError(
            f"Blender can send {wire.MAX_FILE_BYTES // 2**20} MB in {wire.MAX_FILES:,} files at "
            "most. Use `gazesmith anonymize` in a terminal, which has no such limit."
        )
    return tuple(
        wire.File(path.name, path.read_bytes() if path in wanted else b"") for path in paths
    )


def _is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES and path.is_file()


def _is_readable_picture(path: Path) -> bool:
    """One that is locked goes empty, so that it fails alone and the rest are still done."""
    return _is_picture(path) and os.access(path, os.R_OK)
