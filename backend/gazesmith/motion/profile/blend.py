"""A profile between others."""

import os
from collections.abc import Sequence
from dataclasses import astuple, replace

import numpy as np

from gazesmith.core.errors import GazesmithError
from gazesmith.gaze.track import Array
from gazesmith.motion.model.signature import mix_signatures
from gazesmith.motion.profile.at_ease import BOUNDS, AtEase
from gazesmith.motion.profile.habits import Habits
from gazesmith.motion.profile.store import KEPT_SAMPLES, LEARNABLE, Profile, load_profile


def blend_profiles(
    profiles: Sequence[Profile | str | os.PathLike[str]],
    weights: Sequence[float] | None = None,
    *,
    device: str = "auto",
) -> Profile:
    """A mix of profiles, their files or personas' names. Weights are equal unless given.

    The result holds some of each one's recorded movement, so it is as private as they are.
    """
    if isinstance(profiles, str) or not profiles:
        raise GazesmithError("There is nothing to blend. Give a list of profiles or personas.")
    shares = np.ones(len(profiles)) if weights is None else np.array(weights, dtype=float)
    if shares.shape != (len(profiles),) or not ((shares >= 0).all() and 0 < shares.max() < 1e12):
        raise GazesmithError(
            f"Give one weight for each of the {len(profiles)} profiles: 0 or more, and not all 0."
        )
    loaded = [each if isinstance(each, Profile) else load_profile(each) for each in profiles]
    parts = [each for each, share in zip(loaded, shares, strict=True) if share]
    shares = shares[shares > 0] / shares.sum()
    sources = tuple(source for each in loaded for source in each.sources)
    if len(parts) == 1:
        return replace(parts[0], sources=sources)

    from gazesmith.motion.model.embedder import WINDOW, mean_embedding
    from gazesmith.motion.model.trained import load_models
    from gazesmith.motion.profile.identity import condition_of, shares_of

    models = load_models(device)
    # For other weights to embed: the personas' shares, and whole windows of people's movement.
    own, borrowed = np.zeros(len(parts)), dict[str, float]()
    for at, part in enumerate(parts):
        own_share, lent = shares_of(part)
        own[at] = shares[at] * own_share
        for name, share in lent.items():
            borrowed[name] = borrowed.get(name, 0) + float(shares[at] * share)
    windows = np.round(own / (own.sum() or 1) * (KEPT_SAMPLES // WINDOW)).astype(int)
    movement = [
        np.resize(part.velocity_deg_s[: len(part.velocity_deg_s) // WINDOW * WINDOW], (size, 2))
        for part, size in zip(parts, windows * WINDOW, strict=True)
    ]
    conditions = [condition_of(models, part) for part in parts]
    return Profile(
        habits=Habits(*(shares @ [astuple(part.habits) for part in parts]).tolist()),
        embedding=mean_embedding(shares[:, None] * [each.embedding for each in conditions]),
        embedder=models.made_by["embedder"],
        velocity_deg_s=np.concatenate(movement)[:KEPT_SAMPLES],
        description=f"A blend of {len(parts)} profiles: {', '.join(f'{s:.0%}' for s in shares)}",
        learnt=tuple(name for name in LEARNABLE if any(name in part.learnt for part in parts)),
        borrowed=borrowed,
        signature=mix_signatures(np.array([each.signature for each in conditions]), shares),
        sources=sources,
        head_share=float(shares @ [part.head_share for part in parts]),
        at_ease=_mixed_at_ease(parts, shares),
    )


def _mixed_at_ease(parts: list[Profile], shares: Array) -> dict[str, float]:
    """Each figure that was measured in any of them."""
    people = [AtEase.of(part.habits, part.at_ease) for part in parts]
    names = (name for name in BOUNDS if any(name in part.at_ease for part in parts))
    return {
        name: float(np.clip(shares @ [getattr(each, name) for each in people], *BOUNDS[name]))
        for name in names
    }
