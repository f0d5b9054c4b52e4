"""The stranger's eyeball: the seed's own white, round an iris that ControlEye drew."""

from dataclasses import replace
from functools import lru_cache

from gazesmith.controleye import irises
from gazesmith_eye.anatomy import Side
from gazesmith_eye.face.eyeball import RUFF_ROWS, STRIP_SHAPE, Albedo, coloured_strip

_GAMMA = 1.4  # ControlEye draws pixel values, and the renderer takes light
_DIMMER = 0.68  # to most infrared cameras the white of the eye is darker than the cheek


@lru_cache(4)
def draw_albedo(seed: int, side: Side, colour: bool, device: str = "auto") -> Albedo:
    """What `render` takes."""
    own, which = Albedo.draw(seed, side, colour), (seed, side, STRIP_SHAPE, device)
    if colour:
        return replace(own, iris=coloured_strip(irises.generate_iris(*which), seed, side))
    strip = irises.infrared_strip(*which)[RUFF_ROWS:, :, None] ** _GAMMA
    return Albedo(strip * (_DIMMER * own.iris.mean() / strip.mean()), _DIMMER * own.sclera)
