"""Plots: a curve before and after, and one person's habits among the training readers'."""

import textwrap
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, ScalarFormatter

from gazesmith.core.errors import GazesmithError
from gazesmith.gaze.angles import head_rotation, to_angles, to_vector
from gazesmith.gaze.saccades import find_saccades, typical_peak_deg_s
from gazesmith.gaze.signals import HEAD
from gazesmith.gaze.track import Array, GazeTrack
from gazesmith.gaze.velocity import to_position
from gazesmith.motion.profile.habits import PERCENTILES, PERCENTS
from gazesmith.motion.profile.store import Profile
from gazesmith_blender.core.files import atomic_path

FORMATS = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
GREY, DARK_GREY, ORANGE, BLUE, GREEN = "#9aa0a6", "#5f6368", "#c2410c", "#1d4ed8", "#15803d"
OVERVIEW_S = 60.0
REPORT_ROWS = {
    "overshoot_deg": "Overshoot (°)",
    "drift_deg_s": "Drift (°/s)",
    "microsaccade_rate_hz": "Microsaccades a second",
    "dart_rate_per_min": "Darts a minute",
    "blink_rate_per_min": "Blinks a minute",
    "blink_gap_s": "A blink hides the pupil for (s)",
}
BANDS = ((0, -1, 0.25), (2, -3, 0.45))  # places in PERCENTS, and how dark
MIDDLE = PERCENTS.index(50)


def check_plot_path(path: Path) -> None:
    if path.suffix.lower() not in FORMATS:
        raise GazesmithError(f"Cannot draw a plot as {path.name}. End it in .png, .svg or .pdf.")


def plot_before_after(before: GazeTrack, after: GazeTrack, path: Path, title: str = "") -> None:
    """The first minute of both tracks, and close-ups of its largest shift and its stillest hold."""
    check_plot_path(path)
    figure = Figure(figsize=(12, 7.5), layout="constrained")
    axes = figure.subplot_mosaic([["x"] * 3, ["y"] * 3, ["shift", "speed", "hold"]])
    start_s = after.time_s[0]
    stop_s = min(after.time_s[-1], start_s + OVERVIEW_S)
    made_by, lines = " · ".join(after.made_by.values()), []
    if HEAD[0] in after.columns and before.columns.keys().isdisjoint(HEAD):
        head_deg = np.column_stack([after.columns[name] for name in HEAD])
        head = GazeTrack(after.time_s, head_deg[:, :2])
        lines = [("head", head, BLUE, 1.4), ("eyes in the head", after, GREEN, 0.7)]
        sight = head_rotation(head_deg).apply(to_vector(after.gaze_deg))
        after = GazeTrack(after.time_s, to_angles(sight))
    shift_s, hold_s, axis = _highlights(after, stop_s)

    for name, track, color, width in (
        ("before", before, GREY, 2.4),
        ("after", after, ORANGE, 1.0),
        *lines,
    ):
        time_s, gaze_deg = track.time_s, track.gaze_deg
        panels = (
            ("x", gaze_deg[:, 0], start_s, stop_s),
            ("y", gaze_deg[:, 1], start_s, stop_s),
            ("shift", gaze_deg[:, axis], shift_s - 0.3, shift_s + 0.3),
            ("speed", _speed_deg_s(track), shift_s - 0.3, shift_s + 0.3),
            ("hold", gaze_deg[:, 0], hold_s - 0.6, hold_s + 0.6),
        )
        for panel, values, low_s, high_s in panels[: None if color in (GREY, ORANGE) else -1]:
            shown = (time_s >= low_s) & (time_s <= high_s)
            axes[panel].plot(time_s[shown], values[shown], label=name, color=color, lw=width)

    _label(axes["x"], title, "right (°)")
    _label(axes["y"], "", "up (°)")
    _label(axes["shift"], "The fastest move", ("right (°)", "up (°)")[axis])
    _label(axes["speed"], "Its speed", "°/s")
    _label(axes["hold"], "A hold", "right (°)")
    axes["x"].legend(frameon=False, ncols=4, loc="lower right", bbox_to_anchor=(1, 1))
    figure.supxlabel(made_by, x=0.995, ha="right", size=7, color=GREY, parse_math=False)
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=110)


