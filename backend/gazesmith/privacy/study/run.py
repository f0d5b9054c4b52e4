"""Anonymizing a study: plan it, work through one person after another, check it and report."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, BinaryIO, Protocol

from gazesmith.core.errors import GazesmithError
from gazesmith.core.progress import Progress, part_of
from gazesmith.gaze.source import Options
from gazesmith.media.pictures import read_picture
from gazesmith.media.sources import Source
from gazesmith.media.video import read_video
from gazesmith.privacy.anonymize_file import (
    NoEyeError,
    Settings,
    StandIn,
    read_gaze,
    split_progress,
)
from gazesmith.privacy.report import Report
from gazesmith.privacy.study.contents import Item, sort_files
from gazesmith.privacy.study.doubts import copies_among
from gazesmith.privacy.study.key import Entry, Key, Omission, Result, parse_key, plan
from gazesmith.privacy.study.participants import group
from gazesmith.privacy.study.summary import private_report, public_report, who_is_who
from gazesmith_blender.core.errors import AddonError
from gazesmith_blender.core.release import REPORT, Document, encode

if TYPE_CHECKING:
    from gazesmith.privacy.video_gaze import Session

Announce = Callable[[str], None]

_WEIGHTS = {"picture": 1, "recording": 20, "video": 200}  # roughly, for the progress bar
_SAVING_SHARE = 0.05  # of the time, at most, goes to saving the key


class Destination(Protocol):
    """A `Release` on the disk, or the server's answer."""

    earlier: Document | None  # the key to go on from

    def digest(self, name: str) -> str | None: ...
    def source(self, name: str) -> Source: ...
    def writing(self, name: str) -> AbstractContextManager[BinaryIO]: ...
    def keep_only(self, names: Collection[str]) -> None: ...
    def save_key(self, key: Document) -> None: ...
    def save_page(self, page: str) -> None: ...


def anonymize_study(
    files: Mapping[str, Source],
    passed_over: Mapping[str, str],
    destination: Destination,
    settings: Settings,
    pattern: str | None,
    progress: Progress,
    announce: Announce = lambda text: None,
) -> Document:
    """Returns the private report. `announce` is told who is who, before the work starts."""
    earlier = parse_key(destination.earlier)
    pattern = (earlier.pattern if earlier and pattern is None else pattern) or None
    key, items = _plan(files, passed_over, settings, pattern, earlier, part_of(progress, 0, 0.02))
    announce(who_is_who(key))

    from gazesmith.core.device import choose_device
    from gazesmith.privacy.study.checks import check_study
    from gazesmith.privacy.study.page import draw_page

    choose_device(settings.device)  # a wrong one must not pass for a fault in every file
    _Work(key, items, destination, settings).run(part_of(progress, 0.02, 0.9))
    with destination.writing(REPORT) as file:
        file.write(encode(public_report(key, settings)))
    findings = check_study(key, items, destination.source, settings, part_of(progress, 0.9, 1))
    report = private_report(key, settings, findings.checks)
    destination.save_page(draw_page(report, findings))
    return report


def _plan(
    files: Mapping[str, Source],
    passed_over: Mapping[str, str],
    settings: Settings,
    pattern: str | None,
    earlier: Key | None,
    progress: Progress,
) -> tuple[Key, dict[str, Item]]:
    contents = sort_files(files, settings.reading)
    if not contents.items:
        raise GazesmithError(
            "The study holds no pictures, videos or gaze recordings that Gazesmith reads. "
            "Check the folder, or for tables of your own give --columns."
        )
    grouping = group([item.name for item in contents.items], pattern)
    reasons = {**passed_over, **contents.left_out}
    left_out = [Omission(file=name, reason=reasons[name]) for name in sorted(reasons)]
    items, digests = {}, {}
    for done, item in enumerate(contents.items):
        progress(done / len(contents.items))
        if item.name not in grouping.of_file:
            left_out.append(Omission(file=item.name, reason="It does not fit --participants."))
            continue
        items[item.name] = item
        try:
            digests[item.name] = item.digest()
        except (GazesmithError, OSError):  # it fails in its turn, and keeps its name meanwhile
            digests[item.name] = ""
    key = plan(list(items.values()), digests, grouping.of_file, settings, earlier)
    key.pattern, key.assumed, key.left_out = pattern, grouping.assumed, left_out
    known = {name: digest for name, digest in digests.items() if digest}
    key.doubts = grouping.doubts + copies_among(grouping.of_file, known)
    return key, items


