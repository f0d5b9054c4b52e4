"""The Dialogue panel's operators, as a script calls them."""

import pytest

bpy = pytest.importorskip("bpy", reason="needs the blender extra")

from gazesmith_blender import api
from support.characters import build_character
from support.talk import write_rttm

ops = bpy.ops.gazesmith

pytestmark = pytest.mark.usefixtures("addon")


def test_the_selection_is_the_cast_and_turns_can_be_split_and_given(scene, server, tmp_path):
    scene.frame_end = 24
    ada, _, cy = (build_character(name, location=(x, 0, 0)).root for x, name in enumerate("ABC"))
    ada.select_set(True), cy.select_set(True)
    bpy.context.view_layer.objects.active = cy
    write_rttm(tmp_path / "a.rttm", [("first", 0, 1), ("second", 1, 2)])
    ops.act_dialogue(directory=str(tmp_path), files=[{"name": "a.rttm"}])
    assert api.turns() == (api.SpokenTurn(cy, 1, 25), api.SpokenTurn(ada, 25, 49))

    scene.frame_current = 10
    ops.edit_turn(action="SPLIT", turn=0)
    ops.edit_turn(action="GIVE", turn=1, voice=1)
    ops.edit_turn(action="REMOVE", turn=2)
    assert api.turns() == (api.SpokenTurn(cy, 1, 10), api.SpokenTurn(ada, 10, 25))
    scene.gazesmith_dialogue.voices[0].character = None
    assert "first speaks" in scene.timeline_markers
    ops.remove_dialogue()
    assert not api.turns()
