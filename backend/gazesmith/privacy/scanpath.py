"""A persona's own fixations over someone's attention.

When the persona's saccades come, and how far each would like to go, is drawn with no regard to the
recording. A beam search then chooses the landings that grant most of those wishes while the
persona's last second or so of looking keeps adding up to the same heat map as the attention's.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import PchipInterpolator

from gazesmith.gaze.track import Array
from gazesmith.motion.chance import Chance
from gazesmith.motion.profile.habits import Habits
from gazesmith.privacy.attention import SLOT_S, Attention

Places = NDArray[np.complex128]  # x + iy, in degrees

LINE_STEP_S = 0.016  # the finest at which an eye line is read
SHORTEST_S = 0.11  # from one saccade to the next
VIEWING = 1.1  # how much longer a fixation is on a picture than on text
EDGE_JITTER_S = 0.04
SMALLEST_STEP_DEG = 0.4
DAILY = 0.4  # the share of a habit's variance that is drawn anew for each recording
CATCHING_UP = 0.15  # what each step back that is owed adds to the odds of one

BEAM, TARGETS, REMEMBERED = 12, 14, 10
MEMORY_S = 1.5  # in which a look that is owed, or too many, fades
REACH_S = 0.45  # a landing is on something that was attended this near in time
BLUR_DEG = 2.4
STRAY_DEG = 4.0
LINE_S = 1.2  # what is attended this near in time shows where a line of text ends
EAGER_S = 0.05  # the search pays for looks that are owed, which would leave it late
# Costs, beside that of the heat maps' squared difference. Chosen on training and validation readers.
STRAYING, WISH_READING, WISH_VIEWING = 0.3, 0.13, 0.02


@dataclass(frozen=True)
class ScanHabits:
    """How a persona scans."""

    interval_s: float  # the mean, between saccades in text
    interval_spread: float  # of its logarithm
    forward_deg: float  # the median
    size_spread: float
    backward: float  # the share of steps in text that go back, return sweeps included
    regression_deg: float
    scatter_deg: float  # of landings
    lag_s: float  # behind the attention, or ahead of it

    @classmethod
    def of(cls, movement: Habits, seed: int, random: np.random.Generator) -> Self:
        """They vary a little by the day, which also hides what one seed for everybody would show."""
        chance = Chance(seed)

        def own(name: str, typical: float, spread: float) -> float:
            lasting = chance.normal(name, np.arange(1))[0]
            deviation = np.sqrt(1 - DAILY) * lasting + np.sqrt(DAILY) * random.normal()
            return float(typical * np.exp(spread * np.clip(deviation, -2, 2)))

        return cls(
            interval_s=own("interval", 58 / movement.dart_rate_per_min, 0.08),
            interval_spread=own("interval spread", 0.36, 0.18),
            forward_deg=own("forward", 2.6, 0.19),
            size_spread=own("size spread", 0.28, 0.25),
            backward=own("backward", 0.32, 0.17),
            regression_deg=own("regression", 1.8, 0.2),
            scatter_deg=own("scatter", 0.3, 0.2),
            lag_s=own("lag", 0.1, 0.3) - 0.1,
        )


def eye_line(attention: Attention, habits: ScanHabits, random: np.random.Generator) -> Array:
    """Where the persona aims, (n, 2), at each LINE_STEP_S from the recording's start."""
    slot_s = (np.arange(len(attention.place_deg)) + 0.5) * SLOT_S + habits.lag_s
    places = attention.place_deg @ np.array([1, 1j])
    glide = _glide(attention, slot_s)
    starts_s: list[float] = []
    aims: list[complex] = []  # less the glide so far
    last = complex(places[0])
    for start_s, stop_s, stay in _stretches(attention, habits, random):
        if stay is None:
            edges_s = _saccade_times_s(attention, habits, random, start_s, stop_s)
            found = _landings(attention, places, slot_s - EAGER_S, edges_s, last, habits, random)
            starts_s += edges_s[:-1].tolist()
            aims += (found - glide((edges_s[1:] + edges_s[:-1]) / 2) @ (1, 1j)).tolist()
        else:
            miss = complex(*random.normal(0, habits.scatter_deg / 3, 2))
            starts_s.append(start_s)
            aims.append(places[stay] + miss - glide(slot_s[stay]) @ (1, 1j))
        last = aims[-1] + glide(stop_s) @ (1, 1j)

    # A step between two samples shows in both, so that saccades keep no beat of the line's.
    time_s = np.arange(int(len(slot_s) * SLOT_S / LINE_STEP_S) + 2) * LINE_STEP_S
    ramps_s = np.add.outer(starts_s, (-LINE_STEP_S / 2, LINE_STEP_S / 2)).ravel()[1:]
    line = np.interp(time_s, ramps_s, np.repeat(aims, 2)[:-1])
    return np.column_stack([line.real, line.imag]) + glide(time_s)


