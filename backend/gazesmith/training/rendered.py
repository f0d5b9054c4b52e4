"""Training pictures from the eye model: imaginary people, under every kind of camera and light."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from gazesmith.capture.ellipses import ellipse_cover
from gazesmith.capture.measurement import PUPIL
from gazesmith.controleye.frames import photograph
from gazesmith.media.filters import blur
from gazesmith.media.pictures import Picture
from gazesmith_eye.anatomy import INFRARED_NM, VISIBLE_NM, Anatomy, Side, as_vector, sample_anatomy
from gazesmith_eye.camera import Camera
from gazesmith_eye.face.eyeball import Albedo
from gazesmith_eye.face.render import render
from gazesmith_eye.face.variety import draw_person
from gazesmith_eye.face.visibility import Lighting, find_visible
from gazesmith_eye.fields import Field, noise, ramp
from gazesmith_eye.pose import Array, Pose
from gazesmith_eye.solver import Features, solve
from gazesmith_eye.tracer import Light

_SHAPES = (4, 3), (4, 3), (3, 2), (16, 9), (1, 1), (3, 4)
_LIMBUS_MM = 5.9  # its radius, in the mean eye
_albedo = lru_cache(40)(Albedo.draw)


@dataclass(frozen=True)
class Rendered:
    picture: Picture  # (H, W), or (H, W, 3) in colour
    labels: Picture
    pupil: Array  # ellipses, whole, whatever the lids hide
    iris: Array
    anatomy: Anatomy
    pose: Pose  # in the head's frame, where the camera is placed too
    camera: Camera
    closed: bool  # the lids hide the pupil


def render_example(
    random: np.random.Generator,
    long_side_px: int,
    seeds: range,
    *,
    colour: bool | None = None,
    finished: bool = False,
) -> Rendered:
    """The iris and the sclera are those of one of `seeds`. The anatomy and the face are always new.

    One in five is in colour, unless `colour` says. ControlEye makes a `finished` one a photograph.
    """
    colour = bool(random.random() < 0.2) if colour is None else colour
    seed = seeds[random.integers(len(seeds))]
    side: Side = "left" if seed % 2 else "right"
    while True:
        anatomy = sample_anatomy(int(random.integers(2**31)), side)
        camera, pose = _place_camera(random, long_side_px, colour), _turn_eye(random)
        lamps_mm = _place_lamps(random, camera)
        features = solve(anatomy, pose, camera, lamps_mm)
        pupil, iris = features.pupil, features.iris
        if (
            np.isfinite([pupil, iris]).all()
            and ((pupil[:2] > 0) & (pupil[:2] < camera.size_px)).all()
        ):
            break
    visible = find_visible(draw_person(int(random.integers(2**31)), side)[0], anatomy, pose, camera)
    lights = tuple(Light(as_vector(place_mm)) for place_mm in lamps_mm)
    ambient = random.uniform(0.3, 0.7) if colour else random.uniform(0.02, 0.3)
    lighting = Lighting(lights, ambient if lights else 1.0, glints=False)
    albedo = _albedo(seed, side, colour)
    white, iris_share = np.exp(random.uniform(-0.5, 0.15, 2)).tolist()
    light = render(
        visible, lighting, colour, Albedo(white * iris_share * albedo.iris, white * albedo.sclera)
    )
    if finished:
        light = photograph(light, visible, "cpu")

    labels = visible.labels
    picture = (light + random.uniform(0, 0.01 if colour else 0.06)) ** (0.45 if colour else 0.7)
    picture += (_reflections(random, features, labels.shape, colour) * (labels > 0))[..., None]
    closed = bool((labels == PUPIL).sum() < 0.1 * np.pi * pupil[2] * pupil[3])
    recorded = _camera_effects(random, picture.astype(np.float32), iris)
    return Rendered(recorded, labels, pupil, iris, anatomy, pose, camera, closed)


def log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _place_camera(random: np.random.Generator, long_side_px: int, colour: bool) -> Camera:
    shape = np.array(_SHAPES[random.integers(len(_SHAPES))])
    width, height = (shape * long_side_px // shape.max()).tolist()
    distance_mm = log_uniform(random, 25, 200)
    aside, below = np.radians([random.normal(0, 12), random.uniform(-8, 15 if colour else 38)])
    direction = [np.sin(aside) * np.cos(below), -np.sin(below), np.cos(aside) * np.cos(below)]
    iris_px = long_side_px * log_uniform(random, 0.065, 0.27)
    field_mm = np.array([width, height]) / iris_px * _LIMBUS_MM
    aim_x, aim_y = random.normal(0, 0.11 * field_mm.clip(max=55)).tolist()
    roll = np.radians(random.normal(0, 9))
    x, y, z = (distance_mm * np.array(direction)).tolist()
    return Camera(
        (width, height),
        focal_px=iris_px * (distance_mm + 3) / _LIMBUS_MM,
        position_mm=(x, y, z),
        target_mm=(aim_x, aim_y, -4.0),
        up=(np.sin(roll), np.cos(roll), 0.0),
        wavelength_nm=VISIBLE_NM if colour else INFRARED_NM,
    )


def _turn_eye(random: np.random.Generator) -> Pose:
    closure = random.choice(
        [0, random.uniform(0, 0.45), random.uniform(0.4, 1), 1], p=[0.5, 0.32, 0.12, 0.06]
    )
    azimuth, elevation = random.normal((0, -2), (16, 11)).clip(-40, 40).tolist()
    radius_mm = random.uniform(0.8, 3.4)
    return Pose(azimuth, elevation, 0.0, radius_mm, float(closure)).with_listing_torsion()


def _place_lamps(random: np.random.Generator, camera: Camera) -> Array:
    count = random.choice([0, 1, 2, 4, 8], p=[0.08, 0.45, 0.3, 0.1, 0.07])
    aside_mm = random.normal(0, 0.3 * np.linalg.norm(camera.position_mm), (count, 2))
    lamps_mm = camera.position_mm + aside_mm @ camera.axes[:2]
    lamps_mm[:, 2] = lamps_mm[:, 2].clip(20)
    return lamps_mm


def _reflections(
    random: np.random.Generator, features: Features, shape: tuple[int, ...], colour: bool
) -> Field:
    """Glints of all sizes, and in daylight a window."""
    unit_px, glints = features.iris[2], np.nan_to_num(features.glints, nan=-99)
    radius_px = unit_px * random.uniform(0.02, 0.12 if len(glints) < 4 else 0.05)
    light = np.zeros(shape, np.float32)
    for index, (x, y) in enumerate(glints):
        spot = np.array([x, y, radius_px * random.uniform(1, 1.9), radius_px, random.normal(0, 30)])
        light += 1.5 * ellipse_cover(shape, spot, 1 + 0.6 * radius_px)
        if index == 0 and random.random() < (0.7 if colour else 0.1):
            spot[2:4] = unit_px * np.sort(random.uniform(0.1, 0.55, 2))[::-1]
            spot[4] = random.uniform(0, 180)
            light += random.uniform(0.1, 0.6) * ellipse_cover(shape, spot, 0.1 * unit_px)
    return light


def _camera_effects(random: np.random.Generator, picture: Field, iris: Array) -> Picture:
    """Uneven light, something in the way, a soft lens, exposure, noise and compression."""
    (height, width), unit_px = picture.shape[:2], float(iris[2])
    x = ((np.arange(width) - iris[0]) / unit_px).astype(np.float32)
    y = ((np.arange(height) - iris[1]) / unit_px).astype(np.float32)[:, None]
    beam_x, beam_y = random.normal(0, 1.5), random.normal(0.7, 1.3)
    beam = 0.15 + 0.85 / (1 + random.uniform(0, 0.05) * ((x - beam_x) ** 2 + (y - beam_y) ** 2))
    uneven = np.exp(random.uniform(0, 0.14) * noise(random, (height, width), [(2, 3, 1)]))
    picture *= (uneven * beam)[..., None]
    for _ in range(random.choice(3, p=[0.6, 0.3, 0.1])):  # a headset's rim, or a mirror's
        angle = random.uniform(0, 2 * np.pi)
        past = 0.75 * x * float(np.cos(angle)) + y * float(np.sin(angle)) - random.uniform(2.3, 3.8)
        cover = ramp(past, 0, random.uniform(0.03, 0.6))[..., None]
        picture += (float(random.choice([0.02, 0.1, 0.5, 1.1])) - picture) * cover
    softness_px = 0.35 + unit_px * 0.035 * random.random() ** 2.5
    picture = blur(picture, softness_px)
    gain, gamma = np.exp(random.normal(0, 0.25, 2)).tolist()
    haze = random.random() ** 4 * 0.3
    picture = haze + (1 - haze) * (picture.clip(0) * gain) ** gamma
    picture += 0.03 * random.random() ** 2 * random.standard_normal(picture.shape, np.float32)
    recorded = (255 * picture.clip(0, 1)).round().astype(np.uint8)
    quality = int(random.integers(55, 100))
    _, content = cv2.imencode(".jpg", recorded, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(content, cv2.IMREAD_UNCHANGED), np.uint8)
