"""Making a profile from recordings, with as much of the person as their tracker could show."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace

import numpy as np

from gazesmith.capture.recording import read_gaze
from gazesmith.core.errors import GazesmithError
from gazesmith.gaze.holds import speed_ratios
from gazesmith.gaze.plausible import screened
from gazesmith.gaze.samples import measured_samples
from gazesmith.gaze.signals import EYES, FACE_VIDEO
from gazesmith.gaze.track import RATE_HZ, Array, GazeTrack
from gazesmith.gaze.velocity import usable_velocity
from gazesmith.motion.profile.filmed import filmed_profile, with_ease
from gazesmith.motion.profile.habits import (
    PRIOR_COUNT,
    RATE_BIAS,
    RATES_HZ,
    TYPICAL,
    Habits,
    count_habits,
    measure_habits,
    seen_s,
    shown_habits,
)
from gazesmith.motion.profile.head import measure_head_share
from gazesmith.motion.profile.store import KEPT_SAMPLES, LEARNABLE, Profile, load_persona

LEAST_USABLE_S, MOST_USED_S = 15.0, 600.0
LOWEST_RATE_HZ, LOWEST_VIDEO_HZ = 24.0, 15.0  # a phone slows down in poor light
RATE_SLACK = 0.98
LONGEST_RECORDING_S = 4 * 3600.0
MOST_DRIFT_DEG_S = 2.0  # more is the eyes making up for a moving head, or following something
HUMAN_SPEED_RATIO = (0.25, 3.0)
COUNTED: tuple[str, ...] = ("blink_rate_per_min", "blink_gap_s", "dart_rate_per_min")

# For the description.
WORDS = {
    "speed_ratio": "saccade speed",
    "overshoot_deg": "overshoot",
    "drift_deg_s": "drift",
    "microsaccade_rate_hz": "microsaccade rate",
    "blink_rate_per_min": "blinks",
    "dart_rate_per_min": "darts",
}
UNSEEN = {
    "speed_ratio": "large saccades",
    "microsaccade_deg": "microsaccades",
    "blink_rate_per_min": "blinks",
    "dart_rate_per_min": "darts",
}

TrackOrFile = GazeTrack | str | os.PathLike[str]


@dataclass(frozen=True)
class Grade:
    """What can be learnt from a tracker that is at least this fast and this quiet."""

    rate_hz: float
    noise_deg: float
    learnt: tuple[str, ...]


# Chosen on the validation people.
GRADES = (
    Grade(240.0, 0.06, LEARNABLE),
    Grade(55.0, 0.06, ("identity", *RATE_BIAS, *COUNTED)),
    Grade(55.0, 0.28, ("identity", "speed_ratio", *COUNTED)),
)


@dataclass(frozen=True)
class _Movement:
    """The part of some recordings that shows how the eyes move."""

    learnt: tuple[str, ...]
    eyes: list[GazeTrack]  # one from each recording that is used
    parts: list[Array]  # their usable velocity; none if only blinks and darts can be counted
    short_s: float  # how much there was of a better grade

    def velocity_deg_s(self, most: int) -> Array:
        """At most so many samples, with each recording's start in proportion to its length."""
        share = min(most / max(sum(map(len, self.parts)), 1), 1)
        kept = (part[: round(share * len(part))] for part in self.parts)
        return np.concatenate([np.empty((0, 2)), *kept])[:most]


