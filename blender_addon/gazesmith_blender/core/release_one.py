"""Where one anonymized file goes: under the name that was asked for, or a pseudonym in a folder."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .errors import AddonError, WouldReplaceError
from .files import write_private
from .footage import FOOTAGE_SUFFIXES, KEY, PICTURE_SUFFIXES, VIDEO_SUFFIXES, suffix_of
from .outputs import Run
from .provenance import Record, content_digest
from .release import (
    KEY_FORMAT,
    KEY_VERSION,
    PSEUDONYM,
    TIME_S,
    Document,
    check_apart,
    encode,
    private_folder,
    pseudonym,
    read_key,
    refuse_footage,
)


@dataclass
class Slot:
    """Write the result at `stage`, and set `report` to what may be published of it."""

    stage: Path
    path: Path
    key: Path | None
    report: Document

    def places(self) -> dict[str, str]:
        return {"output": str(self.path)} | ({"key": str(self.key)} if self.key else {})


def result_suffix(name: str) -> str:
    suffix = suffix_of(name)
    return ".png" if suffix in PICTURE_SUFFIXES else ".mp4" if suffix in VIDEO_SUFFIXES else ".csv"


@contextmanager
def release_one(
    source: Path,
    output: Path,
    seed: int,
    *,
    named: bool,
    private: Path | None = None,
    reads: Iterable[Path] = (),
    overwrite: bool = False,
) -> Iterator[Slot]:
    """`output` is the file if it is `named`, and then only a chosen `private` folder gets a key."""
    place = os.path.realpath(source)
    try:
        content = content_digest(source)
    except OSError as error:
        raise AddonError(f"Cannot read {source}: {error.strerror}. Check the path.") from error
    key = None
    if not named:
        check_apart(source, output)
    if private or not named:
        folder = private_folder(source, output.parent if named else output, private)
        key = folder / f"{source.stem[:50]}-{pseudonym(place)}-{KEY}"
    path = output if named else output / _name(source, key, seed, content)
    # The folder's record is shared with it, and a path alone could be guessed and tested.
    inputs = [source, *reads]
    with Run("anonymize", [f"{content} {place}"], reads=inputs, overwrite=overwrite) as run:
        slot, sidecar = Slot(run.file(path), path, key, {}), run.file(Path(f"{path}.json"))
        if not named:
            refuse_footage(run.foreign_files(output))
        elif not overwrite and suffix_of(path) in FOOTAGE_SUFFIXES:
            _check_neighbours(path, source)
        yield slot
        for picture in slot.report["pictures"]:
            picture["file"] = path.name
        sidecar.write_bytes(encode(slot.report))
        for staged in (slot.stage, sidecar):
            os.utime(staged, (TIME_S, TIME_S))
        if key:
            written = {path.name: content_digest(slot.stage)}
            entry = {"source": source.name, "output": path.name, "written": written}
            document = {"format": KEY_FORMAT, "version": KEY_VERSION, "source": place, "seed": seed}
            write_private(key, encode(document | {"files": [entry]}))


def _name(source: Path, key: Path | None, seed: int, content: str) -> str:
    """An earlier result's, so that a second run replaces it."""
    suffix = result_suffix(source.name)
    for entry in earlier["files"] if key and (earlier := read_key(key)) else []:
        if re.fullmatch(PSEUDONYM + re.escape(suffix), name := str(entry.get("output"))):
            return name
    return pseudonym(seed, content, source.name) + suffix


def _check_neighbours(output: Path, source: Path) -> None:
    """One beside its original, or here, is in no shared folder."""
    if output.parent.resolve() in (source.parent.resolve(), Path.cwd().resolve()):
        return
    record = Record(output.parent)
    known = record.by_name()
    beside = (path for path in output.parent.glob("[!.]*") if path != output and path.is_file())
    footage = (path for path in beside if suffix_of(path) in FOOTAGE_SUFFIXES)
    if real := sorted(path for path in footage if record.key(path.name) not in known):
        raise WouldReplaceError(
            f"{real[0]} is not known to be anonymized, and could be shared with {output.name} by "
            "mistake."
        )
