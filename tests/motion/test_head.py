"""The head takes its share of each look, and the line of sight is none the worse."""

import json
from dataclasses import replace

import numpy as np
import pytest

from gazesmith import GazeTrack, enrich
from gazesmith.core.errors import GazesmithError
from gazesmith.gaze.angles import head_rotation, to_angles, to_vector
from gazesmith.gaze.signals import HEAD
from gazesmith.motion.body.gestures import poses_deg
from gazesmith.motion.body.head import turn_head
from gazesmith.motion.body.neck import Neck, follow_deg
from gazesmith.motion.chance import Chance
from gazesmith.motion.intent import Intent
from gazesmith.motion.plan.saccades import plan_saccades
from gazesmith.motion.plan.style import shipped_style
from gazesmith.motion.profile.head import measure_head_share
from gazesmith.motion.profile.store import load_persona, parse_profile, profile_to_json
from gazesmith_blender.protocol.performance import Event, Range

TIME_S = np.arange(0, 10, 1 / 24)
STEADY = load_persona("steady")


def looks(*stops, time_s=TIME_S):
    """From ahead to each (time, x, y) in turn."""
    gaze_deg = np.zeros((len(time_s), 2))
    for at_s, *place_deg in stops:
        gaze_deg[time_s > at_s] = place_deg
    return gaze_deg


def head_for(gaze_deg, amount=1.0, seed=0, profile=STEADY, **direction):
    """Yaw, pitch and roll as a function of time, with no network run."""
    dials = {"head": amount * np.ones(len(TIME_S))}
    intent = Intent(TIME_S, gaze_deg, dials=dials, limits_deg=(-45, 45, -40, 30), **direction)
    plan = plan_saccades(intent, shipped_style("faithful"), profile.habits, Chance(seed))
    channels = turn_head(intent, plan, profile, Chance(seed)).channels
    return lambda at_s: np.array([np.interp(at_s, plan.time_s, channels[n]) for n in HEAD]).T


def added_by(gaze_deg, **options):
    """The head's motion without its sway."""
    moving, swaying = head_for(gaze_deg, **options), head_for(0 * gaze_deg)
    return lambda at_s: moving(at_s) - swaying(at_s)


@pytest.mark.parametrize(("size_deg", "share"), [(5, 0), (19, 0.04), (41, 0.5), (66, 0.71)])
def test_the_head_takes_a_persons_share(size_deg, share):
    yaw_deg = added_by(looks((2, size_deg, 0)))(2.5)[0]
    assert yaw_deg / size_deg == pytest.approx(share, abs=0.08)


def test_a_glance_from_far_aside_takes_the_head_along_at_once():
    yaw_deg = added_by(looks((-1, 45, 0), (3, 32, 0)))([2.9, 3.45, 5])[:, 0]
    assert (yaw_deg[1] - yaw_deg[0]) / (yaw_deg[2] - yaw_deg[0]) > 0.65


def test_the_head_stays_out_of_darts_about_a_face():
    face_deg = np.tile([(35.0, 0), (45, 0), (40, -5)], (len(TIME_S), 1, 1))
    intent = Intent(TIME_S, looks((-1, 40, 0)), dials={"head": np.ones(len(TIME_S))})
    intent = replace(intent, partner_deg=face_deg, ranges=(Range("contact", -9, blend_s=0),))
    plan = plan_saccades(intent, shipped_style("listening"), STEADY.habits, Chance(0))
    neck = Neck.of(intent, plan, STEADY.head_share)
    assert (np.abs(plan.saccade_step_deg[:, 0]) > 4).sum() > 4
    assert np.ptp(follow_deg(neck, plan, STEADY.habits, Chance(0))[:, 0]) < 0.7


@pytest.mark.parametrize("seed", range(4))
def test_a_speaker_holds_a_pose_for_the_turn_and_then_lets_it_go(seed):
    pose_deg = poses_deg([(2, 4)], Chance(seed), TIME_S)
    held_deg = pose_deg[(TIME_S > 2.4) & (TIME_S < 3.6)]
    assert np.ptp(held_deg, axis=0) == pytest.approx(0)
    assert abs(held_deg[0, 2]) >= 2
    assert pose_deg[(TIME_S < 1.7) | (TIME_S > 7.2)] == pytest.approx(0)
    assert np.abs(np.diff(pose_deg, axis=0)).max() < 1.6


def test_the_amount_and_the_persona_scale_the_share():
    def turn_deg(**options):
        return head_for(looks((2, 40, 0)), **options)(2.6)[0]

    assert turn_deg(amount=0.5) == pytest.approx(turn_deg() / 2, abs=1)
    shy, keen = (turn_deg(profile=load_persona(name)) for name in ("intent", "restless"))
    assert shy + 4 < turn_deg() < keen - 4


def test_a_turn_arcs_and_a_hold_is_never_still():
    head = added_by(looks((2, 60, 0)))
    assert head(2.15)[1] < -1 < head(4.0)[1]
    held_deg = head_for(looks())(np.arange(0, 10, 0.01)).reshape(10, 100, 3)
    assert 0.1 < np.ptp(held_deg, axis=1).max(axis=1).min() < np.abs(held_deg).max() < 3


