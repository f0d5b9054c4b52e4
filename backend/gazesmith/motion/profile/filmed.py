"""A profile from face videos, and what those and measured lids add to a tracker's.

However fast and smooth a video is, its fine movement is the landmark model's and not the person's.
"""

from dataclasses import replace

import numpy as np

from gazesmith.core.errors import GazesmithError
from gazesmith.gaze.track import GazeTrack
from gazesmith.motion.profile.at_ease import measure_at_ease
from gazesmith.motion.profile.darts import DARTS_PER_MIN, MOVES_PER_MIN
from gazesmith.motion.profile.habits import Habits, count_habits, seen_s
from gazesmith.motion.profile.head import FEWEST_SHIFTS, TYPICAL_HEAD_SHARE, measure_head_share
from gazesmith.motion.profile.store import Profile

HOLDS = {
    "blinks_per_min": "{blinks_per_min:.0f} blinks a minute",
    "close_s": "lids that shut in {close_s:.2f} s and open in {open_s:.2f} s",
    "partial": "{partial:.0%} of blinks partial",
    "darts_per_min": "{darts_per_min:.0f} darts a minute",
    "head_share": "a head that takes {head_share:.0%} of a 40° shift",
}
LACKS = {
    "blinks_per_min": "the rate of blinks, since none shows",
    "close_s": "the shape of a blink, which needs three at 20 frames a second or more",
    "darts_per_min": "darts, which the picture's noise hides: film closer, or in more light",
    "head_share": f"the head's share, which needs {FEWEST_SHIFTS} large looks aside",
    "identity": "saccades' speed, drift and identity, which need an eye tracker",
}


def filmed_profile(videos: list[GazeTrack]) -> Profile:
    """With no identity yet, which personas will lend it."""
    at_ease, head_share = measure_at_ease(videos), measure_head_share(videos)
    figures = at_ease | ({} if head_share is None else {"head_share": head_share})
    origin = f"{sum(map(seen_s, videos)):.0f} s of face video"
    if not figures:
        raise GazesmithError(
            f"In {origin} no blink and no dart shows, so there is nothing to learn. "
            "Film a minute, with the face large and well lit."
        )
    lacks = "; ".join(phrase for name, phrase in LACKS.items() if name not in figures)
    description = f"From {origin}. It holds {_held(figures)}. It lacks {lacks}"
    habits = _as_habits(videos, at_ease)
    return Profile(
        Habits(**habits), np.empty(0), "", np.empty((0, 2)), description, tuple(habits),
        head_share=head_share or TYPICAL_HEAD_SHARE, at_ease=at_ease,
    )  # fmt: skip


def with_ease(profile: Profile, tracks: list[GazeTrack]) -> Profile:
    if not (at_ease := measure_at_ease(tracks)):
        return profile
    description = f"{profile.description}. It has {_held(at_ease)}"
    return replace(profile, at_ease=at_ease, description=description)


def _held(figures: dict[str, float]) -> str:
    return ", ".join(phrase.format(**figures) for name, phrase in HOLDS.items() if name in figures)


def _as_habits(videos: list[GazeTrack], at_ease: dict[str, float]) -> dict[str, float]:
    """A tracker's way of counting would take a moving head for darts, and a smile for a blink."""
    habits = {}
    if "blinks_per_min" in at_ease:
        habits["blink_rate_per_min"] = at_ease["blinks_per_min"]
        habits["blink_gap_s"] = count_habits(videos).blink_gap_s
    if "darts_per_min" in at_ease:
        moves_per_min = np.interp(at_ease["darts_per_min"], DARTS_PER_MIN, MOVES_PER_MIN)
        habits["dart_rate_per_min"] = float(moves_per_min)
    return habits
