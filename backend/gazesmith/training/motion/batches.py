"""Batches for DiffEyeSyn: crops of real and made-up people, each with a profile of its maker."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, uniform_filter1d
from torch import Tensor, nn

from gazesmith.gaze.saccades import find_saccades
from gazesmith.gaze.track import Array, Mask
from gazesmith.gaze.velocity import to_position
from gazesmith.motion.model.embedder import EMBEDDING_SIZE, WINDOW, embed_windows, mean_embedding
from gazesmith.motion.model.guide import Condition, Guide
from gazesmith.motion.model.signature import measure_signature
from gazesmith.motion.model.template import Template, template_velocity, to_command
from gazesmith.motion.profile.habits import habit_scores, movement_habits
from gazesmith.training.loop import Run, quick_precision
from gazesmith.training.motion.augment import someone_else, vary_saccades
from gazesmith.training.motion.corpus import LEARNT_FROM, list_recordings, velocities

MADE_UP = 6  # people from each recording, of whom a third make saccades that reading lacks
MADE_UP_LENGTH = 31_000  # samples
REAL_SHARE = 0.4
TREND_SPAN = 700  # samples; slower wander than this is mostly the tracker's, and is taken out
BRIEF_SHARE = 0.15  # of profiles, which are from 5 or 10 s
# The shares of profiles with no signature, and with only its saccades, as slow trackers give.
UNSIGNED_SHARE, HALF_SIGNED_SHARE = 0.25, 0.07
EMBEDDING_JITTER = 0.04  # in each dimension, so that 81 people do not become 81 points
SACCADE_REACH = 400  # samples from a saccade's middle to the end of all that it does


@dataclass(frozen=True)
class Example:
    """One recording, ready to be cropped: a template of its saccades, and how they were made."""

    command_deg_s: NDArray[np.float32]
    sound: Mask  # False around half blinks and glitches, which the model must not learn
    middle: Array  # of each saccade, in samples
    step_deg: Array
    whole: Condition  # what a profile of it would hold
    brief: Condition
    is_real: bool


@dataclass(frozen=True)
class Batch:
    """Signals are (crops, samples, channels)."""

    guide: Guide
    command_deg_s: Tensor
    template_deg_s: Tensor
    sound: Tensor
    embedding: Tensor
    noise: Tensor

    @property
    def saccadic(self) -> Tensor:
        """From 0 in a fixation to 1 in a saccade and its wobble."""
        return self.guide.plan[..., 3:4].clamp(max=0.25) * 4


def prepare_examples(run: Run, split: str, embedder: nn.Module) -> list[Example]:
    """Each recording as it is and, for training, as other people's."""
    random = np.random.default_rng(run.seed)
    examples = []
    for real in velocities(list_recordings(run.data, split, *LEARNT_FROM)).values():
        versions = [real]
        for count in range(MADE_UP if split == "train" else 0):
            start = random.integers(max(len(real) - MADE_UP_LENGTH, 1))
            made_up = someone_else(real[start : start + MADE_UP_LENGTH], random)
            versions.append(made_up if count % 3 else vary_saccades(made_up, random))
        with quick_precision(run.device):
            examples += [
                _example(
                    velocity, *_conditions(velocity, embedder, random), is_real=velocity is real
                )
                for velocity in versions
                if len(velocity) >= WINDOW
            ]
    return examples


def choose(examples: list[Example], count: int, random: np.random.Generator) -> list[Example]:
    """By length, with REAL_SHARE of them real."""
    lengths = np.array([len(each.sound) for each in examples], dtype=float)
    is_real = np.array([each.is_real for each in examples])
    for kind, share in ((is_real, REAL_SHARE), (~is_real, 1 - REAL_SHARE)):
        lengths[kind] *= share / max(lengths[kind].sum(), 1)
    return [examples[at] for at in random.choice(len(examples), count, p=lengths / lengths.sum())]


def draw_batch(
    examples: list[Example],
    movers: list[Example],
    length: int,
    random: np.random.Generator,
    device: torch.device,
    unsigned_share: float = UNSIGNED_SHARE,
) -> Batch:
    """A crop of each example, with a profile of the matching mover."""
    profiles = [_profile_of(mover, unsigned_share, random) for mover in movers]
    rows = (_crop(*pair, length, random) for pair in zip(examples, profiles, strict=True))
    *guide, command, template, sound = (
        torch.stack(part).to(device, torch.float32) for part in zip(*rows, strict=True)
    )
    noise = torch.from_numpy(random.standard_normal((len(examples), length, 2), dtype=np.float32))
    embedding = torch.tensor(np.array([each.embedding for each in profiles])).to(command)
    return Batch(Guide(*guide), command, template, sound, embedding, noise.to(device))


