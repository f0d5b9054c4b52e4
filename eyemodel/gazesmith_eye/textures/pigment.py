"""Colouring an iris, and the colours that a user may ask for.

No iris holds blue or green pigment. Its fibres scatter blue light back more than red, in front of
a black lining: thin stroma is deep blue, and thick stroma nearly white. Melanin in the front layer
filters that light. A little of the yellow kind makes green; much of the dark kind hides the fibres
and shows its own brown.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gazesmith_eye.anatomy import Side
from gazesmith_eye.errors import EyeError
from gazesmith_eye.fields import Field, bands, centres
from gazesmith_eye.textures.iris import Iris, eye_rng, paint_spots, soften
from gazesmith_eye.textures.rings import EDGES, KIND, Rings, ring_colours
from gazesmith_eye.textures.stroma import girth_mm

# How often a seed chooses each. Rare colours come up more often than in life.
_ODDS = {"blue": 0.22, "grey": 0.1, "green": 0.16, "hazel": 0.16, "amber": 0.08, "brown": 0.28}
NAMES = tuple(_ODDS)
INFRARED = "infrared"
_TWO_COLOURS = ("complete", "central", "sectoral", "zones")
# From the pupil's rim at 0 to the root at 1. They keep clear of the ruff and the limbal ring.
OUTER_ZONE, INNER_ZONE = (0.5, 0.8), (0.08, 0.28)


@dataclass(frozen=True)
class Colouring:
    """One iris's colours. Each is one of `NAMES` or "#rrggbb"; `main` may be `INFRARED`."""

    main: str
    centre: str | None = None
    sector: str | None = None
    inner: str | None = None  # if given, it and `main` are the exact colours of the two zones
    rings: Rings | None = None  # if given, `main` only chooses the pigment under them
    side: Side = "right"  # whose freckles those are


def choose_colour(seed: int) -> str:
    return str(eye_rng(seed, None, "colour").choice(NAMES, p=list(_ODDS.values())))


def parse_colour(text: str, side: Side) -> Colouring:
    """Read "green", "#5b7f3a", "infrared", or a heterochromia such as "central:blue,amber"."""
    kind, colon, rest = (part.strip() for part in text.lower().partition(":"))
    if not colon:
        return Colouring(INFRARED if kind == INFRARED else _read_word(kind, text))
    if kind == KIND:
        right, _, left = text.partition("/")
        pair = Rings.parse(right), Rings.parse(left or right)
        rings = pair[side == "left"]
        sector = rings.sector and f"#{rings.sector}"
        return Colouring(f"#{rings.colours[3]}", sector=sector, rings=rings, side=side)
    if kind not in _TWO_COLOURS or rest.count(",") != 1:
        raise _refusal(text)
    first, second = (_read_word(part.strip(), text) for part in rest.split(","))
    if kind == "zones":
        if first in NAMES or second in NAMES:
            raise EyeError("zones takes two hex colours, as in zones:4d6a55,7a5a2a.")
        return Colouring(first, inner=second)
    if kind == "complete":
        return Colouring(first if side == "right" else second)
    return Colouring(first, centre=second) if kind == "central" else Colouring(first, sector=second)


def _read_word(word: str, text: str) -> str:
    word = "grey" if word == "gray" else word
    if word in NAMES:
        return word
    if not re.fullmatch("#?([0-9a-f]{3}){1,2}", word):
        raise _refusal(text)
    digits = word.removeprefix("#")
    return "#" + (digits if len(digits) == 6 else "".join(2 * digit for digit in digits))


def _refusal(text: str) -> EyeError:
    shown = text if len(text) <= 60 else text[:60] + "..."
    return EyeError(
        f"The colour is {shown!r}. It must be {', '.join(NAMES)}, {INFRARED}, a hex colour from "
        "#000000 to #ffffff, or two colours as in complete:blue,brown, central:green,amber or "
        "sectoral:blue,brown."
    )


@dataclass(frozen=True)
class Pigment:
    haze: float  # 0 for fine fibres that scatter blue; 1 for coarse ones that scatter all colours
    melanin: float  # over the whole iris
    centre_melanin: float  # more, round the pupil
    tuft_melanin: float  # more, in patches; a dark iris is paler there
    yellowness: float  # 0 is all eumelanin, 1 all pheomelanin
    halo_melanin: float = 0.0


