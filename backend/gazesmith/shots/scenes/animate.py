"""Opening a scene file: to survey it, or to give its characters their performance."""

import glob
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import bpy

from gazesmith.shots.scenes import Report
from gazesmith.shots.scenes.dialogue import hear_dialogue, sound_of
from gazesmith.shots.scenes.job import EYE_DIALS, Direction, Outcome, Performed, Survey, View
from gazesmith.shots.scenes.render import save_blend
from gazesmith.shots.scenes.view import (
    camera_names,
    find_camera,
    measure_face,
    set_quality,
    stage_face,
)
from gazesmith_blender import api
from gazesmith_blender.blend.curves import curves_of
from gazesmith_blender.connection import session
from gazesmith_blender.core.errors import AddonError
from gazesmith_blender.core.files import check_output
from gazesmith_blender.layer.recording import last_frame, link_of
from gazesmith_blender.layer.request import EASE_S
from gazesmith_blender.layer.settings import register
from gazesmith_blender.protocol import wire
from gazesmith_blender.protocol.performance import Curve
from gazesmith_blender.rig.load import load_scene

_TILE = re.compile("<UDIM>|<UVTILE>")
_FRAME_NUMBER = re.compile(r"\d+(?=\D*$)")


def animate_scene(
    report: Report,
    path: str,
    outputs: list[str],
    replaced: str | None,
    direction: dict[str, Any],
    view: dict[str, Any],
    gaze_path: str | None,
    staged_path: str | None,
) -> Outcome:
    """Write `outputs`, and if asked a .blend at `staged_path` that is ready to render.

    `gaze_path` holds a `Curve`, as it goes on the wire.
    """
    wanted = Direction(**direction)
    start_addon()
    report("Opening", 0.0)
    scene = load_scene(Path(path))
    if replaced:
        libraries = (Path(bpy.path.abspath(each.filepath)) for each in bpy.data.libraries)
        check_output(Path(replaced), *libraries)
    characters = _cast(wanted.characters, Path(path).name)
    camera = find_camera(scene, view["camera"], Path(path).name)
    gaze = wire.decode(Curve, Path(gaze_path).read_bytes()) if gaze_path else None
    notes = _fit_range(scene, wanted.frames, gaze)
    if wanted.dialogue is not None:  # only a .blend has a length that someone chose
        lengthen = not wanted.frames and Path(path).suffix.lower() != ".blend"
        notes += hear_dialogue(report, wanted, characters, lengthen)

    for index, character in enumerate(characters):  # first, as each allows for its partner's head
        _direct(character, wanted, index)
    exports = [Path(each) for each in outputs if Path(each).suffix.lower() != ".blend"]
    is_layered = not wanted.clips or staged_path or len(exports) < len(outputs)
    performed = []
    for index, character in enumerate(characters):
        fitted, life = _replace_eyes(report, character, wanted, index), None
        if is_layered:
            progress = partial(report, f"Performing {character.name}")
            life = api.add_life(character, gaze=gaze, signal=wanted.signal, progress=progress)
        performed.append(describe(character, life, fitted))
    if wanted.clips:  # before a bake, which would add actions
        _export_clips(report, exports, characters, wanted, performed)
    notes += [*_warnings(), *filter(None, [session.greet().fallback])]

    frames = wanted.frames or (scene.frame_start, scene.frame_end)
    face = measure_face(scene, characters[0], *frames) if staged_path else None
    for character, result in zip(characters, performed, strict=True):
        if wanted.bake and is_layered:
            report(f"Baking {character.name}", 0.0)
            result["summary"].append(api.bake(character).summary)

    for output in map(Path, outputs):
        report("Writing", 0.0)
        if output.suffix.lower() == ".blend":
            for character in characters:
                _relink_files(api.settings(character), output.parent)
            save_blend(output)
        elif not wanted.clips:
            api.export(output)
    if staged_path and face:
        session.stop()  # the render may need its memory
        if camera:
            scene.camera = camera
            for marker in scene.timeline_markers:
                marker.camera = None  # it would cut to its own
        stage_face(scene, face)
        set_quality(scene, View(**view))
        save_blend(Path(staged_path))
    fps = scene.render.fps / scene.render.fps_base
    sound = sound_of(scene, wanted, frames[0], Path(staged_path).parent) if staged_path else []
    return Outcome(characters=performed, notes=notes, frames=frames, fps=fps, sound=sound)


