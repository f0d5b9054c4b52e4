"""A config while it is being fitted, and the trial pictures that are made from it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gazesmith.dataset.config import Config, build_config, overlay
from gazesmith.dataset.items import Item, plan_item
from gazesmith.dataset.sections import Slippage, Span, Wear
from gazesmith_eye.anatomy import Side

Table = dict[str, Any]
NO_SLIPPAGE = Slippage(*[(0.0, 0.0, 0.0)] * 4)  # type: ignore[arg-type]
_DEVICE = "preset", "spectrum", "renderer", "camera", "left_camera", "lights", "sensor", "rim"


@dataclass(frozen=True)
class Draft:
    own: Table  # what the user gave, which always wins
    side: Side  # the eye that the samples show, once any others are mirrored
    fitted: Table = field(default_factory=dict)

    def with_fitted(self, **sections: Any) -> "Draft":
        return replace(self, fitted=overlay(self.fitted, sections))

    def gives(self, section: str, key: str) -> bool:
        return key in self.own.get(section, {})

    def said(self, key: str) -> str | None:
        """The user's choice among words, spelt as a config has it."""
        return getattr(build_config({key: self.own[key]}), key) if key in self.own else None

    @property
    def nasal(self) -> int:
        return 1 if self.side == "right" else -1

    @property
    def gives_lens(self) -> bool:
        return self.gives("camera", "focal_px") or self.gives("camera", "calibration")

    @property
    def turn_deg(self) -> float:
        """The roll that both eyes' pictures have, besides the camera's own."""
        return float(np.mean(self.config.camera.turn_deg))

    def given_roll_rad(self, nasal: int) -> float | None:
        """About how far the face is turned in the picture, if the user has said."""
        camera = self.config.camera
        if self.gives("camera", "roll_deg"):
            return float(np.radians(nasal * camera.roll_deg + self.turn_deg))
        is_one_turn = self.gives("camera", "turn_deg") and np.ptp(camera.turn_deg) == 0
        return float(np.radians(self.turn_deg)) if is_one_turn else None

    @property
    def config(self) -> Config:
        return build_config(overlay(self.fitted, self.own))

    def trial(self, people: int, zoom: float = 1.0) -> Config:
        """Open eyes, each in a session of its own. They stand for the samples, so of the user's
        settings they have only those of the device.
        """
        device = {key: value for key, value in self.own.items() if key in _DEVICE}
        config = replace(self, own=device).config
        lens, own = config.camera, config.intrinsics(self.side)
        width, height = (max(round(zoom * side), 16) for side in lens.size_px)
        scale = np.divide((width, height), lens.size_px)
        centre_px = own.principal_px and tuple(np.add(own.principal_px, 0.5) * scale - 0.5)
        lens = replace(
            lens,
            size_px=(width, height),
            focal_px=tuple(scale * (own.focal_px or lens.focal_px)),
            principal_px=centre_px,
            skew_px=zoom * own.skew_px,
            model=own.model,
            distortion=own.distortion,
            turn_deg=(float(np.mean(lens.turn_deg)),) * 2,
        )
        stills = replace(config.stills, per_session=1, blinking=0)
        return replace(
            config, people=people, eyes=self.side, stills=stills, camera=lens, left_camera=None,
            wear=Wear(),
        )  # fmt: skip


def trial_items(config: Config, count: int) -> list[Item]:
    """Each person's come together, since drawing one takes longer than their pictures do."""
    return [plan_item(config, index) for index in sorted(range(count), key=config.people.__rmod__)]


def deviation(values: Sequence[float] | Any) -> Any:
    """Along the first axis, and unmoved by a few frames that were measured wrongly."""
    low, high = np.percentile(values, (10, 90), axis=0)
    return (high - low) / 2.56


def beyond(real: Any, made: Any) -> Any:
    """The deviation that must be added to `made` to give `real`."""
    return np.sqrt(np.maximum(np.square(real) - np.square(made), 0))


def span_of(values: Sequence[float] | Any, least_half: float, limits: Span) -> list[float]:
    """An even span with the values' median, and about their spread."""
    low, middle, high = np.percentile(values, (10, 50, 90))
    half = max(min(0.62 * (high - low), 1.2 * (middle - low)), least_half)
    return rounded(np.clip([middle - half, middle + half], *limits))


def rounded(values: Any, digits: int = 3) -> Any:
    """To a few significant digits, so that the config reads well."""
    if np.ndim(values):
        return [rounded(value, digits) for value in values]
    return float(f"{round(float(values), 3):.{digits}g}") + 0.0