_PIGMENTS = {
    "blue": Pigment(0.05, 0.0, 0.13, 0.4, 0.9, 1.3),
    "grey": Pigment(0.55, 0.07, 0.2, 0.65, 0.7, 1.2),
    "green": Pigment(0.0, 0.6, 0.28, 0.5, 1.0, 1.1),
    "hazel": Pigment(0.2, 0.76, 2.0, 0.9, 0.62),
    "amber": Pigment(1.0, 1.62, 0.5, 0.4, 0.42, 0.5),
    "brown": Pigment(0.8, 2.75, 0.4, -0.6, 0.1),
}
# For red, green and blue light.
_SCATTER = 0.25, 0.63, 1.0
_EUMELANIN = 0.74, 1.05, 1.4
_PHEOMELANIN = 0.6, 0.55, 1.85
_VELVET = 1.4, 1.05, 0.65  # what the pigmented layer itself scatters back
_FRECKLE = 0.8, 0.35, 0.08  # as a share of the brightness under it
_RUFF = 0.026, 0.01, 0.004


def to_srgb(linear: Field) -> Field:
    linear = linear.clip(0, 1)
    return np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def to_linear(srgb: Field) -> Field:
    return np.where(srgb < 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


def colour_iris(iris: Iris, colouring: Colouring, seed: int) -> Field:
    """The strip's albedo, (rows, columns, 3) in linear light."""
    if colouring.main == INFRARED:
        return np.repeat(infrared_albedo(iris)[..., None], 3, axis=2)
    rings = colouring.rings
    if rings is not None and rings.freckles is not None:
        iris = replace(iris, freckles=np.zeros_like(iris.freckles))
    albedo = _one_colour(iris, colouring.main, seed)
    if rings is not None:
        albedo = _match_rings(albedo, iris, rings)
    if colouring.inner is not None:
        return _match_zones(albedo, iris.centre, _srgb(colouring.main), _srgb(colouring.inner))
    for colour, share in ((colouring.centre, iris.centre), (colouring.sector, iris.sector)):
        if colour is not None:
            # Pigment multiplies, so the edge between two colours is blended in its logarithm.
            ratio = (_one_colour(iris, colour, seed) + 1e-4) / (albedo + 1e-4)
            albedo *= ratio ** share[..., None]
    if rings is not None and rings.freckles:
        return _freckled(albedo, iris, rings.freckles, eye_rng(seed, colouring.side, "freckles"))
    return albedo


def _srgb(code: str) -> Field:
    return np.array(list(bytes.fromhex(code[1:]))) / 255


def _one_colour(iris: Iris, colour: str, seed: int) -> Field:
    if colour.startswith("#"):
        return _match(iris, _srgb(colour))
    pigment = _PIGMENTS[colour]
    haze, melanin, centre, tufts = eye_rng(seed, None, "pigment").uniform(-1, 1, 4).tolist()
    return _reflect(
        iris,
        replace(
            pigment,
            haze=pigment.haze + 0.1 * haze,
            melanin=pigment.melanin * (1 + 0.12 * melanin),
            centre_melanin=pigment.centre_melanin * (1 + 0.5 * centre),
            tuft_melanin=pigment.tuft_melanin * (1 + 0.8 * tufts),
        ),
    )


def _reflect(whole: Iris, pigment: Pigment) -> Field:
    scatter = np.array(_SCATTER) + pigment.haze * (0.66 - np.array(_SCATTER))
    # Where pigment gathers it is also redder.
    spread_absorbs, gathered_absorbs, freckle_absorbs = (
        ((1 - share) * np.array(_EUMELANIN) + share * np.array(_PHEOMELANIN)).tolist()
        for share in (pigment.yellowness, 0.4 * pigment.yellowness, 0.3)
    )
    albedo = np.empty((*whole.stroma.shape, 3), np.float32)
    for band in bands(len(albedo)):
        iris = whole[band]
        spread = pigment.melanin * iris.sheet
        gathered = pigment.centre_melanin * iris.centre * iris.sheet
        gathered += pigment.tuft_melanin * iris.tufts + pigment.halo_melanin * iris.halo
        freckle = 2.2 * iris.freckles
        hidden = 1 - np.exp(-0.4 * np.square(spread + gathered + 0.6 * freckle))
        # Light from between the fibres has come further through the pigment, and is richer.
        path = 1.25 - 0.4 * iris.stroma
        thick = iris.stroma**2 * iris.stroma
        velvet = 0.06 + iris.velvet * (0.45 + 0.85 * iris.velvet)
        for channel, strength in enumerate(scatter.tolist()):
            scattered = 0.3 * strength * iris.stroma + (0.2 + 0.22 * strength) * thick
            absorbed = (
                spread * spread_absorbs[channel] + gathered * gathered_absorbs[channel]
            ) * path
            absorbed += freckle * freckle_absorbs[channel]
            lit = (scattered + (velvet * _VELVET[channel] - scattered) * hidden) * np.exp(-absorbed)
            albedo[band, :, channel] = (lit + (_RUFF[channel] - lit) * iris.ruff) * iris.light
    return albedo.clip(1e-4, 0.95, out=albedo)


def infrared_albedo(iris: Iris) -> Field:
    """Melanin is nearly clear at 850 nm, so every iris is mid-grey and shows its relief."""
    grey = 0.05 + 0.2 * np.multiply(iris.stroma, 0.6 + iris.velvet)
    grey = grey * iris.light * (1 - 0.12 * iris.freckles)
    return grey * (1 - 0.85 * iris.ruff)


def _match(iris: Iris, target_srgb: Field) -> Field:
    """The nearest natural iris, tinted until the flat picture of it averages to the target."""
    step = max(len(iris.stroma) // 96, 1)
    sample = iris[step // 2 :: step, ::step]
    area = girth_mm(centres(len(iris.stroma))[step // 2 :: step])

    def average(albedo: Field) -> Field:
        return np.average(to_srgb(albedo).mean(axis=1), axis=0, weights=area)

    def miss(pigment: Pigment) -> float:
        log_ratio = np.log((average(_reflect(sample, pigment)) + 0.02) / (target_srgb + 0.02))
        return float(log_ratio.std() + 0.15 * abs(log_ratio.mean()))

    # Tufts would take a hue of their own under a strong tint.
    nearest = replace(min(_PIGMENTS.values(), key=miss), tuft_melanin=0.0, halo_melanin=0.0)
    log_power = _tint_for(_reflect(sample, nearest), average, target_srgb)
    return _tint(_reflect(iris, nearest), log_power)


def _match_zones(albedo: Field, centre: Field, outer_srgb: Field, inner_srgb: Field) -> Field:
    """Tint each zone to its own colour. They meet along the sunburst's ragged edge."""
    step = max(len(albedo) // 96, 1)
    outer, inner = (
        _tint_for(
            albedo[round(start * len(albedo)) : round(end * len(albedo)) : step, ::step],
            lambda zone: to_srgb(zone).mean(axis=(0, 1)),
            target,
        )
        for (start, end), target in ((OUTER_ZONE, outer_srgb), (INNER_ZONE, inner_srgb))
    )
    return _tint(albedo, outer + (inner - outer) * centre[..., None])


def _freckled(albedo: Field, iris: Iris, count: int, rng: np.random.Generator) -> Field:
    """After any tint, so that they are brown whatever lies under them."""
    ragged = 6 * (iris.stroma.mean() - iris.stroma)
    spots = paint_spots(rng, ragged.shape, count, (0.42, 0.82), (0.11, 0.24), ragged)[..., None]
    brown = np.array(_FRECKLE, np.float32) * albedo.mean(axis=2, keepdims=True)
    return albedo * ((brown + 1e-4) / (albedo + 1e-4)) ** (1.6 * spots).clip(0, 1)


def _match_rings(albedo: Field, iris: Iris, rings: Rings) -> Field:
    """Tint each ring to its own colour. They meet along the sunburst's ragged edge."""
    reach = 0.2 * iris.centre + 0.3 * soften(iris.stroma, 0.04)
    place = centres(len(albedo))[:, None] - reach + reach.mean(axis=1, keepdims=True)
    steps, middles = np.linspace(0, 1, 256), (EDGES[1:] + EDGES[:-1]) / 2
    place = (255 * place.clip(0, 1)).astype(np.uint8)
    target = to_linear(np.array([_srgb(f"#{code}") for code in rings.colours])) + 1e-4

    def tinted(log_power: Field, every: slice) -> Field:
        table = np.array([np.interp(steps, middles, each) for each in log_power.T], np.float32).T
        return _tint(albedo[every, every], table[place[every, every]])

    log_power, sample = np.zeros_like(target), slice(None, None, max(len(albedo) // 64, 1))
    clear = iris.sector[sample, sample] < (0.5 if rings.sector else np.inf)
    for _ in range(8):
        found = ring_colours(tinted(log_power, sample), clear)
        assert found is not None
        log_power += np.log(target / found)
    return tinted(log_power, slice(None))


def _tint_for(albedo: Field, average: Callable[[Field], Field], target_srgb: Field) -> Field:
    log_power = np.zeros(3, np.float32)
    for halving in range(14):
        log_power -= np.sign(average(_tint(albedo, log_power)) - target_srgb) * 8 / 2**halving
    return log_power


def _tint(albedo: Field, log_power: Field) -> Field:
    """A plain gain in the darks, which eases toward white where a gain would clip."""
    return -np.expm1(np.log1p(-albedo) * np.exp(log_power))