def _glide(attention: Attention, slot_s: Array) -> PchipInterpolator:
    """How far pursuit has carried the eyes by any time."""
    steps_deg = np.zeros_like(attention.place_deg)
    for start, stop in attention.stays:
        steps_deg[start + 1 : stop] = np.diff(attention.place_deg[start:stop], axis=0)
    so_far_deg = np.pad(steps_deg.cumsum(axis=0), ((1, 1), (0, 0)), "edge")
    return PchipInterpolator([slot_s[0] - 1, *slot_s, slot_s[-1] + 1], so_far_deg)


def _stretches(
    attention: Attention, habits: ScanHabits, random: np.random.Generator
) -> list[tuple[float, float, int | None]]:
    """From when until when, and a stay's first slot, or None for scanning."""
    count = len(attention.place_deg)
    firsts, stops = (set(column) for column in attention.stays.T.tolist())
    # A single slot between two stays is the saccade itself.
    edges = sorted({0, count} | firsts | {stop for stop in stops if stop + 1 not in firsts})
    jitter_s = random.uniform(-EDGE_JITTER_S, EDGE_JITTER_S, len(edges))
    edges_s = (np.array(edges) * SLOT_S + habits.lag_s + jitter_s).tolist()
    return [
        (start_s, stop_s, first if first in firsts else None)
        for first, (start_s, stop_s) in zip(edges, pairwise(edges_s), strict=False)
    ]


def _saccade_times_s(
    attention: Attention,
    habits: ScanHabits,
    random: np.random.Generator,
    start_s: float,
    stop_s: float,
) -> Array:
    """With both ends. The intervals are the persona's, stretched a little to fit."""
    times_s, spread = [start_s], habits.interval_spread
    while len(times_s) < 2 or times_s[-1] < stop_s - habits.interval_s / 2:
        slot = min(max(int(times_s[-1] / SLOT_S), 0), len(attention.reading) - 1)
        mean_s = habits.interval_s * (1 if attention.reading[slot] else VIEWING)
        times_s.append(
            times_s[-1] + max(mean_s * random.lognormal(-(spread**2) / 2, spread), SHORTEST_S)
        )
    return np.interp(times_s, (start_s, times_s[-1]), (start_s, stop_s))


