"""A scene's dialogue, for `animate` and `batch`: acting it, and finding its sound for the clip."""

from functools import partial
from pathlib import Path
from typing import Any

import bpy

from gazesmith.shots.scenes import Report
from gazesmith.shots.scenes.job import Direction, Played
from gazesmith_blender import api
from gazesmith_blender.connection import session
from gazesmith_blender.core.errors import AddonError
from gazesmith_blender.core.steps import finish
from gazesmith_blender.layer import dialogue, sound
from gazesmith_blender.protocol.dialogue import is_transcript


def hear_dialogue(
    report: Report, wanted: Direction, characters: list[Any], lengthen: bool
) -> list[str]:
    """Put the turns on the timeline, for `add_life` to act. Returns what the user should know."""
    assert wanted.dialogue is not None
    scene, named = bpy.context.scene, {each.name: each for each in api.characters()}
    if unknown := [name for name, _ in wanted.dialogue if name and name not in named]:
        raise AddonError(
            f"The scene has no character called {unknown[0]}. It has: {', '.join(named)}."
        )
    audio = [(named[name], path) if name else path for name, path in wanted.dialogue]
    chosen = characters if wanted.characters else None
    script = dialogue.script_for(scene, audio or None, chosen, wanted.speakers)
    finish(
        dialogue.hear_steps(script, scene, session.hear), partial(report, "Hearing the dialogue")
    )

    turns, notes = api.turns(), []
    if lengthen and (last := max(turn.frame_end for turn in turns)) > scene.frame_end:
        scene.frame_end = last + round(sound.fps_of(scene) / 2)
        notes.append(f"The scene now runs from frame {scene.frame_start} to {scene.frame_end}.")
    return [dialogue.account(scene), *notes, *dialogue.remarks(scene)]


def sound_of(scene: Any, wanted: Direction, first_frame: int, folder: Path) -> list[Played]:
    """What plays in a scene that has a dialogue. Packed sounds are written into `folder`."""
    if not api.turns():
        return []
    sounds = sound.on_timeline(scene)
    given = {Path(path).resolve() for _, path in wanted.dialogue or () if not is_transcript(path)}
    # A Blender that was built without sound made no strips of them.
    for path in sorted(given - {each.path for each in sounds}):
        sounds += sound.placed(path, "", False, scene)
    played = []
    for number, each in enumerate(sounds):
        path = folder / f"packed-{number}" if each.packed_in else each.path
        if each.packed_in:
            path.write_bytes(each.read())
        if path.is_file():
            start_s = (each.frame - first_frame) / sound.fps_of(scene)
            played.append(
                Played(
                    path=str(path), start_s=start_s, skip_s=each.skip_s, length_s=each.length_s,
                    volume=each.volume,
                )
            )  # fmt: skip
    return played
