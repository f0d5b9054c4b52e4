"""A director's notes: in the file, on the timeline, in the shot and on the mesh."""

import bpy
import numpy as np
import pytest

from addon.layer.support import inventory, over_frames, perform, reopen, shot_of, sights
from addon.layer.test_slide import marked, slide
from gazesmith_blender import api
from gazesmith_blender.protocol.validation import check_shot
from support.characters import build_character, lid_edges_deg

pytestmark = pytest.mark.slow


def thing(name, location):
    empty = bpy.data.objects.new(name, None)
    empty.location = location
    bpy.context.scene.collection.objects.link(empty)
    return empty


def marker(name):
    return bpy.context.scene.timeline_markers[name]


def frames_of(character):
    return [(note.frame_start, note.frame_end) for note in api.notes(character.root)]


def test_notes_reach_the_mesh_and_leave_the_rest(scene, server):
    scene.frame_end = 288
    ada, bo = build_character(), build_character("Bo", location=(0.5, -2, 0))
    api.add_life(ada.root)
    before = sights(ada)
    eyes = np.array([*ada.root.pose.bones["eye.L"].head]) * (0, 1, 1)
    cup = thing("Cup", eyes + np.array([-0.3, -1, -0.2]))
    api.add_note(ada.root, "contact", 100, 125, target=bo.face)
    api.add_note(ada.root, "glance", 135, target=cup, hold_s=0.5)
    api.add_note(ada.root, "style", 150, 190, style="faithful", blend_s=0)
    api.add_note(ada.root, "glance", 160, direction="left", size_deg=20)
    api.add_note(ada.root, "blink", 185, blink="slow")
    assert api.status(ada.root).state == "stale"
    api.add_life(ada.root)
    after = sights(ada)
    gaze_deg = after.mean(axis=1)
    assert np.abs(gaze_deg[102:124] - (-14.5, 0)).max() < 2
    assert np.abs(gaze_deg[137:145] - (16.7, -10.8)).max() < 1
    assert np.abs(gaze_deg[162:177] - (-20, 0)).max() < 1
    assert np.abs(np.diff(over_frames(lid_edges_deg, ada, [185]))).max() < 1
    away = np.r_[0:70, 230:288]
    assert after[away] == pytest.approx(before[away], abs=1e-3)


def test_each_change_makes_the_take_stale_and_a_rename_does_not(ada, tmp_path):
    cup = thing("Cup", (0, -1, 1))
    perform(ada)
    note = api.add_note(ada.root, "target", 10, 20, target=cup)
    for change in (
        lambda: None,
        lambda: api.edit_note(ada.root, note, frame_end=None),
        lambda: setattr(marker("look at Cup"), "frame", 12),
        lambda: setattr(cup, "location", (1, -1, 1)),
    ):
        change()
        assert api.status(ada.root).state == "stale"
        perform(ada)
        assert api.status(ada.root).state == "fresh"
    cup.name, ada.root.name = "Mug", "Eve"
    reopen(tmp_path / "shot.blend", ada)
    assert api.status(ada.root).state == "fresh"
    marker("look at Cup").frame = 14
    (note,) = api.notes(ada.root)
    assert (note.label, note.frame_start, note.frame_end) == ("look at Mug", 14, None)
    perform(ada)
    api.remove_note(ada.root, note)
    assert api.status(ada.root).state == "stale"


def test_markers_move_copy_and_delete_a_note(ada, scene):
    api.add_note(ada.root, "style", 10, 20, style="tired")
    api.add_note(ada.root, "nod", 30, count=2)
    assert marked(scene) == [(10, "tired"), (20, "end"), (30, "2 nods")]
    marker("end").frame, marker("2 nods").select = 25, True
    area = bpy.context.screen.areas[0]
    area.type = "DOPESHEET_EDITOR"
    with bpy.context.temp_override(area=area):
        bpy.ops.marker.duplicate(frames=8)
    assert frames_of(ada) == [(10, 25), (30, None), (38, None)]
    scene.timeline_markers.remove(marker("tired"))
    for _ in range(2):
        shot = shot_of(ada)
        check_shot(shot)
        assert [(e.kind, e.time_s * 24, e.count) for e in shot.added] == [
            ("nod", 30, 2),
            ("nod", 38, 2),
        ]
        assert not shot.ranges
        perform(ada)
    api.remove(ada.root)
    assert (marked(scene), len(api.notes(ada.root))) == ([], 2)


