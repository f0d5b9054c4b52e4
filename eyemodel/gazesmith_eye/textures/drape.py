"""An iris whose anatomy is read off a drawing: a small infrared picture of it, unwrapped.

Infrared shows how thick the stroma is. So where the drawing is dark the front layer tears into a
crypt, its palest ridge is the collarette, and pigment settles on what is raised. Fibres, which are
finer than any drawing, crowd onto the ridges and part round the hollows.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from gazesmith_eye.anatomy import Side
from gazesmith_eye.fields import Field, bell, blur, centres, noise, ramp, turns_apart
from gazesmith_eye.textures.iris import (
    Iris,
    eye_rng,
    paint_furrows,
    paint_ruff,
    paint_spots,
    soften,
)
from gazesmith_eye.textures.stroma import Traits, place_crypts, weave_floor, weave_front

DRAPED_BY = "fibres-1"  # the number goes up whenever a drawing's picture changes


@dataclass(frozen=True)
class Fibres:
    """A seed's stroma before it has a form. It is the slow part, and needs no drawing."""

    seed: int
    side: Side
    traits: Traits
    floor: Field
    front: Field
    grain: Field  # this and the next are noise of unit spread
    rays: Field
    furrows: Field


class Form(NamedTuple):
    """What a drawing says."""

    marks: Field  # crypts below 0 and ridges above it, with unit spread
    clouds: Field  # broader light and dark, likewise
    push: Field  # how far aside a fibre is moved, in turns
    collarette: Field  # (1, columns): its radial place


class _Front(NamedTuple):
    """The front layer, once it has the form."""

    strands: Field  # single fibres, as a share of the brightness round them
    bundles: Field  # likewise
    thickness: Field  # in the units of the marks
    opening: Field  # from 0 where it is whole to 1 in the deepest crypts
    past_collar: Field
    shelf: Field  # 1 outside the collarette
    crest: Field  # 1 along the collarette itself


def spin_fibres(seed: int, side: Side, shape: tuple[int, int]) -> Fibres:
    traits, rng = Traits.draw(eye_rng(seed, None, "traits")), eye_rng(seed, side, "fibres")
    meshes = place_crypts(rng, replace(traits, openness=0.0))
    floor = weave_floor(rng, traits, meshes, shape)
    front = weave_front(rng, traits, meshes, floor)
    grain = noise(rng, shape, [(20, 140, 0.6), (42, 400, 0.9), (90, 1000, 1), (180, 2000, 0.6)])
    rays = noise(rng, shape, [(2, 45, 0.6), (4, 170, 0.8), (9, 420, 0.6)])
    return Fibres(seed, side, traits, floor, front, grain, rays, paint_furrows(rng, traits, shape))


def drape(fibres: Fibres, drawing: Field) -> Iris:
    """The same iris at any size of `fibres`."""
    rng = eye_rng(fibres.seed, fibres.side, "drape")
    form = read_form(drawing, fibres.traits, fibres.front.shape)
    front = _tear(fibres, form, _follow(rng, fibres, form))
    furrows = fibres.furrows * ramp(front.thickness, 4.5, 0.5)
    folds = (2.2 * soften(furrows, 0.06) - furrows).clip(0)  # their pale lips
    stroma, velvet = _shade(rng, fibres, form, front)
    stroma *= 1 - 0.15 * furrows + 0.12 * folds
    sheet, centre, halo, tufts, sector, freckles = _settle_pigment(rng, fibres, form, front)
    sheet -= 0.3 * folds
    height_mm = 0.015 * stroma + 0.02 * freckles - 0.04 * furrows + 0.016 * form.marks
    light, ruff = _raise_and_light(rng, fibres, front, height_mm)
    for field in (stroma, sheet, velvet):
        field.clip(0, out=field)
    return Iris(
        stroma, sheet, velvet, centre, halo, tufts, sector, freckles, light, ruff, height_mm
    )


