"""Other people's characters in front of a camera, with known gaze, lids and head, in Cycles.

The lens is at the origin, and the sitter faces it. Heads that come with no textures are painted.
"""

from dataclasses import dataclass
from pathlib import Path

import bpy  # isort: skip
import bmesh
import cv2
import numpy as np
from mathutils import Matrix
from scipy.spatial.transform import Rotation

from gazesmith.gaze.angles import head_rotation, to_vector

SIZE_PX, FOCAL_PX = 448, 1000.0  # the middle of a 720p picture from a phone
DISTANCE_IPD = 9.5  # 60 cm
NECK_IPD = np.array([0.0, -1.3, -1.0])  # from between the eyes
FACING = np.diag([-1.0, -1.0, 1.0])  # from the head's frame to Blender's, and back
LID_PER_DEG = 0.012  # of a blink, as the lid follows the eye
UNPAINTABLE = ("opacity", "Lacrimal", "EyeBlend", "EyeOcclusion", "EyeLashes")


@dataclass(frozen=True)
class Sitter:
    file: str
    eyes: tuple[str, str]  # bones or objects, left first
    blinks: tuple[str, ...] = ()  # shape keys
    skin: tuple[int, int, int] | None = None  # if it must be painted
    iris: tuple[int, int, int] | None = None
    glasses: bool = False


class Studio:
    def __init__(self, rigs: Path, sitter: Sitter) -> None:
        _load(rigs / sitter.file)
        self.pivots = np.array([_pivot(name) for name in sitter.eyes])
        self.centre = self.pivots.mean(axis=0)
        self.ipd = float(np.linalg.norm(self.pivots[0] - self.pivots[1]))
        sources = [obj for obj in bpy.context.scene.objects if obj.type == "MESH"]
        self.parts = [_frozen(obj, sitter) for obj in sources if obj.material_slots or obj.parent]
        for obj in list(bpy.context.scene.objects):
            bpy.data.objects.remove(obj)
        for mesh, rest, _, balls in self.parts:
            self._paint(mesh, rest, balls, sitter)
            _add(mesh)
        if sitter.glasses:
            self._add_glasses()
        self.camera, self.sun = _set_up()

    def shoot(self, head_deg, target_deg, lids, path: Path) -> np.ndarray:
        """Look at a place as far away as the lens. Returns each eye's direction in the head."""
        head = head_rotation(np.asarray(head_deg))
        neck = NECK_IPD * self.ipd

        def in_head(place: np.ndarray) -> np.ndarray:
            return FACING @ (head.inv().apply(place - neck) + neck) + self.centre

        far = DISTANCE_IPD * self.ipd
        sights = in_head(far * to_vector(np.asarray(target_deg))) - self.pivots
        sights /= np.linalg.norm(sights, axis=1, keepdims=True)
        for mesh, rest, blinks, balls in self.parts:
            posed = rest.copy()
            for blink, lid, sight in zip(blinks, lids, sights, strict=False):
                following = -LID_PER_DEG * np.degrees(np.arcsin(sight[2]))
                posed += blink * (following + lid * (1 - following))
            for ball, pivot, sight in zip(balls, self.pivots, sights, strict=True):
                turn = Rotation.align_vectors([sight], [[0, -1, 0]])[0]
                posed[ball] = (rest[ball] - pivot) @ turn.as_matrix().T + pivot
            mesh.vertices.foreach_set("co", posed.ravel())
            mesh.update()
        # The room turns about the head, which is all the same to the camera.
        room = FACING @ head.inv().as_matrix() @ FACING
        for obj, angles in ((self.camera, (90, 0, 0)), (self.sun, (68, 0, 25))):
            aim = room @ Rotation.from_euler("xyz", angles, degrees=True).as_matrix()
            place = Matrix.Translation(in_head(np.array([0, far, 0])))
            obj.matrix_world = place @ Matrix(aim.tolist()).to_4x4()
        bpy.context.scene.render.filepath = str(path)
        bpy.context.scene.cycles.seed += 1
        bpy.ops.render.render(write_still=True)
        return sights @ FACING

    def _paint(self, mesh, rest: np.ndarray, balls: list[np.ndarray], sitter: Sitter) -> None:
        """Brows, lips and irises, projected from the front."""
        is_ball = (balls[0] | balls[1])[[face.vertices[0] for face in mesh.polygons]]
        corners = rest[[loop.vertex_index for loop in mesh.loops]] - self.centre
        uv = mesh.uv_layers.new(name="front")
        uv.data.foreach_set("uv", (corners[:, [0, 2]] / (4 * self.ipd) + 0.5).ravel())
        for colour, draw, faces in ((sitter.skin, _skin, ~is_ball), (sitter.iris, _eyes, is_ball)):
            if colour and faces.any():
                mesh.materials.append(_material(draw(colour), 0.15 if draw is _eyes else 0.55))
                for face in np.flatnonzero(faces):
                    mesh.polygons[face].material_index = len(mesh.materials) - 1

    def _add_glasses(self) -> None:
        """Dark rims. They do not refract."""
        curve = bpy.data.curves.new("glasses", "CURVE")
        curve.dimensions, curve.bevel_depth = "3D", 0.035 * self.ipd
        around = np.linspace(0, 2 * np.pi, 40)
        rim = np.column_stack([0.4 * np.cos(around), 0 * around, 0.28 * np.sin(around)])
        bridge = np.array([[-0.12, 0, 0.1], [0.12, 0, 0.1]])
        for line in (rim - (0.5, 0, 0), rim + np.array([0.5, 0, 0]), bridge):
            spline = curve.splines.new("POLY")
            spline.points.add(len(line) - 1)
            for point, place in zip(spline.points, line - (0, 0.5, 0.03), strict=True):
                point.co = (*(self.centre + self.ipd * place), 1)
        curve.materials.append(_material(np.full((2, 2, 3), 25, np.uint8), 0.3))
        _add(curve)


