"""The Anonymize button and `api.anonymize`, through a real backend."""

import json

import numpy as np
import pytest

bpy = pytest.importorskip("bpy", reason="needs the blender extra")
pytest.importorskip("av", reason="needs the backend's libraries, to make a video")

from PIL import Image

from gazesmith.gaze.write import write_table
from gazesmith_blender import api
from gazesmith_blender.ui import anonymize, tasks
from support.curves import looks
from support.eye_pictures import eye_picture
from support.videos import frame_times, save_video

pytestmark = pytest.mark.usefixtures("addon")


def test_the_button_and_the_api_write_the_same_video(scene, server, tmp_path):
    source = save_video(tmp_path / "eye.mp4", [eye_picture(), np.zeros_like(eye_picture())], [0, 3])
    assert bpy.ops.gazesmith.anonymize(source=str(source), mode="iris") == {"FINISHED"}
    (clicked,) = (tmp_path / "anonymized").glob("*.mp4")
    report = json.loads(clicked.with_suffix(".mp4.json").read_text())
    assert "seed" not in report
    seed = json.loads(next((tmp_path / "anonymized-private").iterdir()).read_text())["seed"]
    assert (report["counts"]["replaced"], report["counts"]["no_eye"]) == (1, 1)
    assert anonymize.last_result[2:] == report["warnings"]
    assert frame_times(clicked) == frame_times(source)

    again = api.anonymize(source, tmp_path / "out", mode="iris", seed=seed)
    assert again["counts"] == report["counts"]
    assert (tmp_path / "out" / clicked.name).read_bytes() == clicked.read_bytes()


def test_each_study_gets_a_folder_that_is_not_named_after_it(scene, server, tmp_path):
    for name in ("Roe", "Doe", "Roe"):
        write_table(looks(0.75), tmp_path / name / "gaze.csv")
        bpy.ops.gazesmith.anonymize(source=str(tmp_path / name), movement="keep")
    assert len(list(tmp_path.glob("anonymized-study-[12]/*/set-1/recording-001.csv"))) == 2
    assert anonymize.last_page == [str(tmp_path / "anonymized-study-1-private" / "report.html")]


def test_another_recordings_result_goes_only_once_that_is_confirmed(scene, server, tmp_path):
    first, second, out = (tmp_path / name for name in ("p1", "p2", "out"))
    for folder in (first, second):
        write_table(looks(0.75), folder / "gaze.csv")
    Image.new("L", (64, 64)).save(first / "a.png")
    for _ in range(2):
        result = out / api.anonymize(first, out, movement="keep")["files"][0]["output"]
    with pytest.raises(api.AddonError, match="another input"):
        api.anonymize(second, out, mode="iris")
    with pytest.raises(api.AddonError, match=r"a\.png is not known to be anonymized"):
        api.anonymize(second, first, overwrite=True)

    assert not bpy.ops.gazesmith.confirm_overwrite.poll()
    with pytest.raises(RuntimeError, match="overwrite"):
        bpy.ops.gazesmith.anonymize(source=str(second), output=str(out), movement="keep")
    assert result.exists()
    bpy.ops.gazesmith.confirm_overwrite()
    assert not result.exists()
    assert len(list(out.rglob("*.csv"))) == 1


@pytest.mark.parametrize(("source", "complaint"), [("", "Choose a picture"), ("//a.mp4", "not a")])
def test_a_missing_recording_is_shown_in_the_panel(scene, server, source, complaint):
    with pytest.raises(RuntimeError, match=complaint):
        bpy.ops.gazesmith.anonymize(source=source)
    assert complaint in tasks.activity.errors[anonymize.GAZESMITH_PT_anonymize.bl_label]


@pytest.mark.parametrize("uses_scene", [False, True])
def test_saving_cancels_only_work_on_the_scene(scene, tmp_path, monkeypatch, uses_scene):
    task = tasks.Task((step for step in ()), uses_scene=uses_scene)
    monkeypatch.setattr(tasks.activity, "task", task)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"), copy=True)
    assert task.cancelled == uses_scene
