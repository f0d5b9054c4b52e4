"""A colouring as rings from the pupil to the limbus: all that is kept of a photographed iris.

It has no angle in it, so it can hold no pattern. A wedge and freckles lie where the seed puts them.
"""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from gazesmith_eye.errors import EyeError
from gazesmith_eye.fields import Field

KIND = "rings"
EDGES = np.linspace(0.08, 0.92, 7)  # clear of the ruff, and of the white that a lens smears inward
MAX_FRECKLES = 99
_MIN_IN_VIEW = 0.08  # of a ring
_HEX = "[0-9a-f]{6}"
_TEXT = re.compile(
    rf"{KIND}:((?:{_HEX},){{5}}{_HEX})(?:\+sector=({_HEX}))?(?:\+freckles=([0-9]{{1,2}}))?"
)


@dataclass(frozen=True)
class Rings:
    """Colours are sRGB, as "rrggbb"."""

    colours: tuple[str, ...]  # from the pupil outward; the last is the limbal ring
    sector: str | None = None
    freckles: int | None = None  # how many; None leaves it to the seed

    def __str__(self) -> str:
        extras = {"sector": self.sector, "freckles": self.freckles}
        told = "".join(f"+{name}={value}" for name, value in extras.items() if value is not None)
        return f"{KIND}:{','.join(self.colours)}{told}"

    @classmethod
    def parse(cls, text: str) -> "Rings":
        if not (found := _TEXT.fullmatch(re.sub(r"[#\s]", "", text.lower()))):
            raise EyeError(
                f"{KIND} takes six hex colours from the pupil outward, and then what it has of "
                "+sector=HEX and +freckles=N, as in "
                f"{KIND}:7a5a2a,85703a,5d7455,4d6a55,46604f,2a3835+freckles=4."
            )
        colours, sector, freckles = found.groups()
        return cls(tuple(colours.split(",")), sector, int(freckles) if freckles else None)


def ring_colours(strip: Field, visible: NDArray[np.bool_]) -> Field | None:
    """(6, 3): the typical colour of each ring of a strip. None if one is nearly all hidden."""
    rings = [slice(*rows) for rows in pairwise(np.rint(EDGES * len(strip)).astype(int))]
    if any(visible[ring].mean() < _MIN_IN_VIEW for ring in rings):
        return None
    return np.array([typical(strip[ring][visible[ring]]) for ring in rings])


def typical(pixels: Field) -> Field:
    """The mean of the middle half by brightness, which has no glint, lash or crypt in it."""
    quarter = len(pixels) // 4
    return pixels[np.argsort(pixels.sum(axis=1))[quarter : len(pixels) - quarter]].mean(axis=0)
