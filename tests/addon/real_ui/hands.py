"""A mouse, a keyboard and a camera for a script inside Blender.

Steps are generators that yield seconds to wait, so that Blender's event loop runs between them.
Blender does not say where its buttons are, so they are found by hovering and asking.
"""

import os
import shutil
import struct
import subprocess
import time
from pathlib import Path

import bpy
import numpy as np

OUTPUT = Path(os.environ["REAL_UI_OUTPUT"])
PATIENCE_S = 150
ROW_PX = 14


def xdotool(*arguments):
    subprocess.run(["xdotool", *map(str, arguments)], check=True)


def settle():
    """Timers run once for each pass of the event loop, so these also wait for a slow redraw."""
    for _ in range(4):
        yield 0.03


def until(condition, what):
    deadline_s = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline_s, f"gave up waiting for {what}"
        yield 0.02


class Region:
    """One region of the main window, in pixels from its top left corner."""

    def __init__(self, area_type, region_type):
        self._types = area_type, region_type
        self._found = {}  # where each button was last, which is tried first

    @property
    def parts(self):
        window = bpy.context.window_manager.windows[0]
        area = next(area for area in window.screen.areas if area.type == self._types[0])
        region = next(region for region in area.regions if region.type == self._types[1])
        return {"window": window, "area": area, "region": region}

    @property
    def box(self):
        """Left, top, right and bottom on the screen."""
        window, _, region = self.parts.values()
        top = window.height - region.y - region.height
        return region.x, top, region.x + region.width, top + region.height

    def lettering(self):
        """Which of the region's pixels are as bright as its text."""
        dump = (OUTPUT / "Xvfb_screen0").read_bytes()
        header = struct.unpack(">25I", dump[:100])
        pixels = np.frombuffer(dump, np.uint8, offset=header[0] + 12 * header[19])
        left, top, right, bottom = self.box
        return pixels.reshape(header[5], -1, 4)[top:bottom, left:right, 1] > 150

    def hover(self, x, y):
        left, top, _, _ = self.box
        xdotool("mousemove", round(left + x), round(top + y))
        yield from settle()

    def hovered(self):
        """The Python of the operator, or the name of the property, under the mouse."""
        with bpy.context.temp_override(**self.parts):
            for copy in (bpy.ops.ui.copy_python_command_button, bpy.ops.ui.copy_data_path_button):
                if copy.poll() and copy() == {"FINISHED"}:
                    return bpy.context.window_manager.clipboard
        return ""

    def find(self, *words, across=0.6, below=0):
        """Hover over the first button, in one column, whose Python has all these words."""
        left, top, right, bottom = self.box
        x = across * (right - left)
        for y in [*self._found.get(words, ()), *range(below + ROW_PX, bottom - top, ROW_PX)]:
            yield from self.hover(x, y)
            if all(word in self.hovered() for word in words):
                self._found[words] = [y]
                return x, y
        raise AssertionError(f"there is no button for {words}")

    def press(self, *words, **where):
        place = yield from self.find(*words, **where)
        yield from click()
        return place


def click():
    xdotool("click", 1)
    yield from settle()


def type_in(text):
    """Into the field under the mouse."""
    yield from key("Return")
    xdotool("type", text)
    yield from key("Return")


def key(*names):
    for name in names:
        xdotool("key", name)
        yield from settle()


def screenshot(name, box=None):
    """Blender's own screenshots are black under Xvfb, so this keeps Xvfb's frame buffer."""
    yield from settle()
    crop = "".join(f".{edge}" for edge in box or ())
    shutil.copy(OUTPUT / "Xvfb_screen0", OUTPUT / f"{name}{crop}.xwd")