def fit_profile(
    recordings: TrackOrFile | Iterable[TrackOrFile], *, device: str = "auto"
) -> Profile:
    """Learn one person's way of moving from one or more recordings: tracks, files or videos.

    They must be at 24 Hz or more, and hold 15 s in all once blinks and gaps are left out. From
    240 Hz everything is learnt, from 55 Hz most habits and a part of the identity, and below that
    only how they blink and dart. A face video gives those, the blink's shape and the head's share,
    and no more at any rate. The profile's `description` says which.
    """
    if isinstance(recordings, GazeTrack | str | os.PathLike):
        recordings = [recordings]
    tracks = [_checked(recording) for recording in recordings]
    tracked = [track for track in tracks if track.source != FACE_VIDEO]
    _check_length(sum(map(seen_s, tracked or tracks)))
    if tracked:
        profile, kept_deg_s = _tracked_profile(tracked)
        profile = _with_head(with_ease(profile, tracks), tracks)
    else:
        profile, kept_deg_s = filmed_profile(tracks), np.empty((0, 2))
    # A digest stands for the file of a track that is in none, when the profile is saved.
    sources = tuple(t.file or hashlib.sha256(t.gaze_deg.tobytes()).hexdigest() for t in tracks)
    return _with_identity(replace(profile, sources=sources), kept_deg_s, device)


def _tracked_profile(tracks: list[GazeTrack]) -> tuple[Profile, Array]:
    """With no identity yet, and the minute of its movement that it may keep."""
    eyes = [_one_eye(track) for track in tracks]
    in_all_s = sum(map(seen_s, tracks))
    _check_alive(eyes)
    found = _best_movement(eyes)
    velocity_deg_s = found.velocity_deg_s(round(MOST_USED_S * RATE_HZ))
    shown = shown_habits(velocity_deg_s, tracks)
    if shown.isdisjoint(found.learnt):
        raise GazesmithError(
            f"In {in_all_s:.0f} s it shows no saccade and no blink, so there is nothing to learn. "
            "Check that its angles are in degrees, and not radians or fractions of the screen."
        )
    measured = measure_habits(velocity_deg_s, tracks) if found.parts else count_habits(tracks)
    learnt = _trusted(measured, found, shown)
    habits = _as_at_full_rate(measured, learnt, found)
    origin = _origin(len(velocity_deg_s) / RATE_HZ or in_all_s, found.eyes, len(tracks))
    description = f"{origin}. {_describe(tracks, found, learnt, shown)}"
    profile = Profile(habits, np.empty(0), "", velocity_deg_s, description, learnt)
    return profile, found.velocity_deg_s(KEPT_SAMPLES)


def check_recording(track: GazeTrack, name: str) -> None:
    lowest_hz = LOWEST_VIDEO_HZ if track.source == FACE_VIDEO else LOWEST_RATE_HZ
    if track.rate_hz < lowest_hz * RATE_SLACK:
        raise GazesmithError(
            f"{name} has {track.rate_hz:.3g} samples a second, and a profile needs "
            f"{lowest_hz:g}. Check that its times are in seconds, or use a faster tracker."
        )
    if len(track.time_s) / track.rate_hz > LONGEST_RECORDING_S:
        raise GazesmithError(f"{name} is over the limit of four hours. Ten minutes are plenty.")


def _checked(recording: TrackOrFile) -> GazeTrack:
    track = screened(recording) if isinstance(recording, GazeTrack) else read_gaze(recording)
    check_recording(track, "A recording" if isinstance(recording, GazeTrack) else str(recording))
    return track


def _one_eye(track: GazeTrack) -> GazeTrack:
    """The eye that was seen most, as the models learnt from one, unless it alone is too noisy."""
    eyes = [
        GazeTrack(track.time_s, np.column_stack([track.columns[name] for name in names]))
        for names in ((f"{side}x_deg", f"{side}y_deg") for side in EYES)
        if set(names) <= track.columns.keys()
    ]
    best = max(eyes, key=lambda eye: eye.seen.sum(), default=track)
    return best if _noise_deg(best) <= GRADES[0].noise_deg else min(best, track, key=_noise_deg)


def _noise_deg(track: GazeTrack) -> float:
    """The deviation of white noise that would bend the track as much as it usually bends."""
    stride = max(round(track.rate_hz / 250), 1)  # trackers' filters smooth the nearest samples
    bends_deg = np.abs(np.diff(track.gaze_deg[::stride], 2, axis=0)).mean(axis=1)
    bends_deg = bends_deg[np.isfinite(bends_deg)]
    return float(np.median(bends_deg)) / 1.8 if len(bends_deg) else np.inf


