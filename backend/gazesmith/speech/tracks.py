"""Who speaks, from a track for each speaker. Each microphone may also hear the others."""

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from gazesmith.gaze.track import Array, Mask
from gazesmith.speech.acoustics import SILENCE_DB, bridged, frames_in
from gazesmith.speech.voices import GAP_S, SHORTEST_S

OVER_NOISE_DB, OVER_BLEED_DB = 10.0, 4.0
RANGE_DB = 35.0  # from a track's loudest to the quietest that can still be speech
RINGS_S = 0.25  # bleed comes late, and by way of the room
ALIKE_DB = 6.0  # two tracks that never differ by more hear the same voices
SAME_DB = 1.0


def own_speech(levels_db: Array, speech: Mask) -> Mask:
    """(tracks, frames): where a track that holds speech is louder than its bleed explains."""
    levels_db = _smoothed(levels_db)
    noise_db, loudest_db = np.percentile(levels_db, (3, 100), axis=1, keepdims=True)
    audible = speech & (levels_db > np.maximum(noise_db + OVER_NOISE_DB, loudest_db - RANGE_DB))
    ringing_db = maximum_filter1d(levels_db, frames_in(RINGS_S), axis=1)
    bleed_db = (_coupling_db(levels_db, audible)[:, :, None] + ringing_db).max(axis=1)
    own = audible & (levels_db > bleed_db + OVER_BLEED_DB)
    return np.array([bridged(each, GAP_S, SHORTEST_S) for each in own])


def are_copies(first_db: Array, second_db: Array) -> bool:
    """Whether two tracks hold one sound, at any volumes."""
    loud = first_db > max(first_db.max() - RANGE_DB, SILENCE_DB + OVER_NOISE_DB)
    return bool(loud.any() and np.std((first_db - second_db)[loud]) < SAME_DB)


def _smoothed(levels_db: Array) -> Array:
    power = uniform_filter1d(10 ** (levels_db / 10), frames_in(0.08), axis=1)
    return 10 * np.log10(power.clip(min=10 ** (SILENCE_DB / 10)))


def _coupling_db(levels_db: Array, audible: Mask) -> Array:
    """[i, j]: how much louder track i is than track j, while only j's owner speaks."""
    count = len(levels_db)
    coupling_db = np.full((count, count), -np.inf)
    for track, other in zip(*np.triu_indices(count, 1), strict=True):
        either = audible[track] | audible[other]
        if not either.any():
            continue
        # Whatever the gains, the difference is highest for one owner and lowest for the other.
        apart_db = (levels_db[track] - levels_db[other])[either]
        low_db, high_db = np.percentile(apart_db, (3, 97))
        if high_db - low_db < 2 * ALIKE_DB:  # only one of the two speaks, and it is the nearer
            quieter, louder = (track, other) if np.median(apart_db) < 0 else (other, track)
            coupling_db[quieter, louder] = 0.0
            continue
        third_db = (high_db - low_db) / 3
        coupling_db[track, other] = np.median(apart_db[apart_db < low_db + third_db])
        coupling_db[other, track] = -np.median(apart_db[apart_db > high_db - third_db])
    return coupling_db
