"""The exposure, the tone curve and the fall of light: those that give renders the samples' levels.

Frames are compared as thumbnails, through a field of five numbers, in which no face can hide.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import approx_fprime, least_squares

from gazesmith.capture.look import eye_levels, luma
from gazesmith.capture.measurement import PUPIL, SCLERA
from gazesmith.core.progress import Progress
from gazesmith.dataset.like.draft import (
    Draft,
    Table,
    beyond,
    deviation,
    rounded,
    span_of,
    trial_items,
)
from gazesmith.dataset.like.samples import Sample
from gazesmith.dataset.make import choose_renderer
from gazesmith.dataset.renderers import Rendering, Tracer
from gazesmith.media.filters import Mask, resize
from gazesmith.media.pictures import Picture
from gazesmith.media.sensor import falloff
from gazesmith_eye.fields import centres
from gazesmith_eye.pose import Array

_PEOPLE, _TRIALS = 8, 32
_TRIAL_PX_PER_MM = 8.0
_SIDE_PX, _CELLS = 48, 12  # of a thumbnail, and of the grid in which their means are compared
_PERCENTILES = 1, 4, 10, 25, 75, 90, 97
_USUAL_GAMMA, _COLOUR_GAMMA = 1.4, 2.0
_LEAST_SCATTER, _MOST_SCATTER = 0.08, 0.3
_BLACKEST = 0.8  # of the lowest median level: a higher black would leave a blank picture
_U, _V = np.meshgrid(2 * centres(_SIDE_PX) - 1, 2 * centres(_SIDE_PX) - 1)
_SHAPES = np.array([_U, _V, _U * _U, _U * _V, _V * _V])  # of `sensor.shading`
_GAMMA, _VIGNETTE, _SHADING = 0, 1, slice(2, None)
_DOUBTS = np.array([0.2, 0.6, 2, 2, 0.7, 0.7, 0.7])  # so light that falls evenly is a vignette
_LEEWAY = 0.04  # of the middle level


@dataclass(frozen=True)
class _Trials:
    """Rendered light, and the sensor's first steps on its thumbnails."""

    lights: Array  # (trials, side, side)
    pupil: float  # its light
    seen: Mask
    shape: tuple[int, int]  # of a whole picture
    levels: Array  # the median that each is exposed to
    pupil_level: float

    def recorded(self, state: Array) -> tuple[Array, float, Array]:
        """The pictures, the black level that gives the pupil its own, and the exposures."""
        gamma, loss = state[_GAMMA], falloff.__wrapped__((*self.shape, 1), state[_VIGNETTE])
        gain = np.exp(np.tensordot(state[_SHADING], _SHAPES, 1))
        lights = self.lights * gain / resize(loss[..., 0], (_SIDE_PX, _SIDE_PX))
        medians = np.median(lights[:, self.seen], axis=1).clip(1e-4)
        dark = min((self.pupil / np.median(medians)) ** (1 / gamma), 0.5)
        black = np.clip((self.pupil_level - dark * np.median(self.levels)) / (1 - dark), 0, 120)
        exposures = ((self.levels - black).clip(1) / (255 - black)) ** gamma / medians
        bent = (lights * exposures[:, None, None]).clip(0, 1) ** (1 / gamma)
        return black + (255 - black) * bent, float(black), exposures


def fit_tone(
    draft: Draft,
    samples: Sequence[Sample],
    seen: Mask,
    rooms: Sequence[Mask],
    progress: Progress,
) -> Draft:
    """`seen` is what lies within the rim and the borders, and `rooms` what lies past the face."""
    pupils, scleras = np.transpose([eye_levels(luma(s.picture), s.eye, seen) for s in samples])
    renderings = _render_trials(draft, samples, progress)
    if draft.config.spectrum == "colour":
        return draft.with_fitted(sensor=_white_carded(renderings, scleras))
    real = np.array([_thumbnail(luma(each.picture)) for each in samples])
    lights = np.array([_thumbnail(each.light[..., 0].clip(0, 3)) for each in renderings])
    metered = _thumbnail(seen) > 0.95
    metered |= not metered.any()
    small = _on_the_face(metered, rooms, renderings)
    medians = np.median(real[:, small], axis=1)
    scatter = _scatter(real, lights, small)
    draws = np.random.default_rng(0).standard_normal((len(lights), len(_SHAPES)))
    trials = _Trials(
        lights * np.exp(np.tensordot(scatter * (draws - draws.mean(axis=0)), _SHAPES, 1)),
        _usual_light(renderings, PUPIL, 35),
        small,
        (_SIDE_PX, max(round(_SIDE_PX * seen.shape[1] / seen.shape[0]), 1)),
        np.quantile(medians, centres(len(lights))),
        float(np.median(pupils)),
    )
    state = _best_state(draft, trials, real)
    _, black, exposures = trials.recorded(state)
    sensor = _levels(draft, np.median(real[:, metered], axis=1), pupils, black) | {
        "exposure": span_of(exposures, 0, (0.02, 20)),
        "gamma": rounded((state[_GAMMA] * np.array([0.88, 1.12])).clip(0.5, 3)),
        "vignette": rounded((1 - (1 - state[_VIGNETTE]) * np.array([1.2, 0.8])).clip(0, 0.99), 2),
        "shading": rounded((state[_SHADING] * (draft.nasal, 1, 1, draft.nasal, 1)).round(2)),
        "shading_scatter": rounded(scatter, 2),
    }
    if draft.gives("sensor", "exposure"):
        del sensor["level"]
    return draft.with_fitted(sensor=sensor)


