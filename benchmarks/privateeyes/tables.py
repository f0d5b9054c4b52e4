"""The tables. A ± is a standard error, from leaving out one group at a time.

Each function prints a table of the wanted rows, and returns its cells.
"""

from collections.abc import Callable, Iterable

import numpy as np

import judges
from evidence import Cells, show
from image_distances import frechet_distance, kernel_distance

from .material import Material
from .rows import BASELINES, CONTROL, OURS, ROWS
from .scores import Scores, everyones_codes

COMPARED = ["original", *BASELINES, *OURS]
Columns = dict[str, Callable[[Scores], str]]


def _with_error(statistic: Callable[[np.ndarray], float], groups: np.ndarray, digits: int) -> str:
    """`statistic` takes a mask of the pictures to use."""
    names = np.unique(groups)
    if len(names) < 2:
        return "too few"
    error = np.std([statistic(groups != name) for name in names]) * np.sqrt(len(names) - 1)
    return f"{statistic(np.ones(len(groups), bool)):.{digits}f} ± {error:.{digits}f}"


def _mean(scores: Scores, values: np.ndarray, digits: int) -> str:
    known = np.isfinite(values)
    return _with_error(lambda use: values[known][use].mean(), scores.groups[known], digits)


def _median(values: np.ndarray) -> str:
    return f"{np.nanmedian(values):.2f}" if np.isfinite(values).any() else "too few"


def _share(scores: Scores, values: np.ndarray) -> str:
    return _mean(scores, 100 * values, 0)


def _count(values: np.ndarray) -> str:
    hits, count = np.nansum(values), np.isfinite(values).sum()
    return f"{hits:.0f} of {count} ({hits / count:.0%})"


def _kernel(scores: Scores, view: str, less: Scores | None = None) -> str:
    """From the originals. With `less`, how much further than that row, on the same pictures."""
    shown = scores.shown & (less.shown if less else True)
    real, made = scores.original.features(view)[shown], scores.features(view)[shown]
    rival = less.features(view)[shown] if less else None

    def apart(use: np.ndarray) -> float:
        found = kernel_distance(made[use], real[use])
        return found - kernel_distance(rival[use], real[use]) if less else found

    return _with_error(apart, scores.groups[shown], 0)


def _frechet(scores: Scores, view: str) -> str:
    both = (each.features(view)[scores.shown] for each in (scores, scores.original))
    return f"{frechet_distance(*both):.0f}"


def _table(material: Material, scene: str, rows: Iterable[str], columns: Columns) -> Cells:
    scored = {ROWS[row].title: Scores(material, scene, row) for row in rows}
    cells = ([title, *(cell(each) for cell in columns.values())] for title, each in scored.items())
    return show([scene, *columns], cells)


GAZE: Columns = {
    "confident frames kept": lambda s: _count(s.pupil_kept()),
    "gaze change, °": lambda s: _mean(s, s.gaze_change_deg(), 2),
    "its median": lambda s: _median(s.gaze_change_deg()),
}
PUPIL: Columns = {
    "centre, px": lambda s: _mean(s, s.pupil_change()["centre_px"], 2),
    "axes, px": lambda s: _mean(s, s.pupil_change()["axes_px"], 2),
    "tilt, °": lambda s: _mean(s, s.pupil_change()["tilt_deg"], 1),
}
GEOMETRY: Columns = {
    "replaced": lambda s: _count(s.shown),
    "pupils still found": lambda s: _count(s.pupil_kept()),
    **PUPIL,
    "mIoU": lambda s: _mean(s, s.mean_iou(), 3),
}
OWN_DISTANCE: Columns = {"distance to the original": lambda s: _mean(s, s.own_distance(), 3)}
CLASSIFIERS: Columns = {
    "GhostNet, iris crop, %": lambda s: _share(s, s.named_by_classifier("crop")),
    "GhostNet, frame, %": lambda s: _share(s, s.named_by_classifier("frame")),
}
KERNELS: Columns = {
    "kernel, iris crop": lambda s: _kernel(s, "crop"),
    "kernel, frame": lambda s: _kernel(s, "frame"),
}
FRECHETS: Columns = {
    "Fréchet, iris crop": lambda s: _frechet(s, "crop"),
    "Fréchet, frame": lambda s: _frechet(s, "frame"),
}


