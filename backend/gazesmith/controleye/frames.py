"""ControlEye for camera frames: from a render of the 3D face to the light of a photographed one.

The network works on a small, upright canvas, at about the same scale whatever the camera. It
answers with a gain and an offset, so the render's lashes, pores and pupil keep their own sharpness.
"""

import math
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from gazesmith.capture.measurement import PUPIL, SCLERA
from gazesmith.controleye.model import base_of, load_controleye, sample
from gazesmith.controleye.network import Canvas
from gazesmith.controleye.translator import (
    CONTROL,
    IN_IRIS,
    IN_PUPIL,
    LOOK_NUMBERS,
    MOTTLING,
    PLACE_MM,
    RENDER,
    STRIDE,
    Translator,
)
from gazesmith.core.assets import weights_path
from gazesmith.core.device import choose_device
from gazesmith.core.weights import load_weights
from gazesmith.media.filters import blur, resize, sample_plane
from gazesmith_eye.face.visibility import Visibility
from gazesmith_eye.fields import Field, centres, ramp
from gazesmith_eye.textures.iris import eye_rng

NAME = "controleye-frames"
DIFFUSED = Canvas(NAME, 1, len(CONTROL), 1, 4, (), ("an infrared photograph of an eye",))
_PX_PER_MM = 7.5
_MAX_CANVAS_PIXELS = 320 * 240
_CLEAR_IRIS = 0.75  # of the way from the pupil to the limbus, beyond which the network may draw
_MOTTLING_MM, _MOTTLING_PX = 0.3, 512  # a texel, and the tile
_SHUTTING = 0.2, 0.7  # closures
_LIDS_MM = 15.0, 9.0  # half their width and height
_BRIGHTEST = 4.0  # light beyond this is a glint's, and passes by


@dataclass(frozen=True)
class Framing:
    """How a picture is brought to the network."""

    size_px: tuple[int, int]  # before it is turned
    quarter_turns: int  # anticlockwise, which put the brow at the top

    @classmethod
    def of(cls, visible: Visibility) -> "Framing":
        size_px, (rightward, downward, _) = visible.camera.size_px, visible.camera.axes[:, 1]
        zoom = min(
            _PX_PER_MM / visible.px_per_mm, math.sqrt(_MAX_CANVAS_PIXELS / math.prod(size_px))
        )
        width, height = (STRIDE * max(round(zoom * side / STRIDE), 1) for side in size_px)
        return cls((width, height), round(np.arctan2(rightward, -downward) / (np.pi / 2)))

    def onto(self, plane: Field) -> Field:
        return np.rot90(resize(plane, self.size_px), self.quarter_turns)

    def back(self, plane: Field, size_px: tuple[int, int]) -> Field:
        how = cv2.INTER_CUBIC if size_px[0] > self.size_px[0] else cv2.INTER_AREA
        return resize(np.rot90(plane, -self.quarter_turns), size_px, how)


def photograph(light: Field, visible: Visibility, device: str = "auto") -> Field:
    """Linear light in and out, before any lens or sensor.

    It has seen only infrared, (H, W, 1), and made colour worse, so colour is left as rendered.
    The face's seed decides the look, and nothing else is random, so a video does not flicker.
    """
    if light.shape[2] == 3:
        return light
    place = choose_device(device)
    network, framing = _load(weights_path(NAME), place), Framing.of(visible)
    given = control_planes(light, visible, framing), look_of(visible.face.seed)
    with torch.inference_mode():
        answer = network(*(torch.from_numpy(part)[None].to(place) for part in given))
    gain, offset = (
        framing.back(part[0, 0].cpu().numpy(), visible.camera.size_px) for part in answer
    )
    rendered = _level(light)
    photographed = np.maximum(gain * rendered + offset, 0)
    np.copyto(photographed, rendered, where=visible.room)  # it would draw skin there
    if shut := float(ramp([float(visible.pose.lid_closure or 0)], *_SHUTTING)[0]):
        photographed += (rendered - photographed) * shut * _on_lids(visible, framing)
    return np.square(photographed)[..., None] + np.maximum(light - _BRIGHTEST, 0)


