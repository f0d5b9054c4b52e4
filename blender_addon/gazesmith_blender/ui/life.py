"""Adding, removing and baking a character's performance."""

from contextlib import closing
from functools import partial
from typing import Any

from bpy.props import FloatProperty
from bpy.types import Context, Object

from .. import api
from ..blend.objects import object_named
from ..connection import recordings, session
from ..core.footage import holds_video
from ..layer.bake import bake_steps
from ..layer.job import PROBING_SHARE, Job
from ..layer.recording import Link, link_of
from ..protocol.performance import Curve
from . import backend, rig_tools
from .subject import CharacterOperator, OnCharacter
from .tasks import Steps, TaskOperator, in_slices

_SLICE_S = 0.03
_SAMPLING_SHARE = 0.6


class GAZESMITH_OT_add_life(OnCharacter, TaskOperator):
    """Put darts, blinks, lids and pupils on a layer over your keys, in place of any earlier one"""

    bl_idname = "gazesmith.add_life"
    bl_label = "Add Life"
    bl_options = {"UNDO"}

    def steps(self, context: Context) -> Steps[str]:
        return (yield from life_steps(self.find_character(context)))


def life_steps(character: Object) -> Steps[str]:
    backend.require()
    link = link_of(character)
    curve = (yield from read_steps(link)) if link else None
    return (yield from perform_steps(character, curve, link))


def read_steps(link: Link) -> Steps[Curve]:
    path = link.file()
    read = partial(recordings.read_recording, path, link.options)
    if holds_video(path):
        return backend.ask(read, "Tracking the face")
    return backend.ask(read, "Reading the recording", 0.0, 0.0)


def perform_steps(character: Object, curve: Curve | None, link: Link | None) -> Steps[str]:
    session.start_early()
    yield 0.0, "Finding the eyes"
    with closing(Job(character, curve=curve, link=link)) as job:
        while (fraction := job.sample(budget_s=_SLICE_S)) < 1.0:
            label = "Finding the eyes" if fraction < PROBING_SHARE else "Reading your keys"
            yield _SAMPLING_SHARE * fraction, label
    rig_tools.remember(object_named(job.rig.character), job.rig)
    perform = partial(session.perform, job.shot())
    take = yield from backend.ask(perform, "Performing", _SAMPLING_SHARE)
    if take.nearness is not None:
        yield from in_slices(job.turn_head(take), "Turning the head")
    return job.apply(take).summary


class GAZESMITH_OT_remove(CharacterOperator):
    """Take the layer off, leaving your own animation as it was"""

    bl_idname = "gazesmith.remove"
    bl_label = "Remove"

    def change(self, context: Context, character: Object) -> str:
        api.remove(character)
        return f"Removed the layer from {character.name}"


def tolerance_property() -> Any:
    return FloatProperty(
        name="Tolerance",
        description="How far, in degrees, baked eyes may be from the layer. More is fewer keys",
        default=0.25,
        min=0.01,
        max=5.0,
        step=1,
        options={"SKIP_SAVE"},
    )


class GAZESMITH_OT_bake(OnCharacter, TaskOperator):
    """Turn the layer into a few ordinary keys, in a copy of the action"""

    bl_idname = "gazesmith.bake"
    bl_label = "Bake"
    bl_options = {"UNDO"}

    holds_scene = True

    tolerance_deg: tolerance_property()

    def steps(self, context: Context) -> Steps[str]:
        character = self.find_character(context)
        steps = bake_steps(character, context.scene, self.tolerance_deg)
        baked = yield from in_slices(steps, "Baking")
        return " ".join([f"{baked.summary}.", *baked.notes])
