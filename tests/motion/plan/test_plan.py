"""What is planned, before the network has a say."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from gazesmith.motion.body.lids import blink_curve
from gazesmith.motion.chance import Chance
from gazesmith.motion.intent import Intent
from gazesmith.motion.plan.blinks import plan_blinks
from gazesmith.motion.plan.saccades import plan_saccades
from gazesmith.motion.plan.style import shipped_style, style_names
from gazesmith.motion.profile.habits import TYPICAL
from gazesmith_blender.protocol.performance import Event
from support.curves import keyed, still

LIMITS_DEG = (-30.0, 30.0, -20.0, 20.0)


def plan_of(track, style, seed=0, **options):
    intent = Intent(track.time_s, track.gaze_deg, limits_deg=LIMITS_DEG, **options)
    return plan_saccades(intent, shipped_style(style), TYPICAL, Chance(seed))


def planned_deg(plan, at_s):
    totals_deg = np.cumsum([(0, 0), *plan.saccade_step_deg], axis=0)
    smooth_deg = plan.smooth_deg[np.searchsorted(plan.time_s, at_s)]
    return smooth_deg + totals_deg[np.searchsorted(plan.saccade_time_s, at_s)]


def swaying(track, reach_deg):
    yaw_deg = reach_deg * np.sin(track.time_s)
    return Rotation.from_rotvec(np.outer(yaw_deg, (0, 0, 1)), degrees=True)


def test_a_breathing_head_does_not_interrupt_idle_looks():
    track = still(30)
    calm, breathing = (
        plan_of(track, "natural", idle=True, head=swaying(track, reach_deg)) for reach_deg in (0, 1)
    )
    apart_deg = planned_deg(calm, track.time_s) - planned_deg(breathing, track.time_s)
    assert np.percentile(np.abs(apart_deg).max(axis=1), 90) < 1


@pytest.mark.parametrize("seed", range(12))
def test_a_long_dart_does_not_carry_an_edit_past_a_second(seed):
    """The edit takes the eyes to their limit, where a dart that sets out is turned back."""
    tracks = [
        keyed([(0, 0, 0), (2, 0, 0), (2.1, 9, y), (5, 9, y), (5.1, 0, 0), (9, 0, 0)])
        for y in (0, 20)
    ]
    far_s = np.arange(6.1, 9, 0.01)
    before, after = (planned_deg(plan_of(track, "thinking", seed), far_s) for track in tracks)
    np.testing.assert_allclose(after, before, atol=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_darts_stop_soon_after_their_amount_does(seed):
    track = still(6)
    plan = plan_of(track, "thinking", seed, dials={"darts": 1.0 * (track.time_s < 3)})
    assert np.abs(planned_deg(plan, track.time_s[4 * 24 :])).max() < 0.5


def darts_of(plan):
    return sorted((e for e in plan.events if e.kind == "dart"), key=lambda event: event.time_s)


@pytest.mark.slow
@settings(max_examples=150)
# Moved to the nearest frame, this seed's first blink would start before the shot does.
@example(style="stylized", seed=1064820, first_s=-1, idle=False, amount=1.0, often=1.0)
@given(
    style=st.sampled_from(style_names()),
    seed=st.integers(0, 2**31 - 1),
    first_s=st.integers(-100, 1000),
    idle=st.booleans(),
    amount=st.sampled_from([0.5, 1.0, 2.5, 4.0]),
    often=st.sampled_from([0.3, 1.0, 3.0]),
)
def test_a_shot_opens_and_closes_at_rest_and_events_keep_apart(
    style, seed, first_s, idle, amount, often
):
    track = keyed([(0, 0, 0), (2, 0, 0), (2.1, 20, 0), (5, 20, 0)])
    time_s, style = first_s + track.time_s, shipped_style(style)
    dials = {name: np.full(len(time_s), amount) for name in ("darts", "blinks", "micro")}
    added = tuple(Event(kind, kind, first_s + 3.5) for kind in ("dart", "blink"))
    intent = Intent(time_s, track.gaze_deg, idle=idle, fps=24, dials=dials, added=added)
    habits = replace(TYPICAL, dart_rate_per_min=often * TYPICAL.dart_rate_per_min)
    plan = plan_saccades(intent, style, habits, Chance(seed))
    ends = [0, 1, 2, -3, -2, -1]
    assert np.abs(planned_deg(plan, time_s[ends]) - track.gaze_deg[ends]).max() < 1
    shown_s = [dart.time_s for dart in darts_of(plan) if dart.time_s <= time_s[-1]]
    assert np.diff([time_s[0], *shown_s, time_s[-1]]).min() > 0.179
    small = [(e.x_deg, e.y_deg) for e in plan.events if e.kind == "microsaccade"]
    assert all(np.hypot(*step_deg) <= 1 for step_deg in small)

    blinks = plan_blinks(intent, style, habits, Chance(seed), plan.events)
    assert (blink_curve(blinks, style.blinks, time_s[[0, -1]]) == 0).all()
    assert np.diff(sorted(blink.time_s for blink in blinks)).min(initial=1) > 0.45


@pytest.mark.slow
@pytest.mark.parametrize("idle", [False, True])
def test_the_amount_is_how_many_darts_there_are_and_not_how_large(idle):
    track = still(240)
    plans = {
        amount: plan_of(track, "natural", idle=idle, dials={"darts": amount + 0 * track.time_s})
        for amount in (0.5, 1, 2.5, 4)
    }
    ids = {amount: {dart.id for dart in darts_of(plan)} for amount, plan in plans.items()}
    assert len(ids[0.5]) == pytest.approx(len(ids[1]) / 2, rel=0.25)
    assert len(ids[4]) > len(ids[2.5]) > 1.9 * len(ids[1])
    assert len(ids[1] - ids[2.5]) < 0.1 * len(ids[1])
    sizes_deg = {
        amount: np.percentile([np.hypot(d.x_deg, d.y_deg) for d in darts_of(plan)], (50, 100))
        for amount, plan in plans.items()
    }
    for amount in plans:
        assert sizes_deg[amount] == pytest.approx(sizes_deg[1], rel=0.2)


@pytest.mark.parametrize("style", ["natural", "thinking", "nervous"])
def test_a_longer_shot_with_the_same_cuts_has_the_same_darts(style):
    short, long = still(4), still(8)
    long = replace(long, time_s=long.time_s - 2)
    for seed in range(8):
        before, after = (
            planned_deg(plan_of(track, style, seed, idle=True, cuts_s=(0, 4)), short.time_s)
            for track in (short, long)
        )
        np.testing.assert_allclose(after, before, atol=1e-6)
