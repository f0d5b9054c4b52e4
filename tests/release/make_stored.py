"""Write one small file of each stored format, from made-up input, with the installed Gazesmith.

    python tests/release/make_stored.py tests/release/stored/VERSION

Run it once for a release that changes a format. The files of earlier releases are never written
again: they stand for what users have on their disks.
"""

import json
import os
import shutil
import struct
import subprocess
import sys
import tempfile
from importlib import resources
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

import gazesmith
from gazesmith_blender.protocol import transport
from support.curves import keyed, looks
from support.eye_pictures import eye_picture
from support.videos import save_video

# A .blend remembers where it was saved, so that place should say nothing of whoever ran this.
WORKSHOP = Path(tempfile.gettempdir()) / "gazesmith-shot"

STYLE = """\
version = 1
description = "Every setting, and none at its default"
gain = 1.5

[darts]
per_minute = 70
size_deg = 2.5
stay_s = 0.5
tall = 0.4
lift = 0.1
on_face = 0.7
per_line = 1

[asides]
per_minute = 6
size_deg = 9

[idle]
per_minute = 20
size_deg = 12

[blinks]
per_minute = 30
close_s = 0.1
open_s = 0.25
partial = 0.2
on_shifts = 0.5
droop = 0.1
"""


def run(*arguments):
    subprocess.run([sys.executable, "-m", "gazesmith", *arguments], check=True)


def write_motion():
    """The person in the profiles is a persona who follows random looks."""
    person = gazesmith.enrich(looks(19), profile="springy", style="natural", seed=1)
    gazesmith.fit_profile(person).save("full-rate.json")
    for rate_hz in (100, 25):
        step = 1000 // rate_hz
        slow = gazesmith.GazeTrack(person.time_s[::step], person.gaze_deg[::step])
        gazesmith.fit_profile(slow).save(f"{rate_hz}-hz.json")
    gazesmith.blend_profiles(["full-rate.json", "brisk"], [70, 30]).save("blend.json")
    gazesmith.blend_profiles(["languid", "brisk"]).save("blend-of-personas.json")
    gazesmith.blend_profiles(["restless"]).save("saved-persona.json")
    shipped = resources.files("gazesmith_assets") / "motion" / "personas" / "brisk.json"
    Path("copied-persona.json").write_bytes(shipped.read_bytes())
    Path("style.toml").write_text(STYLE)

    curve = keyed([(0, 0, 0), (0.9, 0, 0), (1, 12, -4), (2, 12, -4)])
    np.savez("looks.npz", gaze_deg=curve.gaze_deg, rate_hz=24.0)
    run("convert", "looks.npz", "-o", "looks.csv")
    run("enrich", "looks.csv", "-o", "enriched.csv", "--style", "style.toml", "--rate", "60")
    transport.write_connection(transport.Connection(1, "expired", "gone"), Path("connection.json"))


def write_imaging():
    run("eye", "trace", "-o", "traced", "--pose", "10", "-5", "0", "--lids", "0", "--seed", "3")
    run("eye", "make", "-o", "eyeball", "--color", "hazel", "--size", "64", "--seed", "3")
    for path in Path("eyeball").iterdir():
        if path.name != "eyeball.json":
            path.unlink()
    save_video(Path("eye.mp4"), [eye_picture(0.0), eye_picture(10.0), eye_picture(closure=1.0)])
    run("eye", "measure", "eye.mp4", "-o", "measured", "--focal-px", "380")
    shutil.rmtree("measured/labels")
    run("anonymize", "eye.mp4", "-o", "anonymized/eye.mp4", "--seed", "3")
    Path("anonymized/eye.mp4").unlink()


def write_scenes():
    """Ada has a layer and new eyeballs, Bo a recording and new irises, and Cy came from a VRM."""
    import bpy

    import gazesmith_blender
    from addon.eyeballs.support import paint_irises
    from addon.layer.support import looking_character
    from gazesmith_blender import api
    from support.characters import build_character

    gazesmith_blender.register()
    scene = import_avatar()
    scene.frame_end = 48
    bpy.ops.wm.save_as_mainfile(filepath=str(WORKSHOP / "shot.blend"))
    ada, bo = looking_character("Ada"), build_character("Bo", location=(0.5, 0, 0))
    paint_irises(bo)
    api.replace_eyes(ada.root, seed=3, color="blue", size_px=64)
    api.replace_eyes(bo.root, seed=4, color="green", size_px=64, keep_eyeballs=True)

    settings = api.settings(ada.root)
    settings.profile_path, settings.style_path = "//full-rate.json", "//style.toml"
    settings.seed, settings.amount, settings.partner, settings.subframes = 7, 0.8, bo.root, True
    dials = api.dials(ada.root)
    for frame, brightness in ((20, 0.2), (24, 0.9)):
        dials.brightness = brightness
        dials.keyframe_insert("brightness", frame=frame)
    api.add_event(ada.root, "blink", 12)
    api.forbid(ada.root, "dart", 20, 32)
    api.add_life(ada.root)
    api.settings(bo.root).persona, api.settings(bo.root).style = "languid", "faithful"
    api.import_recording(bo.root, WORKSHOP / "enriched.csv")

    save_scene("shot.blend")
    gazesmith_blender.unregister()