def read_form(drawing: Field, traits: Traits, shape: tuple[int, ...]) -> Form:
    """The widths here are in the drawing's pixels, which are about 0.08 mm."""
    radial = centres(len(drawing))[:, None]
    # A camera blurs both rims into their neighbours, and adds grain.
    pattern = blur(drawing - drawing.mean(axis=1, keepdims=True), 0.5, 0.4)
    clouds = blur(pattern, 4, 6)
    marks = pattern - clouds
    marks /= np.sqrt(marks.std(axis=1, keepdims=True) * marks.std()) + 1e-6
    ridge = np.exp(1.6 * blur(marks, 0.8, 1.2)) * bell((radial - traits.collarette - 0.03) / 0.1)
    collarette = np.average(np.broadcast_to(radial, ridge.shape), 0, ridge)[None] - 0.03
    marks = 2.8 * np.tanh(marks / 2.8)
    # Down the slope of the marks, and so gently that no fibre is folded over another.
    smooth = blur(marks, 1.5, 1.1)
    push = (np.roll(smooth, 1, axis=1) - np.roll(smooth, -1, axis=1)) / smooth.shape[1]
    push *= ramp(radial, 0, 0.35) * (2 - radial)
    clouds /= clouds.std() + 1e-6
    marks, clouds, push = (_enlarged(each, shape) for each in (marks, clouds, push))
    return Form(marks, clouds, push, _enlarged(blur(collarette, 0.1, 0.8), (1, shape[1])))