def test_pursuit_is_shared():
    head = added_by(np.outer(6 * TIME_S, (1, 0)))
    assert 0.5 < head(8.0)[0] / 48 < 0.75
    assert np.abs(np.diff(head(np.arange(1, 9, 0.01))[:, 0])).max() < 0.08


@pytest.mark.parametrize("seed", range(5))
def test_an_edit_changes_only_the_time_around_it(seed):
    first, second, third = np.random.default_rng(seed).uniform((-70, -25), (70, 25), (3, 2))
    before, after = (
        head_for(looks((1, *first), (4, *place), (5, *third)), seed=seed)
        for place in (second, -second)
    )
    away_s = np.r_[0:3.4:0.01, 6.5:10:0.01]
    assert np.abs(before(4.6) - after(4.6)).max() > 0.1
    np.testing.assert_allclose(before(away_s), after(away_s), atol=0.01)


def test_the_head_stays_in_its_limits_and_adds_only_what_the_keys_lack():
    at_s = np.arange(0, 10, 0.01)
    stiff = head_for(looks((2, 80, 40)), head_limits_deg=(-20, 20, -5, 5))(at_s)
    assert (stiff[:, :2].max(axis=0) < (20.05, 5.05)).all()

    neck_deg = np.outer(np.interp(TIME_S, (2.1, 2.8), (0, 30)), (1, 0))
    keyed = head_rotation(np.pad(neck_deg, ((0, 0), (0, 1))))
    head = added_by(looks((2, 36, 0)) - neck_deg, head=keyed, neck_deg=neck_deg)
    assert np.abs(head(at_s)[:, 0]).max() < 1
    assert abs(head(5.0)[0]) < 0.5


def test_a_nod_dips_as_often_as_asked_and_a_beat_lands_on_time():
    nod, beat = Event("nod", "n", 2.0, 0.9, y_deg=-6, count=2), Event("beat", "b", 5.0, 0.5, 0, -3)
    at_s = np.arange(0, 10, 0.01)
    pitch_deg = head_for(looks(), amount=0, added=(nod, beat))(at_s)[:, 1]
    inner = pitch_deg[1:-1]
    dips = 1 + np.flatnonzero((inner < np.minimum(pitch_deg[:-2], pitch_deg[2:])) & (inner < -1))
    assert pitch_deg[dips] == pytest.approx([-6, -4, -3], abs=0.2)
    assert at_s[dips[-1]] == pytest.approx(5.2, abs=0.02)
    assert np.abs(pitch_deg[at_s > 6]).max() < 1e-6


@pytest.mark.slow
def test_the_line_of_sight_is_the_same_with_the_head_or_without():
    track = GazeTrack(TIME_S, looks((1, 75, 10), (3, -20, -20), (5, 30, 0), (7, -40, 0)))
    plain, turned = enrich(track, signal="eye"), enrich(track, signal="eye", head=1)
    head_deg = np.column_stack([turned.columns[name] for name in HEAD])
    sight_deg = to_angles(head_rotation(head_deg).apply(to_vector(turned.gaze_deg)))
    assert HEAD[0] not in plain.columns
    assert np.abs(turned.gaze_deg).max() <= 55
    free = np.abs(turned.gaze_deg[:, 0]) < 55
    assert free.mean() > 0.98
    np.testing.assert_allclose(sight_deg[free], plain.gaze_deg[free], atol=1e-6)
    assert turned.columns["blink"].max() > 0.5 > plain.columns["blink"].max()


@pytest.mark.slow
@pytest.mark.parametrize("share", [0.25, 0.7])
def test_the_share_is_learnt_from_a_recording(share):
    time_s = np.arange(0, 18, 1 / 24)
    stops = [(1 + 2 * at, x_deg, 0) for at, x_deg in enumerate([35, 0, -45, 0, 50, 0, -40, 0])]
    track, person = (
        GazeTrack(time_s, looks(*stops, time_s=time_s)),
        replace(STEADY, head_share=share),
    )
    assert measure_head_share([enrich(track, profile=person, head=1, rate_hz=90)]) == pytest.approx(
        share, abs=0.1
    )
    assert measure_head_share([track]) is None


def test_a_profile_keeps_its_share_and_one_without_is_typical():
    text = profile_to_json(replace(STEADY, head_share=0.31))
    assert parse_profile(text, "it").head_share == 0.31
    document = json.loads(text)
    del document["head_share"]
    assert parse_profile(json.dumps(document), "it").head_share == 0.5
    with pytest.raises(GazesmithError, match="damaged"):
        parse_profile(json.dumps(document | {"head_share": 0}), "it")


@pytest.mark.parametrize("amount", [-0.1, 1.5, float("nan")])
def test_an_amount_past_the_dial_is_refused(amount):
    with pytest.raises(GazesmithError, match="from 0 to 1"):
        enrich(GazeTrack(TIME_S, looks()), head=amount)
