"""Anonymizing frames: split each into eyes, measure and screen them, and draw their replacements.

Nothing here returns the frame that it was given. Full mode keeps only its white glints. Iris mode
uses a frame's pixels only when it is sure where the iris is, and that there is no other.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import get_args

import cv2
import numpy as np

from gazesmith.capture.detector import FAULTS, load_detector
from gazesmith.capture.layout import Layout, find_layout
from gazesmith.core.errors import GazesmithError
from gazesmith.media.filters import resize
from gazesmith.media.pictures import Picture
from gazesmith.media.video import Frame, Video
from gazesmith.privacy.acting import Mimic, Performer, Shot
from gazesmith.privacy.donor import Donor
from gazesmith.privacy.iris_mode import IrisReplacer
from gazesmith.privacy.pipeline import ahead, workers
from gazesmith.privacy.report import Outcome
from gazesmith.privacy.screening import Verdict, screen
from gazesmith.privacy.setting import Setting
from gazesmith.privacy.stranger import Movement, Stranger
from gazesmith_eye.anatomy import Side

# A larger picture is worked on at this size, which bounds the memory. Iris mode has skin to keep.
_MAX_PIXELS = {"full": 2_100_000, "iris": 13_000_000}
_SAMPLES = 12  # frames that settle a video's camera
_SHUT = 0.35  # an openness at which the lids hide the pupil


@dataclass(frozen=True)
class _Part:
    """One eye of one frame, on its way. With neither of the last two, it is black."""

    verdict: Verdict
    shot: Shot | None = None
    finish: Callable[[], Picture] | None = None  # called in frame order


class FrameAnonymizer:
    """One seed's eyes, for a video's frames in order or for one still after another."""

    def __init__(self, mode: str, seed: int, device: str, photographed: bool = True) -> None:
        self.notes: set[str] = set()  # for the report
        self._mode, self._detector = mode, load_detector(device)
        self._strangers = {
            side: Stranger(seed, side, device, photographed) for side in get_args(Side)
        }
        self.made_by = self._detector.made_by | self._strangers["right"].made_by
        self.start([])

    def start(self, samples: Iterable[Picture]) -> None:
        """Begin a video or a still. `samples` show whether it has two eyes, and its camera."""
        kept: deque[Picture] = deque(maxlen=_SAMPLES if self._mode == "full" else 0)

        def keep(picture: Picture) -> Picture:
            kept.append(self._shrunk(picture))
            return picture

        self._layout: Layout = find_layout(self._detector, map(keep, samples))
        self._irises = {side: IrisReplacer(Donor(each)) for side, each in self._strangers.items()}
        self._mimics: dict[Side, Mimic] = {}
        self._performers: dict[Side, Performer] = {}
        self._sample: tuple[Picture | None, list[Verdict]] = None, []
        screened = [self._screen(picture) for picture in kept]
        if kept:
            self._sample = kept[-1], screened[-1]
        for side, verdicts in zip(self._layout.sides, zip(*screened, strict=True), strict=False):
            if usable := [each for each in verdicts if each.eye]:
                with suppress(*FAULTS):  # the first frame that can be drawn then settles it
                    setting = self._setting(side, usable, is_still=len(kept) == 1)
                    self._mimics[side], self._performers[side] = Mimic(setting), Performer(setting)

    @property
    def openness(self) -> float:
        """Of the still that it started with: 0 if that is a blink, and else 1."""
        seen = [verdict.outcome for verdict in self._sample[1] if verdict.eye]
        return float(any(outcome != Outcome.blink for outcome in seen))

    def frame(
        self, picture: Picture, movement: Movement | None = None
    ) -> tuple[Picture, list[Outcome]]:
        """The frame to publish, and what became of each of its eyes.

        With `movement` the stranger does that instead, and the picture gives only its size.
        """
        parts = self._performed(movement) if movement else self._followed(self._screen(picture))
        return self._finished(picture.shape, _lit(parts))

    def frames(
        self, video: Video, movement: Callable[[Frame], Movement] | None = None
    ) -> Iterator[tuple[Frame, Picture, list[Outcome]]]:
        """The same for each frame of a video. Measuring and lighting run ahead, on every core."""
        with workers() as pool:
            if movement:
                staged = ((frame, self._performed(movement(frame))) for frame in video.frames())
            else:
                pictures = ((frame, frame.picture) for frame in video.frames())
                screened = ahead(pool, self._screen, pictures)
                staged = ((frame, self._followed(verdicts)) for frame, verdicts in screened)
            for frame, parts in ahead(pool, _lit, staged):
                yield frame, *self._finished(video.shape, parts)

    def _setting(self, side: Side, samples: list[Verdict], is_still: bool = False) -> Setting:
        return Setting.of(self._strangers[side], samples, is_still, self._layout.axis is not None)

    def _shrunk(self, picture: Picture) -> Picture:
        height, width = picture.shape[:2]
        zoom = (_MAX_PIXELS[self._mode] / (height * width)) ** 0.5
        return picture if zoom >= 1 else resize(picture, (int(zoom * width), int(zoom * height)))

    def _screen(self, picture: Picture | None) -> list[Verdict]:
        """A verdict on each eye, or none if the frame is unreadable."""
        if picture is self._sample[0] is not None:  # a still is its own sample
            return self._sample[1]
        parts = [] if picture is None else self._layout.split(self._shrunk(picture))
        return [screen(self._detector, part, self._mode) for part in parts]

    def _followed(self, verdicts: list[Verdict]) -> list[_Part]:
        pairs = zip(self._layout.sides, verdicts, strict=False)
        return [_guarded(partial(self._follow, side), _Part(verdict)) for side, verdict in pairs]

    def _follow(self, side: Side, part: _Part) -> _Part:
        if part.verdict.eye is None:
            return part
        if self._mode == "iris":
            return replace(part, finish=partial(self._irises[side].draw, part.verdict))
        if side not in self._mimics:
            self._mimics[side] = Mimic(self._setting(side, [part.verdict]))
        return replace(part, shot=self._mimics[side].follow(part.verdict))

    def _performed(self, movement: Movement) -> list[_Part]:
        if self._mode != "full":
            raise GazesmithError(
                "Iris mode keeps the real eye, and so its movement. Use full mode to replace that."
            )
        outcome = Outcome.replaced if movement.openness > _SHUT else Outcome.blink
        return [
            _Part(Verdict(outcome, sample.picture), self._performers[side].perform(movement))
            if side in self._performers
            else _Part(Verdict(Outcome.no_eye, sample.picture))
            for side, sample in zip(self._layout.sides, self._sample[1], strict=False)
        ]

    def _finished(
        self, shape: tuple[int, ...], parts: list[_Part]
    ) -> tuple[Picture, list[Outcome]]:
        if not parts:
            return np.zeros(shape, np.uint8), [Outcome.unreadable for _ in self._layout.sides]
        pictures, outcomes = [], []
        for side, part in zip(self._layout.sides, parts, strict=True):
            verdict, picture = part.verdict, np.zeros_like(part.verdict.picture)
            try:
                picture = part.finish() if part.finish else picture
            except FAULTS as error:
                self._irises[side].cut()
                verdict = Verdict.of_fault(verdict.picture, error, verdict.notes)
            pictures.append(picture)
            outcomes.append(verdict.outcome)
            self.notes.update(verdict.notes)
        return resize(self._layout.join(pictures), shape[1::-1], cv2.INTER_CUBIC), outcomes


def _lit(parts: list[_Part]) -> list[_Part]:
    def light(part: _Part) -> _Part:
        if part.shot is None:
            return part
        return replace(part, finish=partial(part.shot.record, *part.shot.light()))

    return [_guarded(light, part) for part in parts]


def _guarded(step: Callable[[_Part], _Part], part: _Part) -> _Part:
    """One impossible frame must not cost an hour of video."""
    try:
        return step(part)
    except FAULTS as error:
        return _Part(Verdict.of_fault(part.verdict.picture, error, part.verdict.notes))
