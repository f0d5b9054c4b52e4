"""A still or a video from one camera, acted again by the stranger.

The camera, the lamps and the resting lids are settled once, from a few frames. After that each
frame moves only the eyeball and the lids, so the rest of the face has nothing to flicker with.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gazesmith.capture.imitation import Imitation
from gazesmith.capture.look import brightness_of, estimate_look
from gazesmith.capture.measurement import Measurement
from gazesmith.capture.orientation import upright_odds
from gazesmith.media.pictures import Picture
from gazesmith.privacy.fitting import View, fit_pose, lamps_behind, light_like
from gazesmith.privacy.glints import Glint, draw_glints
from gazesmith.privacy.placement import CUT_FRAMES, Follower, Placement, roll_of
from gazesmith.privacy.report import Outcome
from gazesmith.privacy.screening import Verdict
from gazesmith.privacy.sighting import Sighting, middle_and_tilt
from gazesmith.privacy.stranger import Movement, Scene, Stranger
from gazesmith_eye.anatomy import MIN_PUPIL_RADIUS_MM
from gazesmith_eye.face.variety import draw_person
from gazesmith_eye.fields import Field
from gazesmith_eye.pose import Array, Pose, angles_deg, eye_to_head
from gazesmith_eye.solver import solve
from gazesmith_eye.textures.iris import eye_rng

_UPRIGHT_ODDS = 1.8  # as a logarithm: most cameras are the right way up
_NARROWEST_REST_MM = 8.0  # between the lids; an eye that is usually narrower is squinting
_STILL_OPEN = 0.85  # of the usual gap: gaze alone narrows it this far
_LID_JITTER = 0.08  # a change of closure this large is followed at once
_SETTLING = np.array([0.2, 0.06])  # a frame: how fast each lid goes back once it has made way
_PUPIL_RADIUS_MM = 1.4, 2.2
_FURTHEST_GAZE_DEG = 45.0
_LAMP_MM = 1000.0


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
        return draw_glints(self.recorder.record(light, self.brightness), glints)


class Take:
    """`samples` are verdicts on an open or a shut eye. Call `follow` or `perform` in order."""

    def __init__(self, stranger: Stranger, samples: Sequence[Verdict]) -> None:
        self._stranger = stranger
        self._face, self._anatomy = draw_person(stranger.seed, stranger.side)
        self._latest: deque[Verdict] = deque(maxlen=CUT_FRAMES - 1)
        self._settle(samples)

    def follow(self, verdict: Verdict) -> Shot:
        """The stranger's eye does as the real one does."""
        assert verdict.eye is not None
        if verdict.outcome == Outcome.blink:
            scene = self._blinking(verdict.eye)
        else:
            sighting = Sighting.of(verdict.eye, verdict.glints)
            self._latest.append(verdict)
            if self._last is None or self._follower.follow(sighting):
                self._settle(self._latest)
            scene = self._looking(sighting)
        return Shot(self._stranger, scene, self._recorder, brightness_of(verdict.picture))

    def perform(self, movement: Movement) -> Shot:
        """It does something else, which owes nothing to the real frame."""
        scene = self._performing(movement)
        return Shot(self._stranger, scene, self._recorder, self._recorder.look.brightness)

    def _settle(self, samples: Sequence[Verdict]) -> None:
        seed, anatomy = self._stranger.seed, self._anatomy
        frames = [(each.picture, each.eye) for each in samples if each.eye]
        opened = [each for each in samples if each.outcome == Outcome.replaced]
        sightings = [Sighting.of(each.eye, each.glints) for each in opened if each.eye]
        (picture, eye), look = frames[0], estimate_look(frames)
        # Each still has noise of its own, whichever stills came before it.
        noise = eye_rng(seed, self._stranger.side, f"sensor {look.brightness}")
        self._recorder = Imitation(look, noise)

        if sightings:
            placement = Placement.of(seed, anatomy, sightings, _roll_rad(opened, sightings))
        else:
            size_px = picture.shape[1], picture.shape[0]
            middle_px, tilt = middle_and_tilt(eye.opening, max(size_px) / 6)
            placement = Placement.guess(seed, anatomy, size_px, middle_px, roll_of(tilt))
        self._follower, self._rest = Follower(anatomy, placement), Pose(lid_closure=0.0)
        self._last: Sighting | None = None
        self._closure, self._lifts_mm = 0.0, np.full(2, -np.inf)
        self._glints: tuple[Glint, ...] = ()
        self._lamps: Array = np.empty((0, 3))
        if sightings:
            self._learn_habits(sightings, [each.eye for each in opened if each.eye])
        colour = picture.ndim == 3
        lighting = light_like(seed, placement, self._lamps, colour)
        self._scene = Scene(placement.camera, lighting, colour, self._rest)

    def _learn_habits(self, sightings: Sequence[Sighting], eyes: Sequence[Measurement]) -> None:
        """The usual gaze and opening, and the lamps of a frame with the usual glints."""
        placement = self._follower.placement
        gaps_mm = [self._gap_mm(each) for each in sightings]
        self._usual_gap_mm = max(float(np.percentile(gaps_mm, 65)), _NARROWEST_REST_MM)
        self._usual_area_px = float(np.median([eye.opening.sum() for eye in eyes]))
        usual = np.median([each.pupil for each in sightings], axis=0)
        self._rest = fit_pose(self._anatomy, placement, usual)
        self._last = sorted(sightings, key=lambda each: len(each.glints))[len(sightings) // 2]
        pose, self._glints = fit_pose(self._anatomy, placement, self._last.pupil), self._last.glints
        self._lamps = lamps_behind(self._anatomy, pose, placement, self._glints)

    def _looking(self, sighting: Sighting) -> Scene:
        placement, self._last = self._follower.placement, sighting
        closure = np.clip(1 - self._gap_mm(sighting) / (_STILL_OPEN * self._usual_gap_mm), 0, 0.85)
        change = closure - self._closure
        is_fresh = not np.isfinite(self._lifts_mm).all()
        self._closure += change * (1 if is_fresh else np.clip(abs(change) / _LID_JITTER, 0.15, 1))
        pose = fit_pose(self._anatomy, placement, sighting.pupil)
        pose = replace(pose, lid_closure=float(self._closure))
        needed_mm = View.of(sighting, placement).lifts_mm(
            self._face, self._anatomy, pose, placement
        )
        # A lid makes way at once and comes back slowly, so that a fickle glint cannot shake it.
        spare_mm = (self._lifts_mm - needed_mm).clip(0)
        settling = np.maximum(_SETTLING, np.clip(abs(change) / _LID_JITTER - 1, 0, 1))
        self._lifts_mm = needed_mm + (1 - settling) * spare_mm
        self._scene = replace(
            self._scene,
            camera=placement.camera,
            pose=pose,
            lifts_mm=tuple(self._lifts_mm.tolist()),
            pupil=sighting.pupil,
            glints=sighting.glints,
        )
        return self._scene

    def _blinking(self, eye: Measurement) -> Scene:
        """The eyeball stays as it was, under lids that hide its pupil."""
        self._lifts_mm = np.full(2, -np.inf)
        last, scene = self._last, replace(self._scene, glints=(), lifts_mm=(0.0, 0.0))
        slit = (
            float(eye.opening.sum()) / self._usual_area_px
            if last and scene.pupil is not None
            else 0
        )
        pose = replace(scene.pose, lid_closure=float(np.clip(1.1 - slit, 0.7, 1)))
        if last is None or pose.lid_closure == 1:
            return replace(scene, pose=pose, pupil=None)
        placement, past_px = self._follower.placement, 1.15 * last.pupil[2]
        hidden = View.of(replace(last, glints=()), placement, np.array([-past_px, np.inf]))
        upper_mm, _ = hidden.lifts_mm(self._face, self._anatomy, pose, placement)
        return replace(scene, pose=pose, pupil=None, lifts_mm=(min(upper_mm, 0.0), 0.0))

    def _performing(self, movement: Movement) -> Scene:
        anatomy, placement = self._anatomy, self._follower.placement
        usual_mm = eye_rng(self._stranger.seed, None, "pupil").uniform(*_PUPIL_RADIUS_MM)
        radius_mm = np.clip(
            usual_mm * movement.pupil_scale, MIN_PUPIL_RADIUS_MM, anatomy.max_pupil_radius_mm
        )
        rest_deg = angles_deg(placement.turn @ eye_to_head(anatomy, self._rest)[0][:, 2])
        turned_deg = (rest_deg + np.multiply(movement.gaze_deg, (-1, 1))).clip(-89, 89)
        axis = eye_to_head(anatomy, Pose(*turned_deg))[0][:, 2] @ placement.turn
        azimuth_deg, elevation_deg = angles_deg(axis).clip(-_FURTHEST_GAZE_DEG, _FURTHEST_GAZE_DEG)
        pose = Pose(azimuth_deg, elevation_deg, 0.0, radius_mm, 0.0).with_listing_torsion()

        seen = solve(
            anatomy, replace(pose, lid_closure=None), placement.camera, _LAMP_MM * self._lamps
        )
        glints = tuple(
            replace(glint, x=x, y=y)
            for glint, (x, y), on_cornea in zip(
                self._glints, seen.glints, seen.glints_seen, strict=True
            )
            if on_cornea
        )
        openness, (upper_mm, lower_mm) = float(np.clip(movement.openness, 0, 1)), (0.0, 0.0)
        if np.isfinite(seen.pupil).all():
            view = View.round(seen.pupil)
            upper_mm, lower_mm = view.lifts_mm(self._face, anatomy, pose, placement)
        return replace(
            self._scene,
            pose=replace(pose, lid_closure=1 - openness),
            lifts_mm=(openness * upper_mm, openness * lower_mm),
            pupil=None,
            glints=glints,
        )

    def _gap_mm(self, sighting: Sighting) -> float:
        placement = self._follower.placement
        return float(sighting.lids_px(placement.up_rad).sum()) / placement.px_per_mm


def _roll_rad(opened: Sequence[Verdict], sightings: Sequence[Sighting]) -> float:
    """The opening lies along the camera's level, and the lids tell which side of that is up."""
    roll_rad = roll_of(complex(np.mean([each.tilt for each in sightings])))
    up_rad = roll_rad + np.pi / 2
    odds = np.mean([upright_odds(each.picture, each.eye, up_rad) for each in opened if each.eye])
    return roll_rad + np.pi * bool(odds + _UPRIGHT_ODDS * np.cos(roll_rad) < 0)
