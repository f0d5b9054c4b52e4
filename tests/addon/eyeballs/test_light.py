"""The light eye, fitted and exported."""

import bpy
import pytest

from addon.layer.support import import_alone
from gazesmith_blender import api
from gazesmith_blender.eyeballs.store import eyeballs_of
from support.characters import build_character

pytestmark = [pytest.mark.usefixtures("addon", "server"), pytest.mark.slow]


def test_a_light_eye_is_one_small_mesh_whose_pupil_moves(scene, tmp_path):
    ada = build_character().root
    scene.frame_end = 12
    fitted = api.replace_eyes(ada, light=True, procedural_iris=True)
    assert (len(eyeballs_of(ada)), fitted.trim) == (2, ())
    [exported] = api.export(tmp_path / "ada.glb", clips=True)
    assert "pupils" in exported.moved

    import_alone(tmp_path / "ada.glb")
    for mesh in (bpy.data.meshes["Eyeball.L"], bpy.data.meshes["Eyeball.R"]):
        [material] = mesh.materials
        images = [node.image for node in material.node_tree.nodes if node.type == "TEX_IMAGE"]
        assert [image.size[:] for image in images] == [(512, 512)] * 2
        assert len(mesh.polygons) < 1100
