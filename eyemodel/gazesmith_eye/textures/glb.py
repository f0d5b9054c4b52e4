"""An eyeball as one glTF binary file: true to scale in metres, looking along +Z with +Y up."""

from collections.abc import Mapping
from dataclasses import astuple, replace
from typing import Any

import numpy as np
import trimesh
from trimesh.visual import TextureVisuals
from trimesh.visual.material import PBRMaterial

from gazesmith_eye.fields import Field
from gazesmith_eye.textures.eye import Eye
from gazesmith_eye.textures.light import light_ball
from gazesmith_eye.textures.mesh import MIN_PUPIL_MM, Surface, dilation_weight

TEXTURES = "iris", "iris_normal", "sclera", "sclera_normal"
_MORPHS = {"pupil_dilate": 0.0, "pupil_constrict": 0.0, "fake_refraction": 1.0}  # first weights
_METRES = 0.001
_VARIANTS = "KHR_materials_variants"

Json = dict[str, Any]


def encode_glb(eye: Eye, pngs: Mapping[str, bytes], extras: Json) -> bytes:
    """`pngs` holds `TEXTURES`. `extras` is kept in the file, to say what made it."""
    ball = eye.ball
    morphs = _pupil_morphs(ball.dilation_mm) | {"fake_refraction": ball.lens_mm}
    meshes = {
        "cornea": _mesh(ball.cornea, {}),
        "sclera": _mesh(ball.sclera, {}),
        "iris": _mesh(ball.iris, morphs),
    }
    materials = _materials(ball.ior, eye.condition.roughness)
    return _encode(meshes, materials, {name: pngs[name] for name in TEXTURES}, extras)


def encode_light_glb(eye: Eye, pngs: Mapping[str, bytes], extras: Json) -> bytes:
    """One mesh and one material, with no extension. `pngs` is from `light_pngs`."""
    ball = light_ball(eye)
    white, dome = ball.sclera, ball.iris
    dome = replace(dome, faces=dome.faces + len(white.uvs))
    whole = Surface(*map(np.concatenate, zip(astuple(white), astuple(dome), strict=True)))
    morphs = _pupil_morphs(np.concatenate([0 * white.vertices_mm, ball.dilation_mm]))
    material = _painted(0, eye.condition.roughness)
    return _encode({"eyeball": _mesh(whole, morphs)}, {"eyeball": material}, pngs, extras)


def _pupil_morphs(dilation_mm: Field) -> dict[str, Field]:
    constriction_mm = dilation_mm * dilation_weight(MIN_PUPIL_MM)
    return {"pupil_dilate": dilation_mm, "pupil_constrict": constriction_mm}


def _mesh(surface: Surface, morphs_mm: dict[str, Field]) -> trimesh.Trimesh:
    """trimesh knows no morphs: it writes them as attributes, which `_move_morphs` moves."""
    mesh = trimesh.Trimesh(
        surface.vertices_mm * _METRES,
        surface.faces,
        vertex_normals=surface.normals,
        visual=TextureVisuals(surface.uvs, PBRMaterial()),
        process=False,
    )
    mesh.vertex_attributes.update({name: mm * _METRES for name, mm in morphs_mm.items()})
    return mesh


def _encode(
    meshes: dict[str, trimesh.Trimesh],
    materials: dict[str, Json],
    pngs: Mapping[str, bytes],
    extras: Json,
) -> bytes:
    """Each mesh has the material of its name."""
    scene = trimesh.Scene(base_frame="root")
    scene.graph.update("eye")
    for name, mesh in meshes.items():
        scene.add_geometry(mesh, name, name, "eye")

    def add_images(buffers: dict[str, bytes], tree: Json) -> None:
        """As they are: trimesh would take seconds to compress them again."""
        tree["images"], tree["textures"] = [], []
        tree["samplers"] = [{"minFilter": 9987, "wrapS": 33071, "wrapT": 33071}]  # mipmap, clamp
        for index, (name, png) in enumerate(pngs.items()):
            tree["images"].append(
                {"name": name, "bufferView": len(buffers), "mimeType": "image/png"}
            )
            tree["textures"].append({"source": index, "sampler": 0})
            buffers[name] = png + bytes(-len(png) % 4)

    def finish(tree: Json) -> None:
        tree["materials"] = [{"name": name, **material} for name, material in materials.items()]
        used = {name for material in materials.values() for name in material.get("extensions", ())}
        for mesh in tree["meshes"]:
            _move_morphs(mesh)
            primitive = mesh["primitives"][0]
            primitive["material"] = list(materials).index(mesh["name"])
            if (glass := f"{mesh['name']}_refracting") in materials:
                mapping = {"material": list(materials).index(glass), "variants": [0]}
                primitive["extensions"] = {_VARIANTS: {"mappings": [mapping]}}
                tree["extensions"] = {_VARIANTS: {"variants": [{"name": "refracting"}]}}
                tree["extensionsUsed"] = sorted({_VARIANTS, *used})
        tree["asset"]["extras"] = extras

    return trimesh.exchange.gltf.export_glb(
        scene, include_normals=True, buffer_postprocessor=add_images, tree_postprocessor=finish
    )


def _move_morphs(mesh: Json) -> None:
    primitive = mesh["primitives"][0]
    if names := [name for name in _MORPHS if f"_{name}" in primitive["attributes"]]:
        primitive["targets"] = [{"POSITION": primitive["attributes"].pop(f"_{n}")} for n in names]
        mesh["weights"] = [_MORPHS[name] for name in names]
        mesh["extras"] = {"targetNames": names}


def _painted(texture: int, roughness: float) -> Json:
    """Its normal map is the next texture."""
    return {
        "pbrMetallicRoughness": {
            "baseColorTexture": {"index": texture},
            "metallicFactor": 0.0,
            "roughnessFactor": roughness,
        },
        "normalTexture": {"index": texture + 1},
    }


def _materials(ior: float, white_roughness: float) -> dict[str, Json]:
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
        "sclera": _painted(TEXTURES.index("sclera"), white_roughness) | {"extensions": wet},
        "iris": _painted(TEXTURES.index("iris"), 1.0)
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
