"""What ControlEye for frames learns from: a photograph, beside strangers rendered in its place.

The two share their camera, pupil and glints, as in `anonymize`, but not their lids or lashes.
"""

from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from gazesmith.capture.aperture import seen_through
from gazesmith.capture.detector import EyeDetector
from gazesmith.capture.ellipses import ellipse_mask
from gazesmith.capture.imitation import fit_sensor
from gazesmith.capture.look import estimate_look
from gazesmith.capture.measurement import Measurement
from gazesmith.controleye.frames import Framing, control_planes
from gazesmith.media.filters import Mask, blur, dilate
from gazesmith.media.pictures import Picture
from gazesmith.media.sensor import draw_noise, falloff
from gazesmith.privacy.eyeball import draw_albedo
from gazesmith.privacy.fitting import fit_still
from gazesmith.privacy.glints import Glint, draw_glints, glints_of
from gazesmith_eye.face.eyeball import Albedo
from gazesmith_eye.face.render import render
from gazesmith_eye.face.visibility import find_visible
from gazesmith_eye.fields import Field

CROP_PX = 192, 160
_STRANGERS = range(1_000_000, 1_000_400)
_EYEBALLS = 48  # which they share, since each is slow to draw
_FOREIGN = 3  # times the median level: in a dim frame, a mirror's edge and no part of the face
_HIGHLIGHT = 45  # levels above its surroundings
_BLINK_SHARE = 0.1
_ZOOM, _ROLL_DEG = (0.72, 1.2), 8


@dataclass(frozen=True)
class Pair:
    """On ControlEye's canvas."""

    planes: NDArray[np.float16]  # the control's, and then `PLANES`
    sensor: tuple[float, float, float]  # its gamma, black level from 0 to 1, and blur in pixels
    blinks: bool  # which the photograph does not


# After the control's planes: the photograph; where the render stands in for it, which is everywhere
# but on glints and borders; where their labels agree; and the camera's vignetting and noise.
PLANES = PHOTOGRAPH, DRAWN, ALIKE, FALLOFF, NOISE = range(-5, 0)


def pairs_for(
    picture: Picture, detector: EyeDetector, count: int, random: np.random.Generator
) -> list[Pair]:
    """None, if no open eye is found."""
    eye = detector.measure(picture)
    if eye.pupil is None:
        return []
    look, glints = estimate_look([(picture, eye)]), glints_of(picture, eye)
    unseen = ~seen_through((picture.shape[1], picture.shape[0]), look.borders_px, look.rim)
    unseen |= picture > _FOREIGN * np.median(picture)
    drawn = ~dilate(unseen | _highlights(picture, eye, glints), 7)
    pairs = []
    for seed in random.choice(_STRANGERS, count).tolist():
        visible, lighting = fit_still(eye, glints, seed, "left" if seed % 2 else "right")
        if blinks := random.random() < _BLINK_SHARE:
            pose = replace(visible.pose, lid_closure=min(random.uniform(0.4, 1.3), 1))
            visible = find_visible(visible.face, visible.anatomy, pose, visible.camera)
        light = render(visible, lighting, False, _albedo(_STRANGERS[seed % _EYEBALLS]))
        framing = Framing.of(visible)
        sensor = fit_sensor(look, light)
        planes = (
            picture / np.float32(255),
            drawn | (blinks & ~unseen),
            blur((visible.labels == eye.labels).astype(np.float32), 0.3 * visible.px_per_mm) ** 4,
            falloff(light.shape, sensor.vignette)[..., 0],
            draw_noise(picture.shape, look.grain_px, random) * (look.noise / 255),
        )
        small = [framing.onto(np.asarray(plane, np.float32)) for plane in planes]
        stack = np.concatenate([control_planes(light, visible, framing), small], dtype=np.float16)
        blur_px = sensor.blur_px * framing.size_px[0] / picture.shape[1]
        pairs.append(Pair(stack, (sensor.gamma, sensor.black_level / 255, blur_px), blinks))
    return pairs


def _highlights(picture: Picture, eye: Measurement, glints: list[Glint]) -> Mask:
    """On and about the cornea. It must not learn them: a tracker would take them for glints."""
    assert eye.iris is not None
    side_px = round(0.25 * eye.iris[2]) | 1
    spots = cv2.morphologyEx(picture, cv2.MORPH_TOPHAT, np.ones((side_px,) * 2, np.uint8))
    near = ellipse_mask(picture.shape, eye.iris, 1.3) & dilate(eye.labels > 0, side_px)
    return (near & (spots > _HIGHLIGHT)) | (
        draw_glints(np.zeros_like(picture), glints) > _HIGHLIGHT
    )


@cache
def _albedo(seed: int) -> Albedo:
    return draw_albedo(seed, "right", False, "cpu")


def crop(pair: Pair, random: np.random.Generator) -> Field:
    """Its planes, zoomed, rolled and mirrored at random. Past the frame is a black border."""
    size_px = np.array(pair.planes.shape[:0:-1])
    zoom = np.exp(random.uniform(*np.log(_ZOOM)))
    spare_px = np.maximum(size_px - np.divide(CROP_PX, zoom), 0) / 2 + 4
    centre_px = size_px / 2 + random.uniform(-1, 1, 2) * spare_px
    matrix = cv2.getRotationMatrix2D(centre_px.tolist(), random.normal(0, _ROLL_DEG / 2), zoom)
    matrix[:, 2] = matrix[:, 2] + np.divide(CROP_PX, 2) - centre_px

    def moved(plane: Field, border: int) -> Field:
        how = cv2.INTER_CUBIC if border else cv2.INTER_LINEAR
        return np.asarray(cv2.warpAffine(plane, matrix, CROP_PX, flags=how, borderMode=border))

    planes = np.stack([moved(each, cv2.BORDER_REFLECT) for each in pair.planes.astype(np.float32)])
    planes[[PHOTOGRAPH, DRAWN]] *= moved(np.ones(size_px[::-1], np.float32), cv2.BORDER_CONSTANT)
    return planes[..., :: random.choice([-1, 1])]
