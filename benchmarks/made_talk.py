"""Conversations put together from spoken lines, so that every turn is known."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.signal import fftconvolve, lfilter

from gazesmith.media.sound import read_sound
from gazesmith_blender.protocol.dialogue import Turn

RATE_HZ = 16_000
BLEED_DB = -14.0


@dataclass(frozen=True)
class MadeTalk:
    voices: np.ndarray  # (speakers, samples), each alone
    noise: np.ndarray
    turns: list[Turn]

    def mixed(self):
        return (self.voices.sum(axis=0) + self.noise).astype(np.float32)

    def tracks(self):
        """A microphone each, at its own gain, which also hears the others a few metres away."""
        others = np.roll(self.voices.sum(axis=0) - self.voices, 90, axis=1)
        heard = self.voices + 10 ** (BLEED_DB / 20) * others + self.noise
        return (heard * np.geomspace(1, 0.25, len(heard))[:, None]).astype(np.float32)


def read_voices(folder: Path):
    """Each subfolder's lines, without the silence at their ends."""
    return [
        [_trimmed(read_sound(line, RATE_HZ)[0]) for line in sorted(voice.glob("*.wav"))]
        for voice in sorted(folder.iterdir())
    ]


def make_talk(voices, speakers: int, seed: int, in_room: bool) -> MadeTalk:
    """About four lines each, and no line twice. One answer in five cuts in early."""
    rng = np.random.default_rng(seed)
    unsaid = [
        [voices[voice][line] for line in rng.permutation(len(voices[voice]))]
        for voice in rng.choice(len(voices), speakers, replace=False)
    ]
    sound, turns, now_s, last = np.zeros((speakers, 120 * RATE_HZ)), [], rng.uniform(0.5, 2), None
    while len(turns) < 4 * speakers + 3:
        weights = np.array([len(lines) ** 3.0 for lines in unsaid])
        if last is not None:
            weights[last] *= 0.4
        speaker = int(rng.choice(speakers, p=weights / weights.sum()))
        cuts_in = last not in (None, speaker) and rng.random() < 0.2
        now_s += -rng.uniform(0.1, 0.4) if cuts_in else 0.15 + rng.exponential(0.45)
        line = unsaid[speaker].pop() * 10 ** (rng.normal(0, 2) / 20)
        sound[speaker, round(now_s * RATE_HZ) :][: len(line)] += line
        turns.append(Turn(speaker, now_s, now_s + len(line) / RATE_HZ))
        now_s, last = turns[-1].end_s, speaker
    sound = sound[:, : round((now_s + 1) * RATE_HZ)]
    if in_room:
        sound = np.array([fftconvolve(voice, _echoes(rng))[: len(voice)] for voice in sound])
    noise = lfilter([1], [1, -0.97], rng.normal(size=sound.shape[1]))
    noise *= sound.sum(axis=0).std() / noise.std() * 10 ** ((-15 if in_room else -45) / 20)
    return MadeTalk(sound, noise, turns)


def _echoes(rng):
    """Of a room that rings for 0.4 s, at the distance where it is as loud as the voice."""
    time_s = np.arange(RATE_HZ // 2) / RATE_HZ
    tail = rng.normal(size=len(time_s)) * 10 ** (-3 * time_s / 0.4) * (time_s > 0.003)
    return (time_s == 0) + tail / np.linalg.norm(tail)


def _trimmed(line):
    loud = np.flatnonzero(np.abs(line) > 0.03 * np.abs(line).max())
    return line[loud[0] : loud[-1]]
