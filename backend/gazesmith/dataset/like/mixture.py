"""Refusing frames that come from more than one camera, since one config would fit none of them."""

from collections.abc import Hashable, Sequence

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


def check_one_format(frames: Sequence[Named]) -> None:
    kinds: dict[Hashable, list[str]] = {}
    for name, picture in frames:
        height, width = picture.shape[:2]
        kind = f"{width} × {height} {'grey' if picture.ndim == 2 else 'colour'}"
        kinds.setdefault(kind, []).append(name)
    if len(kinds) > 1:
        commonest = sorted(kinds.items(), key=lambda kind: -len(kind[1]))[:3]
        listed = "; ".join(f"{len(names)} of {kind}, as {names[0]}" for kind, names in commonest)
        raise GazesmithError(
            f"The frames come from different cameras, or were cropped or turned differently. "
            f"They are of {len(kinds)} kinds: {listed}. {_CURE}"
        )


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
