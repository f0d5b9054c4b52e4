"""The tear line, the caruncle and the lid shadow, measured on the evaluated meshes."""

import json
from dataclasses import replace

import numpy as np
import pytest

bpy = pytest.importorskip("bpy", reason="needs the blender extra")

import bmesh
from mathutils import Matrix

from addon.eyeballs.support import everything, give, new_eyeballs, part, read_glb
from addon.layer.support import BLINK_FRAME, perform
from gazesmith_blender import api
from gazesmith_blender.blend.nodes import Nodes
from gazesmith_blender.core.errors import AddonError
from support.characters import (
    CENTRES,
    OPENING_DEG,
    RADIUS,
    build_character,
    lid_edges_deg,
    world_vertices,
)

pytestmark = [pytest.mark.usefixtures("addon"), pytest.mark.slow]

ALL = ("lid shadow", "caruncle", "tear line")
SHADOW, CARUNCLE, TEAR_LINE = range(3)
LID_BONES = {"blink_keys": (), "lid_bones": ("lid.T.L", "lid.B.L", "lid.T.R", "lid.B.R")}


def trim(side="L"):
    return bpy.data.objects[f"Lid trim.{side}"]


def tear_line_deg():
    """The height of the left one's foot, above and below the pupil."""
    x, y, z = (part(trim(), TEAR_LINE) - CENTRES[0]).T
    middle = np.flatnonzero(abs(x) < 0.05 * RADIUS)
    feet = middle[middle < len(x) / 9]
    return np.sort(np.degrees(np.arctan2(z, -y))[feet])[[-1, 0]]


def add_film(character, name, shader, edges_deg=(-30, 28), **inputs):
    """A band on the left eye, between two heights, which the blink key draws down."""
    skin = bmesh.new()  # the lids are joined to the skull, as a realistic head's are
    skin.from_mesh(character.face.data)
    points = list(skin.verts)
    for edge in np.ravel(character.lid_edges):
        skin.edges.new((points[edge], points[0]))
    skin.to_mesh(character.face.data)
    height, side = np.meshgrid(*np.radians([np.linspace(*edges_deg, 9), np.linspace(-70, 70, 9)]))
    unit = np.dstack([np.sin(side), -np.cos(side) * np.cos(height), np.cos(side) * np.sin(height)])
    mesh = bpy.data.meshes.new(name)
    faces = [(a, a + 1, a + 10, a + 9) for a in range(71) if a % 9 < 8]
    mesh.from_pydata((CENTRES[0] + 1.09 * RADIUS * unit.reshape(-1, 3)).tolist(), [], faces)
    mesh.materials.append(bpy.data.materials.new(name))
    node = Nodes(mesh.materials[0])
    node.tree.nodes.clear()
    inputs = {key: node(each) if isinstance(each, str) else each for key, each in inputs.items()}
    node("OutputMaterial", {"Surface": node(shader, inputs)})
    film = bpy.data.objects.new(name, mesh)
    bpy.context.scene.collection.objects.link(film)
    film.parent = character.root
    film.shape_key_add(name="Basis")
    blink = film.shape_key_add(name="eyeBlinkLeft")
    blink.value = 0
    for point in blink.data:
        point.co.z = min(point.co.z, CENTRES[0][2] - 0.3 * RADIUS)
    return film


@pytest.mark.parametrize("rig", [{}, LID_BONES], ids=["keys", "bones"])
def test_the_tear_line_keeps_to_the_lids_under_a_layer_and_after_a_bake(scene, eyes, rig):
    character = build_character(**rig)
    assert give(character.root, eyes).trim == ALL
    perform(character)
    for _ in ("layer", "bake"):
        uppers = []
        for frame in (1, BLINK_FRAME - 1, BLINK_FRAME, BLINK_FRAME + 2, 40):
            scene.frame_set(frame)
            upper, lower = lid_edges_deg(character)[0]
            assert sorted(tear_line_deg()) == pytest.approx(sorted([upper, lower]), abs=3.5)
            uppers.append(upper)
        assert np.ptp(uppers) > 30
        if api.status(character.root).state != "none":
            api.bake(character.root)


def test_the_shadow_lies_just_over_the_cornea_wherever_that_turns(eyes):
    character = build_character()
    give(character.root, eyes)
    bone = character.root.pose.bones["eye.L"]
    character.face.data.shape_keys.key_blocks["eyeBlinkLeft"].value = 0.4
    bone.rotation_mode, heights = "XYZ", []
    for bone.rotation_euler.z in (0, 0.6):
        ball = np.vstack([part(new_eyeballs()[0], slot) for slot in (0, 1)]) - CENTRES[0]
        shadow = part(trim(), SHADOW) - CENTRES[0]
        radii, out = np.linalg.norm(ball, axis=1), np.linalg.norm(shadow, axis=1)
        under = ((shadow / out[:, None]) @ (ball / radii[:, None]).T > np.cos(0.04)) * radii
        assert np.percentile(abs(out - under.max(1))[under.any(1)], 95) < 0.015 * RADIUS
        heights.append(out)
    assert np.abs(heights[1] - heights[0]).max() > 0.03 * RADIUS


