"""Can anonymized gaze be linked to its owner, and does it still show what was looked at?

Each reader has two sessions. An attacker enrols everybody on one, and names the nearest for the
other. It takes about five minutes on one core.
"""

import argparse
from collections import defaultdict
from itertools import count
from pathlib import Path

import numpy as np

import evidence
from diffeyesyn.shape_judge import ShapeJudge, fit_shape_judge
from gazesmith.gaze.heat_maps import heat_map_correlations
from gazesmith.gaze.saccades import find_saccades
from gazesmith.gaze.track import RATE_HZ, Array, GazeTrack
from gazesmith.gaze.velocity import to_position, usable_velocity
from gazesmith.privacy.anonymize_gaze import anonymize_gaze
from gazesmith.privacy.gaze_linkage import (
    CHECKS,
    EMBEDDER,
    gaze_traits,
    link_gaze,
    measure_traits,
    name_nearest,
)
from gazesmith.training.motion.corpus import READERS, list_recordings, session_pairs

JUDGE, PACE = "saccade shape, by a trained judge", "lines read a minute"
SWEEP_DEG = -6.0
MOST_S = 60.0  # of a recording of another task
STARERS = "mathot_cueing"
# By the source, and a part of the recording's name.
TASKS = {
    "A jumping dot": ("lookatpoint", ""),
    "Pictures": ("lund2013", "img"),
    "Videos": ("lund2013", "video"),
    "Pursuit": ("lund2013", "trial"),
}

Traits = dict[str, Array]
Enrolment = list[tuple[Traits, Traits]]  # each reader's two sessions
seeds = count(1)


def traits_of(track: GazeTrack, judge: ShapeJudge) -> Traits:
    velocity_deg_s = usable_velocity(track)
    sweeps = find_saccades(to_position(velocity_deg_s)).step_deg[:, 0] < SWEEP_DEG
    pace = np.array([sweeps.sum() * 60 * RATE_HZ / len(velocity_deg_s)])
    return measure_traits(velocity_deg_s) | {JUDGE: judge.embed([velocity_deg_s]), PACE: pace}


def named(by: str, trials: list[tuple[Enrolment, Enrolment]]) -> str:
    """The share named first, with each session enrolled in turn, and its 95% margin."""
    hits = []
    for gallery, probes in trials:
        for known in (0, 1):
            enrolled = np.array([each[known][by] for each in gallery])
            asked = np.array([each[1 - known][by] for each in probes])
            nearest = name_nearest(EMBEDDER if by == JUDGE else by, enrolled, asked)
            hits += (nearest == np.arange(len(asked))).tolist()
    share = np.mean(hits)
    return f"{100 * share:.1f} ± {196 * np.sqrt(share * (1 - share) / len(hits)):.1f}"


def heat_row(title: str, correlations: list[Array]) -> list[object]:
    found = np.concatenate(correlations)
    figures = found.mean(), np.percentile(found, 5), found.min()
    return [title, len(found), *(f"{each:.2f}" for each in figures)]


def link_readers(asked: argparse.Namespace, pairs: list[list[GazeTrack]]) -> list[Array]:
    """Prints the table, and returns the heat maps' correlations."""
    training = session_pairs(list_recordings(asked.gaze, "train", READERS))
    judge = fit_shape_judge([[usable_velocity(each.read()) for each in own] for own in training])
    heat = []

    def anonymized(seed: int | None = None) -> Enrolment:
        made = []
        for pair in pairs:
            after = [anonymize_gaze(track, seed=seed or next(seeds)) for track in pair]
            heat.extend(map(heat_map_correlations, pair, after))
            made.append((traits_of(after[0], judge), traits_of(after[1], judge)))
        return made

    real = [(traits_of(first, judge), traits_of(second, judge)) for first, second in pairs]
    fresh = [anonymized() for _ in range(asked.rounds)]
    shared = [anonymized(next(seeds)) for _ in range(2)]
    attacks = {
        "originals": [(real, real)],
        "anonymized": [(real, each) for each in fresh],
        "enrolled on anonymized": [(each, each) for each in fresh],
        "and one seed for all": [(each, each) for each in shared],
    }
    rows = [
        [by.capitalize(), *(named(by, trials) for trials in attacks.values())]
        for by in (CHECKS[0], JUDGE, *CHECKS[1:], PACE)
    ]
    rows.append(["Trials", *(2 * len(pairs) * len(trials) for trials in attacks.values())])
    heads = [f"named first of {len(pairs)}, % (chance: {100 / len(pairs):.1f})", *attacks]
    evidence.table(asked, "gaze-linkage", heads, rows)
    return heat


def other_task(data: Path, source: str, part: str) -> dict[str, list[GazeTrack]]:
    people = defaultdict(list)
    for recording in list_recordings(data, "test", source):
        if part in recording.name:
            track = recording.read()
            used = track.time_s < MOST_S
            people[recording.person].append(GazeTrack(track.time_s[used], track.gaze_deg[used]))
    return people


def link_starers(asked: argparse.Namespace) -> list[Array]:
    """The same for people who hold their gaze, with the checks of a study's report."""
    people = other_task(asked.gaze, STARERS, "")
    before = {name: list(map(gaze_traits, own)) for name, own in people.items()}
    after, heat = defaultdict(list), []
    for name, own in people.items():
        for track in 2 * own:
            made = anonymize_gaze(track, seed=next(seeds))
            after[name].append(gaze_traits(made))
            heat.append(heat_map_correlations(track, made))
    rows = [
        [each.by.capitalize(), each.people]
        + [f"{100 * share:.1f}" for share in (each.chance, each.before, each.after)]
        for each in link_gaze(before, after)
    ]
    heads = ["named first, %", "people", "chance", "originals", "anonymized"]
    evidence.table(asked, "gaze-linkage-holding", heads, rows)
    return heat


def heat_of(tracks: list[GazeTrack]) -> list[Array]:
    return [heat_map_correlations(each, anonymize_gaze(each, seed=next(seeds))) for each in tracks]


def main() -> None:
    parser = evidence.parser(__doc__, "gaze")
    parser.add_argument("--split", choices=["val", "test"], default="test", help="of the readers")
    parser.add_argument("--rounds", type=int, default=4, help="seeds for each recording")
    asked = parser.parse_args()
    readers = session_pairs(list_recordings(asked.gaze, asked.split, READERS))
    pairs = [[each.read() for each in pair] for pair in readers]

    rows = [heat_row("Reading", link_readers(asked, pairs))]
    slow = [GazeTrack(first.time_s[::33], first.gaze_deg[::33]) for first, _ in pairs]
    rows.append(heat_row("Reading, at 30 Hz", heat_of(slow)))
    if asked.split == "test":  # the other sources have no other people
        rows.append(heat_row("Holding a dot", link_starers(asked)))
        for title, task in TASKS.items():
            tracks = [track for own in other_task(asked.gaze, *task).values() for track in own]
            rows.append(heat_row(title, heat_of(tracks)))
    heads = ["correlation", "windows", "mean", "5th percentile", "least"]
    evidence.table(asked, "gaze-heat-maps", heads, rows)


if __name__ == "__main__":
    main()
