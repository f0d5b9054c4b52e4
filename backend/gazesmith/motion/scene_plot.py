"""A picture of an acted dialogue: each speaker's turns, contact, blinks, gaze and head."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gazesmith.gaze.angles import head_rotation, to_angles, to_vector
from gazesmith.gaze.signals import HEAD
from gazesmith.gaze.track import GazeTrack, runs
from gazesmith.motion.converse import Conversation

_BARS = {"blink": "#444444", "contact": "#2a9d6f", "speaking": "#e08a2e"}
_MOST_POINTS = 20_000


def plot_conversation(conversation: Conversation, path: Path) -> None:
    count = len(conversation.tracks)
    figure = Figure(figsize=(16, 0.6 + 3.4 * count), layout="constrained")
    rows = figure.subplots(3 * count, sharex=True, height_ratios=[2, 3, 3] * count)
    for (name, track), axes in zip(conversation.tracks.items(), rows.reshape(-1, 3), strict=True):
        axes[0].set_title(name, loc="left", fontweight="bold", parse_math=False)
        _draw_bars(axes[0], track)
        _draw_angles(axes[1:], track)
    rows[1].legend(loc="upper left", ncols=2)
    rows[-1].set(xlabel="Time (s)", xlim=track.time_s[[0, -1]])
    figure.savefig(path, dpi=100)


def _draw_bars(axes: Axes, track: GazeTrack) -> None:
    for row, (name, colour) in enumerate(_BARS.items()):
        spans_s = track.time_s[runs(track.columns[name] > 0.5) - (0, 1)]
        bars = [(start_s, end_s - start_s) for start_s, end_s in spans_s]
        axes.broken_barh(bars, (row - 0.4, 0.8), color=colour)
    axes.set_yticks(range(len(_BARS)), list(_BARS))


def _draw_angles(rows: list[Axes], track: GazeTrack) -> None:
    """Both in the body's frame."""
    shown = slice(None, None, len(track.time_s) // _MOST_POINTS + 1)
    head_deg = np.column_stack([track.columns[name][shown] for name in HEAD])
    sight_deg = to_angles(head_rotation(head_deg).apply(to_vector(track.gaze_deg[shown])))
    for angle, (axes, label) in enumerate(zip(rows, ("Right (°)", "Up (°)"), strict=True)):
        axes.plot(track.time_s[shown], sight_deg[:, angle], lw=0.8, label="line of sight")
        axes.plot(track.time_s[shown], head_deg[:, angle], lw=1.4, color="#c0392b", label="head")
        axes.set_ylabel(label)
