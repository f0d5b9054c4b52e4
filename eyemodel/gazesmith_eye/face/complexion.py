"""The colour of the skin, its microrelief, and the hair that grows from it: lashes and brow."""

from dataclasses import dataclass
from functools import cache, lru_cache

import cv2
import numpy as np

from gazesmith_eye.face.surface import (
    ALONG,
    CONTACT,
    LASH_LINE,
    RINGS,
    SPOKES,
    UPNESS,
    Face,
    Skin,
    at_rest,
)
from gazesmith_eye.fields import Field, bell, noise, ramp
from gazesmith_eye.pose import Array
from gazesmith_eye.textures.iris import eye_rng

TILE_MM = 28.0  # the side of the microrelief's tile
TILE_PX = 512

_PALE = np.array([0.64, 0.47, 0.39], np.float32)
_MELANIN = np.array([1.8, 2.15, 2.4], np.float32)  # what each absorbs of red, green and blue
_BLOOD = np.array([0.04, 0.5, 0.42], np.float32)
_FLESH = np.array([0.55, 0.24, 0.21], np.float32)
# Red, green, blue and infrared, in which carbon and iron oxide are dark and most dyes are clear.
_POWDERS = (
    (0.05, 0.045, 0.05, 0.16),
    (0.16, 0.08, 0.045, 0.3),
    (0.17, 0.06, 0.13, 0.42),
    (0.07, 0.12, 0.22, 0.36),
    (0.4, 0.22, 0.08, 0.5),
)
_LINER = 0.025

_STEPS = np.linspace(0, 1, 6)  # from root to tip
_TAPER = 1 - 0.8 * _STEPS**1.6
_CLUMPS = 24


@lru_cache(4)
def skin_albedo(face: Face, colour: bool) -> Field:
    """(V, 3), or (V, 1) in infrared, where melanin and blood are nearly clear."""
    rng = eye_rng(face.seed, face.side, "complexion")
    blotches, veins = (noise(rng, (RINGS, SPOKES), [(7, 12, 1), (19, 40, 0.6)]) for _ in range(2))
    rest_mm, away_mm, _ = at_rest(face)
    x_mm, y_mm, ring = rest_mm[..., 0], rest_mm[..., 1], np.arange(RINGS)[:, None]
    lashes = ramp(ALONG, 0.92, 0.7) * (0.65 + 0.35 * np.sign(UPNESS))
    liner = 0.25 + 0.9 * eye_rng(face.seed, None, "liner").random() ** 3
    shade = liner * lashes * bell((ring - LASH_LINE - 0.6) / 1.5)  # roots, and make-up
    shade += 0.35 * bell((y_mm - brow_line_mm(face, x_mm)) / 3.5) * bell((x_mm + 1) / 21) ** 3
    flesh = ramp(ring + np.zeros(SPOKES), LASH_LINE - 0.5, CONTACT - 0.5)
    if colour:
        melanin = face.melanin**1.6 + 0.16 * bell(away_mm / 7) + 0.018 * blotches
        blood = face.flush * (0.15 + 0.22 * bell(away_mm / 4) + 0.07 * veins)
        albedo = _PALE * np.exp(-melanin[..., None] * _MELANIN - blood[..., None] * _BLOOD)
        albedo += (_FLESH * (1 - 0.5 * face.melanin) - albedo) * flesh[..., None]
    else:
        albedo = (0.74 - 0.2 * face.melanin) * np.exp(0.025 * blotches - 0.2 * flesh)[..., None]
    if face.shadow or face.liner:
        albedo = _made_up(face, albedo, blotches)
    return (albedo * np.exp(-shade)[..., None]).reshape(RINGS * SPOKES, -1).astype(np.float32)


