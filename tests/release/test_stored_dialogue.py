"""Layers of format 3, notes and a dialogue. `make_stored.write_dialogue` says what is in it."""

from pathlib import Path

import numpy as np
import pytest

bpy = pytest.importorskip("bpy", reason="needs the blender extra")
if bpy.app.version < (5,):
    pytest.skip("Blender 5 saved the file", allow_module_level=True)

import gazesmith_blender
from addon.layer.support import over_frames
from gazesmith_blender import api
from support.characters import world_vertices

STORED = Path(__file__).parent / "stored" / "0.3.0" / "dialogue.blend"


@pytest.fixture
def cast():
    gazesmith_blender.register()
    bpy.ops.wm.open_mainfile(filepath=str(STORED), use_scripts=False)
    yield [bpy.data.objects[name] for name in ("Ada", "Bo", "Cy")]
    bpy.ops.wm.read_homefile(use_empty=True)
    gazesmith_blender.unregister()


def test_layers_notes_and_turns_are_as_they_were_saved(cast):
    ada, bo, cy = cast
    assert [(api.status(each).state, api.dials(each).head) for each in cast] == [("fresh", 1)] * 3
    assert api.turns() == (api.SpokenTurn(bo, 13, 40), api.SpokenTurn(ada, 61, 85))
    assert [(note.label, note.frame_start, note.frame_end) for note in api.notes(ada)] == [
        ("thinking", 10, 30),
        ("more calm", 60, None),
        ("glance at Cy", 40, None),
        ("double blink", 70, None),
        ("2 nods", 80, None),
    ]
    assert {(note.target, note.from_crowd) for note in api.notes(cy)} == {(ada, True)}
    face = over_frames(world_vertices, bpy.data.objects["Ada face"], (5, 50))
    assert np.abs(face[0] - face[1]).max() > 0.01  # the head turns from Bo to Cy


def test_the_turns_follow_their_strip_and_are_acted_again(cast, server):
    ada, bo, _ = cast
    bpy.context.scene.sequence_editor.strips[0].frame_start += 5
    api.add_life(bo)
    assert bpy.context.scene.timeline_markers["Bo speaks"].frame == 18
    assert api.status(bo).state == "fresh"
    acted = api.act_dialogue()
    assert acted.turns == (api.SpokenTurn(bo, 18, 45), api.SpokenTurn(ada, 66, 90))
    assert (acted.notes, api.status(ada).state, len(api.notes(ada))) == ((), "fresh", 5)
