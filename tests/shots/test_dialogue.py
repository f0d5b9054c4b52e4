"""`animate --dialogue` and `--head`, and the same in a batch job."""

import numpy as np
import pytest

bpy = pytest.importorskip("bpy", reason="needs the blender extra")

from gazesmith.core.errors import GazesmithError
from gazesmith.media.sound import read_sound
from gazesmith.shots.batch.job import read_job
from gazesmith.shots.batch.recipe import recipe_of
from gazesmith_blender import api
from gazesmith_blender.rig.load import load_scene
from support.characters import build_character
from support.talk import RATE_HZ, buzz, write_rttm, write_sound


def test_the_dialogue_is_acted_and_plays_in_the_clip(
    gazesmith, scene, server, registered, tmp_path
):
    scene.frame_end = 36
    build_character("Ada"), build_character("Bo", location=(0.3, -1, 0))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    write_rttm(tmp_path / "ben.rttm", [("anyone", 1.0, 3.0)])
    write_sound(tmp_path / "a=b.wav", buzz([(1.0, 3.0)]))
    status, out, error = gazesmith(
        "animate", "shot.blend", "-o", "out.blend", "--dialogue", "Bo=ben.rttm", "a=b.wav",
        "--head", 0.5, "--frames", 22, 36, "--render", "frames", "--size", 16, 16, "--samples", 1,
    )  # fmt: skip
    assert status == 0, error
    assert "goes on to frame 73" in out
    load_scene(tmp_path / "out.blend")
    assert [(turn.speaker.name, turn.frame_start) for turn in api.turns()] == [("Bo", 25)]
    assert {(api.dials(c).head, api.status(c).state) for c in api.characters()} == {(0.5, "fresh")}
    [sound] = read_sound(tmp_path / "frames" / "out.mp4", RATE_HZ)
    assert np.argmax(np.abs(sound) > 0.05) / RATE_HZ == pytest.approx(3 / 24, abs=0.02)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--dialogue", "Ada=lost.wav"], "lost.wav does not exist"),
        (["--dialogue", "timeline", "--gaze", "a.csv"], "Leave one of them out"),
        (["--head", "nan"], "from 0 to 1"),
        (["--speakers", 2], "Add --dialogue"),
        (["stray.wav"], "extra argument"),
    ],
)
def test_wrong_options_are_refused_before_blender_starts(gazesmith, options, cause):
    status, _, error = gazesmith("animate", "shot.blend", "-o", "out.blend", *options)
    assert status != 0
    assert cause in error


def test_a_job_takes_each_form_and_its_recipe_follows_the_sound(tmp_path):
    def shots(*settings):
        tables = (
            f'[[shot]]\nname = "s{n}"\nscene = "a.blend"\n{s}\n' for n, s in enumerate(settings)
        )
        (tmp_path / "job.toml").write_text("version = 1\n" + "".join(tables))
        return [task.shot for task in read_job(tmp_path / "job.toml").tasks]

    for name in ("a.blend", "a.wav"):
        (tmp_path / name).touch()
    sound = str(tmp_path / "a.wav")
    made = shots(
        'dialogue = { Ada = "a.wav" }\nhead = 0.5',
        'dialogue = ["Ada=a.wav", "a.wav"]\nhead = false',
        'dialogue = "timeline"',
        "head = 1",
    )
    assert [(shot.direction.dialogue, shot.direction.head) for shot in made] == [
        ((("Ada", sound),), 0.5),
        ((("Ada", sound), ("", sound)), 0.0),
        ((), None),
        (None, 1.0),
    ]
    recipe = recipe_of(made[0], None, {}, {}, tmp_path)
    assert (recipe.settings["dialogue"], "a.wav" in recipe.inputs) == ([["Ada", "a.wav"]], True)
    with pytest.raises(GazesmithError, match=r"(?s)3 mistakes.*head.*b\.wav.*speakers"):
        shots("head = 2", 'dialogue = "b.wav"', "speakers = 2")
