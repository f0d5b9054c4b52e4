"""MediaPipe's face detector, face mesh and iris model, run by LiteRT.

MediaPipe's own runtime is not used, since its releases send usage data to their maker.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.special import expit

import gazesmith_assets
from gazesmith.core.errors import GazesmithError
from gazesmith.gaze.track import Array
from gazesmith.media.filters import Plane
from gazesmith.media.pictures import Picture

MODELS = Path(gazesmith_assets.__file__).parent / "face"
# The eye's corners in the mesh, from the picture's left. The person's left eye comes first.
CORNERS = np.array([[362, 263], [33, 133]])

_DETECTOR_PX, _MESH_PX, _EYE_PX = 192, 192, 64
_CELL_PX = 4  # the detector has one anchor for each
_FOUND = 0.5
_FACE_MARGIN, _EYE_MARGIN = 1.5, 2.3  # as the models were trained


class NoFaceExtraError(GazesmithError):
    """LiteRT is not installed."""


@dataclass(frozen=True)
class Window:
    """A square of a picture, in pixels. It is turned clockwise by `turn_rad`."""

    centre: Array
    side: float
    turn_rad: float = 0.0

    @classmethod
    def around(cls, mesh: Array) -> "Window":
        """The one in which the next frame's mesh is sought."""
        across = mesh[CORNERS[0, 1], :2] - mesh[CORNERS[1, 0], :2]
        turn_rad = float(np.arctan2(across[1], across[0]))
        upright = mesh[:, :2] @ _turn(turn_rad)
        middle = (upright.min(axis=0) + upright.max(axis=0)) / 2
        return cls(_turn(turn_rad) @ middle, _FACE_MARGIN * np.ptp(upright, axis=0).max(), turn_rad)

    def cut(self, picture: Picture, size_px: int) -> Picture:
        """Averaged down, since sampling a large face would alias and make the landmarks shake."""
        fine_px = size_px * int(np.clip(round(self.side / size_px), 1, 4))
        axes = _turn(self.turn_rad) * self.side / fine_px
        corner = self.centre - axes @ np.full(2, (fine_px - 1) / 2)
        fine = cv2.warpAffine(
            picture, np.column_stack([axes, corner]), (fine_px, fine_px),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REPLICATE,
        )  # fmt: skip
        return np.asarray(cv2.resize(fine, (size_px, size_px), interpolation=cv2.INTER_AREA))

    def placed(self, points: Array) -> Array:
        """In the picture's pixels, from shares of the window. Depth, if any, is scaled alike."""
        placed = points * self.side
        placed[..., :2] = (placed[..., :2] - self.side / 2) @ _turn(self.turn_rad).T + self.centre
        return placed

    def shares(self, points: Array) -> Array:
        """Of the window, from the picture's pixels."""
        return (points - self.centre) @ _turn(self.turn_rad) / self.side + 0.5


class Networks:
    """Not to be shared between threads."""

    def __init__(self) -> None:
        names = "face_detection_full_range_sparse", "face_landmark", "iris_landmark"
        models = [(MODELS / f"{name}.tflite").read_bytes() for name in names]
        self._detector, self._mesh, self._iris = map(_Network, models)
        self.name = f"mediapipe-face-iris-{hashlib.sha256(b''.join(models)).hexdigest()[:8]}"

    def detect(self, picture: Picture, window: Window) -> list[Window]:
        """The faces that fill from a twentieth to most of the window, the surest first."""
        boxes, logits = self._detector(window.cut(picture, _DETECTOR_PX) / np.float32(127.5) - 1)
        boxes, scores = boxes.reshape(-1, 8, 2).astype(float), expit(logits)
        found: list[Window] = []
        for cell in np.argsort(-scores)[: (scores > _FOUND).sum()]:
            anchor = (np.array(divmod(cell, _DETECTOR_PX // _CELL_PX)[::-1]) + 0.5) * _CELL_PX
            centre, right, left = window.placed((boxes[cell, [0, 2, 3]] + anchor) / _DETECTOR_PX)
            side = _FACE_MARGIN * boxes[cell, 1].max() * window.side / _DETECTOR_PX
            face = Window(centre, side, float(np.arctan2(*(left - right)[::-1])))
            if not any(overlap(face, other) for other in found):
                found.append(face)
        return found

    def mesh(self, picture: Picture, window: Window) -> tuple[Array, float]:
        """468 points (right, down, away) in pixels, and the chance that they are a face's."""
        points, logit = self._mesh(window.cut(picture, _MESH_PX) / np.float32(255))
        return window.placed(points.reshape(-1, 3).astype(float) / _MESH_PX), float(expit(logit[0]))

    def eyes(self, picture: Picture, mesh: Array) -> tuple[Array, Array]:
        """Each eye's lids, (2, 16, 2), and the middle of its iris, (2, 2), in pixels.

        The lower lid runs from the outer corner to the inner, and the upper's seven points follow.
        """
        found = []
        for (start, end), step in zip(mesh[CORNERS], (-1, 1), strict=True):
            across = end - start
            side, turn_rad = _EYE_MARGIN * np.linalg.norm(across), np.arctan2(across[1], across[0])
            window = Window((start + end)[:2] / 2, float(side), float(turn_rad))
            # The model knows only the right eye, so it is shown the left in a mirror.
            lids, iris = self._iris(window.cut(picture, _EYE_PX)[:, ::step] / np.float32(255))
            points = np.concatenate([lids[: 16 * 3], iris]).reshape(-1, 3)[:, :2] / _EYE_PX
            found.append(window.placed(0.5 + (points - 0.5) * (step, 1)))
        return np.array(found)[:, :16], np.array(found)[:, 16]


def overlap(one: Window, other: Window) -> bool:
    """Whether two windows are about the same face."""
    return bool(np.linalg.norm(one.centre - other.centre) < 0.25 * max(one.side, other.side))


class _Network:
    def __init__(self, model: bytes) -> None:
        try:
            from ai_edge_litert.interpreter import Interpreter
        except ImportError as error:
            raise NoFaceExtraError(
                'Reading a face video needs the extra face. Run pip install "gazesmith[face]", '
                "or in Blender press Add Face Tracking in the add-on's preferences."
            ) from error
        self._interpreter = Interpreter(model_content=model, num_threads=1)
        with _quietly():
            self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._outputs = [each["index"] for each in self._interpreter.get_output_details()]

    def __call__(self, picture: Plane) -> list[Plane]:
        self._interpreter.set_tensor(self._input, picture[None])
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index).ravel() for index in self._outputs]


@contextmanager
def _quietly() -> Iterator[None]:
    """LiteRT announces its CPU kernels on stderr, and has no setting against it."""
    stderr = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


def _turn(turn_rad: float) -> Array:
    cos, sin = np.cos(turn_rad), np.sin(turn_rad)
    return np.array([[cos, -sin], [sin, cos]])
