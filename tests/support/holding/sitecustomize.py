"""Holds a Blender still in the middle of a film, which is otherwise over before a test can act.

`Project.hold` asks for it. Python runs this file as it starts, if its folder is on PYTHONPATH.
"""

import sys
import time
from pathlib import Path

FRAMES_BEFORE = 2


def hold_before_a_frame(event, arguments):
    if event != "os.rename" or not (frame := Path(arguments[1])).match("*.partial/frames/*.png"):
        return
    asked, held = (frame.parents[3] / name for name in ("hold", "held"))
    if asked.exists() and len(list(frame.parent.glob("film*.png"))) >= FRAMES_BEFORE:
        asked.rename(held)
        while held.exists():
            time.sleep(0.01)


if sys.orig_argv[-1].endswith("entry.py"):
    sys.addaudithook(hold_before_a_frame)
