"""`enrich` on what slow and noisy trackers record, and its events."""

import csv

import numpy as np
import pytest

from gazesmith import GazeTrack, enrich, read_gaze
from gazesmith.gaze.saccades import find_saccades, speed_deg_s
from gazesmith.gaze.signals import FACE_VIDEO
from gazesmith.gaze.write import write_table
from support.curves import keyed, looks, run_cli, still
from support.lookers import holding, pursuing, recorded, tracked, viewing, without

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def true():
    return enrich(still(15), profile="springy", style="reading", seed=9)


def large(track):
    found = find_saccades(track.gaze_deg)
    return found.middle[found.amplitude_deg > 1.2], found.peak_deg_s[found.amplitude_deg > 1.2]


def of_kind(made, kind):
    return [each for each in made.events if each.event == kind]


@pytest.mark.parametrize(("noise_deg", "most_deg"), [(0.15, 0.12), (0, 0.05)])
def test_a_slow_copy_comes_back_to_the_true_signal(true, noise_deg, most_deg):
    made = enrich(tracked(true, 60, noise_deg), profile="springy")
    assert np.median(np.hypot(*(made.gaze_deg - true.gaze_deg).T)) < most_deg
    (wanted, peaks), got = large(true), find_saccades(made.gaze_deg)
    nearest = np.abs(wanted[:, None] - got.middle).argmin(axis=1)
    assert np.abs(got.middle[nearest] - wanted).max() < 10
    assert np.median(got.peak_deg_s[nearest] / peaks) == pytest.approx(1, abs=0.05)


def test_another_persons_profile_keeps_its_own_saccades(true):
    def peak(curve):
        return np.median(large(enrich(curve, profile="languid"))[1])

    theirs = peak(tracked(true, 24))
    assert abs(np.median(large(true)[1]) / theirs - 1) > 0.15
    assert peak(tracked(true, 60)) == pytest.approx(theirs, rel=0.05)


def test_a_degree_of_noise_leaves_clean_holds():
    true = looks(12, every_s=2, reach_deg=15)
    made = enrich(tracked(true, 24, 1.0), signal="eye", events=True)
    assert sum(each.amplitude_deg > 1 for each in of_kind(made, "saccade")) in (5, 6)
    assert max(each.amplitude_deg for each in of_kind(made, "fixation")) < 0.6
    assert not of_kind(made, "pursuit")


@pytest.mark.parametrize(("noise_deg", "invents"), [(0, False), (0.5, True)])
def test_microsaccades_are_invented_only_where_noise_could_hide_them(noise_deg, invents):
    made = enrich(tracked(recorded(holding, 8), 60, noise_deg), events=True)
    assert {each.origin for each in of_kind(made, "saccade")} == (
        {"invented"} if invents else set()
    )


def test_a_styles_darts_are_not_drawn_back():
    made = enrich(recorded(holding, 10, 60), style="nervous", events=True)
    darts = [each for each in of_kind(made, "fixation") if each.origin == "invented"]
    assert np.median([np.hypot(each.mean_x_deg - 3, each.mean_y_deg + 2) for each in darts]) > 1


def test_pursuit_is_followed_and_listed():
    made = enrich(tracked(recorded(pursuing, 6), 60, 0.15), events=True)
    assert np.median(np.hypot(*(made.gaze_deg.T - pursuing(made.time_s)))) < 0.15
    assert sum(each.duration_s for each in of_kind(made, "pursuit")) > 5


def test_uneven_pursuit_is_not_taken_for_noise():
    time_s = np.arange(4000) / 1000
    x_deg = 8 * time_s + 0.15 * np.sin(2 * np.pi * 5 * time_s)
    true = GazeTrack(time_s, np.column_stack([x_deg, np.roll(x_deg - 8 * time_s, 50)]))
    made = enrich(tracked(true, 60, 0.015))
    assert np.median(np.hypot(*(made.gaze_deg - true.gaze_deg[: len(made.time_s)]).T)) < 0.04


