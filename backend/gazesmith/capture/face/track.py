"""An ordinary video of a face as a gaze track."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gazesmith.capture.face.follow import MIN_EYES_APART_PX, follow
from gazesmith.capture.face.motion import Motion, motion_of
from gazesmith.capture.face.networks import Networks
from gazesmith.capture.face.people import Face, faces_of, is_clear
from gazesmith.capture.face.sighting import Sightings
from gazesmith.core.errors import GazesmithError
from gazesmith.gaze.signals import EYES, FACE_VIDEO, HEAD, Signals, assemble
from gazesmith.gaze.track import Array, GazeTrack, Indices, runs
from gazesmith.media.sources import Source
from gazesmith.media.video import read_video

SMALL_PX = 60  # between the eyes


class SeveralFacesError(GazesmithError):
    """The user has to pick one of `faces`."""

    def __init__(self, message: str, faces: list[Face] | None = None) -> None:
        super().__init__(message)
        self.faces = faces or []


@dataclass(frozen=True, eq=False)
class Footage:
    """What was seen in a video. Making a track of it is quick."""

    name: str
    time_s: Array  # of each frame, from the first
    size_px: Array
    faces: list[Face]
    made_by: dict[str, str]
    notes: list[str]

    def track(
        self, face: int | None = None, lens_s: float | None = None, mirrored: bool = False
    ) -> GazeTrack:
        """Both eyes' gaze, each lid and the head, with a sample for each frame.

        `face` is the number of one of `faces`, and is needed if there are several. `lens_s` is a
        moment when the person looks into the lens. `mirrored` is for a mirror image.
        """
        picked = self._picked(face)
        clear = is_clear(picked, [each for each in self.faces if each is not picked], self.time_s)
        frames, seen = picked.sightings()
        frames, seen = frames[clear], seen[clear]
        motion = motion_of(seen, self.time_s[frames], self.size_px, lens_s)
        signals = Signals(FACE_VIDEO, self.time_s.copy())
        for name, values in _columns(motion, mirrored).items():
            signals.columns[name] = np.full(len(self.time_s), np.nan)
            signals.columns[name][frames] = values
        signals.notes = [*self.notes, motion.note, *self._cautions(frames, seen, motion, mirrored)]
        return replace(assemble(signals, None), made_by=self.made_by)

    def _picked(self, number: int | None) -> Face:
        if not self.faces:
            raise GazesmithError(
                f"No face was found in {self.name}. Film it from the front, well lit, with both "
                f"eyes in the picture and at least {MIN_EYES_APART_PX} pixels apart."
            )
        listing = "; ".join(map(str, self.faces))
        if number is None and len(self.faces) > 1:
            raise SeveralFacesError(
                f"{self.name} shows {len(self.faces)} faces. Pick one with --face N. {listing}.",
                self.faces,
            )
        if number is not None and not 1 <= number <= len(self.faces):
            raise GazesmithError(f"{self.name} has no face {number}. Pick one of these. {listing}.")
        return self.faces[(number or 1) - 1]

    def _cautions(
        self, frames: Indices, seen: Sightings, motion: Motion, mirrored: bool
    ) -> list[str]:
        notes = [
            "The picture is taken to be a mirror image."
            if mirrored
            else "The picture is taken to be the right way round. If writing in it reads "
            "backwards, give --mirrored."
        ]
        lost = ~np.isin(np.arange(len(self.time_s)), frames)
        if lost.any():
            notes.append(f"The face is lost in {lost.sum():,} frames, {self._when(runs(lost))}.")
        if len(down := runs(motion.lids.looks_down)):
            when = self._when(frames[down - (0, 1)] + (0, 1))
            notes.append(f"The eyes look so far down that their angle is rough, {when}.")
        apart_px = np.median(np.linalg.norm(seen["socket"][:, 0] - seen["socket"][:, 1], axis=1))
        if apart_px < SMALL_PX:
            notes.append(
                f"The eyes are only {apart_px:.0f} pixels apart, so the gaze is rough. Film closer."
            )
        return notes

    def _when(self, spans: Indices) -> str:
        """Such as "from 1.0 to 2.5 s, and 3 more times"."""
        start_s, end_s = self.time_s[spans[0] - (0, 1)]
        more = {0: "", 1: ", and once more"}.get(
            len(spans) - 1, f", and {len(spans) - 1} more times"
        )
        return f"from {start_s:.1f} to {end_s:.1f} s{more}"


def watch(path: Source, progress: Callable[[float], None] = lambda _: None) -> Footage:
    """Find and follow every face. `progress` gets the share that is done, and may raise."""
    networks = Networks()
    video = read_video(path)
    time_s, trails, notes = follow(video, networks, progress)
    size_px = np.array([video.width * float(video.pixel_aspect), video.height])
    faces = faces_of(trails, time_s, size_px)
    return Footage(path.name, time_s, size_px, faces, {"landmarks": networks.name}, notes)


def _columns(motion: Motion, mirrored: bool) -> dict[str, Array]:
    sign = -1 if mirrored else 1
    columns = dict(zip(HEAD, (motion.head_deg * (sign, 1, sign)).T, strict=True))
    for eye, side in enumerate(EYES[::sign]):
        columns[f"{side}x_deg"], columns[f"{side}y_deg"] = (motion.eyes_deg[:, eye] * (sign, 1)).T
        columns[f"{side}blink"] = motion.lids.closure[:, eye]
    return columns
