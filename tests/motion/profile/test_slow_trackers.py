"""Profiles from the trackers that people own, their report, and blends."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from gazesmith import GazesmithError, GazeTrack, blend_profiles, enrich, fit_profile
from gazesmith.gaze.velocity import usable_velocity
from gazesmith.gaze.write import write_table
from gazesmith.motion.chance import Chance
from gazesmith.motion.intent import Intent
from gazesmith.motion.model.trained import load_models
from gazesmith.motion.plan.saccades import plan_saccades
from gazesmith.motion.plan.style import load_style
from gazesmith.motion.profile.fit import COUNTED
from gazesmith.motion.profile.habits import TYPICAL
from gazesmith.motion.profile.identity import condition_of
from gazesmith.motion.profile.store import LEARNABLE, load_persona, parse_profile, profile_to_json
from gazesmith.training.motion.corpus import list_recordings, session_pairs
from support.curves import GAZE_DATA, needs_recordings, run_cli, still
from support.lookers import tracked


@pytest.fixture(scope="module")
def reader():
    """The persona springy reading for 20 s, with a blink that loses the eye every 5 s."""
    made = enrich(still(20), profile="springy", style="reading")
    blinking = np.abs(made.time_s % 5 - 2.5) < 0.06
    return GazeTrack(made.time_s, np.where(blinking[:, None], np.nan, made.gaze_deg))


@pytest.fixture(scope="module")
def full(reader):
    return fit_profile(reader)


def under_other_weights(profile):
    document = json.loads(profile_to_json(profile)) | {"embedder": "old", "embedding": [0.6, 0.8]}
    return condition_of(load_models(), parse_profile(json.dumps(document), "old")).embedding


@pytest.mark.parametrize(
    ("rate_hz", "noise_deg", "learnt", "says"),
    [
        (2000, 0, 10, "at 2000 Hz. It holds identity and all habits"),
        (250, 0, 10, "identity and all habits"),
        (120, 0, 8, "drift, microsaccade rate, blinks and darts, and a part of the identity"),
        (60, 0, 8, "needs 240 Hz"),
        (60, 0.12, 5, "noise of 0.1"),
        (300, 0.5, 3, "only habits of blinks and darts"),
        (30, 0.1, 3, "only habits of blinks and darts"),
    ],
)
def test_a_profile_learns_what_its_tracker_shows(reader, full, rate_hz, noise_deg, learnt, says):
    profile = parse_profile(profile_to_json(fit_profile(tracked(reader, rate_hz, noise_deg))), "p")
    assert says in profile.description
    assert len(profile.learnt) == learnt
    for name in LEARNABLE[1:]:
        if name not in profile.learnt:
            assert getattr(profile.habits, name) == getattr(TYPICAL, name)
    assert profile.habits.blink_rate_per_min == pytest.approx(12, rel=0.05)
    if noise_deg < 0.2:
        darts = full.habits.dart_rate_per_min
        assert profile.habits.dart_rate_per_min == pytest.approx(darts, rel=0.15)
    if "speed_ratio" in profile.learnt:
        assert profile.habits.speed_ratio == pytest.approx(full.habits.speed_ratio, rel=0.15)
    if "identity" not in profile.learnt:
        assert (len(profile.velocity_deg_s), sum(profile.borrowed.values())) == pytest.approx(
            (0, 1), abs=1e-4
        )
    assert under_other_weights(profile) @ profile.embedding > 0.999


@pytest.mark.slow
@needs_recordings
@pytest.mark.parametrize("noise_deg", [0, 0.15])
def test_a_60_hz_profile_performs_as_its_owner(noise_deg):
    found = list_recordings(GAZE_DATA, "val", "gazebase")
    pairs = [(first.read(), second.read()) for first, second in session_pairs(found)]
    models, made = load_models(), []
    for at, (first, _) in enumerate(pairs):
        profile = fit_profile(tracked(first, 60, noise_deg, seconds=59))
        curve = tracked(pairs[at - 1][0], 24, seconds=16)
        made.append(models.embed(usable_velocity(enrich(curve, profile=profile))))
    owners = np.array([models.embed(usable_velocity(second)) for _, second in pairs])
    assert np.mean((made @ owners.T).argmax(axis=1) == range(len(pairs))) >= 0.5


def test_the_best_recordings_give_the_movement_and_all_give_the_blinks(reader, full):
    webcam = tracked(GazeTrack(reader.time_s, np.nan_to_num(reader.gaze_deg)), 30)
    both = fit_profile([webcam, reader])
    assert "1000 Hz in 1 of 2 recordings" in both.description
    np.testing.assert_allclose(both.embedding, full.embedding)
    assert both.habits.blink_rate_per_min == pytest.approx(6, rel=0.05)


def test_a_profiles_dart_rate_scales_the_styles():
    def darts(habits):
        intent = Intent(np.array([0.0, 120.0]), np.zeros((2, 2)))
        plan = plan_saccades(intent, load_style("natural"), habits, Chance(0))
        return sum(event.kind == "dart" for event in plan.events)

    calm = replace(TYPICAL, dart_rate_per_min=TYPICAL.dart_rate_per_min / 2)
    assert darts(calm) / darts(TYPICAL) == pytest.approx(0.5**0.5, abs=0.1)
    assert load_persona("steady").habits.dart_rate_per_min == TYPICAL.dart_rate_per_min


def test_a_blend_lies_between_and_outlives_the_weights(full):
    languid = load_persona("languid")
    likeness = []
    for share in (0.25, 0.75):
        blend = blend_profiles([full, "languid"], [share, 1 - share])
        wanted = share * full.habits.speed_ratio + (1 - share) * languid.habits.speed_ratio
        assert blend.habits.speed_ratio == pytest.approx(wanted)
        assert under_other_weights(blend) @ blend.embedding > 0.97
        likeness.append(blend.embedding @ full.embedding - blend.embedding @ languid.embedding)
    assert likeness[0] < 0 < likeness[1]
    for weights in ([1], [0, 0], [-1, 2], [np.nan, 1]):
        with pytest.raises(GazesmithError, match="one weight for each"):
            blend_profiles([full, languid], weights)


@pytest.mark.slow
def test_the_command_says_what_it_learnt_draws_it_and_blends(reader, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_table(tracked(reader, 30), tmp_path / "webcam.csv")
    status, told = run_cli(
        monkeypatch, capsys, "profile", "webcam.csv", "-o", "a.json", "--report", "a.png"
    )
    assert (status, "only habits of blinks and darts" in told) == (0, True)
    assert json.loads((tmp_path / "a.json").read_text())["learnt"] == list(COUNTED)
    picture = np.array(Image.open("a.png").convert("RGB")).astype(int)
    marked = picture[..., 0] - picture[..., 2] > 100
    left, right = np.array_split(marked, 2, axis=1)
    assert (left.any(), right.any()) == (False, True)  # it has habits, and no main sequence

    blending = "profile", "a.json", "brisk", "-o", "b.json", "--blend"
    assert "70%, 30%" in run_cli(monkeypatch, capsys, *blending, "7:3")[1]
    assert "70:30" in run_cli(monkeypatch, capsys, *blending, "most")[1]
