"""The pauses and the stresses within a turn, from its level and pitch."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter
from scipy.signal import find_peaks

from gazesmith.gaze.track import runs
from gazesmith.speech.acoustics import Acoustics, frames_in, time_s
from gazesmith_blender.protocol.dialogue import Stress

PAUSE_S, PAUSE_DB = 0.16, 17.0  # longer than a consonant, and this far below the vowels
SYLLABLE_S, SYLLABLE_DB = 0.14, 2.0
STANDS_OUT_DB, STANDS_OUT_ST = 4.0, 2.5  # each makes a stress by itself
STRESS_FROM, STRONGEST = 0.6, 3.0
NEIGHBOURS = 11  # syllables that one is compared with


def find_pauses(acoustics: Acoustics, start: int, stop: int) -> list[float]:
    """When each pause between these frames begins."""
    level_db = acoustics.level_db[start:stop]
    quiet = runs(level_db < np.percentile(level_db, 85) - PAUSE_DB).tolist()
    return [
        time_s(start + first)
        for first, last in quiet
        if first > 0 and last < len(level_db) and last - first >= frames_in(PAUSE_S)
    ]


def find_stresses(acoustics: Acoustics, start: int, stop: int) -> list[Stress]:
    """The syllables that are louder and higher than those around them."""
    level_db = gaussian_filter1d(acoustics.level_db[start:stop], frames_in(0.03))
    least_db = np.percentile(level_db, 85) - PAUSE_DB
    peaks, _ = find_peaks(
        level_db, least_db, distance=frames_in(SYLLABLE_S), prominence=SYLLABLE_DB
    )
    if not len(peaks):
        return []
    pitch_st = acoustics.pitch_st[start:stop]
    voiced = np.flatnonzero(np.isfinite(pitch_st))
    measures = [level_db[peaks] / STANDS_OUT_DB]
    if len(voiced):  # a whisper has no pitch
        steady_st = median_filter(pitch_st[voiced], 5, mode="nearest")
        measures.append(np.interp(peaks, voiced, steady_st) / STANDS_OUT_ST)
    scores = sum(
        (each - median_filter(each, NEIGHBOURS, mode="mirror")).clip(-2, 2) for each in measures
    )
    return [
        Stress(time_s(start + peak), round(min(score / STRONGEST, 1.0), 2))
        for peak, score in zip(peaks.tolist(), np.asarray(scores).tolist(), strict=True)
        if score >= STRESS_FROM
    ]
