import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from gazesmith import GazesmithError, GazeTrack, enrich, fit_profile
from gazesmith.gaze.write import write_table
from gazesmith.motion.model.signature import SHAPES_AT, measure_signature, spectra_of
from gazesmith.motion.model.trained import load_models
from gazesmith.motion.profile.identity import condition_of
from gazesmith.motion.profile.store import (
    load_persona,
    load_profile,
    parse_profile,
    persona_names,
    profile_to_json,
)
from gazesmith.training.motion.corpus import list_recordings
from support.curves import GAZE_DATA, looks, needs_recordings, run_cli, still

LEARNT_FROM_READING = pytest.mark.xfail(
    raises=AssertionError,
    strict=True,
    reason="the networks learnt from reading, and keep people less far apart on other saccades",
)


@pytest.fixture(scope="module")
def recordings():
    """Each persona reading, which is the task that the embedder knows."""
    return {name: enrich(still(16), profile=name, style="reading") for name in persona_names()}


@pytest.fixture(scope="module")
def document(recordings):
    return json.loads(profile_to_json(fit_profile(recordings["springy"])))


@pytest.fixture(scope="module")
def readers(recordings):
    return {name: fit_profile(track) for name, track in recordings.items()}


@pytest.fixture(scope="module")
def lookers():
    """Each persona following an animator's keys, in all directions."""
    curve = looks(16, reach_deg=4)
    return {name: fit_profile(enrich(curve, profile=name)) for name in persona_names()}


@pytest.mark.slow
@pytest.mark.parametrize("task", ["readers", "lookers"])
def test_personas_move_and_drift_as_they_are_described(task, request):
    habits = {name: profile.habits for name, profile in request.getfixturevalue(task).items()}
    assert habits["brisk"].speed_ratio > 1.3 * habits["languid"].speed_ratio
    assert habits["restless"].drift_deg_s > 1.5 * habits["intent"].drift_deg_s
    assert max(habits, key=lambda name: habits[name].overshoot_deg) == "springy"


@pytest.mark.slow
@pytest.mark.parametrize("task", ["readers", pytest.param("lookers", marks=LEARNT_FROM_READING)])
def test_personas_are_far_apart(task, request):
    fitted = request.getfixturevalue(task)
    assert fitted["springy"].habits.overshoot_deg > 3 * fitted["steady"].habits.overshoot_deg
    assert max(a.embedding @ b.embedding for a, b in combinations(fitted.values(), 2)) < 0.8


@pytest.mark.slow
def test_each_persona_is_known_again_and_holds_nobodys_movement(readers):
    personas = {name: load_persona(name) for name in readers}
    assert len(personas) >= 6
    for name, profile in readers.items():
        assert max(personas, key=lambda each: profile.embedding @ personas[each].embedding) == name
        assert len(personas[name].velocity_deg_s) == 0


@pytest.mark.slow
def test_the_command_makes_a_profile_that_enrich_takes(recordings, tmp_path, monkeypatch, capsys):
    write_table(recordings["languid"], tmp_path / "session.csv")
    path = tmp_path / "actor.json"
    assert run_cli(monkeypatch, capsys, "profile", tmp_path / "session.csv", "-o", path)[0] == 0
    direct = enrich(looks(2), profile=fit_profile(recordings["languid"])).gaze_deg
    np.testing.assert_allclose(enrich(looks(2), profile=path).gaze_deg, direct, atol=0.05)
    path.write_text(path.read_text(), encoding="utf-16")
    assert load_profile(path).habits.speed_ratio < 0.9


def test_short_recordings_are_refused_alone_and_count_together(recordings):
    track = recordings["steady"]
    short = GazeTrack(track.time_s[:8000], track.gaze_deg[:8000])
    with pytest.raises(GazesmithError, match=r"needs 15 s .* only 8.0 s"):
        fit_profile(short)
    assert len(fit_profile([short, short]).velocity_deg_s) > 15000


def test_what_is_not_a_recording_is_refused():
    with pytest.raises(GazesmithError, match="20 samples a second"):
        fit_profile(GazeTrack(np.arange(1200) / 20, np.zeros((1200, 2))))
    with pytest.raises(GazesmithError, match="keyed curve"):
        fit_profile(GazeTrack(np.arange(20000) / 1000, np.zeros((20000, 2))))


def test_a_profile_outlives_the_weights_that_made_it(document):
    stale = document | {"embedder": "embedder-old", "embedding": [0.6, 0.8]}
    embedding = condition_of(load_models(), parse_profile(json.dumps(stale), "old")).embedding
    assert embedding @ document["embedding"] > 0.999


def test_a_signature_that_is_absent_is_measured_from_the_velocity(document):
    without = {key: value for key, value in document.items() if key != "signature"}
    profile = parse_profile(json.dumps(without), "actor.json")
    signature = condition_of(load_models(), profile).signature
    np.testing.assert_array_equal(signature, measure_signature(profile.velocity_deg_s))


def test_a_profile_of_the_last_release_keeps_all_that_it_measured():
    profile = load_profile(Path(__file__).parents[2] / "release/stored/0.2.0/full-rate.json")
    stored, signature = profile.signature, condition_of(load_models(), profile).signature
    np.testing.assert_array_equal(spectra_of(signature), spectra_of(stored))
    np.testing.assert_array_equal(signature[SHAPES_AT:], stored[21:])
    # The rest must have landed on the numbers that mean the same.
    measured = measure_signature(profile.velocity_deg_s)
    np.testing.assert_allclose(signature[:SHAPES_AT], measured[:SHAPES_AT], atol=0.05)


@pytest.mark.parametrize(
    "damage",
    [
        {"format": "other"},
        {"version": "one"},
        {"habits": {}},
        {"habits": None},
        {"embedding": [float("nan")] * 64},
        {"embedding": [0] * 64},
        {"velocity": "AAAA"},
        {"velocity": 7},
        {"learnt": None},
    ],
)
def test_a_damaged_profile_is_refused(document, damage):
    with pytest.raises(GazesmithError, match=r"actor\.json is damaged"):
        parse_profile(json.dumps(document | damage), "actor.json")


def test_a_cut_off_or_newer_profile_is_refused(document):
    with pytest.raises(GazesmithError, match="damaged"):
        parse_profile(json.dumps(document)[:500], "actor.json")
    with pytest.raises(GazesmithError, match="Update Gazesmith"):
        parse_profile(json.dumps(document | {"version": 3}), "actor.json")


@pytest.mark.slow
@needs_recordings
def test_unseen_people_are_known_again_and_no_persona_is_one_of_them():
    found = list_recordings(GAZE_DATA, "test", "gazebase")
    first, second = (
        np.array([fit_profile(path).embedding for path in paths[:10]])
        for paths in ([r.path for r in found if r.name == n] for n in ("R2S1_TEX", "R2S2_TEX"))
    )
    likeness = first @ second.T
    assert (likeness.argmax(axis=1) == range(10)).sum() >= 9
    personas = np.array([load_persona(name).embedding for name in persona_names()])
    assert (personas @ first.T).max() < np.median(likeness.diagonal()) - 0.15
