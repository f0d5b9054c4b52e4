"""Dialogues to test with: written turns, buzzing stand-ins for voices, and the shared real ones."""

from pathlib import Path

import numpy as np
import pytest

TALK = Path(__file__).resolve().parents[3] / "shared" / "data" / "talk"
RATE_HZ = 16_000
TURNS = [("Ada", 0.5, 3.0), ("Bo", 3.4, 6.0), ("Ada", 6.3, 7.5)]


def real_clip(name):
    if not TALK.is_dir():
        pytest.skip("needs the speech in ../shared/data/talk")
    return TALK / name


def write_rttm(path, turns=TURNS):
    rows = (f"SPEAKER x 1 {a} {b - a:.3f} <NA> <NA> {name} <NA> <NA>\n" for name, a, b in turns)
    path.write_text("".join(rows), encoding="utf-8")
    return path


def buzz(spans_s, pitch_hz=140.0, length_s=8.0):
    """Four syllables a second within the spans. Only loudness would take it for speech."""
    time_s = np.arange(round(length_s * RATE_HZ)) / RATE_HZ
    tone = sum(np.sin(2 * np.pi * n * pitch_hz * time_s) / n for n in range(1, 12))
    sounding = sum((time_s >= start_s) & (time_s < end_s) for start_s, end_s in spans_s)
    return (0.1 * tone * sounding * (1 + 0.5 * np.cos(8 * np.pi * time_s))).astype(np.float32)


def write_sound(path, samples, codec="pcm_s16le", rate_hz=RATE_HZ):
    """`samples` are at 16 kHz, with a row for each channel."""
    av = pytest.importorskip("av", reason="needs the backend's libraries")
    samples = np.ascontiguousarray(np.atleast_2d(samples), np.float32)
    layout = {1: "mono", 2: "stereo", 6: "5.1"}[len(samples)]
    frame = av.AudioFrame.from_ndarray(samples, "fltp", layout)
    frame.rate, frame.pts = RATE_HZ, 0
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate_hz, layout=layout)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path
