"""A dataset on disk, and telling how much of it is there.

Each shard's labels are written after its pictures, in a hidden folder, and stand as its receipt.
"""

import hashlib
import itertools
import json
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from gazesmith.core.errors import GazesmithError
from gazesmith.core.text import read_text
from gazesmith.dataset.config import Config, with_later_settings
from gazesmith_blender.core.errors import WouldReplaceError
from gazesmith_blender.core.files import atomic_path, cannot_write, scratch_path, sweep

FORMAT = "gazesmith-dataset"
FORMAT_VERSION = 1
MANIFEST, METADATA, EVENTS = "dataset.json", "metadata.jsonl", "events.csv"
CARD, AXES, SHEET = "README.md", "axes.png", "contact_sheet.png"
_RECEIPTS = ".shards"
_OURS = METADATA, EVENTS, CARD, AXES, SHEET, _RECEIPTS, "images", "masks"
_THOUSANDS, _PICTURES = "[0-9]" * 4, "[0-9]" * 7 + ".png"
_EVENT_COLUMNS = "session,kind,start_s,end_s,amplitude_deg\n"


@dataclass(frozen=True)
class Shard:
    """A run of items, as a worker hands them back."""

    files: dict[str, bytes]
    rows: list[str]  # for each item, a line of metadata.jsonl
    events: list[str]  # and its lines of events.csv
    made_by: dict[str, str]


