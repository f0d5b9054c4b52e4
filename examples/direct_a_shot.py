"""Direct a character's eyes from a script: a style, a blink on cue, and a light that comes on.

Usage: python direct_a_shot.py SCENE.blend OUT.blend

This runs on the `bpy` module. Inside Blender, with the extension installed, leave out `register`
and use `from bl_ext.user_default.gazesmith import api`.
"""

import sys
from pathlib import Path

import bpy

import gazesmith_blender
from gazesmith_blender import api

source, output = (str(Path(argument).absolute()) for argument in sys.argv[1:])

gazesmith_blender.register()
bpy.ops.wm.open_mainfile(filepath=source, use_scripts=False)
character = api.characters()[0]
cue = bpy.context.scene.frame_start + 24

api.settings(character).style = "listening"
api.add_event(character, "blink", cue + 4)
api.forbid(character, "dart", cue - 12, cue + 12)

dials = api.dials(character)
for frame, brightness in ((cue, 0.1), (cue + 2, 0.9)):
    dials.brightness = brightness
    dials.keyframe_insert("brightness", frame=frame)

print(api.add_life(character).summary)
bpy.ops.wm.save_as_mainfile(filepath=output)
gazesmith_blender.unregister()  # which ends the backend that add_life started
