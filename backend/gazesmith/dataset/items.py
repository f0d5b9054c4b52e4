"""Item k of a dataset, from the config and k alone, and its row of metadata.jsonl.

Items come in sessions: one person, who puts the device on once, under one exposure.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from gazesmith.dataset.config import Config
from gazesmith.dataset.moments import Moment, keyed, pose_of, scores, still, within
from gazesmith.dataset.renderers import Setup
from gazesmith.dataset.sections import Faces
from gazesmith.dataset.traced import ellipse_fields, rounded
from gazesmith_eye.anatomy import VISIBLE_NM, Anatomy, Side, as_vector, sample_anatomy
from gazesmith_eye.camera import Camera
from gazesmith_eye.face.surface import MIDLINE_MM, Face, lid_gap_mm
from gazesmith_eye.face.variety import draw_person
from gazesmith_eye.pose import Array, angles_deg, eye_to_head
from gazesmith_eye.scanlines import BACKGROUND, PUPIL, Labels
from gazesmith_eye.tracer import Light

INFRARED_NM = 850.0
_SIDES: tuple[Side, Side] = "left", "right"
_NEAREST_Z_MM = 5.0  # the face stops a device that slips this far in

_PER_FOLDER = 1000


@dataclass(frozen=True)
class Item:
    index: int
    session: int
    frame: int
    moment: Moment
    setup: Setup


def plan_item(config: Config, index: int) -> Item:
    session, place = divmod(index, config.items_per_session)
    frame, eye = divmod(place, config.eyes_at_once)
    person = person_in(config, session)
    if config.eyes == "either":  # each person's sessions take turns
        eye = (session % config.people + session // config.people + 1) % 2
    elif config.eyes != "both":
        eye = _SIDES.index(config.eyes)
    if config.sequences is None:
        moment = still(config, session, frame)
    else:
        from gazesmith.dataset.sequences import move  # stills need no PyTorch

        moment = move(config, session, person).at(frame / config.sequences.fps)
    face, anatomy = _looks(config.faces, person, _SIDES[eye])
    camera, lights = _device(config, session, moment, anatomy.nasal)
    ambient = within(keyed(config.seed, "ambient", session), config.lights.ambient)
    beam = within(keyed(config.seed, "beam", session), config.lights.beam)
    random = keyed(config.seed, "tones", person)
    tones = within(random, config.faces.iris_tone), within(random, config.faces.sclera_tone)
    colour, pose = config.spectrum == "colour", pose_of(anatomy, moment)
    setup = Setup(person, anatomy, pose, camera, lights, ambient, colour, face, beam, tones)
    return Item(index, session, frame, moment, setup)


def person_in(config: Config, session: int) -> int:
    """The seed of the person's eyes and face. Another dataset's seed gives other people."""
    first = int(keyed(config.seed, "people").integers(2**31))
    return (first + session % config.people) % 2**31


@lru_cache(8)
def _looks(faces: Faces, person: int, side: Side) -> tuple[Face, Anatomy]:
    if faces.variety == "wide":
        face, anatomy = draw_person(person, side)
    else:
        face, anatomy = Face.draw(person, side), sample_anatomy(person, side)
    return replace(face, boundless=faces.extent == "boundless"), anatomy


def _device(
    config: Config, session: int, moment: Moment, nasal: int
) -> tuple[Camera, tuple[Light, ...]]:
    lens, lamps, slippage = config.camera, config.lights, config.slippage
    random = keyed(config.seed, "fit", session)
    fit = scores(random, 2, 3) * (slippage.fit_mm, slippage.fit_deg)
    shift_mm, turn_deg = fit + moment.drift * (slippage.drift_mm, slippage.drift_deg)
    mirror, pivot_mm = np.array([nasal, 1, 1]), np.array([nasal * MIDLINE_MM, 0, 0])
    rotation = np.asarray(cv2.Rodrigues(np.radians(turn_deg))[0], float)
    lamps_mm = np.reshape(lamps.positions_mm, (-1, 3)) * mirror
    lamps_mm = lamps_mm + scores(random, len(lamps_mm), 3) * lamps.scatter_mm
    places_mm = np.vstack([mirror * lens.target_mm, mirror * lens.position_mm, lamps_mm])
    orbit_deg, (reach, _, _) = scores(keyed(config.seed, "orbit", session), 2, 3)
    orbit = np.asarray(cv2.Rodrigues(np.radians(orbit_deg * slippage.orbit_deg))[0], float)
    places_mm = places_mm @ orbit.T * np.exp(reach * slippage.reach)
    places_mm = (places_mm - pivot_mm) @ rotation.T + pivot_mm + shift_mm
    places_mm[:, 2] += max(_NEAREST_Z_MM - places_mm[1, 2], 0)
    places_mm[2:, 2] = places_mm[2:, 2].clip(_NEAREST_Z_MM)

    forward = mirror * np.subtract(lens.target_mm, lens.position_mm)
    random = keyed(config.seed, "lens", session)
    turn, zoom, stretch = (
        within(random, span) for span in (lens.turn_deg, lens.zoom, lens.stretch)
    )
    roll = np.radians(nasal * lens.roll_deg + turn) * forward / np.linalg.norm(forward)
    target_mm, position_mm, *lights_mm = map(as_vector, places_mm)
    camera = Camera(
        lens.size_px,
        (lens.focal_px[0] * zoom * stretch, lens.focal_px[1] * zoom),
        position_mm,
        target_mm,
        up=as_vector(rotation @ orbit @ np.asarray(cv2.Rodrigues(roll)[0])[:, 1]),
        principal_px=lens.principal_px,
        wavelength_nm=VISIBLE_NM if config.spectrum == "colour" else INFRARED_NM,
    )
    return camera, tuple(Light(place_mm, lamps.radius_mm) for place_mm in lights_mm)


def describe(item: Item, mask: Labels) -> dict[str, Any]:
    """The data card says what each column is."""
    setup, moment = item.setup, item.moment
    anatomy, pose, camera = setup.anatomy, setup.pose, setup.camera
    features, lights_mm = setup.features(), [light.position_mm for light in setup.lights]
    rotation, apex_mm = eye_to_head(anatomy, pose)
    axis, sight = rotation[:, 2], rotation @ anatomy.visual_axis

    def on_axis_mm(z_mm: float) -> Array:
        return camera.axes @ (apex_mm + z_mm * axis - camera.position_mm)

    centre_mm = on_axis_mm(anatomy.sclera.centre_z_mm)
    focal_px = np.broadcast_to(camera.focal_px, 2)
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
        "eye_centre_px": rounded(focal_px * centre_mm[:2] / centre_mm[2] + camera.centre_px),
        "pupil_centre_mm": rounded(on_axis_mm(-anatomy.iris_depth_mm)),
        "pupil_diameter_mm": rounded(2 * pose.pupil_radius_mm),
        "lid_closure": rounded(moment.closure),
        "lid_opening_mm": rounded(lid_gap_mm(setup.face, anatomy, pose)),
        "camera": {
            "focal_px": rounded(focal_px),
            "principal_px": rounded(camera.centre_px),
            "position_mm": rounded(camera.position_mm),
            "rotation": rounded(camera.axes, 7),
        },
    }


def _glint(place_px: Array, on_cornea: bool, light_mm: ArrayLike, mask: Labels) -> dict[str, Any]:
    x, y = rounded(place_px) or (None, None)
    column, row = np.rint(place_px)
    in_picture = on_cornea and 0 <= column < mask.shape[1] and 0 <= row < mask.shape[0]
    seen = bool(in_picture and mask[int(row), int(column)] != BACKGROUND)
    return {"x": x, "y": y, "seen": seen, "light_mm": rounded(light_mm)}
