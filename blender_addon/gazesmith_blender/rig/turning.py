"""From the head's turn to what each joint must add, and to where the eyes must then look.

Nothing here needs Blender. Frames are the head's as the animator has it, with the eyes 1 apart.
"""

import numpy as np

from ..protocol.performance import Array, Take
from . import geometry
from .geometry import length, orthonormal, transposed
from .model import Joint, Link, Neck, Offsets, Rig, Samples

PIVOT = np.array([0.0, -1.3, -0.7])  # the top of a person's spine
_NECK_SHARE = 0.4  # of the turn
_NEAREST = 3.0  # the eyes converge no nearer
_RIDES = 0.5  # a target that moves by this part of what the head would give it rides on the head
_ON_AIM_DEG = (20.0, 35.0)  # the eyes are on their target, or have been sent elsewhere


def head_frames(rig: Rig, samples: Samples) -> Array:
    """The head's frame in the world: (N, 4, 4)."""
    return samples.tracks[rig.head] @ rig.head_matrix


def keyed_deg(rig: Rig, neck: Neck, samples: Samples) -> Array | None:
    """The animator's own yaw and pitch of the head on the chest: (N, 2)."""
    if neck.chest is None:
        return None
    on_chest = np.linalg.pinv(samples.tracks[neck.chest]) @ head_frames(rig, samples)
    axes = orthonormal(on_chest[:, :3, :3])
    rest = axes[0] if neck.rest is None else neck.rest
    return geometry.direction_deg((rest.T @ axes)[..., 1])


def neck_offsets(
    rig: Rig, neck: Neck, samples: Samples, frames: Array, turns: Array, carries: float
) -> Offsets:
    """What the joints add for the head to make these turns (M, 3, 3) at these frames.

    `carries` is the part of the neck's turn that reaches the head: on Rigify it may be none.
    """
    into_head = np.linalg.pinv(head_frames(rig, samples))

    def placed(joint: Joint | None) -> Array:
        world = samples.tracks[joint] if joint else np.eye(4)
        return geometry.resampled(into_head @ world, samples.frames, frames)

    moves: dict[Joint, Array] = {}  # (M, 4, 4): in each joint's own axes
    shifted = [*neck.carried]
    *necks, head = neck.links
    whole = geometry.rotation_vector(geometry.quaternion(turns))
    bend = np.clip(_NECK_SHARE * whole, whole - head.reach_rad[1], whole - head.reach_rad[0])
    motion = np.tile(np.eye(4), (len(frames), 1, 1))  # of the chain so far
    for index, link in enumerate(neck.links):
        if link is head:
            bent = geometry.rotation_vector(geometry.quaternion(motion[:, :3, :3]))
            turn = transposed(geometry.rotation(carries * bent)) @ turns
        else:
            later = sum((each.reach_rad for each in necks[index + 1 :]), np.zeros((2, 3)))
            own = np.clip(bend / (len(necks) - index), bend - later[1], bend - later[0])
            own = own.clip(*link.reach_rad)
            turn, bend = geometry.rotation(own), bend - own
        matrices = placed(link.joint)
        turn = _bounded(link, turn, matrices, placed(link.parent))
        step = geometry.about(PIVOT if link.off_centre else matrices[:, :3, 3], turn)
        moves[link.joint], motion = geometry.in_own_axes(matrices, step), motion @ step
        shifted += [link.joint] * link.off_centre
        for shoulder in link.shoulders:
            moves[shoulder] = geometry.in_own_axes(placed(shoulder), np.linalg.inv(motion))
    moves |= {handle: geometry.in_own_axes(placed(handle), motion) for handle in neck.handles}

    wxyz = {j: geometry.continuous(geometry.quaternion(m[:, :3, :3])) for j, m in moves.items()}
    return Offsets(wxyz, {joint: moves[joint][:, :3, 3] for joint in shifted}, moved=("head",))


