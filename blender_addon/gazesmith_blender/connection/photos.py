"""Asking the backend for the colouring of a photographed eye."""

from os import PathLike
from pathlib import Path

from ..core.errors import AddonError
from ..protocol import wire
from . import client, session


def read_photo(path: str | PathLike[str], color: str | None) -> wire.Photo:
    """`color` is what else was asked for, which must be nothing."""
    if color:
        raise AddonError("Both a colour and a photo were given. Give one or the other.")
    if not isinstance(path, str | PathLike) or not Path(path).is_file():
        raise AddonError(f"There is no photo at {path}. Choose a picture of an eye or a face.")
    file = Path(path)
    try:
        if file.stat().st_size > wire.MAX_FILE_BYTES:
            raise AddonError(f"{file} is too large to send. Crop it to the eye.")
        return wire.Photo(file.name, file.read_bytes())
    except OSError as error:
        raise AddonError(f"{file} cannot be read ({error.strerror}). Choose another.") from error


def colour_in(photo: wire.Photo, progress: client.Progress | None = None) -> str:
    """As `color` takes it. The backend keeps the photo in memory, and only until it answers."""
    return session.run(client.read_colour, photo, progress)
