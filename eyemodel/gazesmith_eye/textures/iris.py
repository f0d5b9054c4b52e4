"""The procedural iris's anatomy, in iris coordinates. It has no colour: see `pigment`.

A strip's rows run from the pupil's rim to the iris's root, and its columns once round from +x
toward +y, as the tracer's `iris_radial` and `iris_angle_rad` do. The last column meets the first.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields

import cv2
import numpy as np

from gazesmith_eye.anatomy import Side
from gazesmith_eye.fields import Field, bell, blur, centres, noise, ramp, turns_apart, waves
from gazesmith_eye.textures.stroma import (
    WIDTH_MM,
    Traits,
    girth_mm,
    paint_crypts,
    place_crypts,
    weave_floor,
    weave_front,
)


@dataclass(frozen=True)
class Iris:
    """Strips of one shape. All run from 0 to about 1, but for the height."""

    stroma: Field  # pale fibre over the dark back of the iris
    sheet: Field  # the front layer, which holds the pigment and is torn open at the crypts
    velvet: Field  # how pale that layer is, where pigment hides the fibres under it
    centre: Field  # the ragged sunburst round the pupil, where pigment gathers first
    halo: Field  # more of it there, which gives a pale iris a golden centre
    tufts: Field  # patches of it on the ridges outside the collarette
    sector: Field  # a wedge, for sectoral heterochromia
    freckles: Field
    light: Field  # what reaches the floors of crypts and furrows, and the limbal ring
    ruff: Field  # the dark, beaded frill at the pupil's rim
    height_mm: Field

    def __getitem__(self, index: slice | tuple[slice, slice]) -> "Iris":
        return Iris(*(getattr(self, field.name)[index] for field in fields(self)))


Grower = Callable[[int, Side, tuple[int, int]], Iris]  # `grow_iris`, or another in its place


def eye_rng(seed: int, side: Side | None, part: str) -> np.random.Generator:
    """The draws for one part of one eye, or with no side for what the pair shares."""
    return np.random.default_rng([seed, *f"{side} {part}".encode()])


def grow_iris(seed: int, side: Side, shape: tuple[int, int]) -> Iris:
    """The same iris at any (rows, columns). A seed's two sides share traits, but no pattern."""
    traits = Traits.draw(eye_rng(seed, None, "traits"))
    rng = eye_rng(seed, side, "iris")
    rows, columns = shape
    radial, turn = centres(rows)[:, None], centres(columns)

    crypts = place_crypts(rng, traits)
    opening = paint_crypts(crypts, shape)
    stroma = weave_floor(rng, traits, crypts, shape)
    stroma *= 1 - 0.55 * opening
    stroma = weave_front(rng, traits, crypts, stroma)
    stroma, opening, past_collar = _bend(rng, traits, [stroma, opening])
    past_collar -= traits.collarette
    clouds = noise(rng, shape, [(2, 7, 1), (4, 22, 0.8), (9, 60, 0.6)])
    grain = noise(rng, shape, [(22, 130, 0.8), (50, 330, 1), (120, 800, 0.9)])
    rays = noise(rng, shape, [(1, 9, 0.8), (2, 45, 0.8), (3, 170, 0.6)])
    mottle = noise(rng, shape, [(2, 6, 1), (4, 26, 0.9), (12, 80, 0.7)])

    # A downy sheet lies over the fibres in patches. It is thickest at the collarette, its edge.
    bundles = soften(stroma, 0.035)
    opening *= ramp(bundles, 0.8, 0.45)
    shelf = ramp(past_collar + 0.005 * grain, -0.03, 0.0)
    crest = shelf * ramp(past_collar - 0.02 * rays, 0.13, -0.02)
    down = ramp(0.6 * clouds + 0.25 * grain + 1.2 * crest, -1.2, 1.8) * ramp(opening, 0.6, 0)
    stroma += (stroma - bundles) * (0.4 - (0.4 + 0.6 * traits.down) * down)
    stroma += (0.05 + 0.05 * traits.down) * down * shelf * (1 + crest + 0.45 * grain)
    # The sphincter muscle shows as a paler band, and the stroma thins just outside it.
    zones = 0.1 * bell((radial - 0.1) / 0.05) - 0.2 * bell((past_collar + 0.06) / 0.06)
    stroma *= (
        1 + zones + 0.085 * clouds + 0.055 * rays + 0.04 * grain - 0.08 * ramp(radial, 0.4, 0.9)
    )
    nodules = paint_spots(rng, shape, 70, (0.68, 0.8), (0.04, 0.11), grain)
    stroma += (0.95 - stroma) * 0.6 * traits.nodules * nodules
    del clouds, down, zones, nodules  # at full size, fresh memory costs as much as the arithmetic
    relief = bundles - soften(bundles, 0.3)
    velvet = 0.55 * bundles * (1 + 0.1 * grain) + 0.45 * stroma

    # Pigment: where each kind of it gathers.
    furrows = paint_furrows(rng, traits, shape) * ramp(relief, 0.35, 0.0)
    stroma *= 1 - 0.1 * furrows
    centre = ramp(past_collar - 0.06 * rays - 0.5 * relief - 0.012 * grain, 0.32, -0.08)
    sheet = 1 + 0.13 * mottle + 0.085 * grain + 0.15 * crest - 0.3 * furrows
    patches = noise(rng, shape, [(2, 7, 0.8), (5, 30, 1), (14, 110, 0.6)]) + 0.3 * grain
    tufts = ramp(patches + 5 * relief, 0, 2.4) * bell((past_collar - 0.07) / 0.22) * (1 - opening)
    del crest, patches
    wedge = np.abs(turns_apart(turn, rng.random())) / rng.uniform(0.07, 0.12)
    sector = ramp(wedge + 0.1 * rays - 1.2 * relief + 0.25 * radial, 1.4, 0.9)
    ragged = grain + 0.7 * mottle - 6 * relief
    freckles = paint_spots(
        rng, shape, rng.poisson(traits.freckles), (0.35, 0.85), (0.035, 0.22), ragged
    )
    freckles *= (1 + 0.3 * grain).clip(0) * (1 - opening)
    del mottle, ragged

    # The height of it all, and the light that reaches it.
    ruff, beads = paint_ruff(rng, shape)
    height_mm = 0.17 * bell(past_collar / 0.28) + 0.035 * shelf + 0.09 * bundles + 0.015 * stroma
    height_mm += 0.02 * freckles + 0.05 * beads - 0.09 * soften(opening, 0.015) - 0.03 * furrows
    del past_collar, shelf, bundles, opening, furrows
    hollow_mm = (soften(height_mm, 0.14) - height_mm).clip(0)
    limbal = ramp(radial + 0.012 * rays - 0.12 * relief, 1 - 1.5 * traits.limbal_ring, 1.02)
    light = np.exp(-13 * hollow_mm) * (1 - 0.86 * limbal) * (1 - 0.45 * ramp(radial, 0.1, 0.01))
    light += ruff * beads * (0.7 + 0.2 * grain)
    for field in (stroma, sheet, velvet):
        field.clip(0, out=field)
    pigment = centre, np.zeros(shape, np.float32), tufts, sector, freckles
    return Iris(stroma, sheet, velvet, *pigment, light, ruff, height_mm)


