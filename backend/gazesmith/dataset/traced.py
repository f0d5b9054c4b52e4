"""One traced eye on disk: its label map, and a description of all that is in it."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gazesmith.core.version import __version__
from gazesmith_blender.core.outputs import Run
from gazesmith_eye.anatomy import Anatomy, Vector
from gazesmith_eye.camera import Camera
from gazesmith_eye.png import encode_png
from gazesmith_eye.pose import Array, Pose, angles_deg, eye_to_head
from gazesmith_eye.solver import solve
from gazesmith_eye.tracer import PUPIL, trace_labels

FORMAT, FORMAT_VERSION = "gazesmith-eye", 1
_CAMERA = "size_px", "focal_px", "position_mm", "target_mm", "up", "principal_px", "wavelength_nm"


def write_trace(
    folder: Path,
    anatomy: Anatomy,
    pose: Pose,
    camera: Camera,
    light_mm: Vector,
    seed: int | None,
    overwrite: bool = False,
) -> str:
    """Write labels.png and eye.json, and return a sentence on what they show."""
    with Run("eye trace", overwrite=overwrite) as run:
        stage = run.folder(folder, ("labels.png", "eye.json"))
        description = _describe(anatomy, pose, camera, light_mm, seed)
        labels = trace_labels(anatomy, pose, camera)
        (stage / "labels.png").write_bytes(encode_png(labels))
        (stage / "eye.json").write_text(json.dumps(description, indent=2, allow_nan=False) + "\n")

    pupil = description["pupil"]
    if pupil is None or PUPIL not in labels:
        return "Little or none of the pupil is in view."
    return (
        f"The pupil is at ({pupil['x']:.2f}, {pupil['y']:.2f}), "
        f"with half lengths {pupil['a']:.2f} and {pupil['b']:.2f} px."
    )


def _describe(
    anatomy: Anatomy, pose: Pose, camera: Camera, light_mm: Vector, seed: int | None
) -> dict[str, Any]:
    features = solve(anatomy, pose, camera, [light_mm])
    rotation, apex_mm = eye_to_head(anatomy, pose)
    sight = rotation @ anatomy.visual_axis
    gaze_deg = angles_deg(sight) * (-1, 1)  # the image's right is the looker's left
    x, y = rounded(features.glints[0], 6) or (None, None)
    return {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "made_by": {"gazesmith": __version__},
        "pupil": ellipse_fields(features.pupil, 6),
        "iris": ellipse_fields(features.iris, 6),
        "glints": [{"x": x, "y": y, "seen": bool(features.glints_seen[0]), "light_mm": light_mm}],
        "pose": asdict(pose),
        "optical_axis": rounded(rotation[:, 2], 6),
        "visual_axis": rounded(sight, 6),
        "gaze_deg": rounded(gaze_deg, 6),
        "apex_mm": rounded(apex_mm, 6),
        "camera": {name: getattr(camera, name) for name in _CAMERA}
        | {"principal_px": camera.centre_px},
        "seed": seed,
        "anatomy": asdict(anatomy),
    }


def ellipse_fields(values: Array, places: int = 4) -> dict[str, float] | None:
    numbers = rounded(values, places)
    return numbers and dict(zip(("x", "y", "a", "b", "deg"), numbers, strict=True))


def rounded(values: ArrayLike, places: int = 4) -> Any:
    """For JSON: None if any is not a number."""
    numbers = np.asarray(values).round(places) + 0.0  # adding zero drops the sign of -0.0
    return numbers.tolist() if math.isfinite(numbers.sum()) else None