def write_dialogue():
    """Ada and Bo talk, with Ada's notes and one corrected turn. Cy is a crowd of one."""
    import bpy

    import gazesmith_blender
    from gazesmith_blender import api
    from support.characters import build_character
    from support.talk import buzz, write_rttm, write_sound

    gazesmith_blender.register()
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.frame_end = 96
    ada = build_character("Ada").root
    bo = build_character("Bo", location=(1.0, -0.7, 0)).root
    cy = build_character("Cy", location=(-1.0, 0, 0)).root
    bo.rotation_euler.z = -2.2
    api.add_crowd([cy], [ada], seed=2)
    api.add_note(ada, "style", 10, 30, style="thinking", blend_s=0.25)
    api.add_note(ada, "mood", 60, mood="calm", amount=1.5)
    api.add_note(ada, "glance", 40, target=cy, hold_s=0.5)
    api.add_note(ada, "blink", 70, blink="double")
    api.add_note(ada, "nod", 80, count=2, size_deg=4)
    sound = write_sound(WORKSHOP / "talk.flac", buzz([(0.5, 2), (2.5, 3.5)], length_s=4), "flac")
    turns = write_rttm(WORKSHOP / "talk.rttm", [("Bo", 0.5, 2), ("Ada", 2.5, 3.5)])
    api.act_dialogue([sound, turns], characters=[ada, bo])
    api.set_turns([api.SpokenTurn(bo, 13, 40), api.turns()[1]])
    api.act_dialogue()
    bpy.data.sounds[0].filepath = "//talk.flac"
    save_scene("dialogue.blend")
    gazesmith_blender.unregister()


def save_scene(name):
    import bpy
    import zstandard

    bpy.context.scene.frame_set(1)
    bpy.context.preferences.filepaths.save_version = 0
    bpy.ops.wm.save_as_mainfile(filepath=str(WORKSHOP / name), compress=False, relative_remap=False)
    blend = Path(bpy.data.filepath)  # packed a third smaller than Blender would pack it
    blend.write_bytes(zstandard.compress(blend.read_bytes(), level=15))


def import_avatar():
    import bpy

    from gazesmith_blender.rig import vrm
    from gazesmith_blender.rig.load import load_scene
    from support.characters import build_character

    bpy.ops.wm.read_homefile(use_empty=True)
    build_character(
        "Cy", eye_names=("b7", "b8"), head_name="b6", blink_keys=("m1", "m2"), location=(-0.5, 0, 0)
    )
    with tempfile.TemporaryDirectory() as folder:
        glb, avatar = Path(folder, "cy.glb"), Path(folder, "cy.vrm")
        bpy.ops.export_scene.gltf(filepath=str(glb))
        content, gltf = glb.read_bytes(), vrm.read_json(glb)
        nodes = {node["name"]: index for index, node in enumerate(gltf["nodes"])}
        bones = {"head": "b6", "leftEye": "b7", "rightEye": "b8"}
        binds = [{"node": nodes["Cy face"], "index": index, "weight": 1} for index in (0, 1)]
        gltf["extensions"] = {
            "VRMC_vrm": {
                "humanoid": {"humanBones": {k: {"node": nodes[v]} for k, v in bones.items()}},
                "expressions": {"preset": {"blink": {"morphTargetBinds": binds}}},
                "lookAt": {"type": "bone", "rangeMapHorizontalOuter": {"outputScale": 14}},
            }
        }
        text = json.dumps(gltf).encode()
        text += b" " * (-len(text) % 4)
        binary = content[20 + struct.unpack_from("<I", content, 12)[0] :]
        sizes = struct.pack("<II", 20 + len(text) + len(binary), len(text))
        avatar.write_bytes(content[:8] + sizes + b"JSON" + text + binary)
        return load_scene(avatar)


def main(destination):
    destination.mkdir(parents=True)
    WORKSHOP.mkdir()
    try:
        os.chdir(WORKSHOP)
        write_motion()
        write_imaging()
        write_scenes()
        write_dialogue()
        shutil.copytree(WORKSHOP, destination, dirs_exist_ok=True)
    finally:
        shutil.rmtree(WORKSHOP)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
