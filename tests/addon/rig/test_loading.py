"""Files of each kind open, and bad ones are explained."""

import json
import math
import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose

bpy = pytest.importorskip("bpy")

from mathutils import Quaternion

from addon.rig.posing import show
from gazesmith_blender.core.errors import AddonError
from gazesmith_blender.rig import vrm
from gazesmith_blender.rig.find import find_characters
from gazesmith_blender.rig.load import load_scene
from gazesmith_blender.rig.probe import probe
from gazesmith_blender.rig.sample import sample_all
from support.characters import LOOK_DEG, build_character

pytestmark = pytest.mark.slow


def write_vrm(path, declare):
    """Export the scene as glTF, with the extensions that `declare` makes from its nodes."""
    bpy.ops.export_scene.gltf(filepath=str(path.with_suffix(".glb")))
    data, gltf = path.with_suffix(".glb").read_bytes(), vrm.read_json(path.with_suffix(".glb"))
    gltf["extensions"] = declare({node["name"]: i for i, node in enumerate(gltf["nodes"])})
    text = json.dumps(gltf).encode()
    text += b" " * (-len(text) % 4)
    binary = data[20 + struct.unpack_from("<I", data, 12)[0] :]
    sizes = struct.pack("<II", 20 + len(text) + len(binary), len(text))
    path.write_bytes(data[:8] + sizes + b"JSON" + text + binary)


@pytest.mark.parametrize("suffix", [".fbx", ".glb"])
def test_an_exported_character_is_found_again(scene, tmp_path, suffix):
    build_character(pupil_key="pupil")
    path = tmp_path / f"ada{suffix}"
    (bpy.ops.export_scene.fbx if suffix == ".fbx" else bpy.ops.export_scene.gltf)(
        filepath=str(path)
    )
    scene = load_scene(path)
    (character,) = find_characters(scene)
    rig = probe(character)
    assert rig.lacks == ()
    assert_allclose(abs(sample_all(rig, scene, [1]).head_wxyz[0]), [0, 0, 0, 1], atol=1e-3)


def test_a_vrm_says_what_its_names_do_not(scene, tmp_path):
    build_character(eye_names=("b7", "b8"), head_name="b6", blink_keys=("m1", "m2"))

    def declare(nodes):
        bones = {"head": "b6", "leftEye": "b7", "rightEye": "b8"}
        binds = [{"node": nodes["Ada face"], "index": index, "weight": 1} for index in (0, 1)]
        return {
            "VRMC_vrm": {
                "humanoid": {"humanBones": {k: {"node": nodes[v]} for k, v in bones.items()}},
                "expressions": {"preset": {"blink": {"morphTargetBinds": binds}}},
                "lookAt": {"type": "bone", "rangeMapHorizontalOuter": {"outputScale": 14}},
            }
        }

    write_vrm(tmp_path / "ada.vrm", declare)
    (character,) = find_characters(load_scene(tmp_path / "ada.vrm"))
    rig = probe(character)
    assert (rig.summary()["eyes"], rig.summary()["blinks"]) == ("b7, b8", "m1, m2")
    assert rig.limits_deg == (-14, 14, -10, 10)

    character[vrm.PROPERTY] = json.dumps({"version": vrm.FORMAT_VERSION + 1})
    with pytest.raises(AddonError, match="Update the add-on"):
        probe(character)


def avatar(tmp_path, version, expressions=(), look=None, maps=()):
    """Export the scene as a VRM, and open that. Binds are a mesh, a key's index and a weight."""

    def declare(nodes):
        bones = {"head": nodes["head"]}
        if "eye.L" in nodes:
            bones |= {"leftEye": nodes["eye.L"], "rightEye": nodes["eye.R"]}
        if version == 1:
            presets = {
                name: {
                    "morphTargetBinds": [
                        {"node": nodes[m], "index": i, "weight": w} for m, i, w in binds
                    ]
                }
                for name, binds in dict(expressions).items()
            }
            ranges = {f"rangeMap{way}": {"outputScale": y} for way, y in dict(maps).items()}
            return {
                "VRMC_vrm": {
                    "humanoid": {"humanBones": {k: {"node": node} for k, node in bones.items()}},
                    "expressions": {"preset": presets},
                    "lookAt": ranges | ({"type": "expression"} if look else {}),
                }
            }
        gltf = vrm.read_json(tmp_path / "ada.glb")
        groups = [
            {
                "presetName": name.lower(),
                "binds": [
                    {"mesh": gltf["nodes"][nodes[m]]["mesh"], "index": i, "weight": 100 * w}
                    for m, i, w in binds
                ],
            }
            for name, binds in dict(expressions).items()
        ]
        halved = [0, 0, 0, 0.5, 1, 0.5, 0.5, 0]
        ranges = {f"lookAt{w}": {"curve": halved, "yRange": 2 * y} for w, y in dict(maps).items()}
        return {
            "VRM": {
                "humanoid": {"humanBones": [{"bone": k, "node": n} for k, n in bones.items()]},
                "blendShapeMaster": {"blendShapeGroups": groups},
                "firstPerson": ranges | {"lookAtTypeName": "BlendShape" if look else "Bone"},
            }
        }

    write_vrm(tmp_path / "ada.vrm", declare)
    (character,) = find_characters(load_scene(tmp_path / "ada.vrm"))
    return character