def control_planes(light: Field, visible: Visibility, framing: Framing) -> Field:
    """As `CONTROL` lists them."""
    in_iris = np.zeros(visible.labels.shape, np.float32)
    in_iris[visible.window] = visible.on_ball & (visible.ball.iris_radial < _CLEAR_IRIS)
    pupil, opening = visible.labels == PUPIL, visible.labels >= SCLERA
    x_mm, y_mm = _face_mm(visible, framing.size_px)
    texels = (place_mm / _MOTTLING_MM + _MOTTLING_PX / 2 for place_mm in (x_mm, y_mm))
    planes = (
        _level(light),
        in_iris,
        *(mask.astype(np.float32) for mask in (pupil, opening)),
        visible.face.nasal * x_mm / PLACE_MM,
        y_mm / PLACE_MM,
        sample_plane(_mottling(visible.face.seed), *texels),
    )
    control = np.stack([framing.onto(plane) for plane in planes])
    control[IN_IRIS] = np.minimum(2 * blur(control[[IN_IRIS, IN_PUPIL]].max(axis=0), 1.0), 1)
    return control


def look_of(seed: int) -> Field:
    """What the render leaves open: how full, oily and lined the skin is, and how dark the iris."""
    return eye_rng(seed, None, "look").standard_normal(LOOK_NUMBERS, np.float32).clip(-2, 2)


def made_by(device: str = "auto") -> str:
    return _load(weights_path(NAME), choose_device(device)).made_by


class _OnStableDiffusion(nn.Module):
    """A user's own ControlNet in the translator's place. It too leaves the iris as rendered."""

    def __init__(self, device: torch.device) -> None:
        super().__init__()
        self.denoiser = load_controleye(DIFFUSED, str(device))
        self.made_by = self.denoiser.made_by

    def forward(self, control: Tensor, look: Tensor) -> tuple[Tensor, Tensor]:
        noise = control[:, [MOTTLING]]
        drawn = sample(self.denoiser, noise / noise.std(), control, 0, steps=1).to(control.device)
        offset = ((drawn + 1) / 2 - control[:, [RENDER]]) * (1 - control[:, [IN_IRIS]])
        return torch.ones_like(offset), offset


@cache
def _load(path: Path, device: torch.device) -> Translator | _OnStableDiffusion:
    if base_of(path):
        return _OnStableDiffusion(device)
    network = Translator()
    network.made_by = load_weights(network, path)
    return network.to(device)


def _level(light: Field) -> Field:
    """The root, which is about as a camera stores it."""
    return np.sqrt(light[..., 0].clip(0, _BRIGHTEST), dtype=np.float32)


def _on_lids(visible: Visibility, framing: Framing) -> Field:
    """Where a blink stays as rendered. No photograph showed one, so it would draw a slit there."""
    x_mm, y_mm = _face_mm(visible, framing.size_px)
    near = ramp(np.hypot(x_mm / _LIDS_MM[0], y_mm / _LIDS_MM[1]), 1.3, 0.7)
    return resize(near, visible.camera.size_px, cv2.INTER_LINEAR)


def _face_mm(visible: Visibility, size_px: tuple[int, int]) -> Field:
    """Where each of the canvas's rays meets a plane through the eye that faces the camera."""
    camera = visible.camera
    x, y = (
        centres(small) * full - 0.5 for small, full in zip(size_px, camera.size_px, strict=True)
    )
    across, down, first = camera.rays[:2].T.astype(np.float32)[..., None, None]
    depth_mm = float(-camera.axes[2] @ camera.position_mm)
    start_mm = np.array(camera.position_mm[:2], np.float32)[:, None, None]
    return (start_mm + depth_mm * (first + across * x + down * y[:, None])).clip(-60, 60)


@lru_cache(4)
def _mottling(seed: int) -> Field:
    return eye_rng(seed, None, "mottling").standard_normal((_MOTTLING_PX,) * 2, np.float32)
