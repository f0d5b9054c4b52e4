"""The made eyes that the segmenter and the rim network learn from.

Many are as `gazesmith dataset` would make them for some device. Some of those devices are fitted to
the training people's frames, and the rest are drawn far and wide.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gazesmith.controleye.frames import photograph
from gazesmith.core.errors import GazesmithError
from gazesmith.dataset.config import Config, build_config
from gazesmith.dataset.like.fit import fit_camera
from gazesmith.dataset.like.samples import Named, evenly
from gazesmith.dataset.make import make_items
from gazesmith.dataset.renderers import Rendering, Setup, Tracer, visibility_of
from gazesmith.dataset.sections import Stills
from gazesmith.media.filters import resize
from gazesmith.training.capture.labelled_eyes import (
    RENDERED_SIDE_PX,
    LabelledEye,
    rendered_eyes,
    within,
)
from gazesmith.training.loop import Run
from gazesmith.training.real_eyes import RealFrame
from gazesmith.training.rendered import log_uniform
from gazesmith_eye.anatomy import Anatomy
from gazesmith_eye.face.render import render

PICTURES_PER_PERSON = 6  # a person takes about as long to draw
FITTED_SHARE, FINISHED_SHARE = 0.25, 0.55  # of the devices' pictures
_FRAMES_TO_FIT, _FITTED_SIDE_PX = 20, 320
_SHAPES = (4, 3), (4, 3), (1, 1), (1, 1), (3, 2), (8, 5), (3, 4)


@dataclass(frozen=True)
class _Finisher(Tracer):
    """ControlEye's photograph without its iris, which is slow and too fine to show here."""

    def render(self, setups: Sequence[Setup]) -> Iterator[Rendering]:
        for setup in setups:
            visible = visibility_of(setup)
            light = render(visible, setup.lighting, setup.colour, setup.albedo())
            yield Rendering(photograph(light, visible, "cpu"), visible)


def made_eyes(
    frames: list[RealFrame], run: Run, *, rendered: int, from_devices: int
) -> Iterator[LabelledEye]:
    """`frames` are the training people's. A short run gets fewer: about one for each step."""
    share = min(run.steps / (rendered + from_devices), 1)
    yield from rendered_eyes(math.ceil(share * rendered), run.seed)
    yield from device_eyes(frames, math.ceil(share * from_devices), run.seed, run.report)


def device_eyes(
    frames: list[RealFrame], count: int, seed: int, report: Callable[[str], None]
) -> Iterator[LabelledEye]:
    random = np.random.default_rng([seed, 0, 1])
    fitted = list(_fit_devices(frames, report))
    people = math.ceil(count / PICTURES_PER_PERSON)
    for person in range(people):
        is_fitted = fitted and person < FITTED_SHARE * people
        config = fitted[person % len(fitted)] if is_fitted else any_device(random)
        yield from one_person(random, config)


def _fit_devices(frames: list[RealFrame], report: Callable[[str], None]) -> Iterator[Config]:
    """A source's frames of one size are taken to be one device's."""
    devices = defaultdict[str, list[Named]](list)
    for frame in frames:
        picture = frame.picture()
        zoom = min(_FITTED_SIDE_PX / max(picture.shape), 1)
        size_px = round(zoom * picture.shape[1]), round(zoom * picture.shape[0])
        device = f"{frame.source} at {picture.shape[1]} × {picture.shape[0]}"
        devices[device].append((frame.name, resize(picture, size_px)))
    for device, pictures in devices.items():
        if len(pictures) >= _FRAMES_TO_FIT:
            try:
                yield fit_camera(evenly(pictures, _FRAMES_TO_FIT), {}).config
                report(f"Fitted a camera to {device}.")
            except GazesmithError as error:
                report(f"No camera was fitted to {device}. {error}")


def one_person(random: np.random.Generator, config: Config) -> Iterator[LabelledEye]:
    """Somebody new, in a new session each time. A look that hides a rim is left out."""
    seed, stills = int(random.integers(2**31)), Stills(per_session=1, blinking=0.14)
    eyes = "right" if config.eyes == "either" else config.eyes  # training mirrors them anyway
    config = replace(config, seed=seed, people=1, eyes=eyes, stills=stills)
    renderer = _Finisher() if random.random() < FINISHED_SHARE else Tracer()
    for item, picture, mask in make_items(config, renderer, range(PICTURES_PER_PERSON)):
        features = item.setup.features()
        eye = LabelledEye.of(picture, mask, features.pupil, features.iris)
        if np.isfinite(eye.forms).all() and (mask.any() or item.moment.closure > 0.8):
            yield within(eye, RENDERED_SIDE_PX)


def any_device(random: np.random.Generator) -> Config:
    """An infrared camera on the head or near it, and whatever its wearers put on."""
    shape = np.array(_SHAPES[random.integers(len(_SHAPES))])
    size_px = shape * RENDERED_SIDE_PX // shape.max()
    distance_mm = log_uniform(random, 18, 90)
    aside, below = np.radians([random.normal(0, 26), random.uniform(-12, 40)]).clip(-0.95, 0.95)
    toward = np.array([np.sin(aside), -np.tan(below), np.cos(aside)])
    position_mm = distance_mm * toward / np.linalg.norm(toward)
    position_mm[2] = max(position_mm[2], 12)
    iris_px = RENDERED_SIDE_PX * log_uniform(random, 0.1, 0.3)
    black_level = 60 * random.random() ** 3
    lamps = random.choice([1, 1, 2, 2, 4, 8])
    lamps_mm = position_mm + random.normal(0, random.uniform(0.1, 0.5) * distance_mm, (lamps, 3))
    lamps_mm[:, 2] = lamps_mm[:, 2].clip(12)
    table: dict[str, Any] = {
        "eyes": "right",
        "gaze": {"x_deg": [-32, 32], "y_deg": [-28, 22], "pupil_mm": [1.8, 7], "droop": [0, 0.25]},
        "camera": {
            "size_px": size_px.tolist(),
            "focal_px": iris_px * (distance_mm + 3) / Anatomy().limbus_radii_mm[0],
            "position_mm": position_mm.tolist(),
        },
        "lights": {
            "positions_mm": lamps_mm.tolist(),
            "radius_mm": distance_mm * log_uniform(random, 0.01, 0.06),
            "ambient": 0.4 * random.random() ** 3,
            "beam": log_uniform(random, 1, 14),
        },
        "sensor": {
            "level": [black_level + 30, 170],
            "gamma": [0.9, 2.2],
            "vignette": [0, 0.9],
            "blur_px": log_uniform(random, 0.4, 1.5),
            "black_level": black_level,
            "contrast": [-0.3, 0.6],
            "sharpen": [0, 2 * random.random() ** 2],
            "shading_scatter": 0.35,
        },
        "faces": {
            "variety": "wide",
            "extent": "head" if random.random() < 0.4 else "boundless",
            "iris_tone": [0.35, 1.4],
            "sclera_tone": [0.45, 1.15],
        },
        "wear": {"spectacles": 0.12, "contacts": 0.1, "mascara": 0.2, "liner": 0.12, "shadow": 0.1},
    }
    if random.random() < 0.3:
        radius_px = float(size_px.max() * random.uniform(0.45, 0.65))
        table["rim"] = {"radii_px": radius_px, "scatter_px": 10, "blur_px": [1, 30]}
    return build_config(table)
