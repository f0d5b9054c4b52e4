"""`gazesmith converse`, from files to CSVs."""

import json

import numpy as np
import pytest

import gazesmith as library
from gazesmith.gaze.angles import head_rotation, to_angles, to_vector
from gazesmith.gaze.signals import HEAD
from support.talk import write_rttm

pytestmark = pytest.mark.slow


def test_it_writes_a_csv_for_each_speaker_under_a_safe_name(gazesmith, tmp_path):
    write_rttm(tmp_path / "a.rttm", [("../Ada", 0.5, 3), ("Bo", 3.5, 5)])
    status, out, _ = gazesmith("converse", "a.rttm", "-o", "out", "--rate", 100, "--plot", "a.png")
    assert (status, out.count("Wrote")) == (0, 2)
    table = np.genfromtxt(tmp_path / "out" / "Ada.csv", delimiter=",", names=True)
    assert {"blink", *HEAD, "speaking", "contact"} < set(table.dtype.names)
    assert table["time_s"][table["speaking"] == 1][[0, -1]] == pytest.approx([0.5, 2.99])
    assert np.ptp(table["head_pitch_deg"]) > 1
    sidecar = json.loads((tmp_path / "out" / "Bo.csv.json").read_text())
    assert sidecar["made_by"]["speech"] == "transcript"

    write_rttm(tmp_path / "other.rttm")
    status, _, error = gazesmith("converse", "other.rttm", "-o", "out")
    assert (status, "--overwrite" in error) == (1, True)
    status, _, error = gazesmith("converse", "a.rttm", "-o", "out", *["--profile", "brisk"] * 3)
    assert (status, "3 profiles for 2 speakers" in error) == (1, True)


def test_a_listener_turns_to_each_speaker_and_contact_says_so(tmp_path):
    path = write_rttm(tmp_path / "a.rttm", [("Ada", 0, 4), ("Bo", 4, 8)])
    track = library.converse(path, speakers=3, rate_hz=50).tracks["listener3"]
    head_deg = np.column_stack([track.columns[name] for name in HEAD])
    sight_deg = to_angles(head_rotation(head_deg).apply(to_vector(track.gaze_deg)))
    halves = slice(25, 175), slice(250, 400)
    assert [np.median(sight_deg[half, 0]) for half in halves] == pytest.approx([-30, 30], abs=2)
    assert np.median(head_deg[halves[0], 0]) < -5 < 5 < np.median(head_deg[halves[1], 0])
    off_deg = np.hypot(np.abs(sight_deg[:, 0]) - 30, sight_deg[:, 1])
    assert ((off_deg < 5) == track.columns["contact"]).mean() > 0.98
