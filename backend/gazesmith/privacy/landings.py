"""Where a persona's saccades land, while it scans what someone attended to.

How far each saccade would like to go is drawn with no regard to the recording. A beam search grants
most of those wishes, while the persona's last second or so of looking keeps adding up to the same
heat map as the attention's.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gazesmith.gaze.track import Array
from gazesmith.privacy.attention import SLOT_S
from gazesmith.privacy.scan_habits import ScanHabits

Places = NDArray[np.complex128]  # x + iy, in degrees

BEAM, TARGETS, REMEMBERED = 12, 14, 10
MEMORY_S = 1.5  # in which a look that is owed, or too many, fades
REACH_S = 0.45  # a landing is on something that was attended this near in time
LINE_S = 1.2  # what is attended this near in time shows where a line of text ends
BLUR_DEG, STRAY_DEG = 2.4, 4.0
SMALLEST_STEP_DEG = 0.4
CATCHING_UP = 0.15  # what each step back that is owed adds to the odds of one
# Costs, beside the heat maps' squared difference. Chosen on training and validation readers.
STRAYING, WISH_READING, WISH_VIEWING = 0.3, 0.13, 0.02


@dataclass(frozen=True)
class Scan:
    """One persona over one recording's attention, which has a row for each of `slot_s`."""

    slot_s: Array
    places: Places
    reading: Array
    habits: ScanHabits
    random: np.random.Generator

    def landings(self, edges_s: Array, last: complex) -> Places:
        """One for each fixation between `edges_s`. The eyes come from `last`."""
        paths, costs, choices = np.full((1, 1), last), np.zeros(1), []
        backs_owed = np.zeros(1)  # so that a quick reader's many sweeps leave fewer regressions
        known_s = np.append(edges_s[0], edges_s)  # `last` is a fixation of no length
        for number in range(len(edges_s) - 1):
            start_s, stop_s = edges_s[number : number + 2]
            reach_s = (start_s + stop_s) / 2 + np.array([-REACH_S, REACH_S])
            near = self._slots(*reach_s.clip(edges_s[0], edges_s[-1]))
            onward = self.reading[(near.start + near.stop) // 2]
            wish_deg = self._wish_deg(backs_owed[0])
            options, unmet = self._options(paths[:, -1], self.places[near], onward, wish_deg)

            past_s = known_s[number + 1 - paths.shape[1] : number + 3]
            totals = costs[:, None] + self._mismatch(paths, options, past_s)
            totals += STRAYING * self._straying(options, start_s, stop_s) + unmet
            best = np.argsort(totals, axis=None)[:BEAM]
            parents, chosen, costs = best // options.shape[1], options.flat[best], totals.flat[best]

            went_back = onward * (chosen - paths[parents, -1]).real < 0
            due = abs(onward) * self.habits.backward
            backs_owed = (backs_owed[parents] + due - went_back).clip(-4, 4)
            paths = np.column_stack([paths[parents, 1 - REMEMBERED :], chosen])
            choices.append((parents, chosen))

        found, at = [], 0
        for parents, chosen in reversed(choices):
            found.append(chosen[at])
            at = parents[at]
        return np.array(found[::-1])

    def _slots(self, start_s: float, stop_s: float) -> slice:
        """Those whose middles lie in a span, and at least one."""
        start, stop = np.searchsorted(self.slot_s, (start_s, stop_s)).tolist()
        start = min(start, len(self.slot_s) - 1)
        return slice(start, max(stop, start + 1))

    def _wish_deg(self, backs_owed: float) -> float:
        """The size of the next step. A regression's is negative."""
        goes_back = self.random.random() < self.habits.backward / 3 + CATCHING_UP * backs_owed
        size_deg = -self.habits.regression_deg if goes_back else self.habits.forward_deg
        return size_deg * self.random.lognormal(0, self.habits.size_spread)

    def _options(
        self, here: Places, near: Places, onward: float, wish_deg: float
    ) -> tuple[Places, Array]:
        """Where each path could go next, and what each costs for not being the step wished for."""
        targets = np.resize(self.random.permutation(near), TARGETS)
        scatter = self.habits.scatter_deg * (self.random.standard_normal((TARGETS, 2)) @ (1, 1j))
        if not onward:
            options = np.tile(targets + scatter, (len(here), 1))
            steps = options - here[:, None]
            unmet = (np.log(np.abs(steps / (1.5 * wish_deg)) + 1e-9) ** 2).clip(max=1)
            return options, WISH_VIEWING * unmet + (np.abs(steps) < SMALLEST_STEP_DEG)

        # In text a landing may be anywhere along a line, but not between two.
        wish_deg *= onward
        targets = targets + 3 * scatter.real + 0.2j * scatter.imag
        wished = (here.real + wish_deg)[:, None] + 1j * targets.imag[: TARGETS // 2]
        options = np.hstack([wished, np.tile(targets, (len(here), 1))])
        steps = options - here[:, None]
        unmet = (np.abs(steps.real / wish_deg - 1) / 0.4).clip(max=1)
        unmet += (steps.real * wish_deg < 0) / 2 + np.abs(steps.imag).clip(max=1) / 2
        return options, WISH_READING * unmet + (np.abs(steps) < SMALLEST_STEP_DEG)

    def _straying(self, options: Places, start_s: float, stop_s: float) -> Array:
        """How far each is from what was attended just then, and beyond the ends of the line."""
        now = self.places[self._slots(start_s - SLOT_S, stop_s + SLOT_S)]
        line_deg = self.places[self._slots(start_s - LINE_S, stop_s + LINE_S)].real
        beyond_deg = options.real - options.real.clip(line_deg.min(), line_deg.max())
        return 1 - _overlap(options[..., None], now, STRAY_DEG).max(axis=-1) + beyond_deg**2

    def _mismatch(self, paths: Places, options: Places, edges_s: Array) -> Array:
        """The squared difference of the two heat maps, less a constant, for each path and option.

        `edges_s` are those of the paths' fixations, and then the end of the new one.
        """
        owed = self._slots(edges_s[0], edges_s[-1])
        between_s = self.slot_s[owed][1:] - SLOT_S / 2
        due = _remembered(np.concatenate([edges_s[:1], between_s, edges_s[-1:]]))
        own, new = np.split(_remembered(edges_s), [-1])
        marks = np.hstack([paths, np.tile(self.places[owed], (len(paths), 1))])[:, None]
        so_far = _overlap(paths[..., None], marks) @ np.append(own, -2 * due) @ own
        return so_far[:, None] + 2 * new * (
            _overlap(options[..., None], marks) @ np.append(own, -due)
        )


def _remembered(edges_s: Array) -> Array:
    """How much of each span between these times is still remembered at the last."""
    return MEMORY_S * np.diff(np.exp((edges_s - edges_s[-1]) / MEMORY_S))


def _overlap(one: Places, other: Places, blur_deg: float = BLUR_DEG) -> Array:
    apart = one - other
    return np.exp((apart.real**2 + apart.imag**2) / (-2 * blur_deg**2))
