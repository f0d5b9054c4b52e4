"""Making a clip's end meet its start. Needs no Blender.

The action is performed many times over, and one turn is cut out where the take most nearly repeats.
From the cut, the loop goes on as the take did a turn later, and then changes over: the eyes in a
saccade, the head and the pupils gently. So the loop is as smooth at its ends as anywhere else.
"""

from dataclasses import replace

import numpy as np

from ...protocol.performance import HEAD_CHANNELS, Array, Ban, Shot, Take
from ...rig import geometry
from ...rig.geometry import Indices, length, transposed

_CHOICE_S = 16.0  # how much of a take there is to cut from
_CALM_S = 0.25  # no blink comes this near to the ends or to the cut
_LOOK_BACK_S = 0.4  # before the end, eyes that were keyed elsewhere return to where they started
_RETURN_S = 0.6  # and a head or a face takes this long over it
_HEAD_S = 1.0  # the head's change-over
_SAME_DEG = 0.1
_SACCADE_S, _SACCADE_S_PER_DEG = 0.021, 0.0022  # the main sequence
_SHUT = 0.02  # a lid that is further down than this is blinking
# What a cut costs, beside each degree between the two lines of sight.
_PER_HEAD_DEG, _PER_PUPIL_MM, _PER_JOLT_DEG, _PER_BLINK, _IN_BLINK = 1.5, 3.0, 4.0, 6.0, 1000.0


