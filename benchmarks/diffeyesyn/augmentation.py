"""Whether made movement helps a small recognizer that has one real minute of each person."""

import numpy as np
import torch
from scipy.signal import resample_poly
from torch import nn
from torch.nn import functional

from gazesmith.gaze.track import Array

from .material import CLIP
from .metrics import Lineup
from .network_judge import FRAMES_IN_A_SET, NetworkJudge, Recipe, frames
from .trials import Clips

RECIPE = Recipe(width=64, depth=1, steps=200, seed=0)
BATCH = 48
SEEDS = 3


def ordinary(real: Clips, copies: int) -> Clips:
    """Clips of each recording that are turned, scaled, stretched and given noise."""
    random = np.random.default_rng(0)

    def varied(velocity: Array) -> Array:
        start = random.integers(max(len(velocity) - CLIP, 1))
        stretched = resample_poly(velocity[start:][:CLIP], random.integers(48, 53), 50, axis=0)
        turned = stretched @ (1, 1j) * np.exp(random.normal(0, 0.05) + 1j * random.normal(0, 0.05))
        noise_deg_s = np.diff(random.normal(0, random.uniform(0, 3), (len(turned) + 1, 2)), axis=0)
        return np.column_stack([turned.real, turned.imag]) + noise_deg_s

    made = [varied(velocity) for velocity in real.velocities for _ in range(copies)]
    return Clips("Ordinary augmentation", made, np.repeat(real.people, copies))


def recognize(real: Clips, added: list[Clips], probes: Clips) -> list[Lineup]:
    """For each seed, train from scratch for the same steps. Half of each batch is `added`."""
    kinds = [
        (clips.people, [frames(each) for each in clips.velocities]) for clips in (real, *added)
    ]
    asked = [frames(window)[None] for window in probes.windows.velocities]
    sample, lineups = torch.cat(kinds[0][1]), []
    for seed in range(SEEDS):
        torch.manual_seed(seed)
        random, body = np.random.default_rng(seed), NetworkJudge(RECIPE)
        body.centre[:], body.spread[:] = sample.mean(dim=0), sample.std(dim=0)
        network = nn.Sequential(body, nn.Linear(body.last[-1].out_features, len(real.people)))
        optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, RECIPE.steps)
        for _ in range(RECIPE.steps):
            sets, labels = [], []
            for row in range(BATCH):
                people, clips = kinds[1 + row // 2 % len(added) if added and row % 2 else 0]
                at = random.integers(len(clips))
                sets.append(clips[at][random.integers(len(clips[at]), size=FRAMES_IN_A_SET)])
                labels.append(people[at])
            optimizer.zero_grad()
            functional.cross_entropy(
                10 * network(torch.stack(sets)), torch.tensor(labels)
            ).backward()
            optimizer.step()
            schedule.step()
        network.eval()
        with torch.inference_mode():
            scores = torch.cat([network(each) for each in asked]).numpy()
        lineups.append(Lineup(scores, probes.windows.people))
    return lineups
