"""The operators as a script calls them. tests/addon/real_ui clicks them."""

import json
import threading

import numpy as np
import pytest

bpy = pytest.importorskip("bpy", reason="needs the blender extra")

from gazesmith_blender import api
from gazesmith_blender.connection import session
from gazesmith_blender.ui import preferences, rig_tools, subject, tasks
from support.characters import build_character

ops = bpy.ops.gazesmith

pytestmark = pytest.mark.usefixtures("addon")


@pytest.fixture
def ada(scene, server):
    scene.frame_end = 72
    build_character()
    return api.characters()[0]


def eye_track(character):
    scene = bpy.context.scene
    poses = []
    for frame in range(scene.frame_start, scene.frame_end + 1):
        scene.frame_set(frame)
        poses.append(np.array(character.pose.bones["eye.L"].matrix))
    return np.array(poses)


def markers(kind):
    return [m.frame for m in bpy.context.scene.timeline_markers if m.name == kind]


def test_the_operator_and_the_api_give_the_same_performance(ada):
    still = eye_track(ada)
    assert ops.add_life() == {"FINISHED"}
    clicked = eye_track(ada)
    assert ops.remove() == {"FINISHED"}
    np.testing.assert_array_equal(eye_track(ada), still)
    api.add_life(ada)
    np.testing.assert_array_equal(eye_track(ada), clicked)
    assert np.abs(clicked - still).max() > 0.005


def test_undo_takes_the_layer_off(ada):
    name = ada.name
    bpy.ops.ed.undo_push()
    ops.add_life()
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    assert api.status(bpy.data.objects[name]).state == "none"


def test_the_sidebar_follows_the_selection_and_stays_for_other_objects(ada, scene):
    build_character("Bo", location=(1, 0, 0))
    bo = next(each for each in api.characters() if each != ada)
    lamp = bpy.data.objects.new("Lamp", None)
    scene.collection.objects.link(lamp)
    for active, expected in ((ada, ada), (bo.children[0], bo), (lamp, bo), (ada, ada)):
        bpy.context.view_layer.objects.active = active
        assert subject.shown_character(bpy.context) == expected
    ops.show_character(character=bo.name)
    ops.add_life()
    assert [api.status(each).state for each in (ada, bo)] == ["none", "fresh"]
    ops.add_life(character=ada.name)
    assert api.status(ada).state == "fresh"


def test_blinks_are_added_deleted_and_forbidden(ada, scene):
    ops.forbid(kind="blink", frame_start=1, frame_end=72)
    scene.frame_set(30)
    ops.add_event(kind="blink")
    ops.add_life()
    assert markers("blink") == [30]
    scene.frame_set(32)
    ops.remove_event(kind="blink")
    ops.add_life()
    assert markers("blink") == []
    ops.allow(index=0)
    assert len(ada.gazesmith.bans) == 0


def test_choosing_a_style_drops_the_style_file(ada):
    ada.gazesmith.style_path = "//missing.toml"
    ops.choose(kind="style", choice="faithful")
    ops.add_life()
    assert markers("blink") == markers("dart") == []


def test_bake_keeps_the_motion_and_removes_the_layer(ada):
    ops.add_life()
    performed = eye_track(ada)
    ops.bake(tolerance_deg=0.05)
    assert api.status(ada).state == "none"
    np.testing.assert_allclose(eye_track(ada), performed, atol=np.radians(0.05))


def test_find_eyes_and_test_leave_the_scene_alone(ada):
    before = eye_track(ada), bpy.data.objects.keys()
    ops.find_eyes()
    assert rig_tools.last_found(ada).summary()["eyes"] == "eye.L, eye.R"
    assert ops.test() == {"FINISHED"}
    np.testing.assert_equal((eye_track(ada), bpy.data.objects.keys()), before)


def test_a_profile_is_made_used_and_never_overwritten(ada, tmp_path):
    from gazesmith_blender.connection import session
    from support.shots import glance

    take = session.perform(glance(30, key_time_s=np.arange(30_000) / 1000, signal="tracker"))
    table = np.column_stack([take.time_s, take.eyes_deg[:, 0, :2]])
    np.savetxt(tmp_path / "me.csv", table, "%.4f", ",", header="time_s,x_deg,y_deg", comments="")
    (tmp_path / "me.profile.json").write_text("an earlier one")

    ops.make_profile(directory=str(tmp_path), files=[{"name": "me.csv"}])
    made = tmp_path / "me-2.profile.json"
    assert ada.gazesmith.profile_path == str(made)
    assert json.loads(made.read_text())
    assert (tmp_path / "me.profile.json").read_text() == "an earlier one"
    assert ops.add_life() == {"FINISHED"}


def test_a_failure_is_shown_copied_and_changes_nothing(ada, tmp_path, server):
    (tmp_path / "damaged.json").write_text("{")
    ada.gazesmith.profile_path = str(tmp_path / "damaged.json")
    objects = bpy.data.objects.keys()
    with pytest.raises(RuntimeError, match=r"(?i)profile"):
        ops.add_life()
    assert bpy.data.objects.keys() == objects
    text = preferences.diagnostics_text(bpy.context)
    assert tasks.activity.errors[ada.name] in text
    assert session.state.hello.made_by["device"] in text
    assert server.token not in text


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda: ops.add_life(), "no character"),
        (lambda: ops.remove(character="Nobody"), "no object named"),
    ],
)
def test_an_empty_scene_gets_a_message(scene, call, complaint):
    with pytest.raises(RuntimeError, match=complaint):
        call()


def test_cancelling_a_task_stops_its_thread():
    stopped = threading.Event()

    def work(report):
        try:
            while not stopped.wait(0.001):
                report(0.5, "Working")
        finally:
            stopped.set()

    task = tasks.Task(tasks.in_thread(work, (0.0, "Starting")))
    while task.progress != (0.5, "Working"):
        assert task.advance() is None
    task.cancel()
    assert stopped.wait(30)


def test_the_export_dialog_writes_clips_in_the_chosen_format(ada, scene, tmp_path):
    scene.frame_end = 12
    ops.choose_export(filepath=str(tmp_path / "ada"), suffix=".fbx", clips=True)
    assert b"Idle\0\1AnimStack" in (tmp_path / "ada.fbx").read_bytes()
