"""Open a character's file, in any of the formats that we take, without running its scripts."""

from pathlib import Path

import bpy

from ..core.errors import AddonError, reason_in
from . import vrm

SUFFIXES = (".blend", ".fbx", ".glb", ".gltf", ".vrm")


def load_scene(path: Path) -> bpy.types.Scene:
    """Replace the open file with `path`, and return its scene."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise AddonError(f"Cannot open {path.name}: a scene must be one of {', '.join(SUFFIXES)}.")
    if not path.is_file():
        raise AddonError(f"There is no file {path}. Check the path.")
    filepath = str(path.resolve())
    try:
        if suffix == ".blend":
            bpy.ops.wm.open_mainfile(filepath=filepath, load_ui=False, use_scripts=False)
        else:
            bpy.ops.wm.read_homefile(use_empty=True)
            if suffix == ".fbx":
                _import_fbx(filepath)
            else:
                bpy.ops.import_scene.gltf(filepath=filepath, loglevel=30)
    except RuntimeError as error:
        reason = reason_in(error, otherwise="it is damaged")
        raise AddonError(
            f"Blender could not read {path.name} ({reason}). Export or save it again."
        ) from error
    if suffix == ".vrm":
        vrm.annotate(vrm.read_json(path), bpy.context.scene)
    return bpy.context.scene


def _import_fbx(filepath: str) -> None:
    """Blender 5.0's importer stops at any lamp, on a setting that Cycles no longer has."""
    lamp = bpy.types.PropertyGroup.bl_rna_get_subclass_py("CyclesLightSettings")
    if lamp and "cast_shadow" not in lamp.bl_rna.properties:
        lamp.cast_shadow = bpy.props.BoolProperty()
    bpy.ops.import_scene.fbx(filepath=filepath)
