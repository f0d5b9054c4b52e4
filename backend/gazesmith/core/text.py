"""Reading text as editors and trackers save it."""

from pathlib import Path

import charset_normalizer

from gazesmith.core.errors import GazesmithError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_text(path: Path, max_bytes: int, what: str) -> str:
    """A small text file. `what` is for messages: "a profile"."""
    content = read_bytes(path, max_bytes, what)
    return content.decode(encoding_of(content), errors="replace")


def read_bytes(path: Path, max_bytes: int, what: str) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise GazesmithError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if len(content) > max_bytes:
        raise GazesmithError(f"{path} is too large to be {what}. Check that it is the right file.")
    return content


def encoding_of(content: bytes) -> str:
    """UTF-8, UTF-16 or Windows' code page: whichever fits."""
    fitting = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=100)
    # Any bytes pass for cp1252, so the others come first where they fit.
    best = max(fitting, key=lambda match: match.multi_byte_usage, default=None)
    return best.encoding if best and best.encoding != "utf_8" else "utf-8-sig"
