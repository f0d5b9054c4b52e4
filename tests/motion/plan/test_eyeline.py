import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from gazesmith import GazeTrack
from gazesmith.gaze.angles import to_angles, to_vector
from gazesmith.motion.intent import bridged_gaze_deg
from gazesmith.motion.plan.eyeline import read_eye_line
from support.curves import keyed, smoothstep

GRID_S = np.arange(4000) / 1000
EASES = {
    "linear": (lambda t: t, 0.5),
    "smooth": (smoothstep, 0.5),
    "in": (lambda t: t**3, 0.5 ** (1 / 3)),
    "out": (lambda t: 1 - (1 - t) ** 4, 1 - 0.5**0.25),
}


def line_of(track, head=None):
    return read_eye_line(track.time_s, bridged_gaze_deg(track), head, GRID_S)


@pytest.mark.parametrize("rate_hz", [12, 23.976, 60, 250, 1000])
@pytest.mark.parametrize("name", EASES)
def test_a_fast_move_is_one_shift_however_it_was_eased(name, rate_hz):
    ease, half_done = EASES[name]
    line = line_of(keyed([(0, 0, 0), (1, 0, 0), (1.5, 20, -10), (4, 20, -10)], rate_hz, ease))
    np.testing.assert_allclose(line.shift_step_deg, [[20, -10]], atol=0.05)
    assert line.shift_time_s[0] == pytest.approx(1 + 0.5 * half_done, abs=0.02)
    assert np.abs(line.smooth_deg).max() < 0.05


@pytest.mark.parametrize("rate_hz", [2, 24, 1000])
def test_a_slow_move_is_pursued(rate_hz):
    line = line_of(keyed([(0, 0, 0), (1, 0, 0), (2, 25, 0), (4, 25, 0)], rate_hz, lambda t: t))
    assert len(line.shift_time_s) == 0
    assert line.smooth_deg[1500, 0] == pytest.approx(12.5, abs=0.05)


def test_a_small_step_is_a_shift_though_one_frame_makes_it_slow():
    line = line_of(keyed([(0, 0, 0), (1, 0, 0), (1 + 1 / 24, 0.6, 0), (4, 0.6, 0)]))
    np.testing.assert_allclose(line.shift_step_deg, [[0.6, 0]], atol=1e-6)


def test_a_glance_with_no_hold_is_two_shifts():
    line = line_of(keyed([(0, 0, 0), (1, 0, 0), (1.25, 20, 0), (1.5, 0, 0), (4, 0, 0)]))
    np.testing.assert_allclose(line.shift_step_deg, [[20, 0], [-20, 0]], atol=1e-6)


@pytest.mark.parametrize("frames", [4, 6, 8, 12, 16])
def test_looks_with_no_holds_are_not_taken_for_noise(frames):
    line = line_of(keyed([(key * frames / 24, 15 * (key % 2), 0) for key in range(7)]))
    np.testing.assert_allclose(line.shift_step_deg[:, 0], [15, -15] * 3, atol=0.01)


def test_sparse_keys_are_not_taken_for_noise():
    corners_deg = np.tile([(0, 0), (10, 0), (10, 10), (0, 10)], (3, 1))
    line = line_of(GazeTrack(0.2 * np.arange(12), corners_deg))
    np.testing.assert_allclose(line.shift_step_deg, np.diff(corners_deg, axis=0))


def test_a_slow_drift_is_not_part_of_the_shift_that_ends_it():
    track = keyed([(0, 0, 0), (3, 0, 0), (3.25, 20, 0), (4, 20, 0)])
    line = line_of(GazeTrack(track.time_s, track.gaze_deg + np.outer(track.time_s**2, (1, 0))))
    assert line.shift_step_deg[:, 0] == pytest.approx([20], abs=0.3)
    assert line.smooth_deg[2000, 0] == pytest.approx(4, abs=0.05)


def test_samples_nanoseconds_apart_take_no_time_to_read():
    line = line_of(GazeTrack(np.arange(9) * 1e-10, np.ones((9, 2))), Rotation.identity(9))
    np.testing.assert_allclose(line.smooth_deg, 1)


def test_pursuit_carries_on_through_a_shift():
    track = keyed([(0, 0, 0), (2, 0, 0), (2.25, 0, 15), (4, 0, 15)])
    line = line_of(GazeTrack(track.time_s, track.gaze_deg + np.outer(track.time_s, (8, 0))))
    np.testing.assert_allclose(line.shift_step_deg, [[0, 15]], atol=0.01)


