"""Training DiffEyeSyn: a teacher by flow matching, which `distil.py` then makes quick."""

import numpy as np
import torch
from torch import Tensor, nn

from gazesmith.motion.model.diffeyesyn import DiffEyeSyn
from gazesmith.motion.model.embedder import EMBEDDING_SIZE
from gazesmith.motion.model.trained import load_embedder, save_diffeyesyn
from gazesmith.training.loop import Run, fit, quick_precision
from gazesmith.training.motion.batches import Batch, Example, choose, draw_batch, prepare_examples
from gazesmith.training.motion.distil import CROP, EMPHASIS, TEACHER, distil

LEAST_SPREAD = 0.05


def train(run: Run) -> None:
    embedder, _ = load_embedder(run.output)
    embedder.to(run.device)
    examples, validation = (prepare_examples(run, split, embedder) for split in ("train", "val"))
    teacher = _train_teacher(run, examples, validation)
    student = distil(run, teacher, embedder, examples, validation)
    with run.saving("diffeyesyn.safetensors") as path:
        save_diffeyesyn(student, path)


def _train_teacher(run: Run, examples: list[Example], validation: list[Example]) -> DiffEyeSyn:
    torch.manual_seed(run.seed)
    network = DiffEyeSyn()
    whole = (each.whole._replace(has_saccades=True, has_fixations=True) for each in examples)
    people = torch.tensor(np.array([each.vector for each in whole]))
    spread = people.std(dim=0).clamp(min=LEAST_SPREAD)
    spread[:EMBEDDING_SIZE] = 1.5 / EMBEDDING_SIZE**0.5  # its weak directions should stay weak
    network.standard.mean.copy_(people.mean(dim=0))
    network.standard.spread.copy_(spread)
    network.to(run.device)

    def loss_on(
        net: nn.Module, pool: list[Example], random: np.random.Generator, size: int
    ) -> Tensor:
        chosen = choose(pool, size, random)
        time = random.permutation((np.arange(size) + random.random(size)) / size)
        batch = draw_batch(chosen, chosen, CROP, random, run.device)
        return _flow_loss(net, batch, torch.from_numpy(time).float().to(run.device))

    def review(average: nn.Module) -> str:
        loss = loss_on(average, validation, np.random.default_rng(0), 192)
        return f"validation flow loss {loss:.4f}"

    return fit(
        network, lambda random, size: loss_on(network, examples, random, size), review, run,
        name=TEACHER, batch=24, learning_rate=2.5e-3, weight_decay=0.02, checkpoint_steps=500,
    )  # fmt: skip


def _flow_loss(network: nn.Module, batch: Batch, time: Tensor) -> Tensor:
    clean = batch.guide.encode(batch.command_deg_s)
    noisy = torch.lerp(batch.noise, clean, time[:, None, None])
    with quick_precision(time.device):
        flow = network(noisy, batch.guide.plan, time, batch.guide.person)
    weights = (1 + EMPHASIS * batch.saccadic) * batch.sound
    return ((flow - (clean - batch.noise)).square() * weights).mean() / 2
