"""A calibration file, as the settings of a config's camera.

Only the numbers are kept, so they reach every worker, and a dataset resumes only with the same.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from gazesmith.core.errors import GazesmithError
from gazesmith.dataset.calibration_files import (
    INVISIBLE_SCENE_PX,
    NEON_SCENE_PX,
    Table,
    from_base64,
    plain_keys,
    read_table,
)
from gazesmith_eye.distortion import Distortion
from gazesmith_eye.errors import EyeError

Size = tuple[int, int]

# What OpenCV's samples and tutorials, ROS and Pupil Labs call each part.
_MATRIX = "cameramatrix", "scenecameramatrix", "intrinsicmatrix", "mtx", "k"
_COEFFICIENTS = (
    "distortioncoefficients", "scenedistortioncoefficients", "distortioncoeffs", "distcoeffs",
    "distcoefs", "distcoeff", "distortion", "dist", "d",
)  # fmt: skip
_SIDES = ("imagewidth", "imageheight"), ("width", "height")
_SIZE = "resolution", "cameraresolution", "imagesize", "size", "dim"
_MODEL = "distortionmodel", "camtype", "fisheyemodel", "fisheye", "cameramodel", "model"
_MODELS = dict.fromkeys(("fisheye", "equidistant", "1", "true"), "fisheye") | dict.fromkeys(
    ("pinhole", "plumb_bob", "rational_polynomial", "radial", "radtan", "dummy", "0", "false"),
    "pinhole",
)
_MOST_TANGENTIAL = 0.02  # more than this in p1 or p2 is likelier a fisheye's k3 or k4
_SAME_SHAPE = 0.01
_MOST_VALUES = 100  # read of any one entry, which aliases could make endless


@dataclass(frozen=True)
class Calibration:
    size_px: Size | None
    matrix: list[float]  # row by row
    distortion: list[float]
    model: str

    def settings(self, size_px: Size, crop: bool) -> dict[str, Any]:
        """For the picture resized. With `crop` it keeps its shape, and loses two edges."""
        own_px = self.size_px or size_px
        zooms = [new / old for new, old in zip(size_px, own_px, strict=True)]
        across, down = [max(zooms)] * 2 if crop else zooms
        focal_x, skew, x, _, focal_y, y, *_ = self.matrix
        if own_px != size_px:  # it is the middles that stay in line, not the first pixels' centres
            x = (x - (own_px[0] - 1) / 2) * across + (size_px[0] - 1) / 2
            y = (y - (own_px[1] - 1) / 2) * down + (size_px[1] - 1) / 2
        return {
            "focal_px": [focal_x * across, focal_y * down],
            "principal_px": [x, y],
            "skew_px": skew * across,
            "model": self.model,
            "distortion": self.distortion,
        }


def calibrated(
    path: Path, size_px: Size | None, usual_px: Size, model: str | None, resize: str | None
) -> dict[str, Any]:
    """The config's sections for this file. The other arguments are what the config says.

    With no `size_px`, a file of several sizes gives `usual_px` if it has it, or else its largest.
    """
    table = read_table(path)
    # Pupil Core's has an entry such as "(400, 400)" for each of the camera's modes.
    modes = [
        plain_keys(mode) for key, mode in table.items() if key[:1] == "(" and isinstance(mode, dict)
    ]
    try:
        lenses = [_calibration(mode, model) for mode in modes or [table]]
        lens = max(lenses, key=lambda each: _fit(each.size_px, size_px, usual_px))
        size_px = _size_for(lens, size_px, resize)
        sections = {"camera": lens.settings(size_px, resize == "crop") | {"size_px": list(size_px)}}
        if isinstance(left := table.get("lefteye"), dict):
            left_lens = _calibration(plain_keys(left), model)
            sections["left_camera"] = left_lens.settings(size_px, resize == "crop")
    except (GazesmithError, EyeError) as error:
        raise GazesmithError(f"{path}: {error}") from error
    return sections


def _fit(own_px: Size | None, wanted_px: Size | None, usual_px: Size) -> tuple[bool, bool, int]:
    if own_px is None:
        return False, False, 0
    return own_px == (wanted_px or usual_px), _same_shape(own_px, wanted_px or own_px), own_px[0]


def _same_shape(first: Size, second: Size) -> bool:
    return abs(math.log(first[0] * second[1] / (first[1] * second[0]))) < _SAME_SHAPE


def _size_for(lens: Calibration, wanted_px: Size | None, resize: str | None) -> Size:
    own_px, x, y = lens.size_px or wanted_px, lens.matrix[2], lens.matrix[5]
    if own_px is None:
        raise GazesmithError(
            "It does not say what size of picture was calibrated. Add image_width and "
            "image_height to it, or give that size as camera.size_px."
        )
    (width, height), margin = own_px, 0 if lens.size_px else 0.3  # a size that is only supposed
    if not (margin < x / width < 1 - margin and margin < y / height < 1 - margin):
        raise GazesmithError(
            f"Its principal point, ({x:g}, {y:g}), does not suit a picture of {width} × {height}. "
            "Put the size that was calibrated in its image_width and image_height."
        )
    if wanted_px and not resize and not _same_shape(own_px, wanted_px):
        raise GazesmithError(
            f"It is for {width} × {height}, and {wanted_px[0]} × {wanted_px[1]} is another shape. "
            'Set camera.resize to "crop" or "stretch", whichever your pictures have had.'
        )
    return wanted_px or own_px


def _calibration(table: Table, stated_model: str | None) -> Calibration:
    matrix = _numbers(table, _MATRIX, "camera matrix")
    if matrix is None and {"m1", "m2"} <= table.keys():
        raise GazesmithError("It is of a stereo pair. Save one's as camera_matrix and dist_coeffs.")
    if matrix is None:
        raise GazesmithError("It has no camera_matrix. Give the file that the calibration wrote.")
    if len(matrix) != 9:
        raise GazesmithError(f"Its camera matrix has {len(matrix)} numbers. It must be 3 × 3.")
    if [matrix[3], *matrix[6:]] != [0, 0, 0, 1]:
        raise GazesmithError(
            "Its camera matrix is not [fx, 0, cx, 0, fy, cy, 0, 0, 1]. It may need transposing."
        )
    if not (10 <= matrix[0] <= 1e6 and 10 <= matrix[4] <= 1e6):
        raise GazesmithError(
            f"Its focal lengths are {matrix[0]:g} and {matrix[4]:g}. They must be in pixels, "
            "from 10 to a million."
        )
    coefficients = _numbers(table, _COEFFICIENTS, "distortion")
    if coefficients is None:
        raise GazesmithError(
            "It has no distortion_coefficients. If there is none, give five zeros."
        )
    model = _model(table, coefficients, stated_model)
    if coefficients:
        Distortion(tuple(coefficients), model == "fisheye")
    return Calibration(
        _size(table) or _pupil_cloud_size(table, matrix), matrix, coefficients, model
    )


def _model(table: Table, coefficients: list[float], stated: str | None) -> str:
    names = (next(_leaves(table[key]), "") for key in _MODEL if key in table)
    name = str(next(names, "")).strip().lower()
    if name and name not in _MODELS:
        raise GazesmithError(
            f"Its distortion model is {name[:40]!r}. Only OpenCV's pinhole and fisheye are read."
        )
    if name and stated and stated != _MODELS[name]:
        raise GazesmithError(
            f"It is a {_MODELS[name]}'s, and camera.model says {stated}. Remove that."
        )
    if name or stated or len(coefficients) != 4:
        return stated or _MODELS.get(name, "pinhole")
    # Scripts for cv2.fisheye save K and D, and seldom say so.
    if "d" in table or max(map(abs, coefficients[2:])) > _MOST_TANGENTIAL:
        raise GazesmithError(
            "Its 4 coefficients may be a fisheye's, and it does not say. "
            'In a config, set camera.model to "fisheye" or "pinhole".'
        )
    return "pinhole"


def _size(table: Table) -> Size | None:
    sides = ([table[key] for key in pair] for pair in _SIDES if set(pair) <= table.keys())
    both = next(sides, None)
    size = _numbers({"size": both} if both else table, _SIZE, "picture's size")
    if size is None:
        return None
    if len(size) != 2 or not all(side >= 1 and side.is_integer() for side in size):
        raise GazesmithError(f"Its picture's size is {size}. Give a whole width and height.")
    return int(size[0]), int(size[1])


def _pupil_cloud_size(table: Table, matrix: list[float]) -> Size | None:
    """A scene_camera.json gives none, but its principal point tells the two cameras apart."""
    for width, height in (NEON_SCENE_PX, INVISIBLE_SCENE_PX) if "serialnumber" in table else ():
        if math.hypot(matrix[2] - width / 2, matrix[5] - height / 2) < 0.05 * width:
            return width, height
    return None


def _numbers(table: Table, keys: tuple[str, ...], what: str) -> list[float] | None:
    """Under the first of these keys, as a list, a list of rows, or OpenCV's rows, cols and data."""
    entry = next((table[key] for key in keys if key in table), None)
    if entry is None:
        return None
    parts = plain_keys(entry) if isinstance(entry, dict) else {"data": entry}
    if "data" not in parts:
        raise GazesmithError(f"Its {what} has no data. Save the calibration again.")
    values = from_base64(list(_leaves(parts["data"])))
    numbers = [_number(value, what) for value in values]
    shape = [_number(parts[key], f"{what}'s {key}") for key in ("rows", "cols") if key in parts]
    if len(shape) == 2 and math.prod(shape) != len(numbers):
        raise GazesmithError(
            f"Its {what} is said to be {shape[0]:g} × {shape[1]:g}, and has {len(numbers)} numbers."
        )
    return numbers


def _leaves(entry: Any) -> Iterator[Any]:
    def flat(values: Any) -> Iterator[Any]:
        return (
            leaf for value in values for leaf in (value if isinstance(value, list) else [value])
        )

    return islice(flat(flat([entry])), _MOST_VALUES)


def _number(value: Any, what: str) -> float:
    try:
        if math.isfinite(number := float(value)):
            return number
    except (TypeError, ValueError):
        pass
    shown = repr(value)[:40] if isinstance(value, str | float) else "an entry"
    raise GazesmithError(f"Its {what} holds {shown}, which is not a finite number.")