def soften(field: Field, mm: float) -> Field:
    return blur(field, mm / WIDTH_MM * len(field), mm / 23 * field.shape[1])


def _bend(rng: np.random.Generator, traits: Traits, fields: list[Field]) -> list[Field]:
    """Pull the collarette into its zigzag, and all else with it. Adds each pixel's old radial."""
    rows, columns = shape = fields[0].shape
    radial, turn = centres(rows)[:, None], centres(columns)
    scallops = np.abs(waves(rng, 1, 26, turn)) - 0.8
    zigzag = 0.016 * waves(rng, 1, 9, turn) + 0.05 * scallops + 0.007 * waves(rng, 1, 90, turn)
    pull = ramp(radial, 0, traits.collarette) * ramp(radial, 1, traits.collarette)
    bent = radial + pull * zigzag
    sway_mm = (
        0.035
        * traits.waviness
        * noise(rng, shape, [(3, 14, 1), (8, 50, 0.45), (26, 130, 0.2), (70, 300, 0.09)])
    )
    x = (turn + sway_mm * ramp(radial, -0.1, 0.4) / girth_mm(radial)) * columns - 0.5
    y = (bent * rows - 0.5).clip(0, rows - 1)
    moved = [
        cv2.remap(field, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP) for field in fields
    ]
    return [*(np.asarray(field, np.float32) for field in moved), bent]


