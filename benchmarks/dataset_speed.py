"""Pictures a second from the whole `gazesmith dataset` command. Every worker has one thread."""

import tempfile
from pathlib import Path

import evidence
import timing

# What `--like` gives a camera in a scanner's head coil, less the settings that cost no time.
FITTED = """preset = 'glasses'
camera = { size_px = [640, 480], focal_px = 824, position_mm = [-8.9, -16.4, 39.9] }
lights = { positions_mm = [[-5.4, -31.4, 32.3]], radius_mm = 1.4 }
faces = { variety = 'wide', extent = 'boundless' }
[sensor]
level = [111, 154]
blur_px = [1.4, 3.8]
grain_px = 0.65
shading_scatter = 0.2
borders_px = [12, 0, 3, 16]
"""
# How many pictures, how many workers, and the configuration.
USUAL = {
    "The default": (2000, 2, ""),
    "With one worker": (1000, 1, ""),
    "`vr`": (2000, 2, "preset = 'vr'"),
    "A fitted config": (2000, 2, FITTED),
    "ControlEye": (768, 2, "renderer = 'controleye'"),
}
OTHERS = {
    **{f"`{name}`": (400, 2, f"preset = '{name}'") for name in ("glasses", "remote", "webcam")},
    "Sequences": (960, 2, "[sequences]"),
    "Spectacles": (400, 2, "[wear]\nspectacles = 1"),
    "Motion blur, 4 ms": (400, 2, "[sensor]\nshutter_ms = 4"),
    "Cycles, 32 samples": (2, 2, "renderer = 'cycles'\nsamples = 32"),
}


def main() -> None:
    parser = timing.parser(__doc__)
    parser.add_argument("--all", action="store_true", help="also the other presets and renderers")
    asked = parser.parse_args()
    chosen, works = USUAL | OTHERS if asked.all else USUAL, {}
    with tempfile.TemporaryDirectory() as folder:
        for title, (count, workers, settings) in chosen.items():
            config = Path(folder, f"{len(works)}.toml")
            config.write_text(f"version = 1\n{settings}")
            flags = "-n", count, "-o", "eyes", "--config", config, "--workers", workers
            works[title] = timing.cold("-m", "gazesmith", "dataset", *flags)
        times_s = timing.medians_s(works, asked.runs)
    rows = [
        [title, count, f"{count / times_s[title]:.3g}"] for title, (count, *_) in chosen.items()
    ]
    evidence.table(asked, "dataset-speed", ["`dataset`, cold", "pictures", "a second"], rows)


if __name__ == "__main__":
    main()
