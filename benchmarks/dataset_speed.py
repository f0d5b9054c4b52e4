"""Pictures a second from the whole `gazesmith dataset` command. Every worker has one thread."""

import tempfile
from pathlib import Path

import evidence
import timing

# How many pictures, how many workers, and the configuration.
USUAL = {
    "The default": (2000, 2, ""),
    "With one worker": (1000, 1, ""),
    "`vr`": (2000, 2, "preset = 'vr'"),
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
