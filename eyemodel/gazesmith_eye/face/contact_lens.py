"""The edge of a soft contact lens, on the white. `Anatomy.with_contact_lens` has its optics."""

import math
from dataclasses import dataclass

import numpy as np

from gazesmith_eye.face.visibility import Lighting, Visibility
from gazesmith_eye.fields import Field, bell, ramp
from gazesmith_eye.pose import eye_to_head
from gazesmith_eye.tracer import SCLERA

_OVERLAP_MM = 1.15  # past the limbus
_EDGE_MM = 0.07
_LAG_MM_PER_DEG = 0.012  # the lids hold it back as the eye turns
_HANDLING_TINT = 0.06, 0.02, 0.0  # what it absorbs of red, green and blue


@dataclass(frozen=True)
class ContactLens:
    power_d: float
    offset_mm: tuple[float, float]  # from the eye's axis, looking ahead

    def cover(self, light: Field, visible: Visibility, lighting: Lighting) -> None:
        """Draw on `light`: a dark line of tears, with a gleam where its slope faces the lamps."""
        pose, anatomy = visible.pose, visible.anatomy
        on_white = visible.on_ball & (visible.ball.labels == SCLERA)
        lag_mm = _LAG_MM_PER_DEG * np.array([pose.azimuth_deg, pose.elevation_deg])
        x_mm, y_mm = (visible.ball.points_mm[on_white][:, :2] - (self.offset_mm - lag_mm)).T
        radius_mm = np.hypot(x_mm, y_mm) + 1e-9
        width_mm = math.hypot(_EDGE_MM, 0.7 / visible.px_per_mm)
        past = (radius_mm - anatomy.limbus_radii_mm[0] - _OVERLAP_MM) / width_mm
        toward = lighting.main_direction @ eye_to_head(anatomy, pose)[0]
        facing = (x_mm * toward[0] + y_mm * toward[1]) / radius_mm
        line = (0.16 + 0.4 * facing).clip(0) * bell(past + 1.6) - 0.38 * bell(past)
        tint = np.array(_HANDLING_TINT if light.shape[2] == 3 else [0.04])
        gain = 1 + (line * _EDGE_MM / width_mm)[:, None] - ramp(past, 0, -2)[:, None] * tint
        light[visible.window][on_white] *= gain
