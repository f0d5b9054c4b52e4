"""A face video is a recording: on the command line, in Python and in a job."""

import json
import shutil

import numpy as np
import pytest

from gazesmith import GazesmithError, anonymize_gaze, enrich, fit_profile, read_gaze
from gazesmith.shots.batch.job import read_job
from support.faces import one_face, two_faces

pytest.importorskip("ai_edge_litert", reason="needs the face extra")
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return one_face(tmp_path_factory.mktemp("video") / "Zoé 1.MOV")


def test_convert_writes_a_table_that_reads_back_as_the_video(gazesmith, video, tmp_path):
    status, out, _ = gazesmith("convert", video, "-o", "take.csv", "--lens", 0.2, "--mirrored")
    assert (status or 0, "Read as a face video, at 30 Hz, by mediapipe" in out) == (0, True)
    assert "landmarks" in json.loads((tmp_path / "take.csv.json").read_text())["made_by"]
    table, track = read_gaze(tmp_path / "take.csv"), read_gaze(video, lens_s=0.2, mirrored=True)
    assert (table.source, table.notes) == (track.source, track.notes)
    np.testing.assert_allclose(table.gaze_deg, track.gaze_deg, atol=1e-3)
    assert table.gaze_deg[20, 0] == pytest.approx(-15, abs=4)


def test_the_twins_take_a_path_and_the_anonymizer_tracks_no_face(video):
    made = enrich(video, rate_hz=100)
    assert made.gaze_deg[70, 0] == pytest.approx(15, abs=4)
    assert made.columns["left_blink"][115] > 0.8 > 0.2 > made.columns["right_blink"][115]
    assert read_gaze(video, sample_rate_hz=120).rate_hz == pytest.approx(120)
    with pytest.raises(GazesmithError, match="A profile needs 15 s"):
        fit_profile(video)
    with pytest.raises(GazesmithError, match="It is a video"):
        anonymize_gaze(video, seed=1)


def test_a_video_is_tracked_once_until_it_changes(video, tmp_path):
    path, told = shutil.copy(video, tmp_path / "take.mov"), []
    read_gaze(path, progress=told.append)
    assert told
    read_gaze(path, lens_s=0.7, progress=lambda _: pytest.fail("it was tracked again"))
    two_faces(path)
    with pytest.raises(GazesmithError, match="shows 2 faces"):
        read_gaze(path)

    (tmp_path / "a.blend").touch()
    job = 'version = 1\n[[shot]]\nscene = "a.blend"\ngaze = "take.mov"\n'
    (tmp_path / "job.toml").write_text(job + "face = 2\nlens = 0")
    (task,) = read_job(tmp_path / "job.toml").tasks
    path.unlink()  # a worker has the curve, and needs no frame
    curve = task.shot.recording.read(lambda label, done: None)
    assert curve.gaze_deg[-1, 0] == pytest.approx(-15, abs=5)
