"""One picture of traces, the main sequence and spectra, with a column for each row."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

from gazesmith.gaze.track import RATE_HZ

from .tables import Bench
from .traits import FREQUENCIES_HZ, dissect
from .trials import Clips

SHOWN = slice(6000, 8000)
CLOSE_UP = (-60, 240)  # samples about a saccade's middle
DOTS = 2500
REAL, MADE = "0.6", "#0b62a4"


def draw(bench: Bench, path: Path) -> None:
    """The traces follow one curve. The real one is the recording that the curve came from."""
    real, made = bench.clips.first, bench.made("curve")
    source = dissect(real.velocities[made[0].owners[0]])
    found = source.saccades
    apart = np.append(np.diff(found.middle) > CLOSE_UP[1], False)
    middle = int(found.middle[apart & (found.middle > SHOWN.start) & (found.amplitude_deg > 2)][0])
    near = slice(middle + CLOSE_UP[0], middle + CLOSE_UP[1])

    figure = Figure(figsize=(2.7 * (len(made) + 1), 8.4), layout="constrained")
    columns = figure.subplots(4, len(made) + 1, sharex="row", sharey="row").T
    for (trace, close, sequence, spectrum), clips in zip(columns, [real, *made], strict=True):
        colour = "0.15" if clips is real else MADE
        movement = source if clips is real else clips.movements[0]
        x_deg = movement.gaze_deg[SHOWN, 0]
        trace.plot(np.arange(len(x_deg)) / RATE_HZ, x_deg - x_deg.mean(), color=colour, lw=0.8)
        trace.set_title(clips.title, fontsize=10.5)
        trace.set_xlabel("time, s")
        close.plot(range(*CLOSE_UP), movement.velocity[near, 0], color=colour, lw=0.8)
        close.set(xlabel="time, ms", ylim=(-100, 450))
        for each, shade in ((real, REAL), (clips, colour)):
            sequence.plot(*_main_sequence(each), ".", color=shade, ms=1.5, alpha=0.5)
            levels_db = np.nanmean([movement.spectrum for movement in each.movements], axis=(0, 2))
            spectrum.semilogx(FREQUENCIES_HZ, levels_db, color=shade)
        sequence.set(xscale="log", yscale="log", xlim=(0.1, 35), ylim=(10, 1200))
        sequence.set_xlabel("amplitude, °")
        spectrum.set_xlabel("frequency, Hz")
        for axis in (sequence.yaxis, spectrum.xaxis):
            axis.set_major_formatter(ScalarFormatter())
        sequence.set_xticks((0.1, 1, 10), ("0.1", "1", "10"))
    labels = ("x, °", "x velocity, °/s", "peak speed, °/s", "velocity in fixations, dB")
    for axes, label in zip(columns[0], labels, strict=True):
        axes.set_ylabel(label)
    figure.savefig(path, dpi=90)


def _main_sequence(clips: Clips) -> np.ndarray:
    found = [movement.saccades for movement in clips.movements]
    dots = np.hstack([[each.amplitude_deg, each.peak_deg_s] for each in found])
    return np.random.default_rng(0).permutation(dots, axis=1)[:, :DOTS]