def test_a_trackers_glitches_are_no_faster_than_an_eye_and_no_fixations(true):
    track = tracked(true, 100, 0.05)
    gaze_deg = track.gaze_deg.copy()
    for count, start in enumerate(range(100, 1400, 100)):
        gaze_deg[start : start + 2 + count % 3] += 3 + 2 * count
    made = enrich(GazeTrack(track.time_s, gaze_deg), events=True)
    assert speed_deg_s(made.gaze_deg).max() < 1100
    assert max(each.peak_speed_deg_s for each in of_kind(made, "fixation")) < 130


def test_a_lost_face_is_no_blink_and_slow_frames_are_no_loss():
    time_s = np.concatenate([np.arange(120) / 30, 4 + np.arange(10) / 8])
    seen = np.where(np.abs(time_s - 2) < 0.15, np.nan, 0)
    gaze_deg = np.random.default_rng(0).normal(seen[:, None], 0.2, (130, 2))
    video = GazeTrack(time_s, gaze_deg, columns={"blink": seen}, source=FACE_VIDEO)
    made = enrich(video, events=True)
    assert not of_kind(made, "blink")
    assert made.time_s[~made.seen][[0, -1]] == pytest.approx([1.85, 2.15], abs=0.02)


def test_a_steadied_video_at_a_films_rate_is_still_measured():
    time_s = np.arange(96) / 24
    gaze_deg = np.outer(0.3 * np.sin(2 * time_s) + 6 * (time_s > 2), (1, 1))
    made = enrich(GazeTrack(time_s, gaze_deg, source=FACE_VIDEO), events=True)
    assert [e.origin for e in of_kind(made, "saccade") if e.amplitude_deg > 1] == ["measured"]


def test_a_keyed_curves_events_are_not_called_measured():
    made = enrich(keyed([(0, 0, 0), (1, 0, 0), (1.1, 9, 0), (3, 9, 0)], 60), events=True)
    (shift,) = [each for each in of_kind(made, "saccade") if each.origin == "derived"]
    assert shift.start_s < 1.05 < shift.end_s
    assert {each.origin for each in made.events} == {"derived", "invented"}
    assert enrich(GazeTrack([0], [[0, 0]]), events=True).events == ()


def test_the_table_agrees_with_the_written_samples(tmp_path, monkeypatch, capsys):
    curve, output, table = (tmp_path / name for name in ("in.csv", "out.csv", "events.csv"))
    write_table(without(recorded(viewing(), 6, 60), (1, 1.15), (3, 4)), curve)
    assert run_cli(monkeypatch, capsys, "enrich", curve, "-o", output, "--events", table)[0] == 0
    made, rows = read_gaze(output), list(csv.DictReader(table.read_text().splitlines()))
    samples = np.genfromtxt(output, delimiter=",", skip_header=1)[:, 1:3]
    speed = np.nan_to_num(speed_deg_s(samples))
    for row in rows:
        start, end = (round(float(row[name]) * 1000) for name in ("start_s", "end_s"))
        ends = [float(row[f"{at}_{axis}_deg"]) for at in ("start", "end") for axis in "xy"]
        assert ends == samples[[start, end]].ravel().tolist()
        if row["event"] == "saccade":
            assert float(row["peak_speed_deg_s"]) == pytest.approx(speed[start:end].max(), abs=0.2)
    seen_s = np.isfinite(samples[:, 0]).mean() * made.time_s[-1]
    assert sum(float(row["duration_s"]) for row in rows) == pytest.approx(seen_s, abs=0.01)
    assert [row["origin"] for row in rows if row["event"] == "blink"] == ["derived"]
    assert [row["event"] for row in rows] == [e.event for e in enrich(curve, events=True).events]


@pytest.mark.parametrize("name", ["mine.csv", "in.csv", "out.csv", "events.xlsx"])
def test_the_table_replaces_nothing_of_the_users(tmp_path, monkeypatch, capsys, name):
    write_table(looks(1), tmp_path / "in.csv")
    (tmp_path / "mine.csv").write_text("notes")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    arguments = tmp_path / "in.csv", "-o", tmp_path / "out.csv", "--events", tmp_path / name
    assert run_cli(monkeypatch, capsys, "enrich", *arguments)[0] == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()} == before
