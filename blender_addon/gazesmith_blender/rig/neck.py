"""Which joints turn a character's head, how far they may, and what must move or stay with them."""

from itertools import takewhile

import numpy as np

from ..blend.objects import TRACKING, object_named, world_matrix
from ..protocol.performance import Array
from . import geometry, names
from .model import MOST_HEAD_RAD, Joint, Link, Neck, Rig
from .scene import aims_of, ancestors, constraints_of, resolve, upstream

_MOST_NECK_SHARE = 0.5
_FURTHEST_PIVOT = 3.0  # in eye separations: an origin further off is the feet's, or the scene's
_TALLEST_HEAD = 8.0


def head_control(rig: Rig) -> Joint | None:
    """What turns the whole head. On Rigify, the joint that carries the eyes has only the face."""
    named = (joint for joint in upstream([rig.head]) if names.is_head(str(joint)))
    return next((joint for joint in named if not names.is_mechanism(str(joint))), None)


def find_neck(rig: Rig) -> Neck | None:
    """None for a character that is all of one piece."""
    frame = _matrix(rig.head) @ rig.head_matrix
    head = head_control(rig) or _unnamed_head(rig, frame)
    if head is None:
        return None
    above = [joint for joint in ancestors(head) if not names.is_mechanism(str(joint))]
    necks = list(takewhile(lambda joint: names.is_neck(str(joint)), above))
    chest = next(iter(above[len(necks) :]), None)
    # Shoulders that are joined to the neck could not be held still.
    turning = [n for n in necks if not any(s.bone and _is_joined(s) for s in _shoulders(n))]
    links = [_link(joint, frame, _MOST_NECK_SHARE / len(turning)) for joint in turning[::-1]]
    rest = None
    if chest and chest.object == rig.head.object and rig.head.bone:
        rest = geometry.orthonormal(_rest_in(rig.head, chest) @ rig.head_matrix[:3, :3])
    chain = (*links, _link(head, frame, 1.0))
    return Neck(chain, chest, rest, _handles(head), _aims(rig))


def _unnamed_head(rig: Rig, frame: Array) -> Joint | None:
    """The joint that carries the face, unless that is a whole body."""
    owner = object_named(rig.head.object)
    size = max(owner.dimensions) / geometry.length(frame[:3, 0])
    return rig.head if rig.head.bone or (not owner.pose and 0 < size < _TALLEST_HEAD) else None


def _link(joint: Joint, frame: Array, share: float) -> Link:
    in_head = np.linalg.pinv(frame) @ _matrix(joint)
    parent = next(iter(ancestors(joint)), None)
    reach_rad, bounds_rad = np.outer((-share, share), MOST_HEAD_RAD), _bounds_rad(joint)
    if bounds_rad is not None:
        axes = geometry.orthonormal(in_head[:3, :3])
        own = np.abs(axes).argmax(axis=1)  # its axis that is nearest to each of the head's
        signs = np.sign(axes[range(3), own] * np.linalg.det(axes))
        allowed_rad = np.sort(bounds_rad[:, own] * signs, axis=0)
        reach_rad = np.sort(allowed_rad.clip(*reach_rad), axis=0)
        reach_rad = np.stack([np.minimum(reach_rad[0], 0), np.maximum(reach_rad[1], 0)])
    if joint.bone and parent:
        rest = _rest_in(joint, parent)
    else:
        rest = np.array(resolve(joint).matrix_parent_inverse)[:3, :3]
    is_head = share == 1
    off_centre = is_head and not joint.bone and geometry.length(in_head[:3, 3]) > _FURTHEST_PIVOT
    shoulders = () if is_head else _shoulders(joint)
    return Link(joint, parent, rest, reach_rad, bounds_rad, shoulders, bool(off_centre))


def _bounds_rad(joint: Joint) -> Array | None:
    """Those of its Limit Rotation constraints, which the layer comes after."""
    bounds_rad = np.outer((-np.pi, np.pi), np.ones(3))
    limits = [
        each
        for each in constraints_of(resolve(joint))
        if each.type == "LIMIT_ROTATION" and each.owner_space == "LOCAL" and each.influence > 0.5
    ]
    for limit in limits:
        for index, axis in enumerate("xyz"):
            if getattr(limit, f"use_limit_{axis}"):
                ends_rad = getattr(limit, f"min_{axis}"), getattr(limit, f"max_{axis}")
                bounds_rad[:, index] = bounds_rad[:, index].clip(*ends_rad)
    return bounds_rad if limits else None


def _shoulders(neck: Joint) -> tuple[Joint, ...]:
    children = [each.name for each in resolve(neck).children if names.is_shoulder(each.name)]
    return tuple(Joint(neck.object, name) if neck.bone else Joint(name) for name in children)


def _is_joined(bone: Joint) -> bool:
    return bool(resolve(bone).bone.use_connect)


def _handles(head: Joint) -> tuple[Joint, ...]:
    """The targets and poles of the IK chains that the head is in."""
    if not head.bone:
        return ()
    bone, handles = resolve(head), []
    for tip in (bone, *bone.children_recursive):
        for solver in (each for each in constraints_of(tip) if each.type == "IK"):
            chain = [tip, *tip.parent_recursive][not solver.use_tail :]
            if solver.influence and bone in chain[: solver.chain_count or None]:
                handles += aims_of(solver)
    return tuple(dict.fromkeys(handles))


def _aims(rig: Rig) -> tuple[Joint, ...]:
    body = set(upstream([rig.head]))
    eyes = upstream([eye.joint for eye in rig.eyes if eye.joint])
    own = [joint for joint in eyes if joint not in body and _exists(joint)]
    trackers = [
        constraint
        for joint in own
        if names.is_eye(str(joint)) or joint in [eye.joint for eye in rig.eyes]
        for constraint in constraints_of(resolve(joint))
        if constraint.type in (*TRACKING, "IK") and constraint.influence > 0.5
    ]
    aims = (aim for tracker in trackers for aim in aims_of(tracker)[:1])
    return tuple(aim for aim in dict.fromkeys(aims) if aim in eyes and _exists(aim))


def _exists(joint: Joint) -> bool:
    """A constraint may name a vertex group, or a bone that is gone."""
    pose = object_named(joint.object).pose
    return not joint.bone or bool(pose and joint.bone in pose.bones)


def _matrix(joint: Joint) -> Array:
    return np.array(world_matrix(object_named(joint.object), joint.bone))


def _rest_in(bone: Joint, other: Joint) -> Array:
    """A bone's axes at rest, in those of another bone or of their armature."""
    own = np.array(resolve(bone).bone.matrix_local)[:3, :3]
    return np.array(resolve(other).bone.matrix_local)[:3, :3].T @ own if other.bone else own
