"""Trackers' files and face videos: having a character follow one, and making a profile of them."""

import itertools
import json
import os
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    IntVectorProperty,
    StringProperty,
)
from bpy.types import (
    Context,
    Event,
    Menu,
    Object,
    Operator,
    OperatorFileListElement,
    Scene,
    UILayout,
)

from .. import api
from ..blend.undo import change
from ..connection import recordings
from ..core.errors import AddonError
from ..core.footage import RECORDING_SUFFIXES, VIDEO_SUFFIXES, suffix_of
from ..core.outputs import Run
from ..layer.recording import last_frame, link_to, noted_link, with_lens_here
from . import backend, faces, life, widgets
from .subject import OnCharacter
from .tasks import Steps, TaskOperator

_UNSAVED = {"SKIP_SAVE"}  # one tracker's geometry must not pass unseen to the next file


class _Table:
    """What a tracker's file may not say of itself. Zero leaves it to the file."""

    columns: StringProperty(
        name="Columns",
        description="For a table of your own, as in: time=t:ms, x=gaze_x:px, y=gaze_y:px",
        options=_UNSAVED,
    )
    screen_px: IntVectorProperty(
        name="Screen px", description="Its width and height", size=2, min=0, options=_UNSAVED
    )
    screen_mm: FloatVectorProperty(
        name="Screen mm", description="Its width and height", size=2, min=0, options=_UNSAVED
    )
    distance_mm: FloatProperty(
        name="Distance mm", description="From the eyes to the screen", min=0, options=_UNSAVED
    )
    fov_deg: FloatVectorProperty(
        name="FOV deg",
        description="The angles that the picture spans, across and down, in place of millimetres",
        size=2,
        min=0,
        max=179,
        options=_UNSAVED,
    )
    sample_rate_hz: FloatProperty(
        name="Sample Rate",
        description="Samples a second, in place of the file's own times",
        min=0,
        options=_UNSAVED,
    )


class _Reading(_Table):
    """Mixed into operators: the options of a recording or a face video."""

    face: IntProperty(
        name="Face", description="Which of several. At 0, you are asked", min=0, options=_UNSAVED
    )
    lens_s: FloatProperty(
        name="At Seconds",
        description="From the start of the video",
        min=0,
        options=_UNSAVED,
    )
    mirrored: BoolProperty(
        name="Mirrored", description="The video is a mirror image, as some are", options=_UNSAVED
    )

    def reading_options(self) -> dict[str, Any]:
        """Those that are set."""
        options = {"lens_s": self.lens_s} if self.gives_lens() else {}
        for name in (*_Table.__annotations__, "face", "mirrored"):
            value = getattr(self, name)
            value = value if isinstance(value, str | float | int) else tuple(value)
            if value and value != (0, 0):
                options[name] = value
        return options

    def gives_lens(self: Any) -> bool:
        return self.properties.is_property_set("lens_s")


class _FileBrowser(Operator):
    bl_options = {"INTERNAL"}

    use_lens: BoolProperty(
        name="Looks into the Lens",
        description="Set the eyes' zero by a moment when the person looks into the lens. "
        "Otherwise their commonest look counts as that",
        options=_UNSAVED,
    )
    filter_folder: BoolProperty(default=True, options={"HIDDEN"})
    filter_movie: BoolProperty(default=True, options={"HIDDEN"})
    filter_text: BoolProperty(default=True, options={"HIDDEN"})
    filter_glob: StringProperty(
        default=";".join(f"*{suffix}" for suffix in sorted(RECORDING_SUFFIXES)), options={"HIDDEN"}
    )

    def invoke(self, context: Context, event: Event) -> set[str]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def gives_lens(self) -> bool:
        return self.use_lens

    def draw_reading(self, layout: UILayout) -> None:
        box = widgets.form(layout.box())
        box.label(text="For a face video:")
        box.prop(self, "use_lens")
        widgets.fields(box.column(), self, "lens_s").enabled = self.use_lens
        box.prop(self, "mirrored")
        box = widgets.form(layout.box())
        box.label(text="If a tracker's file does not say:")
        widgets.fields(box, self, *_Table.__annotations__)


class _Import(_Reading):
    filepath: StringProperty(subtype="FILE_PATH", options={"HIDDEN", "SKIP_SAVE"})
    head: BoolProperty(
        name="Turn the Head", description="If the recording has the head's pose", default=True
    )
    lengthen: BoolProperty(
        name="Lengthen the Scene", description="To hold the whole recording", default=True
    )

    def importer(self) -> Callable[..., object]:
        """Starts an import with these choices, as a click would."""
        choices = {name: getattr(self, name) for name in _Import.__annotations__}
        choices |= self.reading_options()
        return partial(bpy.ops.gazesmith.import_recording, "INVOKE_DEFAULT", **choices)


