"""One eyeball as a .blend file for the Asset Browser."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from gazesmith.scenes import Report
from gazesmith.scenes.saving import save_blend, save_png
from gazesmith.scenes.studio import (
    add_object,
    aim_at_origin,
    cleared,
    empty_cycles_scene,
    read_pixels,
)
from gazesmith_blender import wire
from gazesmith_blender.eyeballs.carrier import PUPIL_KEY
from gazesmith_blender.eyeballs.materials import eyeball_materials
from gazesmith_blender.eyeballs.replace import eyeball_mesh
from gazesmith_blender.eyeballs.store import MADE

PREVIEW_PX = 256
_PREVIEW_SAMPLES = 16
# From millimetres along glTF's axes to metres along Blender's, as its importer turns them.
_PLACEMENT = np.array([[1, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1000]]) / 1000


def write_asset(
    report: Report, eyeball: str, entry: dict[str, Any], blend: str, preview: str
) -> str:
    """`eyeball` is a file in the wire format, and `entry` is what the Asset Browser shows.

    Returns Blender's version.
    """
    scene = empty_cycles_scene(_PREVIEW_SAMPLES)
    eye = _add_eye(entry["name"], wire.decode(wire.Eyeball, Path(eyeball).read_bytes()))
    eye.asset_mark()
    about = eye.asset_data
    about.description, about.author = entry["description"], entry["author"]
    about.catalog_id = entry["catalog_id"]
    for tag in entry["tags"]:
        about.tags.new(tag)

    _light_for_preview(scene)
    bpy.ops.render.render()
    save_png(scene, Path(preview))
    pixels = read_pixels(Path(preview))
    pixels[..., :3] *= pixels[..., 3:]  # a preview's alpha is premultiplied
    eye.preview_ensure().image_size = PREVIEW_PX, PREVIEW_PX
    eye.preview.image_pixels_float.foreach_set(pixels[::-1].ravel())

    # The file opens on the lit eye, though only the eye is an asset.
    scene.render.threads_mode = "AUTO"
    save_blend(Path(blend), relative_remap=False)
    return bpy.app.version_string


def _add_eye(name: str, eyeball: wire.Eyeball) -> Any:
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
