"""A face video, through the buttons and a real server, to the mesh."""

import numpy as np
import pytest

bpy = pytest.importorskip("bpy", reason="needs the blender extra")
pytest.importorskip("ai_edge_litert", reason="needs the face extra")

from addon.layer.support import over_frames, sights
from addon.layer.test_recording import facing_deg
from gazesmith_blender import api
from gazesmith_blender.connection.faces import SeveralFacesError
from support.characters import build_character, lid_edges_deg
from support.faces import played, two_faces
from support.videos import save_video

pytestmark = pytest.mark.usefixtures("addon", "server")


@pytest.fixture
def ada(scene):
    scene.frame_end = 12
    ada = build_character()
    api.settings(ada.root).style = "faithful"
    return ada


def test_the_eyes_and_a_wink_play_at_the_scenes_rate(ada, scene, tmp_path):
    holds = ("ahead", 10), ("right", 10), ("ahead", 5), ("wink", 4), ("ahead", 6)
    video = save_video(tmp_path / "take.mp4", played(*holds), layout="yuv420p")
    bpy.ops.gazesmith.choose_recording(filepath=str(video))
    assert scene.frame_end == 28
    assert sights(ada, (7, 11))[..., 0].mean(axis=1) == pytest.approx((0, 15), abs=4)
    gaps_deg = np.ptp(over_frames(lid_edges_deg, ada, (4, 22)), axis=2)
    assert gaps_deg[1] / gaps_deg[0] == pytest.approx((0, 1), abs=0.25)

    scene.frame_set(13)
    bpy.ops.gazesmith.look_into_lens()
    assert sights(ada, (7, 13))[..., 0].mean(axis=1) == pytest.approx((-15, 0), abs=4)


def test_a_head_that_is_turned_throughout_is_not_taken_to_be_at_rest(ada, tmp_path):
    video = save_video(tmp_path / "take.mp4", played(("turned", 10)), layout="yuv420p")
    api.import_recording(ada.root, video)
    assert over_frames(facing_deg, ada, [4])[0, 0] == pytest.approx(25, abs=6)


def test_one_of_several_faces_is_chosen_and_the_blend_keeps_no_picture(ada, scene, tmp_path):
    scene.frame_end, video = 19, two_faces(tmp_path / "two.mp4")

    def cancel(fraction):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        api.import_recording(ada.root, video, progress=cancel)
    with pytest.raises(SeveralFacesError, match="2: on the right") as several:
        api.import_recording(ada.root, video)
    assert [face.portrait.shape for face in several.value.faces] == [(128, 128, 3)] * 2
    assert api.status(ada.root).state == "none"

    bpy.ops.gazesmith.import_recording(filepath=str(video), face=2, lens_s=0)
    bpy.ops.gazesmith.add_life()
    assert sights(ada, (18,))[..., 0].mean() == pytest.approx(-15, abs=5)
    assert "The look at 0 s" in " ".join(api.status(ada.root).notes)
    assert not bpy.data.images
    assert "face" in bpy.ops.gazesmith.pick_face.get_rna_type().properties
