"""Cutting a loop from a take, and closing an animator's curve, on made-up motion."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from gazesmith_blender.export.clips.loop import closed, looped, repeated
from gazesmith_blender.protocol.performance import HEAD_CHANNELS, Shot, Take
from gazesmith_blender.rig.geometry import fick_angles, fick_rotation, transposed

FPS, DRIFT_DEG = 30.0, 0.02


def wandering_take(shot, rng):
    """Fixations that drift, far apart, under a head that sways, with blinks where they may be."""
    time_s, count = shot.time_s, len(shot.time_s)
    sight_deg = rng.uniform(-12, 12, (count, 2))[np.arange(count) // 25]
    sight_deg += rng.uniform(-DRIFT_DEG, DRIFT_DEG, (count, 2)).cumsum(axis=0)
    head_deg = 3 * np.sin(time_s[:, None] * rng.uniform(0.3, 1.5, 3))
    sight = fick_rotation(np.pad(sight_deg, ((0, 0), (0, 1))))
    eyes_deg = fick_angles(transposed(fick_rotation(head_deg)) @ sight)[:, None].repeat(2, axis=1)
    blink = np.zeros(count)
    for at_s in time_s[20:-20:83]:
        if not any(ban.start_s <= at_s <= ban.end_s for ban in shot.bans):
            blink += np.interp(time_s - at_s, (-2 / FPS, 0, 4 / FPS), (0, 1, 0))
    channels = dict(zip(HEAD_CHANNELS, head_deg.T, strict=True))
    lids_deg, pupil_mm = eyes_deg[:, 0, 1:2] * (1, 0.3), 4 + 0.3 * np.sin(0.7 * time_s)
    return Take(time_s, eyes_deg, blink, lids_deg, pupil_mm, (), {}, None, channels, 0 * time_s)


@settings(max_examples=15, derandomize=True, deadline=None)
@given(period=st.integers(20, 300), seed=st.integers(0, 1000))
def test_a_loop_holds_or_jumps_and_never_slides(period, seed):
    time_s = np.arange(period + 1) / FPS
    still = np.tile([1.0, 0, 0, 0], (period + 1, 1))
    shot = repeated(Shot(time_s, np.zeros((period + 1, 2, 2)), time_s, FPS, still))
    take = looped(wandering_take(shot, np.random.default_rng(seed)), period, FPS)

    head_deg = np.column_stack([take.channels[name] for name in HEAD_CHANNELS])
    for values in (take.eyes_deg, take.lids_deg, take.pupil_mm, head_deg):
        assert np.allclose(values[0], values[-1])
    for values, most in ((head_deg, 0.1), (take.pupil_mm, 0.01)):
        steps = np.diff(values, axis=0)
        assert np.abs(steps - np.roll(steps, 1, axis=0)).max() < most
    sight_deg = fick_angles(fick_rotation(head_deg) @ fick_rotation(take.eyes_deg[:, 0]))[:, :2]
    moving = np.abs(np.diff(sight_deg, axis=0)).max(axis=1) > 2 * DRIFT_DEG
    assert np.convolve(moving, np.ones(4)).max() < 4
    assert take.blink[[0, 1, -2, -1]].max() == 0
    whole_blinks = np.isclose(take.blink, 1).sum()
    assert np.isclose(take.blink.sum(), 3 * whole_blinks)


def test_closing_leaves_a_cycle_alone_and_brings_the_rest_back():
    along = np.linspace(0, 1, 61)
    cycles = np.c_[np.sin(2 * np.pi * along), 1 - np.abs(2 * along - 1)]
    assert np.allclose(closed(cycles, FPS), cycles)

    turn = closed(along[:, None] ** 2 + along[:, None], FPS)[:, 0]
    assert np.allclose(turn[:40], (along**2 + along)[:40])
    assert np.isclose(turn[-1], turn[0])
    steps = np.diff(turn)
    assert abs(steps[-1] - steps[0]) <= np.abs(np.diff(steps)).max()