def _replace_eyes(
    report: Report, character: Any, wanted: Direction, index: int
) -> api.Fitted | None:
    if wanted.eyes is None:
        return None
    given = {name: getattr(wanted, name) for name in ("procedural_iris", *EYE_DIALS)}
    return api.replace_eyes(
        character,
        seed=(wanted.eyes + index) % 2**31,
        light=wanted.light_eyes,
        progress=partial(report, f"Making eyes for {character.name}"),
        **{name: value for name, value in given.items() if value is not None},
    )


def _export_clips(
    report: Report,
    paths: list[Path],
    characters: list[Any],
    wanted: Direction,
    performed: list[Performed],
) -> None:
    """Write each file, and add what it holds to `performed`."""
    exported = []
    for path in paths:
        exported = api.export(
            path,
            clips=True,
            loop=wanted.loop,
            characters=characters,
            signal=wanted.signal,
            progress=partial(report, "Performing the clips"),
        )
    for result, own in zip(performed, exported, strict=False):
        kind = "loops" if wanted.loop else "clips"
        result["summary"].append(f"{kind} {own.summary}, with {', '.join(own.moved)}")
        result["controls"] = own.found
        result["notes"] = list(dict.fromkeys([*result["notes"], *own.notes]))
        result["made_by"] = own.made_by | result["made_by"]


def start_addon() -> None:
    """Register the add-on's settings, and let its backend load while the scene does."""
    register()
    session.start_early()


def describe(character: Any, life: api.Report | None, fitted: api.Fitted | None) -> Performed:
    found = api.status(character).found
    performed = Performed(name=character.name, controls=found, summary=[], notes=[], made_by={})
    if life:
        performed["summary"] = [f"moved {life.summary.removeprefix(f'{character.name}: ')}"]
        performed["notes"], performed["made_by"] = list(life.notes), life.made_by
    if fitted:
        performed["summary"].insert(0, f"fitted {fitted.summary}")
        performed["notes"] += fitted.notes
        performed["made_by"] = performed["made_by"] | fitted.made_by
    return performed


def _cast(names: tuple[str, ...], scene_name: str) -> list[Any]:
    found = {character.name: character for character in api.characters()}
    if not found:
        raise AddonError(
            f"No eyes were found in {scene_name}. A character needs eye bones, eye objects or "
            "eye shape keys. If it has them, choose them in the add-on's panel and save."
        )
    if unknown := [name for name in names if name not in found]:
        raise AddonError(
            f"{scene_name} has no character called {unknown[0]}. It has: {', '.join(found)}."
        )
    return [found[name] for name in dict.fromkeys(names) or sorted(found)]


def _fit_range(scene: Any, frames: tuple[int, int] | None, curve: Curve | None) -> list[str]:
    """Widen the scene to hold the frames asked for, or else the whole curve, and say so."""
    start = scene.frame_start
    first, last = frames or (start, last_frame(curve, scene) if curve else start)
    if scene.frame_start <= first and last <= scene.frame_end:
        return []
    scene.frame_end = max(scene.frame_end, last)
    scene.frame_start = min(scene.frame_start, first)
    return [f"The scene now runs from frame {scene.frame_start} to {scene.frame_end}."]


