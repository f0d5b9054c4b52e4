"""How near `enrich` comes to a 1000 Hz recording, when it is given a slow and noisy copy of it.

Everything is scored at least 150 ms from a lost sample. A true saccade is one of 1° or more. It is
found if the result has one whose middle is within 10 ms of its own, and whose step is off by less
than half its size. A saccade of 1° or more in the result is false if no true one, of any size, is
within 25 ms. Peak speed is the median ratio among those that are found.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import minimum_filter1d

import evidence
from gazesmith import GazeTrack, Profile, enrich, fit_profile
from gazesmith.gaze.saccades import MICROSACCADE_DEG, Saccades, find_saccades
from gazesmith.gaze.track import RATE_HZ, Array, Mask, interpolate
from gazesmith.training.motion.corpus import list_recordings

MARGIN = 150  # samples
ON_TIME, NEAR = 10, 25
OTHER_TRACKERS = ((30, 0.0), (30, 0.15), (120, 0.15), (250, 0.15))  # the rate, and the noise
HEADS = ["RMS, °", "mean, °", "median, °", "peak speed", "missed or mistimed", "false"]


@dataclass(frozen=True)
class Truth:
    track: GazeTrack
    other_session: GazeTrack | None = None

    @cached_property
    def time_s(self) -> Array:
        return np.arange(int(self.track.time_s[-1] * RATE_HZ)) / RATE_HZ

    @cached_property
    def gaze_deg(self) -> Array:
        return on_grid(self.track, self.time_s)

    @cached_property
    def scored(self) -> Mask:
        seen = np.interp(self.time_s, self.track.time_s, self.track.seen) == 1
        return minimum_filter1d(seen, 2 * MARGIN + 1, mode="constant")

    @cached_property
    def saccades(self) -> Saccades:
        return find_saccades(self.gaze_deg)

    @cached_property
    def profile(self) -> Profile:
        return fit_profile(self.other_session)

    def copy(self, rate_hz: float, noise_deg: float) -> GazeTrack:
        """Samples of the recording, with white noise of this deviation on each axis."""
        track = self.track
        time_s = np.arange(int(track.time_s[-1] * rate_hz)) / rate_hz
        noise = np.random.default_rng(track.seen.sum()).normal(size=(len(time_s), 2))
        gaze_deg = interpolate(time_s, track.time_s, track.gaze_deg)
        return GazeTrack(time_s, gaze_deg + noise_deg * noise)

    def large(self, saccades: Saccades) -> Mask:
        clear = self.scored[saccades.start] & self.scored[saccades.stop]
        return clear & (saccades.amplitude_deg >= MICROSACCADE_DEG)


Way = Callable[[Truth, GazeTrack], Array]


def on_grid(track: GazeTrack, time_s: Array) -> Array:
    return interpolate(time_s, track.time_s[track.seen], track.gaze_deg[track.seen])


def linear(truth: Truth, copy: GazeTrack) -> Array:
    return on_grid(copy, truth.time_s)


def cubic(truth: Truth, copy: GazeTrack) -> Array:
    return CubicSpline(copy.time_s[copy.seen], copy.gaze_deg[copy.seen])(truth.time_s)


def ours(profile_of: Callable[[Truth, GazeTrack], Profile | None]) -> Way:
    return lambda truth, copy: on_grid(enrich(copy, profile=profile_of(truth, copy)), truth.time_s)


WAYS = {
    "linear": linear,
    "cubic": cubic,
    "ours, no profile": ours(lambda truth, copy: None),
    "ours, the copy's profile": ours(lambda truth, copy: fit_profile(copy)),
    "ours, a 1000 Hz profile": ours(lambda truth, copy: truth.profile),
}


def compare(truth: Truth, made_deg: Array) -> tuple[Array, Array, Mask, Mask]:
    """Distances, ratios of peak speeds, which true saccades are missed and which made are false."""
    true, made = truth.saccades, find_saccades(made_deg)
    apart = np.abs(true.middle[:, None] - made.middle)
    off_deg = np.linalg.norm(true.step_deg[:, None] - made.step_deg, axis=2)
    same = (apart <= ON_TIME) & (off_deg < true.amplitude_deg[:, None] / 2)
    rows, columns = np.nonzero(same & truth.large(true)[:, None])
    return (
        np.linalg.norm(made_deg - truth.gaze_deg, axis=1)[truth.scored],
        made.peak_deg_s[columns] / true.peak_deg_s[rows],
        ~same.any(axis=1)[truth.large(true)],
        ~(apart <= NEAR).any(axis=0)[truth.large(made)],
    )


def score(truths: list[Truth], way: Way, rate_hz: float, noise_deg: float) -> list[str]:
    """Of all the recordings pooled."""
    each = (compare(truth, way(truth, truth.copy(rate_hz, noise_deg))) for truth in truths)
    distance_deg, ratios, missed, false = map(np.concatenate, zip(*each, strict=True))
    averages_deg = np.sqrt(np.mean(distance_deg**2)), distance_deg.mean(), np.median(distance_deg)
    return [
        *(f"{value:.3f}" for value in averages_deg),
        f"{np.median(ratios) - 1:+.1%}" if len(ratios) else "",
        f"{missed.mean():.1%}",
        f"{false.sum() / len(missed):.1%}",
    ]


def rows(
    title: str, truths: list[Truth], ways: list[str], *trackers: tuple[int, float]
) -> Iterator[list[str]]:
    for rate_hz, noise_deg in trackers:
        for name in ways:
            tracker = f"{title}, {rate_hz} Hz" + f", {noise_deg}°" * bool(noise_deg)
            yield [f"{tracker}: {name}", *score(truths, WAYS[name], rate_hz, noise_deg)]


def readers(data: Path, split: str) -> list[Truth]:
    found = {(each.subject, each.name): each for each in list_recordings(data, split, "gazebase")}
    return [
        Truth(first.read(), found[subject, "R2S2_TEX"].read())
        for (subject, name), first in found.items()
        if name == "R2S1_TEX" and (subject, "R2S2_TEX") in found
    ]


def pursuers(data: Path) -> list[Truth]:
    """Those who follow a moving dot."""
    recordings = list_recordings(data, "test", "lund2013")
    return [Truth(each.read()) for each in recordings if "trial" in each.name]


def main() -> None:
    parser = evidence.parser(__doc__, "gaze")
    parser.add_argument("--split", choices=["val", "test"], default="test")
    parser.add_argument("--quick", action="store_true", help="only reading at 60 Hz")
    asked = parser.parse_args()
    people, names = readers(asked.gaze, asked.split), list(WAYS)
    table = [*rows("Reading", people, names, (60, 0.15), (60, 0.0))]
    if not asked.quick:
        table += rows("Reading", people, ["cubic", names[-1]], *OTHER_TRACKERS)
        table += rows("Pursuit", pursuers(asked.gaze), names[1:3], (60, 0.15), (60, 0.0))
    evidence.table(asked, "cheap-trackers", ["", *HEADS], table)


if __name__ == "__main__":
    main()
