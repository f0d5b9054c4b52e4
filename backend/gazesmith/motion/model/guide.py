"""What DiffEyeSyn is told of a person and a plan, and the terms in which it answers.

It makes only what is not expected: the command, less the template and the person's mean saccades.
That is in units of how far an eye may stray at that moment, which is the tracker's noise in a
fixation and a share of the speed in a saccade. So its errors are not magnified in a large one.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gazesmith.gaze.track import Array
from gazesmith.motion.model.embedder import EMBEDDING_SIZE, compress
from gazesmith.motion.model.signature import (
    FIXATION_SIZE,
    SHAPES_AT,
    noise_deg_s,
    shows_fixations,
    shows_saccades,
    signature_velocity,
)
from gazesmith.motion.model.template import Template

HABITS = 4  # speed, overshoot, drift and noise
PERSON_SIZE = EMBEDDING_SIZE + HABITS + SHAPES_AT
OPTIONAL_AT = [EMBEDDING_SIZE + HABITS, PERSON_SIZE - 1]  # one number of each part that may lack
PLAN_SIZE = 6

USUAL_NOISE_DEG_S = 6.0
LEAST_NOISE_DEG_S = 3.0
STRAY = 0.07  # of a saccade's speed
# A saccade may start a little before its template, and rings for some time after.
_LAGS = np.arange(-63, 64)
_SMEAR = np.exp(-np.abs(_LAGS) / np.where(_LAGS < 0, 3, 16))
KNEE = 2.0  # units; larger departures are compressed by asinh
MOST = 10.0  # of the compressed signal


class Condition(NamedTuple):
    """A person. The embedding stands in for the parts that their tracker could not show."""

    embedding: Array
    habit_scores: Array
    signature: Array
    has_saccades: bool
    has_fixations: bool

    @classmethod
    def of(cls, embedding: Array, habit_scores: Array, signature: Array) -> "Condition":
        shown = shows_saccades(signature), shows_fixations(signature)
        return cls(embedding, habit_scores, signature, *shown)

    @property
    def vector(self) -> Array:
        """PERSON_SIZE numbers, with NaN for what is unknown. Mean saccades enter with the plan."""
        saccades, fixations = self.has_saccades, self.has_fixations
        known = np.repeat(
            [True, saccades, fixations, saccades],
            [EMBEDDING_SIZE + 1, HABITS - 2, 1 + FIXATION_SIZE, SHAPES_AT - FIXATION_SIZE],
        )
        told = np.concatenate([self.embedding, self.habit_scores, self.signature[:SHAPES_AT]])
        return np.where(known, told, np.nan)


class Guide(NamedTuple):
    """One person on one template. Signals are (..., samples, channels)."""

    person: Tensor
    plan: Tensor
    expected_deg_s: Tensor
    unit_deg_s: Tensor

    @classmethod
    def of(cls, condition: Condition, template: Template) -> "Guide":
        length, noise = len(template.velocity_deg_s), np.full(2, USUAL_NOISE_DEG_S)
        own_deg_s = np.zeros((length, 2))
        if condition.has_saccades:
            saccades = template.middle, template.step_deg
            own_deg_s = signature_velocity(condition.signature, *saccades, length)
        if condition.has_fixations:
            noise = noise_deg_s(condition.signature).clip(min=LEAST_NOISE_DEG_S)
        speed_deg_s = np.sqrt(np.square(template.velocity_deg_s) @ np.ones(2))
        speeds_deg_s = [speed_deg_s, np.convolve(speed_deg_s, _SMEAR / _SMEAR.sum(), "same")]
        parts = condition.vector, template.velocity_deg_s, own_deg_s, noise, *speeds_deg_s
        person, usual, own, floor, speed, smeared = (torch.from_numpy(x).float() for x in parts)
        unit = torch.hypot(floor, STRAY * smeared[:, None])
        plan = torch.column_stack([usual / 20, speed / 20, smeared / 20, own / unit])
        return cls(person, compress(plan), usual + own, unit)

    def encode(self, command_deg_s: Tensor) -> Tensor:
        return KNEE * compress((command_deg_s - self.expected_deg_s) / (KNEE * self.unit_deg_s))

    def decode(self, signal: Tensor) -> Tensor:
        """The command, in °/s."""
        grown = torch.exp(signal.clamp(-MOST, MOST) / KNEE)  # far quicker than sinh
        return self.expected_deg_s + KNEE * self.unit_deg_s * (grown - 1 / grown) / 2
