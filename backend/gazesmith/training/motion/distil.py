"""From DiffEyeSyn's teacher to a student that takes 2 steps for its 10.

The student's output is a finished sample, so further losses apply to exactly what users get. A
critic and the statistics of fixations restore what imitation averages away. The paper's identity
loss asks that one person's profile on another's plan still be that person.
"""

import copy
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gazesmith.core.weights import read_weights
from gazesmith.gaze.track import RATE_HZ
from gazesmith.motion.model.diffeyesyn import DiffEyeSyn, integrate
from gazesmith.motion.model.embedder import compress
from gazesmith.motion.model.guide import Guide
from gazesmith.motion.model.template import DECAY
from gazesmith.training.loop import Run, fit, quick_precision
from gazesmith.training.motion.batches import Batch, Example, choose, draw_batch
from gazesmith.training.motion.critic import Critic
from gazesmith.training.motion.fixations import fixation_loss

TEACHER = "diffeyesyn-teacher"
CROP, JUDGED_CROP = 1280, 2560
QUICK_TIMES = (0.0, 0.5, 1.0)
SHARE_OF_STEPS = 0.2  # of the teacher's
EMPHASIS = 1.5  # on saccades, which are a small part of the time
PLACE_WEIGHT = 1.0  # for each degree
FIXATION_WEIGHT = 1.5
CRITIC_WEIGHT = 0.5
IDENTITY_WEIGHT = 0.6
JUDGED_UNSIGNED = 0.55  # the share of its profiles that leave the identity to the network alone
PLACE_UNIT_DEG = 0.05
LEAK_SPAN = 512  # samples, by when the leak has left nothing


class Rivals(nn.Module):
    """One optimizer trains both: each loss reaches only its own network."""

    def __init__(self, teacher: DiffEyeSyn) -> None:
        super().__init__()
        self.student = copy.deepcopy(teacher).requires_grad_(True)
        self.student.flow_times = QUICK_TIMES
        self.critic = Critic()


def distil(
    run: Run,
    teacher: DiffEyeSyn,
    embedder: nn.Module,
    examples: list[Example],
    validation: list[Example],
) -> DiffEyeSyn:
    both = Rivals(teacher).to(run.device)
    identity_weight = IDENTITY_WEIGHT if run.identity_weight is None else run.identity_weight

    def loss_of(random: np.random.Generator, size: int) -> Tensor:
        chosen = choose(examples, size, random)
        batch = draw_batch(chosen, chosen, CROP, random, run.device)
        imitation, fixations, unreality, critics = _realism_losses(both, teacher, batch)
        loss = imitation + FIXATION_WEIGHT * fixations + CRITIC_WEIGHT * unreality + critics
        if identity_weight:
            swapped = _swapped(examples, max(size * 3 // 8, 1), random, run.device)
            loss = loss + identity_weight * _identity_loss(both.student, embedder, swapped)
        return loss

    def review(average: Rivals) -> str:
        random = np.random.default_rng(0)
        chosen = choose(validation, 64, random)
        batch = draw_batch(chosen, chosen, CROP, random, run.device)
        imitation, fixations, *_ = _realism_losses(average, teacher, batch)
        swapped = _swapped(validation, 32, random, run.device)
        identity = _identity_loss(average.student, embedder, swapped)
        line = "validation imitation {:.4f}, fixations {:.4f}, identity {:.3f}"
        return line.format(imitation, fixations, identity)

    # The checkpoint is named so that another teacher or weight starts another student.
    _, teacher_name = read_weights(run.output / f"{TEACHER}.checkpoint.safetensors")
    average = fit(
        both, loss_of, review, replace(run, steps=max(round(SHARE_OF_STEPS * run.steps), 1)),
        name=f"{teacher_name.replace('.checkpoint', '')}-student-{identity_weight:g}",
        batch=16, learning_rate=6e-4, weight_decay=0.0, momentum=0.5,
    )  # fmt: skip
    return average.student


def _realism_losses(both: Rivals, teacher: DiffEyeSyn, batch: Batch) -> tuple[Tensor, ...]:
    """How far the student is from its teacher and from real fixations, and the adversary's two."""
    guide, half = batch.guide, slice(len(batch.noise) // 2)
    made, real = _sample(both.student, guide, batch.noise), guide.encode(batch.command_deg_s)
    first = Guide(*(part[half] for part in guide))  # the teacher is slow, and half is enough
    wanted = _sample(teacher, first, batch.noise[half])
    imitation = ((made[half] - wanted).square() * (1 + EMPHASIS * batch.saccadic[half])).mean()
    apart_deg = _leaky_sum(first.decode(made[half]) - first.decode(wanted))
    imitation = imitation + PLACE_WEIGHT * apart_deg.abs().mean()
    made_deg_s, real_deg_s = (_velocity_deg_s(signal, batch) for signal in (made, real))
    fixations = fixation_loss(made_deg_s, real_deg_s, (batch.saccadic < 0.1) * batch.sound)

    def shown(signal: Tensor) -> Tensor:
        place_deg = _leaky_sum((guide.decode(signal) - batch.template_deg_s) * batch.sound)
        seen = [signal, compress(place_deg / PLACE_UNIT_DEG), guide.plan]
        return torch.cat(seen, dim=2) * batch.sound

    critic, told, made = both.critic, teacher.standard(guide.person), shown(made)
    with quick_precision(made.device):
        unreality, critics = (
            critic.makers_loss(made, told),
            critic.own_loss(shown(real), made, told),
        )
    return imitation, fixations, unreality, critics


def _swapped(
    examples: list[Example], size: int, random: np.random.Generator, device: torch.device
) -> Batch:
    """People on others' plans. The plans are real, as the embedder knows only reading."""
    plans = choose([example for example in examples if example.is_real], size, random)
    movers = choose(examples, size, random)
    return draw_batch(plans, movers, JUDGED_CROP, random, device, JUDGED_UNSIGNED)


def _identity_loss(student: DiffEyeSyn, embedder: nn.Module, batch: Batch) -> Tensor:
    velocity_deg_s = _velocity_deg_s(_sample(student, batch.guide, batch.noise), batch)
    with quick_precision(velocity_deg_s.device):
        embedding = embedder(velocity_deg_s.mT)
    return 1 - functional.cosine_similarity(embedding, batch.embedding).mean()


def _sample(network: DiffEyeSyn, guide: Guide, noise: Tensor) -> Tensor:
    def flow_at(state: Tensor, time: float) -> Tensor:
        return network(state, guide.plan, state.new_full((len(state),), time), guide.person)

    with quick_precision(noise.device):
        return integrate(flow_at, noise, network.flow_times)


def _velocity_deg_s(signal: Tensor, batch: Batch) -> Tensor:
    residual_deg = _leaky_sum(batch.guide.decode(signal) - batch.template_deg_s)
    moved_deg = torch.diff(residual_deg, dim=1, prepend=torch.zeros_like(residual_deg[:, :1]))
    return batch.template_deg_s + moved_deg * RATE_HZ


def _leaky_sum(velocity_deg_s: Tensor) -> Tensor:
    """In degrees: what `to_residual` does, in a form that has a gradient."""
    length, device = velocity_deg_s.shape[1], velocity_deg_s.device
    memory = torch.fft.rfft(DECAY ** torch.arange(LEAK_SPAN, device=device), length + LEAK_SPAN)
    spectrum = torch.fft.rfft(velocity_deg_s, length + LEAK_SPAN, dim=1) * memory[:, None]
    return torch.fft.irfft(spectrum, dim=1)[:, :length] / RATE_HZ
