"""The Anonymize panel. It works on files, so it needs no character and changes no scene."""

from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty
from bpy.types import Context, Event, Operator, Panel, PropertyGroup

from ..connection import anonymizing
from ..core.errors import AddonError, WouldReplaceError
from ..core.footage import KEY, PRIVATE
from ..core.release import read_key
from ..layer.settings import RELATIVE_PATH
from ..protocol.validation import MAX_SEED
from . import backend, widgets
from .tasks import Steps, TaskOperator, activity, in_thread

_SUBJECT = "Anonymize a Recording"

last_result: list[str] = []  # a summary, then the report's warnings
last_page: list[str] = []  # a study's report
refused: dict[str, Any] = {}  # the arguments of a run that waits for leave to overwrite


class _Choices:
    source: StringProperty(
        name="Recording",
        description="A picture or a video of an eye, a gaze recording, or a whole study's folder",
        subtype="FILE_PATH",
        options={"SKIP_SAVE", *RELATIVE_PATH},
    )
    output: StringProperty(
        name="Output",
        description="The folder to share. Empty makes one beside the recording",
        subtype="DIR_PATH",
        options={"SKIP_SAVE", *RELATIVE_PATH},
    )
    mode: EnumProperty(
        name="Replace",
        items=[
            ("full", "Whole Eye", "The iris, sclera, lids, lashes and skin"),
            ("iris", "Iris Only", "Quicker, but the skin still identifies people"),
        ],
        options={"SKIP_SAVE"},
    )
    movement: EnumProperty(
        name="Movement",
        items=[
            ("auto", "Automatic", "Replace it in recordings and a study's videos, and no more"),
            ("keep", "Keep", "The way that eyes move can identify a person"),
            ("replace", "Replace", "A persona performs the same looks"),
        ],
        options={"SKIP_SAVE"},
    )
    participants: StringProperty(
        name="Participants",
        description="A path in the study with {} for the person, such as */{} or {}_*. "
        "Empty guesses, or does as the last run did",
        options={"SKIP_SAVE"},
    )


class AnonymizeChoices(_Choices, PropertyGroup):
    """What the panel will ask for. A recording's name can be a person's, so none is saved."""

    use_seed: BoolProperty(
        name="Use a Seed",
        description="The same seed and recording give the same result. Otherwise it is fresh",
    )
    seed: IntProperty(name="Seed", min=0, max=MAX_SEED)


class GAZESMITH_OT_anonymize(_Choices, TaskOperator):
    """Put imaginary people in a picture, a video, a gaze recording or a whole study"""

    bl_idname = "gazesmith.anonymize"
    bl_label = "Anonymize"
    bl_options = {"INTERNAL"}
    uses_scene = False
    about = _SUBJECT

    seed: IntProperty(
        name="Seed",
        description="Which imaginary person. -1 draws a fresh one",
        default=-1,
        min=-1,
        max=MAX_SEED,
        options={"SKIP_SAVE"},
    )
    overwrite: BoolProperty(
        name="Overwrite",
        description="Also replace files that were not made from this recording",
        options={"SKIP_SAVE"},
    )

    def steps(self, context: Context) -> Steps[str]:
        last_result.clear()
        last_page.clear()
        refused.clear()
        if not self.source:
            raise AddonError("Choose a picture, a video, a gaze recording or a study's folder.")
        backend.require()
        source = Path(bpy.path.abspath(self.source)).absolute()
        folder = Path(bpy.path.abspath(self.output)).absolute() if self.output else _beside(source)
        work = partial(
            anonymizing.anonymize,
            source,
            folder,
            mode=self.mode,
            movement=None if self.movement == "auto" else self.movement,
            participants=self.participants or None,
            seed=None if self.seed < 0 else self.seed,
            overwrite=self.overwrite,
        )
        try:
            report = yield from in_thread(work, (0.0, "Anonymizing"))
        except WouldReplaceError as error:
            refused.update(_arguments(self, self.seed))
            if bpy.app.background:
                raise
            raise AddonError(f"{error.args[0]} Choose another output, or overwrite.") from error
        summary, *details = _describe(report)
        last_result.extend([summary, *details, *report["warnings"]])
        last_page.extend([report["page"]] if "page" in report else [])
        if failed := report["failed"]:
            lost = widgets.count(len(failed), "file")
            activity.errors[_SUBJECT] = f"{lost} could not be read. {failed[0]['error']}"
            return f"{summary}. {lost} could not be read"
        return summary


