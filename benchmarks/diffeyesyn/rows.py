"""The rows of the tables: each puts one person's way of moving into a coarse curve."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

from gazesmith import GazeTrack, Profile, enrich, fit_profile
from gazesmith.gaze.track import RATE_HZ, Array
from gazesmith.gaze.velocity import to_position
from gazesmith.motion.model import synthesis
from gazesmith.motion.model.signature import measure_signature
from gazesmith.motion.model.trained import load_models
from gazesmith.motion.profile.habits import measure_habits
from gazesmith.training.motion.augment import at_rate
from gazesmith.training.motion.corpus import Session
from gazesmith.training.paper.models import load_paper_models

from . import baselines, gan
from .material import Material, as_recorded


@dataclass(frozen=True, eq=False)
class Donor:
    """All that a row may know of the person: a whole recording, or one window of movement."""

    velocity: Array
    recording: Session | None = None


@dataclass(frozen=True)
class Row:
    title: str
    make: Callable[[GazeTrack, Donor, int], Array]  # with a seed, to velocity


@contextmanager
def models_in(folder: Path | None) -> Iterator[None]:
    before = os.environ.get("GAZESMITH_MODELS", "")
    os.environ["GAZESMITH_MODELS"] = str(folder or before)
    try:
        yield
    finally:
        os.environ["GAZESMITH_MODELS"] = before


def _profile(donor: Donor) -> Profile:
    if donor.recording:
        return fit_profile(donor.recording.path)
    # `fit_profile` refuses so little, but the paper's test is of one window.
    velocity, models = donor.velocity.astype(np.float64), load_models()
    track = GazeTrack(np.arange(len(velocity)) / RATE_HZ, to_position(velocity))
    habits = measure_habits(velocity, [track])
    return Profile(habits, models.embed(velocity), models.made_by["embedder"], velocity)


def _unsigned_profile(donor: Donor) -> Profile:
    """With a signature that shows nothing, so that the network has only its embedding and speed."""
    blank = measure_signature(at_rate(donor.velocity, 30.0, 0.0, np.random.default_rng(0)))
    return replace(_profile(donor), signature=blank)


def _cheap_profile(donor: Donor) -> Profile:
    """From what a 60 Hz tracker with 0.15° of noise would have recorded."""
    velocity = at_rate(donor.velocity, 60.0, 0.15, np.random.default_rng(0))
    if not donor.recording:
        return _profile(Donor(velocity))
    return fit_profile(as_recorded(donor.recording.read(), 60.0, 0.15))


def _ours(
    title: str,
    profile: Callable[[Donor], Profile] = _profile,
    setting: Callable[[], AbstractContextManager[object]] = nullcontext,
) -> Row:
    profile_of = cache(profile)

    def make(curve: GazeTrack, donor: Donor, seed: int) -> Array:
        with setting():
            made = enrich(curve, profile=profile_of(donor), seed=seed)
        return np.diff(made.gaze_deg, axis=0) * RATE_HZ

    return Row(title, make)


def _paper(folder: Path) -> Row:
    models = load_paper_models(folder)

    def make(curve: GazeTrack, donor: Donor, seed: int) -> Array:
        return np.diff(models.enrich(curve, donor.velocity, seed).gaze_deg, axis=0) * RATE_HZ

    return Row("The paper's configuration", make)


def all_rows(material: Material, no_identity: Path | None, paper: Path | None) -> dict[str, Row]:
    random = np.random.default_rng
    rows = {
        "curve": Row("The curve alone", lambda curve, donor, seed: baselines.staircase(curve)),
        "high-pass": Row(
            "High-pass filter",
            lambda curve, donor, seed: baselines.high_pass(curve, donor.velocity),
        ),
        "statistical": Row(
            "Main sequence and pink noise",
            lambda curve, donor, seed: baselines.statistical(curve, donor.velocity, random(seed)),
        ),
        "gan": Row(
            "GAN after SP-EyeGAN",
            lambda curve, donor, seed: gan.generate(material, curve, random(seed)),
        ),
    }
    if paper:
        rows["paper"] = _paper(paper)
    no_network = partial(patch.object, synthesis, "sample_command", baselines.signature_alone)
    rows["no-network"] = _ours("Ours, no network", setting=no_network)
    rows["no-signature"] = _ours("Ours, no signature", _unsigned_profile)
    if no_identity:
        unguided = partial(models_in, no_identity)
        title = "Ours, no signature or identity loss"
        rows["neither"] = _ours(title, _unsigned_profile, unguided)
        rows["no-identity"] = _ours("Ours, no identity loss", setting=unguided)
    rows["cheap"] = _ours("Ours, from a noisy 60 Hz", _cheap_profile)
    return rows | {"ours": _ours("Ours")}
