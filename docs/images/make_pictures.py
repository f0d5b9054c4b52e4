"""Draw the manual's pictures again, from what the commands make.

Usage: python docs/images/make_pictures.py [demo] [colours] [datasets] [anonymize]
"""

import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw

import gazesmith

HERE = Path(__file__).parent
COLOUR_SEEDS = {"blue": 10, "grey": 11, "green": 17, "hazel": 13, "amber": 14, "brown": 16}
PRESETS = ("headset", "glasses", "remote", "webcam")


def run(*arguments: str | int | Path) -> None:
    subprocess.run([sys.executable, "-m", "gazesmith", *map(str, arguments)], check=True)


def tile(path: Path, size_px: tuple[int, int] = (320, 240)) -> Image.Image:
    return Image.open(path).convert("RGB").resize(size_px, Image.Resampling.LANCZOS)


def save_sheet(rows: list[list[Image.Image]], name: str) -> None:
    Image.fromarray(np.vstack([np.hstack(row) for row in rows])).save(HERE / name, quality=88)


def four_people(scratch: Path, preset: str, seed: int) -> Path:
    """The folder of their pictures."""
    config, folder = scratch / "config.toml", scratch / preset
    config.write_text("version = 1\n[stills]\nper_session = 1")
    run("dataset", "-n", 4, "-o", folder, "--config", config, "--preset", preset, "--seed", seed)
    return folder / "images" / "0000"


def save_animation(clip_path: Path) -> None:
    """On twos, and with only the blocks that visibly change, to stay near a megabyte."""
    with av.open(clip_path) as clip:
        fps = clip.streams.video[0].average_rate
        frames = list(clip.decode(video=0))[::2]
    pictures = [frame.to_image() for frame in frames]
    for last, picture in pairwise(pictures):
        change = np.abs(np.int16(picture) - last).max(axis=2)
        blocks = Image.fromarray(np.uint8(255) * (change > 14)).reduce(16)
        still = blocks.point(lambda share: 255 * (share < 3))
        still = still.resize((16 * still.width, 16 * still.height), Image.Resampling.NEAREST)
        picture.paste(last, mask=still.crop((0, 0, *picture.size)))
    pictures[0].save(
        HERE / "demo.webp",
        save_all=True,
        append_images=pictures[1:],
        duration=round(2000 / fps),
        loop=0,
        quality=70,
        method=3,
        kmin=len(pictures),  # no whole frame but the first
        kmax=len(pictures) + 1,
    )


def demo(scratch: Path) -> None:
    run("demo", "-o", scratch)
    save_animation(scratch / "before-after.mp4")


def colours(scratch: Path) -> None:
    row = []
    for colour, seed in COLOUR_SEEDS.items():
        gazesmith.make_eye(scratch / colour, color=colour, seed=seed, size=512)
        row.append(tile(scratch / colour / "iris.png", (256, 256)))
        ImageDraw.Draw(row[-1]).text((128, 128), colour, "white", anchor="mm", font_size=20)
    save_sheet([row], "eye-colours.jpg")


def datasets(scratch: Path) -> None:
    folders = [four_people(scratch, preset, seed) for seed, preset in enumerate(PRESETS)]
    rows = [[tile(path) for path in sorted(folder.glob("*.png"))] for folder in folders]
    save_sheet(rows, "datasets.jpg")


def anonymize(scratch: Path) -> None:
    originals = sorted(four_people(scratch, "headset", 0).glob("*.png"))
    rows = [[tile(path) for path in originals]]
    for mode in ("iris", "full"):
        results = [scratch / mode / path.name for path in originals]
        for seed, (original, result) in enumerate(zip(originals, results, strict=True)):
            gazesmith.anonymize(original, result, mode=mode, seed=seed)
        rows.append([tile(path) for path in results])
    save_sheet(rows, "anonymize.jpg")


if __name__ == "__main__":
    for draw in (demo, colours, datasets, anonymize):
        if draw.__name__ in sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                draw(Path(scratch))
