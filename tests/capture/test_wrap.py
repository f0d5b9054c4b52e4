"""Laying a strip between two ellipses, against the tracer's own iris coordinates."""

import numpy as np

from gazesmith.capture.wrap import lay_iris
from gazesmith_eye.anatomy import Anatomy
from gazesmith_eye.camera import Camera
from gazesmith_eye.fields import centres
from gazesmith_eye.pose import Pose
from gazesmith_eye.solver import solve
from gazesmith_eye.tracer import IRIS, trace


def test_the_strip_lies_where_the_tracer_has_it():
    scene = Anatomy(), Pose(15, -8), Camera((320, 240), 560.0, (0, 0, 60))
    view, features = trace(*scene), solve(*scene)
    radial, angle = np.meshgrid(centres(32), 2 * np.pi * centres(256), indexing="ij")
    strip, on_iris = np.dstack([radial, np.cos(angle), np.sin(angle)]), view.labels == IRIS
    laid = lay_iris(strip, features.pupil, features.iris, (320, 240))[on_iris]
    # Both rims are exact. Between them the cornea bends an oblique view a little.
    assert np.abs(laid[:, 0] - view.iris_radial[on_iris]).mean() < 0.06
    twist = (laid[:, 1] + 1j * laid[:, 2]) * np.exp(-1j * view.iris_angle_rad[on_iris])
    assert np.degrees(np.abs(np.angle(twist))).mean() < 2
