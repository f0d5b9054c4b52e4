"""A clip for each action: whose the actions are, what the clips show, and that they loop."""

import json
import math

import bpy
import numpy as np
import pytest

from addon.layer.support import (
    LID_BONES,
    aim_at_target,
    import_alone,
    inventory,
    over_frames,
    perform,
)
from gazesmith_blender import api
from gazesmith_blender.blend.curves import SLOTTED
from gazesmith_blender.export.clips.actions import find_clips
from support.actions import act, play_imported
from support.characters import (
    SPOKES,
    Character,
    build_character,
    lid_edges_deg,
    pupil_diameter,
    sight_deg,
    world_vertices,
)

HEAD, EYES = 'pose.bones["head"]', ('pose.bones["eye.L"]', 'pose.bones["eye.R"]')
SMILE = 'key_blocks["smile"].value'
EQUATOR = slice(7 * SPOKES, 8 * SPOKES)


def nod(first=1, last=25, end_deg=0.0):
    turns = {first: 0.0, (first + last) // 2: 0.3, last: math.radians(end_deg)}
    return {(f"{HEAD}.rotation_euler", 0): turns}


def look(frame, turn_deg):
    turns = {1: 0.0, frame: 0.0, frame + 2: math.radians(turn_deg)}
    return {(f"{eye}.rotation_euler", 2): turns for eye in EYES}


def smile(last=25):
    return {(SMILE, 0): {1: 0.0, 13: 1.0, last: 0.0}}


def actor(name="Ada", **options):
    character = build_character(name, pupil_key="pupil_dilate", **options)
    character.face.shape_key_add(name="smile", from_mix=False).value = 0
    character.face.data.shape_keys.key_blocks["smile"].data[100].co.x += 0.01
    for bone in character.root.pose.bones if character.root.pose else ():
        bone.rotation_mode = "XYZ"
    return character, character.root, character.face.data.shape_keys


def actions_in_clips(*characters):
    clips = find_clips(list(characters), bpy.context.scene)
    return {clip.name: [part.action.name for part in clip.parts.values()] for clip in clips}


def test_actions_are_found_however_they_are_kept(scene):
    _, ada, keys = actor()
    act(ada, "Walk", nod(), "stashed")
    act(ada, "Walk_Fast", nod(), "loose")
    act(ada, "Run", nod(), "track")
    act(ada, "Idle", nod(), "active")
    act(keys, "WalkFastFace", smile(), "loose")
    act(keys, "Walk keys", smile(), "stashed")
    act(keys, "Panting", smile(), "track", track="Run")
    act(keys, "Grin", smile(), "loose")
    act(keys, "KeyAction", smile(), "active")
    assert actions_in_clips(ada) == {
        "Grin": ["Grin"],
        "Idle": ["Idle", "KeyAction"],
        "Run": ["Run", "Panting"],
        "Walk": ["Walk", "Walk keys"],
        "Walk_Fast": ["Walk_Fast", "WalkFastFace"],
    }


def test_the_actions_of_others_are_not_a_characters_clips(scene):
    (_, ada, _), (_, ben, bens_keys) = actor(), actor("Ben", location=(1, 0, 0))
    door, hat = (bpy.data.objects.new(name, None) for name in ("Door", "Hat"))
    for thing in (door, hat):
        scene.collection.objects.link(thing)
        for name, kept in (("Spin", "loose"), ("Fall", "active")):
            act(thing, f"{name} {thing.name[0]}", {("location", 2): {1: 0, 9: 1}}, kept)
    hat.parent = ada
    act(ada, "Squash", nod(), "loose")
    ada.pose.bones["spine"].constraints.new("ACTION").action = bpy.data.actions["Squash"]
    act(ada, "Idle", nod(), "active")
    act(ben, "Dance", nod(), "stashed")
    act(ben, "Ben_Wave", nod(), "loose")
    act(bens_keys, "Dance face", smile(), "loose")
    assert actions_in_clips(ada) == {"Idle": ["Idle"]}
    assert actions_in_clips(ben) == {"Ben_Wave": ["Ben_Wave"], "Dance": ["Dance", "Dance face"]}


@pytest.mark.skipif(not SLOTTED, reason="needs slotted actions")
def test_the_slots_of_one_action_play_together(scene):
    character, ada, keys = actor()
    target = aim_at_target(character)
    action = act(ada, "Greet", nod(), "loose")
    act(keys, action, smile(40), "loose")
    act(target, action, {("location", 0): {1: 0, 9: 1}}, "loose")
    [clip] = find_clips([ada], scene)
    assert set(clip.parts) == {ada, keys, target}
    assert clip.frames(scene) == range(1, 41)


def imported(character, path):
    """The character as the file has it. Its vertices are matched by where they are at rest."""
    rest = np.array([vertex.co for vertex in character.face.data.vertices])
    import_alone(path)
    face = next(obj for obj in bpy.data.objects if obj.type == "MESH" and obj.data.shape_keys)
    found = np.array([vertex.co for vertex in face.data.vertices])
    order = np.linalg.norm(rest[:, None] - found, axis=2).argmin(axis=1)
    return face, order


def measures(character, face, order, frames):
    """On each frame: gaze, the upper lid, the pupil in tenths of a mm, and the head's two turns."""
    mesh = bpy.data.meshes.new("Seen")
    mesh.from_pydata([(0, 0, 0)] * len(order), [], [])
    seen = bpy.data.objects.new("Seen", mesh)
    bpy.context.scene.collection.objects.link(seen)
    shown = Character(seen, seen, [(seen, s) for _, s in character.eyeballs], character.lid_edges)

    def measure(_):
        points = world_vertices(face)[order]
        mesh.vertices.foreach_set("co", points.ravel())
        mesh.update()
        left, right = (points[span][EQUATOR].mean(axis=0) for _, span in character.eyeballs)
        head_deg = np.degrees([(left - right)[1] / 0.064, (left + right)[2] / 2 / 0.075])
        lid_deg, pupil = lid_edges_deg(shown)[0, 0], 1e4 * pupil_diameter(shown)
        smiling = face.data.shape_keys.key_blocks["smile"].value
        return [*sight_deg(shown)[0], lid_deg, pupil, *head_deg, smiling]

    return over_frames(measure, None, frames)


@pytest.mark.slow
@pytest.mark.usefixtures("server")
@pytest.mark.parametrize("suffix", [".glb", ".fbx"])
def test_each_clip_is_performed_for_its_own_action(suffix, scene, tmp_path):
    character, ada, keys = actor()
    act(ada, "Left", look(10, 20) | nod(-5, 42), "stashed")
    act(ada, "Right", look(22, -20), "loose")
    act(keys, "Right face", smile(30), "loose")
    act(ada, "Nod", nod(101, 125), "active")
    perform(character)
    before, path = inventory(), tmp_path / f"ada{suffix}"
    [exported] = api.export(path, clips=True)
    assert (inventory(), api.status(ada).state) == (before, "fresh")
    assert exported.clips == {"Left": 47 / 24, "Nod": 1.0, "Right": 29 / 24}

    face, order = imported(character, path)
    left, nodding, right = (
        measures(character, face, order, play_imported(name)) for name in exported.clips
    )
    assert [len(left), len(nodding), len(right)] == [48, 25, 30]
    assert abs(left[:10, 0]).max() < 6 < 14 < abs(left[-10:, 0]).min()
    assert left[-1, 0] * right[-1, 0] < -200
    assert np.ptp(nodding[:, 5]) > 10 > 0.01 > np.ptp(right[:, 5])
    assert right[12, 6] == pytest.approx(1, abs=0.01)
    assert left[:, 6].max() == 0
    assert np.ptp(right[:15, :4], axis=0).min() > 0.001  # alive, where the action is still


@pytest.mark.slow
@pytest.mark.usefixtures("server")
def test_a_loop_ends_as_it_starts_even_if_its_action_does_not(scene, tmp_path):
    character, ada, _ = actor()
    act(ada, "Idle", nod(1, 121), "active")
    act(ada, "Walk", nod(1, 25), "loose")
    act(ada, "Turn", look(20, 25) | nod(1, 60, end_deg=15), "loose")
    api.dials(ada).head = 1.0
    api.export(path := tmp_path / "ada.glb", clips=True, loop=True)

    face, order = imported(character, path)
    for name, blinks in (("Idle", True), ("Walk", False), ("Turn", None)):
        shown = measures(character, face, order, play_imported(name))
        speeds = np.diff(shown[:, :6], axis=0)
        assert np.abs(shown[-1] - shown[0]).max() < 0.01
        assert np.abs(speeds[-1] - speeds[0]).max() < 0.7
        assert shown[[-3, 0, 2], 2].min() > 5  # open
        assert blinks in (None, shown[:, 2].min() < -10)


@pytest.mark.slow
@pytest.mark.usefixtures("server")
def test_a_clip_moves_only_those_who_have_it(scene, tmp_path):
    (_, ada, _), (_, ben, _) = actor(), actor("Ben", location=(1, 0, 0))
    act(ada, "Nod", nod(1, 9), "active")
    act(ben, "Bow", nod(1, 9), "active")
    api.export(path := tmp_path / "both.glb", clips=True)
    content = path.read_bytes()
    tree = json.loads(content[20 : 20 + int.from_bytes(content[12:16], "little")])
    moved = {
        clip["name"]: {tree["nodes"][each["target"]["node"]]["name"] for each in clip["channels"]}
        for clip in tree["animations"]
    }
    assert moved["Nod"] - moved["Bow"] == {"Ada face"}
    assert moved["Bow"] - moved["Nod"] == {"Ben face"}


@pytest.mark.slow
@pytest.mark.usefixtures("server")
def test_a_cancelled_export_leaves_the_scene_and_the_folder_as_they_were(scene, tmp_path):
    _, ada, keys = actor()
    act(ada, "Nod", nod(1, 9), "track")
    act(keys, "Nod face", smile(), "active")
    before = inventory(), scene.frame_start, scene.frame_end

    def cancel(done):
        if done >= 0.9:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        api.export(tmp_path / "ada.glb", clips=True, progress=cancel)
    assert (inventory(), scene.frame_start, scene.frame_end) == before
    assert ada.animation_data.use_nla
    assert not list(tmp_path.glob("*.glb"))


@pytest.mark.slow
@pytest.mark.usefixtures("server")
def test_lids_with_many_bones_play_the_same_on_four(scene, tmp_path):
    character, ada, _ = actor(lid_bones=LID_BONES)
    edge = int(character.lid_edges[0][0])
    for share, bone in enumerate(("spine", "head", "eye.L", *LID_BONES), start=1):
        groups = character.face.vertex_groups
        (groups.get(bone) or groups.new(name=bone)).add([edge], share / 10, "REPLACE")
    act(ada, "Nod", nod(1, 9), "active")
    wanted = []

    def watch(done):
        if done == 0.9:  # the clips are on the timeline, about to be written
            wanted[:] = over_frames(world_vertices, character.face, [4])

    api.export(path := tmp_path / "ada.glb", clips=True, progress=watch)
    assert len(character.face.data.vertices[edge].groups) == 7
    face, order = imported(character, path)
    assert len(face.data.vertices[order[edge]].groups) == 4
    [found] = over_frames(world_vertices, face, play_imported("Nod")[4:5])
    assert np.abs(found[order[edge]] - wanted[0][edge]).max() < 2e-4


def test_a_baked_action_is_not_performed_a_second_time(scene, tmp_path):
    character, ada, _ = actor()
    act(ada, "Nod", nod(1, 25), "active")
    perform(character)
    api.bake(ada)
    with pytest.raises(api.AddonError, match='"Nod baked" already holds a performance'):
        api.export(tmp_path / "ada.glb", clips=True)
    assert not list(tmp_path.glob("*.glb"))