def _crop(
    example: Example, profile: Condition, length: int, random: np.random.Generator
) -> tuple[Tensor, ...]:
    start = random.integers(len(example.sound) - length)
    crop = slice(start, start + length)
    near = slice(
        *np.searchsorted(example.middle, [start - SACCADE_REACH, crop.stop + SACCADE_REACH])
    )
    template = Template(example.middle[near] - start, example.step_deg[near], length)
    signals = example.command_deg_s[crop], template.velocity_deg_s, example.sound[crop, None]
    return *Guide.of(profile, template), *map(torch.from_numpy, signals)


def _profile_of(mover: Example, unsigned_share: float, random: np.random.Generator) -> Condition:
    condition = mover.brief if random.random() < BRIEF_SHARE else mover.whole
    jitter = EMBEDDING_JITTER * random.random() * random.standard_normal(EMBEDDING_SIZE)
    shown = random.random()
    return condition._replace(
        embedding=condition.embedding + jitter,
        has_saccades=condition.has_saccades and shown > unsigned_share,
        has_fixations=condition.has_fixations and shown > unsigned_share + HALF_SIGNED_SHARE,
    )


def _example(velocity_deg_s: Array, whole: Condition, brief: Condition, is_real: bool) -> Example:
    """Its template steps from each fixation's mean place to the next one's, as a plan does."""
    gaze_deg, length = to_position(velocity_deg_s), len(velocity_deg_s)
    saccades = find_saccades(gaze_deg)
    fixating = ~saccades.covered(length, margin=10)
    strayed_deg = gaze_deg - to_position(
        template_velocity(saccades.middle, saccades.step_deg, length)
    )
    cuts = saccades.middle.astype(int)
    rest_deg = np.concatenate(
        [_rest(strayed_deg[a:b], fixating[a:b]) for a, b in pairwise([0, *cuts, length])]
    )
    moved_deg = rest_deg[cuts] - rest_deg[cuts - 1]
    np.add.at(jumps_deg := np.zeros((length, 2)), cuts, moved_deg)
    step_deg = saccades.step_deg + moved_deg
    template_deg_s = template_velocity(saccades.middle, step_deg, length)
    residual_deg = gaze_deg - to_position(template_deg_s) - (rest_deg - jumps_deg.cumsum(axis=0))

    odd = fixating & (np.linalg.norm(residual_deg, axis=1) > 0.6)
    for index in np.flatnonzero(~saccades.plausible):
        odd[saccades.start[index] : saccades.stop[index]] = True
    command_deg_s = to_command(residual_deg, template_deg_s).astype(np.float32)
    sound = ~maximum_filter1d(odd, 81)
    return Example(command_deg_s, sound, saccades.middle, step_deg, whole, brief, is_real)


def _rest(gaze_deg: Array, fixating: Mask) -> Array:
    """Where the eye rests in one fixation: its mean place, or its trend if it is long."""
    weights = fixating[:, None] + 1e-3
    if len(gaze_deg) < TREND_SPAN:
        return np.broadcast_to((gaze_deg * weights).sum(axis=0) / weights.sum(), gaze_deg.shape)
    both = np.hstack([gaze_deg * weights, weights])
    for _ in range(3):
        both = uniform_filter1d(both, TREND_SPAN, axis=0)
    return both[:, :-1] / both[:, -1:]


def _conditions(
    velocity_deg_s: Array, embedder: nn.Module, random: np.random.Generator
) -> tuple[Condition, Condition]:
    """Of all of it, and of one or two windows."""
    embeddings, count = embed_windows(embedder, velocity_deg_s), random.integers(1, 3)
    first = random.integers(max(len(embeddings) - count, 0) + 1)
    brief_deg_s = velocity_deg_s[first * WINDOW : (first + count) * WINDOW]
    whole, brief = [
        Condition.of(mean_embedding(own), habit_scores(movement_habits(v)), measure_signature(v))
        for v, own in (
            (velocity_deg_s, embeddings),
            (brief_deg_s, embeddings[first : first + count]),
        )
    ]
    return whole, brief