def _check_length(in_all_s: float) -> None:
    if in_all_s < LEAST_USABLE_S:
        raise GazesmithError(
            f"A profile needs {LEAST_USABLE_S:g} s of usable gaze, and there is only "
            f"{in_all_s:.1f} s once blinks and gaps are left out. Add another recording."
        )


def _check_alive(eyes: list[GazeTrack]) -> None:
    if max(map(_noise_deg, eyes)) < 2e-5:
        raise GazesmithError(
            "This is as still as a keyed curve, with none of an eye's small movements. "
            "Give an eye tracker's unsmoothed samples, in degrees."
        )


def _best_movement(eyes: list[GazeTrack]) -> _Movement:
    """At the best grade of which there is enough."""
    short_s = 0.0
    for grade in GRADES:
        fast = (eye for eye in eyes if eye.rate_hz >= grade.rate_hz * RATE_SLACK)
        used = [eye for eye in fast if _noise_deg(eye) <= grade.noise_deg]
        parts = [usable_velocity(eye) for eye in used]
        usable_s = sum(map(len, parts)) / RATE_HZ
        if usable_s >= LEAST_USABLE_S:
            return _Movement(grade.learnt, used, parts, short_s)
        short_s = max(short_s, usable_s)
    return _Movement(COUNTED, eyes, [], short_s)


def _trusted(measured: Habits, found: _Movement, shown: set[str]) -> tuple[str, ...]:
    """What is learnt: what the grade allows and the recordings show, if an eye can have done it."""
    learnt = tuple(name for name in found.learnt if name in shown)
    ratio = measured.speed_ratio
    if "speed_ratio" in learnt and not HUMAN_SPEED_RATIO[0] < ratio < HUMAN_SPEED_RATIO[1]:
        raise GazesmithError(
            f"Its saccades are {ratio:.2g} times as fast as an eye's. Check that its "
            "angles are in degrees, and not pixels, and that its times are in seconds."
        )
    if found.learnt != LEARNABLE and measured.drift_deg_s > MOST_DRIFT_DEG_S:
        return tuple(name for name in learnt if name != "drift_deg_s")
    return learnt


def _as_at_full_rate(measured: Habits, learnt: tuple[str, ...], found: _Movement) -> Habits:
    """With what a slow tracker is known to miss put back, and typical where nothing was learnt."""
    figures = {name: value for name, value in asdict(measured).items() if name in learnt}
    if found.learnt != LEARNABLE:
        for name in figures.keys() & RATE_BIAS.keys():
            biases = np.interp([eye.rate_hz for eye in found.eyes], RATES_HZ, RATE_BIAS[name])
            figures[name] /= float(np.average(biases, weights=list(map(len, found.parts))))
    if "speed_ratio" in figures and min(map(_noise_deg, found.eyes)) > GRADES[0].noise_deg:
        figures["speed_ratio"] = _speed_ratio_in_noise(found.eyes)
    return Habits(**figures)


def _speed_ratio_in_noise(eyes: list[GazeTrack]) -> float:
    ratios = [np.full(PRIOR_COUNT, TYPICAL.speed_ratio)]
    for eye in eyes:
        if samples := measured_samples(eye.time_s[eye.seen], eye.gaze_deg[eye.seen]):
            bias = np.interp(1 / samples.step_s, RATES_HZ, RATE_BIAS["speed_ratio"])
            ratios.append(speed_ratios(samples) / bias)
    return float(np.median(np.concatenate(ratios)))


def _with_head(profile: Profile, tracks: list[GazeTrack]) -> Profile:
    if (share := measure_head_share(tracks)) is None:
        return profile
    description = f"{profile.description}. The head takes {share:.0%} of a 40° shift"
    return replace(profile, head_share=share, description=description)


