"""Generated eyes with the rest of the product: the server, the layer, files and the operators."""

import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

bpy = pytest.importorskip("bpy", reason="needs the blender extra")

from addon.eyeballs.support import everything, give, new_eyeballs, pupil_radius, read_glb
from addon.layer.support import looking_character, over_frames, perform
from gazesmith_blender import api
from gazesmith_blender.connection import session
from gazesmith_blender.protocol import wire
from gazesmith_blender.ui.eyes import gallery
from support.characters import ARKIT_LOOKS, build_character, world_vertices

pytestmark = pytest.mark.usefixtures("addon")

FRAMES = (1, 12, 24, 48)
PHOTO = Path(__file__).resolve().parents[4] / "shared/data/eyes/commons/cc01_blue.jpg"
SMALL = {"seed": 3, "size_px": 64}


def left_eye():
    return over_frames(world_vertices, new_eyeballs()[0], FRAMES)


@pytest.mark.parametrize(
    "rig", [{}, {"eyes": "objects"}, {"eyes": "fixed", "look_keys": ARKIT_LOOKS}], ids=str
)
def test_pupils_follow_the_take_through_a_bake_an_export_and_a_reopening(eyes, tmp_path, rig):
    character = build_character(**rig)
    give(character.root, eyes)
    still = pupil_radius(new_eyeballs()[0])
    take = perform(character)
    radii = over_frames(pupil_radius, new_eyeballs()[0], FRAMES)
    assert radii / still == pytest.approx(take.pupil_mm[np.subtract(FRAMES, 1)] / 4, rel=0.03)
    layered = left_eye()
    assert np.ptp(layered[:, 0, 0]) > 0.001

    api.export(tmp_path / "ada.glb")
    gltf = read_glb(tmp_path / "ada.glb")
    nodes = {node["name"]: index for index, node in enumerate(gltf["nodes"])}
    targets = [channel["target"] for channel in gltf["animations"][0]["channels"]]
    assert {"node": nodes["Eyeball.L"], "path": "weights"} in targets
    materials = {material["name"]: material for material in gltf["materials"]}
    assert "baseColorTexture" in materials["Iris.L"]["pbrMetallicRoughness"]
    assert materials["Cornea.L"]["alphaMode"] == "BLEND"
    assert materials["Cornea.L"]["pbrMetallicRoughness"]["baseColorFactor"][3] < 0.3

    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "ada.blend"))
    api.bake(character.root, tolerance_deg=0.05)
    assert np.abs(left_eye() - layered).max() < 1e-4

    import gazesmith_blender

    gazesmith_blender.unregister()
    try:
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "ada.blend"), use_scripts=False)
        assert np.abs(left_eye() - layered).max() < 1e-6
        maps = [(bool(image.packed_file), image.size[0]) for image in bpy.data.images]
        assert sorted(maps) == [(True, 128)] * 8 + [(True, 256)] * 4
    finally:
        gazesmith_blender.register()


def test_either_order_gives_the_same_performance(server):
    root = looking_character().root
    api.add_life(root)
    api.replace_eyes(root, **SMALL)
    assert api.status(root).state == "fresh"
    assert api.status(root).found["pupils"] == "pupil_dilate"
    assert api.fitted_eyes(root).made_by["iris"].startswith("controleye-iris-")
    life_first = left_eye()

    api.remove_eyes(root)
    assert (api.status(root).state, api.status(root).message) == (
        "stale",
        "The eyeballs have changed.",
    )
    api.remove(root)
    api.replace_eyes(root, **SMALL)
    api.add_life(root)
    assert np.abs(left_eye() - life_first).max() < 1e-6


def test_a_layer_that_followed_a_curve_is_not_performed_again(server):
    root = build_character().root
    api.add_life(root, gaze=([0, 2], [[10, 0], [10, 0]]))
    api.replace_eyes(root, **SMALL)
    assert api.status(root).state == "stale"
    assert left_eye()[2, 0, 0] < 0.032 - 0.001  # it still looks to its right


def test_the_operators_can_be_undone(server):
    build_character()
    before = everything()
    bpy.ops.ed.undo_push()
    choices = {"color": "amber", "procedural_iris": True, **SMALL}
    assert bpy.ops.gazesmith.replace_eyes("EXEC_DEFAULT", True, **choices)
    assert api.fitted_eyes(api.characters()[0]).made_by["iris"] == "procedural-1"
    assert api.fitted_eyes(api.characters()[0]).summary == "amber eyes, seed 3"
    fitted = everything()
    assert bpy.ops.gazesmith.remove_eyes("EXEC_DEFAULT", True) == {"FINISHED"}
    assert everything() == before
    bpy.ops.ed.undo()
    assert everything() == fitted
    assert bpy.data.images["iris.L"].size[0] == 64
    bpy.ops.ed.undo()
    assert everything() == before


def test_previews_show_six_seeds_in_the_colour(server):
    bpy.ops.gazesmith.preview_eyes(seed=4, color="blue")
    assert list(gallery.icons) == [4, 5, 6, 7, 8, 9]
    pictures = [np.array(each.image_pixels_float[:]) for each in gallery.previews.values()]
    red, _, blue, _ = np.reshape(pictures, (-1, 4)).mean(0)
    assert blue > red > 0
    assert np.abs(pictures[0] - pictures[1]).max() > 0.1
    assert not bpy.data.images


@pytest.mark.skipif(not PHOTO.is_file(), reason="needs ../shared/data/eyes")
@pytest.mark.slow
def test_a_photo_colours_the_eyes_and_is_not_kept(server, tmp_path):
    root, choices = build_character().root, {"procedural_iris": True, **SMALL}
    colour = api.replace_eyes(root, like=PHOTO, **choices).color
    assert colour.startswith("rings:")
    api.remove_eyes(root)
    assert bpy.ops.gazesmith.replace_eyes(like=str(PHOTO), **choices) == {"FINISHED"}
    assert api.fitted_eyes(root).color == colour
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "eyes.blend"), compress=False, copy=True)
    assert PHOTO.stem.encode() not in (tmp_path / "eyes.blend").read_bytes()


def test_a_pair_is_alike_but_not_the_same(eyes):
    left, right = (
        np.asarray(Image.open(io.BytesIO(eye.pngs["iris"])), float)
        for eye in (eyes.left, eyes.right)
    )
    assert np.abs(left.mean((0, 1)) - right.mean((0, 1))).max() < 10 < np.abs(left - right).max()


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"color": "plaid"}, "'plaid'. It must be blue"),
        ({"color": (1, 0, 0)}, "must be text"),
        ({"like": "absent.jpg"}, "no photo at absent.jpg"),
        ({"like": __file__}, "test_workflow.py is damaged, or is not a PNG"),
        ({"like": __file__, "color": "blue"}, "one or the other"),
        ({"seed": -1}, "seed is -1"),
        ({"seed": 1.5}, "whole number"),
        ({"size_px": 100_000}, "4096"),
        ({"iris_scale": float("nan")}, "from 0.5 to 2.0"),
    ],
)
def test_bad_choices_are_named_and_change_nothing(server, choice, message):
    root = build_character().root
    before = everything()
    with pytest.raises(api.AddonError, match=message):
        api.replace_eyes(root, **choice)
    assert everything() == before


def test_too_many_thumbnails_are_refused(server):
    with pytest.raises(api.AddonError, match="from 1 to 24 seeds"):
        session.make_thumbnails(wire.ThumbnailsRequest(tuple(range(25))))
