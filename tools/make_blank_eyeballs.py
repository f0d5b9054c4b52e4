"""Make the two .blend files that a pack fills in. Run it whenever the eye's mesh or shaders change.

It needs bpy 4.2, so that every supported Blender opens them.
"""

import gzip
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from gazesmith.eyeballs.blank import BLANK, BLANKS, BLENDER, PREVIEW_PX
from gazesmith.server.work import wire_eyeball
from gazesmith.shots.scenes.studio import add_object, aim_at_origin, cleared, empty_cycles_scene
from gazesmith_blender.eyeballs.materials import eyeball_materials
from gazesmith_blender.eyeballs.mount import PUPIL_KEY
from gazesmith_blender.eyeballs.replace import eyeball_mesh
from gazesmith_blender.eyeballs.store import MADE
from gazesmith_blender.protocol.wire import Eyeball
from gazesmith_eye.anatomy import Anatomy, Side
from gazesmith_eye.textures.eye import USUAL
from gazesmith_eye.textures.mesh import build_eyeball

_PREVIEW_SAMPLES = 16
# From millimetres along glTF's axes to metres along Blender's, as its importer turns them.
_PLACEMENT = np.array([[1, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1000]]) / 1000


def make_blank(side: Side) -> None:
    scene = empty_cycles_scene(_PREVIEW_SAMPLES)
    eye = _add_eye(
        BLANK.name, wire_eyeball(build_eyeball(Anatomy(side)), BLANK.pngs, USUAL.roughness)
    )
    eye.data.materials[-1].diffuse_color = (*BLANK.iris_rgb, 1)
    eye.asset_mark()
    about = eye.asset_data
    about.description, about.author = BLANK.description, BLANK.author
    about.catalog_id = str(BLANK.catalog_id)
    for tag in BLANK.tags:
        about.tags.new(tag)
    eye.preview_ensure().image_size = PREVIEW_PX, PREVIEW_PX
    eye.preview.image_pixels.foreach_set(BLANK.preview.view(np.int32).ravel())

    # The file opens on the lit eye, though only the eye is an asset.
    _light_for_preview(scene)
    scene.render.threads_mode = "AUTO"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "blank.blend")
        bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=False, relative_remap=False)
        (BLANKS / f"{side}.blend").write_bytes(gzip.compress(path.read_bytes(), mtime=0))


def _add_eye(name: str, eyeball: Eyeball) -> Any:
    materials = eyeball_materials(eyeball, f" {name}", ExitStack())
    for made in (*materials, *bpy.data.images):
        made.pop(MADE, None)  # the add-on is not to take these for its own, and tidy them away
    eye = add_object(name, eyeball_mesh(name, eyeball, _PLACEMENT, materials))

    eye.shape_key_add(name="Basis")
    pupil = eye.shape_key_add(name=PUPIL_KEY, from_mix=False)
    points = np.empty((len(pupil.data), 3), np.float32)
    pupil.data.foreach_get("co", points.ravel())
    points[-len(eyeball.dilation_mm) :] += eyeball.dilation_mm @ _PLACEMENT[:3, :3].T
    pupil.data.foreach_set("co", points.ravel())
    pupil.slider_min, pupil.value = -1 / 3, 0.0
    return eye


def _light_for_preview(scene: Any) -> None:
    scene.render.resolution_x = scene.render.resolution_y = PREVIEW_PX
    scene.render.film_transparent, scene.render.dither_intensity = True, 0.0
    settings = scene.render.image_settings
    settings.file_format, settings.color_mode = "PNG", "RGBA"
    scene.view_settings.view_transform = "Standard"
    scene.eevee.use_raytracing = True

    aim_at_origin(scene.camera, (0.009, -0.107, 0.004))
    scene.camera.data.lens, scene.camera.data.clip_start = 150, 0.01
    lamp = add_object("Lamp", bpy.data.lights.new("Lamp", "SUN"))
    lamp.data.energy, lamp.data.angle = 2.6, 0.06
    aim_at_origin(lamp, (-0.11, -0.24, 0.15))
    node = cleared(scene.world)
    node("OutputWorld", {"Surface": node("Background", {"Color": (0.42, 0.42, 0.42, 1)})})
    scene.world.cycles_visibility.glossy = False  # so faint a reflection would be speckles


if __name__ == "__main__":
    if not bpy.app.version_string.startswith(f"{BLENDER}."):
        sys.exit(f"This is bpy {bpy.app.version_string}. Run it with bpy {BLENDER}.")
    make_blank("right")
    make_blank("left")
