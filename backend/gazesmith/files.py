"""Reading files as people save them, and writing them so that nothing is lost."""

import codecs
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gazesmith.errors import GazesmithError


def check_output(output: Path, *inputs: Path) -> None:
    """Refuse, before any work is done, an output that is an input or cannot be written."""
    if output.is_dir():
        raise GazesmithError(f"{output} is a folder. Give the name of a file to write.")
    if output.exists() and not output.is_file():  # a device or a pipe would be replaced by a file
        raise GazesmithError(f"{output} is not an ordinary file. Give the name of a file to write.")
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise GazesmithError(f"{output} is also an input. Choose another name for the output.")
    # Replacing a file ignores its own permissions, by which version control locks it.
    if output.exists() and not output.stat().st_mode & 0o222:
        raise GazesmithError(f"{output} is read-only. Make it writable, or choose another name.")
    _check_writable(output.parent, output)


def check_output_folder(folder: Path) -> None:
    if os.path.lexists(folder) and not folder.is_dir():
        raise GazesmithError(f"{folder} is not a folder. Give the name of a folder to write in.")
    _check_writable(folder, folder)


def _check_writable(folder: Path, output: Path) -> None:
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        cause = "is read-only" if nearest.is_dir() else "is not a folder"
        raise GazesmithError(
            f"Cannot write {output}: {nearest.absolute()} {cause}. "
            "Choose a folder that you can write to."
        )


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path, with the same suffix, that replaces `path` if the block succeeds."""
    scratch = path.with_name(f".{secrets.token_hex(6)}.part{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        scratch.replace(path)
    except OSError as error:
        raise GazesmithError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Choose a folder that you can write to and that has room."
        ) from error
    finally:
        if os.path.lexists(scratch):
            scratch.unlink()


def read_text(path: Path, max_bytes: int, what: str) -> str:
    """A small text file, as any editor saves it. `what` is for messages: "a profile"."""
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise GazesmithError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if len(content) > max_bytes:
        raise GazesmithError(f"{path} is too large to be {what}. Check that it is the right file.")
    return decode_text(content)


def decode_text(content: bytes) -> str:
    """UTF-8 with or without its mark, UTF-16 with it, or else the Windows code page."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", errors="replace")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("cp1252", errors="replace")
