"""Following a recording: a layer's note of which one, its gaze curve, and the turn of its head."""

import json
import math
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene

from ..blend.objects import object_named, world_matrix
from ..core.errors import AddonError
from ..core.footage import holds_video
from ..protocol.performance import Array, Curve
from ..rig import geometry
from ..rig.model import Joint, Rig
from . import store
from .request import Request

_NECK_DEG = (70.0, 45.0, 35.0)  # how far a head yaws, pitches and rolls before the body must turn
_LAST_FRAME = 1_048_574  # Blender's own limit
_LINK = "gazesmith_recording"
_DAMAGE = (KeyError, TypeError, ValueError, AttributeError, OSError)


@dataclass(frozen=True)
class Link:
    """An imported recording, which a refresh reads again. Its samples stay out of the .blend."""

    path: str
    head: bool = True
    options: dict[str, Any] = field(default_factory=dict)  # of `wire.Recording` or `FaceVideo`
    version: int = store.FORMAT_VERSION

    def file(self) -> Path:
        """Where it was, or else beside the .blend, as it is when a shot is passed on."""
        name = self.path.replace("\\", "/").rpartition("/")[2]
        beside = Path(bpy.data.filepath).parent / name
        if not Path(self.path).is_file() and bpy.data.filepath and beside.is_file():
            return beside
        return Path(self.path)


def link_to(path: Any, head: bool, **options: Any) -> Link:
    given = {
        name: np.asarray(value).tolist() for name, value in options.items() if value is not None
    }
    return Link(str(Path(bpy.path.abspath(str(path))).absolute()), head, given)


def is_imported(layer: store.Layer) -> bool:
    return _LINK in layer.collection


def noted_link(character: Object) -> Link | None:
    """For drawing, which neither looks at the disk nor fails."""
    try:
        return _stored_link(character)
    except (AddonError, *_DAMAGE):
        return None


def link_of(character: Object) -> Link | None:
    """The recording that the character's layer follows, if it was imported."""
    cure = "Import it again, or remove the layer."
    try:
        if (link := _stored_link(character)) is None or link.file().is_file():
            return link
    except _DAMAGE as error:
        raise AddonError(f"The layer's note of its recording is damaged. {cure}") from error
    raise AddonError(f"The layer follows {link.path}, which is not there. {cure}")


def _stored_link(character: Object) -> Link | None:
    layer = store.layer_of(character)
    if not (layer and is_imported(layer)):
        return None
    stored = json.loads(layer.collection[_LINK])
    store.check_version(stored["version"])
    return Link(**stored)


def with_lens_here(character: Object, scene: Scene) -> Link:
    """The layer's link, with the current frame as its look into the lens."""
    link, layer = link_of(character), store.layer_of(character)
    if not (link and layer and holds_video(link.file())):
        raise AddonError(f'"{character.name}" follows no face video. Import one first.')
    first, last = layer.read().frames
    if not first <= scene.frame_current <= last:
        raise AddonError(f"The video plays from frame {first} to {last}. Go to one of those.")
    lens_s = (scene.frame_current - first) * scene.render.fps_base / scene.render.fps
    return replace(link, options=link.options | {"lens_s": lens_s})


def remember(layer: store.Layer, link: Link | None) -> None:
    if link:
        layer.collection[_LINK] = json.dumps(asdict(link))
    elif is_imported(layer):
        del layer.collection[_LINK]


def last_frame(curve: Curve, scene: Scene) -> int:
    """The frame on which a curve ends, if it starts with the scene."""
    fps = scene.render.fps / scene.render.fps_base
    return min(scene.frame_start + math.floor(curve.time_s[-1] * fps + 1e-6), _LAST_FRAME)


def curve_of(gaze: tuple[Any, Any]) -> Curve:
    """A script's gaze curve as float arrays, with its times from 0."""
    try:
        time_s, gaze_deg = (np.asarray(part, float) for part in gaze)
    except (TypeError, ValueError) as error:
        raise AddonError("A gaze curve is two arrays of numbers: times, then angles.") from error
    if time_s.ndim != 1 or gaze_deg.shape != (len(time_s), 2):
        raise AddonError("A gaze curve is N times in seconds, and N rows of x and y in degrees.")
    if not np.isfinite(time_s).all() or (np.diff(time_s) <= 0).any():
        raise AddonError("The gaze curve's times must be numbers that rise from row to row.")
    if np.isinf(gaze_deg).any():
        raise AddonError("The gaze curve has infinite angles. Mark lost samples with NaN.")
    if not np.isfinite(gaze_deg).all(axis=1).any():
        raise AddonError("The gaze curve is empty. It needs at least one sample with both angles.")
    return Curve(time_s - time_s[0], gaze_deg)


def within_limits(curve: Curve, reach_deg: Array, fps: float) -> Curve:
    """The curve held inside the rig's reach on each frame, with a note if that changed it."""
    frames = np.minimum(np.round(curve.time_s * fps), reach_deg.shape[1] - 1).astype(int)
    held_deg = np.clip(curve.gaze_deg, *reach_deg[:, frames])
    beyond = (np.abs(held_deg - curve.gaze_deg) > 0).any(axis=1)
    note = f"{beyond.mean():.1%} of the gaze curve is past the rig's limits, and stops at them."
    return replace(curve, gaze_deg=held_deg, notes=curve.notes + (note,) * int(beyond.any()))


def head_turn(rig: Rig, joint: Joint, curve: Curve, wanted: Request) -> Array:
    """The joint's turn, as wxyz in its own axes, at each key.

    Unless it was filmed, it is counted from the usual pose, since a tracker's zero
    is only where its camera stood, or where the room's north was.
    """
    assert curve.head_deg is not None
    usual_deg = np.zeros(3) if curve.is_filmed else np.median(curve.head_deg, axis=0)
    from_usual_deg = np.mod(curve.head_deg - usual_deg + 180, 360) - 180
    time_s = wanted.key_frames / wanted.fps
    angles_deg = geometry.resampled(from_usual_deg, curve.time_s + time_s[0], time_s)
    turn = geometry.fick_rotation(np.clip(angles_deg, np.negative(_NECK_DEG), _NECK_DEG))
    bpy.context.view_layer.update()
    own, head = (np.array(world_matrix(object_named(j.object), j.bone)) for j in (joint, rig.head))
    in_joint = np.linalg.pinv(own) @ head @ rig.head_matrix
    axes = geometry.orthonormal(in_joint[:3, :3])
    return wanted.faded_turn(geometry.quaternion(axes @ turn @ axes.T))
