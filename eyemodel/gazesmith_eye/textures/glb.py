"""An eyeball as one glTF binary file: true to scale in metres, looking along +Z with +Y up."""

from collections.abc import Mapping
from typing import Any

import trimesh
from trimesh.visual import TextureVisuals
from trimesh.visual.material import PBRMaterial

from gazesmith_eye.textures.eye import Eye
from gazesmith_eye.textures.mesh import MIN_PUPIL_MM, dilation_weight

TEXTURES = "iris", "iris_normal", "sclera", "sclera_normal"
_MORPHS = {"pupil_dilate": 0.0, "pupil_constrict": 0.0, "fake_refraction": 1.0}  # first weights
_METRES = 0.001

Json = dict[str, Any]


def encode_glb(eye: Eye, pngs: Mapping[str, bytes], extras: Json) -> bytes:
    """`pngs` holds `TEXTURES`. `extras` is kept in the file, to say what made it."""
    ball = eye.ball
    scene = trimesh.Scene(base_frame="root")
    scene.graph.update("eye")
    for name, surface in (("cornea", ball.cornea), ("sclera", ball.sclera), ("iris", ball.iris)):
        mesh = trimesh.Trimesh(
            surface.vertices_mm * _METRES,
            surface.faces,
            vertex_normals=surface.normals,
            visual=TextureVisuals(surface.uvs, PBRMaterial(name)),
            process=False,
        )
        if name == "iris":
            # trimesh knows no morphs: it writes these as attributes, which `finish` moves.
            constriction_mm = ball.dilation_mm * dilation_weight(MIN_PUPIL_MM)
            shifts_mm = ball.dilation_mm, constriction_mm, ball.lens_mm
            for morph, shift_mm in zip(_MORPHS, shifts_mm, strict=True):
                mesh.vertex_attributes[morph] = shift_mm * _METRES
        scene.add_geometry(mesh, name, name, "eye")

    def add_images(buffers: dict[str, bytes], tree: Json) -> None:
        """As they are: trimesh would take seconds to compress them again."""
        tree["images"], tree["textures"] = [], []
        tree["samplers"] = [{"minFilter": 9987, "wrapS": 33071, "wrapT": 33071}]  # mipmap, clamp
        for index, name in enumerate(TEXTURES):
            tree["images"].append(
                {"name": name, "bufferView": len(buffers), "mimeType": "image/png"}
            )
            tree["textures"].append({"source": index, "sampler": 0})
            buffers[name] = pngs[name] + bytes(-len(pngs[name]) % 4)

    def finish(tree: Json) -> None:
        meshes = {mesh["name"]: mesh for mesh in tree["meshes"]}
        _move_morphs(meshes["iris"])
        materials = _materials(ball.ior, eye.condition.roughness)
        tree["materials"] = [{"name": name, **material} for name, material in materials.items()]
        for name, mesh in meshes.items():
            mesh["primitives"][0]["material"] = list(materials).index(name)
        glass = {"material": list(materials).index("cornea_refracting"), "variants": [0]}
        variants = "KHR_materials_variants"
        meshes["cornea"]["primitives"][0]["extensions"] = {variants: {"mappings": [glass]}}
        tree["extensions"] = {variants: {"variants": [{"name": "refracting"}]}}
        used = {name for material in materials.values() for name in material.get("extensions", ())}
        tree["extensionsUsed"] = sorted({variants, *used})
        tree["asset"]["extras"] = extras

    return trimesh.exchange.gltf.export_glb(
        scene, include_normals=True, buffer_postprocessor=add_images, tree_postprocessor=finish
    )


def _move_morphs(mesh: Json) -> None:
    primitive = mesh["primitives"][0]
    primitive["targets"] = [{"POSITION": primitive["attributes"].pop(f"_{m}")} for m in _MORPHS]
    mesh["weights"] = list(_MORPHS.values())
    mesh["extras"] = {"targetNames": list(_MORPHS)}


def _materials(ior: float, white_roughness: float) -> dict[str, Json]:
    def painted(name: str, roughness: float) -> Json:
        return {
            "pbrMetallicRoughness": {
                "baseColorTexture": {"index": TEXTURES.index(name)},
                "metallicFactor": 0.0,
                "roughnessFactor": roughness,
            },
            "normalTexture": {"index": TEXTURES.index(f"{name}_normal")},
        }

    wet = {"KHR_materials_ior": {"ior": ior}}
    return {
        # Glass is opaque, black or a mirror wherever refraction is missing or switched off. A faint
        # mirror, blended over the iris, reflects a cornea's 2.4% in every engine.
        "cornea": {
            "pbrMetallicRoughness": {
                "baseColorFactor": [0.2, 0.2, 0.2, 0.12],
                "metallicFactor": 1.0,
                "roughnessFactor": 0.05,
            },
            "alphaMode": "BLEND",
        },
        "sclera": painted("sclera", white_roughness) | {"extensions": wet},
        "iris": painted("iris", 1.0)
        | {"extensions": {"KHR_materials_specular": {"specularFactor": 0.0}}},
        "cornea_refracting": {
            "pbrMetallicRoughness": {"metallicFactor": 0.0, "roughnessFactor": 0.0},
            "extensions": wet
            | {
                "KHR_materials_transmission": {"transmissionFactor": 1.0},
                "KHR_materials_volume": {"thicknessFactor": 0.003},
            },
        },
    }
