"""Who a profile is to the networks at hand, whichever weights made it."""

from collections.abc import Callable

import numpy as np

from gazesmith.core.errors import GazesmithError
from gazesmith.gaze.track import Array
from gazesmith.motion.assets import models_folder
from gazesmith.motion.model.embedder import EMBEDDING_SIZE, WINDOW
from gazesmith.motion.model.guide import Condition
from gazesmith.motion.model.signature import SHORTER_AT, SIGNATURE_SIZE, measure_signature
from gazesmith.motion.model.trained import Models
from gazesmith.motion.profile.habits import Habits, habit_scores
from gazesmith.motion.profile.store import DEFAULT_PERSONA, Profile, load_persona, persona_names


def condition_of(models: Models, profile: Profile) -> Condition:
    """With the profile's own embedding and signature, or new ones where those do not fit."""

    def embedding_in(each: Profile) -> Array | None:
        fits = each.embedder == models.made_by["embedder"] and len(each.embedding) == EMBEDDING_SIZE
        return each.embedding if fits else None

    def signature_in(each: Profile) -> Array | None:
        return each.signature if len(each.signature) == SIGNATURE_SIZE else None

    if (embedding := embedding_in(profile)) is None:
        embedding = _rebuild(profile, models.embed, embedding_in)
        embedding /= np.linalg.norm(embedding)
    if (signature := signature_in(profile)) is None:
        signature = _rebuild(profile, measure_signature, signature_in)
        if len(profile.signature) == len(SHORTER_AT):  # it may be of more than the kept minute
            signature[SHORTER_AT] = profile.signature
    return Condition.of(embedding, habit_scores(profile.habits), signature)


def shares_of(profile: Profile) -> tuple[float, dict[str, float]]:
    """How much of a profile is its own movement, and how much is each persona."""
    if len(profile.velocity_deg_s) >= WINDOW:
        return max(1 - sum(profile.borrowed.values()), 0), profile.borrowed
    if any(profile.borrowed.values()):
        return 0, profile.borrowed
    alike = [name for name in persona_names() if load_persona(name).habits == profile.habits]
    return 0, {alike[0]: 1.0} if alike else nearest_personas(profile.habits)


def nearest_personas(habits: Habits) -> dict[str, float]:
    """Shares that add up to 1, for someone of whom only habits are known."""
    names = persona_names() or [DEFAULT_PERSONA]
    scores = np.array([habit_scores(load_persona(name).habits) for name in names])
    apart = np.square(scores - habit_scores(habits)).sum(axis=1)
    weights = np.exp((apart.min() - apart) / 2)
    return dict(zip(names, (weights / weights.sum()).tolist(), strict=True))


def _rebuild(
    profile: Profile, measure: Callable[[Array], Array], stored: Callable[[Profile], Array | None]
) -> Array:
    """A mix of what the profile's own movement shows, and of what personas lend it."""
    own, borrowed = shares_of(profile)
    parts = []
    for name in filter(borrowed.get, borrowed):
        if (lent := stored(load_persona(name))) is None:
            raise GazesmithError(
                f"The personas in {models_folder()} belong to other weights. "
                "Make them again with `gazesmith train personas`."
            )
        parts.append(borrowed[name] * lent)
    return np.sum([*parts, own * measure(profile.velocity_deg_s)] if own else parts, axis=0)
