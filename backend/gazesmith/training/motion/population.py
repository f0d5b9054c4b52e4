"""The Gaussian that fresh personas are drawn from."""

from collections import defaultdict
from dataclasses import asdict, replace

import numpy as np

from gazesmith.core.errors import GazesmithError
from gazesmith.gaze.track import Array
from gazesmith.motion.model.embedder import EMBEDDING_SIZE
from gazesmith.motion.profile.habits import TYPICAL, measure_habits
from gazesmith.motion.profile.persona import Population
from gazesmith.training.motion.corpus import Session

MOST_AXES = 48
KEPT_SHARE = 0.6  # of the axes that the people span: with all of them, a member could be told
MEASURED = (
    "speed_ratio", "overshoot_deg", "drift_deg_s", "noise_deg", "microsaccade_rate_hz",
    "microsaccade_deg", "blink_rate_per_min", "blink_gap_s", "dart_rate_per_min",
)  # fmt: skip
LEAST_SHARE = 0.1  # of a typical habit, so that someone who never blinked has a logarithm
DRAWS = 1 << 18
LIKENESS_PERCENTILE = 90  # of real people's likeness to their nearest stranger: no draw has more


def fit_population(
    velocities: dict[Session, Array], traits: list[Array], embedder: str
) -> Population:
    """`traits` has each recording's embedding and signature, end to end."""
    least = LEAST_SHARE * np.array([getattr(TYPICAL, name) for name in MEASURED])
    by_person = defaultdict(list)
    for (recording, velocity_deg_s), own in zip(velocities.items(), traits, strict=True):
        habits = asdict(measure_habits(velocity_deg_s, [recording.read()]))
        logs = np.log(np.maximum([habits[name] for name in MEASURED], least))
        by_person[recording.person].append(np.append(logs, own))
    people = np.array([np.mean(rows, axis=0) for rows in by_person.values()])
    apart = (people - people.mean(axis=0)) / np.sqrt(len(people) - 1)

    # Habits, embedding and signature have an equal say in which axes are kept.
    cuts = [len(MEASURED), len(MEASURED) + EMBEDDING_SIZE]
    habits_apart, *others = np.split(apart, cuts, axis=1)
    parts = [habits_apart / (np.linalg.norm(habits_apart, axis=0) + 1e-9), *others]
    mixes = np.linalg.svd(np.hstack([part / np.linalg.norm(part) for part in parts]))[0]
    axes = mixes.T[: min(MOST_AXES, round(KEPT_SHARE * len(people)))] @ apart
    log_habits, embedding, signature = np.split(np.vstack([people.mean(axis=0), axes]), cuts, 1)
    by_name = dict(zip(MEASURED, log_habits.T, strict=True))
    return Population(by_name, embedding, signature, embedder, np.ones(DRAWS, dtype=bool))


def without_lookalikes(population: Population, people: Array) -> tuple[Population, float]:
    """With the draws that are like one of these embeddings ruled out, and the cosine that is."""
    strangers = (people @ people.T - 2 * np.eye(len(people))).max(axis=1)
    likeness = float(np.percentile(strangers, LIKENESS_PERCENTILE))
    nearest = []
    for numbers in np.split(np.arange(DRAWS), 64):
        drawn = population.weights(numbers) @ population.embedding
        nearest.append((drawn @ people.T).max(axis=1) / np.linalg.norm(drawn, axis=1))
    if not (unlike := np.concatenate(nearest) < likeness).any():
        raise GazesmithError("Every fresh persona is like a real person. Add more people.")
    return replace(population, unlike=unlike), likeness
