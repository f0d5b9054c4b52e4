"""The recordings that the models learn from, and who is in which split.

A folder holds an index.csv, GazeBase's files by their own names, or a sub-folder for each person.
"""

import csv
import hashlib
import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from gazesmith.core.errors import GazesmithError
from gazesmith.core.text import read_text
from gazesmith.gaze.read import IN_A_FOLDER, read_path
from gazesmith.gaze.tables.layout import headers
from gazesmith.gaze.track import RATE_HZ, Array, GazeTrack
from gazesmith.gaze.velocity import usable_velocity
from gazesmith.motion.model.embedder import WINDOW

COLUMNS = ("source", "subject", "recording", "split")
SPLITS = ("train", "val", "test")
MAX_INDEX_BYTES = 1 << 26
READERS = "gazebase"  # the source that a folder with no index stands in for
LEARNT_FROM = (READERS, "mindwriting")
HELD_OUT = 0.1  # the share of people in each of val and test
FEWEST = 2  # people in each of train and val
LOWEST_RATE_HZ = 55.0

_DOWNLOADED = re.compile(r"S_(\d)(\d{3})_S(\d)_([A-Z0-9]{3})\.csv(\.gz)?")
_SESSION = re.compile(r"(R\d+)S\d+_(\w+)")


@dataclass(frozen=True)
class Session:
    """One recording of one person."""

    source: str
    subject: str
    name: str  # for GazeBase, "R2S1_TEX" is the first session of the second visit
    path: Path

    @property
    def person(self) -> str:
        return f"{self.source}/{self.subject}"

    @property
    def visit(self) -> str:
        """GazeBase's round, or the folder within the person's own. Empty if there is neither."""
        session = _SESSION.fullmatch(self.name)
        return session[1] if session else "/".join(PurePosixPath(self.name).parts[:-1])

    @property
    def task(self) -> str:
        session = _SESSION.fullmatch(self.name)
        return session[2] if session else ""

    def read(self) -> GazeTrack:
        return read_path(self.path)


@dataclass(frozen=True)
class Corpus:
    splits: dict[str, list[Session]]
    left_out: list[str]  # each says what, and why

    def describe(self) -> list[str]:
        counts = (
            f"{split} {len({each.person for each in found})} ({len(found)})"
            for split, found in self.splits.items()
        )
        left_out = (f"Left out {reason}" for reason in self.left_out)
        return [*left_out, f"People (and recordings): {', '.join(counts)}."]


def list_recordings(folder: Path, split: str, *sources: str) -> list[Session]:
    """The recordings of one split. Splits are by person, so nobody is in two."""
    index, wanted = folder / "index.csv", " or ".join(sources)
    if index.is_file():
        recordings = [each for each in _indexed(index)[split] if each.source in sources]
        if not recordings:
            raise GazesmithError(f"{index} lists no {split} recordings of {wanted}.")
        return recordings
    if READERS not in sources:
        raise GazesmithError(f"There is no {index}, which has to list the recordings of {wanted}.")
    return survey(folder).splits[split]


def survey(folder: Path) -> Corpus:
    """What a folder holds for the models of movement, and what else."""
    if (index := folder / "index.csv").is_file():
        return _survey_index(index)
    try:
        paths = list(_candidates(folder))
    except OSError as error:
        raise GazesmithError(
            f"Cannot read {error.filename}: {error.strerror}. "
            "Give --data the folder of gaze recordings."
        ) from error
    recordings, left_out = _downloaded(paths), []
    for path in () if recordings else paths:
        subject, *within = path.relative_to(folder).parts
        if not within:
            left_out.append(f"{path}: It is in no person's sub-folder.")
        elif reason := _fault(path, path.stat().st_mtime_ns):
            left_out.append(reason)
        else:
            recordings.append(Session(READERS, subject, "/".join(within), path))

    people = {each.subject for each in recordings}
    if len(people) < 2 * FEWEST:
        if any(path.match("Subject_*.zip") or path.match("GazeBase*.zip") for path in paths):
            raise GazesmithError(
                f"{folder} holds GazeBase's archives. Unzip them, and those inside."
            )
        raise GazesmithError(
            f"Training needs {2 * FEWEST} people, and {folder} has recordings of {len(people)}. "
            "Give --data a folder with a sub-folder for each person, GazeBase's files, or an "
            "index.csv. For one person's way of moving, use `gazesmith profile`."
            + "".join(f"\nLeft out {reason}" for reason in left_out[:3])
        )
    split_of = _assign_splits(people)
    splits = {split: [r for r in recordings if split_of[r.subject] == split] for split in SPLITS}
    return Corpus(splits, left_out)


