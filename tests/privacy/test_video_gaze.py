"""A video shows the same replacement as the recording of its session."""

import numpy as np
import pytest

from gazesmith import GazeTrack
from gazesmith.gaze.track import interpolate
from gazesmith.privacy.anonymize_gaze import anonymize_gaze
from gazesmith.privacy.video_gaze import Session, find_offset, replace_video_gaze
from support.lookers import holding, recorded, viewing, without

CAMERA = np.array([[-0.8, 0.2], [0.2, 0.8]])  # mirrored, turned, and short of the true angles


def filmed(track, start_s, seconds):
    time_s = np.arange(round(30 * seconds)) / 30
    gaze_deg = interpolate(time_s + start_s, track.time_s, track.gaze_deg) @ CAMERA + (20, -10)
    return GazeTrack(time_s, gaze_deg + np.random.default_rng(0).normal(0, 0.15, gaze_deg.shape))


@pytest.mark.slow
def test_a_video_follows_its_own_session_among_others():
    recordings = [recorded(viewing(seed), 14) for seed in range(3)]
    sessions = [Session(each, anonymize_gaze(each, seed=1)) for each in recordings]
    shown = replace_video_gaze(filmed(recordings[1], 3.3, 10), seed=1, sessions=sessions)
    after = sessions[1].after
    apart_deg = np.hypot(*(shown.gaze_deg - filmed(after, 3.3, 10).gaze_deg).T)
    assert np.percentile(apart_deg, 90) < 0.6
    blink = np.interp(shown.time_s + 3.3, after.time_s, after.columns["blink"])
    np.testing.assert_allclose(shown.columns["blink"], blink, atol=0.05)

    other_eye = filmed(recordings[1], 3.3, 10)
    again = replace_video_gaze(other_eye, seed=1, sessions=[Session(other_eye, shown)])
    np.testing.assert_allclose(again.gaze_deg, shown.gaze_deg, atol=1e-6)


def test_another_session_is_no_match():
    video = filmed(recorded(viewing(0), 10), 0, 10)
    assert not any(find_offset(video, recorded(viewing(seed), 30))[0] for seed in range(1, 12))


def test_a_steady_stare_is_matched_by_its_blinks():
    stare = without(recorded(holding, 20), *((at, at + 0.2) for at in (3, 7.3, 9, 15.5)))
    likeness, offset_s = find_offset(filmed(stare, 2, 15), stare)
    assert likeness and offset_s == pytest.approx(2, abs=0.04)


@pytest.mark.slow
@pytest.mark.parametrize(("frames", "lost_s"), [(1, (9, 9)), (90, (0.5, 2.5)), (20, (0, 9))])
def test_every_frame_gets_a_movement(frames, lost_s):
    measured = without(filmed(recorded(viewing(), 4), 0, frames / 30), lost_s)
    shown = replace_video_gaze(measured, seed=2)
    assert np.array_equal(shown.time_s, measured.time_s) and shown.seen.all()
    assert np.abs(shown.columns["pupil_scale"] - 1).max() < 0.2
