"""A persona performs a recording's attention, and nothing else of the recording comes through."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gazesmith import GazesmithError, GazeTrack, read_gaze
from gazesmith.gaze.angles import head_rotation, to_vector
from gazesmith.gaze.heat_maps import heat_map_correlations
from gazesmith.gaze.saccades import find_saccades
from gazesmith.gaze.signals import HEAD
from gazesmith.gaze.track import runs
from gazesmith.privacy.anonymize_gaze import PIECE_S, anonymize_gaze
from gazesmith.privacy.attention import attention_of
from gazesmith.privacy.gaze_linkage import scanning_habits
from support.lookers import holding, pursuing, reading, recorded, viewing, without
from support.trackers import TRACKER_DATA

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("rate_hz", [15, 500])
@pytest.mark.parametrize("path", [reading(), reading(onward=-1), viewing(), holding, pursuing])
def test_the_same_regions_are_looked_at(path, rate_hz):
    before = recorded(path, 10, rate_hz)
    after = anonymize_gaze(before, seed=1)
    np.testing.assert_allclose(after.time_s, before.time_s, atol=1e-9)
    assert heat_map_correlations(before, after)[0] > 0.9
    assert np.median(np.hypot(*(after.gaze_deg - before.gaze_deg).T)) < 2.5


def test_heat_maps_tell_another_picture():
    assert heat_map_correlations(recorded(viewing(1), 10), recorded(viewing(2), 10))[0] < 0.7


@pytest.mark.parametrize("path", [holding, pursuing])
def test_a_hold_or_a_pursuit_is_not_broken_into_looks(path):
    before = recorded(path, 8, 1000)
    after = anonymize_gaze(before, seed=2)
    assert np.percentile(np.hypot(*(after.gaze_deg - before.gaze_deg).T), 90) < 1.5
    assert (find_saccades(after.gaze_deg - before.gaze_deg).amplitude_deg > 1.5).sum() <= 1


def test_two_readers_at_one_pace_come_out_with_one_personas_habits():
    def habits(path):
        after = anonymize_gaze(recorded(path, 30, 1000), seed=3)
        return scanning_habits(find_saccades(after.gaze_deg))

    hasty, ponderous = habits(reading(0.15, 1.5)), habits(reading(0.45, 4.5))
    np.testing.assert_allclose(hasty[[1, 4]], ponderous[[1, 4]], rtol=0.35)  # they were 3 to 1


def test_pupils_lids_vergence_clock_and_names_have_no_effect():
    def person(size_mm, apart_deg):
        track = recorded(viewing(), 4, pupil_mm=lambda time_s: size_mm + np.sin(size_mm * time_s))
        (x_deg, y_deg), lids = track.gaze_deg.T, np.abs(np.sin(size_mm * track.time_s)) / 3
        eyes = {"left_x_deg": x_deg + apart_deg, "right_x_deg": x_deg - apart_deg}
        eyes |= {"left_y_deg": y_deg, "right_y_deg": y_deg}
        return replace(track, columns=track.columns | eyes | {"blink": lids})

    named = replace(person(6, 2), source="Jo's", notes=("Jo",))
    named = replace(named, time_s=named.time_s + 1024, columns=named.columns | {"jo": named.time_s})
    one, other = anonymize_gaze(person(3, 0.5), seed=4), anonymize_gaze(named, seed=4)
    assert list(one.columns) == list(other.columns) and "left_x_deg" in one.columns
    np.testing.assert_allclose(one.time_s, other.time_s, atol=1e-9)
    for name in ("blink", "pupil_mm"):
        np.testing.assert_allclose(one.columns[name], other.columns[name], atol=1e-6)
    vergence_deg = other.columns["left_x_deg"] - other.columns["right_x_deg"]
    assert abs(vergence_deg.mean()) < 1
    assert (other.source, other.notes, other.file) == ("", (), None)
    assert set(other.origins.values()) == {"invented"}


def test_a_seed_repeats_and_another_take_differs():
    before = recorded(reading(), 3)
    first, again = (anonymize_gaze(before, seed=5).gaze_deg for _ in range(2))
    np.testing.assert_array_equal(first, again)
    assert np.abs(first - anonymize_gaze(before, seed=5, take_seed=1).gaze_deg).max() > 1


def test_blinks_leave_no_trace_and_a_long_gap_stays_lost():
    def with_lids(time_s):  # which drag the pupil down, and at 4 s never hide it
        x_deg, y_deg = holding(time_s)
        return x_deg, y_deg - 9 * ((abs(time_s - 2.1) < 0.18) | (abs(time_s - 4.08) < 0.08))

    after = anonymize_gaze(without(recorded(with_lids, 10), (2, 2.2), (6.13, 8.41)), seed=6)
    np.testing.assert_allclose(after.time_s[runs(~after.seen)], [[6, 8.5]], atol=0.01)
    assert np.nanmax(np.abs(after.gaze_deg - (3, -2))) < 1
    assert np.isnan(after.columns["pupil_mm"][~after.seen]).all()


def test_missing_rows_are_filled_for_a_blink_and_not_for_a_pause():
    whole = recorded(viewing(), 6, 100)
    kept = np.abs(whole.time_s - 1.1) > 0.1
    time_s = whole.time_s + 600 * (whole.time_s >= 3)
    after = anonymize_gaze(GazeTrack(time_s[kept], whole.gaze_deg[kept]), seed=7)
    assert after.rate_hz == pytest.approx(100)
    assert after.seen.sum() == pytest.approx(600, abs=2) and len(after.time_s) < 800


def test_a_wearer_who_turns_right_round_keeps_their_view_and_not_their_head():
    def yaw_deg(time_s):
        return 45 * np.floor(time_s) + 6 * np.sin(7 * time_s)

    def sight(track):
        head_deg = np.column_stack([track.columns.get(name, 0 * track.time_s) for name in HEAD])
        return head_rotation(head_deg).apply(to_vector(track.gaze_deg))

    before = recorded(
        lambda time_s: (-6 * np.sin(7 * time_s), 0 * time_s),
        10,
        head_yaw_deg=lambda time_s: (yaw_deg(time_s) + 180) % 360 - 180,
    )
    after = anonymize_gaze(before, seed=8)
    apart_deg = np.degrees(np.linalg.norm(sight(before) - sight(after), axis=1))
    assert np.percentile(apart_deg, 75) < 1.5
    assert np.abs(after.gaze_deg[:, 0]).max() < 45
    turning = np.gradient(np.unwrap(after.columns["head_yaw_deg"], period=360))
    assert abs(np.corrcoef(turning, np.cos(7 * after.time_s))[0, 1]) < 0.3


def test_the_pieces_of_a_long_recording_join():
    before = without(recorded(holding, PIECE_S + 4, 1000), (1, PIECE_S - 4))
    after = anonymize_gaze(before, seed=9)
    seam = slice(round(PIECE_S * 1000) - 2, round(PIECE_S * 1000) + 2)
    assert np.abs(np.diff(after.gaze_deg[seam], axis=0)).max() < 0.06
    assert np.abs(np.diff(after.columns["pupil_mm"][seam])).max() < 0.002


@pytest.mark.skipif(not TRACKER_DATA.is_dir(), reason="needs ../shared/data/trackers")
@pytest.mark.parametrize(
    "name", ["vive_pro_eye/sranipal_log.csv", "pupil_neon_native", "openface/openface_v1.csv"]
)
def test_a_trackers_file_keeps_its_rate_and_length(name):
    before, after = read_gaze(TRACKER_DATA / name), anonymize_gaze(TRACKER_DATA / name, seed=1)
    assert after.time_s[-1] == pytest.approx(before.time_s[-1] - before.time_s[0])
    assert after.rate_hz == pytest.approx(before.rate_hz, rel=0.01)
    assert (HEAD[0] in after.columns) == (HEAD[0] in before.columns)


@settings(max_examples=25)
@given(
    st.integers(1, 60),
    st.sampled_from([0.001, 0.03, 0.4, 2.0]),
    st.floats(0, 0.9),
    st.integers(0, 99),
)
def test_any_short_or_broken_track_is_performed(count, step_s, lost_share, seed):
    random = np.random.default_rng(seed)
    time_s = np.arange(min(count, round(8 / step_s))) * step_s
    gaze_deg = np.column_stack(viewing(seed)(time_s))
    gaze_deg[1:][random.random(len(time_s) - 1) < lost_share] = np.nan
    origins = {"x_deg": "invented"}  # or one that no eye could make is refused
    after = anonymize_gaze(GazeTrack(time_s, gaze_deg, origins=origins), seed=seed)
    assert len(after.time_s) == len(time_s) and after.seen[0]
    assert np.nanmax(np.abs(after.gaze_deg)) < 14


def test_attention_tells_which_way_text_runs():
    for path, onward in ((reading(), 1), (reading(onward=-1), -1), (viewing(), 0)):
        assert (attention_of(recorded(path, 20)).reading == onward).mean() > 0.9


@pytest.mark.parametrize(
    ("track", "cause"),
    [
        (GazeTrack([0, 1], np.full((2, 2), np.nan)), "no samples"),
        (GazeTrack([0, 20_000], np.ones((2, 2))), "limit is four"),
    ],
)
def test_what_cannot_be_performed_is_refused(track, cause):
    with pytest.raises(GazesmithError, match=cause):
        anonymize_gaze(track, seed=0)
