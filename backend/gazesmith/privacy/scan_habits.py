"""How a persona scans: the timing, sizes and regressions that a profile does not hold.

Their typical values and spreads are set so that personas read about as the training readers do.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gazesmith.motion.chance import Chance
from gazesmith.motion.profile.habits import Habits

DAILY = 0.4  # the share of a habit's variance that is drawn anew for each recording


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
        """They vary a little by the day, which also covers for one seed given to everybody."""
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
