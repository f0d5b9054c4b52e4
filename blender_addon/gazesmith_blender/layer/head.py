"""The Head amount on a rig: what the backend is told of the neck, and how its turn is put on.

The rig is sampled again with the turn on, so the eyes are aimed from wherever it really puts them.
"""

from dataclasses import dataclass, replace

import numpy as np
from bpy.types import Scene

from ..core.steps import Steps, finish
from ..protocol.performance import (
    HEAD_CHANNELS,
    HEAD_REACHES_FROM,
    Array,
    Shot,
    Take,
    head_room_deg,
)
from ..rig import geometry, turning
from ..rig.model import Neck, Offsets, Rig, Samples
from ..rig.sample import sample
from . import sampling
from .request import Request

NO_HEAD = 'Nothing turns the head alone, so it stays still. Name the object that does "head".'
_EASE_S = 0.8  # at the ends of a frame range: a head is slower than the eyes
_TRIAL = geometry.rotation(np.radians([[0.0, 0.0, 10.0]]))


@dataclass(frozen=True, eq=False)
class Turned:
    """A character with the head's turn on it."""

    offsets: Offsets  # of the head and the neck
    samples: Samples
    take: Take  # with the eyes aimed from there


def reach_deg(rig: Rig, neck: Neck | None, amount: Array, samples: Samples | None = None) -> Array:
    """The least and the most, (2, N, 2), that the line of sight turns on each frame."""
    eyes_deg = np.reshape(rig.limits_deg, (2, 2)).T[:, None]
    if neck is None:
        return eyes_deg.repeat(len(amount), axis=1)
    keyed_deg = turning.keyed_deg(rig, neck, samples) if samples else None
    room_deg = head_room_deg(neck.limits_deg, np.zeros((1, 2)) if keyed_deg is None else keyed_deg)
    return eyes_deg + np.minimum(amount / HEAD_REACHES_FROM, 1)[:, None] * room_deg


def with_neck(shot: Shot, rig: Rig, neck: Neck | None, samples: Samples) -> Shot:
    """The shot with the head's limits, and with the animator's own turn of it."""
    if neck is None:
        amounts = {name: dial for name, dial in shot.amounts.items() if name != "head"}
        return replace(shot, amounts=amounts, head_limits_deg=(0.0, 0.0, 0.0, 0.0))
    neck_deg = turning.keyed_deg(rig, neck, samples)
    return replace(shot, head_limits_deg=neck.limits_deg, neck_deg=neck_deg)


def turn_steps(
    rig: Rig, neck: Neck, scene: Scene, wanted: Request, on_frames: Samples, take: Take
) -> Steps[Turned]:
    """For a take in which the backend has turned the head."""
    frames, head_deg = wanted.key_frames, _head_deg(take)
    planned, asked = map(geometry.fick_rotation, (head_deg, _fade(wanted)[:, None] * head_deg))
    carries = _carries(rig, neck, scene, on_frames)
    offsets = turning.neck_offsets(rig, neck, on_frames, frames, asked, carries)
    turned, finer = yield from sampling.sample_rig(wanted, rig, scene, None, None, offsets, neck)
    eyes_deg = turning.reaimed_deg(rig, neck, (on_frames, turned), frames, take, (planned, asked))
    return Turned(offsets, finer, replace(take, eyes_deg=eyes_deg))


def sight_deg(take: Take) -> Array:
    """The line of sight, (M, 2), in the head as the animator has it."""
    gaze_deg = take.eyes_deg[..., :2].mean(axis=1)
    if take.nearness is None:
        return gaze_deg
    eyes = geometry.fick_rotation(np.pad(gaze_deg, ((0, 0), (0, 1))))
    return geometry.direction_deg((geometry.fick_rotation(_head_deg(take)) @ eyes)[..., 1])


def _head_deg(take: Take) -> Array:
    return np.column_stack([take.channels[name] for name in HEAD_CHANNELS])


def _fade(wanted: Request) -> Array:
    time_s = wanted.key_frames / wanted.fps
    inside_s = np.abs(time_s[:, None] - time_s[wanted.fade == 0]).min(axis=1, initial=_EASE_S)
    return np.sin(np.pi / 2 * inside_s / _EASE_S) ** 2


def _carries(rig: Rig, neck: Neck, scene: Scene, samples: Samples) -> float:
    """The part of the neck's turn that reaches the head, found by trying it."""
    if len(neck.links) == 1 or neck.handles:
        return 1.0
    joint, frames = neck.links[0].joint, samples.frames[:1]
    into_head = np.linalg.pinv(turning.head_frames(rig, samples)[0])
    axes = geometry.orthonormal((into_head @ samples.tracks[joint][0])[:3, :3])
    trial = Offsets({joint: geometry.quaternion(axes.T @ _TRIAL @ axes)})
    after = finish(sampling.while_turned(sample(rig, scene, frames), trial, frames, scene))
    shown = (into_head @ turning.head_frames(rig, after))[0]
    return float(np.clip(shown[1, 0] / _TRIAL[0, 1, 0], 0, 1).round(2))