def _made_up(face: Face, albedo: Field, blotches: Field) -> Field:
    """Shadow over the upper lid, deepest toward the temple, and liner along the lashes."""
    rng, away_mm = eye_rng(face.seed, None, "make-up"), at_rest(face)[1]
    powder = np.array(_POWDERS[rng.integers(len(_POWDERS))], np.float32)
    powder = powder[:3] if albedo.shape[2] == 3 else powder[3:]
    on_skin = ramp(np.arange(RINGS)[:, None], LASH_LINE - 2, LASH_LINE)
    upper = ramp(UPNESS + 0.25 * (1 - ALONG), -0.05, 0.3)
    reach_mm = (face.crease_mm + rng.uniform(2, 5)) * (1.1 - 0.5 * ALONG) * (0.18 + 0.82 * upper)
    dusted = ramp(away_mm / reach_mm, 1.3, 0.35) * (0.95 - 0.35 * ALONG + 0.04 * blotches)
    albedo = albedo + (powder - albedo) * (face.shadow * on_skin * dusted).clip(0, 1)[..., None]

    lower, wing_mm = rng.uniform(0, 1) > 0.4, rng.uniform(0, 3)
    width_mm = face.liner * (1.9 - 1.3 * ALONG) * (upper + 0.5 * lower * (1 - upper))
    width_mm = width_mm + face.liner * wing_mm * bell((UPNESS - 0.3) / 0.09) * (ALONG < 0.5)
    lined = ramp(away_mm - width_mm, 0.25, -0.1) * ramp(width_mm, 0, 0.15) * ramp(ALONG, 0.97, 0.85)
    return albedo + (_LINER - albedo) * (on_skin * lined)[..., None]


def brow_line_mm(face: Face, x_mm: Field) -> Field:
    """The y of the middle of the brow, with x toward the nose."""
    return face.brow_mm - np.where(x_mm < -5, 0.016, 0.007) * np.square(x_mm + 5)


@cache
def microrelief(size_px: int) -> Field:
    """A tile that wraps, (size, size, 3): the skin's slope across and up, and its mottle."""
    if size_px < TILE_PX:
        smaller = cv2.resize(microrelief(TILE_PX), (size_px, size_px), interpolation=cv2.INTER_AREA)
        return np.asarray(smaller, np.float32)
    rng = np.random.default_rng(0)
    up = np.fft.fftfreq(TILE_PX, TILE_MM / TILE_PX)[:, None]
    across = np.fft.rfftfreq(TILE_PX, TILE_MM / TILE_PX)

    def cloud(wide_mm: float, tall_mm: float) -> Field:
        white = np.fft.rfft2(rng.standard_normal((TILE_PX, TILE_PX)))
        field = np.fft.irfft2(white * bell(np.hypot(across * wide_mm, up * tall_mm)))
        return (field / field.std()).astype(np.float32)

    # Furrows lie where a smooth field crosses zero: a fine net, and longer lines along the lids.
    net, lines = (
        bell(cloud(1.2, 0.7) / 0.55),
        bell(cloud(14, 2.2) / 0.25) * ramp(cloud(9, 5), -1, 1),
    )
    height = 0.3 * cloud(0.6, 0.4) + 0.4 * cloud(2.5, 1.2) - 0.55 * net - 1.0 * lines
    slopes = np.dstack([np.roll(height, 1, axis) - np.roll(height, -1, axis) for axis in (1, 0)])
    mottle = 0.6 * cloud(3, 2.5) + 0.5 * cloud(0.8, 0.7) - 0.7 * net - 2.2 * lines
    return np.dstack([slopes / slopes.std(), mottle - mottle.mean()])


@dataclass(frozen=True)
class Hair:
    points_mm: Field  # (strands, points, 3)
    radii_mm: Field  # (strands, points)


@dataclass(frozen=True)
class _Lashes:
    spokes: Array  # where each is rooted, between two spokes
    paths_mm: Array  # (strands, points, 3): along the lid, out of it, and away from the opening
    radii_mm: Array


def grow_hair(face: Face, skin: Skin) -> Hair:
    lashes, brow = _lashes(face), _brow(face)
    line, contact = skin.rings_mm[[LASH_LINE, CONTACT]] * (face.nasal, 1, 1)
    along = _unit(np.roll(line, -2, axis=0) - np.roll(line, 2, axis=0))
    # They leave a lid square to its edge, but never far from straight ahead.
    out = _unit(_unit(line - contact) * (0.8, 0.8, 1) + (0, 0, 0.3))
    frames = np.stack([line, along, out, _unit(np.cross(along, out))], axis=1)
    first, share = np.divmod(lashes.spokes, 1)
    before, after = (frames[(first.astype(int) + step) % SPOKES] for step in (0, 1))
    frames = before + (after - before) * share[:, None, None]
    points_mm = np.concatenate([frames[:, :1] + lashes.paths_mm @ frames[:, 1:], brow.points_mm])
    radii_mm = np.concatenate([lashes.radii_mm, brow.radii_mm])
    return Hair((points_mm * (face.nasal, 1, 1)).astype(np.float32), radii_mm.astype(np.float32))


