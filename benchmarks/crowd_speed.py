"""What a crowd of twenty costs, beside a crowd of one that looks at the same two things.

Each member is a whole copy of the MPFB character, with its head turning, in a shot of ten seconds.
"""

import time
from pathlib import Path

import bpy
import numpy as np

import evidence
import gazesmith_blender
import timing
from gazesmith_blender import api

FPS, SECONDS, MEMBERS = 24, 10, 20
RIG = "mpfb_default.blend"


def open_shot(rigs: Path, members: int) -> list[bpy.types.Object]:
    """Returns the things to look at, of which one crosses in front of the crowd."""
    bpy.ops.wm.read_homefile(use_empty=True)
    scene = bpy.context.scene
    scene.render.fps, scene.frame_end = FPS, SECONDS * FPS
    for member in range(members):
        with bpy.data.libraries.load(str(rigs / RIG)) as (stored, loaded):
            loaded.objects = stored.objects
        for obj in loaded.objects:
            scene.collection.objects.link(obj)
            if obj.parent is None:
                obj.location.xy = member % 5 - 2, member // 5
    things = [bpy.data.objects.new(name, None) for name in ("Car", "Clock")]
    for thing in things:
        scene.collection.objects.link(thing)
        thing.location = 3, -5, 2.5
    for frame, things[0].location.x in ((1, -6), (scene.frame_end, 6)):
        things[0].keyframe_insert("location", frame=frame)
    bpy.context.view_layer.update()
    return things


def crowd_s(rigs: Path, members: int) -> float:
    things, start_s = open_shot(rigs, members), time.perf_counter()
    assert len(api.add_crowd(api.characters(), things)) == members
    return time.perf_counter() - start_s


def main() -> None:
    parser = timing.parser(__doc__, "rigs")
    parser.set_defaults(runs=3)
    asked = parser.parse_args()
    gazesmith_blender.register()
    crowd_s(asked.rigs, 1)  # starts the backend
    runs_s = [[crowd_s(asked.rigs, members) for members in (1, MEMBERS)] for _ in range(asked.runs)]
    one_s, all_s = np.median(runs_s, axis=0)
    rows = [[1, f"{one_s:.2f} s", "1"], [MEMBERS, f"{all_s:.1f} s", f"{all_s / one_s:.1f}"]]
    evidence.table(asked, "crowd", ["characters, warm backend", "time", "times one"], rows)


if __name__ == "__main__":
    main()