def turned_deg(rig, gaze_deg):
    """How far to the right each eye's bone turns to show a look."""
    bones = bpy.data.objects[rig.character].pose.bones
    show(rig, gaze_deg)
    turns = [bones[e].matrix @ bones[e].bone.matrix_local.inverted() for e in ("eye.L", "eye.R")]
    return [-math.degrees(turn.to_euler().z) for turn in turns]


@pytest.mark.parametrize("version", [0, 1])
@pytest.mark.parametrize(
    ("outer", "inner", "look_deg", "expected_deg"),
    [(12, 6, 12, (6, 12)), (12, 6, -6, (-6, -3)), (4, 12, 12, (12, 4)), (12, 0, 9, (0, 9))],
)
def test_each_eye_of_a_vrm_keeps_to_its_own_map(
    scene, tmp_path, version, outer, inner, look_deg, expected_deg
):
    build_character()
    maps = {"HorizontalOuter": outer, "HorizontalInner": inner, "VerticalDown": 7, "VerticalUp": 5}
    rig = probe(avatar(tmp_path, version, maps=maps))
    assert rig.limits_deg == (-12, 12, -7, 5)
    assert_allclose(turned_deg(rig, (look_deg, 0)), expected_deg, atol=0.01)


def test_the_animator_may_turn_an_eye_past_its_inner_map(scene, tmp_path):
    build_character()
    character = avatar(tmp_path, 1, maps={"HorizontalOuter": 12, "HorizontalInner": 3})
    for name in ("eye.L", "eye.R"):
        bone = character.pose.bones[name]
        rest = bone.bone.matrix_local.to_quaternion()
        bone.rotation_quaternion = rest.inverted() @ Quaternion((0, 0, -1), math.radians(9)) @ rest
    assert_allclose(turned_deg(probe(character), (11, 0)), (9, 11), atol=0.01)


@pytest.mark.parametrize("version", [0, 1])
@pytest.mark.parametrize("eyes", ["fixed", "bones"])
def test_a_vrms_expressions_go_no_further_than_their_weights(scene, tmp_path, version, eyes):
    build_character(eyes=eyes, blink_keys=(), look_keys=[f"m{index}" for index in range(8)])
    ways = {
        "lookUp": (0, 4, 1),
        "lookDown": (1, 5, 0.5),
        "lookLeft": (3, 6, 1),
        "lookRight": (2, 7, 1),
    }
    binds = {way: [("Ada face", a, w), ("Ada face", b, w)] for way, (a, b, w) in ways.items()}
    maps = {"HorizontalOuter": 0.6, "HorizontalInner": 0.1, "VerticalDown": 3.9, "VerticalUp": 0.25}
    rig = probe(avatar(tmp_path, version, binds, "expression", maps))
    assert_allclose(rig.limits_deg, LOOK_DEG * np.array([-0.6, 0.6, -0.5, 0.25]), atol=0.2)


@pytest.mark.parametrize("version", [0, 1])
def test_a_vrms_blink_takes_what_is_bound_to_it_and_no_namesake(scene, tmp_path, version):
    build_character(blink_keys=("m1",), lashes=True)
    lashes = bpy.data.objects["Ada lashes"]
    lashes.data.shape_keys.key_blocks["m1"].name = "m2"
    lashes.shape_key_add(name="m1").value = 0
    binds = {"blink": [("Ada face", 0, 1), ("Ada lashes", 0, 1)]}
    (blink,) = probe(avatar(tmp_path, version, binds)).blinks
    assert {(k.object, k.name) for k in blink.keys} == {("Ada face", "m1"), ("Ada lashes", "m2")}


def test_damaged_vrm_data_is_explained(scene, tmp_path):
    build_character()
    write_vrm(tmp_path / "ada.vrm", lambda nodes: {"VRM": {"humanoid": 3}})
    with pytest.raises(AddonError, match="VRM data is damaged"):
        load_scene(tmp_path / "ada.vrm")


@pytest.mark.parametrize("suffix", [".blend", ".fbx", ".glb", ".vrm", ".obj"])
def test_a_file_that_is_not_what_it_says_is_explained(scene, tmp_path, suffix):
    path = tmp_path / f"notes{suffix}"
    with pytest.raises(AddonError, match="notes"):
        load_scene(path)
    path.write_text("Remember to rig the eyes.")
    with pytest.raises(AddonError, match="notes") as raised:
        load_scene(path)
    assert "\n" not in str(raised.value)


def test_a_scenes_scripts_are_not_run(scene, tmp_path):
    script = bpy.data.texts.new("setup.py")
    script.write("import bpy\nbpy.data.scenes[0]['ran'] = True")
    script.use_module = True
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.context.preferences.filepaths.use_scripts_auto_execute = True
    try:
        assert "ran" not in load_scene(tmp_path / "shot.blend")
    finally:
        bpy.context.preferences.filepaths.use_scripts_auto_execute = False


def test_an_fbx_with_a_lamp_opens(scene, tmp_path):
    scene.collection.objects.link(bpy.data.objects.new("Key", bpy.data.lights.new("Key", "SUN")))
    bpy.ops.export_scene.fbx(filepath=str(tmp_path / "lit.fbx"))
    assert load_scene(tmp_path / "lit.fbx").objects["Key"].type == "LIGHT"
