"""An item's row of metadata.jsonl. The data card says what each column is."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gazesmith.dataset.config import Config
from gazesmith.dataset.items import Item
from gazesmith.dataset.sections import Wear, distortion_of
from gazesmith.dataset.traced import ellipse_fields, rounded
from gazesmith_eye.face.surface import lid_gap_mm
from gazesmith_eye.face.visibility import project
from gazesmith_eye.pose import Array, angles_deg, eye_to_head
from gazesmith_eye.scanlines import BACKGROUND, PUPIL, Labels
from gazesmith_eye.solver import Features

_PER_FOLDER = 1000


def describe(config: Config, item: Item, mask: Labels) -> dict[str, Any]:
    """A column for what the config does not ask for is left out of every row."""
    setup, moment = item.setup, item.moment
    anatomy, pose, camera = setup.anatomy, setup.pose, item.camera
    features, lights_mm = _features(item), [lamp.position_mm for lamp in item.lamps]
    rotation, apex_mm = eye_to_head(anatomy, pose)
    axis, sight = rotation[:, 2], rotation @ anatomy.visual_axis

    def on_axis_mm(z_mm: float) -> Array:
        return camera.axes @ (apex_mm + z_mm * axis - camera.position_mm)

    centre_mm = on_axis_mm(anatomy.sclera.centre_z_mm)
    centre_px = project(setup.camera, centre_mm @ camera.axes + camera.position_mm)[:2]
    shown = np.count_nonzero(mask == PUPIL) / (np.pi * features.pupil[2] * features.pupil[3])
    name = f"{item.index // _PER_FOLDER:04d}/{item.index:07d}.png"
    timing = {"time_s": rounded(moment.time_s or 0, 6), "event": moment.event}
    return {
        "file_name": f"images/{name}",
        "mask_file_name": f"masks/{name}",
        "index": item.index,
        "identity": setup.person,
        "side": anatomy.side,
        "session": item.session,
        "frame": item.frame,
        **(timing if moment.event else {}),
        "pupil": ellipse_fields(features.pupil),
        "iris": ellipse_fields(features.iris),
        "pupil_shown": rounded(np.nan_to_num(shown).clip(0, 1)),
        "glints": [
            _glint(place_px, bool(on_cornea), light_mm, mask)
            for place_px, on_cornea, light_mm in zip(
                features.glints, features.glints_seen, lights_mm, strict=True
            )
        ],
        "gaze_deg": rounded(angles_deg(sight) * (-1, 1)),  # the image's right is the looker's left
        "pose_deg": rounded(np.array([pose.azimuth_deg, pose.elevation_deg, pose.torsion_deg])),
        "optical_axis": rounded(camera.axes @ axis, 6),
        "visual_axis": rounded(camera.axes @ sight, 6),
        "eye_centre_mm": rounded(centre_mm),
        "eye_centre_px": rounded(centre_px),
        "pupil_centre_mm": rounded(on_axis_mm(-anatomy.iris_depth_mm)),
        "pupil_diameter_mm": rounded(2 * pose.pupil_radius_mm),
        "lid_closure": rounded(moment.closure),
        "lid_opening_mm": rounded(lid_gap_mm(setup.face, anatomy, pose)),
        "camera": _camera(config, item),
        **({"shutter_ms": rounded(item.shutter_ms)} if config.sensor.shutter_ms[1] else {}),
        **({"wear": _wear(item)} if config.wear != Wear() else {}),
    }


def _features(item: Item) -> Features:
    """Behind spectacles, each as it is seen: through the lens, or else past the frame."""
    through, worn = item.setup.features(), item.spectacles
    if worn is None or item.setup.camera is item.camera:
        return through
    places_px = np.vstack([through.pupil[:2], through.glints])
    on_lens = worn.across_frame(item.camera, places_px) < 0.5
    if (on_lens | np.isnan(places_px[:, 0])).all():
        return through
    past = replace(item.setup, camera=item.camera).features()
    eye = through if on_lens[0] or np.isnan(places_px[0, 0]) else past
    in_open = past.glints_seen & (worn.across_frame(item.camera, past.glints) > 0.5)
    glints = np.where(on_lens[1:, None], through.glints, past.glints)
    return Features(
        eye.pupil, eye.iris, glints, np.where(on_lens[1:], through.glints_seen, in_open)
    )


def _camera(config: Config, item: Item) -> dict[str, Any]:
    camera, lenses = item.camera, (config.camera, config.intrinsics("left"))
    columns = {
        "focal_px": rounded(camera.focal_px),
        "principal_px": rounded(camera.centre_px),
        "position_mm": rounded(camera.position_mm),
        "rotation": rounded(camera.axes, 7),
    }
    if any(lens.skew_px or distortion_of(lens) for lens in lenses):
        columns["matrix"] = rounded(camera.matrix)
        columns["model"] = config.intrinsics(item.setup.anatomy.side).model
        columns["distortion"] = camera.distortion.coefficients if camera.distortion else [0.0] * 4
    if config.wear.spectacles:
        behind = item.setup.camera
        turn = camera.axes @ (behind.warp or np.eye(3))
        shift_mm = turn @ np.subtract(camera.position_mm, behind.position_mm)
        columns["refraction"] = rounded(np.column_stack([turn @ camera.axes.T, shift_mm]), 7)
    return columns


def _wear(item: Item) -> dict[str, Any]:
    face, lens = item.setup.face, item.spectacles or item.contact_lens
    return {
        "spectacles": item.spectacles is not None,
        "contacts": item.contact_lens is not None,
        "power_d": rounded(lens.power_d if lens else 0.0, 2),
        **{name: rounded(getattr(face, name), 2) for name in ("mascara", "liner", "shadow")},
    }


def _glint(place_px: Array, on_cornea: bool, light_mm: ArrayLike, mask: Labels) -> dict[str, Any]:
    x, y = rounded(place_px) or (None, None)
    column, row = np.rint(place_px)
    in_picture = on_cornea and 0 <= column < mask.shape[1] and 0 <= row < mask.shape[0]
    seen = bool(in_picture and mask[int(row), int(column)] != BACKGROUND)
    return {"x": x, "y": y, "seen": seen, "light_mm": rounded(light_mm)}
