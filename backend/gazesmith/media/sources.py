"""Where pictures and videos come from: a file, a folder of them, or an upload."""

import io
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import BinaryIO

from gazesmith.core.errors import GazesmithError
from gazesmith_blender.core.footage import PICTURE_SUFFIXES, VIDEO_SUFFIXES, natural_order


@dataclass(frozen=True)
class Upload:
    """A file that the server was sent. It stays in memory, where a crash leaves nothing behind."""

    name: str
    content: bytes = field(repr=False)

    def __str__(self) -> str:
        return self.name


Source = Path | Upload


def is_picture(file: Source) -> bool:
    return _has_suffix(file, PICTURE_SUFFIXES)


def is_video(file: Source) -> bool:
    return _has_suffix(file, VIDEO_SUFFIXES)


def check_file(path: Path) -> None:
    """Refuse what is missing, and a pipe or a device, which could be read for ever."""
    if not path.is_file():
        cause = "is not an ordinary file" if path.exists() else "does not exist"
        raise GazesmithError(f"{path} {cause}. Check the path.")


def open_source(file: Source) -> BinaryIO:
    if isinstance(file, Upload):
        return io.BytesIO(file.content)
    check_file(file)
    try:
        return file.open("rb")
    except OSError as error:
        raise GazesmithError(f"Cannot read {file}: {error.strerror}. Check the path.") from error


def _list_folder(folder: Path) -> list[Path]:
    """What a folder shows: nothing hidden, and nothing in its subfolders."""
    try:
        return [path for path in folder.iterdir() if not path.name.startswith(".")]
    except OSError as error:
        raise GazesmithError(f"Cannot read {folder}: {error.strerror}. Check the path.") from error


def list_pictures(source: Path) -> dict[str, Path]:
    """The one file, or a folder's pictures, as `_by_png_name` gives them."""
    if not source.is_dir():
        check_file(source)
        return _by_png_name([source])
    if pictures := [path for path in _list_folder(source) if is_picture(path)]:
        return _by_png_name(pictures)
    raise GazesmithError(
        f"{source} holds no PNG, JPEG, TIFF, BMP, WebP or PGM pictures. "
        "Give the folder that the pictures themselves are in, or one video file."
    )


def _by_png_name(files: Sequence[Path]) -> dict[str, Path]:
    """Each file under the name of its result, with frame2 before frame10.

    No two names are alike in any letter case: a.png and a.jpg give a.png.png and a.jpg.png.
    """
    sharing = Counter(file.stem.casefold() for file in files)
    named, taken = {}, set()
    for file in sorted(files, key=lambda file: natural_order(file.name)):
        stem = file.stem
        stem = stem if sharing[stem.casefold()] == 1 else file.name
        while stem.casefold() in taken:
            stem += "_"
        taken.add(stem.casefold())
        named[f"{stem}.png"] = file
    return named


def _has_suffix(file: Source, suffixes: Container[str]) -> bool:
    """In any letter case. A folder has none."""
    is_folder = isinstance(file, Path) and file.is_dir()
    return PurePath(file.name).suffix.lower() in suffixes and not is_folder
