"""Refusing frames that come from more than one camera, since one config would fit none of them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from gazesmith.capture.aperture import find_borders
from gazesmith.capture.look import blur_of, eye_levels, luma, noise_of
from gazesmith.core.errors import GazesmithError
from gazesmith.dataset.like.draft import deviation
from gazesmith.dataset.like.lamps import corneal_glints
from gazesmith.dataset.like.samples import Named, Sample
from gazesmith_eye.pose import Array

_CURE = "Give one camera's frames at a time."
_LEAST_SHARE, _LEAST_FRAMES = 0.15, 3  # fewer do not move a median
# What a camera has, and by how much that differs between its sittings.
_TRAITS = {
    "the eye's size": 0.16,
    "blur": 0.4,
    "noise": 0.35,
    "black level": 0.5,
    "borders": 0.2,
    "dark corners": 0.45,
    "the number of glints": 0.35,
    "the glints' place": 0.22,
}
_APART = 3.8  # in those units, over all traits. No two training people of one camera pass 3.3


def check_one_size(frames: Sequence[Named]) -> None:
    sizes = [(name, f"{picture.shape[1]} × {picture.shape[0]}") for name, picture in frames]
    _check_alike(sizes, "The frames come from different cameras, or were cropped or turned")


def check_one_spectrum(samples: Sequence[Sample]) -> None:
    """Only frames with an eye count, since a dark one has no colour."""
    kinds = [(each.name, "grey" if each.picture.ndim == 2 else "in colour") for each in samples]
    _check_alike(kinds, "The frames come from different cameras")


def _check_alike(kinds: Sequence[tuple[str, str]], cause: str) -> None:
    commonest = Counter(kind for _, kind in kinds).most_common(3)
    if len(commonest) > 1:
        example = {kind: name for name, kind in reversed(kinds)}
        listed = (
            f"{count} {'is' if count == 1 else 'are'} {kind}, as {example[kind]} is"
            for kind, count in commonest
        )
        raise GazesmithError(f"{cause}: {'; '.join(listed)}. {_CURE}")


def check_one_camera(samples: Sequence[Sample]) -> None:
    """Frames of one size may still fall into two groups that have little in common."""
    gaps, group = widest_split(np.array([traits_of(each) for each in samples]))
    if np.linalg.norm(gaps) > _APART:
        causes = [list(_TRAITS)[trait] for trait in np.argsort(-gaps)[:3] if gaps[trait] > 1]
        first, second = (samples[int(side.argmax())].name for side in (group, ~group))
        raise GazesmithError(
            f"The frames seem to come from different cameras: {group.sum()} are like {first} and "
            f"{(~group).sum()} like {second}, which differ in {', '.join(causes)}. {_CURE}"
        )


def widest_split(traits: Array) -> tuple[Array, Array]:
    """The clear gap in each trait between the two groups that are furthest apart, and one group."""
    count = len(traits)
    least = max(round(_LEAST_SHARE * count), _LEAST_FRAMES)
    best = np.zeros(traits.shape[1]), np.zeros(count, bool)
    for ranks in traits.argsort(axis=0).argsort(axis=0).T:
        for cut in range(least, count - least + 1):
            low, high = traits[ranks < cut], traits[ranks >= cut]
            apart = np.abs(np.median(low, axis=0) - np.median(high, axis=0))
            gaps = (apart - deviation(low) - deviation(high)).clip(0)
            if gaps @ gaps > best[0] @ best[0]:
                best = gaps, ranks < cut
    return best


def traits_of(sample: Sample) -> Array:
    grey, eye = luma(sample.picture), sample.eye
    everywhere, corner_px = np.ones(grey.shape, bool), min(grey.shape) // 12 + 1
    near = np.r_[:corner_px, -corner_px:0]
    corners = np.percentile(grey[np.ix_(near, near)], 70) + 8
    glints = corneal_glints(sample.picture, eye.labels, sample.iris)
    below = np.mean([glint.y for glint in glints] or sample.iris[1]) - sample.iris[1]
    values = [
        np.log(sample.px_per_mm),
        np.log(blur_of(grey, eye) + 0.5),
        np.log(noise_of(grey, everywhere)[0] + 0.4),
        np.log(eye_levels(grey, eye, everywhere)[0] + 10),
        any(find_borders(grey)),
        np.log(corners / (np.median(grey) + 8)),
        np.log(len(glints) + 1),
        below / sample.iris[2] + 0.7 * sample.axis[1] * bool(glints),
    ]
    return np.divide(values, list(_TRAITS.values()))
