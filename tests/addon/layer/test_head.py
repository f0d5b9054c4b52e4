"""The Head amount on rigs, through a real server, and measured on the meshes."""

import math

import bpy
import numpy as np
import pytest
from mathutils import Vector

from addon.layer.support import faces, import_alone, inventory, over_frames
from gazesmith_blender import api
from gazesmith_blender.blend.curves import curves_of
from support.characters import build_character, world_vertices

pytestmark = [pytest.mark.usefixtures("server"), pytest.mark.slow]

HELD = (10, 20, 30, 44)  # frames


def person(name="Ada", **options):
    """With a neck from which a shoulder hangs, as on a Biped, and a bone for an IK target."""
    character = build_character(name, **options)
    bpy.context.view_layer.objects.active = character.root
    bpy.ops.object.mode_set(mode="EDIT")
    bones = character.root.data.edit_bones
    for bone, start, end, parent in (
        ("neck", (0, 0, 1.45), (0, 0, 1.55), "spine"),
        ("clavicle.L", (0.03, 0, 1.44), (0.2, 0, 1.44), "neck"),
        ("handle", (0, 0, 1.75), (0, 0, 1.8), "spine"),
    ):
        made = bones.new(bone)
        made.head, made.tail, made.parent = start, end, bones[parent]
    bones["head"].parent = bones["neck"]
    bpy.ops.object.mode_set(mode="OBJECT")
    return character


def eye_places(character):
    return np.array([world_vertices(obj)[span].mean(axis=0) for obj, span in character.eyeballs])


def sight_lines(character):
    """Each eyeball's middle and direction in the world. Its first vertices are the pupil's."""
    pupils = np.array(
        [world_vertices(obj)[span][:8].mean(axis=0) for obj, span in character.eyeballs]
    )
    places = eye_places(character)
    return places, (pupils - places) / np.linalg.norm(pupils - places, axis=1, keepdims=True)


def missed_deg(character, point, frames=HELD):
    def miss(_):
        places, sights = sight_lines(character)
        wanted = point() - places
        cosines = (sights * wanted).sum(axis=1) / np.linalg.norm(wanted, axis=1)
        return np.degrees(np.arccos(cosines.clip(max=1))).max()

    return over_frames(miss, character, frames).max()


def yaw_deg(character, frames=HELD):
    """Of the face, to its own left."""

    def yaw(_):
        x, y, _ = np.subtract(*eye_places(character))
        return math.degrees(math.atan2(y, x))

    return over_frames(yaw, character, frames)


def beside(aside_deg, distance_m):
    """A place to the left of a character who stands at the origin."""
    aside = math.radians(aside_deg)
    return distance_m * math.sin(aside), -distance_m * math.cos(aside), 0


def bring_to_life(character, partner=None, amount=1.0):
    settings = api.settings(character.root)
    settings.partner, settings.style = partner and partner.root, "faithful"
    api.dials(character.root).head = amount
    return api.add_life(character.root)


def constrain(character, bone, kind, **settings):
    constraint = character.root.pose.bones[bone].constraints.new(kind)
    for name, value in settings.items():
        setattr(constraint, name, value)


def empty_at(place):
    empty = bpy.data.objects.new("Target", None)
    bpy.context.scene.collection.objects.link(empty)
    empty.location = place
    return empty


def with_ik(ada):
    constrain(ada, "head", "IK", target=ada.root, subtarget="handle", chain_count=2)


def with_tracking_head(ada):
    constrain(ada, "head", "DAMPED_TRACK", target=empty_at((0, 0, 9)))


def mirrored(ada):
    ada.root.scale.x = -1


@pytest.mark.parametrize("rigged", [lambda ada: None, with_ik, with_tracking_head, mirrored])
def test_a_near_partner_far_aside_is_reached_and_baked(rigged):
    ada, bo = person(), build_character("Bo", location=beside(75, 0.6))
    rigged(ada)
    bpy.context.view_layer.update()
    bones, ahead_deg = ada.root.pose.bones, yaw_deg(ada)
    shoulder = bones["clavicle.L"].tail.copy()
    report = bring_to_life(ada, bo)
    assert "head" in report.moved
    assert not any("reach" in note for note in report.notes)
    assert missed_deg(ada, lambda: eye_places(bo).mean(axis=0)) < 1
    assert (yaw_deg(ada) - ahead_deg) % 360 == pytest.approx(50, abs=8)
    assert 10 < math.degrees(abs(bones["neck"].matrix.to_euler().z)) < 30
    assert (bones["clavicle.L"].tail - shoulder).length < 1e-4

    layered = faces(ada)
    api.bake(ada.root)
    assert faces(ada) == pytest.approx(layered, abs=5e-4)


def test_eyes_that_track_a_near_target_stay_on_it():
    ada = person()
    target = empty_at(Vector(beside(50, 0.45)) + Vector((0, 0, 1.5)))
    for eye in ("eye.L", "eye.R"):
        constrain(ada, eye, "DAMPED_TRACK", target=target)
    bring_to_life(ada)
    assert yaw_deg(ada).min() > 25
    assert missed_deg(ada, lambda: np.array(target.location)) < 1


def test_a_head_with_no_armature_turns_about_its_neck():
    ada, bo = build_character(eyes="loose"), build_character("Bo", location=beside(60, 1))
    middle = eye_places(ada).mean(axis=0)
    bring_to_life(ada, bo)
    assert missed_deg(ada, lambda: eye_places(bo).mean(axis=0)) < 1
    assert np.linalg.norm(eye_places(ada).mean(axis=0) - middle) < 0.08


