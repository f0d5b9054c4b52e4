"""Writing a scene, with its layers and fitted eyes, as a .glb or an .fbx."""

from pathlib import Path

import bpy
from bpy.types import Object

from ..core.errors import AddonError
from ..core.outputs import Run
from ..core.steps import Steps
from ..layer.crowd import Perform
from ..rig.find import find_characters
from .clips import Exported, clips_steps
from .scene import export_scene


def export_steps(
    path: Path,
    perform: Perform,
    *,
    clips: bool,
    loop: bool,
    overwrite: bool,
    characters: list[Object] | None = None,
    signal: str = "eye",
) -> Steps[list[Exported]]:
    """Returns the characters' clips, if those were asked for."""
    if not clips and (loop or characters is not None):
        raise AddonError("Looping and choosing characters are for clips. Add clips=True.")
    scene, saved = bpy.context.scene, bpy.data.filepath
    everyone = find_characters(scene)
    sources = [Path(saved)] if saved else [character.name for character in everyone]
    with Run("export", sources, overwrite=overwrite) as run:
        if not clips:
            export_scene(scene, run.file(path))
            return []
        cast = everyone if characters is None else characters
        return (yield from clips_steps(cast, scene, run.file(path), perform, signal, loop=loop))
