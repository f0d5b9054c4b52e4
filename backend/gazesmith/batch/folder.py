"""The output folder.

A task is made in NAME.partial, which is renamed NAME once it is whole and holds its receipt. So
NAME is either absent or complete. A task's name has no dot, so it clashes with no file of ours.
"""

import itertools
import os
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar

from gazesmith.batch.digests import digest_file, digest_json, relative
from gazesmith.batch.recipe import Recipe
from gazesmith.batch.records import read_record, write_record
from gazesmith.files import atomic_path

LOGS = "logs"
STATE = ".gazesmith"
FRAMES = "frames"
RECEIPT = "receipt.json"

_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class Stamp:
    sha256: str | None
    bytes: int
    mtime_ns: int

    def fits(self, path: Path) -> bool:
        """Reads the file only if its time has changed, as it does in a copy."""
        if not path.is_file() or (stat := path.stat()).st_size != self.bytes:
            return False
        return stat.st_mtime_ns == self.mtime_ns or digest_file(path) == self.sha256


@dataclass(frozen=True)
class Receipt:
    FORMAT: ClassVar[str] = "gazesmith-batch-receipt"
    VERSION: ClassVar[int] = 1

    recipe: Recipe
    outputs: list[str]
    files: dict[str, Stamp]  # by path from the task's folder
    outcome: dict[str, Any]  # what `animate` would have printed


@dataclass(frozen=True)
class TaskFolder:
    base: Path
    name: str

    @property
    def final(self) -> Path:
        return self.base / self.name

    @property
    def partial(self) -> Path:
        return self.base / f"{self.name}.partial"

    @property
    def log(self) -> Path:
        return self.base / LOGS / f"{self.name}.log"

    def state(self, suffix: str) -> Path:
        return self.base / STATE / f"{self.name}.{suffix}"

    def receipt(self) -> Receipt | None:
        return read_record(self.final / RECEIPT, Receipt)

    def is_taken(self) -> bool:
        """Whether something that no batch made has this task's name."""
        if self.final.is_dir():
            return not (self.final / RECEIPT).exists() and self._holds_edits()
        return os.path.lexists(self.final)

    def spoilt(self, receipt: Receipt) -> list[str]:
        """The files that are gone, or are no longer as they were made."""
        return [name for name, stamp in receipt.files.items() if not stamp.fits(self.final / name)]

    def prepare(self, recipe: Recipe, resume: bool) -> None:
        """Make `partial`. With `resume` it keeps the frames that were begun to this recipe."""
        mark, digest = self.state("recipe"), digest_json(asdict(recipe)).encode()
        if not (resume and mark.is_file() and mark.read_bytes() == digest):
            self.discard()
            mark.write_bytes(digest)
        self.partial.mkdir(exist_ok=True)

    def recycle(self, recipe: Recipe) -> None:
        """Copy into `partial` the frames that an earlier run finished to this recipe."""
        if (receipt := self.receipt()) and receipt.recipe == recipe:
            for path in self.final.glob(f"{FRAMES}/*.png"):
                stamp = receipt.files.get(name := relative(path, self.final))
                if stamp and stamp.fits(path):
                    with atomic_path(self.partial / name) as scratch:
                        shutil.copyfile(path, scratch)

    def discard(self) -> None:
        self.state("recipe").unlink(missing_ok=True)
        _remove(self.partial)

    def stamp(self, wanted: list[Path]) -> dict[str, Stamp]:
        """Clear `partial` of all but `wanted`, such as what a killed attempt was writing."""
        keep = {*wanted, *(path.parent for path in wanted)}
        for path in {*self.partial.glob("*"), *self.partial.glob(f"{FRAMES}/*")} - keep:
            _remove(path)
        return {relative(path, self.partial): _stamp(path) for path in wanted}

    def publish(self, receipt: Receipt) -> Path | None:
        """Put `partial` in place. Returns where the earlier folder went, if someone edited it."""
        write_record(self.partial / RECEIPT, receipt)
        replaced = self.state("replaced")
        _remove(replaced)
        kept = self._unused_name() if self._holds_edits() else None
        if self.final.exists():
            self.final.rename(kept or replaced)
        self.partial.rename(self.final)
        _remove(replaced)
        return kept

    def _holds_edits(self) -> bool:
        receipt = self.receipt()
        stamps = receipt.files if receipt else {}
        for path in self.final.rglob("*"):
            if not (path.is_dir() or path.name in _LITTER or path == self.final / RECEIPT):
                stamp = stamps.get(relative(path, self.final))
                if not (stamp and stamp.fits(path)):
                    return True
        return False

    def _unused_name(self) -> Path:
        paths = (self.base / f"{self.name}.kept-{number}" for number in itertools.count(1))
        return next(path for path in paths if not os.path.lexists(path))


def sweep(base: Path) -> None:
    """Delete what a kill may have left between one step and the next."""
    for pattern in (".*.part.json", f"{STATE}/.*.part.json", f"{STATE}/*.replaced"):
        for path in base.glob(pattern):
            _remove(path)


def _stamp(path: Path) -> Stamp:
    with path.open("r+b") as file:
        os.fsync(file.fileno())  # or after a power cut the receipt could outlive its files
    stat = path.stat()
    return Stamp(digest_file(path), stat.st_size, stat.st_mtime_ns)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
