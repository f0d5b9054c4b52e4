"""Trying to name the people in a study's results, as someone would who has other data of theirs.

Each linker is also tried on the originals. One that cannot name people there proves nothing.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeVar

import numpy as np
from scipy.special import betainc

from gazesmith.capture.detector import FAULTS, load_detector
from gazesmith.capture.layout import find_layout
from gazesmith.core.errors import GazesmithError
from gazesmith.core.progress import Progress
from gazesmith.gaze.source import Options
from gazesmith.media.pictures import Picture, read_picture
from gazesmith.media.sources import Source
from gazesmith.media.video import read_video
from gazesmith.privacy import picture_linkage
from gazesmith.privacy.anonymize_file import Settings, read_gaze
from gazesmith.privacy.gaze_linkage import Traits, gaze_traits, link_gaze
from gazesmith.privacy.study.contents import Item
from gazesmith.privacy.study.figures import Figure, gaze_figure, picture_figure
from gazesmith.privacy.study.key import Entry, Key
from gazesmith.privacy.study.summary import Check, Verdict, published

FEWEST_PEOPLE = 8  # with fewer, luck alone often doubles chance
MOST_PEOPLE = 200
# Of each person, which bounds the time and the page's size.
_MOST = {"picture": 6, "video": 2, "recording": 4}
_FRAMES, _FIRST_FRAMES = 3, 900  # of a video: so many, spread over so many
_SHOWN_EACH, _SHOWN_PEOPLE = 2, 60  # of each kind
_BY_LUCK = 0.05

Descriptions = dict[str, picture_linkage.Description]
Each = TypeVar("Each")


@dataclass
class Findings:
    checks: list[Check] = field(default_factory=list)
    figures: dict[str, list[Figure]] = field(default_factory=lambda: defaultdict(list))  # by person


@dataclass
class _Evidence:
    """What the linkers know of the files that were sampled, before and after."""

    device: str
    owners: list[str] = field(default_factory=list)
    eyes: list[tuple[Descriptions, Descriptions | None]] = field(default_factory=list)
    gaze_before: dict[str, list[Traits]] = field(default_factory=lambda: defaultdict(list))
    gaze_after: dict[str, list[Traits]] = field(default_factory=lambda: defaultdict(list))

    def add_recording(self, entry: Entry, item: Item, result: Source, options: Options) -> Figure:
        before = item.read_gaze(options)
        after = read_gaze(result, (), Options())
        self.gaze_before[entry.participant].append(gaze_traits(before, self.device))
        self.gaze_after[entry.participant].append(gaze_traits(after, self.device))
        return gaze_figure(entry, before, after)

    def add_pictures(self, entry: Entry, pairs: Sequence[tuple[Picture, Picture]]) -> Figure:
        """Of two eyes, the first. The figure is of the last pair in which it is open."""
        detector, shown = load_detector(self.device), pairs[0]
        layout = find_layout(detector, (before for before, _ in pairs))

        def describe(picture: Picture) -> Descriptions | None:
            eye = detector.measure(part := layout.split(picture)[0])
            return None if eye.pupil is None else picture_linkage.describe(part, eye)

        for before, after in pairs:
            if original := describe(before):
                self.owners.append(entry.participant)
                self.eyes.append((original, describe(after)))
                shown = before, after
        return picture_figure(entry, *shown)

    def picture_checks(self) -> Iterator[Check]:
        """Each picture takes the name of the nearest original that is not its own."""
        owners = np.array(self.owners)
        others = (owners[:, None] == owners).sum(axis=1) - 1
        tried = np.flatnonzero(
            (others > 0) & np.array([bool(after) for _, after in self.eyes], bool)
        )
        if (people := len(set(owners[tried]))) < 2:
            return
        chance = float(np.mean(others[tried] / (len(owners) - 1)))
        for linker in self.eyes[0][0]:
            gallery = np.array([before[linker] for before, _ in self.eyes])
            results = np.array([after[linker] for i in tried if (after := self.eyes[i][1])])
            shares = []
            for probes in (gallery[tried], results):
                distances = picture_linkage.distances(linker, probes, gallery)
                distances[np.arange(len(tried)), tried] = np.inf
                shares.append(float(np.mean(owners[distances.argmin(axis=1)] == owners[tried])))
            yield judge("pictures", linker, people, chance, *shares)

    def gaze_checks(self) -> Iterator[Check]:
        for each in link_gaze(self.gaze_before, self.gaze_after):
            yield judge("recordings", each.by, each.people, each.chance, each.before, each.after)


def check_study(
    key: Key,
    items: Mapping[str, Item],
    result_of: Callable[[str], Source],
    settings: Settings,
    progress: Progress,
) -> Findings:
    findings, evidence, entries = Findings(), _Evidence(settings.device), _sample(key)
    for done, entry in enumerate(entries):
        progress(done / len(entries))
        item, result = items[entry.source], result_of(entry.output)
        with suppress(GazesmithError, *FAULTS):  # the checks then go by the other files
            if entry.kind == "recording":
                figure = evidence.add_recording(entry, item, result, settings.reading)
            else:
                figure = evidence.add_pictures(entry, _pairs(entry, item.source, result))
            if entry.participant in findings.figures or len(findings.figures) < _SHOWN_PEOPLE:
                figures = findings.figures[entry.participant]
                if sum(each.entry.kind == entry.kind for each in figures) < _SHOWN_EACH:
                    figures.append(figure)
    findings.checks = [*evidence.picture_checks(), *evidence.gaze_checks()]
    return findings


def judge(of: str, by: str, people: int, chance: float, before: float, after: float) -> Check:
    """One person's files are all named rightly or all wrongly, so a person counts as one trial."""

    def beats_luck(share: float) -> bool:
        hits = share * people
        return share > 2 * chance and betainc(hits, people - hits + 1, chance) < _BY_LUCK

    verdict: Verdict = "not linked"
    if beats_luck(after):
        verdict = "linked"
    elif people < FEWEST_PEOPLE:
        verdict = "too few"
    elif not beats_luck(before):
        verdict = "no control"
    elif after > 2 * chance:
        verdict = "doubtful"
    return Check(of, by, people, chance, before, after, verdict)


def _sample(key: Key) -> list[Entry]:
    files: dict[str, dict[str, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    for entry in published(key):
        files[entry.participant][entry.kind].append(entry)
    return [
        entry
        for kinds in islice(files.values(), MOST_PEOPLE)
        for kind, entries in kinds.items()
        for entry in _spread(entries, _MOST[kind])
    ]


def _spread(things: Sequence[Each], count: int) -> list[Each]:
    """The middles of `count` equal parts."""
    places = {(2 * part + 1) * len(things) // (2 * count) for part in range(count)}
    return [things[place] for place in sorted(places)]


def _pairs(entry: Entry, original: Source, result: Source) -> list[tuple[Picture, Picture]]:
    if entry.kind == "picture":
        return [(read_picture(original), read_picture(result))]
    assert entry.result is not None
    wanted = _spread(range(min(entry.result.frames, _FIRST_FRAMES)), _FRAMES)
    both = zip(read_video(original).frames(), read_video(result).frames(), strict=False)
    pairs = [
        (before.picture, after.picture)
        for before, after in islice(both, wanted[-1] + 1)
        if before.index in wanted and before.picture is not None and after.picture is not None
    ]
    if not pairs:
        raise GazesmithError(f"The frames of {entry.source} that were sampled are damaged.")
    return pairs
