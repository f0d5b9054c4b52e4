"""Personas: profiles of nobody.

Each has habits chosen to read differently on screen. Its embedding and signature are drawn from a
Gaussian fitted to the training people, given those habits. Of the draws whose embedding is like
none of them, the one whose saccades best show the habits is kept.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from gazesmith.core.errors import GazesmithError
from gazesmith.gaze.track import RATE_HZ, Array
from gazesmith.motion.model.embedder import EMBEDDING_SIZE, embed_windows, mean_embedding
from gazesmith.motion.model.signature import measure_signature, signature_velocity
from gazesmith.motion.model.template import template_velocity
from gazesmith.motion.model.trained import load_embedder
from gazesmith.motion.profile.habits import Habits, habit_scores, movement_habits
from gazesmith.motion.profile.persona import POPULATION_FILE
from gazesmith.motion.profile.store import Profile, profile_to_json
from gazesmith.training.loop import Run
from gazesmith.training.motion.corpus import READERS, list_recordings, velocities
from gazesmith.training.motion.population import fit_population, without_lookalikes

DRAWS = 1000
TRIED = 100  # of the draws that are like nobody

# fmt: off
PERSONAS = {
    # speed, overshoot, drift, noise, microsaccade rate and size, blink rate and gap
    "steady": ("An even, average mover",
               Habits(1.00, 0.06, 0.80, 0.0065, 0.95, 0.65, 9.2, 0.11)),
    "brisk": ("Fast, clean saccades and short blinks",
              Habits(1.30, 0.04, 0.72, 0.0060, 1.30, 0.50, 12.0, 0.07)),
    "languid": ("Slow saccades, wide drift and long blinks",
                Habits(0.76, 0.02, 1.15, 0.0070, 0.75, 0.70, 7.0, 0.18)),
    "springy": ("Overshoots each target, then settles",
                Habits(1.25, 0.55, 0.88, 0.0075, 0.85, 0.85, 9.2, 0.10)),
    "restless": ("Never still: many microsaccades, drift and blinks",
                 Habits(1.08, 0.20, 1.35, 0.0095, 1.65, 1.10, 22.0, 0.09)),
    "intent": ("A fixed stare: little drift, few microsaccades, few blinks",
               Habits(0.90, 0.03, 0.56, 0.0048, 0.65, 0.45, 3.5, 0.12)),
}
# fmt: on
HEAD_SHARES = {
    "steady": 0.5,
    "brisk": 0.42,
    "languid": 0.62,
    "springy": 0.58,
    "restless": 0.66,
    "intent": 0.3,
}


def train(run: Run) -> None:
    embedder, name = load_embedder(run.output)
    embedder.to(run.device)
    by_person, traits, scores = defaultdict(list), [], []
    readings = velocities(list_recordings(run.data, "train", READERS))
    for recording, velocity in readings.items():
        embedding = mean_embedding(embed_windows(embedder, velocity))
        by_person[recording.person].append(embedding)
        traits.append(np.append(embedding, measure_signature(velocity)))
        scores.append(np.append(habit_scores(movement_habits(velocity)), 1))
    people = np.array([mean_embedding(np.array(rows)) for rows in by_person.values()])
    strangers = float(np.median((people @ people.T - 2 * np.eye(len(people))).max(axis=1)))

    # The Gaussian, as a regression on the habits plus a random sum of what that leaves unexplained.
    slopes = np.linalg.lstsq(scores, traits, rcond=None)[0]
    unexplained = (traits - scores @ slopes) / np.sqrt(len(traits))

    random = np.random.default_rng(run.seed)
    for persona, (description, habits) in PERSONAS.items():
        draws = random.standard_normal((DRAWS, len(traits))) @ unexplained
        draws += np.append(habit_scores(habits), 1) @ slopes
        embeddings, signatures = np.split(draws, [EMBEDDING_SIZE], axis=1)
        embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
        nearest = (embeddings @ people.T).max(axis=1)
        if not (unlike := np.flatnonzero(nearest < strangers)).size:
            raise GazesmithError(f"Every draw of {persona} is like a real person. Add more people.")
        best = unlike[np.argmin([_misfit(signatures[draw], habits) for draw in unlike[:TRIED]])]
        profile = Profile(
            habits, embeddings[best], name, np.empty((0, 2)), description,
            signature=signatures[best], head_share=HEAD_SHARES[persona],
        )  # fmt: skip
        with run.saving(f"personas/{persona}.json") as path:
            path.write_text(profile_to_json(profile), encoding="utf-8")
        run.report(
            f"{persona}: cosine {nearest[best]:.2f} with the nearest real person, "
            f"whose own nearest stranger is typically at {strangers:.2f}"
        )

    population, likeness = without_lookalikes(fit_population(readings, traits, name), people)
    with run.saving(POPULATION_FILE) as path:
        path.write_bytes(population.to_bytes())
    run.report(f"Fresh personas: {population.unlike.sum():,}, all under a cosine of {likeness:.2f}")


def _misfit(signature: Array, habits: Habits) -> float:
    """How far the signature's saccades, across and upright, are from that speed and overshoot."""
    sizes_deg = np.outer(np.geomspace(1.5, 12, 7), (1, -1)).reshape(-1, 1)
    middle, length = 400.0 * np.arange(1, len(sizes_deg) + 1), 400 * (len(sizes_deg) + 1)
    # The detector sets its threshold by the noise.
    noise_deg = np.random.default_rng(0).normal(0, habits.noise_deg / 2, (length + 1, 2))
    misfit = 0.0
    for step_deg in (sizes_deg * (1, 0), sizes_deg * (0, 1)):
        shown = movement_habits(
            template_velocity(middle, step_deg, length)
            + signature_velocity(signature, middle, step_deg, length)
            + np.diff(noise_deg, axis=0) * RATE_HZ
        )
        shown = replace(habits, speed_ratio=shown.speed_ratio, overshoot_deg=shown.overshoot_deg)
        misfit += np.square(habit_scores(shown) - habit_scores(habits)).sum()
    return misfit
