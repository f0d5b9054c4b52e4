"""Acting a dialogue in Blender: casting, the turns on the timeline, and what corrections do."""

import bpy
import numpy as np
import pytest
from scipy.io import wavfile

from addon.layer.support import inventory, reopen, shot_of
from gazesmith_blender import api
from gazesmith_blender.connection import session
from gazesmith_blender.core.steps import finish
from gazesmith_blender.layer import casting, dialogue, sound
from support.characters import build_character
from support.talk import buzz, real_clip, write_rttm, write_sound

pytestmark = pytest.mark.slow
with_sound = pytest.mark.skipif(not bpy.app.build_options.audaspace, reason="needs sound strips")


@pytest.fixture
def pair(scene):
    """They face the front, with Bo 58° to Ada's left."""
    scene.frame_end = 96
    ada, bo = build_character("Ada"), build_character("Bo", location=(1.0, -0.7, 0))
    bo.root.rotation_euler.z = -2.2
    return ada, bo


def spoken():
    return [
        (getattr(t.speaker, "name", t.speaker), t.frame_start, t.frame_end) for t in api.turns()
    ]


def write(*turns):
    api.set_turns(api.SpokenTurn(*turn) for turn in turns)


def marker(name, scene):
    return min((m for m in scene.timeline_markers if m.name == name), key=lambda m: m.frame)


def add_strip(scene, name, path, channel, frame):
    return scene.sequence_editor_create().strips.new_sound(name, str(path), channel, frame)


def test_one_call_casts_by_name_turns_the_heads_and_keeps_corrections(
    pair, scene, server, tmp_path
):
    ada, bo = pair
    acted = api.act_dialogue(write_rttm(tmp_path / "a.rttm", [("BO", 0.5, 2), ("ada", 2.5, 9)]))
    assert spoken() == [("Bo", 13, 49), ("Ada", 61, 217)]
    assert "goes on to frame 217" in acted.notes[0]
    report = next(each for each in acted.reports if each.character == "Ada")
    assert "head" in report.moved
    assert np.median(report.after_deg[:48, 0]) == pytest.approx(-58, abs=3)  # past the eyes' reach
    assert {api.status(each.root).state for each in pair} == {"fresh"}

    reopen(tmp_path / "shot.blend", ada, bo)
    bo.root.name = "Beau"
    assert api.status(ada.root).state == "fresh"
    marker("Bo stops", bpy.context.scene).frame = 30
    assert "turns" in api.status(ada.root).message
    api.dials(ada.root).head = 0
    api.act_dialogue()
    assert spoken() == [("Beau", 13, 30), ("Ada", 61, 217)]
    assert (api.dials(ada.root).head, api.status(ada.root).state) == (0, "fresh")
    api.remove_dialogue()
    assert (api.turns(), api.status(ada.root).state) == ((), "stale")


def test_a_failure_or_a_cancel_leaves_nothing(pair, server, tmp_path):
    def cancel(fraction):
        if fraction > 0.3:
            raise KeyboardInterrupt

    before = inventory()
    with pytest.raises(api.AddonError, match="no sound strip"):
        api.act_dialogue()
    with pytest.raises(api.AddonError, match="no file"):
        api.act_dialogue(tmp_path / "lost.wav")
    files = [write_rttm(tmp_path / "a.rttm")]
    if bpy.app.build_options.audaspace:
        files.append(write_sound(tmp_path / "a.wav", buzz([(1, 2)])))
    with pytest.raises(KeyboardInterrupt):
        api.act_dialogue(files, progress=cancel)
    assert inventory() == before
    assert not (api.turns() or bpy.data.sounds)


def test_listeners_turn_to_whoever_speaks(pair, scene):
    ada, bo = pair
    cy = build_character("Cy", location=(-1.0, -1.0, 0))
    write((bo.root, 1, 45), (cy.root, 50, 96), (ada.root, 200, 240), ("Phone", 300, 400))
    shot = shot_of(ada)
    first, second = shot.cues.ranges[:2]
    assert abs(second.start_s * 24 - 50) < 14
    sides = [shot.targets[look.name].face_deg[0, 0, 0] for look in (first, second)]
    assert sides[0] < -40 < 40 < sides[1]
    assert (shot.part.speaker, len(shot.part.talk.turns)) == (2, 4)


def test_markers_are_the_turns(pair, scene):
    ada, bo = (each.root for each in pair)
    write((ada, 1, 20), (ada, 20, 30), (bo, 40, 60), (ada, 70, 80))
    scene.timeline_markers.remove(marker("Bo stops", scene))
    scene.timeline_markers.remove(marker("Ada speaks", scene))
    assert spoken() == [("Ada", 20, 30), ("Bo", 40, 70), ("Ada", 70, 80)]
    with pytest.raises(api.AddonError, match="end after"):
        write((ada, 5, 5))