def _landings(
    attention: Attention,
    places: Places,
    slot_s: Array,
    edges_s: Array,
    last: complex,
    habits: ScanHabits,
    random: np.random.Generator,
) -> Places:
    """One for each fixation between `edges_s`. The eyes come from `last`."""
    paths, costs, choices = np.full((1, 1), last), np.zeros(1), []
    backs_owed = np.zeros(1)  # so that a quick reader's many sweeps leave fewer regressions
    known_s = np.append(edges_s[0], edges_s)  # `last` is a fixation of no length
    for number, (start_s, stop_s) in enumerate(pairwise(edges_s.tolist())):
        middle_s = (start_s + stop_s) / 2
        near = _slots(
            slot_s, max(middle_s - REACH_S, edges_s[0]), min(middle_s + REACH_S, edges_s[-1])
        )
        onward = attention.reading[(near.start + near.stop) // 2]
        goes_back = random.random() < habits.backward / 3 + CATCHING_UP * backs_owed[0]
        size_deg = habits.regression_deg if goes_back else habits.forward_deg
        wish_deg = size_deg * random.lognormal(0, habits.size_spread) * (-1 if goes_back else 1)
        options, wish_costs = _options(paths[:, -1], places[near], onward, wish_deg, habits, random)
        around_deg = places[_slots(slot_s, start_s - LINE_S, stop_s + LINE_S)].real
        beyond_deg = np.abs(options.real - options.real.clip(around_deg.min(), around_deg.max()))

        past_s = known_s[number + 1 - paths.shape[1] : number + 3]
        owed = _slots(slot_s, max(past_s[0], edges_s[0]), stop_s)
        slot_edges_s = np.append(slot_s[owed], slot_s[owed.stop - 1] + SLOT_S) - SLOT_S / 2
        slot_edges_s[[0, -1]] = past_s[0], stop_s
        mismatch = _mismatch(paths, options, _weights(past_s), places[owed], _weights(slot_edges_s))
        now = places[_slots(slot_s, start_s - SLOT_S, stop_s + SLOT_S)]
        astray = 1 - _overlap(options[..., None], now, STRAY_DEG).max(axis=-1)
        totals = costs[:, None] + mismatch + STRAYING * (astray + beyond_deg**2) + wish_costs

        best = np.argsort(totals, axis=None)[:BEAM]
        parents, chosen, costs = best // options.shape[1], options.flat[best], totals.flat[best]
        went_back = onward * (chosen - paths[parents, -1]).real < 0
        backs_owed = (backs_owed[parents] + abs(onward) * habits.backward - went_back).clip(-4, 4)
        paths = np.column_stack([paths[parents, 1 - REMEMBERED :], chosen])
        choices.append((parents, chosen))

    found, at = [], 0
    for parents, chosen in reversed(choices):
        found.append(chosen[at])
        at = parents[at]
    return np.array(found[::-1])


def _slots(slot_s: Array, start_s: float, stop_s: float) -> slice:
    """Those whose middles lie in a span, and at least one."""
    start, stop = np.searchsorted(slot_s, (start_s, stop_s)).tolist()
    start = min(start, len(slot_s) - 1)
    return slice(start, max(stop, start + 1))


def _options(
    here: Places,
    near: Places,
    onward: float,
    wish_deg: float,
    habits: ScanHabits,
    random: np.random.Generator,
) -> tuple[Places, Array]:
    """Where each path could go next, and what each costs for not being the step wished for."""
    targets = np.resize(random.permutation(near), TARGETS)
    scatter = habits.scatter_deg * (random.standard_normal((TARGETS, 2)) @ (1, 1j))
    if not onward:
        options = np.tile(targets + scatter, (len(here), 1))
        steps = options - here[:, None]
        unmet = np.log(np.abs(steps / (1.5 * wish_deg)) + 1e-9) ** 2
        return options, WISH_VIEWING * unmet.clip(max=1) + (np.abs(steps) < SMALLEST_STEP_DEG)

    # In text a landing may be anywhere along a line, but not between two.
    wish_deg *= onward
    targets = targets + 3 * scatter.real + 0.2j * scatter.imag
    wished = (here.real + wish_deg)[:, None] + 1j * targets.imag[: TARGETS // 2]
    options = np.hstack([wished, np.tile(targets, (len(here), 1))])
    steps = options - here[:, None]
    unmet = (np.abs(steps.real / wish_deg - 1) / 0.4).clip(max=1) + (steps.real * wish_deg < 0) / 2
    off_line = np.abs(steps.imag).clip(max=1) / 2
    return options, WISH_READING * (unmet + off_line) + (np.abs(steps) < SMALLEST_STEP_DEG)


def _weights(edges_s: Array) -> Array:
    """How much of each span between these times is still remembered at the last."""
    return MEMORY_S * np.diff(np.exp((edges_s - edges_s[-1]) / MEMORY_S))


def _overlap(one: Places, other: Places, blur_deg: float = BLUR_DEG) -> Array:
    apart = one - other
    return np.exp((apart.real**2 + apart.imag**2) / (-2 * blur_deg**2))


def _mismatch(paths: Places, options: Places, own: Array, attended: Places, due: Array) -> Array:
    """The squared difference of the two heat maps, less a constant, for each path and option.

    `own` weighs the paths' fixations and then the new one, and `due` the attended places.
    """
    marks = np.hstack([paths, np.tile(attended, (len(paths), 1))])
    weights = np.append(own[:-1], -due)
    so_far = _overlap(paths[..., None], marks[:, None]) @ np.append(own[:-1], -2 * due) @ own[:-1]
    return so_far[:, None] + 2 * own[-1] * _overlap(options[..., None], marks[:, None]) @ weights