def paint_furrows(rng: np.random.Generator, traits: Traits, shape: tuple[int, ...]) -> Field:
    """The broken rings along which the outer iris folds when the pupil opens."""
    radial, turn = centres(shape[0])[:, None], centres(shape[1])
    furrows = np.zeros(shape, np.float32)
    oval = 0.014 * waves(rng, 1, 5, turn)
    for place in np.linspace(0.6, 0.85, 5) + rng.normal(0, 0.012, 5):
        band = np.abs(radial[:, 0] - place) < 0.12
        path = (
            float(place) + oval + 0.009 * waves(rng, 1, 12, turn) + 0.002 * waves(rng, 1, 150, turn)
        )
        depth = ramp(waves(rng, 1, 9, turn) + 0.3 * waves(rng, 1, 80, turn), -0.7, 0.8)
        furrows[band] += traits.furrows * depth * bell((radial[band] - path) / 0.011)
    return furrows.clip(0, 1)


def paint_spots(
    rng: np.random.Generator,
    shape: tuple[int, ...],
    count: int,
    places: tuple[float, float],
    radii_mm: tuple[float, float],
    grain: Field,
) -> Field:
    """Ragged patches, most of them small."""
    radial, turn = centres(shape[0]), centres(shape[1])
    spots = np.zeros(shape, np.float32)
    for _ in range(count):
        place = rng.uniform(*places)
        radius_mm = radii_mm[0] + (radii_mm[1] - radii_mm[0]) * rng.random() ** 2
        down = (radial - place) * WIDTH_MM / (radius_mm * rng.uniform(1, 1.5))
        across = turns_apart(turn, rng.random()) * girth_mm(np.array(place)) / radius_mm
        rows, columns = np.abs(down) < 2.5, np.abs(across) < 2.5
        window = np.ix_(rows, columns)
        apart = np.hypot(down[rows, None], across[columns]) * np.exp(
            0.22 * grain[window].clip(-1.7, 3)
        )
        spots[window] = np.maximum(spots[window], rng.uniform(0.5, 1) * ramp(apart, 1.7, 0.1))
    return spots


def paint_ruff(rng: np.random.Generator, shape: tuple[int, ...]) -> tuple[Field, Field]:
    """Where the ruff is, and the height of its beads."""
    radial, turn = centres(shape[0])[:, None], centres(shape[1])
    band = radial[:, 0] < 0.08
    bead = np.abs(
        np.sin(np.pi * (int(rng.integers(60, 80)) * turn + 0.6 * waves(rng, 1, 40, turn)))
    )
    edge = (0.014 + 0.011 * np.sqrt(bead)) * (1 + 0.14 * waves(rng, 1, 22, turn))
    ruff, beads = np.zeros((2, *shape), np.float32)
    ruff[band] = ramp(radial[band] - edge, 0.012, -0.007)
    beads[band] = np.sin(np.pi * (radial[band] / edge).clip(0, 1)) * (0.4 + 0.6 * bead)
    return ruff, beads
