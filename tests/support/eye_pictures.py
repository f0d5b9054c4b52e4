"""Pictures of a rendered person, who stands in for a real one."""

from functools import cache

import numpy as np

from gazesmith.privacy.glints import Glint, draw_glints
from gazesmith_eye.anatomy import sample_anatomy
from gazesmith_eye.camera import Camera
from gazesmith_eye.pose import Pose
from support.portraits import portrait, truth_of

SEED = 5
CAMERA = Camera((200, 160), 380.0, position_mm=(0, -12, 60), target_mm=(0, 0, -4))
GLINT = Glint(118.3, 92.6, 2.5, 2.5, 0, 255)


@cache
def outline(azimuth_deg=0.0, closure=0.0):
    return truth_of(sample_anatomy(SEED), Pose(azimuth_deg, lid_closure=closure), CAMERA, SEED)


def eye_picture(azimuth_deg=0.0, closure=0.0, colour=False):
    pose = Pose(azimuth_deg, lid_closure=closure)
    clean = portrait(sample_anatomy(SEED), pose, CAMERA, SEED, colour, glint=False)
    noisy = clean + np.random.default_rng(0).normal(0, 1.5, clean.shape)
    picture = noisy.clip(0, 255).astype(np.uint8)
    return picture if closure else draw_glints(picture, [GLINT])
