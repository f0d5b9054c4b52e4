"""What a minute of video shows of a person, and that a performance then shows it too."""

import json
from dataclasses import replace

import numpy as np
import pytest

from gazesmith import GazesmithError, GazeTrack, blend_profiles, enrich, fit_profile
from gazesmith.gaze.signals import FACE_VIDEO
from gazesmith.motion.body.lids import blink_curve
from gazesmith.motion.chance import Chance
from gazesmith.motion.intent import Intent
from gazesmith.motion.plan.blinks import own_blinks, plan_blinks
from gazesmith.motion.plan.saccades import plan_saccades
from gazesmith.motion.plan.style import load_style
from gazesmith.motion.profile.at_ease import AtEase, measure_at_ease
from gazesmith.motion.profile.habits import TYPICAL
from gazesmith.motion.profile.store import load_persona, parse_profile, profile_to_json
from support.curves import still

NATURAL = load_style("natural")
QUICK = {"blinks_per_min": 10, "close_s": 0.06, "open_s": 0.13, "partial": 0.0}
HEAVY = {"blinks_per_min": 32, "close_s": 0.14, "open_s": 0.35, "partial": 0.6}


def filmed(seen, fps, noise_deg=0.3):
    """A minute of someone who blinks so and holds one look, with the noise of landmarks."""
    time_s, noise = np.arange(int(60 * fps)) / fps, np.random.default_rng(0)
    intent = Intent(time_s, np.zeros((len(time_s), 2)))
    blinks = plan_blinks(intent, NATURAL, TYPICAL, Chance(0), [], seen)
    closure = blink_curve(blinks, own_blinks(NATURAL.blinks, AtEase(**seen)), time_s)
    columns = {"blink": np.clip(closure + noise.normal(0, 0.04, len(time_s)), 0, 1)}
    gaze_deg = noise.normal(0, noise_deg, (len(time_s), 2))
    return GazeTrack(time_s, gaze_deg, columns=columns, source=FACE_VIDEO)


def assert_blinks_like(measured, seen):
    assert measured["partial"] == pytest.approx(seen["partial"], abs=0.15)
    for name in ("blinks_per_min", "close_s", "open_s"):
        assert measured[name] == pytest.approx(seen[name], rel=0.2)


def test_at_ease_is_what_the_natural_style_plays():
    blinks = NATURAL.blinks
    figures = blinks.per_minute, blinks.close_s, blinks.open_s, blinks.partial
    assert AtEase() == AtEase(*figures, NATURAL.darts.per_minute)


@pytest.mark.parametrize(("seen", "fps"), [(QUICK, 24000 / 1001), (HEAVY, 30)])
def test_a_blinks_shape_is_found_between_the_frames(seen, fps):
    assert_blinks_like(measure_at_ease([filmed(seen, fps)]), seen)


def test_flickering_shut_lids_and_flags_are_no_blinks_to_learn_from():
    track = filmed(QUICK, 120)
    flicker = np.random.default_rng(1).uniform(0.7, 1, len(track.time_s))
    asleep = np.where(track.time_s % 5 > 3, flicker, 0)
    track = replace(track, source="a tracker")
    for closure in (asleep, track.columns["blink"].round()):
        assert "close_s" not in measure_at_ease([replace(track, columns={"blink": closure})])


def darting(per_min, noise_deg=0.2):
    """A minute of the natural style's darts, in a head that sways."""
    track = filmed(QUICK, 24, noise_deg)
    intent = Intent(track.time_s, 0 * track.gaze_deg)
    plan = plan_saccades(intent, NATURAL, TYPICAL, Chance(2), {"darts_per_min": per_min})
    places_deg = np.cumsum([(0, 0), *plan.saccade_step_deg], axis=0)
    gaze_deg = track.gaze_deg + places_deg[np.searchsorted(plan.saccade_time_s, track.time_s)]
    yaw_deg = 4 * np.sin(3 * track.time_s)
    gaze_deg[:, 0] -= yaw_deg
    return replace(track, gaze_deg=gaze_deg, columns=track.columns | {"head_yaw_deg": yaw_deg})


@pytest.mark.parametrize("per_min", [5, 42, 90])
def test_darts_are_counted_as_they_are_played_and_the_heads_sway_is_none(per_min):
    measured = measure_at_ease([darting(per_min)])["darts_per_min"]
    assert measured == pytest.approx(per_min, rel=0.3, abs=3)


def test_darts_that_noise_hides_are_not_learnt():
    assert "darts_per_min" not in measure_at_ease([darting(42, noise_deg=1.5)])


@pytest.mark.slow
@pytest.mark.parametrize(("seen", "fps"), [(QUICK, 24000 / 1001), (HEAVY, 60)])
def test_a_videos_profile_is_performed_and_holds_none_of_its_noise(seen, fps):
    text = profile_to_json(fit_profile(filmed(seen, fps, noise_deg=0.04)))
    profile = parse_profile(text, "actor.json")
    assert json.loads(text)["version"] == 2
    assert {"identity", "drift_deg_s", "speed_ratio"}.isdisjoint(profile.learnt)
    assert not len(profile.velocity_deg_s)
    assert "need an eye tracker" in profile.description
    assert "lacks the head's share" in profile.description

    made = enrich(still(60), profile=profile, style="natural", rate_hz=30)
    refilmed = GazeTrack(made.time_s, made.gaze_deg, columns=made.columns, source=FACE_VIDEO)
    assert_blinks_like(measure_at_ease([refilmed]), seen)


def test_the_figures_are_checked_blended_and_absent_from_other_profiles():
    steady = load_persona("steady")
    heavy = replace(steady, at_ease={"open_s": 0.4})
    assert "at_ease" not in profile_to_json(steady)
    assert blend_profiles([steady, heavy]).at_ease == {"open_s": pytest.approx(0.3, abs=0.01)}
    for at_ease in ({"open_s": 0.0}, {"open_s": float("nan")}, {"unknown": 1}, [1]):
        document = json.loads(profile_to_json(heavy)) | {"at_ease": at_ease}
        with pytest.raises(GazesmithError, match="damaged"):
            parse_profile(json.dumps(document), "actor.json")