@pytest.mark.parametrize("rate_hz", [24, 1000])
def test_gaps_are_bridged(rate_hz):
    track = keyed([(0, 10, 5), (4, 30, 5)], rate_hz, lambda t: t)
    gaze_deg = track.gaze_deg.copy()
    gaze_deg[(track.time_s < 0.2) | (np.abs(track.time_s - 2) < 0.3)] = np.nan
    line = line_of(GazeTrack(track.time_s, gaze_deg))
    assert len(line.shift_time_s) == 0
    np.testing.assert_allclose(line.smooth_deg[2000], (20, 5), atol=0.02)


def turning_head():
    """40° to the right in half a second: far faster than pursuit."""
    yaw = keyed([(0, 0, 0), (1, 0, 0), (1.5, 40, 0), (4, 40, 0)])
    return yaw.time_s, Rotation.from_rotvec(np.outer(-yaw.gaze_deg[:, 0], (0, 0, 1)), degrees=True)


def test_gaze_stays_on_its_target_while_the_head_turns():
    time_s, head = turning_head()
    gaze_deg = to_angles(head.inv().apply(to_vector(np.array([15.0, 10.0]))))
    line = line_of(GazeTrack(time_s, gaze_deg), head)
    assert len(line.shift_time_s) == 0
    np.testing.assert_allclose(line.smooth_deg[::125], gaze_deg[:-1:3], atol=1e-6)


def test_eyes_keyed_to_ride_with_the_head_do():
    time_s, head = turning_head()
    line = line_of(GazeTrack(time_s, np.full((len(time_s), 2), 5.0)), head)
    assert len(line.shift_time_s) == 0
    np.testing.assert_allclose(line.smooth_deg, 5, atol=1e-6)


def test_eyes_jump_to_a_new_target_and_hold_it_while_the_head_follows():
    time_s, head = turning_head()
    target = keyed([(0, 0, 0), (1, 0, 0), (1.25, 40, 0), (4, 40, 0)])
    line = line_of(GazeTrack(time_s, to_angles(head.inv().apply(to_vector(target.gaze_deg)))), head)
    np.testing.assert_allclose(line.shift_step_deg, [[40, 0]], atol=0.01)
    assert line.shift_time_s[0] == pytest.approx(1.125, abs=0.01)


@pytest.mark.slow
@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.floats(0.01, 0.3), st.floats(-60, 60), st.floats(-40, 40)), max_size=8),
    st.sampled_from([5, 24, 30, 120, 500]),
)
def test_any_curve_ends_where_it_was_keyed_to(moves, rate_hz):
    keys = np.array([(0, 0, 0), (0.5, 0, 0), *moves])
    keys[:, 0] = keys[:, 0].cumsum()
    line = line_of(keyed([*keys, (4, *keys[-1, 1:])], rate_hz))
    assert (np.diff(line.shift_time_s) > 0).all()
    np.testing.assert_allclose(
        (line.smooth_deg + line.stepped_deg(GRID_S))[-1], keys[-1, 1:], atol=1e-6
    )


@pytest.mark.parametrize("eyes_deg", [20, 40, 60])
def test_eyes_keyed_to_turn_along_with_the_head_do_not_first_roll_back(eyes_deg):
    _, head = turning_head()
    line = line_of(keyed([(0, 0, 0), (1, 0, 0), (1.5, eyes_deg, 0), (4, eyes_deg, 0)]), head)
    np.testing.assert_allclose(line.shift_step_deg, [[eyes_deg, 0]], atol=0.01)
    assert np.abs(line.smooth_deg).max() < 0.01


def test_the_wander_in_a_brief_fixation_is_left_to_the_profile():
    keys = [(0, 0, 0), (1, 0, 0), (1.05, 5, 0), (1.5, 5.3, 0), (1.55, 10, 0), (4, 10, 0)]
    line = line_of(keyed(keys, 20, lambda t: t))
    np.testing.assert_allclose(line.smooth_deg, 0, atol=1e-9)
    assert line.shift_step_deg[:, 0] == pytest.approx([5.15, 4.85], abs=0.03)


def test_an_overshoot_is_the_animators_to_key():
    track = keyed([(0, 0, 0), (1, 0, 0), (1.04, 13, 0), (1.08, 10, 0), (4, 10, 0)], 25)
    line = read_eye_line(track.time_s, track.gaze_deg, None, GRID_S, is_recording=True)
    assert line.shift_step_deg[:, 0] == pytest.approx([13, -3], abs=0.15)