def test_the_rigs_limits_hold_and_the_neck_makes_up_for_them():
    ada, bo = person(), build_character("Bo", location=beside(75, 2))
    most = math.radians(15)
    limits = {"use_limit_y": True, "min_y": -most, "max_y": most, "owner_space": "LOCAL"}
    constrain(ada, "head", "LIMIT_ROTATION", **limits)
    bring_to_life(ada, bo)
    assert missed_deg(ada, lambda: eye_places(bo).mean(axis=0)) < 1
    head = ada.root.pose.bones["head"]
    own = ada.root.convert_space(
        pose_bone=head, matrix=head.matrix, to_space="LOCAL", from_space="POSE"
    )
    assert abs(own.to_euler().y) <= most + 1e-3
    assert yaw_deg(ada).min() > 40


def test_the_animators_head_keys_show_through_and_the_layer_comes_off(scene):
    ada, bo = person(), build_character("Bo", location=beside(0, 1.5))
    head = ada.root.pose.bones["head"]
    head.rotation_mode = "XYZ"
    for frame, turn_deg in ((1, 0), (12, 0), (20, 25), (30, -20), (40, 0)):
        head.rotation_euler.y = math.radians(turn_deg)
        head.keyframe_insert("rotation_euler", frame=frame)
    keyed_deg, before = yaw_deg(ada, range(1, 49)), inventory()
    bring_to_life(ada, bo)
    assert yaw_deg(ada, range(1, 49)) == pytest.approx(keyed_deg, abs=2)
    assert missed_deg(ada, lambda: eye_places(bo).mean(axis=0)) < 1
    assert api.status(ada.root).state == "fresh"
    api.remove(ada.root)
    assert inventory() == before


def test_the_head_is_still_until_the_dial_is_raised_and_then_exports(tmp_path, scene):
    ada, bo = person(), build_character("Bo", location=beside(75, 2))
    report = bring_to_life(ada, bo, amount=0.0)
    assert "head" not in report.moved
    assert any("Head" in note for note in report.notes)
    assert yaw_deg(ada) == pytest.approx(0, abs=0.5)

    bring_to_life(ada, bo)
    scene.frame_set(30)
    turned = ada.root.matrix_world @ ada.root.pose.bones["eye.L"].head
    api.export(tmp_path / "a.glb")
    import_alone(tmp_path / "a.glb")
    bpy.context.scene.frame_set(30)
    root = bpy.data.objects["Ada"]
    assert (root.matrix_world @ root.pose.bones["eye.L"].head - turned).length < 5e-4


def test_two_who_turn_to_each_other_meet_each_others_eyes():
    ada, bo = person(), person("Bo", location=beside(75, 1))
    api.settings(bo.root).partner = ada.root
    bring_to_life(ada, bo)
    bring_to_life(bo, ada)
    assert api.status(ada.root).state == "stale"
    api.add_life(ada.root)
    for one, other in ((ada, bo), (bo, ada)):
        assert api.status(one.root).state == "fresh"
        assert missed_deg(one, lambda other=other: eye_places(other).mean(axis=0)) < 1


def test_a_listener_allows_for_the_speakers_turn_to_a_third():
    ada, bo, cy = person(), person("Bo", location=beside(0, 1)), person("Cy", location=(2, -0.5, 0))
    bo.root.rotation_euler.z = math.pi
    for each in (ada, bo, cy):
        api.settings(each.root).style = "faithful"
        api.dials(each.root).darts = 0
    spoken = (cy, -60, -20), (bo, -10, 60), (cy, 70, 99), (ada, 110, 140)
    api.set_turns(api.SpokenTurn(each.root, *frames) for each, *frames in spoken)
    api.act_dialogue()
    assert np.abs(yaw_deg(bo, (25, 40))).min() > 40
    assert missed_deg(ada, lambda: eye_places(bo).mean(axis=0), (25, 40)) < 1.5


def test_a_keyed_dial_and_a_frame_range_bring_the_head_in_gently(scene):
    ada, bo = person(), build_character("Bo", location=beside(40, 2))
    scene.frame_end = 120
    settings, dials = api.settings(ada.root), api.dials(ada.root)
    settings.use_range, settings.frame_start, settings.frame_end = True, 1, 100
    settings.subframes = True
    for frame, amount in ((30, 0), (31, 1)):
        dials.head = amount
        dials.keyframe_insert("head", frame=frame)
    bring_to_life(ada, bo)
    yaws_deg = yaw_deg(ada, range(1, 121))
    assert yaws_deg[[5, 105]] == pytest.approx(0, abs=0.5)
    assert yaws_deg[60] == pytest.approx(24, abs=3)
    assert np.abs(np.diff(yaws_deg)).max() < 5
    assert missed_deg(ada, lambda: eye_places(bo).mean(axis=0), (45, 60.5, 88)) < 1


def test_a_slid_shot_keeps_its_head(scene):
    ada = person()
    eyes = [ada.root.pose.bones[name] for name in ("eye.L", "eye.R")]
    for eye in eyes:
        eye.rotation_mode = "XYZ"
        for frame, turn_deg in ((1, 0), (20, 0), (23, 40), (48, 40)):
            eye.rotation_euler.z = math.radians(turn_deg)
            eye.keyframe_insert("rotation_euler", frame=frame)
    bring_to_life(ada)
    before = faces(ada, HELD)
    for curve in curves_of(ada.root):
        for point in reversed(curve.keyframe_points):
            point.co_ui.x += 100
    scene.frame_end, scene.frame_start = 148, 101
    api.add_life(ada.root)
    assert np.ptp(yaw_deg(ada, np.add(HELD, 100))) > 15
    assert faces(ada, np.add(HELD, 100)) == pytest.approx(before, abs=1e-5)