def _warnings() -> list[str]:
    warnings = []
    if bpy.app.autoexec_fail:
        warnings.append(
            "The scene's Python scripts and drivers were not run. "
            "Whatever depends on them is at rest."
        )
    images = [image for image in bpy.data.images if image.source == "FILE" and image.users]
    paths = [
        Path(bpy.path.abspath(block.filepath, library=block.library))
        for block in (*images, *bpy.data.libraries)
        if block.filepath and not block.packed_file
    ]
    if lost := [path for path in paths if not path.exists()]:
        warnings.append(f"Missing textures or libraries: {len(lost)}, such as {lost[0].name}.")
    return warnings


def _direct(character: Any, wanted: Direction, index: int) -> None:
    settings = api.settings(character)
    settings.enabled = True
    for name, value in wanted.choices.items():
        setattr(settings, name, value)
    if wanted.seed is not None:  # characters with one seed would blink in step
        settings.seed = (wanted.seed + index) % 2**31
    if wanted.frames:
        settings.use_range = True
        settings.frame_start, settings.frame_end = wanted.frames
    settings.subframes |= wanted.subframes
    if wanted.head is not None:
        dials = api.dials(character)
        dials.head = wanted.head
        for curve in curves_of(dials.id_data):
            curve.mute |= curve.data_path == dials.path_from_id("head")


def _relink_files(settings: Any, folder: Path) -> None:
    """Make the add-on's own paths relative to the output. Blender remaps only those it knows."""
    for name in ("profile_path", "style_path"):
        if stored := getattr(settings, name):
            with suppress(ValueError):  # on another Windows drive
                setattr(settings, name, "//" + os.path.relpath(bpy.path.abspath(stored), folder))


def survey_scene(report: Report, path: str) -> dict[str, Any]:
    """A `Survey`, whose digests are for the caller to take."""
    register()
    scene = load_scene(Path(path))
    characters = _cast((), Path(path).name)
    survey = Survey(
        characters=[character.name for character in characters],
        cameras=camera_names(scene),
        files=dict.fromkeys(files_of(Path(path), characters)),
        may_grow=any(image.source in ("TILED", "SEQUENCE") for image in bpy.data.images),
        frames=(scene.frame_start, scene.frame_end),
        ease_frames=EASE_S * scene.render.fps / scene.render.fps_base,
    )
    return vars(survey)


def files_of(path: Path, characters: list[Any]) -> list[str]:
    """What the open scene, which came from `path`, refers to."""
    files = (*_blender_files(), *_gltf_files(path), *_addon_files(characters))
    return sorted({os.path.normpath(file) for file in files})


def _blender_files() -> Iterator[str]:
    """Libraries, textures, caches and the like."""
    patterns = []
    for path in bpy.utils.blend_paths(absolute=True):
        if _TILE.search(path):
            patterns.append(_TILE.sub("*", glob.escape(path)))
        elif path:
            yield path
    for image in bpy.data.images:
        if image.source == "SEQUENCE":
            path = bpy.path.abspath(image.filepath, library=image.library)
            patterns.append(_FRAME_NUMBER.sub("*", glob.escape(path)))
    for pattern in patterns:
        yield from glob.glob(pattern)  # noqa: PTH207 - Path.glob takes no absolute pattern


def _gltf_files(path: Path) -> Iterator[str]:
    """The importer takes these in and forgets them."""
    if path.suffix.lower() == ".gltf":
        document = json.loads(path.read_bytes())
        for part in (*document.get("buffers", ()), *document.get("images", ())):
            if not (uri := part.get("uri", "data:")).startswith("data:"):
                yield str(path.parent / unquote(uri))


def _addon_files(characters: list[Any]) -> Iterator[str]:
    """What an animator chose in the panel."""
    for character in characters:
        settings = api.settings(character)
        yield from map(bpy.path.abspath, filter(None, (settings.profile_path, settings.style_path)))
        with suppress(AddonError):  # a shot that needs the recording will say what is wrong
            if link := link_of(character):
                yield str(link.file())