def velocities(recordings: list[Session]) -> dict[Session, Array]:
    """The usable velocity of each recording that has at least one window of it."""
    found = {recording: usable_velocity(recording.read()) for recording in recordings}
    found = {recording: velocity for recording, velocity in found.items() if len(velocity) > WINDOW}
    if recordings and not found:
        raise GazesmithError(
            f"Each recording needs over {WINDOW / RATE_HZ:g} s of gaze without blinks and gaps, "
            f"and none has that, from {recordings[0].path} on. Join each person's short trials."
        )
    return found


def session_pairs(recordings: Iterable[Session]) -> list[tuple[Session, Session]]:
    """One to enrol and one to probe, for each person who has two.

    Where there is a choice, they are of one task in one visit: reading, and the earliest.
    """
    people: dict[str, list[Session]] = defaultdict(list)
    for recording in sorted(recordings, key=lambda each: (each.task != "TEX", each.name)):
        people[recording.person].append(recording)
    pairs = []
    for _, own in sorted(people.items()):
        alike = defaultdict(list)
        for recording in own:
            alike[recording.visit, recording.task].append(recording)
        pairs += [(each[0], each[1]) for each in (*alike.values(), own) if len(each) > 1][:1]
    return pairs


def _survey_index(index: Path) -> Corpus:
    listed = _indexed(index)
    sources = {each.source for found in listed.values() for each in found}
    left_out = [
        f"the rows whose {column} is {', '.join(map(repr, sorted(found - set(used))))}: "
        f"It is not {' or '.join(used)}."
        for column, found, used in (
            ("source", sources, LEARNT_FROM),
            ("split", set(listed), SPLITS),
        )
        if found - set(used)
    ]
    splits = {split: [r for r in listed[split] if r.source in LEARNT_FROM] for split in SPLITS}
    return Corpus(splits, left_out)


def _indexed(index: Path) -> dict[str, list[Session]]:
    text = read_text(index, MAX_INDEX_BYTES, "an index of recordings")
    lines = io.StringIO(text, newline="").readlines()
    header = next((each for each in headers(lines[:1]) if set(COLUMNS) <= set(each.names)), None)
    if header is None:
        raise GazesmithError(f"{index} needs the columns {', '.join(COLUMNS)} in its first line.")
    try:
        rows = [list(map(str.strip, row)) for row in csv.reader(lines, delimiter=header.delimiter)]
    except csv.Error as error:
        raise GazesmithError(f"{index} is not a table: {error}. Save it as CSV.") from error
    splits: dict[str, list[Session]] = defaultdict(list)
    split_of: dict[str, str] = {}
    for line, row in enumerate(rows[1:], start=2):
        if not any(row):
            continue
        cells = dict(zip(header.names, row, strict=False))
        source, subject, name, split = (cells.get(column, "") for column in COLUMNS)
        recording = Session(source, subject, name, index.parent / source / f"{subject}__{name}.npz")
        if not (source and subject and name):
            raise GazesmithError(f"{index}, line {line}: Fill in {', '.join(COLUMNS)}.")
        if split_of.setdefault(recording.person, split.lower()) != split.lower():
            raise GazesmithError(f"{index}, line {line}: Keep {recording.person} in one split.")
        splits[split.lower()].append(recording)
    return splits


def _candidates(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Files, and the folders that trackers write. A link back up the tree is not followed."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name == "__MACOSX":
            continue
        if path.is_file() or (above and any((path / name).is_file() for name in IN_A_FOLDER)):
            yield path
        elif path.is_dir() and path.resolve() not in above:
            yield from _candidates(path, (*above, folder.resolve()))


def _downloaded(paths: list[Path]) -> list[Session]:
    """S_1001_S2_TEX.csv is round 1, subject 001, session 2, reading."""
    found = {}
    for path in paths:
        if match := _DOWNLOADED.fullmatch(path.name):
            visit, subject, session, task, _ = match.groups()
            found[subject, f"R{visit}S{session}_{task}"] = path
    return [Session(READERS, *key, path) for key, path in sorted(found.items())]


@cache
def _fault(path: Path, modified_ns: int) -> str:
    try:
        rate_hz = read_path(path).rate_hz
    except GazesmithError as error:
        return str(error)
    if rate_hz < LOWEST_RATE_HZ:
        return f"{path}: It is at {rate_hz:.3g} Hz, and training needs {LOWEST_RATE_HZ:g}."
    return ""


def _assign_splits(people: set[str]) -> dict[str, str]:
    """By a hash of each name, so that a newcomer moves nobody once val has its fewest."""

    def hashed(name: str) -> float:
        spelled = unicodedata.normalize("NFC", name).encode(errors="surrogateescape")
        return int.from_bytes(hashlib.sha256(spelled).digest()[:6]) / 2**48

    order = sorted(people, key=hashed)
    val = min(max(sum(hashed(name) < HELD_OUT for name in order), FEWEST), len(order) - FEWEST)
    train = max(sum(hashed(name) < 1 - HELD_OUT for name in order), val + FEWEST)
    return {
        name: "val" if at < val else "train" if at < train else "test"
        for at, name in enumerate(order)
    }
