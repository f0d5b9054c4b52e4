"""Telling the voices of one mixed track apart.

The model finds speech, and where one voice gives way to another, but only within one window. So
the speech is cut into pieces of one voice, and those are grouped by their timbre, pitch and place
between the loudspeakers, and by what the model thought of the pieces that it heard together.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import percentile_filter, uniform_filter1d
from scipy.signal import find_peaks

from gazesmith.gaze.track import Array, Indices, Mask, runs
from gazesmith.media.sound import Samples
from gazesmith.speech.acoustics import FRAME_S, Acoustics, bridged, frames_in
from gazesmith.speech.grouping import Evidence, group

# In talkers: a loud frame is speech, a quiet one is a pause in it, two speak, and speech is sure.
SPEECH_FROM, PAUSE_FROM, OVERLAP_FROM, SURE_FROM = 0.3, 0.8, 1.35, 0.8
GAP_S, SHORTEST_S = 0.4, 0.15  # within a turn, and of one
PHRASE_GAP_S, TAIL_S = 0.15, 0.1
LOUD_DB, LOUD_SHARE, AROUND_S = 32.0, 0.25, 8.0  # below the vowels nearby, and up from the noise
CHANGE_FROM, CHANGE_REACH_S = 0.15, 0.25
PIECE_S = (0.4, 1.4)
QUIET_DB = 22.0  # below a piece's loud frames, there is more room than voice

# How far a piece's mean strays from its speaker's: in one second, and however long it lasts.
TIMBRE_NOISE = (0.1, 0.03)  # variances, where a frame's is 1
TIMBRE_SPREAD = 0.16  # the variance among speakers
PITCH_NOISE, PITCH_SPREAD = (3.0, 8.0), 25.0  # square semitones
PAN_NOISE = (1.0, 2.0)  # square decibels
MODEL_WEIGHT = 3.6  # of its opinion that two pieces, a second each, are of one voice
SAME_FROM = 0.7  # over a half, since it merges voices more often than it splits one
RUN_ON = 3.0

Piece = tuple[int, int]  # the first frame, and the one after the last


@dataclass(frozen=True)
class Windows:
    """What the model heard in overlapping windows."""

    starts: list[int]  # frames
    voices: Samples  # (windows, frames, 3): the chance that each speaks

    def blended(self, values: Iterable[Samples]) -> Array:
        """One value a frame, from one a frame of each window. Their middles know best."""
        length = self.voices.shape[1]
        total, weight = np.zeros((2, self.starts[-1] + length))
        for start, each in zip(self.starts, values, strict=True):
            total[start : start + length] += np.hamming(length) * each
            weight[start : start + length] += np.hamming(length)
        return total / weight

    def talkers(self) -> Array:
        """How many are likely to be speaking in each frame."""
        return self.blended(self.voices.sum(axis=2))


def has_speech(talkers: Array) -> bool:
    return bool((talkers > SURE_FROM).sum() >= frames_in(SHORTEST_S))


def find_voices(
    hearings: Sequence[Windows], acoustics: Acoustics, pan_db: Array, count: int | None, most: int
) -> Mask:
    """(speakers, frames), in the order in which they first speak."""
    talkers = np.mean([windows.talkers() for windows in hearings], axis=0)
    change = np.mean([_change(windows) for windows in hearings], axis=0)
    pieces = _pieces(_phrases(talkers, acoustics), change, acoustics)
    if not (pieces and has_speech(talkers)):
        return np.zeros((0, len(talkers)), bool)
    affinity = _run_on(pieces) + sum(_affinity(pieces, windows) for windows in hearings)
    labels = group(_evidence(pieces, acoustics, pan_db, talkers), affinity, count, most)
    active = np.zeros((labels.max() + 1, len(talkers)), bool)
    for (start, stop), label in zip(pieces, labels, strict=True):
        active[label, start:stop] = True
    _add_overlaps(active, talkers > OVERLAP_FROM, pieces, labels)
    _add_quiet_speech(active, talkers)
    return np.array([bridged(each, GAP_S, SHORTEST_S) for each in active])


def _phrases(talkers: Array, acoustics: Acoustics) -> Mask:
    """The speech without its pauses, which would be grouped as a voice of their own."""
    level_db = uniform_filter1d(acoustics.level_db, frames_in(0.05))
    low_db, high_db = (
        percentile_filter(level_db, share, frames_in(AROUND_S), mode="reflect") for share in (3, 92)
    )
    loud = level_db > np.maximum(high_db - LOUD_DB, low_db + LOUD_SHARE * (high_db - low_db))
    return bridged(loud & (talkers > SPEECH_FROM), PHRASE_GAP_S, SHORTEST_S)


def _pieces(speech: Mask, change: Array, acoustics: Acoustics) -> list[Piece]:
    """Cut where the voice changes, and then at the quietest moments until none is long."""
    shortest, longest = map(frames_in, PIECE_S)
    changes, _ = find_peaks(change, CHANGE_FROM, distance=shortest)
    level_db = uniform_filter1d(acoustics.level_db, frames_in(0.15))
    uncut: list[Piece] = []
    pieces = []
    for start, stop in runs(speech):
        inside = changes[(changes >= start + shortest) & (changes <= stop - shortest)]
        uncut += pairwise([start, *inside.tolist(), stop])
    while uncut:
        start, stop = uncut.pop()
        if stop - start <= longest:
            pieces.append((start, stop))
        else:
            cut = start + shortest + int(level_db[start + shortest : stop - shortest].argmin())
            uncut += [(start, cut), (cut, stop)]
    return sorted(pieces)


def _change(windows: Windows) -> Array:
    """From 0 to 1: how far the voices just before each frame differ from those just after."""
    reach = frames_in(CHANGE_REACH_S)
    padded = np.pad(windows.voices, ((0, 0), (reach, reach), (0, 0)), "edge")
    smooth = uniform_filter1d(padded, reach, axis=1)
    shares = smooth / (smooth.sum(axis=2, keepdims=True) + 1e-6)
    return windows.blended(np.abs(shares[:, 2 * reach :] - shares[:, : -2 * reach]).sum(axis=2) / 2)


def _evidence(pieces: list[Piece], acoustics: Acoustics, pan_db: Array, talkers: Array) -> Evidence:
    telling = []
    for start, stop in pieces:
        level_db = acoustics.level_db[start:stop]
        telling.append(start + np.flatnonzero(level_db >= np.percentile(level_db, 90) - QUIET_DB))
    alone_s = np.array([(2 - talkers[frames]).clip(0.05, 1).sum() * FRAME_S for frames in telling])

    timbres = np.array([acoustics.cepstra[frames].mean(axis=0) for frames in telling])
    within = np.vstack([acoustics.cepstra[f] - t for f, t in zip(telling, timbres, strict=True)])
    covariance = within.T @ within / len(within) + 1e-3 * np.eye(within.shape[1])
    timbres = np.linalg.solve(np.linalg.cholesky(covariance), timbres.T).T

    voiced = [pitch[np.isfinite(pitch)] for pitch in (acoustics.pitch_st[f] for f in telling)]
    pitches = np.array([np.median(each) if len(each) else 0.0 for each in voiced])
    voiced_s = np.minimum([len(each) * FRAME_S + 1e-9 for each in voiced], alone_s)
    pans = np.array([np.median(pan_db[frames]) for frames in telling])

    def precision(noise: tuple[float, float], length_s: Array) -> Array:
        return 1 / (noise[0] / length_s + noise[1])

    count = timbres.shape[1]
    return Evidence(
        values=np.column_stack([timbres, pitches, pans]),
        precisions=np.column_stack(
            [precision(TIMBRE_NOISE, alone_s)] * count
            + [precision(PITCH_NOISE, voiced_s), precision(PAN_NOISE, alone_s)]
        ),
        spreads=np.array([TIMBRE_SPREAD] * count + [PITCH_SPREAD, pans.var()]),
    )


def _affinity(pieces: list[Piece], windows: Windows) -> Array:
    """The log odds, by the model, that two pieces are of one voice. 0 if it never heard both."""
    ends, length = np.array(pieces), windows.voices.shape[1]
    total, heard = np.zeros((2, len(pieces), len(pieces)))
    for start, voices in zip(windows.starts, windows.voices, strict=True):
        first, last = (ends - start).clip(0, length).T
        inside = np.flatnonzero(last > first)
        alone = voices * (2 - voices.sum(axis=1, keepdims=True)).clip(
            0, 1
        )  # or overlaps would group
        summed = np.vstack([np.zeros(voices.shape[1]), alone.cumsum(axis=0)])
        spoken = (summed[last] - summed[first])[inside] + 1e-6
        shares = spoken / spoken.sum(axis=1, keepdims=True)
        weight = np.sqrt(spoken.sum(axis=1) * FRAME_S)
        same = shares @ shares.T
        total[np.ix_(inside, inside)] += np.outer(weight, weight) * (same - SAME_FROM)
        heard[np.ix_(inside, inside)] += 1
    np.fill_diagonal(total, 0)
    return MODEL_WEIGHT * total / (heard + 1)


def _run_on(pieces: list[Piece]) -> Array:
    """The log odds that are added for two pieces with no pause between them."""
    joined = np.diag([RUN_ON * (first[1] == second[0]) for first, second in pairwise(pieces)], 1)
    return joined + joined.T


def _add_overlaps(active: Mask, overlap: Mask, pieces: list[Piece], labels: Indices) -> None:
    """In place. Where two speak at once, the second is whoever else speaks nearest in time."""
    starts, stops = np.transpose(pieces)
    for (start, stop), label in zip(pieces, labels, strict=True):
        for first, last in runs(overlap[start:stop]):
            first, last = start + first, start + last
            away = np.where(labels == label, np.inf, np.maximum(starts - last, first - stops))
            active[labels[away.argmin()], first:last] = True


def _add_quiet_speech(active: Mask, talkers: Array) -> None:
    """In place: the last sounds of each phrase, and the pauses that the model hears as speech."""
    for start, stop in runs(~active.any(axis=0)):
        if start == 0:
            continue
        before = active[:, start - 1]
        tail = talkers[start : min(start + frames_in(TAIL_S), stop)] > SPEECH_FROM
        active[before, start : start + np.append(tail, False).argmin()] = True
        if stop < len(talkers) and (talkers[start:stop] > PAUSE_FROM).all():
            active[before & active[:, stop], start:stop] = True
