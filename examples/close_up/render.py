"""Render a realistic head's eyes before and after Replace Eyes: the README's first picture.

Usage: python examples/close_up/render.py ICT-FaceKit/FaceXModel eyes.jpg [--width 1500]

The head is the ICT Face Model Light, from the USC Institute for Creative Technologies under the MIT
licence: git clone https://github.com/ICT-VGL/ICT-FaceKit. It has no textures, so `skin` paints it
and `hair` grows its lashes and brows. A .blend with that head, in metres and facing -Y, works too.
"""

import argparse
import tempfile
from pathlib import Path

import bpy
import numpy as np
from hair import grow_hair
from head import Eye, find_eyes, paint_plain_eyes, remove_cards
from mathutils import Matrix, Vector
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from skin import paint_skin

import gazesmith_blender
from gazesmith_blender import api

FRAME_M = (0.114, 0.043)  # what the camera sees
RAISED_M = 0.0065  # its middle above the pupils, for the brows
DISTANCE_M = 0.7
COLOUR = "central:green,hazel"


def open_head(path: Path) -> bpy.types.Object:
    if path.suffix == ".blend":
        bpy.ops.wm.open_mainfile(filepath=str(path), use_scripts=False)
        return api.characters()[0]
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.obj_import(filepath=str(path / "generic_neutral_mesh.obj"))
    (head,) = bpy.context.scene.objects
    head.shape_key_add(name="Basis")
    for shape in sorted(path.glob("eye*.obj")):
        lines = (line[2:] for line in shape.read_text().splitlines() if line.startswith("v "))
        key = head.shape_key_add(name=shape.stem)
        key.data.foreach_set("co", np.loadtxt(lines, usecols=(0, 1, 2)).ravel())
        key.value = 0
    head.data.transform(Matrix.Scale(0.01, 4) @ head.matrix_world, shape_keys=True)
    head.matrix_world = Matrix()
    return head


def set_stage(middle: Vector, width_px: int, samples: int) -> None:
    """A window to one side, a dim room, and a long lens."""
    scene = bpy.context.scene

    def add(data: bpy.types.ID, offset_m: Vector) -> bpy.types.Object:
        added = bpy.data.objects.new(data.name, data)
        added.location = middle + offset_m
        added.rotation_euler = offset_m.to_track_quat("Z", "Y").to_euler()
        scene.collection.objects.link(added)
        return added

    scene.camera = add(bpy.data.cameras.new("Camera"), Vector((0.0, -DISTANCE_M, 0.0)))
    lens = scene.camera.data
    lens.lens = lens.sensor_width * DISTANCE_M / FRAME_M[0]
    lens.dof.use_dof, lens.dof.focus_distance, lens.dof.aperture_fstop = True, DISTANCE_M, 18
    for name, offset_m, size_m, watts, colour in (
        ("Window", (-0.5, -0.85, 0.36), (0.36, 0.5), 16, (1.0, 0.95, 0.89)),
        ("Wall", (0.8, -0.65, -0.1), (0.25, 0.5), 3.0, (0.88, 0.92, 1.0)),
    ):
        lamp = add(bpy.data.lights.new(name, "AREA"), Vector(offset_m)).data
        lamp.shape, (lamp.size, lamp.size_y) = "RECTANGLE", size_m
        lamp.energy, lamp.color = watts, colour
    scene.objects["Wall"].visible_glossy = False  # one glint in each eye
    scene.world = bpy.data.worlds.new("Room")
    scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = (0.1, 0.1, 0.11, 1)

    scene.render.engine, scene.cycles.samples = "CYCLES", samples
    scene.cycles.max_bounces, scene.cycles.diffuse_bounces = 5, 2
    scene.cycles.caustics_reflective = scene.cycles.caustics_refractive = False
    scene.cycles.denoising_prefilter, scene.cycles.filter_width = "FAST", 1.2
    scene.view_settings.view_transform = "AgX"
    scene.view_settings.look = "AgX - Medium High Contrast"
    scene.render.resolution_x, scene.render.resolution_percentage = width_px, 100
    scene.render.resolution_y = round(width_px * FRAME_M[1] / FRAME_M[0])


def photograph() -> Image.Image:
    with tempfile.TemporaryDirectory() as folder:
        bpy.context.scene.render.filepath = path = f"{folder}/render.png"
        bpy.ops.render.render(write_still=True)
        return Image.open(path).convert("RGB")


def photograph_eyes(over: Image.Image, eyes: list[Eye], middle: Vector) -> Image.Image:
    """Render again only round the eyes, where all that matters or changes is."""
    render, picture = bpy.context.scene.render, over.copy()
    render.use_border = True
    for eye in eyes:
        places = 0.5 + (eye.lashes.reshape(-1, 3) - middle)[:, ::2] / FRAME_M
        low, high = (
            places.min(0) - np.divide(0.003, FRAME_M),
            places.max(0) + np.divide(0.003, FRAME_M),
        )
        render.border_min_x, render.border_min_y = low
        render.border_max_x, render.border_max_y = high
        box = np.multiply([low[0], 1 - high[1], high[0], 1 - low[1]], over.size * 2)
        mask, soft_px = Image.new("L", over.size), over.width / 500
        ImageDraw.Draw(mask).rectangle([*box + 4 * soft_px * np.array([1, 1, -1, -1])], 255)
        picture.paste(photograph(), mask=mask.filter(ImageFilter.GaussianBlur(soft_px)))
    render.use_border = False
    return picture


def stacked(pictures: dict[str, Image.Image]) -> Image.Image:
    (width, height), gap = next(iter(pictures.values())).size, 6
    sheet = Image.new("RGB", (width, len(pictures) * (height + gap) - gap), "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(width // 50)
    for row, (caption, picture) in enumerate(pictures.items()):
        sheet.paste(picture, (0, top := row * (height + gap)))
        draw.text(
            (width * 0.985, top + height - width * 0.012), caption, "white", font, anchor="rs"
        )
    return sheet


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("model", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--width", type=int, default=1500, help="in pixels")
    parser.add_argument("--samples", type=int, default=24)
    parser.add_argument("--seed", type=int, default=3, help="whose eyes")
    asked = parser.parse_args()

    gazesmith_blender.register()
    head = open_head(asked.model.absolute())
    eyes, rng = find_eyes(head), np.random.default_rng(0)
    remove_cards(head)
    paint_plain_eyes(head, eyes)
    paint_skin(head, eyes, rng)
    grow_hair(head, eyes, rng)
    middle = Vector(np.mean([eye.pupil for eye in eyes], axis=0)) + Vector((0, 0, RAISED_M))
    set_stage(middle, asked.width, asked.samples)

    api.replace_eyes(head, seed=asked.seed, color=COLOUR, size_px=2048, redness=0.4, wetness=0.7)
    whole = photograph()
    bpy.context.scene.cycles.samples *= 2  # a cornea reflects one ray in fifty
    after = photograph_eyes(whole, eyes, middle)
    api.remove_eyes(head)
    bpy.context.scene.cycles.samples = asked.samples
    before = photograph_eyes(whole, eyes, middle)
    gazesmith_blender.unregister()  # which ends the backend that replace_eyes started
    stacked({"Before": before, "After Replace Eyes": after}).save(asked.output, quality=92)


if __name__ == "__main__":
    main()
