"""How long a minute's two-shot takes, from a mixed track: as a command, and as a click.

The sound is TALK's call.wav, twice over. The peer of the click is Add Life on both characters, with
no dialogue.
"""

import math
import tempfile
from pathlib import Path

import bpy
import numpy as np
from scipy.io import wavfile

import evidence
import gazesmith
import gazesmith_blender
import timing
from gazesmith_blender import api

RIGS = {"rocketbox_female_adult_01": -1, "rocketbox_male_adult_03_facial": 1}  # and their sides
LENGTH_S = 60


def save_two_shot(rigs: Path, path: Path) -> None:
    bpy.ops.wm.read_homefile(use_empty=True)
    scene = bpy.context.scene
    for name, side in RIGS.items():
        before = set(scene.objects)
        bpy.ops.import_scene.fbx(filepath=str(rigs / f"{name}.fbx"), use_anim=False)
        place = bpy.data.objects.new("Place", None)
        place.location.x, place.rotation_euler.z = 0.5 * side, -math.radians(40) * side
        for obj in set(scene.objects) - before:
            obj.parent = obj.parent or place
        scene.collection.objects.link(place)
    scene.render.fps, scene.frame_start, scene.frame_end = 24, 1, 24 * LENGTH_S
    bpy.ops.wm.save_as_mainfile(filepath=str(path))


def main() -> None:
    parser = timing.parser(__doc__, "rigs")
    parser.add_argument("talk", type=Path, metavar="TALK")
    asked = parser.parse_args()
    gazesmith_blender.register()
    with tempfile.TemporaryDirectory() as folder:
        sound, shot = Path(folder, "minute.wav"), Path(folder, "shot.blend")
        rate_hz, samples = wavfile.read(asked.talk / "call.wav")
        wavfile.write(sound, rate_hz, np.resize(samples, LENGTH_S * rate_hz))
        save_two_shot(asked.rigs, shot)
        works = {
            "`converse`, cold": timing.cold("-m", "gazesmith", "converse", sound, "-o", "acted"),
            "`converse`, warm": lambda: gazesmith.converse(sound),
            "Act Dialogue, warm": lambda: api.act_dialogue(sound),
            "Add Life on both, warm": lambda: [*map(api.add_life, api.characters())],
        }
        times_s = timing.medians_s(
            works, asked.runs, lambda: bpy.ops.wm.open_mainfile(filepath=str(shot))
        )
    rows = [[title, f"{seconds:.1f} s"] for title, seconds in times_s.items()]
    evidence.table(asked, "dialogue-speed", ["a 60 s two-shot", "time"], rows)


if __name__ == "__main__":
    main()