def _label(axes: Axes, title: str, unit: str) -> None:
    axes.set_title(title, loc="left", size=11, parse_math=False)
    axes.set(xlabel="time (s)", ylabel=unit)
    axes.ticklabel_format(useOffset=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(x=0)


def _speed_deg_s(track: GazeTrack) -> Array:
    if len(track.time_s) < 2:
        return np.zeros(len(track.time_s))
    return np.linalg.norm(np.gradient(track.gaze_deg, track.time_s, axis=0), axis=1)


def _highlights(track: GazeTrack, stop_s: float) -> tuple[float, float, int]:
    """When the track is fastest, when it is stillest, and the axis of the fast move."""
    shown = track.time_s <= stop_s
    time_s, gaze_deg = track.time_s[shown], track.gaze_deg[shown]
    shift_s = time_s[np.nan_to_num(_speed_deg_s(track)[shown]).argmax()]

    def travel_deg(middle_s: float, reach_s: float) -> Array:
        near = np.abs(time_s - middle_s) <= reach_s
        whole = near.any() and np.isfinite(gaze_deg[near]).all()  # a loss is no hold
        return np.ptp(gaze_deg[near], axis=0) if whole else np.full(2, np.inf)

    middles_s = np.arange(time_s[0] + 0.6, stop_s - 0.6, 0.2).tolist() or [time_s[0]]
    hold_s = min(middles_s, key=lambda middle_s: travel_deg(middle_s, 0.6).sum())
    return shift_s, hold_s, int(travel_deg(shift_s, 0.1).argmax())


def plot_report(profile: Profile, path: Path, title: str = "") -> None:
    check_plot_path(path)
    figure = Figure(figsize=(12, 7), layout="constrained")
    axes = figure.subplot_mosaic([["speed_ratio", name] for name in REPORT_ROWS])
    _main_sequence(axes["speed_ratio"], profile)
    for name in REPORT_ROWS:
        _among_others(axes[name], profile, name)
    for name, label in {"speed_ratio": "Main sequence, times the typical", **REPORT_ROWS}.items():
        color = ORANGE if name in profile.learnt else GREY
        axes[name].set_title(label, loc="left", size=10)
        axes[name].set_title(_verdict(profile, name), loc="right", size=10, color=color)
        axes[name].spines[["top", "right"]].set_visible(False)
    heading = "\n".join([title, *textwrap.wrap(f"{profile.description[:400]}.", 140)])
    figure.suptitle(heading.strip(), x=0.005, ha="left", size=11, parse_math=False)
    figure.supxlabel(
        "Grey: the median, the middle half and the middle 90% of 81 people reading "
        "(GazeBase, CC BY 4.0). Blinks and darts depend on the task as well as on the person.",
        size=8,
        color=DARK_GREY,
    )
    with atomic_path(path, private=True) as scratch:
        figure.savefig(scratch, dpi=110)


def _verdict(profile: Profile, name: str) -> str:
    if name not in profile.learnt:
        return "not learnt"
    value, others = getattr(profile.habits, name), PERCENTILES[name]
    if value < others[0]:
        return f"{value:.3g}, among the lowest {PERCENTS[0]}%"
    if value > others[-1]:
        return f"{value:.3g}, among the highest {100 - PERCENTS[-1]}%"
    return f"{value:.3g}, above {np.interp(value, others, PERCENTS):.0f}% of people"


def _main_sequence(axes: Axes, profile: Profile) -> None:
    size_deg = np.geomspace(0.5, 30, 60)
    typical_deg_s, ratios = typical_peak_deg_s(size_deg), PERCENTILES["speed_ratio"]
    for low, high, alpha in BANDS:
        band = ratios[low] * typical_deg_s, ratios[high] * typical_deg_s
        axes.fill_between(size_deg, *band, color=GREY, alpha=alpha, lw=0)
    axes.plot(size_deg, ratios[MIDDLE] * typical_deg_s, color=DARK_GREY, lw=1)
    if len(profile.velocity_deg_s) >= 1000 and "noise_deg" in profile.learnt:  # a fast tracker's
        saccades = find_saccades(to_position(profile.velocity_deg_s))
        axes.scatter(saccades.amplitude_deg, saccades.peak_deg_s, 9, ORANGE, alpha=0.5, lw=0)
    if "speed_ratio" in profile.learnt:
        axes.plot(size_deg, profile.habits.speed_ratio * typical_deg_s, color=ORANGE, lw=2)
    axes.set(xscale="log", yscale="log", xlim=size_deg[[0, -1]], ylim=(30, 1000))
    axes.set(xlabel="size (°)", ylabel="peak speed (°/s)")
    for axis, ticks in ((axes.xaxis, (1, 2, 5, 10, 20)), (axes.yaxis, (50, 100, 200, 500, 1000))):
        axis.set_ticks(ticks)
        axis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())


def _among_others(axes: Axes, profile: Profile, name: str) -> None:
    others = PERCENTILES[name]
    for low, high, alpha in BANDS:
        axes.axvspan(others[low], others[high], 0.2, 0.8, color=GREY, alpha=alpha, lw=0)
    axes.axvline(others[MIDDLE], 0.2, 0.8, color=DARK_GREY, lw=1)
    most = others[-1]
    if name in profile.learnt:
        value = getattr(profile.habits, name)
        axes.plot(value, 0, "o", color=ORANGE, ms=10, clip_on=False)
        most = max(most, value)
    axes.set(xlim=(0, 1.1 * most), ylim=(-1, 1), yticks=[])
    axes.spines["left"].set_visible(False)