class Folder:
    def __init__(
        self,
        path: Path,
        config: Config,
        made_by: dict[str, str],
        report: Callable[[str], None] = lambda line: None,
    ) -> None:
        self.path, self.config, self.made_by, self._report = path, config, made_by, report
        self._recipe = json.loads(json.dumps({"config": asdict(config), "made_by": made_by}))
        # A renderer's name changes when its pictures do, so only movement binds to a release.
        self._binding = self._recipe | {"made_by": dict(made_by)}
        if config.sequences is None:
            self._binding["made_by"].pop("gazesmith", None)

    def open(self, count: int, overwrite: bool = False) -> None:
        """Start it, or carry on with it if what it holds is a part of these `count` items."""
        try:
            self._check_continues(count)
        except WouldReplaceError:
            if not overwrite:
                raise
            self._clear()
        for folder in (self.path, self.path / _RECEIPTS, *self._picture_folders()):
            sweep(folder)
        if not (self.path / _RECEIPTS).exists():
            self.declare(0)

    def _check_continues(self, count: int) -> None:
        taken = [name for name in _OURS if (self.path / name).exists()]
        manifest = self._read_manifest() if (self.path / MANIFEST).exists() else None
        if not taken:  # new, or left by a run that failed before its first picture
            return
        if manifest is None:
            cause = f"already holds {taken[0]}, and is not a Gazesmith dataset."
        elif difference := next(_differences(manifest, self._binding), None):
            cause = f"was made with {difference}, as its {MANIFEST} says. The two would not match."
        elif manifest["count"] > count:
            cause = f"already holds {manifest['count']:,} items, which begin with these {count:,}."
        elif (begun := self._reach()) > count:
            cause = f"holds a larger run that was stopped. Give -n {begun} or more to finish it."
        else:
            return
        raise WouldReplaceError(f"{self.path} {cause}")

    def _clear(self) -> None:
        """Remove what has a dataset's names. The manifest goes last, as it explains the rest."""
        for folder in self._picture_folders():
            for picture in folder.glob(_PICTURES):
                picture.unlink()
            with suppress(OSError):  # someone's own files are in it
                folder.rmdir()
        shutil.rmtree(self.path / _RECEIPTS, ignore_errors=True)
        for name in (METADATA, EVENTS, CARD, AXES, SHEET, MANIFEST):
            (self.path / name).unlink(missing_ok=True)

    def _picture_folders(self) -> list[Path]:
        return [*self.path.glob(f"images/{_THOUSANDS}"), *self.path.glob(f"masks/{_THOUSANDS}")]

    def holds(self, indices: range) -> bool:
        with suppress(OSError, ValueError, LookupError, TypeError):
            receipt = self._receipt(indices)
            return len(receipt["rows"]) >= len(indices) and all(
                (self.path / name).stat().st_size == size for name, size in receipt["sizes"].items()
            )
        return False

    def add(self, indices: range, shard: Shard) -> None:
        if difference := next(_differences(self.made_by, shard.made_by), None):
            raise GazesmithError(
                f"This machine and a worker disagree: {difference}. Install the same on both."
            )
        pictures = {self.path / name: content for name, content in shard.files.items()}
        for folder, paths in itertools.groupby(sorted(pictures), lambda path: path.parent):
            _write_together(folder, {path: pictures[path] for path in paths})
        sizes = {name: len(content) for name, content in shard.files.items()}
        receipt = {"sizes": sizes, "rows": shard.rows, "events": shard.events}
        self.write(_receipt_name(indices), [json.dumps(receipt).encode()])

    def gather(self, shards: list[range]) -> None:
        """Write the tables, a shard at a time."""

        def lines(part: str) -> Iterator[bytes]:
            return ("".join(self._receipt(run)[part][: len(run)]).encode() for run in shards)

        self.rewrite(METADATA, lines("rows"))
        if self.config.sequences is not None:
            self.rewrite(EVENTS, itertools.chain([_EVENT_COLUMNS.encode()], lines("events")))

    def row(self, indices: range, index: int) -> dict[str, Any]:
        return json.loads(self._receipt(indices)["rows"][index - indices.start])

    def declare(self, count: int) -> None:
        """Record that the first `count` items are complete."""
        manifest = {"format": FORMAT, "version": FORMAT_VERSION, "count": count} | self._recipe
        self.write(MANIFEST, [json.dumps(manifest, indent=2).encode(), b"\n"])

    def write(self, name: str, parts: Iterable[bytes]) -> None:
        with atomic_path(self.path / name) as scratch, scratch.open("wb") as file:
            file.writelines(parts)

    def rewrite(self, name: str, parts: Iterable[bytes]) -> None:
        """Write a file that every run writes, first setting it aside if someone has edited it."""
        path, record = self.path / name, f"{_RECEIPTS}/{name}.sha256"
        with atomic_path(path) as scratch:
            with scratch.open("wb") as file:
                file.writelines(parts)
            ours = [digest := _digest(scratch)]
            with suppress(FileNotFoundError):
                ours.append((self.path / record).read_bytes())
            if path.exists() and _digest(path) not in ours:
                names = (path.with_name(f"{name}.kept-{number}") for number in itertools.count(1))
                kept = path.rename(next(each for each in names if not each.exists()))
                self._report(f"{path} had been edited, and is now {kept.name}.")
        self.write(record, [digest])

    def _reach(self) -> int:
        """One more than the highest index of any picture."""
        for folder in sorted(self.path.glob(f"images/{_THOUSANDS}"), reverse=True):
            if last := max(folder.glob(_PICTURES), default=None):
                return int(last.stem) + 1
        return 0

    def _receipt(self, indices: range) -> dict[str, Any]:
        return json.loads((self.path / _receipt_name(indices)).read_bytes())

    def _read_manifest(self) -> dict[str, Any]:
        path = self.path / MANIFEST
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            manifest = json.loads(read_text(path, 1 << 20, "a dataset's manifest"))
            if manifest["format"] == FORMAT and manifest["version"] > FORMAT_VERSION:
                raise GazesmithError(f"{path} is from a newer Gazesmith. Update Gazesmith.")
            is_whole = isinstance(manifest["count"], int) and manifest.keys() >= self._recipe.keys()
            if manifest["format"] == FORMAT and is_whole:
                return manifest | {"config": with_later_settings(manifest["config"])}
        raise WouldReplaceError(f"{path} is damaged, or is not Gazesmith's.")


def _write_together(folder: Path, files: dict[Path, bytes]) -> None:
    """Through one scratch name, since locking one for each costs more than writing it does."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with scratch_path(folder) as scratch:
            for path, content in files.items():
                scratch.write_bytes(content)
                scratch.replace(path)
    except OSError as error:
        raise cannot_write(folder, error) from error


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest().encode()


def _receipt_name(indices: range) -> str:
    return f"{_RECEIPTS}/{indices.start:09d}.json"


def _differences(old: Any, new: Any, name: str = "") -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in new:
            yield from _differences(old.get(key), new[key], f"{name}.{key}")
    elif old != new:
        setting = name.removeprefix(".config").removeprefix(".made_by")[1:]
        before, now = (json.dumps(value)[:80].replace("null", "none") for value in (old, new))
        yield f"{setting} = {before}, not {now}"
