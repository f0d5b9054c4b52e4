"""The demo, from outside Blender: its scenes, its plot and its before-and-after clip."""

import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont

import gazesmith_assets
from gazesmith.gaze.track import Array
from gazesmith.media.sound import Samples, read_sound
from gazesmith.media.video import write_clip
from gazesmith.motion.plot import BLUE, GREEN, GREY, ORANGE
from gazesmith.shots.blender import Blender
from gazesmith.shots.scenes import Report
from gazesmith.shots.scenes.job import Performed, credit
from gazesmith_blender.core.outputs import Run

FILES = SOLO, TWO_SHOT, PLOT, CLIP = "fox.blend", "two-shot.blend", "gaze.png", "before-after.mp4"
SOUND = Path(gazesmith_assets.__file__).parent / "demo" / "lines.ogg"
SUBTITLES = SOUND.with_suffix(".vtt")
FPS, RATE_HZ = 24, 48_000
LABELS = {"before": "Keyed", "after": "With Gazesmith"}
CAPTION_COLOUR, LABEL_COLOUR = "#0e1f2e", "#fff0dc"
VOICE_COLOURS = {"Fox": "#ffb070", "Badger": "#dcdce8"}
LINGER_S = 0.35  # of a subtitle, after its line


@dataclass(frozen=True)
class Quality:
    width_px: int
    samples: int
    step: int = 1  # frames from one picture to the next


QUALITIES = {"draft": Quality(576, 4), "final": Quality(1152, 12)}


@dataclass(frozen=True)
class Line:
    speaker: str
    words: str
    start_s: float
    end_s: float


def make_demo(
    folder: Path, quality: Quality, blender: Blender, seed: int = 0, overwrite: bool = False
) -> list[Performed]:
    """Write FILES into `folder`."""
    with Run("demo", overwrite=overwrite) as run:
        stage = run.folder(folder, FILES)
        sound, lines = read_sound(SOUND, RATE_HZ), read_lines()
        with blender:
            arguments = {
                "solo_path": blender.scratch / SOLO,
                "two_shot_path": blender.scratch / TWO_SHOT,
                "dialogue": [str(SOUND), str(SUBTITLES)],
                "voices": voices_of(sound, lines),
                "seed": seed,
                **vars(quality),
            }
            film = blender.call("gazesmith.shots.scenes.demo.film:film_demo", arguments)
            time_s = np.arange(len(film["after"]["pictures"])) * quality.step / FPS
            made_by = credit(film["characters"][0]["made_by"])
            pictures = _one_above_the_other(film, time_s, lines, blender.report)
            write_clip(stage / CLIP, pictures, FPS / quality.step, made_by, sound)
            for name in (SOLO, TWO_SHOT):
                shutil.copyfile(blender.scratch / name, stage / name)
        _plot(film, time_s, lines, made_by).savefig(stage / PLOT, dpi=110)
    return film["characters"]


def read_lines() -> list[Line]:
    cues = re.findall(r"([\d.]+) --> 00:00:([\d.]+)\n<v (\w+)>(.+)", SUBTITLES.read_text("utf-8"))
    return [Line(who, words, float(start), float(end)) for start, end, who, words in cues]


def voices_of(sound: Samples, lines: list[Line]) -> dict[str, list[list[float]]]:
    """For each speaker: every frame's loudness, with 1 for a vowel, and its timbre in Hz."""
    size = RATE_HZ // FPS
    frames = sound[0, : sound.shape[1] // size * size].reshape(-1, size)
    hz = np.fft.rfftfreq(size, 1 / RATE_HZ)
    spectra = np.abs(np.fft.rfft(frames * np.hanning(size))) * (hz > 300)
    timbre_hz = spectra @ hz / (spectra.sum(axis=1) + 1e-9)
    # An open jaw raises the first formant into this band, and a hum or a hiss has little there.
    loudness = np.linalg.norm(spectra[:, (hz > 400) & (hz < 2500)], axis=1)
    time_s = (np.arange(len(frames)) + 0.5) / FPS
    voices = {line.speaker: np.column_stack([0 * time_s, timbre_hz]) for line in lines}
    for line in lines:
        during = (time_s > line.start_s) & (time_s < line.end_s)
        voices[line.speaker][during, 0] = loudness[during] / np.percentile(loudness[during], 85)
    return {speaker: voice.tolist() for speaker, voice in voices.items()}


def _one_above_the_other(
    film: dict[str, Any], time_s: Array, lines: list[Line], report: Report
) -> Iterator[Image.Image]:
    """The two takes, with the subtitles between them."""
    with Image.open(film["before"]["pictures"][0]) as first:
        width, height = first.size
    caption = 2 * round(width / 36)
    font = ImageFont.truetype(font_manager.findfont("DejaVu Sans:bold"), caption * 0.48)
    for index, now_s in enumerate(time_s):
        report("Encoding", index / len(time_s))
        card = Image.new("RGB", (width, 2 * height + caption), CAPTION_COLOUR)
        draw = ImageDraw.Draw(card)
        for top, (take, label) in zip((0, height + caption), LABELS.items(), strict=True):
            with Image.open(film[take]["pictures"][index]) as picture:
                card.paste(picture, (0, top))
            draw.text((width / 2, top + 0.7 * caption), label, LABEL_COLOUR, font, anchor="mm")
        for line in lines:
            if line.start_s <= now_s < line.end_s + LINGER_S:
                middle = width / 2, height + caption / 2
                draw.text(middle, line.words, VOICE_COLOURS[line.speaker], font, anchor="mm")
        yield card


def _plot(film: dict[str, Any], time_s: Array, lines: list[Line], made_by: str) -> Figure:
    """Each character's eyes, head and lids, as its rig has them, over the times that it speaks."""
    figure = Figure(figsize=(14, 7.5), layout="constrained")
    panels = figure.subplots(3, 2, sharex=True, height_ratios=(3, 3, 1.5)).T
    keyed_deg, acted_deg = (np.moveaxis(film[take]["poses_deg"], 0, -1) for take in LABELS)
    for place, character in enumerate(film["characters"]):
        (keyed, _, _), (sight, head, lid) = keyed_deg[place], acted_deg[place]
        *turns, lids = column = panels[place]
        for axis, axes in enumerate(turns):
            axes.plot(time_s, keyed[axis], color=GREY, lw=2.4, label="keyed")
            axes.plot(time_s, sight[axis], color=ORANGE, lw=1.2, label="line of sight")
            axes.plot(time_s, head[axis], color=BLUE, lw=1.4, label="head")
        lids.plot(time_s, lid[1], color=GREEN, lw=1.2)
        spoken = [line for line in lines if line.speaker == character["name"]]
        for axes, unit in zip(column, ("right (°)", "up (°)", "upper lid (°)"), strict=True):
            axes.set(ylabel=unit, xmargin=0)
            axes.spines[["top", "right"]].set_visible(False)
            for line in spoken:
                axes.axvspan(line.start_s, line.end_s, color=GREY, alpha=0.18, lw=0)
        turns[0].set_title(f"{character['name']}, who speaks where it is shaded", loc="left")
        lids.set_xlabel("time (s)")
    figure.legend(
        *turns[0].get_legend_handles_labels(), loc="outside upper right", ncols=3, frameon=False
    )
    figure.supxlabel(made_by, x=0.995, ha="right", size=7, color=GREY, parse_math=False)
    return figure