def reaimed_deg(
    rig: Rig,
    neck: Neck,
    samples: tuple[Samples, Samples],
    frames: Array,
    take: Take,
    turns: tuple[Array, Array],
) -> Array:
    """A take's eyes (M, 2, 3) in the head as the rig really turned it.

    `samples` are from before that turn and after it, and `turns` are the take's and the layer's.
    The head swings the eyes a hand's width aside, which at arm's length is several degrees.
    """
    (before, after), (planned, asked) = samples, turns

    def at_keys(series: Array) -> Array:
        return geometry.resampled(series, before.frames, frames)

    motions = np.linalg.pinv(head_frames(rig, before)) @ head_frames(rig, after)
    # Only what the rig missed is interpolated, since the turn itself curves between frames.
    missed = transposed(geometry.resampled(asked, frames, before.frames)) @ motions[:, :3, :3]
    shown = asked @ orthonormal(at_keys(missed))
    centres = np.array([eye.centre for eye in rig.eyes])
    swung = at_keys(centres @ transposed(motions[:, :3, :3]) + motions[:, None, :3, 3] - centres)

    sights = geometry.fick_rotation(take.eyes_deg)[..., 1] @ transposed(planned)
    nearness = take.nearness
    assert nearness is not None
    if (tracked := _tracked_nearness(rig, neck, before, after, motions)) is not None:
        keyed = at_keys(geometry.fick_rotation(before.eyes_deg)[..., 1])
        away_deg = np.degrees(length(sights - keyed).mean(axis=1))
        on_aim = np.interp(away_deg, _ON_AIM_DEG, (1, 0))
        nearness = nearness + on_aim * (at_keys(tracked) - nearness)
    nearness = nearness[:, None] / (1 - nearness[:, None] * (sights * centres).sum(axis=2))
    gaze_deg = geometry.direction_deg((sights - nearness[..., None] * swung) @ shown)

    # Both eyes stop when the first one does, though no sooner than the take had them.
    low_deg = np.minimum(rig.limits_deg[::2], take.eyes_deg[..., :2].min(axis=1))
    high_deg = np.maximum(rig.limits_deg[1::2], take.eyes_deg[..., :2].max(axis=1))
    over_deg = np.maximum(gaze_deg.max(axis=1) - high_deg, 0)
    over_deg += np.minimum(gaze_deg.min(axis=1) - low_deg, 0)
    return np.dstack([gaze_deg - over_deg[:, None], take.eyes_deg[..., 2]])


def _tracked_nearness(
    rig: Rig, neck: Neck, before: Samples, after: Samples, motions: Array
) -> Array | None:
    """One over the distance of what the eyes track. A control on the head is only a direction."""
    if not neck.aims:
        return None
    into_head = np.linalg.pinv(head_frames(rig, before))
    was, now = (
        into_head @ np.mean([each.tracks[aim][..., 3:] for aim in neck.aims], axis=0)
        for each in (before, after)
    )
    moved, carried = (length((place - was)[:, :3, 0]).sum() for place in (now, motions @ was))
    if moved > _RIDES * carried:
        return None
    return 1 / np.maximum(length(was[:, :3, 0]), _NEAREST)


def _bounded(link: Link, turns: Array, own: Array, parent: Array) -> Array:
    """As much of each turn as leaves a joint in its limits, or no further out than it was keyed."""
    if link.bounds_rad is None:
        return turns
    axes = orthonormal(own[:, :3, :3])
    unposed = orthonormal(parent[:, :3, :3] @ link.rest)
    keyed_rad = geometry.euler_angles(transposed(unposed) @ axes)
    low_rad, high_rad = link.bounds_rad
    angles_rad = geometry.euler_angles(transposed(unposed) @ turns @ axes)
    angles_rad = angles_rad.clip(np.minimum(low_rad, keyed_rad), np.maximum(high_rad, keyed_rad))
    return unposed @ geometry.euler_rotation(angles_rad) @ transposed(axes)
