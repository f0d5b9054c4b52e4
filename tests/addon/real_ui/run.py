"""Install the extension in a real Blender under Xvfb, and click through it.

Needs blender (4.2 or later), xvfb and xdotool on the path, and Gazesmith in this Python, which
serves as the backend. On Debian 13:

    sudo apt-get install blender python3-numpy python3-venv xvfb xdotool
    sudo apt-get install libgl1-mesa-dri libglx-mesa0
    python tests/addon/real_ui/run.py OUTPUT_FOLDER

It exits 0 if every step did what it should, and leaves screenshots in the folder.
"""

import argparse
import os
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageChops

import gazesmith
import gazesmith_blender
from gazesmith.installation.extension import write_extension

sys.path.append(str(Path(__file__).resolve().parents[2]))
from support.faces import two_faces

HERE = Path(__file__).resolve().parent
WIDTH, HEIGHT = 1200, 1100
TIME_LIMIT_S = 3000
SOURCE_ROOTS = [Path(package.__file__).parents[1] for package in (gazesmith, gazesmith_blender)]
BUILD_SCENE = """
import sys, bpy
sys.path += sys.argv[-3:-1]
from gazesmith.shots.scenes.demo.solo import build_scene
build_scene()
bpy.ops.wm.save_as_mainfile(filepath=sys.argv[-1])
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("output", type=Path, help="a folder for the screenshots")
    parser.add_argument("--blender", default="blender")
    parser.add_argument("--only", default="", help="the steps to take, with commas between")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        try:
            return click_through(arguments.blender, Path(folder), arguments.only)
        finally:
            for dump in Path(folder).glob("*.xwd"):
                name, *box = dump.stem.split(".")
                image = read_xwd(dump)
                image = trimmed(image.crop(tuple(map(int, box)))) if box else image
                image.save(arguments.output / f"{name}.png", optimize=True)


def click_through(blender, folder, only):
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("GAZESMITH_", "PIP_"))}
    environment = kept | {
        "BLENDER_USER_RESOURCES": str(folder / "blender"),
        "XDG_STATE_HOME": str(folder),
        "PIP_NO_INDEX": "1",  # the set-up button is pressed, and must download nothing
        "PIP_CONFIG_FILE": os.devnull,
        "REAL_UI_OUTPUT": str(folder),
        "REAL_UI_ONLY": only,
        "REAL_UI_BACKEND": sys.executable,
    }
    (folder / "blender").mkdir()
    two_faces(folder / "two.mp4")
    write_extension(folder / "gazesmith.zip")
    install = ["install-file", "-r", "user_default", "-e", folder / "gazesmith.zip"]
    subprocess.run([blender, "--command", "extension", *install], env=environment, check=True)
    scene = folder / "fox.blend"
    build = ["--python-exit-code", "1", "--python-expr", BUILD_SCENE, "--", *SOURCE_ROOTS, scene]
    subprocess.run([blender, "--background", *build], env=environment, check=True)

    screen = ["-screen", "0", f"{WIDTH}x{HEIGHT}x24", "-fbdir", folder]
    command = ["Xvfb", "-displayfd", "1", "-nocursor", "-nolisten", "tcp", *screen]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as xvfb:
        try:
            environment["DISPLAY"] = f":{xvfb.stdout.readline().strip()}"
            window = ["--window-geometry", "0", "0", str(WIDTH), str(HEIGHT)]
            command = [blender, "-noaudio", *window, scene, "--python", HERE / "walkthrough.py"]
            subprocess.run(command, env=environment, timeout=TIME_LIMIT_S, check=False)
        finally:
            xvfb.terminate()
    return 0 if (folder / "passed").exists() else 1


def trimmed(image):
    """Without the empty part below the last panel."""
    middle = image.crop((image.width // 4, 0, image.width // 2, image.height - 8))
    empty = Image.new("RGB", middle.size, middle.getpixel((0, middle.height - 1)))
    bottom = ImageChops.difference(middle, empty).getbbox()[3]
    return image.crop((0, 0, image.width, min(bottom + 6, image.height)))


def read_xwd(path):
    dump = path.read_bytes()
    header = struct.unpack(">25I", dump[:100])
    pixels_at = header[0] + 12 * header[19]  # after the header and the colour map
    return Image.frombytes("RGB", header[4:6], dump[pixels_at:], "raw", "BGRX", header[12])


if __name__ == "__main__":
    sys.exit(main())
