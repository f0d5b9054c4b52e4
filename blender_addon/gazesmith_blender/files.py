"""Writing files that are whole or absent, and that only their owner can read."""

import os
import tempfile
from pathlib import Path

from .errors import AddonError


def check_writable(folder: Path) -> None:
    """Find out now, and not after the work, that a folder cannot be made or written in."""
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise AddonError(f"Cannot write in {folder}. Choose a folder that you can write to.")


def write_private(path: Path, content: bytes) -> None:
    """Replace `path` in one step. Tokens and profiles are written this way."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, scratch = tempfile.mkstemp(dir=path.parent, prefix=".gazesmith")
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(content)
            Path(scratch).replace(path)
        finally:
            Path(scratch).unlink(missing_ok=True)
    except OSError as error:
        raise AddonError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Choose a folder that you can write to and that has room."
        ) from error
