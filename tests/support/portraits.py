"""Pictures of the eye model in a given pose, and the truth about them."""

from dataclasses import dataclass, replace

import numpy as np

from gazesmith.media.sensor import Sensor, record
from gazesmith_eye.face.render import render
from gazesmith_eye.face.surface import Face
from gazesmith_eye.face.visibility import Lighting, find_visible
from gazesmith_eye.pose import eye_to_head
from gazesmith_eye.solver import solve
from gazesmith_eye.tracer import Light


@dataclass(frozen=True)
class Truth:
    labels: np.ndarray
    pupil: np.ndarray
    iris: np.ndarray

    @property
    def opening(self):
        return (self.labels > 0).astype(np.float32)


def truth_of(anatomy, pose, camera, seed=2):
    features = solve(anatomy, pose, camera)
    return Truth(_visible(anatomy, pose, camera, seed).labels, features.pupil, features.iris)


def portrait(anatomy, pose, camera, seed=2, colour=False, glint=True):
    """Under one lamp beside the camera. `seed` is the face."""
    lamp = Light(tuple(np.add(camera.position_mm, (6, -8, 0))), 2.0)
    light = render(_visible(anatomy, pose, camera, seed), Lighting((lamp,), 0.3, glint), colour)
    sensor = Sensor(exposure=0.85, gamma=2.2 if colour else 1.5, blur_px=0.6)
    return record(sensor, light, np.random.default_rng(0))


def true_gaze_deg(anatomy, pose):
    """The visual axis in the head: to the looker's right, and up."""
    x, y, z = eye_to_head(anatomy, pose)[0] @ anatomy.visual_axis
    return np.degrees([np.arctan2(-x, z), np.arcsin(y)])


def _visible(anatomy, pose, camera, seed):
    face = replace(Face.draw(seed, anatomy.side), boundless=True, lash_curl_deg=20.0)
    return find_visible(face, anatomy, replace(pose, lid_closure=pose.lid_closure or 0.0), camera)
