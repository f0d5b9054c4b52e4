"""The iris's stroma: layers of radial fibres that bunch into bundles and part round the crypts.

Places are (turn, radial): 0 to 1 round the pupil, and 0 at its rim to 1 at the iris's root. Here
the collarette is a perfect circle; `iris.grow_iris` bends it afterwards.
"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from gazesmith_eye.fields import Field, noise, ramp, waves
from gazesmith_eye.jit import kernel
from gazesmith_eye.textures.strands import paint_fibres

WIDTH_MM = 3.8  # from rim to root, in a mean iris at rest
_KNOTS = np.linspace(0, 1, 161, dtype=np.float32)


@dataclass(frozen=True)
class Traits:
    """What a person's two irises have in common."""

    collarette: float  # its radial place
    openness: float  # 0 is a tight weave with few crypts, 1 a loose one with many
    waviness: float
    down: float  # 0 leaves every fibre crisp, 1 half buries them in a soft sheet
    furrows: float  # how deep
    freckles: float  # how many, on average
    nodules: float  # how plain the pale flecks near the root are
    limbal_ring: float  # how wide, as a radial share

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Traits":
        return cls(
            collarette=rng.uniform(0.23, 0.36),
            openness=rng.beta(1.3, 1.3),
            waviness=rng.uniform(0.7, 1.4),
            down=rng.uniform(0.0, 1.0),
            furrows=rng.uniform(0.45, 1.0),
            freckles=rng.uniform(1.0, 3.2) ** 2,
            nodules=rng.uniform(0.0, 1.0) ** 2,
            limbal_ring=rng.uniform(0.13, 0.22),
        )


@dataclass(frozen=True)
class Crypts:
    """Lens-shaped openings in the front layers."""

    midline: Field  # (crypts, knots), in turns
    half_width: Field  # (crypts, knots), in turns; 0 beyond a crypt's ends
    depth: Field  # (crypts,), 0 to 1


class _Layer(NamedTuple):
    bundles: int
    strands: int  # in each bundle
    start: tuple[float, float]  # a range of radial places
    length: tuple[float, float]
    half_width_mm: float
    tone: float
    wander_mm: float = 0.05  # of a bundle, from side to side
    spread_mm: float = 0.0  # of its strands
    slant: float = 0.0  # so that fibres cross
    arch_mm: float = 0.0  # how far a fibre runs along the collarette before it turns outward
    opacity: float = 0.8
    shadow: float = 0.2
    parting: float = 1.0  # 1 goes round the crypts, 0 straight across


# These are seen on the floors of the crypts.
_DEEP_LAYERS = (
    _Layer(800, 1, (-0.3, 0.7), (0.4, 0.9), 0.014, 0.62, wander_mm=0.03, shadow=0.35, parting=0),
    _Layer(150, 1, (0.0, 0.5), (0.4, 0.8), 0.03, 0.75, shadow=0.4, parting=0),
)
_FRONT_LAYERS = (
    # A felt of fine threads, and the straight ones of the pupillary zone.
    _Layer(360, 4, (0.2, 0.9), (0.2, 0.6), 0.009, 0.6, spread_mm=0.03, slant=0.06),
    _Layer(220, 3, (-0.08, 0.04), (0.25, 0.5), 0.009, 0.58, wander_mm=0.018, spread_mm=0.015),
    _Layer(
        70, 4, (0.0, 0.14), (0.3, 0.45), 0.013, 0.74, wander_mm=0.035, spread_mm=0.03, slant=0.1
    ),
    # The trabeculae: thick cords, each of many strands.
    _Layer(100, 1, (0.25, 0.36), (0.5, 0.9), 0.09, 0.74, wander_mm=0.06, opacity=0.7, shadow=0.3),
    _Layer(100, 8, (0.24, 0.42), (0.35, 0.85), 0.012, 0.82, 0.06, 0.045, opacity=0.65, shadow=0.14),
    # The lace of the outer iris.
    _Layer(420, 2, (0.45, 0.92), (0.12, 0.3), 0.016, 0.8, 0.06, 0.03, 0.25, 0, 0.6, parting=0.7),
    # The arches that make the collarette, and the few bright strands that lie on top of all.
    _Layer(90, 1, (0.275, 0.31), (0.15, 0.4), 0.05, 0.8, arch_mm=0.35, opacity=0.7, shadow=0.3),
    _Layer(130, 4, (0.27, 0.32), (0.12, 0.4), 0.013, 0.9, 0.05, 0.035, arch_mm=0.35, opacity=0.6),
    _Layer(60, 1, (0.25, 0.5), (0.3, 0.6), 0.018, 0.95, 0.1, slant=0.08, shadow=0.3, parting=0.6),
)


