"""One picture of traces, the main sequence and spectra, with a column for each row."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

from gazesmith import enrich
from gazesmith.gaze.track import RATE_HZ, Array, GazeTrack
from gazesmith.gaze.velocity import to_position, usable_velocity

from .rows import Donor
from .tables import Bench
from .traits import FREQUENCIES_HZ
from .trials import FRAME_HZ, Clips

LOOKS_DEG = (-6.0, -3.5, 1.5, 4.0, -6.5, -3.0, 2.0, 0.5, 4.5, 8.0)  # like two lines of reading
FRAMES_A_LOOK = 6
CLOSE_UP = slice(400, 640)  # ms, about the second saccade
DRAWN = ("high-pass", "statistical", "gan", "paper", "no-network", "ours")
DOTS = 2500
REAL, REAL_ALONE, MADE = "0.6", "0.15", "#0b62a4"


def draw(bench: Bench, path: Path) -> None:
    """The traces put a persona into a made-up curve, so that they hold nobody's recording."""
    x_deg = np.repeat(LOOKS_DEG, FRAMES_A_LOOK)
    curve = GazeTrack(np.arange(len(x_deg)) / FRAME_HZ, np.outer(x_deg, (1, 0)))
    still = GazeTrack(np.array([0.0, 30.0]), np.zeros((2, 2)))
    donor = Donor(usable_velocity(enrich(still, profile="steady", style="reading")))
    real = bench.clips.first
    rows = [row for name, row in bench.rows.items() if name in DRAWN]

    figure = Figure(figsize=(2.7 * (len(rows) + 1), 8.4), layout="constrained")
    columns = figure.subplots(4, len(rows) + 1, sharex="row", sharey="row", squeeze=False).T
    trace, close, sequence, spectrum = columns[0]
    trace.plot(curve.time_s, x_deg, ".", color=REAL_ALONE, ms=3)
    trace.set_title("The curve", fontsize=10.5)
    close.set_visible(False)
    sequence.set_title(real.title, fontsize=10.5)
    _compare(sequence, spectrum, real, real, REAL_ALONE)
    for (trace, close, sequence, spectrum), row in zip(columns[1:], rows, strict=True):
        _follow(trace, close, curve, row.make(curve, donor, 0))
        trace.set_title(row.title, fontsize=10.5)
        _compare(sequence, spectrum, real, bench.clips.made(row), MADE)

    for trace in columns[:, 0]:
        trace.set_xlabel("time, s")
    labels = ("x, °", "x velocity, °/s", "peak speed, °/s", "velocity in fixations, dB")
    for panels, label in zip(columns.T, labels, strict=True):
        first = next((axes for axes in panels if axes.get_visible()), panels[0])
        first.set_ylabel(label)
        first.tick_params(labelleft=True)
    figure.savefig(path, dpi=90)


def _follow(trace: Axes, close: Axes, curve: GazeTrack, velocity: Array) -> None:
    time_s, made_deg = np.arange(len(velocity)) / RATE_HZ, to_position(velocity)[:, 0]
    # A velocity does not say where it starts.
    made_deg -= np.median(made_deg - np.interp(time_s, curve.time_s, curve.gaze_deg[:, 0]))
    trace.plot(time_s, made_deg, color=MADE, lw=0.8)
    close.plot(np.r_[CLOSE_UP], velocity[CLOSE_UP, 0], color=MADE, lw=0.8)
    close.set(xlabel="time, ms", ylim=(-100, 450))


def _compare(sequence: Axes, spectrum: Axes, real: Clips, clips: Clips, colour: str) -> None:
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


def _main_sequence(clips: Clips) -> np.ndarray:
    found = [movement.saccades for movement in clips.movements]
    dots = np.hstack([[each.amplitude_deg, each.peak_deg_s] for each in found])
    return np.random.default_rng(0).permutation(dots, axis=1)[:, :DOTS]
