"""Grouping pieces of speech by speaker, when even their number may be unknown.

Each speaker has a mean, drawn from a normal distribution, and a piece is a noisy measurement of
it. With the means integrated out, any two groupings can be compared, whatever their sizes.
"""

from dataclasses import dataclass

import numpy as np

from gazesmith.gaze.track import Array, Indices

# The log odds that a further voice must win by: in any case, and for each piece, since one voice's
# two manners also stand apart if there is enough of them. A dialogue seldom lacks a second voice.
SECOND_VOICE_COST, FURTHER_VOICE_COST = (3.0, 1.5), (10.0, 10.0)
ENOUGH_PIECES = 8  # more of a group is no more proof, or a longer scene would have more voices
MINOR_SHARE = 0.7  # of an even share: a smaller group is ever more likely someone's laugh or shout
_FIRST_GROUPS = 12
_SWEEPS = 2


@dataclass(frozen=True)
class Evidence:
    values: Array  # (pieces, measures)
    precisions: Array  # (pieces, measures): one over the variance about the speaker's mean
    spreads: Array  # (measures,): the variance of the speakers' means

    def sums(self) -> Array:
        """(pieces, 2, measures). A group's are the sum of its pieces'."""
        centred = self.values - np.average(self.values, axis=0, weights=self.precisions)
        return np.stack([self.precisions, self.precisions * centred], axis=1)

    def gain(self, first: Array, second: Array) -> Array:
        """The log odds that two groups, given by their sums, are one speaker."""
        return self._fit(first + second) - self._fit(first) - self._fit(second)

    def _fit(self, sums: Array) -> Array:
        shrink = 1 + self.spreads * sums[..., 0, :]
        return (self.spreads * sums[..., 1, :] ** 2 / shrink - np.log(shrink)).sum(axis=-1) / 2


def group(evidence: Evidence, affinity: Array, count: int | None, most: int) -> Indices:
    """Each piece's speaker, numbered as they first come. `affinity` adds to a pair's log odds.

    There are `count` speakers if there are pieces enough, or else as many as stand apart.
    """
    labels = _merged(evidence, affinity, _FIRST_GROUPS)
    while (found := labels.max() + 1) > (count or 1):
        if count is None and found <= most:
            gains = _gains_of_doubt(evidence, affinity, labels)
            if gains.max() < 0:
                break
        else:
            gains = _gains(evidence, *_pooled(evidence, affinity, labels))
        kept, gone = np.unravel_index(gains.argmax(), gains.shape)
        labels = np.unique(np.where(labels == gone, kept, labels), return_inverse=True)[1]
        labels = _settled(evidence, affinity, labels)
    return np.argsort(np.argsort(np.unique(labels, return_index=True)[1]))[labels]


def _gains_of_doubt(evidence: Evidence, affinity: Array, labels: Indices) -> Array:
    """For each two groups: above 0 unless they have proved to be two voices."""
    sums, between = _pooled(evidence, affinity, labels)
    sizes = np.bincount(labels).clip(max=ENOUGH_PIECES)
    counted = sizes / np.bincount(labels)
    between *= np.sqrt(np.outer(counted, counted))
    fixed, each = SECOND_VOICE_COST if len(sizes) == 2 else FURTHER_VOICE_COST
    cost = fixed + each / (1 / sizes + 1 / sizes[:, None])
    if len(sizes) > 2:
        shares = np.bincount(labels) / np.bincount(labels).mean()
        cost /= np.minimum.outer(shares, shares).clip(max=MINOR_SHARE) / MINOR_SHARE
    return _gains(evidence, sums * counted[:, None, None], between) + cost


def _merged(evidence: Evidence, affinity: Array, count: int) -> Indices:
    """Join the likeliest two groups, again and again, until `count` are left."""
    labels, sums, between = np.arange(len(affinity)), evidence.sums(), affinity.copy()
    gains = _gains(evidence, sums, between)
    for _ in range(len(sums) - count):
        kept, gone = np.unravel_index(gains.argmax(), gains.shape)
        labels[labels == gone] = kept
        sums[kept] += sums[gone]
        between[kept] = between[:, kept] = between[kept] + between[gone]
        gains[gone] = gains[:, gone] = -np.inf
        live = np.isfinite(gains[kept])
        gains[kept, live] = evidence.gain(sums[kept], sums[live]) + between[kept, live]
        gains[:, kept] = gains[kept]
    return np.unique(labels, return_inverse=True)[1]


def _pooled(evidence: Evidence, affinity: Array, labels: Indices) -> tuple[Array, Array]:
    """Each group's sums, and the affinity between groups."""
    members = np.eye(labels.max() + 1)[:, labels]
    return np.tensordot(members, evidence.sums(), 1), members @ affinity @ members.T


def _gains(evidence: Evidence, sums: Array, between: Array) -> Array:
    gains = np.array([evidence.gain(each, sums) for each in sums]) + between
    np.fill_diagonal(gains, -np.inf)
    return gains


def _settled(evidence: Evidence, affinity: Array, labels: Indices) -> Indices:
    """Move each piece to the group that now suits it best. None is left empty."""
    pieces, labels = evidence.sums(), labels.copy()
    sums, _ = _pooled(evidence, affinity, labels)
    for _ in range(_SWEEPS):
        for piece, own in enumerate(pieces):
            if (labels == labels[piece]).sum() > 1:
                sums[labels[piece]] -= own
                pull = np.bincount(labels, affinity[piece])
                labels[piece] = (evidence.gain(own, sums) + pull).argmax()
                sums[labels[piece]] += own
    return labels
