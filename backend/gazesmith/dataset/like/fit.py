"""From a few dozen frames to the config of the camera that took them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gazesmith.capture.aperture import find_borders, find_rim, seen_through
from gazesmith.capture.detector import load_detector
from gazesmith.capture.ellipses import to_form
from gazesmith.capture.look import luma
from gazesmith.core.device import one_torch_thread
from gazesmith.core.errors import GazesmithError
from gazesmith.core.progress import Progress, part_of
from gazesmith.dataset.config import Config
from gazesmith.dataset.like.detail import fit_detail
from gazesmith.dataset.like.draft import Draft, Table, rounded
from gazesmith.dataset.like.lamps import fit_lamps
from gazesmith.dataset.like.mixture import check_one_camera, check_one_size, check_one_spectrum
from gazesmith.dataset.like.placement import fit_placement
from gazesmith.dataset.like.room import room_in
from gazesmith.dataset.like.samples import Named, Sample, find_samples
from gazesmith.dataset.like.sides import as_one_side, find_right_eyes
from gazesmith.dataset.like.tone import fit_tone
from gazesmith.media.filters import Mask
from gazesmith.media.pictures import Picture
from gazesmith_eye.anatomy import Side
from gazesmith_eye.errors import EyeError

# Whoever is in the frames, the dataset's people are drawn from these.
_ANYONE = {
    "faces": {"variety": "wide", "iris_tone": [0.5, 1.3], "sclera_tone": [0.6, 1.1]},
    "gaze": {"droop": [0, 0.3]},
    "wear": {"mascara": 0.25},
}
_SQUARE = 0.1  # the logarithm of a ratio of sides that makes no difference
_AS_OVAL = 0.7  # the least share of the rim's ovalness that the irises must have


@dataclass(frozen=True)
class Fit:
    draft: Draft
    samples: list[Sample]  # as they were given

    @property
    def config(self) -> Config:
        return self.draft.config


def fit_camera(frames: Sequence[Named], own: Table, progress: Progress = lambda _: None) -> Fit:
    """`own` is the user's settings. They are kept, and the rest is fitted round them."""
    check_one_size(frames)
    draft = Draft(own, "right")
    with one_torch_thread():  # so that a second run gives the same config, and can resume
        size_px, spectrum = own.get("camera", {}).get("size_px"), draft.said("spectrum")
        given = find_samples(
            load_detector("cpu"), frames, part_of(progress, 0, 0.25), size_px, spectrum
        )
    check_one_spectrum(given)
    draft, seen = _framed(draft, given)
    draft, samples = _sided(draft, given, _rooms(draft, given, seen))
    check_one_camera(samples)
    if draft.fitted["eyes"] == "either":  # some samples are mirrored, and their borders too
        seen = seen & seen[:, ::-1]
    rooms = _rooms(draft, samples, seen)
    extent = "head" if any(room.any() for room in rooms) else "boundless"
    draft = draft.with_fitted(faces={"extent": extent})
    samples = _unsquashed(draft, samples)
    try:
        draft = fit_placement(draft, samples, rooms, part_of(progress, 0.25, 0.65))
        draft = fit_lamps(draft, samples)
        draft = fit_tone(draft, samples, seen, rooms, part_of(progress, 0.65, 0.85))
        draft = fit_detail(draft, samples, seen, part_of(progress, 0.85, 1))
    except EyeError as error:
        raise GazesmithError(f"{error} Change the config's camera, lights or slippage.") from error
    return Fit(draft, given)


def _sided(
    draft: Draft, given: Sequence[Sample], rooms: Sequence[Mask]
) -> tuple[Draft, list[Sample]]:
    """The samples as those of one eye. If they all are, the user may say which."""
    near_rad, left_rad = map(draft.given_roll_rad, (1, -1))
    if near_rad is not None and left_rad is not None and np.cos(near_rad - left_rad) < 0:
        near_rad = None  # it turns the two eyes opposite ways
    is_right = find_right_eyes(given, rooms, near_rad) > 0
    if is_right.any() and not is_right.all():
        return replace(draft, side="right").with_fitted(eyes="either"), as_one_side(given, is_right)
    side: Side = "right" if is_right.all() else "left"
    said = draft.said("eyes")
    side = "left" if said == "left" else "right" if said == "right" else side
    return replace(draft, side=side).with_fitted(eyes=side), list(given)


def _framed(draft: Draft, samples: Sequence[Sample]) -> tuple[Draft, Mask]:
    """With the pictures' size, spectrum, borders and rim. The mask is what those leave in view."""
    size_px, is_colour = samples[0].size_px, samples[0].picture.ndim == 3
    mean = _mean_frame(samples)
    borders_px = find_borders(mean)
    rim = find_rim(mean, borders_px)
    draft = draft.with_fitted(
        **_ANYONE,
        preset="webcam" if is_colour else "glasses",
        camera={"size_px": list(size_px)},
        sensor={"borders_px": list(borders_px)},
    )
    if draft.gives("sensor", "level"):  # which the preset's black may be over
        draft = draft.with_fitted(sensor={"black_level": 0})
    if rim is not None:
        # It is found where the logarithm of the level falls fastest, on the dark side of its edge.
        rim = replace(rim, radii_px=(rim.radii_px[0] - rim.blur_px, rim.radii_px[1] - rim.blur_px))
        draft = draft.with_fitted(rim={key: rounded(value, 4) for key, value in vars(rim).items()})
    return draft, seen_through(size_px, borders_px, rim)


def _rooms(draft: Draft, samples: Sequence[Sample], seen: Mask) -> list[Mask]:
    """The room in each sample. If only a few show one, it is some shadow."""
    rooms = [room_in(each, seen) for each in samples]
    sees_past = np.mean([room.any() for room in rooms]) > 0.5 and draft.config.rim is None
    return [room & sees_past for room in rooms]


def _mean_frame(samples: Sequence[Sample]) -> Picture:
    mean = np.mean([luma(each.picture) for each in samples], axis=0, dtype=np.float32)
    return np.asarray(mean.round(), np.uint8)


def _unsquashed(draft: Draft, samples: list[Sample]) -> list[Sample]:
    """A lens is round. If its rim and the irises are oval alike, the pixels are not square."""
    config = draft.config
    if draft.gives_lens:
        ratio = config.camera.focal_px[0] / config.camera.focal_px[1]
    elif config.rim and config.rim.radii_px:
        forms = to_form(np.array([each.iris for each in samples]))
        ratio = config.rim.radii_px[0] / config.rim.radii_px[1]
        irises = 2 * np.arctanh(np.median(forms[:, 3] / forms[:, 2]))
        ratio = ratio if irises * np.log(ratio) > _AS_OVAL * np.log(ratio) ** 2 else 1
    else:
        ratio = 1
    if abs(np.log(ratio)) < _SQUARE:
        return samples
    squash = min(ratio, 1), min(1 / ratio, 1)
    with one_torch_thread():
        return [each.unsquashed(load_detector("cpu"), squash) for each in samples]
