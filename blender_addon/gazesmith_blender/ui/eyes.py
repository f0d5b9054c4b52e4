"""Previewing, choosing, fitting and removing generated eyes."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import bpy
import bpy.utils.previews
import numpy as np
from bpy.props import (
    BoolProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    StringProperty,
)
from bpy.types import Context, Event, Object, Operator, PropertyGroup

from .. import api
from ..connection import photos, session
from ..core.files import temporary_folder
from ..eyeballs import fit
from ..layer import freshness
from ..protocol import wire
from ..protocol.validation import MAX_SEED
from . import backend
from .subject import CharacterOperator, OnCharacter
from .tasks import Steps, TaskOperator, in_slices

THUMBNAILS = 6
COLOURS = ("blue", "grey", "green", "hazel", "amber", "brown")

_UNSAVED: dict[str, Any] = {"options": {"SKIP_SAVE"}}


@dataclass
class Gallery:
    """The thumbnails on show, as icons for the Eyes panel. None of it is saved."""

    color: str = ""
    like: str = ""
    procedural_iris: bool = False
    icons: dict[int, int] = field(default_factory=dict)  # by seed
    previews: Any = None

    def show(self, request: wire.ThumbnailsRequest, pictures: tuple[bytes, ...], like: str) -> None:
        self.close()
        self.color, self.like, self.previews = request.color, like, bpy.utils.previews.new()
        self.procedural_iris = request.procedural_iris
        with temporary_folder() as folder:
            for seed, picture in zip(request.seeds, pictures, strict=True):
                path = folder / f"{seed}.png"
                path.write_bytes(picture)
                image, preview = bpy.data.images.load(str(path)), self.previews.new(str(seed))
                pixels = np.reshape(image.pixels[:], (-1, 4))
                pixels[:, :3] *= pixels[:, 3:]  # icons are premultiplied
                preview.image_size, preview.image_pixels_float = image.size, pixels.ravel().tolist()
                bpy.data.images.remove(image)
                self.icons[seed] = preview.icon_id

    def close(self) -> None:
        if self.previews is not None:
            bpy.utils.previews.remove(self.previews)
        self.icons, self.previews = {}, None


gallery = Gallery()


def _seed() -> Any:
    description = "Another seed is another person's eyes"
    return IntProperty(name="Seed", description=description, min=0, **_UNSAVED)


def _colour() -> Any:
    description = "A name, a hex colour, or two as in central:green,amber. Empty is the seed's"
    return StringProperty(name="Colour", description=description, **_UNSAVED)


def _photo() -> Any:
    description = "A close-up or a portrait. Its irises give their colouring, and no pattern"
    return StringProperty(name="Photo", description=description, subtype="FILE_PATH", **_UNSAVED)


def _colour_asked(color: str, like: str) -> Steps[str]:
    if not like:
        return color
    read = partial(photos.colour_in, photos.read_photo(bpy.path.abspath(like), color))
    return (yield from backend.ask(read, "Reading the photo", 0.0, 0.0))


def _dial(name: str, description: str, **look: Any) -> Any:
    (low, high), default = fit.DIAL_RANGES[name], getattr(wire.EyesRequest, name)
    return FloatProperty(
        name=name.title(),
        description=description,
        default=default,
        min=low,
        max=high,
        **look,
        **_UNSAVED,
    )


class _Irises:
    seed: _seed()
    procedural_iris: BoolProperty(
        name="Procedural Iris",
        description="Draw the irises without ControlEye, which learnt their form from real ones",
        **_UNSAVED,
    )


class _Fitting(_Irises):
    iris_scale: FloatProperty(
        name="Iris Size",
        description="The new irises' size, as a multiple of the character's own",
        default=1.0,
        min=fit.IRIS_SCALE_RANGE[0],
        max=fit.IRIS_SCALE_RANGE[1],
        **_UNSAVED,
    )
    keep_eyeballs: BoolProperty(
        name="Irises Only",
        description="Keep the character's own eyeballs, and paint new irises on them",
        **_UNSAVED,
    )
    light: BoolProperty(
        name="Light Eye",
        description="For a game engine: one opaque mesh with one material and 512 px maps",
        **_UNSAVED,
    )
    age: _dial(
        "age", "In years. A child's whites are blue, and old ones yellow", precision=0, step=100
    )
    redness: _dial("redness", "From clear to bloodshot", subtype="FACTOR")
    wetness: _dial("wetness", "From dry to brimming", subtype="FACTOR")
    trim: EnumProperty(
        name="Lid Trim",
        description="A tear line, a caruncle and a lid shadow",
        items=[
            ("auto", "Where Missing", "Make those that the character lacks"),
            ("all", "All", "Make all three, and hide the character's own"),
            ("none", "None", "Fit only the eyeballs"),
        ],
        **_UNSAVED,
    )


class EyeChoices(_Fitting, PropertyGroup):
    """What the Eyes panel will ask for."""

    color: EnumProperty(
        name="Colour",
        items=[
            ("SEED", "Any", "The seed chooses"),
            *((name, name.title(), "") for name in COLOURS),
            ("PICKED", "Picked", "A colour of your own"),
            ("TYPED", "Typed", "Two colours, such as complete:blue,brown or sectoral:blue,brown"),
            ("PHOTO", "Like a Photo", "The colouring of the irises in a photo"),
        ],
    )
    picked: FloatVectorProperty(
        name="Picked Colour", subtype="COLOR_GAMMA", default=(0.36, 0.5, 0.23), min=0, max=1
    )
    typed: StringProperty(name="Typed Colour", default="central:green,amber")
    photo: _photo()
    size_px: EnumProperty(
        name="Maps",
        description="The size of each texture",
        items=[(str(size), f"{size} px", "") for size in (512, 1024, 2048, 4096)],
        default="1024",
    )

    def colour_text(self) -> str:
        code = "#" + bytes(round(255 * part) for part in self.picked).hex()
        texts = {"SEED": "", "PICKED": code, "TYPED": self.typed, "PHOTO": ""}
        return texts.get(self.color, self.color)

    def like(self) -> str:
        return self.photo if self.color == "PHOTO" else ""

    def lacks_photo(self) -> bool:
        return self.color == "PHOTO" and not self.photo


class GAZESMITH_OT_replace_eyes(_Fitting, OnCharacter, TaskOperator):
    """Fit generated eyes to the character's sockets. Its own are hidden, not deleted"""

    bl_idname = "gazesmith.replace_eyes"
    bl_label = "Replace Eyes"
    bl_options = {"UNDO"}

    color: _colour()
    like: _photo()
    size_px: IntProperty(name="Maps", description="In pixels", default=1024, **_UNSAVED)

    def steps(self, context: Context) -> Steps[str]:
        character = self.find_character(context)
        self.character = character.name
        light = self.light and not self.keep_eyeballs
        choices = self.seed, self.color, self.size_px, self.iris_scale, self.procedural_iris
        dials = {name: getattr(self, name) for name in fit.DIAL_RANGES}
        request = fit.check_choices(*choices, trim=self.trim, light=light, **dials)
        backend.require()
        session.start_early()
        request = replace(request, color=(yield from _colour_asked(self.color, self.like)))
        yield from self._measure(0.0, 0.1)
        make = partial(session.make_eyes, request)
        eyes = yield from backend.ask(make, "Growing the irises", 0.1, 0.9)
        # Measured again, since the animator may have worked on the character meanwhile.
        self._task.holds_scene = True  # the sockets name vertices, so the meshes must now stay
        sockets = yield from self._measure(0.9, 1.0)
        yield 1.0, "Fitting"
        character = self.find_character(bpy.context)
        self._repeatable = freshness.is_repeatable(character, bpy.context.scene)
        fitted = fit.install(
            character,
            sockets,
            eyes,
            keep_eyeballs=self.keep_eyeballs,
            iris_scale=self.iris_scale,
            trim=self.trim,
        )
        return f"{character.name}: {fitted.summary}"

    def _measure(self, start: float, stop: float) -> Steps[fit.Sockets]:
        steps = fit.prepare(self.find_character(bpy.context), keep_eyeballs=self.keep_eyeballs)
        return in_slices(steps, "Measuring the sockets", start, stop)

    def execute(self, context: Context) -> set[str]:
        return self._then_refresh(context, super().execute(context), "EXEC_DEFAULT")

    def modal(self, context: Context, event: Event) -> set[str]:
        return self._then_refresh(context, super().modal(context, event), "INVOKE_DEFAULT")

    def _then_refresh(self, context: Context, outcome: set[str], how: str) -> set[str]:
        """A task of its own, so that cancelling it leaves the new eyes in."""
        done = outcome == {"FINISHED"} and self._repeatable
        if done and api.status(self.find_character(context)).state != "fresh":
            with suppress(RuntimeError):  # it has reported why, and the eyes need their undo step
                bpy.ops.gazesmith.add_life(how, character=self.character)
        return outcome


