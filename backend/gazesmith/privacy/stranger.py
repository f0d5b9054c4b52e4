"""One eye of one seed's imaginary person. It is told numbers and glints, and shown no frame."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gazesmith.capture.measurement import Ellipse
from gazesmith.controleye import frames, irises
from gazesmith.privacy.eyeball import draw_albedo
from gazesmith.privacy.glints import Glint
from gazesmith_eye.anatomy import Anatomy, Side
from gazesmith_eye.camera import Camera
from gazesmith_eye.face.render import MADE_BY, render
from gazesmith_eye.face.surface import Face, Lifts
from gazesmith_eye.face.variety import draw_person
from gazesmith_eye.face.visibility import Lighting, find_visible, project
from gazesmith_eye.fields import Field
from gazesmith_eye.pose import Pose
from gazesmith_eye.textures.iris import eye_rng

# How the levels fall off, as a logarithm: from the middle of a frame to its edge, and to the eye.
_FALL, _FALL_TO_EYE = (0.65, 0.95), 0.3
_FIELD_MM = 28.0  # a tighter frame sees only the even middle of the beam
_FALL_IN_COLOUR = 0.2  # of that, since daylight is even


class Movement(NamedTuple):
    """What the stranger's eye does in one frame, in place of what the real one did."""

    gaze_deg: tuple[float, float]  # from the video's usual gaze: to the picture's left, and up it
    openness: float = 1.0  # 0 is shut, and 1 is as its lids rest
    pupil_scale: float = 1.0  # times its own usual pupil


@dataclass(frozen=True)
class Scene:
    """All that decides the light of one frame, so frames can be drawn in any order."""

    camera: Camera
    lighting: Lighting
    colour: bool
    pose: Pose
    lifts_mm: Lifts = (0.0, 0.0)
    pupil: Ellipse | None = None  # where it must be, if it was measured
    glints: tuple[Glint, ...] = ()


@dataclass(frozen=True)
class Stranger:
    """A seed's two sides are one person."""

    seed: int
    side: Side = "right"
    device: str = "auto"
    photographed: bool = True  # if not, the render is left as it is, for comparison

    @property
    def face(self) -> Face:
        return draw_person(self.seed, self.side)[0]

    @property
    def anatomy(self) -> Anatomy:
        return draw_person(self.seed, self.side)[1]

    @property
    def made_by(self) -> dict[str, str]:
        drawn_by = frames.made_by(self.device) if self.photographed else MADE_BY
        return {"iris": irises.made_by(self.device), "frames": drawn_by}

    def light(self, scene: Scene) -> tuple[Field, tuple[Glint, ...]]:
        """What reaches the camera, and the glints that are to be drawn on its picture."""
        visible = find_visible(
            self.face, self.anatomy, scene.pose, scene.camera, scene.lifts_mm, scene.pupil
        )
        albedo = draw_albedo(self.seed, self.side, scene.colour, self.device)
        light = render(visible, scene.lighting, scene.colour, albedo)
        if self.photographed:
            light = frames.photograph(light, visible, self.device)
        if scene.pupil is not None:
            return light, scene.glints
        height, width = visible.labels.shape
        inside = (each for each in scene.glints if 0 <= each.x < width and 0 <= each.y < height)
        return light, tuple(each for each in inside if visible.labels[int(each.y), int(each.x)])

    def beam(self, scene: Scene) -> Field:
        """A lamp is never aimed dead on. The seed aims it, so that broad shading is nobody's."""
        rng, size_px = eye_rng(self.seed, None, "beam"), np.array(scene.camera.size_px)
        angle, fall = rng.uniform(0, 2 * np.pi), rng.uniform(*_FALL)
        field_mm = (
            size_px.max()
            * np.linalg.norm(scene.camera.position_mm)
            / np.mean(scene.camera.focal_px)
        )
        fall *= min(field_mm / _FIELD_MM, 1) ** 2 * (_FALL_IN_COLOUR if scene.colour else 1)
        way = np.array([self.face.nasal * np.cos(angle), np.sin(angle)]) * 2 / size_px
        eye_px = project(scene.camera, np.zeros(3))[:2].clip(0, size_px)
        fall = min(fall, _FALL_TO_EYE / max(way @ (size_px / 2 - eye_px), 1e-6))
        across, down = (
            np.exp(fall * step * (np.arange(size) - centre)).astype(np.float32)
            for step, size, centre in zip(way, size_px, eye_px, strict=True)
        )
        return np.outer(down, across)[..., None]
