"""Lamps, and the light of the room."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gazesmith_eye.pose import Array
from gazesmith_eye.tracer import Light


@dataclass(frozen=True)
class Lighting:
    """Together they give 1 at the origin: `ambient` from all round, and the rest in equal parts."""

    lights: tuple[Light, ...]
    ambient: float

    @property
    def share(self) -> float:
        """Each light's."""
        return (1 - self.ambient) / max(len(self.lights), 1)

    @cached_property
    def table(self) -> Array:
        """A row for each light: x, y, z, radius, and its strength at 1 mm."""
        balls = np.reshape(
            [(*light.position_mm, light.radius_mm) for light in self.lights], (-1, 4)
        )
        return np.column_stack([balls, self.share * np.square(balls[:, :3]).sum(axis=1)])

    @cached_property
    def directions(self) -> Array:
        return self.table[:, :3] / np.linalg.norm(self.table[:, :3], axis=1, keepdims=True)

    @cached_property
    def main_direction(self) -> Array:
        """Toward the light as a whole. A room's comes from above."""
        total = self.share * self.directions.sum(axis=0) + self.ambient * np.array([0, 0.6, 0.6])
        return total / (np.linalg.norm(total) + 1e-9)