@pytest.mark.parametrize("parts", ["keys markers", "keys range", "keys markers range"])
def test_notes_slide_with_the_shot_once(ada, scene, parts):
    api.add_note(ada.root, "mood", 20, mood="calm")
    api.add_note(ada.root, "contact", 10, 16)
    api.add_note(ada.root, "blink", 30, blink="double")
    perform(ada)
    before = shot_of(ada)
    slide(7, parts)
    for _ in range(2):
        assert (shot_of(ada).ranges, shot_of(ada).added) == (before.ranges, before.added)
        perform(ada)
        assert frames_of(ada) == [(27, None), (17, 23), (37, None)]
    assert (marker("more calm").frame, api.status(ada.root).state) == (27, "fresh")


def test_a_duplicate_has_notes_of_its_own(ada, scene):
    api.add_note(ada.root, "glance", 10)
    twin = ada.root.copy()
    scene.collection.objects.link(twin)
    marker("glance left").frame = 20
    assert [api.notes(each)[0].frame_start for each in (ada.root, twin)] == [20, 10]


def test_a_target_that_is_gone_or_out_of_reach_is_reported(ada, scene):
    gone = thing("Gone", (0, -1, 1))
    api.add_note(ada.root, "target", 1, 9, target=gone)
    api.add_note(ada.root, "target", 30, 40, target=thing("Door", (5, -1, 1.6)))
    scene.collection.objects.unlink(gone)
    perform(ada)
    left_out, too_far = api.status(ada.root).notes[-2:]
    assert '"look at Gone" on frame 1 was left out' in left_out
    assert '"Door" is beyond the reach of the eyes on frames 30 to 40' in too_far


@pytest.mark.parametrize(
    ("kind", "frames", "choices", "message"),
    [
        ("wink", [1], {}, "kind must be one of style"),
        ("style", [1], {"style": "bored"}, "style must be one of natural"),
        ("mood", [1], {"mood": "sad"}, "mood must be one of nervous"),
        ("mood", [np.nan], {}, "frame_start must be a number"),
        ("target", [1], {"target": "Cup"}, "target must be an object"),
        ("glance", [1], {"size_deg": 500}, "size_deg must be a number from 0.5 to 120"),
        ("blink", [1, 5], {}, "takes frame_start, blink, and no frame_end"),
    ],
)
def test_a_bad_note_is_refused_and_leaves_nothing(ada, kind, frames, choices, message):
    before = inventory()
    with pytest.raises(api.AddonError, match=message):
        api.add_note(ada.root, kind, *frames, **choices)
    assert (inventory(), api.notes(ada.root)) == (before, [])


def test_a_linked_character_keeps_every_note_and_ban(ada, scene, tmp_path):
    api.add_note(ada.root, "mood", 5)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "ada.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "ada.blend"), link=True) as (_, linked):
        linked.objects = ["Ada"]
    own = linked.objects[0].override_create()
    bpy.context.scene.collection.objects.link(own)
    for frame in (10, 20, 30):
        api.add_note(own, "nod", frame)
        api.forbid(own, "blink", frame, frame + 1)
    api.remove_note(own, api.notes(own)[2])
    with pytest.raises(api.AddonError, match="library"):
        api.remove_note(own, api.notes(own)[0])
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    own = bpy.context.scene.objects["Ada"]
    assert [note.frame_start for note in api.notes(own)] == [5, 10, 30]
    assert len(own.gazesmith.bans) == 3
