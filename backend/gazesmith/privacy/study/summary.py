"""What is said of a finished study: in public, beside the results, and in private, to its owner."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal

from gazesmith.privacy.anonymize_file import Settings
from gazesmith.privacy.report import STILLS, Report
from gazesmith.privacy.study.key import Entry, Key, Omission
from gazesmith_blender.core.release import Document

CORRECTION = (
    'If that is wrong, run again with --participants and a path in which {} marks the person: "{}" '
    'is a folder each, "*/{}" folders one level down, "{}_*" a prefix, and "*" one person.'
)
_REMARKS = 20  # the key has the rest
_NAMED = 6  # participants, in the announcement

Verdict = Literal["linked", "doubtful", "not linked", "too few", "no control"]


@dataclass(frozen=True)
class Check:
    """The shares of files that one linker gives to the right person."""

    of: str  # "pictures" or "recordings"
    by: str
    people: int
    chance: float
    before: float
    after: float
    verdict: Verdict


def who_is_who(key: Key) -> str:
    files = defaultdict(list)
    for entry in key.files:
        files[entry.participant].append(entry.source)
    lines = [f"Found {counted(len(files), 'participant')}. {key.assumed}"]
    for name, its in list(files.items())[:_NAMED]:
        lines.append(f"  {name}: {_some(its)}")
    if len(files) > _NAMED:
        lines.append(f"  and {len(files) - _NAMED:,} more")
    return "\n".join([*lines, *key.doubts, CORRECTION])


def public_report(key: Key, settings: Settings) -> Document:
    """In the order of the pseudonyms, which says nothing."""
    kinds, movement = {entry.kind for entry in published(key)}, settings.picture_movement
    if "video" in kinds:
        movement = settings.video_movement(in_study=True)
    elif "recording" in kinds:
        movement = settings.recording_movement
    report = Report(settings.mode, movement, {})
    report.skipped = sum(not each.failed for each in omissions(key))
    for entry in sorted(published(key), key=lambda entry: entry.output):
        assert entry.result is not None
        report.made_by |= entry.result.made_by
        report.notes += [*entry.result.notes, *[STILLS] * (entry.kind == "picture")]
        if entry.kind == "picture":
            report.add_picture(entry.output, entry.result.outcomes)
        else:
            report.frames += entry.result.frames
            report.counts.update(entry.result.counts)
    return report.document()


def private_report(key: Key, settings: Settings, checks: Sequence[Check]) -> Document:
    report, entries, left_out = public_report(key, settings), published(key), omissions(key)
    pseudonyms = {
        each.participant: key.participants[each.participant].pseudonym for each in entries
    }
    report["warnings"][:0] = key.doubts
    report["warnings"] += [
        f"The check by {check.by} still names the right person for {check.after:.0%} of the "
        f"{check.of}, where chance is {check.chance:.0%}.{_cure(check, settings)}"
        for check in checks
        if check.verdict == "linked"
    ]
    remarks = defaultdict(list)  # from reading, such as a unit that was assumed
    for entry in entries:
        for remark in entry.result.remarks if entry.result else []:
            remarks[remark].append(entry.source)
    report["warnings"] += [f"{_some(files)}: {text}" for text, files in remarks.items()][:_REMARKS]
    return report | {
        "seed": key.seed,
        "assumed": key.assumed,
        "doubts": key.doubts,
        "participants": pseudonyms,
        "files": [
            each.model_dump(include={"source", "participant", "kind", "output"}) for each in entries
        ],
        "failed": [{"file": each.file, "error": each.reason} for each in left_out if each.failed],
        "left_out": [each.model_dump() for each in left_out],
        "checks": list(map(asdict, checks)),
    }


def published(key: Key) -> list[Entry]:
    return [entry for entry in key.files if entry.result and entry.written]


def omissions(key: Key) -> list[Omission]:
    return sorted(key.left_out, key=lambda each: (not each.failed, each.file))


def _cure(check: Check, settings: Settings) -> str:
    if check.of == "recordings":
        return " Leave out --movement keep." * (settings.recording_movement == "keep")
    if settings.mode == "iris":
        return " Use full mode."
    return " Give --movement replace." * (settings.picture_movement == "keep")


def _some(files: Sequence[str]) -> str:
    return files[0] + (f" and {len(files) - 1:,} more" if files[1:] else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
