"""Item k of a dataset, from the config and k alone.

Items come in sessions: one person, who puts the device on once, under one exposure.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from gazesmith.dataset.config import Config
from gazesmith.dataset.moments import (
    Moment,
    about_still,
    in_session,
    keyed,
    pose_of,
    scores,
    within,
)
from gazesmith.dataset.renderers import Setup
from gazesmith.dataset.sections import distortion_of
from gazesmith.dataset.wear import sitter_in
from gazesmith_eye.anatomy import VISIBLE_NM, Anatomy, Side, as_vector
from gazesmith_eye.camera import Camera
from gazesmith_eye.face.contact_lens import ContactLens
from gazesmith_eye.face.spectacles import Spectacles
from gazesmith_eye.face.surface import MIDLINE_MM
from gazesmith_eye.pose import Pose
from gazesmith_eye.tracer import Light

INFRARED_NM = 850.0
_SIDES: tuple[Side, Side] = "left", "right"
_NEAREST_Z_MM = 5.0  # the face stops a device that slips this far in
_EYEBALL_MM, _BLINK_MM = 12.0, 10.0  # how far the eye's front goes in a radian, and a lid
_LEAST_TRAVEL_PX, _INSTANTS_APART_PX, _MOST_PASSING = 1.5, 2.5, 16


@dataclass(frozen=True)
class Item:
    index: int
    session: int
    frame: int
    moment: Moment
    setup: Setup  # halfway through the exposure, and as seen through any spectacles
    camera: Camera  # these two are as they really are
    lamps: tuple[Light, ...]
    spectacles: Spectacles | None
    contact_lens: ContactLens | None
    passing: tuple[Pose, ...]  # at the exposure's other instants, if the eye moves enough to blur
    shutter_ms: float


def plan_item(config: Config, index: int) -> Item:
    session, place = divmod(index, config.items_per_session)
    frame, eye = divmod(place, config.eyes_at_once)
    person = person_in(config, session)
    if config.eyes == "either":  # each person's sessions take turns
        eye = (session % config.people + session // config.people + 1) % 2
    elif config.eyes != "both":
        eye = _SIDES.index(config.eyes)
    sitter, after = (
        sitter_in(config, session, person, _SIDES[eye]),
        _timeline(config, session, frame),
    )
    anatomy, moment = sitter.anatomy, after(0.0)
    camera, lamps = _device(config, session, moment, anatomy)
    setup = Setup(
        person,
        anatomy,
        pose_of(anatomy, moment),
        camera,
        lamps,
        ambient=in_session(config.seed, "ambient", session, config.lights.ambient),
        colour=config.spectrum == "colour",
        face=sitter.face,
        beam=in_session(config.seed, "beam", session, config.lights.beam),
        glints=config.lights.glints,
        tones=sitter.tones,
    )
    spectacles = sitter.spectacles
    if spectacles is not None:
        places_mm = [camera.position_mm, *(lamp.position_mm for lamp in lamps)]
        spectacles = spectacles.weak_enough_for(places_mm)
        setup = _behind(spectacles, setup)
    shutter_ms = in_session(config.seed, "shutter", session, config.sensor.shutter_ms)
    passing = _passing(setup, after, shutter_ms / 1000)
    worn = spectacles, sitter.contact_lens
    return Item(index, session, frame, moment, setup, camera, lamps, *worn, passing, shutter_ms)


def _timeline(config: Config, session: int, frame: int) -> Callable[[float], Moment]:
    """From the seconds since the middle of a frame's exposure."""
    if config.sequences is None:
        return about_still(config, session, frame)
    from gazesmith.dataset.sequences import move  # stills need no PyTorch

    movement, middle_s = (
        move(config, session, person_in(config, session)),
        frame / config.sequences.fps,
    )
    return lambda time_s: movement.at(middle_s + time_s)


def _behind(spectacles: Spectacles, setup: Setup) -> Setup:
    camera = setup.camera
    if spectacles.is_before(camera.position_mm):
        camera = spectacles.camera_behind(camera)
    return replace(setup, camera=camera, lights=tuple(map(spectacles.lamp_behind, setup.lights)))


def _passing(setup: Setup, after: Callable[[float], Moment], shutter_s: float) -> tuple[Pose, ...]:
    """With the middle one, they part the exposure evenly, and finely enough to leave no ghosts."""
    if not shutter_s:
        return ()
    path = [after(share * shutter_s) for share in (-0.5, 0, 0.5)]
    steps = np.abs(np.diff([(*each.gaze_deg, each.closure) for each in path], axis=0)).sum(axis=0)
    travel_mm = _EYEBALL_MM * np.radians(np.hypot(*steps[:2])) + _BLINK_MM * steps[2]
    if (travel_px := travel_mm * setup.camera.px_per_mm) < _LEAST_TRAVEL_PX:
        return ()
    pairs = min(max(math.ceil((travel_px / _INSTANTS_APART_PX - 1) / 2), 1), _MOST_PASSING // 2)
    times_s = [step * shutter_s / (2 * pairs + 1) for step in range(-pairs, pairs + 1) if step]
    return tuple(pose_of(setup.anatomy, after(time_s)) for time_s in times_s)


@lru_cache(4)
def person_in(config: Config, session: int) -> int:
    """The seed of the person's eyes and face. Another dataset's seed gives other people."""
    first = int(keyed(config.seed, "people").integers(2**31))
    return (first + session % config.people) % 2**31


def _device(
    config: Config, session: int, moment: Moment, anatomy: Anatomy
) -> tuple[Camera, tuple[Light, ...]]:
    lens, lamps, slippage = config.camera, config.lights, config.slippage
    nasal, own = anatomy.nasal, config.intrinsics(anatomy.side)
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
    focal_x, focal_y = own.focal_px or lens.focal_px
    camera = Camera(
        lens.size_px,
        (focal_x * zoom * stretch, focal_y * zoom),
        position_mm,
        target_mm,
        up=as_vector(rotation @ orbit @ np.asarray(cv2.Rodrigues(roll)[0])[:, 1]),
        principal_px=own.principal_px,
        skew_px=own.skew_px * zoom * stretch,
        distortion=distortion_of(own),
        wavelength_nm=VISIBLE_NM if config.spectrum == "colour" else INFRARED_NM,
    )
    return camera, tuple(Light(place_mm, lamps.radius_mm) for place_mm in lights_mm)
