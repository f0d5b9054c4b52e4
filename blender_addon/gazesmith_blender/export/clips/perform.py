"""One character's performance of one clip, as offsets that no layer keeps."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from zlib import crc32

import numpy as np
from bpy.types import Key, Object, Scene

from ...blend.curves import value_of
from ...blend.undo import change
from ...core.steps import Steps, in_background, within
from ...layer import head, sampling, seeds
from ...layer.crowd import Perform
from ...layer.job import offsets_under
from ...layer.markers import Edits
from ...layer.request import read_request
from ...layer.slide import Slide
from ...layer.store import Record, layer_of
from ...protocol.performance import Array
from ...protocol.validation import MAX_SEED
from ...rig import names
from ...rig.find import parts_of
from ...rig.model import Joint, Neck, Offsets, Rig
from ...rig.neck import find_neck
from ...rig.scene import bone_in, key_block
from . import loop
from .reel import Channel, Poses


@dataclass(frozen=True, eq=False)
class Actor:
    """A character, as it was on the current frame."""

    character: Object
    rig: Rig
    neck: Neck | None
    seed: int
    dials: dict[str, float]


@dataclass(frozen=True, eq=False)
class Played:
    offsets: Offsets
    blinks: int
    made_by: dict[str, str]


def actor_steps(character: Object, scene: Scene) -> Steps[Actor]:
    rig = yield from sampling.character_steps(character)
    layer = layer_of(character)
    dials = sampling.sample_dials(layer and layer.dials, scene, np.array([scene.frame_current]))
    amounts = {name: float(values[0]) for name, values in dials.items()}
    return Actor(character, rig, find_neck(rig), seeds.seed_for(character, scene), amounts)


def play_steps(
    actor: Actor, name: str, scene: Scene, perform: Perform, signal: str, *, loops: bool
) -> Steps[Played]:
    """Perform the scene's frames. A clip's name draws its take, so other clips do not change it."""
    rig, neck, settings = actor.rig, actor.neck, actor.character.gazesmith
    seed = (actor.seed + crc32(name.encode())) % (MAX_SEED + 1)
    with ExitStack() as undo:
        for switch in ("use_range", "subframes"):
            if getattr(settings, switch):
                change(settings, switch, False, undo)
        wanted = read_request(
            settings, scene, signal, seed, Record(origin=scene.frame_start), Slide()
        )
    steps = sampling.sample_rig(wanted, rig, scene, None, settings.focus, Offsets({}), neck)
    on_frames, samples = yield from within(0.0, 0.3, steps)

    count = len(wanted.frames)
    dials = {dial: np.full(count, value) for dial, value in actor.dials.items()}
    shot = replace(wanted.shot(rig, on_frames, dials, Edits(), None), bans=())
    shot = head.with_neck(shot, rig, neck, on_frames)
    asking = in_background(partial(perform, loop.repeated(shot) if loops else shot))
    take = yield from within(0.3, 0.8, asking)
    take = loop.looped(take, count - 1, wanted.fps) if loops else take

    turned = head.Turned(Offsets({}), samples, take)
    if neck and take.nearness is not None:
        steps_turning = head.turn_steps(rig, neck, scene, wanted, on_frames, take)
        turned = yield from within(0.8, 1.0, steps_turning)
    offsets = replace(wanted, fade=np.full(count, settings.amount)).faded(
        offsets_under(turned, rig, wanted)
    )
    blinks = int((np.diff((take.blink > 0.5).astype(int)) > 0).sum())
    return Played(offsets, blinks * ("blinks" in offsets.moved), take.made_by)


def with_face_closed(poses: Poses, actors: list[Actor], fps: float) -> Poses:
    """The animator's head, lids and shape keys, brought back to where they start."""
    properties: dict[tuple[Any, str], list[Channel]] = {}
    faces = [_face_of(actor) for actor in actors]
    for owner, path, index in poses:
        if any(is_face(owner, path) for is_face in faces):
            properties.setdefault((owner, path), []).append((owner, path, index))
    result = dict(poses)
    for (_, path), channels in properties.items():
        values = np.column_stack([poses[channel] for channel in channels])
        if not _turns_full_circle(path, values[0], values[-1]):
            result |= dict(zip(channels, loop.closed(values, fps).T, strict=True))
    return result


def _turns_full_circle(path: str, first: Array, last: Array) -> bool:
    if path.endswith("euler"):
        return bool(np.abs(last - first).max() > 6 and np.cos(last - first).min() > 0.9999)
    return path.endswith("quaternion") and bool(
        np.allclose(first, -last, atol=1e-3) and first.any()
    )


def _face_of(actor: Actor) -> Callable[[Any, str], bool]:
    """A test of a property. The eyes are left out: they go back in a saccade."""
    rig, parts = actor.rig, parts_of(actor.character)
    joints = {
        rig.head,
        *(lid.joint for lid in rig.lids),
        *(actor.neck.joints if actor.neck else ()),
    }
    keys = {part.data.shape_keys for part in parts if part.type == "MESH"}
    looks = {value_of(key_block(key)) for shape in rig.looks for key in shape.keys}

    def is_face(owner: Any, path: str) -> bool:
        if isinstance(owner, Key):
            return owner in keys and (owner, path) not in looks
        bone = bone_in(path)
        if owner not in parts or not (bone or path.startswith("rotation")):  # travel is kept
            return False
        named = (names.is_head, names.is_neck, names.is_lid)
        return Joint(owner.name, bone) in joints or any(test(bone) for test in named)

    return is_face