def test_each_caruncle_is_by_the_nose_and_wetter_eyes_hold_more_tears(eyes):
    character, spans = build_character(), []
    for wetness in (0.0, 1.0):
        assert give(character.root, replace(eyes, wetness=wetness)).wetness == wetness
        spans.append(-np.diff(tear_line_deg())[0])
    assert spans[0] > spans[1] + 1.5
    assert 0 < part(trim("L"), CARUNCLE)[:, 0].max() < CENTRES[0][0] - 0.5 * RADIUS
    assert 0 > part(trim("R"), CARUNCLE)[:, 0].min() > CENTRES[1][0] + 0.5 * RADIUS


def test_it_lies_along_the_lids_as_subdivision_leaves_them(eyes):
    character = build_character()
    edge = character.lid_edges[0][0]
    for block in character.face.data.shape_keys.key_blocks:
        block.data[edge].co.z -= 0.2 * RADIUS  # a spike, which subdivision rounds off
    uppers = []
    for _ in ("coarse", "smooth"):
        give(character.root, eyes)
        uppers.append(tear_line_deg()[0])
        character.face.modifiers.new("Subdivision", "SUBSURF")
    assert uppers[1] > uppers[0] + 1.5


def test_it_follows_lids_that_are_objects_of_their_own(eyes):
    character = build_character(eyes="loose", blink_keys=())
    bpy.context.view_layer.objects.active = character.face
    character.face.select_set(True)
    bpy.ops.mesh.separate(type="LOOSE")
    shells = [obj for obj in bpy.data.objects if len(obj.data.vertices) == 45]
    for shell in shells:
        x, _, z = world_vertices(shell).mean(0)
        side, centre = ("L", CENTRES[0]) if x > 0 else ("R", CENTRES[1])
        shell.name = f"{'upper' if z > centre[2] else 'lower'} lid.{side}"
        shell.data.transform(Matrix.Translation(-centre))
        shell.parent, shell.location = character.face, centre
    give(character.root, eyes)
    assert tear_line_deg() == pytest.approx(OPENING_DEG, abs=3.5)
    bpy.data.objects["upper lid.L"].rotation_euler.x = np.radians(20)
    bpy.data.objects["lower lid.L"].rotation_euler.x = np.radians(-8)
    assert tear_line_deg() == pytest.approx(np.add(OPENING_DEG, (-20, 8)), abs=3.5)


@pytest.mark.parametrize(
    ("film", "choice", "ours", "stays"),
    [
        ({"shader": "BsdfPrincipled", "Alpha": 0.3}, "auto", ALL[1:], True),
        ({"shader": "BsdfGlass", "edges_deg": (-28, -22)}, "auto", ALL[:2], True),
        ({"shader": "BsdfPrincipled", "Alpha": 0.3}, "all", ALL, False),
        ({"shader": "BsdfPrincipled"}, "auto", ALL, False),
        ({"shader": "BsdfPrincipled", "Normal": "NormalMap"}, "auto", ALL, False),
        ({"shader": "TexImage"}, "auto", ALL[1:], True),
        ({"shader": "BsdfTransparent"}, "auto", ALL, True),
        ({"shader": "BsdfDiffuse", "edges_deg": (20, 26)}, "auto", ALL, True),
        ({"shader": "BsdfPrincipled"}, "none", (), True),
    ],
    ids=["shadow", "tears", "all", "opaque card", "fbx", "unlit", "invisible", "eyeliner", "none"],
)
def test_it_gives_way_to_what_the_rig_has_and_comes_off(eyes, film, choice, ours, stays):
    character = build_character()
    own = add_film(character, "Thing", **film)
    before = everything()
    give(character.root, eyes, trim=choice)
    left = trim().data.materials.keys() if ours else []
    assert left == [f"{name.capitalize()}.L" for name in ours]
    assert bool(len(world_vertices(own))) == stays
    api.remove_eyes(character.root)
    assert everything() == before


def test_a_gltf_has_it_in_plain_blended_materials_with_the_rigs_own_key_names(eyes, tmp_path):
    give(build_character().root, eyes)
    bpy.context.scene.frame_end = 2
    api.export(tmp_path / "ada.glb")
    gltf = read_glb(tmp_path / "ada.glb")
    materials = {material["name"]: material for material in gltf["materials"]}
    for name in ALL:
        material = materials[f"{name.capitalize()}.L"]
        assert material["alphaMode"] == "BLEND"
        assert "baseColorTexture" in material["pbrMetallicRoughness"]
    (mesh,) = (mesh for mesh in gltf["meshes"] if mesh["name"] == "Lid trim.L")
    assert "eyeBlinkLeft" in mesh["extras"]["targetNames"]


@pytest.mark.parametrize(
    "bad", [{"age": 101}, {"redness": "red"}, {"wetness": np.nan}, {"trim": 1}]
)
def test_a_bad_dial_is_refused_by_name(bad):
    with pytest.raises(AddonError, match=f"The {next(iter(bad))} is .* must be"):
        api.replace_eyes(build_character().root, **bad)


def test_bounces_that_release_0_2_0_raised_are_put_back(scene, eyes):
    root = build_character().root
    settings = {"version": 1, "settings": {"cycles.transparent_max_bounces": 1}}
    scene["gazesmith_render_settings"] = json.dumps(settings)
    scene.cycles.transparent_max_bounces = 4
    give(root, eyes)
    api.remove_eyes(root)
    assert scene.cycles.transparent_max_bounces == 1
