"""A layer of format 1, under which no driver followed.

Release 0.2.0 wrote the file, from `looking_character` and `known_take`. A triangle's shape key is
driven by the left blink key, and another triangle's by the left eye bone's rotation property.
"""

from pathlib import Path

import numpy as np
import pytest

bpy = pytest.importorskip("bpy", reason="needs the blender extra")
if bpy.app.version < (5,):
    pytest.skip("Blender 5 saved the file", allow_module_level=True)

import gazesmith_blender
from addon.layer.rigs import wiring
from addon.layer.support import BLINK_FRAME, over_frames
from gazesmith_blender import api
from gazesmith_blender.layer.store import layer_of
from support.characters import world_vertices

STORED = Path(__file__).parent / "stored" / "0.2.0" / "lashes.blend"


def played_mm(name):
    return 1000 * over_frames(world_vertices, bpy.data.objects[name], (1, BLINK_FRAME, 24))


def test_the_take_is_kept_and_its_drivers_now_follow():
    bpy.ops.wm.open_mainfile(filepath=str(STORED), use_scripts=False)
    face_mm = played_mm("Ada face")
    assert np.ptp(played_mm("Lashes"), axis=0).max() == 0
    gazesmith_blender.register()
    try:
        bpy.ops.wm.open_mainfile(filepath=str(STORED), use_scripts=False)
        ada = bpy.data.objects["Ada"]
        assert (api.status(ada).state, layer_of(ada).read().version) == ("fresh", 3)
        assert played_mm("Ada face") == pytest.approx(face_mm, abs=1e-3)
        assert np.ptp(played_mm("Lashes"), axis=0).max() == pytest.approx(20, abs=0.01)
        assert np.ptp(played_mm("Fold"), axis=0).max() > 4
        api.remove(ada)
        assert "Gazesmith" not in str(wiring())
    finally:
        bpy.ops.wm.read_homefile(use_empty=True)
        gazesmith_blender.unregister()