def closed(values: Array, fps: float) -> Array:
    """An animator's curve (N, C), eased at its end into the place and the speed of its start."""
    span = min(round(_RETURN_S * fps), (len(values) - 1) // 2)
    if span < 2:
        return np.concatenate([values[:-1], values[:1]])
    speeds = np.diff(values, axis=0)
    kink = speeds[0] - speeds[-1]
    kink *= np.abs(kink) > 1.5 * np.abs(np.diff(speeds, axis=0)).max(axis=0)  # else it is the style
    along = np.clip(np.arange(1 - len(values), 1) / span + 1, 0, 1)[:, None]
    return values + (values[0] - values[-1]) * _eased(along) + kink * span * along**2 * (along - 1)


def repeated(shot: Shot) -> Shot:
    """The shot many times over. Its last frame is taken to be its first again."""
    period = len(shot.time_s) - 1
    turns = 2 + int(np.ceil(_CHOICE_S * shot.fps / period))
    turn, frame = np.divmod(np.arange(turns * period + 1), period)
    time_s = shot.time_s[0] + np.arange(len(frame)) / shot.fps

    def again(values: Array | None) -> Array | None:
        return None if values is None else values[frame]

    assert shot.head_wxyz is not None
    head = geometry.rotation(geometry.rotation_vector(shot.head_wxyz))
    gained = geometry.rotation_vector(geometry.quaternion(head[-1:] @ head[0].T))  # as on a bend
    head = geometry.rotation(turn[:, None] * gained) @ head[frame]
    ends_s = time_s[::period] if period / shot.fps > 4 * _CALM_S else None
    bans = [(time_s[0], time_s[-1])] if ends_s is None else [(at, at) for at in ends_s.tolist()]
    return replace(
        shot,
        time_s=time_s,
        key_time_s=time_s,
        eyes_deg=_looking_back(shot.eyes_deg, shot.fps)[frame],
        head_wxyz=geometry.continuous(geometry.quaternion(head)),
        distance_m=again(shot.distance_m),
        neck_deg=again(shot.neck_deg),
        brightness=again(shot.brightness),
        arousal=again(shot.arousal),
        amounts={name: values[frame] for name, values in shot.amounts.items()},
        bans=tuple(Ban("blink", start - _CALM_S, end + _CALM_S) for start, end in bans),
        cuts_s=None,
    )


def _looking_back(eyes_deg: Array, fps: float) -> Array:
    if np.abs(eyes_deg[-1] - eyes_deg[0]).max() < _SAME_DEG:
        return eyes_deg
    back = len(eyes_deg) - 1 - min(round(_LOOK_BACK_S * fps), len(eyes_deg) // 3)
    return np.where(np.arange(len(eyes_deg))[:, None, None] < back, eyes_deg, eyes_deg[0])


def looped(take: Take, period: int, fps: float) -> Take:
    """One turn of the take of a `repeated` shot, with its first frame again at the end."""
    head_deg = np.zeros((len(take.time_s), 3))
    if take.nearness is not None:
        head_deg = np.column_stack([take.channels[name] for name in HEAD_CHANNELS])
    head = geometry.fick_rotation(head_deg)[:, None]
    sight_deg = geometry.fick_angles(head @ geometry.fick_rotation(take.eyes_deg))
    line_deg = sight_deg[..., :2].mean(axis=1)
    cut = _best_cut(take, line_deg, head_deg, period, fps)
    since = (np.arange(period + 1) - cut) % period

    def spliced(values: Array, over_s: float) -> Array:
        along = _eased(np.minimum(since / np.clip(over_s * fps, 1, period), 1))
        later, earlier = values[cut + since + period], values[cut + since]
        return later + (earlier - later) * along.reshape(-1, *[1] * (values.ndim - 1))

    step_deg = float(length(line_deg[cut] - line_deg[cut + period]))
    saccade_s = _SACCADE_S + _SACCADE_S_PER_DEG * step_deg
    head = geometry.fick_rotation(spliced(head_deg, _HEAD_S))[:, None]
    eyes = transposed(head) @ geometry.fick_rotation(spliced(sight_deg, saccade_s))
    return replace(
        take,
        time_s=take.time_s[: period + 1],
        eyes_deg=geometry.fick_angles(eyes),
        blink=spliced(take.blink, saccade_s),
        lids_deg=spliced(take.lids_deg, 2 * saccade_s),
        pupil_mm=spliced(take.pupil_mm, np.inf),
        channels={name: spliced(values, _HEAD_S) for name, values in take.channels.items()},
        nearness=None if take.nearness is None else spliced(take.nearness, saccade_s),
        events=(),
    )


def _best_cut(take: Take, line_deg: Array, head_deg: Array, period: int, fps: float) -> int:
    """Where the take is most as it is a turn later, with calm ends and a fair share of blinks."""
    cuts = np.arange(1, len(take.time_s) - 2 * period)
    ends = (cuts // period + 1) * period

    def gap(values: Array) -> Array:
        return length((values[cuts] - values[cuts + period]).reshape(len(cuts), -1))

    def near(values: Array, at: Indices, reach_s: float) -> Array:
        steps = np.arange(-(reach := max(round(reach_s * fps), 1)), reach + 1)
        return values.take(at[:, None] + steps, mode="clip").max(axis=1)

    jolts_deg = length(np.diff(line_deg, 2, axis=0, prepend=line_deg[:1], append=line_deg[-1:]))
    blinks = np.cumsum(np.diff(take.blink > 0.5, prepend=False) & (take.blink > 0.5))
    fair = blinks[-1] * period / len(blinks)
    fair = max(round(fair), int(fair > 0.4))  # one in every turn of a walk would be a tic
    cost = gap(line_deg) + _PER_HEAD_DEG * gap(head_deg) + _PER_PUPIL_MM * gap(take.pupil_mm)
    cost += _PER_BLINK * np.abs(blinks[cuts + period] - blinks[cuts] - fair)
    cost += _PER_JOLT_DEG * near(jolts_deg, ends, 0)
    for at in (cuts, cuts + period, ends):
        cost += _IN_BLINK * (near(take.blink, at, _CALM_S / 2) > _SHUT)
        cost += near(jolts_deg, at, _CALM_S / 2)
    to_end = np.minimum(cuts % period, -cuts % period)
    cost += _IN_BLINK * (to_end < min(_CALM_S * fps, period // 3))
    return int(cuts[cost.argmin()])


def _eased(along: Array) -> Array:
    return along**2 * (3 - 2 * along)