@dataclass
class _Work:
    """The key on the disk names every file that may be in the output, so a kill is always safe."""

    key: Key
    items: Mapping[str, Item]
    destination: Destination
    settings: Settings
    _save_due_s: float = 0.0
    _sessions: dict[str, "Session"] = field(default_factory=dict)  # one person's, by output

    def run(self, progress: Progress) -> None:
        pending = [entry for entry in self.key.files if not self._is_done(entry)]
        for entry in pending:
            entry.written, entry.result = {}, None
        self.destination.keep_only({name for entry in self.key.files for name in entry.written})
        for entry in pending:
            sidecars = [] if entry.kind == "picture" else [f"{entry.output}.json"]
            entry.written = dict.fromkeys([entry.output, *sidecars])
        self._save()
        try:
            self._work_through(progress)
            self.key.left_out += [
                Omission(file=entry.source, reason=" ".join(entry.result.remarks))
                for entry in self.key.files
                if entry.result and not entry.written
            ]
        finally:
            self._save()

    def _is_done(self, entry: Entry) -> bool:
        there = (self.destination.digest(name) == digest for name, digest in entry.written.items())
        return entry.result is not None and all(there)

    def _work_through(self, progress: Progress) -> None:
        """By pseudonym, as the order in which files were made can be seen. Videos follow gaze."""
        people: dict[str, list[Entry]] = defaultdict(list)
        for entry in sorted(
            self.key.files, key=lambda entry: (entry.output.split("/")[0], entry.kind)
        ):
            people[entry.participant].append(entry)
        done, total = 0, sum(_WEIGHTS[each.kind] for each in self.key.files if not each.result)
        for name, entries in people.items():
            stand_in = StandIn(self.key.participants[name].seed, self.settings)
            self._sessions.clear()
            leaders: list[Entry] = []  # whose movement a video may show
            for entry in entries:
                if entry.result is None:
                    start, done = done, done + _WEIGHTS[entry.kind]
                    step = part_of(progress, start / total, done / total)
                    step(0.0)
                    self._attempt(entry, leaders, stand_in, step)
                    if time.monotonic() > self._save_due_s:
                        self._save()
                if entry.kind != "picture" and entry.written:
                    leaders.append(entry)

    def _attempt(
        self, entry: Entry, leaders: list[Entry], stand_in: StandIn, progress: Progress
    ) -> None:
        try:
            report = self._anonymize(entry, leaders, stand_in, progress)
        except NoEyeError as error:
            entry.written, entry.result = {}, Result(remarks=[self._explain(entry, error)])
            return
        except AddonError:  # the output's fault, and not this file's
            raise
        except (GazesmithError, ValueError, ArithmeticError, LookupError, MemoryError) as error:
            entry.written, reason = {}, self._explain(entry, error)
            self.key.left_out.append(Omission(file=entry.source, reason=reason, failed=True))
            return
        if entry.kind != "picture":
            with self.destination.writing(f"{entry.output}.json") as file:
                file.write(encode(report.document()))
        entry.written = {name: self.destination.digest(name) for name in entry.written}
        entry.result = Result(
            frames=report.frames, counts=report.counts, notes=report.notes, made_by=report.made_by,
            remarks=report.remarks, outcomes=[picture["outcome"] for picture in report.pictures],
        )  # fmt: skip

    def _explain(self, entry: Entry, error: Exception) -> str:
        if isinstance(error, GazesmithError):
            return str(error).replace(str(self.items[entry.source].source), entry.source)
        return f"{entry.source} met a fault in Gazesmith ({error!r}). Please report it."

    def _anonymize(
        self, entry: Entry, leaders: list[Entry], stand_in: StandIn, progress: Progress
    ) -> Report:
        item = self.items[entry.source]
        with self.destination.writing(entry.output) as file:
            if item.kind == "recording":
                report = stand_in.recording(item.read_gaze(self.settings.reading), file, progress)
            elif item.kind == "picture":
                report = stand_in.picture(read_picture(item.source), file, entry.output)
            elif self.settings.video_movement(in_study=True) == "keep":
                report = stand_in.draw(read_video(item.source), None, file, ".mp4", progress)
            else:
                measuring, drawing = split_progress(progress)
                session = self._session(entry, leaders, stand_in, measuring)
                report = stand_in.draw(read_video(item.source), session, file, ".mp4", drawing)
            if reason := report.why_black():
                raise NoEyeError(reason)
        return report

    def _session(
        self, entry: Entry, leaders: list[Entry], stand_in: StandIn, progress: Progress
    ) -> "Session":
        """A file's gaze, before and after. A resumed run works out the earlier videos' again."""
        from gazesmith.privacy.video_gaze import Session

        if entry.output in self._sessions:
            return self._sessions[entry.output]
        item = self.items[entry.source]
        if item.kind == "recording":
            after = read_gaze(self.destination.source(entry.output), (), Options())
            session = Session(item.read_gaze(self.settings.reading), after)
        else:
            sessions = [
                self._session(each, leaders[:index], stand_in, part_of(progress, 0, 0))
                for index, each in enumerate(leaders)
            ]
            session = stand_in.perform(read_video(item.source), sessions, progress)
        self._sessions[entry.output] = session
        return session

    def _save(self) -> None:
        started_s = time.monotonic()
        self.destination.save_key(self.key.model_dump())
        self._save_due_s = started_s + (time.monotonic() - started_s) / _SAVING_SHARE
