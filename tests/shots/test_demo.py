"""The demo, at a size and a frame rate that render in moments."""

import av
import bpy
import numpy as np
import pytest
from PIL import Image

from gazesmith.media.sound import read_sound
from gazesmith.shots import demo
from gazesmith.shots.blender import Blender
from gazesmith.shots.scenes.render import render_picture
from gazesmith_blender.rig.load import load_scene

WIDTH, HEIGHT, STEP = 144, 64, 12
LUMA = (0.21, 0.72, 0.07)


def test_each_mouth_hears_its_own_lines_alone():
    lines = demo.read_lines()
    voices = demo.voices_of(read_sound(demo.SOUND, demo.RATE_HZ), lines)

    assert [line.speaker for line in lines] == ["Badger", "Fox", "Badger", "Fox"]
    for line in lines:
        during = slice(round(line.start_s * demo.FPS), round(line.end_s * demo.FPS))
        for speaker, voice in voices.items():
            loud = np.mean(np.array(voice)[during, 0] > 0.3)
            assert loud > 0.4 if speaker == line.speaker else loud == 0


@pytest.mark.slow
def test_the_clip_shows_the_saved_two_shot_keyed_and_acted(server, tmp_path):
    cast = demo.make_demo(tmp_path, demo.Quality(WIDTH, 2, STEP), Blender())

    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == sorted(demo.FILES)
    assert [(each["name"], each["notes"]) for each in cast] == [("Fox", []), ("Badger", [])]
    assert all(all(each["controls"].values()) for each in cast)
    assert read_sound(tmp_path / demo.CLIP, 8000).std() > 0.03
    with av.open(str(tmp_path / demo.CLIP)) as clip:
        assert "diffeyesyn" in clip.metadata["comment"]
        frames = np.array([each.to_ndarray(format="rgb24") for each in clip.decode(video=0)]) @ LUMA
    keyed, acted = frames[:, :HEIGHT], frames[:, -HEIGHT:]

    # Only a head's turn moves the ears and the hat, which are at the top.
    for side in (slice(WIDTH // 3), slice(-WIDTH // 3, None)):
        assert np.ptp(keyed[:, : HEIGHT // 4, side], axis=0).max() < 30
        assert np.ptp(acted[:, : HEIGHT // 4, side], axis=0).max() > 60

    scene = load_scene(tmp_path / demo.TWO_SHOT)
    markers = sorted(scene.timeline_markers, key=lambda marker: marker.frame)
    speaks = [marker.name for marker in markers if marker.name.endswith("speaks")]
    assert speaks == ["Badger speaks", "Fox speaks"] * 2
    assert all(sound.packed_file for sound in bpy.data.sounds)
    scene.frame_set(1 + 10 * STEP)
    render_picture(scene, tmp_path / "saved.png")
    saved = np.asarray(Image.open(tmp_path / "saved.png").convert("RGB")) @ LUMA
    assert np.abs(acted[10] - saved).mean() < np.abs(keyed[10] - saved).mean() / 2

    solo = load_scene(tmp_path / demo.SOLO)
    assert [obj.name for obj in solo.objects if obj.type == "ARMATURE"] == ["Fox"]