def _on_the_face(seen: Mask, rooms: Sequence[Mask], renderings: Sequence[Rendering]) -> Mask:
    """Faces end in different places, and how dark the room is says nothing of the camera."""
    if not any(room.any() for room in rooms):
        return seen
    past = [_thumbnail(room) for room in (*rooms, *(each.visible.room for each in renderings))]
    face = seen & (np.mean(past, axis=0) < 0.05)
    return face if face.any() else seen


def _levels(draft: Draft, medians: Array, pupils: Array, black: float) -> Table:
    """The spans of the median level and of black. Each keeps clear of the other, if it is given."""
    low, high = span_of(medians, 0.12 * float(np.median(medians)), (2, 250))
    # A few far brighter frames still stretch it, by half as many stops.
    high = rounded(np.sqrt(high * np.clip(np.percentile(medians, 90), high, 250)))
    sensor, black = draft.config.sensor, min(black, _BLACKEST * low)
    if sensor.level is not None:
        black, (low, high) = black * min(sensor.level[0] / low, 1), sensor.level
    elif draft.gives("sensor", "black_level"):
        lift = max(sensor.black_level[1] + max((low - black) / 2, 2) - low, 0)
        low, high = rounded(np.minimum([low + lift, high + lift], 250))
    half = min(max(1.3 * deviation(pupils), 4), black + 2, (low - black) / 2 + 1)
    blacks = np.clip([black - half, black + half], 0, min(low - 1, 128)).astype(int)
    return {"level": [low, high], "black_level": blacks.tolist()}


def _render_trials(draft: Draft, samples: Sequence[Sample], progress: Progress) -> list[Rendering]:
    zoom = min(_TRIAL_PX_PER_MM / float(np.median([each.px_per_mm for each in samples])), 1.0)
    config = draft.trial(_PEOPLE, zoom)
    # Cycles takes seconds for a picture, whose light is nearly the tracer's.
    renderer = Tracer() if config.renderer == "cycles" else choose_renderer(config)
    renderings = []
    for rendering in renderer.render([item.setup for item in trial_items(config, _TRIALS)]):
        renderings.append(rendering)
        progress(len(renderings) / _TRIALS)
    return renderings


def _best_state(draft: Draft, trials: _Trials, real: Array) -> Array:
    cell_weight = 4 / _CELLS / np.sqrt(trials.seen.mean())  # the grid counts as 16 levels
    usual = np.array([_USUAL_GAMMA, 0.3, 0, 0, 0, 0, 0])
    doubts, sensor = _DOUBTS.copy(), draft.config.sensor
    for place, key in ((_GAMMA, "gamma"), (_VIGNETTE, "vignette")):
        if draft.gives("sensor", key):
            usual[place], doubts[place] = np.mean(getattr(sensor, key)), 1e-3

    def summary(pictures: Array) -> Array:
        """Where they are bright on average, and how far their levels spread."""
        medians = np.median(pictures[:, trials.seen], axis=1)
        pictures = pictures / np.sqrt(medians + 8)[:, None, None]  # or bright frames would rule
        grid = cell_weight * resize(pictures.mean(axis=0) * trials.seen, (_CELLS, _CELLS))
        spread = np.percentile(pictures[:, trials.seen], _PERCENTILES, axis=1).mean(axis=1)
        return np.r_[grid.ravel(), spread] / (_LEEWAY * np.sqrt(np.median(trials.levels) + 8))

    wanted = summary(real)

    def misses(state: Array) -> Array:
        return np.r_[summary(trials.recorded(state)[0]) - wanted, (state - usual) / doubts]

    bounds = [0.5, 0, *[-5] * 5], [3, 0.9, *[5] * 5]
    nudge = 0.01  # wide enough that medians and single precision do not tell

    def slopes(state: Array) -> Array:
        return approx_fprime(state, misses, -nudge)

    start = np.clip(usual, np.add(bounds[0], nudge), np.subtract(bounds[1], nudge))
    return np.asarray(least_squares(misses, start, slopes, bounds, max_nfev=15, ftol=1e-3).x)


def _scatter(real: Array, lights: Array, seen: Mask) -> float:
    """By how much more the shading differs between the samples than between renders."""
    shapes = np.column_stack([np.ones(seen.sum()), *_SHAPES[:, seen]])
    real_sd, made_sd = (
        np.median(deviation(np.linalg.lstsq(shapes, logs[:, seen].T, rcond=None)[0].T)[1:])
        for logs in (_USUAL_GAMMA * np.log(real + 8), np.log(lights + 0.02))
    )
    return float(np.clip(beyond(real_sd, made_sd), _LEAST_SCATTER, _MOST_SCATTER))


def _white_carded(renderings: Sequence[Rendering], scleras: Array) -> Table:
    """How dark a face is in colour is its owner's, so only the sclera is metered."""
    exposures = (scleras.clip(8) / 255) ** _COLOUR_GAMMA / _usual_light(renderings, SCLERA, 75)
    return {"exposure": span_of(exposures, 0.15 * np.median(exposures), (0.02, 20))}


def _usual_light(renderings: Sequence[Rendering], label: int, percentile: float) -> float:
    parts = [each.light[each.labels == label] for each in renderings]
    return float(np.median([np.percentile(p, percentile) for p in parts if p.size] or [0.01]))


def _thumbnail(plane: Array | Mask | Picture) -> Array:
    return resize(plane.astype(np.float32), (_SIDE_PX, _SIDE_PX))
