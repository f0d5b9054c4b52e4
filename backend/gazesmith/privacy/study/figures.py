"""One file before and after, as small pieces of HTML that need nothing else."""

import base64
import io
from dataclasses import dataclass

import numpy as np
from PIL import Image

from gazesmith.gaze.track import Array, GazeTrack, runs
from gazesmith.media.pictures import Picture
from gazesmith.privacy.study.key import Entry

_BOX_PX = 320, 240
_PLOT_PX = 640, 240
_MARGIN_PX = 44
_SHOWN_S = 8.0
_MOST_POINTS = 800
_LEAST_RANGE_DEG = 2.0


@dataclass(frozen=True)
class Figure:
    entry: Entry
    html: str


def picture_figure(entry: Entry, before: Picture, after: Picture) -> Figure:
    return Figure(entry, _image(before, "Before") + _image(after, "After"))


def gaze_figure(entry: Entry, before: GazeTrack, after: GazeTrack) -> Figure:
    """The first seconds of both angles, on one scale."""
    start_s = before.time_s[np.argmax(before.seen)] - before.time_s[0]
    span_s = max(min(_SHOWN_S, before.time_s[-1] - before.time_s[0] - start_s), 1e-3)
    curves = {
        "before": _excerpt(before, start_s, span_s),
        "after": _excerpt(after, start_s, span_s),
    }
    (width, height), parts = _PLOT_PX, []
    for axis, name in enumerate("xy"):
        values = np.concatenate([gaze_deg[:, axis] for _, gaze_deg in curves.values()])
        low, high = np.nanpercentile(values, (0.5, 99.5))
        middle, range_deg = (low + high) / 2, max(1.2 * (high - low), _LEAST_RANGE_DEG)
        band = (height - 20) / 2
        centre = band * (axis + 0.5)
        parts.append(
            f'<text x="4" y="{centre - 4:.0f}">{name}</text>'
            f'<text x="4" y="{centre + 12:.0f}">{range_deg:.0f}°</text>'
            f'<path class="axis" d="M{_MARGIN_PX - 6} {centre - band / 2 + 4:.0f}v{band - 8:.0f}"/>'
        )
        for side, (share, gaze_deg) in curves.items():
            x = _MARGIN_PX + share * (width - _MARGIN_PX - 4)
            y = centre - band * np.clip((gaze_deg[:, axis] - middle) / range_deg, -0.5, 0.5)
            parts.append(f'<path class="{side}" d="{_path(x, y)}"/>')
    parts.append(
        f'<text x="{_MARGIN_PX}" y="{height - 5}"><tspan class="before">before</tspan> '
        f'<tspan class="after" dx="8">after</tspan></text>'
        f'<text x="{width - 4}" y="{height - 5}" text-anchor="end">{span_s:.1f} s</text>'
    )
    label = 'role="img" aria-label="Gaze before and after"'
    return Figure(entry, f'<svg viewBox="0 0 {width} {height}" {label}>{"".join(parts)}</svg>')


def _excerpt(track: GazeTrack, start_s: float, span_s: float) -> tuple[Array, Array]:
    share = (track.time_s - track.time_s[0] - start_s) / span_s
    rows = np.flatnonzero((share >= 0) & (share <= 1))
    rows = rows[:: 1 + len(rows) // _MOST_POINTS]
    return share[rows], track.gaze_deg[rows]


def _path(x: Array, y: Array) -> str:
    """It breaks where samples are lost."""
    return "".join(
        "M" + " ".join(f"{x[row]:.1f} {y[row]:.1f}" for row in range(start, stop))
        for start, stop in runs(np.isfinite(y))
    )


def _image(picture: Picture, label: str) -> str:
    image, file = Image.fromarray(picture), io.BytesIO()
    image.thumbnail(_BOX_PX)
    image.save(file, "JPEG", quality=85)
    content = base64.b64encode(file.getvalue()).decode()
    return f'<img alt="{label}" src="data:image/jpeg;base64,{content}">'
