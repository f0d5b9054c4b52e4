"""The record that goes with an anonymized file or study.

The two are shared together, so it holds no seed and names only the files that were written.
"""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from gazesmith.core.version import __version__

FORMAT_VERSION = 2


class Outcome(StrEnum):
    """What became of an eye in a frame. After the first two, each leaves a black picture."""

    replaced = "replaced"
    blink = "blink"
    no_eye = "no_eye"
    unsure = "unsure"
    second_eye = "second_eye"
    unreadable = "unreadable"


MOVEMENT = (
    "The way that eyes move can identify a person too, and it is kept. To swap it for a "
    "persona's, give --movement replace, in full mode."
)
ATTENTION = "Where the person looked, and when, is kept. That still shows what they read or did."
STILLS = "Each picture keeps where the eye looks, so a sequence keeps the person's movement."
PLACE = (
    "The pupil's place and size in the picture are kept, which can link pictures from one fitting "
    "of the camera. To move them, give --movement replace."
)
CAMERA = "The camera's angle and exposure are kept, and the shapes of its lamps' glints."
SKIN = (
    "Only the iris was replaced. The skin, lashes and sclera are the person's own, and still "
    "identify them. Full mode replaces those too."
)
CLOCK = "The timestamps could tell the date or the hour, so they now count from 0."
BLURRED = "Whatever is more than six iris radii from the eye is blurred, in case it is another eye."
ONE_EYE = "More than one eye was in view, and only the clearest is drawn. Crop to the one you want."
FAULT = "A frame is black because of a fault in Gazesmith ({}). Please report it."
MOVED = "{:,} timestamps were not later than the one before, and were moved just past it."
CUT_SHORT = "The video ends {:.1f} s early, so it may have been cut short."
_BLANKS = {
    Outcome.no_eye: "no eye was found. The eye should fill much of the picture",
    Outcome.unsure: "the eye could not be measured well enough, or was cropped too tightly",
    Outcome.second_eye: "a second eye was in view. Crop to one eye, or use full mode",
    Outcome.unreadable: "the file is damaged there",
}


@dataclass
class Report:
    mode: str
    movement: str
    made_by: dict[str, str]
    frames: int = 0
    counts: Counter[Outcome] = field(default_factory=Counter)
    # Runs of frames, not single ones, so that a long video's list stays short.
    spans: list[dict[str, Any]] = field(default_factory=list)
    pictures: list[dict[str, Any]] = field(default_factory=list)
    skipped: int = 0
    notes: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # private notes, which may name the original
    columns: dict[str, str] = field(default_factory=dict)  # a recording's, with their origins
    _latest: dict[int, dict[str, Any]] = field(default_factory=dict)

    def add_frame(self, time_s: float, outcomes: list[Outcome]) -> None:
        for eye, outcome in enumerate(outcomes):
            if outcome == Outcome.replaced:
                continue
            span = self._latest.get(eye)
            if not (span and (span["outcome"], span["last"]) == (outcome, self.frames - 1)):
                span = {"outcome": outcome.value, "eye": eye, "first": self.frames, "last": 0}
                span["first_s"] = time_s
                self._latest[eye] = span
                self.spans.append(span)
            span.update(last=self.frames, last_s=time_s)
        self._count(outcomes)

    def add_picture(self, name: str, outcomes: list[Outcome]) -> None:
        self.pictures += [
            {"file": name, "outcome": outcome.value, "eye": eye}
            for eye, outcome in enumerate(outcomes)
        ]
        self._count(outcomes)

    def why_black(self) -> str | None:
        """None if it has no frames, or an eye in any."""
        if not self.frames or self.counts[Outcome.replaced] or self.counts[Outcome.blink]:
            return None
        return f"It would be all black, as {_BLANKS[self.counts.most_common(1)[0][0]]}."

    def _count(self, outcomes: list[Outcome]) -> None:
        self.frames += 1
        self.counts.update(outcomes)

    def document(self) -> dict[str, Any]:
        warnings = list(dict.fromkeys(self.notes))
        warnings += [
            f"{self.counts[outcome]:,} of {self.counts.total():,} came out black, as {cause}."
            for outcome, cause in _BLANKS.items()
            if self.counts[outcome]
        ]
        return {
            "format": "gazesmith-anonymize",
            "version": FORMAT_VERSION,
            "made_by": {"gazesmith": __version__, **self.made_by},
            "mode": self.mode,
            "movement": self.movement,
            "warnings": warnings,
            "frames": self.frames,
            "counts": {outcome.value: self.counts[outcome] for outcome in Outcome},
            "failed": [],  # which only a private copy fills
            "skipped": self.skipped,
            "spans": self.spans,
            "pictures": self.pictures,
            "columns": self.columns,
        }