def _with_identity(profile: Profile, kept_deg_s: Array, device: str) -> Profile:
    """From its own movement, of which it keeps a minute, or else from the nearest personas."""
    from gazesmith.motion.model.trained import load_models
    from gazesmith.motion.profile.identity import condition_of, nearest_personas

    models = load_models(device)
    if "identity" not in profile.learnt:
        kept_deg_s, borrowed = kept_deg_s[:0], nearest_personas(profile.habits)
        if "speed_ratio" in profile.learnt:
            borrowed = _as_fast_as(profile.habits.speed_ratio, borrowed)
        profile = replace(profile, velocity_deg_s=kept_deg_s, borrowed=borrowed)
    embedding, _, signature, *_ = condition_of(models, profile)
    profile = replace(profile, embedding=embedding, embedder=models.made_by["embedder"])
    return replace(profile, signature=signature, velocity_deg_s=kept_deg_s)


def _as_fast_as(speed_ratio: float, shares: dict[str, float]) -> dict[str, float]:
    """Personas' shares, tilted to the slow or the fast ones until their mean has this speed."""
    ratios = np.array([load_persona(name).habits.speed_ratio for name in shares])
    tilted = np.array([*shares.values()]) * ratios ** np.linspace(-40, 40, 801)[:, None]
    tilted /= tilted.sum(axis=1, keepdims=True)
    nearest = tilted[np.abs(tilted @ ratios - speed_ratio).argmin()]
    return dict(zip(shares, nearest.tolist(), strict=True))


def _describe(
    tracks: list[GazeTrack], found: _Movement, learnt: tuple[str, ...], shown: set[str]
) -> str:
    """What the profile holds, and why no more. `shown` is what the recordings have any of."""
    words = _listed([word for name, word in WORDS.items() if name in learnt])
    is_whole = found.learnt == LEARNABLE
    if learnt == LEARNABLE:
        contents = "identity and all habits"
    elif set(learnt) <= set(COUNTED):
        contents = f"only habits of {words}, and not how the eyes move"
    elif "identity" not in learnt:
        contents = f"habits of {words}, and no identity"
    else:
        contents = f"habits of {words}, and {'identity' if is_whole else 'a part of the identity'}"
    sentences = [f"It holds {contents}" if is_whole else f"It holds {contents}: {_limit(found)}"]
    if unseen := [word for name, word in UNSEEN.items() if name in {*found.learnt} - shown]:
        sentences.append(f"It shows too few {_listed(unseen)} to learn from")
    if any(track.origins["x_deg"] == "invented" for track in tracks):
        sentences.append("Gazesmith generated this gaze: it is no person's")
    return ". ".join(sentences)


def _origin(usable_s: float, used: list[GazeTrack], given: int) -> str:
    rates_hz = sorted({round(eye.rate_hz) for eye in used})
    span = " to ".join(map(str, dict.fromkeys((rates_hz[0], rates_hz[-1]))))
    text = f"From {usable_s:.0f} s of usable gaze at {span} Hz"
    if len(used) < given:
        return f"{text} in {len(used)} of {given} recordings, and the blinks and darts of all"
    return f"{text} in {given} recordings" if given > 1 else text


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def _limit(found: _Movement) -> str:
    """Why no more was learnt."""
    if found.short_s:
        return f"more takes {LEAST_USABLE_S:g} s of fast, clean gaze, and has {found.short_s:.1f}"
    rate_hz, least_deg = max(eye.rate_hz for eye in found.eyes), min(map(_noise_deg, found.eyes))
    if rate_hz < GRADES[-1].rate_hz * RATE_SLACK:
        return f"that needs {GRADES[-1].rate_hz:g} Hz or more"
    if least_deg > GRADES[0].noise_deg:
        return f"the tracker's noise of {least_deg:.2f}° hides the rest"
    if rate_hz < GRADES[0].rate_hz * RATE_SLACK:
        return f"the rest needs {GRADES[0].rate_hz:g} Hz"
    return "the eyes are seldom still, or the signal is too broken"