def _follow(rng: np.random.Generator, fibres: Fibres, form: Form) -> Field:
    """The front fibres, pushed out of the hollows, with their arches on the collarette."""
    rows, columns = shape = fibres.front.shape
    radial, place = centres(rows)[:, None], fibres.traits.collarette
    crimp = noise(rng, shape, [(8, 50, 1), (26, 130, 0.5), (70, 300, 0.2)])
    crimp *= 0.0006 * fibres.traits.waviness * ramp(radial, 0, 0.35)
    x = (centres(columns) + form.push + crimp) * columns - 0.5
    y = radial + ramp(radial, 0, place) * ramp(radial, 1, place) * (place - form.collarette)
    y = (y * rows - 0.5).clip(0, rows - 1)
    moved = cv2.remap(fibres.front, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    return np.asarray(moved, np.float32)


def _tear(fibres: Fibres, form: Form, woven: Field) -> _Front:
    """It gives way in three steps where it is thin, and most readily beside the collarette."""
    radial = centres(len(woven))[:, None]
    past_collar = radial - form.collarette
    # The weave's own light and dark are levelled, and the form's take their place.
    bundles = soften(woven, 0.032)
    strands = woven / bundles - 1
    strands = 0.3 * np.tanh((strands - 0.95 * soften(strands, 0.022)) / 0.3)
    strands -= 0.4 * np.minimum(strands, 0)
    bundles = bundles / soften(bundles, 0.25) - 1
    thickness = form.marks + 1.6 * bundles + 0.9 * strands + 0.06 * fibres.grain

    rims = 2 * ramp(radial, 0.14, 0.02) + 1.5 * ramp(radial, 0.7, 1)
    tear = 0.8 * bell((past_collar - 0.12) / 0.2) - thickness
    tear += 0.5 * fibres.traits.openness - 1.8 - rims
    opening = 0.24 * ramp(tear, -1.05, -0.75) + 0.4 * ramp(tear, -0.1, 0.15)
    opening += 0.36 * ramp(tear, 0.1, 0.8)
    opening *= ramp(strands + 2 * bundles, 0.7, 0.35)  # the stoutest strands bridge it
    shelf = ramp(past_collar + 0.012 * thickness, -0.025, 0.005)
    crest = shelf * ramp(past_collar - 0.015 * fibres.rays, 0.15, -0.02)
    return _Front(strands, bundles, thickness, opening, past_collar, shelf, crest)


def _shade(
    rng: np.random.Generator, fibres: Fibres, form: Form, front: _Front
) -> tuple[Field, Field]:
    """How pale the stroma is, and the velvet that is seen when pigment hides it."""
    traits, grain, opening = fibres.traits, fibres.grain, front.opening
    radial = centres(len(grain))[:, None]
    # The sphincter muscle shows as a paler band, and the stroma thins toward the root.
    zones = 0.52 + 0.05 * bell((radial - 0.1) / 0.05) - 0.07 * ramp(radial, 0.4, 0.9)
    lips = (soften(opening, 0.035) - opening).clip(0)
    tone = zones + 0.05 * front.shelf + 0.07 * front.crest
    tone *= np.exp(0.18 * form.marks + 0.2 * form.clouds + 0.45 * lips)
    tone -= 0.6 * (tone - 0.72).clip(0)
    # A downy sheet half buries the fibres where the stroma is thick.
    down = ramp(0.5 * (form.clouds + form.marks) + front.crest + traits.down, -0.8, 2.6)
    stroma = tone * (1 + (2.8 - 1.5 * down) * front.strands + (0.035 + 0.05 * down) * grain)
    stroma += (0.57 * fibres.floor - stroma) * opening
    nodules = paint_spots(rng, grain.shape, 110, (0.7, 0.8), (0.04, 0.12), grain - form.marks)
    stroma += (0.95 - stroma) * 0.6 * traits.nodules * nodules
    nap = tone * (1 + 0.11 * grain + 0.3 * front.bundles) * (1 - 0.3 * opening)
    return stroma, 0.45 * stroma + 0.55 * nap


def _settle_pigment(
    rng: np.random.Generator, fibres: Fibres, form: Form, front: _Front
) -> tuple[Field, Field, Field, Field, Field, Field]:
    """`Iris.sheet`, and then its fields from `centre` to `freckles`."""
    grain, rays, thickness, whole = fibres.grain, fibres.rays, front.thickness, 1 - front.opening
    rows, columns = shape = grain.shape
    stains = noise(rng, shape, [(2, 6, 1), (4, 26, 0.9), (12, 80, 0.7)])  # infrared shows none
    sheet = 1 + 0.13 * stains - 0.03 * form.marks + 0.09 * grain + 0.1 * front.crest
    flames = front.past_collar - 0.035 * thickness - 0.03 * rays - 0.025 * form.clouds
    centre = ramp(flames, 0.36, -0.1)
    centre *= (0.7 + 0.3 * whole) * (1 - 0.2 * front.crest)
    gold = eye_rng(fibres.seed, None, "halo").uniform(0.2, 0.85) ** 2
    halo = ramp(flames, 0.26, -0.2)
    halo *= (1 + 0.15 * grain) * (gold / 2) * (1 + whole)
    tufts = ramp(0.6 * (thickness + stains) + 0.3 * grain + 1.3 * front.crest, -1.2, 3.4)
    tufts *= bell(front.past_collar / 0.27) * whole
    wedge = np.abs(turns_apart(centres(columns), rng.random())) / rng.uniform(0.07, 0.12)
    sector = ramp(wedge + 0.1 * (rays - thickness) + 0.25 * centres(rows)[:, None], 1.4, 0.9)
    count = rng.poisson(3 + 2 * fibres.traits.freckles)
    freckles = paint_spots(rng, shape, count, (0.35, 0.85), (0.03, 0.2), 1.3 * grain - thickness)
    freckles *= (1.3 + 0.35 * grain).clip(0) * whole
    return sheet, centre, halo, tufts, sector, freckles


def _raise_and_light(
    rng: np.random.Generator, fibres: Fibres, front: _Front, height_mm: Field
) -> tuple[Field, Field]:
    """Add the front layer and the ruff to the height. Returns the light, and the ruff."""
    radial = centres(len(height_mm))[:, None]
    ruff, beads = paint_ruff(rng, height_mm.shape)
    height_mm += 0.17 * bell(front.past_collar / 0.28) + 0.03 * (front.shelf + front.bundles)
    height_mm += 0.05 * beads - 0.06 * soften(front.opening, 0.012)
    hollow_mm = (soften(height_mm, 0.08) - height_mm).clip(0)
    ragged = radial + 0.005 * (fibres.rays - front.thickness)
    limbal = ramp(ragged, 1 - 1.5 * fibres.traits.limbal_ring, 1.02)
    light = np.exp(-8 * hollow_mm) * (1 - 0.78 * limbal) * (1 - 0.45 * ramp(radial, 0.1, 0.01))
    return light + ruff * beads * (0.7 + 0.2 * fibres.grain), ruff


def _enlarged(strip: Field, shape: tuple[int, ...]) -> Field:
    """Smoothly, and with no seam."""
    size = 3 * shape[1], len(strip)
    wide = cv2.resize(np.tile(strip, 3), size, interpolation=cv2.INTER_CUBIC)
    middle = wide[:, shape[1] : 2 * shape[1]].astype(np.float32)
    return np.asarray(cv2.resize(middle, shape[::-1], interpolation=cv2.INTER_CUBIC), np.float32)
