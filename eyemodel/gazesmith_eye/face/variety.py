"""People who differ from each other as much as a crowd does, to stand in for real ones.

`Face.draw` keeps near the average. The ranges here were set by eye, beside real eye-camera frames.
"""

from dataclasses import replace
from functools import lru_cache

from gazesmith_eye.anatomy import Anatomy, Side, sample_anatomy
from gazesmith_eye.face.surface import Face
from gazesmith_eye.textures.iris import eye_rng

_RANGES = {
    "outer_corner_x_mm": (-11.6, -10.2),
    "outer_corner_y_mm": (-1.6, 2.4),
    "inner_corner_x_mm": (11.5, 16.0),
    "inner_corner_y_mm": (-3.0, -0.3),
    "upper_peak": (0.38, 0.62),
    "lower_peak": (0.3, 0.54),
    "upper_point": (0.55, 1.1),
    "lower_point": (0.7, 1.35),
    "lake": (0.0, 0.35),
    "margin_mm": (1.1, 1.8),
    "crease_mm": (1.8, 6.5),
    "fold_mm": (-0.2, 1.5),
    "bag_mm": (0.0, 1.4),
    "socket_mm": (7.5, 12.5),
    "brow_mm": (13.5, 22.0),
    "hood": (-0.5, 0.9),  # a third have none
    "furrows_mm": (0.01, 0.09),
    "lash_length": (0.7, 1.2),
    "lash_curl_deg": (0.0, 25.0),
    "hair_cover": (0.5, 1.0),
}
_LID_HEIGHTS_MM = (3.0, 4.0), (5.8, 6.0)  # the least of the upper and the lower, and the most


@lru_cache(8)
def draw_person(seed: int, side: Side) -> tuple[Face, Anatomy]:
    """Both sides of a seed are one person. The face fills any frame."""
    rng = eye_rng(seed, None, "variety")
    traits = {name: rng.uniform(*span) for name, span in _RANGES.items()}
    traits["hood"] = max(traits["hood"], 0)
    upper_mm, lower_mm = rng.uniform(*_LID_HEIGHTS_MM).tolist()
    face = replace(Face.draw(seed, side), boundless=True, **traits)  # type: ignore[arg-type]
    return face, replace(sample_anatomy(seed, side), lid_heights_mm=(upper_mm, lower_mm))
