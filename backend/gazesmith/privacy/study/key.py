"""A study's key: who became whom, and which file became which. It is also the plan of the work.

Pseudonyms and imaginary people come from a secret, which is the seed hashed with every original.
So the same study and seed give the same results, yet a guessed seed or name cannot be tested.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from pydantic import BaseModel, ValidationError

from gazesmith.core.errors import GazesmithError
from gazesmith.core.version import __version__
from gazesmith.privacy.anonymize_file import Settings
from gazesmith.privacy.report import Outcome
from gazesmith.privacy.study.contents import Item, Kind
from gazesmith_blender.core.release import KEY_FORMAT, KEY_VERSION, pseudonym
from gazesmith_blender.protocol.validation import MAX_SEED

_NAMES = {
    "recording": "recording-{:03}.csv",
    "video": "video-{:03}.mp4",
    "picture": "picture-{:05}.png",
}


class Person(BaseModel):
    pseudonym: str
    seed: int


class Result(BaseModel):
    """`outcomes` are a picture's. A file that shows no eye has `remarks`, and nothing `written`."""

    frames: int = 0
    counts: dict[Outcome, int] = {}
    outcomes: list[Outcome] = []
    notes: list[str] = []
    remarks: list[str] = []
    made_by: dict[str, str] = {}


class Entry(BaseModel):
    source: str
    participant: str
    kind: Kind
    output: str
    fingerprint: str  # of all that the result depends on
    written: dict[str, str | None]  # as `Release.written` gives them
    result: Result | None = None


class Omission(BaseModel):
    file: str
    reason: str
    failed: bool = False  # it should have had a result


class Key(BaseModel):
    format: str = KEY_FORMAT
    version: int = KEY_VERSION
    seed: int
    secret: str
    pattern: str | None = None  # of --participants
    assumed: str = ""
    doubts: list[str] = []  # about who is who
    participants: dict[str, Person] = {}
    left_out: list[Omission] = []
    files: list[Entry] = []


def parse_key(document: Mapping[str, Any] | None) -> Key | None:
    try:
        return None if document is None else Key.model_validate(document)
    except ValidationError as error:
        raise GazesmithError(
            "The key of the earlier run is damaged. Restore it, or choose a new output folder."
        ) from error


def plan(
    items: Sequence[Item],
    digests: Mapping[str, str],
    participants: Mapping[str, str],
    settings: Settings,
    earlier: Key | None,
) -> Key:
    """Files and people that `earlier` knows keep their names, and unchanged files their results."""
    if earlier is None or settings.seed not in (None, earlier.seed):
        seed = settings.draw_seed()
        earlier = Key(seed=seed, secret=_hash(seed, sorted(digests.values())))
    key = Key(seed=earlier.seed, secret=earlier.secret)
    before = {entry.source: entry for entry in earlier.files}
    key.participants = _cast(participants, earlier, before)
    outputs = _name_outputs(
        items, {n: key.participants[p] for n, p in participants.items()}, before
    )
    recordings = defaultdict(list)
    for item in items:
        if item.kind == "recording":
            recordings[PurePosixPath(outputs[item.name]).parent].append(digests[item.name])
    for item in items:
        output = outputs[item.name]
        options = {
            "picture": [settings.mode, settings.picture_movement],
            "recording": [settings.recording_movement, settings.reading],
            # It follows a recording that it shows, so one that is added beside it counts.
            "video": [
                settings.mode,
                settings.video_movement(in_study=True),
                recordings[PurePosixPath(output).parent],
            ],
        }[item.kind]
        entry = Entry(
            source=item.name, participant=participants[item.name], kind=item.kind, output=output,
            fingerprint=_hash(__version__, output, digests[item.name], options), written={},
        )  # fmt: skip
        if (old := before.get(item.name)) and old.fingerprint == entry.fingerprint:
            entry.written, entry.result = old.written, old.result
        key.files.append(entry)
    return key


def _cast(
    participants: Mapping[str, str], earlier: Key, before: Mapping[str, Entry]
) -> dict[str, Person]:
    """More files can change what a person is called, so a new name inherits through its files."""
    names = dict.fromkeys(participants.values())
    cast = {name: earlier.participants[name] for name in names if name in earlier.participants}
    taken = {person.pseudonym for person in cast.values()}
    for file, name in participants.items():
        was = earlier.participants.get(before[file].participant) if file in before else None
        if name not in cast and was and was.pseudonym not in taken:
            cast[name] = was
            taken.add(was.pseudonym)
    for name in names:
        attempt = 0
        while name not in cast:
            if (fresh := pseudonym(earlier.secret, name, attempt)) not in taken:
                seed = int(_hash(earlier.secret, "seed", fresh), 16) % (MAX_SEED + 1)
                cast[name] = Person(pseudonym=fresh, seed=seed)
                taken.add(fresh)
            attempt += 1
    return {name: cast[name] for name in names}


def _name_outputs(
    items: Sequence[Item], people: Mapping[str, Person], before: Mapping[str, Entry]
) -> dict[str, str]:
    """PSEUDONYM/set-N/KIND-N, with a set for each of a person's folders. Numbers keep the order."""
    outputs: dict[str, str] = {}
    sets: dict[tuple[str, str], str] = {}
    last: Counter[object] = Counter()
    for item in items:
        who, old = people[item.name].pseudonym, before.get(item.name)
        if old and old.output.startswith(f"{who}/"):
            path = PurePosixPath(old.output)
            outputs[item.name], sets[who, item.folder] = old.output, str(path.parent)
            last[who] = max(last[who], _number(path.parent.name))
            last[str(path.parent), item.kind] = max(
                last[str(path.parent), item.kind], _number(path.stem)
            )
    for item in items:
        who = people[item.name].pseudonym
        if (who, item.folder) not in sets:
            last[who] += 1
            sets[who, item.folder] = f"{who}/set-{last[who]}"
        if item.name not in outputs:
            folder = sets[who, item.folder]
            last[folder, item.kind] += 1
            outputs[item.name] = f"{folder}/{_NAMES[item.kind].format(last[folder, item.kind])}"
    return outputs


def _number(name: str) -> int:
    digits = name.rpartition("-")[2]
    return int(digits) if digits.isdecimal() else 0


def _hash(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
