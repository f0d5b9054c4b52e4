"""Probe a character as its settings say, and sample it wherever the layer will need it."""

from contextlib import ExitStack
from dataclasses import fields
from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene

from ..blend.curves import add_keys, curve_for, curve_times, new_action
from ..blend.objects import object_named, require_editable
from ..blend.undo import temporary
from ..core.errors import AddonError
from ..core.steps import Steps, finish, within
from ..protocol.performance import Array
from ..rig.find import character_of
from ..rig.geometry import Mask
from ..rig.model import Neck, Offsets, Rig, Samples
from ..rig.probe import probe_steps
from ..rig.sample import sample
from ..rig.scene import resolve
from ..rig.stage import stage
from .request import Request, manual_of
from .settings import Dials
from .store import check_version

_BEND_DEG = 0.2  # a smaller change of pace from frame to frame is taken to be a straight line
_TURNING, _SHIFTING = ("COPY_ROTATION", "AFTER"), ("COPY_TRANSFORMS", "AFTER_FULL")


def probe_character(character: Object) -> Rig:
    return finish(character_steps(character))


def character_steps(character: Object, probed: dict[str, Rig] | None = None) -> Steps[Rig]:
    check_version(character.gazesmith.version)
    return probe_steps(character, manual_of(character), probed=probed)


def partner_steps(character: Object, probed: dict[str, Rig]) -> Steps[Rig | None]:
    chosen = character.gazesmith.partner
    if chosen is None:
        return None
    partner = character_of(chosen)
    if partner is None or partner == character:
        raise AddonError(
            f'The partner "{chosen.name}" is not another character. Choose one, or clear the field.'
        )
    return (yield from probe_steps(partner, manual_of(partner), editable=False, probed=probed))


def sample_dials(empty: Object | None, scene: Scene, frames: Array) -> dict[str, Array]:
    """Each dial at each frame, however it is animated."""
    if empty is None:
        return {}
    names = list(Dials.__annotations__)
    if empty.animation_data is None:
        return {name: np.full(len(frames), getattr(empty.gazesmith_dials, name)) for name in names}
    rows = []
    with stage() as scratch:
        scratch.time_like(scene)
        scratch.copy_objects([empty])
        scratch.relink()
        depsgraph = scratch.evaluate()
        for frame in frames:
            scratch.scene.frame_set(int(frame))
            dials = scratch.objects[empty.name].evaluated_get(depsgraph).gazesmith_dials
            rows.append([getattr(dials, name) for name in names])
    return dict(zip(names, np.array(rows).T, strict=True))


def sample_rig(
    wanted: Request,
    rig: Rig,
    scene: Scene,
    partner: Rig | None,
    focus: Object | None,
    turned: Offsets,
    neck: Neck | None,
) -> Steps[tuple[Samples, Samples]]:
    """Returns samples on the frames, and the same with the sub-frames at which the curve bends."""

    def sampled(frames: Array) -> Steps[Samples]:
        steps = sample(rig, scene, frames, partner, focus, neck.joints if neck else ())
        return while_turned(steps, turned, wanted.key_frames, scene)

    share = 0.9 if wanted.parts == 1 else 0.5
    on_frames = yield from within(0.0, share, sampled(wanted.frames))
    between = _frames_between(on_frames, wanted.parts)
    if not len(between):
        return on_frames, on_frames
    return on_frames, _merged(on_frames, (yield from within(share, 1.0, sampled(between))))


def held_keys(samples: Samples, key_frames: Array) -> Mask:
    """The keys after which the animator's curve steps.

    An offset must step with it. A ramp would turn the eye backwards first, in the motion blur.
    """
    before = np.searchsorted(key_frames, samples.frames[:-1][_sudden(samples)], side="right") - 1
    return np.isin(np.arange(len(key_frames)), before)


def _sudden(samples: Samples) -> Mask:
    """Where the eyes move far from one sample to the next, and little before and after."""
    jumps = np.abs(np.diff(samples.eyes_deg, axis=0)).max(axis=(1, 2), initial=0.0)
    beside = np.pad(jumps, 1)
    return (jumps > _BEND_DEG) & (jumps > 5 * np.maximum(beside[:-2], beside[2:]))


def _frames_between(samples: Samples, parts: int) -> Array:
    """Sub-frames to sample as well: those where the animator's curve may not be a straight line.

    With one key to a frame, all that matters is whether a sudden move is a step.
    """
    if parts == 1:
        return samples.frames[:-1][_sudden(samples)] + 0.5
    pace = np.diff(samples.eyes_deg, axis=0)
    still = np.zeros((1, *pace.shape[1:]))
    bends = np.abs(np.diff(pace, axis=0, prepend=still, append=still)).max(axis=(1, 2)) > _BEND_DEG
    moving = np.abs(pace).max(axis=(1, 2), initial=0.0) > _BEND_DEG / 10
    starts = samples.frames[:-1][moving & (bends[:-1] | bends[1:])]
    return (starts[:, None] + np.arange(1, parts) / parts).ravel()


def _merged(whole: Samples, between: Samples) -> Samples:
    """Two samplings of one rig, in order of time."""
    order = np.argsort(np.concatenate([whole.frames, between.frames]))

    def join(first: Any, second: Any) -> Any:
        if isinstance(first, dict):
            return {key: join(first[key], second[key]) for key in first}
        if isinstance(first, np.ndarray):
            return np.concatenate([first, second])[order]
        return first

    names = [field.name for field in fields(Samples)]
    return Samples(**{name: join(getattr(whole, name), getattr(between, name)) for name in names})


def while_turned(
    steps: Steps[Samples], turned: Offsets, frames: Array, scene: Scene
) -> Steps[Samples]:
    """Run a sampling as if the head's turn, at these frames, were the animator's.

    Eyes that track a target must be measured with the head turned. Sampling copies the rig in its
    first step, so the rig itself bears the turn for that step only.
    """
    with ExitStack() as after_all:
        after_all.callback(steps.close)
        with ExitStack() as undo:
            for joint, wxyz in turned.turns.items():
                shift = turned.shifts.get(joint)
                empty = temporary(bpy.data.objects.new("Head turn", None), undo)
                after_all.callback(_remove_action, new_action(empty, empty.name).name)
                _key_turn(empty, curve_times(scene, frames), wxyz, shift)
                require_editable(object_named(joint.object))
                constraints = resolve(joint).constraints
                kind, mix = _TURNING if shift is None else _SHIFTING
                constraint = constraints.new(kind)
                undo.callback(constraints.remove, constraint)
                constraint.target, constraint.mix_mode = empty, mix
            done = next(steps)
        yield done
        return (yield from steps)


def _key_turn(empty: Object, times: Array, wxyz: Array, shift: Array | None) -> None:
    empty.rotation_mode = "QUATERNION"
    for axis in range(3):
        curve = curve_for(empty, "rotation_quaternion", 1 + axis)
        add_keys(curve, times, wxyz[:, 1 + axis] / wxyz[:, 0])
        if shift is not None:
            add_keys(curve_for(empty, "location", axis), times, shift[:, axis])


def _remove_action(name: str) -> None:
    """By name, since an undo may have freed it."""
    if action := bpy.data.actions.get(name):
        bpy.data.actions.remove(action)
