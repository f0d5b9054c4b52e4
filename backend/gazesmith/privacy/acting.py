"""The stranger acts one camera's frames: as the real eye did, or in a way of its own."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gazesmith.capture.imitation import Imitation
from gazesmith.capture.look import brightness_of
from gazesmith.capture.measurement import Measurement
from gazesmith.media.pictures import Picture
from gazesmith.privacy.fitting import View, fit_pose
from gazesmith.privacy.glints import Glint, dim_highlights, draw_glints
from gazesmith.privacy.placement import CUT_FRAMES, Follower
from gazesmith.privacy.report import Outcome
from gazesmith.privacy.screening import Verdict
from gazesmith.privacy.setting import Setting, sight
from gazesmith.privacy.sighting import Sighting
from gazesmith.privacy.stranger import Movement, Scene, Stranger
from gazesmith_eye.anatomy import MIN_PUPIL_RADIUS_MM
from gazesmith_eye.face.visibility import project
from gazesmith_eye.fields import Field
from gazesmith_eye.pose import Array, Pose, angles_deg, eye_to_head
from gazesmith_eye.solver import solve
from gazesmith_eye.textures.iris import eye_rng

_STILL_OPEN = 0.85  # of the usual gap: gaze alone narrows it this far
_LID_JITTER = 0.08  # a change of closure this large is followed at once
_SETTLING = np.array([0.2, 0.06])  # a frame: how fast each lid goes back once it has made way
_SHUT_SLIT = 0.1  # of the opening's area
_PUPIL_RADIUS_MM = 1.4, 2.2
_FURTHEST_GAZE_DEG = 45.0
_LAMP_MM = 1000.0
_LIMBUS_MM = np.array([(6, 0, -2.5), (-6, 0, -2.5), (0, 6, -2.5), (0, -6, -2.5)])  # from the apex


@dataclass(frozen=True)
class Shot:
    """One frame of one eye, ready to be drawn."""

    stranger: Stranger
    scene: Scene
    recorder: Imitation
    brightness: float

    def light(self) -> tuple[Field, tuple[Glint, ...]]:
        """The slow part, which any thread may do at any time."""
        return self.stranger.light(self.scene)

    def record(self, light: Field, glints: Sequence[Glint]) -> Picture:
        """Call it in frame order."""
        beam = self.stranger.beam(self.scene)
        picture = self.recorder.record(light, self.brightness, beam)
        return draw_glints(dim_highlights(picture, *self._cornea_px()), glints)

    def _cornea_px(self) -> tuple[float, float, float]:
        """Its centre and its radius."""
        rotation, apex_mm = eye_to_head(self.stranger.anatomy, self.scene.pose)
        limbus_px = project(self.scene.camera, apex_mm + _LIMBUS_MM @ rotation.T)[:, :2]
        x, y = centre_px = limbus_px.mean(axis=0)
        return x, y, float(np.linalg.norm(limbus_px - centre_px, axis=1).max())


class Mimic:
    """It keeps the pupil, the glints and the blinks. Call `follow` in frame order."""

    _last: Sighting | None  # of the open eye
    _area_px: float  # of its widest opening

    def __init__(self, setting: Setting) -> None:
        self._stranger = setting.stranger
        self._latest: deque[Verdict] = deque(maxlen=CUT_FRAMES - 1)
        self._begin(setting)

    def follow(self, verdict: Verdict) -> Shot:
        assert verdict.eye is not None
        if verdict.outcome == Outcome.blink:
            scene = self._blinking(verdict.eye)
        else:
            self._latest.append(verdict)
            sighting = sight(verdict, self._setting.size)
            if self._last is None or self._follower.follow(sighting):
                self._begin(
                    Setting.of(self._stranger, self._latest, is_paired=self._setting.is_paired)
                )
            scene = self._scene = self._looking(sighting)
            self._last, self._area_px = (
                sighting,
                max(self._area_px, float(verdict.eye.opening.sum())),
            )
        return Shot(self._stranger, scene, self._recorder, brightness_of(verdict.picture))

    def _begin(self, setting: Setting) -> None:
        self._setting, self._recorder = setting, setting.recorder()
        self._follower = Follower(self._stranger.anatomy, setting.placement)
        self._scene, self._last, self._area_px = setting.rest, setting.usual, 0.0
        self._lids: tuple[float, Array] | None = None  # the last frame's closure and lifts

    def _looking(self, sighting: Sighting) -> Scene:
        face, anatomy, placement = (
            self._stranger.face,
            self._stranger.anatomy,
            self._follower.placement,
        )
        openness = placement.gap_mm(sighting) / (_STILL_OPEN * self._setting.gap_mm)
        closure = float(np.clip(1 - openness, 0, 0.85))
        was, lifts_mm = self._lids or (closure, np.full(2, -np.inf))
        haste = abs(closure - was) / _LID_JITTER
        closure = was + (closure - was) * float(np.clip(haste, 0.15, 1))
        pose = replace(fit_pose(anatomy, placement, sighting.pupil), lid_closure=closure)
        needed_mm = np.array(View.of(sighting, placement).lifts_mm(face, anatomy, pose, placement))
        # A lid makes way at once and comes back slowly, so that a fickle glint cannot shake it.
        lifts_mm = needed_mm + (lifts_mm - needed_mm).clip(0) * (
            1 - np.clip(haste - 1, _SETTLING, 1)
        )
        self._lids = closure, lifts_mm
        return replace(
            self._scene,
            camera=placement.camera,
            pose=pose,
            lifts_mm=(lifts_mm[0], lifts_mm[1]),
            pupil=sighting.pupil,
            glints=sighting.glints,
        )

    def _blinking(self, eye: Measurement) -> Scene:
        """The eyeball stays as it was, under lids that hide its pupil."""
        self._lids = None
        slit = float(eye.opening.sum() / self._area_px) if self._area_px else 0.0
        pose = replace(self._scene.pose, lid_closure=float(np.clip(1 + _SHUT_SLIT - slit, 0.7, 1)))
        upper_mm = 0.0
        if self._last and slit > _SHUT_SLIT:
            placement, lids_px = (
                self._follower.placement,
                np.array([-1.15 * self._last.pupil[2], np.inf]),
            )
            hidden = View.of(replace(self._last, glints=()), placement, lids_px)
            upper_mm, _ = hidden.lifts_mm(
                self._stranger.face, self._stranger.anatomy, pose, placement
            )
        return replace(
            self._scene, pose=pose, lifts_mm=(min(upper_mm, 0), 0), pupil=None, glints=()
        )


class Performer:
    """It is shown no frame. With no pupil to keep, it has its own place and size in the picture."""

    def __init__(self, setting: Setting) -> None:
        self._stranger = stranger = setting.stranger
        self._setting, self._recorder = setting, setting.recorder()
        self._placement = setting.placement.framed_by(stranger.seed, stranger.anatomy.nasal)
        self._pupil_mm = eye_rng(stranger.seed, None, "pupil").uniform(*_PUPIL_RADIUS_MM)
        rest_axis = eye_to_head(stranger.anatomy, setting.rest.pose)[0][:, 2]
        self._rest_deg = angles_deg(self._placement.turn @ rest_axis)

    def perform(self, movement: Movement) -> Shot:
        face, anatomy, placement = self._stranger.face, self._stranger.anatomy, self._placement
        pose, rest = self._pose(movement), self._setting.rest
        lamps_mm = _LAMP_MM * self._setting.lamps
        seen = solve(anatomy, replace(pose, lid_closure=None), placement.camera, lamps_mm)
        mirrored = zip(rest.glints, seen.glints.tolist(), seen.glints_seen, strict=True)
        glints = tuple(
            replace(glint, x=x, y=y) for glint, (x, y), on_cornea in mirrored if on_cornea
        )
        upper_mm, lower_mm = 0.0, 0.0
        if np.isfinite(seen.pupil).all():
            upper_mm, lower_mm = View.round(seen.pupil).lifts_mm(face, anatomy, pose, placement)
        openness = float(np.clip(movement.openness, 0, 1))
        scene = replace(
            rest,
            camera=placement.camera,
            pose=replace(pose, lid_closure=1 - openness),
            lifts_mm=(openness * upper_mm, openness * lower_mm),
            glints=glints,
        )
        return Shot(self._stranger, scene, self._recorder, self._setting.look.brightness)

    def _pose(self, movement: Movement) -> Pose:
        """With open lids."""
        anatomy = self._stranger.anatomy
        turned_deg = (self._rest_deg + np.multiply(movement.gaze_deg, (-1, 1))).clip(-89, 89)
        axis = eye_to_head(anatomy, Pose(*turned_deg))[0][:, 2] @ self._placement.turn
        azimuth_deg, elevation_deg = angles_deg(axis).clip(-_FURTHEST_GAZE_DEG, _FURTHEST_GAZE_DEG)
        radius_mm = self._pupil_mm * movement.pupil_scale
        radius_mm = float(np.clip(radius_mm, MIN_PUPIL_RADIUS_MM, anatomy.max_pupil_radius_mm))
        return Pose(azimuth_deg, elevation_deg, 0.0, radius_mm, 0.0).with_listing_torsion()
