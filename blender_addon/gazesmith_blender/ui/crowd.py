"""Many characters at once: making a crowd of the selection, and refreshing all that are stale."""

from bpy.props import IntProperty, StringProperty
from bpy.types import Context, Object, PropertyGroup, UILayout

from .. import api
from ..blend.objects import object_named
from ..connection import session
from ..core.errors import AddonError
from ..layer.crowd import crowd_steps
from ..layer.store import character_with, is_own, layers_in
from . import backend, life, widgets
from .tasks import Steps, TaskOperator, in_slices

CROWD = "the crowd"  # the subject of its errors


class CrowdChoices(PropertyGroup):
    seed: IntProperty(name="Seed", description="Another seed is another crowd", min=0)
    look_at: StringProperty(
        name="Look At",
        description="A character or an object for them to look at, besides the selected objects",
    )


class GAZESMITH_OT_add_crowd(TaskOperator):
    """Give each selected character its own persona and seed. They notice the selected objects"""

    bl_idname = "gazesmith.add_crowd"
    bl_label = "Make a Crowd"
    bl_options = {"UNDO"}

    about = CROWD

    def steps(self, context: Context) -> Steps[str]:
        choices = context.window_manager.gazesmith.crowd
        members, things = _selection(context)
        if choices.look_at:
            things = list(dict.fromkeys([object_named(choices.look_at), *things]))
        backend.require()
        session.start_early()
        scene, seed = context.scene, choices.seed
        steps = crowd_steps(members, things or None, scene, seed, 1.0, session.perform)
        reports = yield from in_slices(steps, "Performing the crowd")
        seen = ", ".join(thing.name for thing in things) or "Empties that you can move"
        return f"A crowd of {len(reports)}, who look at {seen}"


def _selection(context: Context) -> tuple[list[Object], list[Object]]:
    """The selected characters, and the other selected objects that one would look at."""
    wholes = {obj: character_with(obj) for obj in context.view_layer.objects.selected}
    things = [obj for obj, whole in wholes.items() if not (whole or is_own(obj))]
    props = [obj for obj in things if obj.type not in ("LIGHT", "CAMERA")]
    is_camera_alone = len(things) == 1 and things[0].type == "CAMERA"
    return list(set(wholes.values()) - {None}), things if is_camera_alone else props


class GAZESMITH_OT_refresh_all(TaskOperator):
    """Refresh every character of the scene whose layer is out of date"""

    bl_idname = "gazesmith.refresh_all"
    bl_label = "Refresh All"
    bl_options = {"UNDO"}

    about = CROWD

    def steps(self, context: Context) -> Steps[str]:
        performed = filter(None, (layer.character for layer in layers_in(context.scene)))
        stale = [
            each.name
            for each in performed
            if each.users_scene and api.status(each).state in ("stale", "detached")
        ]
        for done, name in enumerate(stale):
            try:
                for fraction, _ in life.life_steps(object_named(name)):
                    yield (done + fraction) / len(stale), f"Refreshing {name}"
            except AddonError as error:
                raise AddonError(f"{name}: {error}") from error
        return f"Refreshed {widgets.count(len(stale), 'character')}" if stale else "All up to date"


def draw(layout: UILayout, context: Context) -> None:
    choices = context.window_manager.gazesmith.crowd
    widgets.paragraph(layout, context, "Select the characters, and any things that they notice.")
    column = layout.column()
    column.prop_search(choices, "look_at", context.scene, "objects")
    column.prop(choices, "seed")
    widgets.tall_row(layout).operator("gazesmith.add_crowd", icon="COMMUNITY")
    layout.operator("gazesmith.refresh_all", icon="FILE_REFRESH")
    widgets.last_error(layout, context, CROWD)
