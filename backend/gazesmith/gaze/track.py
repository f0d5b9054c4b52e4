"""Where someone looks, over time."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gazesmith.core.errors import GazesmithError
from gazesmith.gaze.events import GazeEvent

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.int64]

ORIGINS = ("measured", "derived", "invented")
RATE_HZ = 1000.0  # of the models, and of every array that has no times of its own


@dataclass(frozen=True, eq=False)
class GazeTrack:
    """Lines of sight in the head's frame.

    `time_s` is (N,) and rising, at any spacing. `gaze_deg` is (N, 2), in Fick order: x turns to the
    looker's own right, then y turns up. A lost sample is NaN. Further `columns` are each (N,), and
    named as in the gaze CSV. A generated track has `made_by`, which names its models. One that was
    read has its `file`, `source` for the format, and `notes` on anything mended or assumed.
    `origins` says of x_deg, y_deg and each column whether it was "measured" (as the input gave it),
    "derived" from other measurements, or "invented" by a model. `enrich` can add `events`.
    """

    time_s: Array
    gaze_deg: Array
    columns: dict[str, Array] = field(default_factory=dict, kw_only=True)
    made_by: dict[str, str] = field(default_factory=dict, kw_only=True)
    source: str = field(default="", kw_only=True)
    notes: tuple[str, ...] = field(default=(), kw_only=True)
    origins: dict[str, str] = field(default_factory=dict, kw_only=True)
    file: Path | None = field(default=None, kw_only=True)
    events: tuple[GazeEvent, ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        try:
            time_s = np.asarray(self.time_s, dtype=np.float64)
            gaze_deg = np.array(self.gaze_deg, dtype=np.float64, order="C")
        except (TypeError, ValueError) as error:
            raise GazesmithError(f"Times and angles must be numbers: {error}.") from error
        if time_s.ndim != 1 or gaze_deg.shape != (len(time_s), 2):
            raise GazesmithError(
                f"A track needs N times and N × 2 angles, not {time_s.shape} and {gaze_deg.shape}."
            )
        if (untimed := np.flatnonzero(~np.isfinite(time_s))).size:
            raise GazesmithError(
                f"The time of sample {untimed[0] + 1} is missing or not finite. Give each a time."
            )
        if (backward := np.flatnonzero(np.diff(time_s) <= 0)).size:
            before, after = time_s[backward[0] : backward[0] + 2]
            raise GazesmithError(
                f"Times must rise, but {after:g} s follows {before:g} s. "
                "Sort the samples and remove repeated times."
            )
        if np.isinf(gaze_deg).any():
            raise GazesmithError("An angle is infinite. Leave a lost sample empty (NaN).")
        gaze_deg[np.isnan(gaze_deg).any(axis=1)] = np.nan
        object.__setattr__(self, "time_s", time_s)
        object.__setattr__(self, "gaze_deg", gaze_deg)
        names = ("x_deg", "y_deg", *self.columns)
        origins = {name: self.origins.get(name, "measured") for name in names}
        object.__setattr__(self, "origins", origins)

    @property
    def seen(self) -> Mask:
        """Which samples are not lost."""
        return ~np.isnan(self.gaze_deg[:, 0])

    @cached_property
    def rate_hz(self) -> float:
        """The number of samples a second, pauses aside. Uneven steps would mislead a median."""
        step_s = np.diff(self.time_s)
        if not len(step_s):
            return 0.0
        return float(1 / step_s[step_s <= 2.5 * np.percentile(step_s, 75, method="lower")].mean())


def describe_origins(origins: dict[str, str]) -> str:
    """Such as "Measured: pupil_mm. Invented: x_deg, y_deg, blink."."""
    return " ".join(
        f"{origin.capitalize()}: {', '.join(names)}."
        for origin in ORIGINS
        if (names := [name for name, its in origins.items() if its == origin])
    )


def runs(mask: Mask) -> Indices:
    """The start and stop of each run of True, as (runs, 2)."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def samples_in(span_s: float, time_s: Array) -> int:
    """How many of the usual steps make up a span: at most as many as there are."""
    step_s = np.diff(time_s)
    return round(min(span_s / float(np.median(step_s)), len(step_s))) if len(step_s) else 0


def interpolate(at_s: Array, time_s: Array, values: Array) -> Array:
    """Linear interpolation along the first axis, holding the ends."""
    columns = values.reshape(len(values), -1).T
    result = np.stack([np.interp(at_s, time_s, column) for column in columns], axis=-1)
    return result.reshape(len(at_s), *values.shape[1:])
