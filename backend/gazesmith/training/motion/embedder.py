"""Training the identity embedder to tell people apart, through any tracker.

There are too few people, so most crops go through a plant of their own. A member has to name both
the person and the plant, and so learns to read any saccade's shape, and not only these people's.
"""

import copy
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np
import torch
from scipy.linalg import eigh
from torch import Tensor, nn
from torch.nn import functional

from gazesmith.gaze.track import Array
from gazesmith.motion.model.embedder import (
    EMBEDDING_SIZE,
    MEMBER_SIZE,
    WINDOW,
    Embedder,
    embed_windows,
    mean_embedding,
    windows_of,
)
from gazesmith.training.loop import Run, fit, quick_precision
from gazesmith.training.motion.augment import (
    PLANT_SHAPE,
    at_pace,
    at_rate,
    through_plant,
    tracker_noise,
)
from gazesmith.training.motion.corpus import (
    READERS,
    Session,
    list_recordings,
    session_pairs,
    velocities,
)

PACES = (0.88, 1.0, 1.13)  # a slower and a faster copy of a person count as two more people
MARGIN = 0.1
SHARPNESS = 14.0
SKEW = 0.025  # of the calibration
SHRINKAGE = 2.0  # of the discriminant, in mean variances within a person
LEVELLING = 0.25  # turns down its strongest directions, which strangers share too easily
RIDGE = 1.0  # of the coarse member's regression, in mean squared lengths
CHECKPOINT_STEPS = 750  # seldom, since fitting those two is slow
MOST_WINDOWS = 5000  # that those two are fitted to


@dataclass(frozen=True)
class View:
    """How one member sees the recordings."""

    crop: int  # samples; shorter than the window in use is harder to learn from, and cheaper
    plant: float  # the strength of the plants
    noise_deg_s: float  # the most that is added at the full rate
    thinned: float  # the share of crops that a slower tracker records
    rates_hz: tuple[float, ...] = (120.0, 200.0, 250.0, 500.0, 1000.0)
    noise_deg: float = 0.06  # the most that such a tracker has


VIEWS = (View(2048, 1.0, 10.0, 0.12), View(2048, 1.0, 16.0, 0.12), View(2048, 0.3, 6.0, 0.12))
COARSE_VIEW = View(4096, 0.6, 0.0, 1.0, (56.0, 60.0, 60.0, 60.0, 60.0, 72.0, 90.0, 120.0), 0.22)


class Classifier(nn.Module):
    """The embedder, and for each member a direction for each person and each part of a plant."""

    def __init__(self, people: int) -> None:
        super().__init__()
        self.embedder = Embedder()
        self.people = nn.Parameter(0.1 * torch.randn(len(VIEWS) + 1, people, MEMBER_SIZE))
        self.plants = nn.Parameter(torch.zeros(len(VIEWS) + 1, prod(PLANT_SHAPE), MEMBER_SIZE))

    def forward(self, member: int, velocity_deg_s: Tensor, person: Tensor, plant: Tensor) -> Tensor:
        """Additive-margin softmax over the people, and softmax over the batch's plants."""
        with quick_precision(person.device):
            found = [*self.embedder.members, self.embedder.coarse_member][member](velocity_deg_s)
        people, plants = self.people[member], plant.flatten(1) @ self.plants[member]
        by_person = (functional.normalize(plants[:, None] + people, dim=2) @ found[..., None])[
            ..., 0
        ]
        by_plant = functional.normalize(people[person, None] + plants, dim=2) @ found[..., None]
        margin = MARGIN * functional.one_hot(person, len(people))
        own = torch.arange(len(person), device=person.device)
        naming = functional.cross_entropy(SHARPNESS * (by_person - margin), person)
        return naming + functional.cross_entropy(SHARPNESS * by_plant[..., 0], own) / 2


def train(run: Run) -> None:
    recorded = velocities(list_recordings(run.data, "train", READERS))
    validation = velocities(list_recordings(run.data, "val", READERS))
    copies: dict[tuple[str, float], list[Array]] = defaultdict(list)
    for recording, velocity in recorded.items():
        for pace in PACES:
            copies[recording.person, pace].append(at_pace(velocity, pace).astype(np.float32))
    people = list(copies.values())
    torch.manual_seed(run.seed)
    network = Classifier(len(people)).to(run.device)

    def loss_of(random: np.random.Generator, size: int) -> Tensor:
        batches = (_batch(people, view, size, random) for view in (*VIEWS, COARSE_VIEW))
        losses = [
            network(member, *(part.to(run.device) for part in batch))
            for member, batch in enumerate(batches)
        ]
        return torch.stack(losses).mean()

    def review(average: Classifier) -> str:
        embedder = copy.deepcopy(average.embedder)
        stride = sum(map(len, recorded.values())) // (WINDOW * MOST_WINDOWS) + 1
        with torch.inference_mode(), quick_precision(run.device):
            windows = {each: windows_of(v)[::stride].to(run.device) for each, v in recorded.items()}
            _fit_coarse_regression(embedder, windows, _fit_discriminant(embedder, windows))
        run.save_weights(embedder, "embedder")
        pairs = [(validation[a], validation[b]) for a, b in session_pairs(validation)]
        if len(pairs) < 2:
            return "no equal error rate, which takes two validation people with two recordings"
        random = np.random.default_rng(0)
        coarse = [(at_rate(first, 60, 0.15, random), second) for first, second in pairs]
        rates = (equal_error_rate(embedder, each) for each in (pairs, coarse))
        return "validation equal error rate {:.1%}, and {:.1%} from a noisy 60 Hz".format(*rates)

    fit(
        network, loss_of, review, run,
        name="embedder", batch=64, learning_rate=5e-3, weight_decay=0.05,
        checkpoint_steps=CHECKPOINT_STEPS,
    )  # fmt: skip