def gaze(material: Material, wanted: Callable) -> Cells:
    """The whole video is test material, so the validation split has only its excerpts."""
    scene = "video" if material.split == "test" else "excerpts"
    return _table(material, scene, wanted(COMPARED[1:]), GAZE | PUPIL)


def identity(material: Material, wanted: Callable) -> Cells:
    columns = {
        **OWN_DISTANCE,
        "open-iris, %": lambda s: _share(s, s.named_by_code()),
        **CLASSIFIERS,
        "thumbnail, %": lambda s: _share(s, s.named_by_thumbnail()),
        "label map, %": lambda s: _share(s, s.named_by_labels()),
        "lid shape, %": lambda s: _share(s, s.named_by_lids()),
        "pupil, %": lambda s: _share(s, s.named_by_pupil()),
    }

    codes = everyones_codes(material)
    found = judges.iris_distances(codes[material.places], codes)
    for probe, place in enumerate(material.places[:10]):
        theirs = judges.matched_distance(codes[place], codes[probe])
        assert abs(found[probe, probe] - theirs) < 1e-6, "our distances are not open-iris's"
    names = np.array([shot.person for shot in material.everyone])
    same = names[material.places, None] == names
    found[np.arange(len(found)), material.places] = np.nan
    print(
        f"\nUntouched, the same eye's stills are {np.nanmean(found[same]):.3f} apart and "
        f"strangers' {found[~same].mean():.3f}. "
        f"Chance is {(same.sum(1).mean() - 1) / (len(names) - 1):.1%}."
    )
    return _table(material, "people", wanted([*COMPARED, "full-moved", *CONTROL]), columns)


def geometry(material: Material, wanted: Callable) -> Cells:
    return _table(material, "people", wanted(COMPARED), GEOMETRY)


def looks(material: Material, wanted: Callable) -> Cells:
    _print_against_render(material, "people", wanted)
    real, others = (Scores(material, scene, "original") for scene in ("people", "others"))
    apart = [
        f"{distance(others.features(view), real.features(view)):.0f}"
        for distance in (kernel_distance, frechet_distance)
        for view in ("crop", "frame")
    ]
    columns = KERNELS | FRECHETS
    made = _table(material, "people", wanted([*COMPARED[1:], "render"]), columns)
    return made | show(["people", *columns], [["Other real people", *apart]])


def _print_against_render(material: Material, scene: str, wanted: Callable) -> None:
    if wanted(["full", "render"]) == ["full", "render"]:
        full, render = (Scores(material, scene, row) for row in ("full", "render"))
        crop, frame = (_kernel(full, view, less=render) for view in ("crop", "frame"))
        print(f"\nFull mode's kernel distance less the render's: crop {crop}, frame {frame}.")


def cameras(material: Material, wanted: Callable) -> Cells:
    if material.split != "test":
        return {}
    _print_against_render(material, "cameras", wanted)
    columns = GEOMETRY | OWN_DISTANCE | KERNELS
    return _table(material, "cameras", wanted([*OURS, "render"]), columns)


def flicker(material: Material, wanted: Callable) -> Cells:
    columns = {
        "change outside the eye, levels": lambda s: _mean(s, s.flicker(0), 1),
        "after a 3 px blur": lambda s: _mean(s, s.flicker(3), 1),
        "iris distance between frames": lambda s: f"{s.distances_across_frames().mean():.3f}",
    }
    return _table(material, "excerpts", wanted(["original", *OURS]), columns)


TABLES = {table.__name__: table for table in (gaze, identity, geometry, looks, cameras, flicker)}
