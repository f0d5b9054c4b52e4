"""How a person blinks and darts at ease, which is what the style `natural` plays.

Every other style is scaled as `natural` is. A face video shows these figures themselves, and any
tracker of lids shows the blink's shape. The rest is inferred from a person's place among readers.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Self

import numpy as np

from gazesmith.gaze.signals import FACE_VIDEO
from gazesmith.gaze.track import GazeTrack
from gazesmith.motion.profile.darts import darts_per_min
from gazesmith.motion.profile.habits import PRIOR_COUNT, TYPICAL, Habits, among_readers
from gazesmith.motion.profile.lids import fit_blinks, has_lids, watched_s

Seen = Mapping[str, float]  # the fields of `AtEase` that were measured
UNSEEN: Seen = MappingProxyType({})

BOUNDS = {
    "blinks_per_min": (2.0, 60.0),
    "close_s": (0.03, 0.3),
    "open_s": (0.06, 0.6),
    "partial": (0.0, 1.0),
    "darts_per_min": (5.0, 120.0),
}
SHAPE_FROM_HZ = 20.0
SHUT_CLOSURE = (0.7, 1.0)  # what a tracker may read for lids that touch
PARTIAL_BELOW = 0.87  # of that


@dataclass(frozen=True)
class AtEase:
    """The defaults are those of the style `natural`."""

    blinks_per_min: float = 17.0
    close_s: float = 0.085
    open_s: float = 0.2
    partial: float = 0.3  # the share of blinks that do not shut
    darts_per_min: float = 42.0

    @classmethod
    def of(cls, habits: Habits, seen: Seen) -> Self:
        slow = among_readers(habits.blink_gap_s, TYPICAL.blink_gap_s, (0.8, 1.3))
        blinks = among_readers(habits.blink_rate_per_min, TYPICAL.blink_rate_per_min)
        darts = among_readers(habits.dart_rate_per_min, TYPICAL.dart_rate_per_min)
        inferred = cls(
            blinks_per_min=cls.blinks_per_min * blinks,
            close_s=cls.close_s * slow,
            open_s=cls.open_s * slow,
            darts_per_min=cls.darts_per_min * darts,
        )
        return replace(inferred, **seen)

    def times(self, name: str) -> float:
        """The factor on any style's figure."""
        return float(getattr(self, name) / getattr(AtEase, name))


def measure_at_ease(tracks: list[GazeTrack]) -> dict[str, float]:
    """As many of the figures as the recordings show."""
    lidded = [(track, fit_blinks(track)) for track in tracks if has_lids(track)]
    shaped = (blinks for track, blinks in lidded if track.rate_hz >= SHAPE_FROM_HZ)
    close_s, open_s, closure = np.concatenate([np.empty((0, 3)), *shaped]).T
    seen = {}
    if len(closure) >= PRIOR_COUNT:
        shut = np.clip(np.percentile(closure, 80), *SHUT_CLOSURE)
        seen["close_s"], seen["open_s"] = np.median(close_s), np.median(open_s)
        seen["partial"] = np.mean(closure < PARTIAL_BELOW * shut)
    filmed = [(track, blinks) for track, blinks in lidded if track.source == FACE_VIDEO]
    if count := sum(len(blinks) for _, blinks in filmed):
        seen["blinks_per_min"] = 60 * count / sum(watched_s(track) for track, _ in filmed)
    if (darts := darts_per_min([t for t in tracks if t.source == FACE_VIDEO])) is not None:
        seen["darts_per_min"] = darts
    return {name: float(np.clip(value, *BOUNDS[name])) for name, value in seen.items()}