class GAZESMITH_OT_import_recording(_Import, OnCharacter, TaskOperator):
    """Have the character follow a recording or a face video, on a layer that can be removed"""

    bl_idname = "gazesmith.import_recording"
    bl_label = "Import Recording"
    bl_options = {"UNDO", "INTERNAL"}

    def steps(self, context: Context) -> Steps[str]:
        character = self.find_character(context)
        again = partial(self.importer(), character=character.name)
        steps = self._follow(character, context.scene)
        return (yield from faces.or_asking(steps, lambda face: again(face=face)))

    def _follow(self, character: Object, scene: Scene) -> Steps[str]:
        backend.require()
        link = link_to(self.filepath, self.head, **self.reading_options())
        curve = yield from life.read_steps(link)
        with ExitStack() as undo:
            if self.lengthen and not character.gazesmith.use_range:
                end = max(scene.frame_end, last_frame(curve, scene))
                change(scene, "frame_end", end, undo)
            summary = yield from life.perform_steps(character, curve, link)
            undo.pop_all()
        return " ".join([f"{summary}.", *curve.notes])


class GAZESMITH_OT_choose_recording(_FileBrowser, _Import):
    """Have the character in the sidebar follow a video of a face, or a tracker's recording"""

    bl_idname = "gazesmith.choose_recording"
    bl_label = "Import Recording"

    def draw(self, context: Context) -> None:
        widgets.fields(self.layout, self, "head", "lengthen")
        self.draw_reading(self.layout)

    def execute(self, context: Context) -> set[str]:
        self.importer()()
        return {"FINISHED"}


def menu_item(menu: Menu, context: Context) -> None:
    text = "Eye Tracking Recording or Face Video"
    menu.layout.operator(GAZESMITH_OT_choose_recording.bl_idname, text=text)


def draw(layout: UILayout, context: Context, character: Object) -> None:
    """What the layer follows. A video's look into the lens is best found by scrubbing."""
    layout.operator("gazesmith.choose_recording", text="Follow a Face Video or Recording…")
    backend.draw_add_faces(layout, context)
    if (link := noted_link(character)) is None:
        return
    name = PureWindowsPath(link.path).name
    layout.label(text=name, icon="LINKED", translate=False)
    if suffix_of(name) in VIDEO_SUFFIXES:
        layout.operator(GAZESMITH_OT_look_into_lens.bl_idname, icon="VIEW_CAMERA")
        if (lens_s := link.options.get("lens_s")) is not None:
            layout.label(text=f"Looks into the lens at {lens_s:.2f} s", icon="CHECKMARK")


class GAZESMITH_OT_look_into_lens(OnCharacter, TaskOperator):
    """Take this frame as one on which the person in the video looks into the lens, and refresh"""

    bl_idname = "gazesmith.look_into_lens"
    bl_label = "Looks into the Lens Here"
    bl_options = {"UNDO", "INTERNAL"}

    def steps(self, context: Context) -> Steps[str]:
        character = self.find_character(context)
        backend.require()
        link = with_lens_here(character, context.scene)
        curve = yield from life.read_steps(link)
        return (yield from life.perform_steps(character, curve, link))


class _Recordings(_Reading):
    directory: StringProperty(subtype="DIR_PATH", options={"HIDDEN", "SKIP_SAVE"})
    files: CollectionProperty(type=OperatorFileListElement, options={"HIDDEN", "SKIP_SAVE"})

    def profiler(self) -> Callable[..., object]:
        """Starts to make a profile with these choices, as a click would."""
        chosen = {"directory": self.directory, "files": [{"name": it.name} for it in self.files]}
        chosen |= self.reading_options()
        return partial(bpy.ops.gazesmith.make_profile, "INVOKE_DEFAULT", **chosen)


class GAZESMITH_OT_make_profile(_Recordings, OnCharacter, TaskOperator):
    """Fit a profile to recordings, save it beside them and give it to the character"""

    bl_idname = "gazesmith.make_profile"
    bl_label = "Make Profile"
    bl_options = {"UNDO", "INTERNAL"}

    def steps(self, context: Context) -> Steps[str]:
        character = self.find_character(context)
        again = partial(self.profiler(), character=character.name)
        return (yield from faces.or_asking(self._fit(character), lambda face: again(face=face)))

    def _fit(self, character: Object) -> Steps[str]:
        backend.require()
        folder = Path(bpy.path.abspath(self.directory)).absolute()
        paths = [folder / file.name for file in self.files if file.name]
        options = self.reading_options()
        if not paths:
            raise AddonError("Choose one or more recordings of one person.")
        output = _unused_name(paths[0])
        with Run("profile", paths) as run:
            document = run.file(output, private=True)
            make = partial(recordings.make_profile, paths, options=options)
            text = yield from backend.ask(make, "Making the profile")
            settings = api.settings(character)
            document.write_bytes(text.encode())
        settings.profile_path = str(output)
        return (
            f"Saved {output.name} beside the recording. {json.loads(text)['description']}. "
            "It is biometric data: keep it private"
        )


class GAZESMITH_OT_choose_recordings(_FileBrowser, _Recordings):
    """Learn how one person's eyes move from face videos or recordings, for this character"""

    bl_idname = "gazesmith.choose_recordings"
    bl_label = "Make Profile"

    def draw(self, context: Context) -> None:
        self.draw_reading(self.layout)

    def execute(self, context: Context) -> set[str]:
        self.profiler()()
        return {"FINISHED"}


def _unused_name(recording: Path) -> Path:
    numbers = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    names = (recording.with_name(f"{recording.stem}{number}.profile.json") for number in numbers)
    return next(name for name in names if not os.path.lexists(name))