def girth_mm(radial: Field) -> Field:
    """The length of one turn, in a mean iris at rest."""
    return 2 * np.pi * (1.75 + WIDTH_MM * radial)


def place_crypts(rng: np.random.Generator, traits: Traits) -> Crypts:
    collar, loose = traits.collarette, traits.openness
    widest_mm = 0.2 + 0.26 * loose
    # For each kind: how many, and the ranges of start, length, half width in mm, and depth.
    kinds = (
        # An arcade of large ones outside the collarette, and small ones inside it.
        (7 + 28 * loose, (collar, collar + 0.04), (0.1, 0.36), (0.09, widest_mm), (0.35, 1.0)),
        (44, (collar - 0.19, collar - 0.08), (0.07, 0.19), (0.03, 0.12), (0.1, 0.5)),
        (3 + 16 * loose, (collar + 0.08, 0.65), (0.1, 0.26), (0.05, 0.19), (0.25, 0.7)),
        # Long clefts between the bundles.
        (46, (collar - 0.05, collar + 0.2), (0.25, 0.6), (0.025, 0.09), (0.12, 0.5)),
        # The shallow meshes of the outer iris.
        (300, (collar + 0.05, 0.95), (0.05, 0.17), (0.03, 0.12), (0.04, 0.2)),
    )
    drawn = []
    for many, starts, lengths, half_widths_mm, depths in kinds:
        count = int(many)
        size = rng.random(count) ** 1.3
        drawn.append(
            [
                (np.arange(count) + rng.uniform(-0.7, 0.7, count)) / count + rng.random(),
                np.interp(rng.random(count), (0, 1), starts),
                np.interp(size, (0, 1), lengths),
                np.interp(size, (0, 1), half_widths_mm) * rng.uniform(0.6, 1.1, count),
                rng.uniform(*depths, count),
            ]
        )
    turn, start, length, half_width_mm, depth = np.hstack(drawn).astype(np.float32)[..., None]
    count = len(turn)
    along = ((_KNOTS - start) / length).clip(0, 1)
    outline = np.sin(np.pi * along ** rng.uniform(0.55, 1.2, (count, 1))).clip(0) ** 0.9
    outline *= 1 + 0.16 * waves(rng, count, 30, _KNOTS)
    lean_mm = (along - 0.5) * length * rng.normal(0, 0.3, (count, 1))
    lean_mm += 0.15 * half_width_mm * waves(rng, count, 20, _KNOTS)
    return Crypts(
        (turn % 1 + lean_mm / girth_mm(_KNOTS)).astype(np.float32),
        (half_width_mm * outline / girth_mm(_KNOTS)).astype(np.float32),
        depth[:, 0],
    )


def paint_crypts(crypts: Crypts, shape: tuple[int, int]) -> Field:
    """How deep the front layers are open, from 0 to 1."""
    opening = np.zeros(shape, np.float32)
    turn, half_width = _by_knot(crypts.midline), _by_knot(1.2 * crypts.half_width)
    opacity = ramp(half_width, 0, 0.0015) * crypts.depth
    paint_fibres(opening, turn, half_width, opacity, np.ones_like(turn), 0.0)
    return 1 - np.square(1 - opening, dtype=np.float32)


def weave_floor(
    rng: np.random.Generator, traits: Traits, crypts: Crypts, shape: tuple[int, int]
) -> Field:
    """How much pale fibre lies over the dark back of the iris, from 0 to about 1."""
    stroma = 0.36 + 0.07 * noise(rng, shape, [(2, 60, 1), (4, 200, 1), (8, 600, 0.8)])
    for layer in _DEEP_LAYERS:
        _lay(rng, stroma, layer, traits, crypts)
    return stroma


def weave_front(rng: np.random.Generator, traits: Traits, crypts: Crypts, floor: Field) -> Field:
    """The same, with the front layers on."""
    stroma = floor.copy()
    for layer in _FRONT_LAYERS:
        _lay(rng, stroma, layer, traits, crypts)
    return stroma


