"""An export for an engine: a clip for each action, each with a performance of its own."""

import re
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from bpy.types import Object, Scene

from ...core.errors import AddonError
from ...core.steps import Steps, within
from ...layer import attach, head, timeline
from ...layer.attach.ties import set_strength, update_strength
from ...layer.crowd import Perform
from ...layer.store import ECHO, layer_of
from ...protocol.performance import Array
from ...protocol.validation import MAX_SPAN_S
from ...rig import names
from ...rig.find import parts_of
from ...rig.model import Offsets
from ...rig.sample import sample_all
from ...rig.scene import bone_in
from ..cuts import Cut
from ..scene import check_format, export_scene
from . import reel
from .actions import Clip, find_clips
from .perform import Actor, Played, actor_steps, play_steps, with_face_closed

_PROBED, _PERFORMED = 0.15, 0.9  # on the progress bar
_SAME_TURN = 0.005
_BAKED = re.compile(r" baked(\.\d+)?$")  # as a bake names its actions


@dataclass(frozen=True)
class Exported:
    """One character's part in an export of clips."""

    character: str
    clips: dict[str, float]  # each one's name, and its length in seconds
    moved: tuple[str, ...]  # any of "eyes", "lids", "blinks", "pupils" and "head"
    blinks: int  # in all the clips together
    found: dict[str, str]  # what moves the eyes, lids and so on
    notes: tuple[str, ...]
    made_by: dict[str, str]

    @property
    def summary(self) -> str:
        return ", ".join(f"{name} ({length_s:.1f} s)" for name, length_s in self.clips.items())


def clips_steps(
    characters: list[Object], scene: Scene, path: Path, perform: Perform, signal: str, *, loop: bool
) -> Steps[list[Exported]]:
    """Write the file. The scene is changed between the steps, and put back at the end."""
    check_format(path)
    fps = scene.render.fps / scene.render.fps_base
    clips = _checked_clips(characters, scene, fps)
    actors = {}
    for share, character in zip(_shares(0, _PROBED, len(characters)), characters, strict=True):
        actors[character] = yield from within(*share, actor_steps(character, scene))

    poses, rest = [reel.poses_of(clip, scene) for clip in clips], reel.rest_of(clips)
    if loop:
        poses = [with_face_closed(each, list(actors.values()), fps) for each in poses]
    cuts = _cuts(clips, scene)
    played: dict[Object, dict[Cut, Played]] = {character: {} for character in characters}
    shares = iter(_shares(_PROBED, _PERFORMED, sum(len(clip.characters) for clip in clips)))
    with ExitStack() as undo:
        reel.hold_still(scene, rest, undo)
        for clip, cut, own in zip(clips, cuts, poses, strict=True):
            with ExitStack() as playing:
                reel.play(own, cut.frames, scene, playing)
                for character in clip.characters:
                    steps = play_steps(
                        actors[character], clip.name, scene, perform, signal, loops=loop
                    )
                    played[character][cut] = yield from within(*next(shares), steps)

        frames = range(cuts[-1].frames.stop)
        in_a_row = [(own, cut.frames) for own, cut in zip(poses, cuts, strict=True)]
        reel.play(reel.end_to_end(in_a_row, rest), frames, scene, undo)
        notes = {each: _put_on(each, played[each], frames, scene, undo) for each in characters}
        for clip, own in zip(clips, poses, strict=True):
            for character in clip.characters if loop else ():
                notes[character] += _open_body(character, clip.name, own)
        yield _PERFORMED
        eyes = [sample_all(actor.rig, scene, [0]).eyes_world[0] for actor in actors.values()]
        export_scene(scene, path, cuts, eyes)
    return [_report(actors[each], played[each], notes[each], scene, fps) for each in characters]


