"""The arithmetic of the tables. Nothing here knows what made the movement."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import jensenshannon

from gazesmith.gaze.saccades import speed_deg_s
from gazesmith.gaze.track import Array, Indices, Mask
from gazesmith.gaze.velocity import to_position

TOP_DEG_S = 1000.0
LOG_BINS_DEG_S = np.append(0, np.geomspace(0.5, TOP_DEG_S, 100))
PAPER_BINS_DEG_S = np.linspace(0, TOP_DEG_S, 501)
KINDS_DEG_S = {"fixations": (0, 100), "saccades": (300, np.inf), "all": (0, np.inf)}
RESAMPLES = 2000


def speed_counts(velocity: Array, bins_deg_s: Array) -> Array:
    """A histogram for each of KINDS_DEG_S, in shares of all the samples."""
    speed = speed_deg_s(to_position(velocity)).clip(max=TOP_DEG_S)
    kinds = (speed[(speed >= low) & (speed < high)] for low, high in KINDS_DEG_S.values())
    return np.array([np.histogram(kind, bins_deg_s)[0] for kind in kinds]) / len(speed)


def divergence(first: Array, second: Array) -> Array:
    """Jensen-Shannon divergence along the last axis, in bits x 100. NaN if either is empty."""
    with np.errstate(invalid="ignore"):
        return 100 * jensenshannon(first, second, base=2, axis=-1) ** 2


def equal_error_rate(scores: Array, same: Mask, weights: Array | None = None) -> Array:
    """One for each row of `weights`, which says how often each pair counts."""
    order = np.argsort(scores)
    same, weights = same[order], np.ones(len(same)) if weights is None else weights[..., order]
    rejected, passed = (np.cumsum(weights * kind, axis=-1) for kind in (same, ~same))
    return np.maximum(rejected / rejected[..., -1:], 1 - passed / passed[..., -1:]).min(axis=-1)


def redrawn(people: int, times: int = RESAMPLES) -> Indices:
    """How often each person comes up, in each of many draws with replacement."""
    return np.random.default_rng(0).multinomial(people, np.full(people, 1 / people), times)


def mean_over_people(values: Array, people: Indices) -> tuple[float, float, float]:
    """Everyone counts once. With the 95% interval from drawing the people again."""
    each = np.array([values[people == person].mean() for person in np.unique(people)])
    low, high = np.percentile(redrawn(len(each)) @ each / len(each), (2.5, 97.5))
    return each.mean(), low, high


@dataclass(frozen=True)
class Lineup:
    """Probes against a gallery that has one entry for each person."""

    scores: Array  # (probes, people)
    people: Indices  # whom each probe should be taken for

    @property
    def margin(self) -> Array:
        """The right person's score, less the best of the others'."""
        own = self.people[:, None] == np.arange(self.scores.shape[1])
        return self.scores[own] - np.where(own, -np.inf, self.scores).max(axis=1)

    @property
    def named(self) -> Mask:
        """A tie names nobody."""
        return self.margin > 0
