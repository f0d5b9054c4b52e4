"""Finding the look into the lens, which tells where one person's irises sit in their eyes."""

import numpy as np
from scipy.ndimage import gaussian_filter

from gazesmith.core.errors import GazesmithError
from gazesmith.gaze.track import Array, Indices, Mask, samples_in

DOUBT_DEG = np.array([3.5, 7.0])  # of a line of sight that takes the usual iris for this person's
FARTHEST = 2.5  # doubts from the lens, at which a look may still be into it
SAME_DEG = 2.5
AROUND_S = 0.3
OPENING_S, OPENING_WEIGHT = 1.5, 0.5  # people who are asked to look into the lens do so first


def named_look(sight_deg: Array, usable: Mask, time_s: Array, lens_s: float) -> Indices:
    """The frames around `lens_s` that are of the same look."""
    around = np.flatnonzero(usable & (np.abs(time_s - lens_s) <= AROUND_S))
    if not len(around):
        raise GazesmithError(
            f"The face is not seen with open eyes at {lens_s:g} s. It is in the picture from "
            f"{time_s[0]:.1f} to {time_s[-1]:.1f} s. Give --lens another moment."
        )
    nearest = around[np.argmin(np.abs(time_s[around] - lens_s))]
    return around[np.linalg.norm(sight_deg[around] - sight_deg[nearest], axis=1) < SAME_DEG]


def likeliest_look(sight_deg: Array, usable: Mask, time_s: Array) -> tuple[Indices, str]:
    """The frames of the look that is held longest and is nearest the lens, if any, and a note."""
    possible = usable & (np.linalg.norm(sight_deg / DOUBT_DEG, axis=1) < FARTHEST)
    cure = "If that is wrong, name the moment with --lens SECONDS."
    if possible.sum() <= min(samples_in(AROUND_S, time_s), len(time_s) // 4):
        return np.empty(0, int), (
            "No look into the lens was found, so the gaze may be off by some 5° throughout. "
            "If there is one, name its moment with --lens SECONDS."
        )
    opening = time_s < time_s[0] + OPENING_S
    weights = 1 + opening * OPENING_WEIGHT * len(time_s) / opening.sum()
    weights *= np.exp(-((sight_deg / DOUBT_DEG) ** 2).sum(axis=1) / 2)
    cells = np.round(2 * (sight_deg[possible] + FARTHEST * DOUBT_DEG)).astype(int)  # of 0.5°
    held = np.zeros(cells.max(axis=0) + 1)
    np.add.at(held, tuple(cells.T), weights[possible])
    likeliest = np.argmax(gaussian_filter(held, 2.0, mode="constant")[tuple(cells.T)])
    same = usable & (np.linalg.norm(sight_deg - sight_deg[possible][likeliest], axis=1) < SAME_DEG)
    first_s = time_s[same & opening]
    if len(first_s) and np.ptp(first_s) >= AROUND_S:
        look, which = same & opening, f"The look from {first_s[0]:.1f} to {first_s[-1]:.1f} s"
    else:
        look, which = same, f"The commonest look near the lens, first at {time_s[same][0]:.1f} s,"
    return np.flatnonzero(look), f"{which} is taken to be into the lens. {cure}"