@lru_cache(8)
def _lashes(face: Face) -> _Lashes:
    person, rng = (eye_rng(face.seed, side, "lashes") for side in (None, face.side))
    mascara = person.random() < 0.2
    length_mm = person.uniform(7, 10) if mascara else person.uniform(5, 8.5)
    radius_mm = person.uniform(0.055, 0.075) if mascara else person.uniform(0.033, 0.058)
    clumping = person.uniform(0.6, 1.0) if mascara else person.uniform(0.2, 0.8)
    droop_deg, curl_deg = person.uniform(-35, -5), person.uniform(60, 110) + 20 * mascara
    count = int(person.integers(110, 190))
    length_mm, radius_mm = length_mm + 1.5 * face.mascara, radius_mm + 0.05 * face.mascara
    clumping, curl_deg = clumping + (0.95 - clumping) * face.mascara, curl_deg + 15 * face.mascara
    length_mm, droop_deg = face.lash_length * length_mm, droop_deg + face.lash_curl_deg

    def row(sign: int, count: int, length_mm: float, radius_mm: float, turn_deg: Array) -> _Lashes:
        along = rng.uniform(0.015, 0.85, count)  # the lids round the caruncle are bare
        clumps = rng.uniform(0, 0.85, _CLUMPS)
        clump = np.abs(along[:, None] - clumps).argmin(axis=1)
        own, shared = rng.standard_normal((4, count)), rng.standard_normal((4, _CLUMPS))[:, clump]
        lean, sway, tilt, size = (1 - 0.7 * clumping) * own + clumping * shared
        lengths_mm = length_mm * (0.3 + 0.7 * np.sin(np.pi * (along / 0.88) ** 0.65))
        lengths_mm *= np.exp(0.12 * size) * rng.uniform(0.55, 1.1, count)
        angle = np.radians(turn_deg + 9 * tilt[:, None])
        # Spokes run toward the temple on the upper lid, and toward the nose on the lower.
        pull = 0.2 - 0.25 * along + clumping * 22 * (along - clumps[clump]) / lengths_mm
        aside = (sign * pull + 0.14 * lean)[:, None] + 0.22 * sway[:, None] * _STEPS
        steps = np.dstack([aside, np.cos(angle), np.sin(angle)]) * lengths_mm[:, None, None]
        paths_mm = (steps.cumsum(axis=1) - steps) / (len(_STEPS) - 1)
        paths_mm[..., 2] += rng.uniform(0, 0.6, (count, 1))
        spokes = sign * np.arccos(2 * along - 1) / (2 * np.pi) % 1 * SPOKES
        radii_mm = radius_mm * rng.uniform(0.65, 1.2, count) * (1 - 0.6 * along**2)
        return _Lashes(spokes, paths_mm, radii_mm[:, None] * _TAPER)

    upper = row(1, count, length_mm, radius_mm, droop_deg + curl_deg * _STEPS)
    lower = row(-1, count * 2 // 5, 0.52 * length_mm, 0.62 * radius_mm, 5.0 + 45.0 * _STEPS)
    return _Lashes(
        *map(np.concatenate, zip(vars(upper).values(), vars(lower).values(), strict=True))
    )


@lru_cache(8)
def _brow(face: Face) -> Hair:
    person, rng = (eye_rng(face.seed, side, "brow") for side in (None, face.side))
    count, spread_mm = int(person.integers(350, 650)), person.uniform(1.2, 2.4)
    inward = rng.random(count) ** 0.8
    x_mm = -19 + 40 * inward
    rise = rng.standard_normal(count).clip(-2.2, 2.2)
    y_mm = brow_line_mm(face, x_mm.astype(np.float32)) + spread_mm * (0.5 + 0.7 * inward) * rise
    # They stand up by the nose, and lie toward the temple and the brow's own middle further out.
    heading = 3.45 - 1.5 * inward**2 + 0.2 * rise + rng.normal(0, 0.14, count)
    turn = heading[:, None] + rng.normal(0.4, 0.25, (count, 1)) * (_STEPS - 0.5)
    steps = np.exp(1j * turn) * rng.uniform(0.6, 1.5, (count, 1))
    paths = ((x_mm + 1j * (y_mm - 1))[:, None] + steps.cumsum(axis=1) - steps).astype(np.complex64)
    z_mm = face.height_mm(paths.real, paths.imag) + 0.5 + rng.uniform(0.4, 1.4, (count, 1)) * _STEPS
    radii_mm = person.uniform(0.025, 0.045) * rng.uniform(0.6, 1.2, (count, 1)) * _TAPER
    return Hair(np.dstack([paths.real, paths.imag, z_mm]), radii_mm.astype(np.float32))


def _unit(vectors: Array) -> Array:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