def _checked_clips(characters: list[Object], scene: Scene, fps: float) -> list[Clip]:
    if not characters:
        raise AddonError("There is no character to make clips for. Export without clips.")
    clips = find_clips(characters, scene)
    for clip in clips:
        for name in (part.action.name for part in clip.parts.values()):
            if _BAKED.search(name):
                raise AddonError(
                    f'The action "{name}" already holds a performance, and a clip would add a '
                    "second. Go back to the action that it was baked from and delete it, or "
                    "export without clips."
                )
        if len(clip.frames(scene)) / fps > MAX_SPAN_S / 3:  # a loop is performed three times
            raise AddonError(
                f'The action "{clip.name}" is too long for a clip: the limit is '
                f"{MAX_SPAN_S / 180:.0f} minutes. Give it a Manual Frame Range."
            )
    return clips


def _shares(start: float, stop: float, count: int) -> list[tuple[float, float]]:
    step = (stop - start) / count
    return [(start + index * step, start + (index + 1) * step) for index in range(count)]


def _cuts(clips: list[Clip], scene: Scene) -> list[Cut]:
    cuts, counts = [], [len(clip.frames(scene)) for clip in clips]
    for clip, count, stop in zip(clips, counts, accumulate(counts), strict=True):
        objects = [part for character in clip.characters for part in parts_of(character)]
        objects += [owner for owner in clip.parts if isinstance(owner, Object)]
        cuts.append(Cut(clip.name, range(stop - count, stop), frozenset(o.name for o in objects)))
    return cuts


def _put_on(
    character: Object, played: dict[Cut, Played], frames: range, scene: Scene, undo: ExitStack
) -> list[str]:
    """Tie the clips' offsets to a character, in place of its layer's. Returns notes."""
    if layer := layer_of(character):
        undo.callback(update_strength, character)
        set_strength(layer, 0.0)

    def joined(field: str, nothing: Any) -> dict[Any, Array]:
        series: dict[Any, Array] = {}
        for cut, each in played.items():
            for control, values in getattr(each.offsets, field).items():
                blank = np.full((len(frames), *np.shape(nothing)), nothing, float)
                series.setdefault(control, blank)[cut.frames] = values
        return series

    offsets = Offsets(
        joined("turns", (1, 0, 0, 0)),
        shifts=joined("shifts", (0, 0, 0)),
        values=joined("values", 0),
        blinks=joined("blinks", 0),
    )
    channels, notes = attach.attach(offsets, character, undo)
    if not attach.animate(channels, np.array(frames, float), np.zeros(len(frames), bool)):
        raise AddonError(f'Nothing on "{character.name}" would move. Raise the amounts.')
    carriers = {channel.carrier for channel in channels}
    for empty in carriers | {each[ECHO] for each in carriers if each.get(ECHO)}:
        scene.collection.objects.link(empty)
    return [note for note in notes if "cannot follow" in note]


def _open_body(character: Object, name: str, poses: reel.Poses) -> list[str]:
    """A note if the rest of an action does not loop. Travel does not count."""
    gaps = [
        abs(np.sin((values[-1] - values[0]) / 2))
        for (owner, path, _), values in poses.items()
        if owner == character and ".rotation" in path and not names.is_eye(bone_in(path))
    ]
    note = f'In "{name}" the head and the eyes loop, but the body does not end as it starts.'
    return [note] if max(gaps, default=0) > _SAME_TURN else []


def _report(
    actor: Actor, played: dict[Cut, Played], notes: list[str], scene: Scene, fps: float
) -> Exported:
    takes = list(played.values())
    if actor.dials.get("head") and not actor.neck:
        notes.append(head.NO_HEAD)
    if timeline.read_notes(actor.character, scene) or actor.character.gazesmith.partner:
        notes.append("Notes and partners belong to the scene, so the clips leave them out.")
    return Exported(
        character=actor.character.name,
        clips={cut.name: (len(cut.frames) - 1) / fps for cut in played},
        moved=tuple(dict.fromkeys(part for each in takes for part in each.offsets.moved)),
        blinks=sum(each.blinks for each in takes),
        found=actor.rig.summary(),
        notes=(*actor.rig.lacks, *notes),
        made_by=takes[0].made_by,
    )
