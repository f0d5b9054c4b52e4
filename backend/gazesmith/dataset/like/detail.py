"""Blur, noise and the lamps' size: make pictures, measure them as the samples were, and correct.

Read from the samples alone they would be too large, since skin has a grain and an eye no hard edge.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from gazesmith.capture.look import blur_of, luma, noise_of
from gazesmith.capture.measurement import Measurement, State
from gazesmith.core.progress import Progress
from gazesmith.dataset.like.draft import Draft, rounded, span_of
from gazesmith.dataset.like.lamps import LEAST_SEEN, corneal_glints
from gazesmith.dataset.like.samples import Sample, evenly
from gazesmith.dataset.make import make_items
from gazesmith.dataset.renderers import Tracer
from gazesmith.media.filters import Mask, blur, dilate
from gazesmith.media.pictures import Picture
from gazesmith_eye.pose import Array

_BLUR, _NOISE, _GRAIN, _GLINT = range(4)
_PEOPLE, _TRIALS, _ROUNDS = 3, 9, 3
_MOST_SAMPLES = 24
_QUIET = 8  # a percentile: fine skin passes for noise everywhere but in the shadows
_BURNT = 245
_LEAST_BLUR_PX = 0.5  # with less, the lids' edges are jagged
_LAMP_SHARES = 0.006, 0.085  # its radius, of its distance: any wider is too dim to make a glint


def fit_detail(draft: Draft, samples: Sequence[Sample], seen: Mask, progress: Progress) -> Draft:
    real = _measures(((each.picture, each.eye) for each in evenly(samples, _MOST_SAMPLES)), seen)
    wanted = np.median(real, axis=0)
    blur_px, noise, share = max(wanted[_BLUR], _LEAST_BLUR_PX), wanted[_NOISE], 0.03
    for done in range(_ROUNDS):
        trial = _with_detail(draft, real, blur_px, noise, share)
        if len(made := _measures(_made(trial), seen)):
            found = np.median(made, axis=0)
            blur_px = max(blur_px * (wanted[_BLUR] / found[_BLUR]) ** 1.3, _LEAST_BLUR_PX)
            noise *= np.clip((wanted[_NOISE] + 0.1) / (found[_NOISE] + 0.1), 0.5, 2)
            if wanted[_GLINT] and found[_GLINT]:
                growth = np.clip((wanted[_GLINT] / found[_GLINT]) ** 1.5, 0.5, 2)
                share = np.clip(share * growth, *_LAMP_SHARES)
        progress((done + 1) / _ROUNDS)
    return _with_detail(draft, real, blur_px, noise, share)


def _with_detail(draft: Draft, real: Array, blur_px: float, noise: float, share: float) -> Draft:
    """These in the middle, with the spread that the samples have."""
    config, ratios = draft.config, (real + 0.1) / (np.median(real, axis=0) + 0.1)
    blurs, noises = (span_of(ratios[:, part], 0.2, (0.4, 1.6)) for part in (_BLUR, _NOISE))
    bright = np.clip(np.mean(config.sensor.level or 128) / 255, 0.05, 1)
    sensor = {
        "blur_px": rounded(np.multiply(blurs, blur_px).clip(_LEAST_BLUR_PX, 20), 2),
        "read_noise": rounded(np.multiply(noises, noise * 0.5**0.5).clip(0, 64), 2),
        "shot_noise": rounded(np.multiply(noises, noise * (0.5 / bright) ** 0.5).clip(0, 64), 2),
        "grain_px": rounded(np.median(real[:, _GRAIN]), 2),
    }
    lights = {}
    if config.lights.positions_mm and np.mean(real[:, _GLINT] > 0) >= LEAST_SEEN:
        distance_mm = np.linalg.norm(config.lights.positions_mm, axis=1).mean()
        lights["radius_mm"] = rounded(share * distance_mm, 2)
    return draft.with_fitted(sensor=sensor, lights=lights)


def _made(draft: Draft) -> Iterable[tuple[Picture, Measurement]]:
    for item, picture, mask in make_items(draft.trial(_PEOPLE), Tracer(), range(_TRIALS)):
        features = replace(item.setup, lights=()).features()
        if np.isfinite([features.pupil, features.iris]).all():
            opening = (mask > 0).astype(np.float32)
            yield (
                picture,
                Measurement(State.open, mask, opening, features.pupil, features.iris, None, 1),
            )


def _measures(frames: Iterable[tuple[Picture, Measurement]], seen: Mask) -> Array:
    rows = []
    for picture, eye in frames:
        assert eye.iris is not None
        grey, glints = luma(picture), corneal_glints(picture, eye.labels, eye.iris)
        glint_px = np.sqrt(glints[0].a * glints[0].b) if glints else 0
        blur_px = np.sqrt(blur_of(grey, eye) * _sharpest_px(grey, seen, eye.iris[2]))
        rows.append([blur_px, *noise_of(grey, seen, _QUIET), glint_px])
    return np.array(rows)


def _sharpest_px(grey: Picture, seen: Mask, iris_radius_px: float) -> float:
    """The blur of the strongest edges, by how much more blur flattens them.

    A pupil's edge alone misleads where the lens is focused on the lashes, or flares.
    """
    step_px = max(iris_radius_px / 60, 1)
    once = blur(grey.astype(np.float32), 0.6 * step_px)
    fine, coarse = (np.hypot(*np.gradient(each)) for each in (once, blur(once, 1.5 * step_px)))
    # A glint that burns out has a steep edge however soft the lens is.
    inside = ~dilate(~seen | (grey > _BURNT), 2 * round(4 * step_px) + 1)
    inside |= not inside.any()
    steep, flattened = (np.percentile(each[inside], 99.5) + 1e-3 for each in (fine, coarse))
    return float(1.5 * step_px / np.sqrt(max((steep / flattened) ** 2 - 1, 0.05)))