def _lay(
    rng: np.random.Generator, stroma: Field, layer: _Layer, traits: Traits, crypts: Crypts
) -> None:
    count = layer.bundles * layer.strands

    def by_bundle(values: Field) -> Field:
        return values.reshape(layer.bundles, -1).repeat(layer.strands, 0)

    # The layers' places are written for a collarette at 0.3.
    first = by_bundle(rng.uniform(*layer.start, layer.bundles).astype(np.float32))
    first = (
        first + (traits.collarette - 0.3) * ramp(first, 0, 0.2) + rng.normal(0, 0.012, (count, 1))
    )
    length = by_bundle(rng.uniform(*layer.length, layer.bundles).astype(np.float32))
    run = (_KNOTS - first).astype(np.float32)
    along = run / (length * rng.uniform(0.7, 1.1, (count, 1)))
    body = ramp(run, 0, 0.012 if layer.arch_mm else 0.06) * ramp(along, 1, 0.45)

    slant, arch, shade = (by_bundle(v) for v in rng.standard_normal((3, layer.bundles), np.float32))
    fan = 0.25 + np.abs(by_bundle(waves(rng, layer.bundles, 5, _KNOTS)))
    path_mm = layer.wander_mm * traits.waviness * by_bundle(_wander(rng, layer.bundles))
    path_mm += layer.spread_mm * fan * (rng.normal(size=(count, 1)) + 0.5 * _wander(rng, count))
    if layer.slant:
        path_mm += layer.slant * slant * run * WIDTH_MM
    if layer.arch_mm:
        path_mm += layer.arch_mm * arch * np.exp(-run.clip(0) / 0.035)
    home = (np.arange(layer.bundles) + rng.uniform(-0.8, 0.8, layer.bundles)) / layer.bundles
    turn = _by_knot(by_bundle(home.astype(np.float32)) + path_mm / girth_mm(_KNOTS))
    if layer.parting:
        _part(turn, crypts.midline, layer.parting * crypts.half_width, crypts.depth)

    # Fibres are painted row by row, so one that runs aslant must be wider along the row.
    slope = np.gradient(turn.T, _KNOTS[1] * WIDTH_MM, axis=1) * girth_mm(_KNOTS)
    width_mm = (
        layer.half_width_mm * rng.lognormal(0, 0.3, (count, 1)) * np.hypot(1, slope).clip(1, 6)
    )
    width_mm *= (0.6 + 0.4 * body) * np.exp(0.2 * waves(rng, count, 18, _KNOTS))
    light = layer.tone * (1 + 0.15 * shade.clip(-2, 2)) * (1 + 0.12 * waves(rng, count, 14, _KNOTS))
    # A fibre weaves in and out of its neighbours.
    opacity = layer.opacity * body * ramp(waves(rng, count, 9, _KNOTS), -2.2, 0.8)
    order = rng.permutation(count)
    half_width, opacity, light = (
        _by_knot(array[order]) for array in (width_mm / girth_mm(_KNOTS), opacity, light)
    )
    paint_fibres(stroma, turn.take(order, axis=1), half_width, opacity, light, layer.shadow)


def _wander(rng: np.random.Generator, count: int) -> Field:
    """Slow bends, with the corkscrew that lets a fibre fold as the pupil opens."""
    crimp: Field = (
        waves(rng, count, 34, _KNOTS) * rng.uniform(0, 0.6, (count, 1)).astype(np.float32) ** 2
    )
    return waves(rng, count, 4, _KNOTS) + 0.35 * waves(rng, count, 11, _KNOTS) + crimp


def _by_knot(array: Field) -> Field:
    return np.asarray(cv2.transpose(np.ascontiguousarray(array, np.float32)), np.float32)


@kernel
def _part(turn: Field, midline: Field, half_width: Field, depth: Field) -> None:
    """Push fibres (knots, fibres) out of the crypts (crypts, knots), crowding them at the rims."""
    for crypt in range(len(midline)):
        widest = half_width[crypt].argmax()
        reach = 1.6 * half_width[crypt, widest]
        opened = np.flatnonzero(half_width[crypt] > 1e-6)
        for fibre in range(turn.shape[1]):
            # One side for the fibre's whole length, or it would jump across the opening.
            apart = turn[widest, fibre] - midline[crypt, widest]
            apart -= np.rint(apart)
            if abs(apart) < 4 * reach:
                push = np.sign(apart) * np.exp(-abs(apart) / reach) * min(1.0, 0.3 + depth[crypt])
                for knot in opened:
                    turn[knot, fibre] += push * half_width[crypt, knot]