def _load(path: Path) -> None:
    if path.suffix == ".blend":
        bpy.ops.wm.open_mainfile(filepath=str(path), use_scripts=False)
    else:
        bpy.ops.wm.read_homefile(use_empty=True)
        bpy.ops.import_scene.fbx(filepath=str(path), use_anim=False)
    bpy.context.view_layer.update()


def _pivot(name: str) -> np.ndarray:
    if name in bpy.data.objects:
        return np.array(bpy.data.objects[name].matrix_world.translation)
    [rig] = [obj for obj in bpy.data.objects if obj.pose and name in obj.pose.bones]
    return np.array(rig.matrix_world @ rig.pose.bones[name].head)


def _frozen(obj, sitter: Sitter):
    """A plain mesh, its vertices, how each blink moves them, and which are each eyeball's."""

    def evaluated():
        graph = bpy.context.evaluated_depsgraph_get()
        mesh = bpy.data.meshes.new_from_object(obj.evaluated_get(graph))
        mesh.transform(obj.matrix_world)
        return mesh, np.array([vertex.co for vertex in mesh.vertices])

    mesh, rest = evaluated()
    keys, blinks = obj.data.shape_keys, []
    for name in sitter.blinks:
        if keys and name in keys.key_blocks:
            keys.key_blocks[name].value = 1
            blinks.append(evaluated()[1] - rest)
            keys.key_blocks[name].value = 0
    balls = []
    for name in sitter.eyes:
        group = obj.vertex_groups.find(name)
        held = [any(g.group == group and g.weight > 0.9 for g in v.groups) for v in mesh.vertices]
        balls.append(np.array(held) | (obj.name == name))
    editable = bmesh.new()
    editable.from_mesh(mesh)
    names = [material.name if material else "" for material in mesh.materials] or [""]
    unwanted = [any(word in name for word in UNPAINTABLE) for name in names]
    doomed = [face for face in editable.faces if unwanted[face.material_index]]
    bmesh.ops.delete(editable, geom=doomed, context="FACES_ONLY")
    editable.to_mesh(mesh)
    mesh.shade_smooth()
    if "custom_normal" in mesh.attributes:
        mesh.attributes.remove(mesh.attributes["custom_normal"])
    return mesh, rest, blinks, balls


def _skin(colour: tuple[int, int, int]) -> np.ndarray:
    """1024 px are four times the distance between the eyes."""
    picture = np.full((1024, 1024, 3), colour, np.float32)
    for x, lean in ((372, -5), (652, 5)):
        cv2.ellipse(picture, (x, 452), (92, 30), lean, 205, 335, (60, 42, 32), 20)
    cv2.ellipse(
        picture, (512, 795), (95, 32), 0, 0, 360, np.multiply(colour, (0.85, 0.6, 0.62)), -1
    )
    mottle = cv2.resize(np.random.default_rng(0).normal(1, 0.025, (90, 90)), (1024, 1024))
    return (cv2.GaussianBlur(picture, (0, 0), 5) * mottle[..., None]).clip(0, 255).astype(np.uint8)


def _eyes(colour: tuple[int, int, int]) -> np.ndarray:
    picture = np.full((1024, 1024, 3), (226, 216, 208), np.uint8)
    for x in (384, 640):
        for radius, ink in ((24, np.multiply(colour, 0.5)), (21, colour), (8, (8, 8, 8))):
            cv2.circle(picture, (x, 512), radius, ink, -1, cv2.LINE_AA)
    return picture


def _material(picture: np.ndarray, roughness: float):
    image = bpy.data.images.new("paint", *picture.shape[:2])
    image.pixels.foreach_set(
        (cv2.cvtColor(picture[::-1], cv2.COLOR_RGB2RGBA) / 255).astype("f4").ravel()
    )
    image.pack()
    material = bpy.data.materials.new("paint")
    nodes, links = material.node_tree.nodes, material.node_tree.links
    uv, texture = nodes.new("ShaderNodeUVMap"), nodes.new("ShaderNodeTexImage")
    uv.uv_map, texture.image, texture.extension = "front", image, "EXTEND"
    links.new(uv.outputs["UV"], texture.inputs["Vector"])
    links.new(texture.outputs["Color"], nodes["Principled BSDF"].inputs["Base Color"])
    nodes["Principled BSDF"].inputs["Roughness"].default_value = roughness
    return material


def _add(data):
    obj = bpy.data.objects.new(data.name, data)
    bpy.context.scene.collection.objects.link(obj)
    return obj


def _set_up():
    scene = bpy.context.scene
    scene.camera = _add(bpy.data.cameras.new("camera"))
    scene.camera.data.lens = scene.camera.data.sensor_width * FOCAL_PX / SIZE_PX
    sun = _add(bpy.data.lights.new("sun", "SUN"))
    sun.data.energy, sun.data.angle = 2.2, 0.3
    scene.world = bpy.data.worlds.new("room")
    scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = (0.4, 0.42, 0.45, 1)
    render, cycles = scene.render, scene.cycles
    render.engine, render.use_persistent_data, render.film_transparent = "CYCLES", True, False
    render.resolution_x = render.resolution_y = SIZE_PX
    render.resolution_percentage, render.image_settings.color_mode = 100, "RGB"
    cycles.samples, cycles.use_denoising, cycles.max_bounces = 4, False, 0
    cycles.use_adaptive_sampling = cycles.use_light_tree = False
    scene.view_settings.view_transform = "Standard"
    return scene.camera, sun