class GAZESMITH_OT_remove_eyes(CharacterOperator):
    """Delete the generated eyes, and bring the character's own back"""

    bl_idname = "gazesmith.remove_eyes"
    bl_label = "Remove Eyes"

    def change(self, context: Context, character: Object) -> str:
        api.remove_eyes(character)
        return f"{character.name} has its own eyes"


class GAZESMITH_OT_preview_eyes(_Irises, TaskOperator):
    """Show the irises of six seeds"""

    bl_idname = "gazesmith.preview_eyes"
    bl_label = "Preview"
    bl_options = {"INTERNAL"}

    color: _colour()
    like: _photo()

    def steps(self, context: Context) -> Steps[str]:
        backend.require()
        seeds = tuple((self.seed + step) % (MAX_SEED + 1) for step in range(THUMBNAILS))
        request = wire.ThumbnailsRequest(seeds, self.color, self.procedural_iris)
        color = yield from _colour_asked(self.color, self.like)
        draw = partial(session.make_thumbnails, replace(request, color=color))
        gallery.show(request, (yield from backend.ask(draw, "Drawing previews")), self.like)
        return f"Seeds {seeds[0]} to {seeds[-1]}"


class GAZESMITH_OT_choose_eyes(Operator):
    """Use this seed for Replace Eyes"""

    bl_idname = "gazesmith.choose_eyes"
    bl_label = "Choose"
    bl_options = {"INTERNAL"}

    seed: _seed()

    def execute(self, context: Context) -> set[str]:
        context.window_manager.gazesmith.eyes.seed = self.seed
        return {"FINISHED"}