def equal_error_rate(embedder: nn.Module, pairs: Sequence[tuple[Array, Array]]) -> float:
    """Over all pairs of a five-second window of anyone's first recording and of anyone's second."""

    def windows(side: int) -> tuple[Array, Array]:
        found = [embed_windows(embedder, pair[side]) for pair in pairs]
        return np.concatenate(found), np.repeat(np.arange(len(found)), [len(f) for f in found])

    (first, first_people), (second, second_people) = windows(0), windows(1)
    order = np.argsort((first @ second.T).ravel())
    same = (first_people[:, None] == second_people).ravel()[order]
    rejected, accepted = np.cumsum(same) / same.sum(), 1 - np.cumsum(~same) / (~same).sum()
    return float(np.maximum(rejected, accepted).min())


def _batch(
    people: list[list[Array]], view: View, size: int, random: np.random.Generator
) -> tuple[Tensor, Tensor, Tensor]:
    """Crops as (size, 2, samples), with their people and plants."""
    labels, crops = random.integers(len(people), size=size), []
    for label in labels:
        velocity = people[label][random.integers(len(people[label]))]
        start = random.integers(max(len(velocity) - view.crop, 1))
        crops.append(velocity[start : start + view.crop].T)
    plants = view.plant * torch.from_numpy(random.standard_normal((size, *PLANT_SHAPE), np.float32))
    skews = torch.eye(2) + SKEW * torch.from_numpy(random.standard_normal((size, 2, 2), np.float32))
    velocity_deg_s = through_plant(skews @ torch.from_numpy(np.stack(crops)), plants)
    if view.noise_deg_s:
        noise = tracker_noise(size * view.crop, random).reshape(size, -1, 2).transpose(0, 2, 1)
        velocity_deg_s += torch.from_numpy(
            noise * view.noise_deg_s * random.random((size, 1, 1)) ** 2
        )
    thinned = round(view.thinned * size)
    velocity_deg_s[:thinned] = _thin(velocity_deg_s[:thinned], view, random)
    return velocity_deg_s, torch.from_numpy(labels), plants


def _thin(velocity_deg_s: Tensor, view: View, random: np.random.Generator) -> Tensor:
    noise_deg = view.noise_deg * random.random((len(velocity_deg_s), 1)) ** 2
    by_time = velocity_deg_s.permute(2, 0, 1).cpu().numpy()
    thinned = at_rate(by_time, random.choice(view.rates_hz), noise_deg, random)
    return torch.from_numpy(thinned).permute(1, 2, 0).to(velocity_deg_s)


def _fit_discriminant(embedder: Embedder, windows: dict[Session, Tensor]) -> Array:
    """The directions in which people differ most, for how much each one's windows do.

    Returns each recording's embedding.
    """
    found = {each: embedder.member_embeddings(own).cpu().numpy() for each, own in windows.items()}
    by_person = defaultdict(list)
    for recording, embeddings in found.items():
        by_person[recording.person].append(embeddings)
    people = [np.concatenate(parts, dtype=np.float64) for parts in by_person.values()]
    means = np.array([person.mean(axis=0) for person in people])
    within = np.cov(np.concatenate([person - person.mean(axis=0) for person in people]).T)
    within += (SHRINKAGE * within.diagonal().mean() + 1e-9) * np.eye(len(within))
    strengths, directions = eigh(np.cov(means.T), within)
    directions = (directions / (1 + strengths) ** LEVELLING)[:, -EMBEDDING_SIZE:]
    centre = means.mean(axis=0)
    _set(embedder.discriminant, directions, -centre @ directions)
    return np.array([mean_embedding((each - centre) @ directions) for each in found.values()])


def _fit_coarse_regression(
    embedder: Embedder, windows: dict[Session, Tensor], embeddings: Array
) -> None:
    """From what the coarse member makes of a thinned recording, to that recording's embedding."""
    random = np.random.default_rng(0)
    thinned = (_thin(own, COARSE_VIEW, random) for own in windows.values())
    seen = torch.stack([embedder.coarse_member(each).mean(dim=0) for each in thinned]).cpu().numpy()
    apart = (seen - seen.mean(axis=0)).astype(np.float64)
    ridge = RIDGE * np.square(apart).sum(axis=1).mean() + 1e-9
    slopes = np.linalg.solve(apart.T @ apart + ridge * np.eye(MEMBER_SIZE), apart.T @ embeddings)
    _set(embedder.coarse_regression, slopes, embeddings.mean(axis=0) - seen.mean(axis=0) @ slopes)


def _set(layer: nn.Linear, slopes: Array, offset: Array) -> None:
    layer.weight.copy_(torch.from_numpy(slopes.T))
    layer.bias.copy_(torch.from_numpy(offset))
