"""The demo inside Blender: the fox alone, then the two-shot, before and after it is acted."""

from functools import partial
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from gazesmith.shots.scenes import Report
from gazesmith.shots.scenes.animate import describe, start_addon
from gazesmith.shots.scenes.demo.paint import give_real_eyes
from gazesmith.shots.scenes.demo.solo import build_scene
from gazesmith.shots.scenes.demo.twoshot import stage
from gazesmith.shots.scenes.render import render_picture, save_blend
from gazesmith_blender import api
from gazesmith_blender.protocol.performance import Array

# An iris's colour, and how far its pupil is to its widest: a cub's are large.
FOX_EYES, BADGER_EYES = ("central:#1f8a78,#a89a34", 0.4), ("central:#b0691c,#d9a441", 0.3)


def film_demo(
    report: Report,
    solo_path: str,
    two_shot_path: str,
    dialogue: list[str],
    voices: dict[str, list[list[float]]],
    seed: int,
    width_px: int,
    samples: int,
    step: int,
) -> dict[str, Any]:
    """Write the two .blend files, and beside them a picture of every `step`th frame."""
    start_addon()
    report("Modelling the fox", 0.0)
    fox = build_scene()
    fitted = [give_real_eyes(fox, *FOX_EYES, report)]
    _save_alive(fox, Path(solo_path), seed, report)

    report("Modelling the badger", 0.0)
    badger = stage(fox, voices, width_px)
    fitted.append(give_real_eyes(badger, *BADGER_EYES, report))
    cast, scene = [fox, badger], bpy.context.scene
    scene.cycles.samples = samples
    for place, puppet in enumerate(cast):
        api.settings(puppet).seed = seed + place

    film = partial(_film, cast, Path(two_shot_path).parent, step, report)
    before = film("before")
    acted = api.act_dialogue(dialogue, characters=cast, progress=partial(report, "Acting"))
    for sound in bpy.data.sounds:
        sound.pack()
    save_blend(Path(two_shot_path))
    after = film("after")

    lives = {life.character: life for life in acted.reports}
    characters = [describe(p, lives[p.name], eyes) for p, eyes in zip(cast, fitted, strict=True)]
    return {"before": before, "after": after, "characters": characters}


def _save_alive(fox: Any, path: Path, seed: int, report: Report) -> None:
    """Save the fox's own scene with a layer on, and take that off again."""
    settings = api.settings(fox)
    settings.seed, settings.style = seed, "stylized"
    api.add_life(fox, progress=partial(report, "Performing"))
    save_blend(path)
    api.remove(fox)
    settings.property_unset("style")


def _film(cast: list[Any], folder: Path, step: int, report: Report, take: str) -> dict[str, Any]:
    """Each frame's picture, and the puppets' poses. A frame that repeats is rendered once."""
    scene = bpy.context.scene
    frames = range(scene.frame_start, scene.frame_end + 1, step)
    rendered: dict[bytes, str] = {}
    pictures, poses = [], []
    for index, frame in enumerate(frames):
        report(f"Rendering {take}", index / len(frames))
        scene.frame_set(frame)
        if (seen := _fingerprint(cast)) not in rendered:
            rendered[seen] = str(folder / f"{take}-{frame}.png")
            render_picture(scene, Path(rendered[seen]))
        pictures.append(rendered[seen])
        poses.append([_pose_deg(puppet).tolist() for puppet in cast])
    scene.frame_set(scene.frame_start)
    return {"pictures": pictures, "poses_deg": poses}


def _fingerprint(cast: list[Any]) -> bytes:
    matrices = [bone.matrix for puppet in cast for bone in puppet.pose.bones]
    keys = [key.value for shapes in bpy.data.shape_keys for key in shapes.key_blocks]
    return np.rint(np.r_[np.ravel(matrices), keys] * 1e5).astype(np.int64).tobytes()


def _pose_deg(puppet: Any) -> Array:
    """Right and up, of the line of sight and of the head on the body, and of a lid on the head."""

    def turn(name: str) -> Matrix:
        bone = puppet.pose.bones[name]
        return (bone.matrix @ bone.bone.matrix_local.inverted()).to_3x3()

    turns = (
        turn("eye.L") + turn("eye.R"),
        turn("head"),
        turn("head").inverted() @ turn("lid_upper.L"),
    )
    right, ahead, up = -np.array(turns)[:, :, 1].T * [[-1], [-1], [1]]
    return np.degrees([np.arctan2(right, ahead), np.arctan2(up, np.hypot(right, ahead))]).T
