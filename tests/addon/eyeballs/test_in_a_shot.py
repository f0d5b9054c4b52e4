"""Generated eyes among other characters, and among what the animator has added."""

from dataclasses import replace

import numpy as np
import pytest

bpy = pytest.importorskip("bpy", reason="needs the blender extra")

from addon.eyeballs.support import everything, give, new_eyeballs, paint_irises
from addon.layer.support import import_alone
from gazesmith_blender import api
from support.characters import CENTRES, RADIUS, RINGS_DEG, build_character, world_vertices

pytestmark = pytest.mark.usefixtures("addon")


def add_empty(scene, name):
    empty = bpy.data.objects.new(name, None)
    scene.collection.objects.link(empty)
    return empty


def test_different_maps_have_different_paths(eyes):
    ada, bo = build_character(), build_character("Bo", location=(1, 0, 0))
    give(ada.root, eyes)
    give(ada.root, eyes)  # made while the first pair holds the plain names
    give(bo.root, replace(eyes, left=eyes.right, right=eyes.left))
    maps = {(image.filepath, image.packed_file.data) for image in bpy.data.images}
    assert len(dict(maps)) == len(maps) >= 16 + 4


@pytest.mark.parametrize("name", ["ada.glb", "ada.fbx"])
def test_an_export_of_new_irises_shows_them_on_the_characters_own_whites(
    scene, eyes, tmp_path, name
):
    character = build_character()
    paint_irises(character)
    give(character.root, eyes, keep_eyeballs=True)
    scene.frame_end, before = 2, everything()
    api.export(tmp_path / name)
    assert everything() == before

    import_alone(tmp_path / name)
    face = next(obj for obj in bpy.data.objects if obj.type == "MESH" and obj.parent)
    red, _, blue = colour_at(face, RINGS_DEG[3])
    assert blue > red  # it was brown
    assert colour_at(face, 45) == pytest.approx(0.906, abs=0.02)  # a linear 0.8


def colour_at(face, ring_deg):
    """The mean texture colour on a ring of the left eyeball."""
    mesh, colours = face.data, []
    bpy.context.scene.frame_set(1)
    arms = world_vertices(face) - CENTRES[0]
    radii = np.linalg.norm(arms, axis=1)
    on_ring = (radii < 1.06 * RADIUS) & (
        np.abs(np.degrees(np.arccos(-arms[:, 1] / radii)) - ring_deg) < 2
    )
    pixels = {each: np.reshape(each.pixels[:], (*each.size, 4)) for each in bpy.data.images}
    for polygon in mesh.polygons:
        material = mesh.materials[polygon.material_index]
        for node in (each for each in material.node_tree.nodes if each.type == "TEX_IMAGE"):
            size = node.image.size[0]
            for loop in (i for i in polygon.loop_indices if on_ring[mesh.loops[i].vertex_index]):
                column, row = np.minimum(
                    np.array(mesh.uv_layers[0].data[loop].uv) * size, size - 1
                ).astype(int)
                colours.append(pixels[node.image][row, column, :3])
    return np.mean(colours, axis=0)


@pytest.mark.parametrize("again", [False, True])
@pytest.mark.parametrize("tidy", ["move", "remove_unused"])
def test_own_irises_come_back_after_the_slots_were_tidied(eyes, tidy, again):
    character = build_character()
    paint_irises(character)
    face = bpy.context.view_layer.objects.active = character.face
    face.select_set(True)

    def materials():
        return [face.data.materials[each.material_index].name for each in face.data.polygons]

    own = materials()
    give(character.root, eyes, keep_eyeballs=True)
    painted = materials()
    if tidy == "move":
        face.active_material_index = 2
        for _ in range(2):
            bpy.ops.object.material_slot_move(direction="UP")
    else:
        bpy.ops.object.material_slot_remove_unused()
        assert "Brown" not in face.data.materials
    if again:
        give(character.root, eyes, keep_eyeballs=True)
    assert materials() == painted
    api.remove_eyes(character.root)
    assert materials() == own


def test_another_pair_keeps_the_animators_pupils(scene, eyes):
    root = build_character().root
    give(root, eyes)
    left, right = (each.data.shape_keys.key_blocks["pupil_dilate"] for each in new_eyeballs())
    right.value = 0.25
    for frame, left.value in ((1, 0.0), (9, 0.75)):
        left.keyframe_insert("value", frame=frame)
    give(root, eyes)
    scene.frame_set(9)
    pupils = [each.data.shape_keys.key_blocks["pupil_dilate"].value for each in new_eyeballs()]
    assert pupils == [0.75, 0.25]


@pytest.mark.parametrize("kind", ["bones", "objects"])
def test_what_hung_on_a_new_eyeball_stays_in_place(scene, eyes, kind):
    root = build_character(eyes=kind, location=(1, 2, 0)).root
    give(root, eyes)
    glint = add_empty(scene, "Glint")
    glint.parent, glint.location = new_eyeballs()[0], (0, -0.02, 0)
    bpy.context.view_layer.update()
    before = np.array(glint.matrix_world)
    api.remove_eyes(root)
    assert np.array(glint.matrix_world) == pytest.approx(before, abs=1e-6)


def test_new_eyeballs_are_hidden_when_the_old_ones_were(scene, eyes):
    character = build_character(eyes="objects")
    old = character.eyeballs[0][0]
    old.pass_index = 3
    for frame, old.hide_render in ((9, True), (1, False)):
        old.keyframe_insert("hide_render", frame=frame)
    give(character.root, eyes)
    assert [each.pass_index for each in new_eyeballs()] == [3, 0]
    for frame, hidden in ((9, [True, False]), (1, [False, False])):
        scene.frame_set(frame)
        assert [each.hide_render for each in new_eyeballs()] == hidden


@pytest.mark.parametrize(("kind", "named"), [("objects", True), ("bones", False)])
def test_a_control_that_slid_on_the_old_eyeball_is_named(scene, eyes, kind, named):
    """With bones the target is the whole face, which is still there."""
    character = build_character(eyes=kind)
    control = add_empty(scene, "Lid control")
    control.location = CENTRES[0] + (0, -0.03, 0.01)
    control.constraints.new("SHRINKWRAP").target = character.eyeballs[0][0]
    notes = give(character.root, eyes).notes
    assert any('"Shrinkwrap" on "Lid control"' in note for note in notes) == named
