"""How much of a person a profile learns at each rate."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np

import evidence
from diffeyesyn.material import as_recorded
from gazesmith import GazeTrack, enrich, fit_profile
from gazesmith.gaze.velocity import usable_velocity
from gazesmith.motion.model.trained import load_models
from gazesmith.motion.profile.habits import PERCENTS, RATE_BIAS, RATES_HZ, measure_habits
from gazesmith.training.motion.corpus import list_recordings

# The rate, and the deviation of added noise in degrees.
TRACKERS = ((1000, 0), (250, 0), (120, 0), (60, 0), (60, 0.15), (30, 0), (30, 0.15))
SHOWN = {
    "speed_ratio": "peak speed",
    "overshoot_deg": "overshoot",
    "drift_deg_s": "drift",
    "blink_rate_per_min": "blinks",
    "dart_rate_per_min": "darts",
}


def sessions(data: Path, split: str, name: str) -> list[GazeTrack]:
    return [each.read() for each in list_recordings(data, split, "gazebase") if each.name == name]


def habits_of(track: GazeTrack) -> dict[str, float]:
    return asdict(measure_habits(usable_velocity(track), [track]))


def print_population(data: Path) -> None:
    tracks = sessions(data, "train", "R2S1_TEX")
    people = [habits_of(track) for track in tracks]
    for name in people[0]:
        values = np.percentile([person[name] for person in people], PERCENTS)
        print(f'"{name}": ({", ".join(f"{value:.3g}" for value in values)}),')
    slower = [[habits_of(as_recorded(track, hz)) for track in tracks[::3]] for hz in RATES_HZ]
    for name in RATE_BIAS:
        ratios = [
            np.median([a[name] / b[name] for a, b in zip(each, people[::3], strict=True)])
            for each in slower
        ]
        print(f'"{name}": ({", ".join(f"{ratio:.2f}" for ratio in ratios)}),')


def learnt_at_each_rate(data: Path) -> Iterator[list[str]]:
    """Habits are compared with the same session's at 1000 Hz, and identity with another session."""
    models = load_models()
    firsts, seconds = (sessions(data, "test", name) for name in ("R2S1_TEX", "R2S2_TEX"))
    owners = np.array([models.embed(usable_velocity(track)) for track in seconds])
    true = [habits_of(track) for track in firsts]
    for rate_hz, noise_deg in TRACKERS:
        profiles = [fit_profile(as_recorded(track, rate_hz, noise_deg)) for track in firsts]
        cells = []
        for name in SHOWN:
            ours = np.array([getattr(profile.habits, name) for profile in profiles])
            theirs = np.array([person[name] for person in true])
            ratio = np.median(ours[theirs > 0] / theirs[theirs > 0])
            learnt = np.mean([name in profile.learnt for profile in profiles]) > 0.5
            cells.append(f"{ratio:.2f}/{np.corrcoef(ours, theirs)[0, 1]:.2f}" if learnt else "no")
        made = []
        for at, profile in enumerate(profiles):  # on the next person's reading, at 24 Hz
            curve = as_recorded(firsts[at - 1], 24)
            curve = GazeTrack(curve.time_s[:400], curve.gaze_deg[:400])
            made.append(models.embed(usable_velocity(enrich(curve, profile=profile))))
        likeness = np.array(made) @ owners.T
        first = (likeness.argmax(axis=1) == np.arange(len(owners))).mean()
        yield [f"{rate_hz} Hz" + f", {noise_deg}°" * bool(noise_deg), *cells, f"{first:.0%}"]


def main() -> None:
    parser = evidence.parser(__doc__, "gaze")
    parser.add_argument("--population", action="store_true", help="print habits.py's tables")
    asked = parser.parse_args()
    if asked.population:
        print_population(asked.gaze)
    else:
        heads = ["rate, noise", *SHOWN.values(), "named"]
        evidence.table(asked, "profile-rates", heads, learnt_at_each_rate(asked.gaze))


if __name__ == "__main__":
    main()