@with_sound
def test_the_strips_are_heard_and_the_turns_move_with_them(pair, scene, server):
    ada, bo = pair
    strip = add_strip(scene, "scene 4", real_clip("call.wav"), 1, -149)
    strip.frame_final_start, strip.frame_final_end = 1, 340
    script = dialogue.script_for(scene, None, [bo.root, ada.root])
    finish(dialogue.hear_steps(script, scene, session.hear))
    before, part = spoken(), shot_of(ada).part
    assert before[0][:2] == ("Bo", pytest.approx(1 + 6.69 * 24 - 150, abs=3))
    assert {name for name, *_ in before} == {"Ada", "Bo"}

    strip.frame_start += 10
    assert spoken() == [(name, start + 10, stop + 10) for name, start, stop in before]
    moved_s = shot_of(ada).part.talk.stresses[0].time_s - part.talk.stresses[0].time_s
    assert moved_s == pytest.approx(10 / 24)
    assert not dialogue.script_for(scene, None, None).sounds
    strip.frame_final_end -= 50
    assert dialogue.script_for(scene, None, None).sounds
    api.set_turns(api.turns()[1:])
    assert not dialogue.script_for(scene, None, None).sounds
    assert dialogue.SOUND_CHANGED in dialogue.remarks(scene)


@with_sound
def test_strips_that_name_a_character_are_its_track(pair, scene, tmp_path):
    path = write_sound(tmp_path / "take.wav", buzz([(0, 1)], length_s=2))
    for channel, name in enumerate(("bo_03", "room", "AdaLine2", "muted"), 1):
        strip = add_strip(scene, name, path, channel, channel)
    strip.mute = True
    strip.sound.pack()
    sent = sound.soundtrack(dialogue.script_for(scene, None, None).sounds, scene)
    tracks = [(clip.track, clip.one_voice, round(clip.start_s * 24)) for clip in sent.clips]
    assert tracks == [("Bo", True, 0), ("Channel 2", False, 1), ("Ada", True, 2)]


def hear(scene, audio):
    finish(dialogue.hear_steps(dialogue.script_for(scene, audio, None), scene, session.hear))


@with_sound
@pytest.mark.parametrize("names", [("take.rttm",), ("lines.rttm", "take.wav")])
def test_subtitles_go_where_their_sound_plays(pair, scene, server, tmp_path, names):
    path = write_sound(tmp_path / "take.wav", buzz([(0, 5)], length_s=6))
    strip = add_strip(scene, "take", path, 1, 101)
    strip.frame_final_start = 125
    write_rttm(tmp_path / names[0], [("Ada", 0, 0.5), ("Bo", 0.5, 2), ("Ada", 3, 4)])
    hear(scene, [tmp_path / name for name in names])
    assert spoken() == [("Bo", 125, 149), ("Ada", 173, 197)]
    assert dialogue.SOUND_CHANGED not in dialogue.remarks(scene)
    strip.frame_final_end -= 60
    assert not dialogue.script_for(scene, None, None).sounds
    assert dialogue.SOUND_CHANGED in dialogue.remarks(scene)


@with_sound
def test_a_lone_line_is_its_namesakes_and_a_chosen_file_is_heard_again_when_cut(
    pair, scene, server, tmp_path
):
    rate_hz, samples = wavfile.read(real_clip("call.wav"))
    wavfile.write(tmp_path / "bo_01.wav", rate_hz, samples[22 * rate_hz : 26 * rate_hz])
    hear(scene, tmp_path / "bo_01.wav")
    assert {name for name, *_ in spoken()} == {"Bo"}
    scene.sequence_editor.strips[0].frame_final_end -= 24
    assert [each.length_s for each in dialogue.script_for(scene, None, None).sounds] == [3]


def test_a_characters_skin_stands_for_it(pair, scene):
    ada, bo = (each.root for each in pair)
    write((bpy.data.objects["Ada face"], 1, 20), (ada, 30, 40), ("Voice", 50, 60))
    scene.gazesmith_dialogue.voices[1].character = bpy.data.objects["Bo face"]
    assert [turn.speaker for turn in api.turns()] == [ada, ada, bo]
    assert marker("Bo speaks", scene).frame == 50


def test_casting_leaves_voices_off_screen_and_extras_out(scene):
    people = [
        bpy.data.objects.new(f"{name} Rig", None)
        for name in ["Ab", "Bo", "Cy", "Di", "Ed", "Fi", "Gu"]
    ]
    ab, bo = people[:2]
    assert casting.cast(["x", "AB", "y"], [ab, bo], []) == [("x", bo), ("AB", ab), ("y", None)]
    assert casting.cast(["x"], [ab, bo], []) == [("x", ab), ("Bo Rig", bo)]
    assert casting.cast(["bo"], people, []) == [("bo", bo)]
    with pytest.raises(api.AddonError, match="there are 7"):
        casting.cast(["x"], people, [])
