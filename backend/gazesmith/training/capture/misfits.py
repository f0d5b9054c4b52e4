"""How the detector's ellipses miss the true ones, measured on made eyes and laid on exact ones."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gazesmith.capture.contours import fit_contours
from gazesmith.capture.detector import EyeDetector
from gazesmith.capture.ellipses import FittedEllipse, within_limits
from gazesmith.capture.localize import find_eye
from gazesmith.capture.measurement import State
from gazesmith.capture.segmenter import to_grey
from gazesmith.training.capture.labelled_eyes import LabelledEye
from gazesmith_eye.pose import Array

_MIRROR = np.array([-1, 1, 1, 1, -1])  # what it does to a form
_NEIGHBOURS = 0.04  # of all the eyes, among which one that is alike is drawn


@dataclass(frozen=True)
class Misfits:
    """Arrays start with (eyes, 2): the pupil, then the iris."""

    pupil_sizes: Array  # (eyes,), in iris radii, rising
    spreads: Array  # as the fit stated them, in iris radii
    misses: Array  # in those spreads

    @classmethod
    def measure(cls, detector: EyeDetector, eyes: Iterable[LabelledEye]) -> "Misfits":
        rows = []
        for eye in eyes:
            grey = to_grey(eye.picture)
            seen, _ = find_eye(detector.segmenter, grey)
            if seen.state == State.open and seen.shows_pupil:
                fitted = np.array(fit_contours(detector.rim_network, grey, seen))
                (forms, spreads_px), radius_px = fitted.swapaxes(0, 1), eye.forms[1, 2]
                miss = (forms - eye.forms) / spreads_px
                rows.append((eye.forms[0, 2] / radius_px, spreads_px / radius_px, miss))
        return cls(*map(np.array, zip(*sorted(rows, key=lambda row: row[0]), strict=True)))

    @cached_property
    def _by_difficulty(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The eyes from the easiest on, and each eye's place among them."""
        easiest_first = self.spreads[:, 0].prod(axis=1).argsort()
        return easiest_first, easiest_first.argsort()

    def laid_on(
        self, random: np.random.Generator, pupil: Array, iris: Array
    ) -> tuple[FittedEllipse, FittedEllipse]:
        """Forms (N, 5), as they might have been measured.

        The spreads are one eye's and the misses another's, that was about as hard. Taken from the
        same eye, a network would learn the misses by heart.
        """
        count, last = len(pupil), len(self.pupil_sizes) - 1

        def near(places: NDArray[np.intp]) -> NDArray[np.intp]:
            moved = np.abs(places + last * random.normal(0, _NEIGHBOURS, count))
            return np.abs(last - np.abs(last - moved)).round().astype(int).clip(0, last)

        first = near(self.pupil_sizes.searchsorted(pupil[:, 2] / iris[:, 2]))
        easiest_first, ranks = self._by_difficulty
        second = easiest_first[near(ranks[first])]
        spreads_px = (
            self.spreads[first] * iris[:, None, 2:3] * random.lognormal(0, 0.1, (count, 2, 1))
        )
        signs = np.where(random.random((count, 1, 1)) < 0.5, _MIRROR, 1)
        forms = within_limits(np.stack([pupil, iris], 1) + signs * self.misses[second] * spreads_px)
        return FittedEllipse(forms[:, 0], spreads_px[:, 0]), FittedEllipse(
            forms[:, 1], spreads_px[:, 1]
        )
