"""`gazesmith dataset`, as a whole command: its speed beside Cycles, its scaling and its memory.

python benchmarks/dataset.py [--only speed others memory] [--count N]

Every worker has one thread. A short run first compiles the kernels, and is not timed.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 3  # a virtual machine's speed wanders from minute to minute
CYCLES_COUNT = 4
MEMORY_COUNTS = 1_000, 10_000
SMALL = "[camera]\nsize_px = [64, 48]"
OTHERS = {
    "glasses": ("preset = 'glasses'", 512),
    "remote": ("preset = 'remote'", 512),
    "webcam, in colour": ("preset = 'webcam'", 512),
    "sequences": ("[sequences]", 960),
    "ControlEye": ("renderer = 'controleye'", 128),
}
# The command, and then its own peak memory and its largest worker's, in kB.
MEASURED = """
import atexit, resource
from gazesmith.cli import main
whose = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
atexit.register(lambda: print(*(resource.getrusage(who).ru_maxrss for who in whose)))
main()
"""


def run(count: int, workers: int, settings: str = "") -> tuple[float, list[float]]:
    """Pictures a second, and the two peaks in MB."""
    with tempfile.TemporaryDirectory() as scratch:
        config, folder = Path(scratch, "config.toml"), Path(scratch, "eyes")
        config.write_text(f"version = 1\n{settings}")
        flags = "-n", str(count), "-o", folder, "--config", config, "--workers", str(workers)
        start = time.perf_counter()
        command = [sys.executable, "-c", MEASURED, "dataset", *flags]
        said = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        seconds = time.perf_counter() - start
        assert len((folder / "metadata.jsonl").read_text().splitlines()) == count
        assert len(list(folder.glob("*/*/*.png"))) == 2 * count
    return count / seconds, [int(peak) / 1024 for peak in said.split()[-2:]]


def speed(count: int) -> None:
    rounds = [(run(count, 2)[0], run(count, 1)[0]) for _ in range(ROUNDS)]
    for two, one in rounds:
        print(f"{count} of 640 x 480: {two:.1f} a second with two workers, {one:.1f} with one")
    two, one = map(statistics.median, zip(*rounds, strict=True))
    print(f"Medians: {two:.1f} and {one:.1f}, so two workers are {two / one:.2f} times as fast")
    cycles = run(CYCLES_COUNT, 2, "renderer = 'cycles'\nsamples = 32")[0]
    print(
        f"Cycles at 32 samples: {cycles:.3f} a second, and the tracer {two / cycles:.0f} times that"
    )


def others(_: int) -> None:
    for name, (settings, count) in OTHERS.items():
        print(
            f"{name}: {count} pictures, {run(count, 2, settings)[0]:.1f} a second with two workers"
        )


def memory(_: int) -> None:
    for count in MEMORY_COUNTS:
        command_mb, worker_mb = run(count, 1, SMALL)[1]
        print(
            f"{count} pictures of 64 x 48: command {command_mb:.0f} MB, worker {worker_mb:.0f} MB"
        )


def main() -> None:
    parts = {part.__name__: part for part in (speed, others, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--count", type=int, default=2000)
    options = parser.parse_args()
    run(2, 1, SMALL)
    for name in options.only:
        parts[name](options.count)


if __name__ == "__main__":
    main()