class GAZESMITH_OT_confirm_overwrite(Operator):
    """Anonymize after all, and replace the files that are in the way"""

    bl_idname = "gazesmith.confirm_overwrite"
    bl_label = "Overwrite"
    bl_options = {"INTERNAL"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(refused) and activity.task is None

    def invoke(self, context: Context, event: Event) -> set[str]:
        message = "The files in the way, and any earlier run's results there, will be lost."
        return context.window_manager.invoke_confirm(
            self, event, message=message, confirm_text="Overwrite", icon="WARNING"
        )

    def execute(self, context: Context) -> set[str]:
        bpy.ops.gazesmith.anonymize("INVOKE_DEFAULT", **refused, overwrite=True)
        return {"FINISHED"}


def _arguments(choices: Any, seed: int) -> dict[str, Any]:
    names = "source", "output", "mode", "movement", "participants"
    return {name: getattr(choices, name) for name in names} | {"seed": seed}


def _describe(report: dict[str, Any]) -> list[str]:
    private = f"Keep {Path(report['key']).parent} private: it has the key."
    if "page" not in report:
        return [f"Wrote {report['output']}", private]
    people = widgets.count(len(report["participants"]), "participant")
    summary = (
        f"Wrote {widgets.count(len(report['files']), 'file')} of {people} in {report['output']}"
    )
    left_out = f"Left out: {widgets.count(len(report['left_out']), 'file')}."
    return [summary, report["assumed"], left_out, private]


def _beside(source: Path) -> Path:
    """It is shared, so it is not named after the source. Each study has one of its own."""
    if not source.is_dir():
        return source.parent / "anonymized"
    for number in count(1):
        folder = source.parent / f"anonymized-study-{number}"
        key = read_key(folder.with_name(folder.name + PRIVATE) / KEY)
        if key.get("source") == str(source.resolve()) if key else not folder.exists():
            break
    return folder


class GAZESMITH_PT_anonymize(widgets.Sidebar, Panel):
    bl_label = _SUBJECT
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, choices = widgets.form(self.layout), context.window_manager.gazesmith.anonymize
        column = widgets.fields(layout.column(), choices, "source", "output", "mode", "movement")
        widgets.fields(column, choices, "participants")
        row = column.row(heading="Seed")
        row.prop(choices, "use_seed", text="")
        seed = row.row()
        seed.active = choices.use_seed
        seed.prop(choices, "seed", text="")
        if choices.mode == "iris":
            widgets.paragraph(layout, context, "The skin still identifies people.", "ERROR")

        if activity.task and not activity.task.uses_scene:
            widgets.progress_bar(layout, activity.task, "progress", "gazesmith.cancel")
            return
        button = widgets.tall_row(layout).operator("gazesmith.anonymize", icon="GHOST_ENABLED")
        arguments = _arguments(choices, choices.seed if choices.use_seed else -1)
        for name, value in arguments.items():
            setattr(button, name, value)
        if error := activity.errors.get(_SUBJECT):
            widgets.problem(layout, context, error)
            if refused == arguments:
                layout.operator(GAZESMITH_OT_confirm_overwrite.bl_idname, text="Overwrite…")
        for number, line in enumerate(last_result):
            widgets.paragraph(layout, context, line, "INFO" if number else "CHECKMARK")
        for page in last_page:
            layout.operator("wm.path_open", text="Open the Private Report").filepath = page
