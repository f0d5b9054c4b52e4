"""The hidden record, in each folder that Gazesmith writes in, of what it made there and from what.

Folders get shared and come back from strangers, so it holds salted digests and never a name.
A file is looked up in it, and nothing in it can lead to a file.
"""

import hashlib
import io
import json
import os
import secrets
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, cast

from .errors import AddonError
from .files import atomic_path, claim

NAME = ".gazesmith-outputs"
FORMAT, FORMAT_VERSION = "gazesmith-outputs", 1
SUBFOLDER = "folder"  # in place of a content's digest
_MAX_BYTES = 1 << 28
_PATIENCE_S = 600.0

Source = Path | str  # a file or a folder, or a name for what is in none


@dataclass(eq=False)
class Made:
    """What one run left in the folder."""

    kind: str  # the command
    sources: list[list[str]]  # for each, the digests of the ways to name it
    series: str | None = None  # of files that are replaced as one
    files: dict[str, str] = field(default_factory=dict)  # from a name's digest to its content's

    def is_redone_by(self, run: "Made") -> bool:
        """Whether `run` has all of these sources. With none, it is the same command again."""
        if not self.sources:
            return self.kind == run.kind and not run.sources
        known = {way for ways in run.sources for way in ways}
        return all(known.intersection(ways) for ways in self.sources)


class Record:
    def __init__(self, folder: Path) -> None:
        """Read it. One that is damaged vouches for nothing."""
        self.folder, self.path = folder, _path_in(folder)
        self.salt = secrets.token_hex(16)
        self.runs: list[Made] = []
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
            if self.path.is_file() and self.path.stat().st_size <= _MAX_BYTES:
                self._parse(self.path.read_bytes())

    def _parse(self, content: bytes) -> None:
        document = json.loads(content)
        if document["format"] != FORMAT:
            return
        if document["version"] > FORMAT_VERSION:
            raise AddonError(
                f"A newer Gazesmith has written in {self.folder}. "
                "Update Gazesmith, or choose another folder."
            )
        runs = [
            Made(
                str(run["kind"]),
                [list(map(str, ways)) for ways in run["sources"]],
                run["series"] and str(run["series"]),
                {name: str(digest) for name, digest in run["files"].items()},
            )
            for run in document["runs"]
        ]
        self.salt, self.runs = bytes.fromhex(document["salt"]).hex(), runs

    def save(self) -> None:
        runs = [vars(run) for run in self.runs if run.files]
        document = {"format": FORMAT, "version": FORMAT_VERSION, "salt": self.salt, "runs": runs}
        with atomic_path(self.path) as scratch:
            scratch.write_text(json.dumps(document, separators=(",", ":")) + "\n", "ascii")

    def key(self, text: str) -> str:
        return hashlib.sha256(os.fsencode(self.salt + text)).hexdigest()[:24]

    def by_name(self) -> dict[str, list[Made]]:
        """The runs that wrote each file, by its `key`."""
        runs: dict[str, list[Made]] = {}
        for run in self.runs:
            for key in run.files:
                runs.setdefault(key, []).append(run)
        return runs

    def describe(self, kind: str, sources: list[Source], series: str | None) -> Made:
        ways = [[self.key(way) for way in self._ways_to(source)] for source in sources]
        return Made(kind, ways, None if series is None else self.key(series))

    def _ways_to(self, source: Source) -> list[str]:
        """Its own path holds when the outputs are moved, and the way there when both are."""
        if isinstance(source, str):
            return [f"\0{source}"]
        ways = [source]
        with suppress(ValueError):  # it is on another drive
            ways.append(Path(os.path.relpath(source, self.folder.resolve())))
        return [way.as_posix() for way in ways]


@contextmanager
def editing(folder: Path) -> Iterator[Record]:
    """Yield the record, which no other run changes until the block ends."""
    deadline_s = time.monotonic() + _PATIENCE_S

    def give_up_in_time() -> None:
        if time.monotonic() > deadline_s:
            raise AddonError(
                f"Another run is stuck writing in {folder}. End it, or choose another folder."
            )

    with claim(Path(f"{_path_in(folder)}-lock"), give_up_in_time):
        yield Record(folder)


def content_digest(path: Path) -> str:
    with path.open("rb") as file:
        return digest_of(file)


def digest_of(file: BinaryIO) -> str:
    return hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()[:24]


def _path_in(folder: Path) -> Path:
    """In a folder such as /tmp, no user can replace another's record."""
    shared = folder.is_dir() and folder.stat().st_mode & stat.S_ISVTX
    return folder / (f"{NAME}-{os.getuid()}" if shared else NAME)
