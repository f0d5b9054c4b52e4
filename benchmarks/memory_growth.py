"""Each command's peak resident memory, with its children's, on an input and on a larger one."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

import evidence
from reading_speed import write_asc
from video_speed import excerpt


def peak_mb(*arguments: object) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command, peak = [sys.executable, "-m", "gazesmith", *map(str, arguments)], 0
        process = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):  # any of them may end at any moment
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.05)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return peak / 1e6


def main() -> None:
    asked = evidence.parser(__doc__, "eyes").parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        config = folder / "small.toml"  # so that a leak would stand out
        config.write_text("version = 1\n[camera]\nsize_px = [64, 48]")

        def still(minutes: int) -> Path:
            rows = "".join(f"{second},0,0\n" for second in range(60 * minutes + 1))
            (folder / "still.csv").write_text(f"time_s,x_deg,y_deg\n{rows}")
            return folder / "still.csv"

        def video(frames: int) -> Path:
            return excerpt(asked.eyes, folder, frames)

        commands = {
            ("enrich", "min", 1): lambda n: [still(n), "-o", "out.csv"],
            ("convert", "min", 1): lambda n: [write_asc(folder, n), "-o", "out.csv"],
            ("eye measure", "frames", 30): lambda n: [video(n), "-o", "out"],
            ("anonymize", "frames", 8): lambda n: [video(n), "-o", "out"],
            ("dataset", "pictures", 200): lambda n: ["-n", n, "-o", "out", "--config", config],
            ("eye make", "px", 256): lambda n: ["--size", n, "-o", "out"],
        }
        rows = []
        for (command, unit, size), flags in commands.items():
            # The first run may compile kernels, which takes memory that no later run does.
            _, *peaks_mb = (peak_mb(*command.split(), *flags(n)) for n in (size, size, 8 * size))
            rows.append([f"`{command}`", f"{size} {unit}", *(f"{mb:.0f}" for mb in peaks_mb)])
    evidence.table(asked, "memory", ["command", "size", "MB", "at 8 times the size"], rows)


if __name__ == "__main__":
    main()
