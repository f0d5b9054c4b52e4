"""The light that reaches the sensor while the shutter is open.

It is the mean of renders at several instants if the eye moves, so a glint, the iris and the lids
each smear as far as they go, and the face stays sharp. Spectacles part it into two views.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gazesmith.dataset.config import Config
from gazesmith.dataset.items import Item
from gazesmith.dataset.moments import in_session
from gazesmith.dataset.renderers import Renderer, Rendering, Setup
from gazesmith_eye.camera import Camera
from gazesmith_eye.face.overlay import Overlay
from gazesmith_eye.face.visibility import Visibility
from gazesmith_eye.fields import Field
from gazesmith_eye.scanlines import BACKGROUND, IRIS, Labels

_DEPTH_STEP_PX = 4
_IRIS_SEEN_MM = 2.5  # about how far behind the cornea it seems to lie
_MOST_DEFOCUS = 0.025  # of the picture's width


@dataclass(frozen=True)
class Exposure:
    light: Field
    labels: Labels  # halfway through it
    defocus_px: Field | None  # a coarse map of standard deviations


def expose(config: Config, renderer: Renderer, items: Sequence[Item]) -> Iterator[Exposure]:
    """The renderer is given all the setups at once, so that Blender starts only once."""
    overlays = [_overlay(item) for item in items]
    views = [_views(item, overlay) for item, overlay in zip(items, overlays, strict=True)]
    renderings = renderer.render(
        [
            replace(view, pose=pose)
            for item, own in zip(items, views, strict=True)
            for view in own
            for pose in (view.pose, *item.passing)
        ]
    )
    for item, own in zip(items, views, strict=True):
        near, *beyond = (_gather(item, renderings) for _ in own)
        light, labels, overlay = near.light, near.labels, overlays.pop(0)
        if overlay is not None:
            if beyond:
                np.copyto(light, beyond[0].light, where=overlay.across[..., None] > 0.5)
                labels = np.where(overlay.across > 0.5, beyond[0].labels, labels)
            if overlay.shows_frame:
                labels = np.where(np.abs(overlay.across - 0.5) < 0.5, BACKGROUND, labels)
            lens_mm = overlay.spectacles.ahead_mm(item.camera.position_mm)
            overlay.cover(light, float(_defocus_px(config, item, np.float32(lens_mm))))
        defocus_px = None
        if config.camera.aperture_mm:
            defocus_px = _defocus_px(config, item, _depth_mm(near.visible, item.camera))
        yield Exposure(light, labels, defocus_px)
    next(renderings, None)  # so that it ends, and Blender with it


def _overlay(item: Item) -> Overlay | None:
    if item.spectacles is None or not item.spectacles.is_before(item.camera.position_mm):
        return None
    return Overlay(item.spectacles, item.camera, replace(item.setup.lighting, lights=item.lamps))


def _views(item: Item, overlay: Overlay | None) -> list[Setup]:
    """Through the lens, and past the frame if anything shows there."""
    if overlay is None or not overlay.shows_beyond:
        return [item.setup]
    return [item.setup, replace(item.setup, camera=item.camera)]


def _gather(item: Item, renderings: Iterator[Rendering]) -> Rendering:
    """One view's instants, of which the middle one comes first."""

    def worn(rendering: Rendering) -> Rendering:
        if item.contact_lens is not None:
            item.contact_lens.cover(rendering.light, rendering.visible, item.setup.lighting)
        return rendering

    middle = worn(next(renderings))
    if not item.passing:
        return middle
    total = sum((worn(next(renderings)).light for _ in item.passing), middle.light)
    return replace(middle, light=total / np.float32(1 + len(item.passing)))


def _depth_mm(visible: Visibility, camera: Camera) -> Field:
    """Coarsely, from the real camera, which spectacles make another than the one that rendered."""
    nearness, ball = visible.nearness.copy(), visible.ball
    ball_mm = ball.depth_mm + np.float32(_IRIS_SEEN_MM) * (ball.labels >= IRIS)
    np.copyto(nearness[visible.window], 1 / ball_mm, where=visible.on_ball)
    sparse = np.s_[_DEPTH_STEP_PX // 2 :: _DEPTH_STEP_PX]
    real_mm, rendered_mm = (
        -own.projection[2] @ own.position_mm for own in (camera, visible.camera)
    )
    return 1 / np.maximum(nearness[sparse, sparse], 1e-5) + float(real_mm - rendered_mm)


def _defocus_px(config: Config, item: Item, depth_mm: Field | np.float32) -> Field:
    """A quarter of the circle of confusion's diameter is its standard deviation."""
    lens = config.camera
    usual_mm = float(np.linalg.norm(np.subtract(lens.target_mm, lens.position_mm)))
    focus_mm = in_session(config.seed, "focus", item.session, lens.focus_mm or (usual_mm,) * 2)
    px_mm = lens.aperture_mm * float(np.mean(item.camera.focal_px)) / 4
    return np.minimum(px_mm * np.abs(1 / depth_mm - 1 / focus_mm), _MOST_DEFOCUS * lens.size_px[0])
