"""What is settled once for a still or a video: the camera, the lamps and the eye at rest.

Each frame then moves only the eyeball and the lids, so the face has nothing to flicker with.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gazesmith.capture.imitation import Imitation
from gazesmith.capture.look import Look, estimate_look
from gazesmith.capture.orientation import upright_odds
from gazesmith.privacy.fitting import fit_pose, lamps_behind, light_like
from gazesmith.privacy.placement import Placement, roll_of
from gazesmith.privacy.report import Outcome
from gazesmith.privacy.screening import Verdict
from gazesmith.privacy.sighting import Sighting, middle_and_tilt
from gazesmith.privacy.stranger import Scene, Stranger
from gazesmith_eye.pose import Array, Pose
from gazesmith_eye.textures.iris import eye_rng

# Log odds that a camera is the right way up: one alone, and one of two that share a picture.
_UPRIGHT_ODDS, _PAIR_UPRIGHT_ODDS = 1.8, 4.0
_NARROWEST_REST_MM = 8.0  # between the lids; an eye that is usually narrower is squinting
_SIZES = (0.8, 0.9), (1.1, 1.25)  # of a still's stranger, against the real eye
_PUPIL_SHARES = 0.15, 0.65  # of the iris, which those sizes must leave believable


@dataclass(frozen=True)
class Setting:
    stranger: Stranger
    look: Look
    placement: Placement
    rest: Scene  # with the usual gaze, and the usual glints
    lamps: Array  # (glints, 3): the way to each one's lamp
    is_paired: bool  # the other eye is in the same picture
    size: float = 1.0  # of the stranger's eye, against the real one
    usual: Sighting | None = None  # None if the eye has not been seen open
    gap_mm: float = _NARROWEST_REST_MM  # between the real lids, usually

    @classmethod
    def of(
        cls,
        stranger: Stranger,
        samples: Sequence[Verdict],
        is_still: bool = False,
        is_paired: bool = False,
    ) -> "Setting":
        """`samples` are verdicts on an open or a shut eye."""
        seed, anatomy = stranger.seed, stranger.anatomy
        frames = [(each.picture, each.eye) for each in samples if each.eye]
        (picture, eye), look = frames[0], estimate_look(frames)
        colour = picture.ndim == 3
        if not (opened := [each for each in samples if each.outcome == Outcome.replaced]):
            size_px, lamps = (picture.shape[1], picture.shape[0]), np.empty((0, 3))
            middle_px, tilt = middle_and_tilt(eye.opening, max(size_px) / 6)
            placement = Placement.guess(seed, anatomy, size_px, middle_px, roll_of(tilt))
            lighting = light_like(seed, placement, lamps, colour)
            rest = Scene(placement.camera, lighting, colour, Pose(lid_closure=0.0))
            return cls(stranger, look, placement, rest, lamps, is_paired)

        size = _own_size(seed, opened[0]) if is_still else 1.0
        sightings = [sight(each, size) for each in opened]
        placement = Placement.of(seed, anatomy, sightings, _roll_rad(opened, sightings, is_paired))
        usual = sorted(sightings, key=lambda each: len(each.glints))[len(sightings) // 2]
        lamps = lamps_behind(
            anatomy, fit_pose(anatomy, placement, usual.pupil), placement, usual.glints
        )
        pose = fit_pose(anatomy, placement, np.median([each.pupil for each in sightings], axis=0))
        lighting = light_like(seed, placement, lamps, colour)
        rest = Scene(placement.camera, lighting, colour, pose, glints=usual.glints)
        gaps_mm = [size * placement.gap_mm(each) for each in sightings]
        gap_mm = max(float(np.percentile(gaps_mm, 65)), _NARROWEST_REST_MM) / size
        return cls(stranger, look, placement, rest, lamps, is_paired, size, usual, gap_mm)

    def recorder(self) -> Imitation:
        """Each still has noise of its own, whichever stills came before it."""
        key = f"sensor {self.look.brightness}"
        return Imitation(self.look, eye_rng(self.stranger.seed, self.stranger.side, key))


def sight(verdict: Verdict, size: float) -> Sighting:
    """As if the eye were this many times as near, with the same pupil in the picture."""
    assert verdict.eye is not None
    sighting = Sighting.of(verdict.eye, verdict.glints)
    return replace(sighting, distance_mm=sighting.distance_mm / size)


def _own_size(seed: int, verdict: Verdict) -> float:
    """Only a still can have one: in a video, that size ties the pupil's path to the gaze."""
    assert verdict.eye is not None
    assert verdict.eye.pupil is not None and verdict.eye.iris is not None
    rng = eye_rng(seed, None, "size")
    size, share = rng.uniform(*_SIZES[rng.integers(2)]), verdict.eye.pupil[2] / verdict.eye.iris[2]
    return float(np.clip(size, min(share / _PUPIL_SHARES[1], 1), max(share / _PUPIL_SHARES[0], 1)))


def _roll_rad(opened: Sequence[Verdict], sightings: Sequence[Sighting], is_paired: bool) -> float:
    """The opening lies along the camera's level, and the lids tell which side of that is up."""
    roll_rad = roll_of(complex(np.mean([each.tilt for each in sightings])))
    up_rad = roll_rad + np.pi / 2
    odds = np.mean([upright_odds(each.picture, each.eye, up_rad) for each in opened if each.eye])
    odds += (_PAIR_UPRIGHT_ODDS if is_paired else _UPRIGHT_ODDS) * np.cos(roll_rad)
    return roll_rad + np.pi * bool(odds < 0)
