"""The add-on's preferences: the backend, a report for a bug, and pairing with a studio box."""

import contextlib
from dataclasses import dataclass

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import AddonPreferences, Context, Event, Operator, UILayout

from .. import api
from ..connection import box, diagnostics, session
from ..core.errors import AddonError
from ..protocol.pairing import format_address
from . import backend, widgets
from .backend import ADDON, BACKEND, BOX, set_up
from .subject import shown_character
from .tasks import Steps, TaskOperator, activity, in_thread

_DIALOG_WIDTH_PX = 440


class Preferences(AddonPreferences):
    bl_idname = ADDON

    torch_build: EnumProperty(
        name="Download",
        description="Which build of PyTorch the set-up downloads",
        items=[
            ("CPU", "Small", "A few hundred MB. Runs on the processor, and on a Mac's GPU"),
            ("CUDA", "NVIDIA GPU", "Several GB, to suit the card. Only for very long shots"),
            ("PIP", "Studio Mirror", "Whichever build pip's own configuration offers"),
        ],
    )
    backend_path: StringProperty(
        name="Existing Backend",
        description="A gazesmith command, or the Python or environment that it is installed in. "
        "Used in place of the one that the button sets up",
        subtype="FILE_PATH",
        update=lambda self, context: backend.choose(),
    )
    device: EnumProperty(
        name="Device",
        description="Where a backend that Blender starts runs its models",
        items=[
            ("auto", "Automatic", "The first that works of CUDA, Metal and the processor"),
            ("cpu", "Processor", ""),
            ("cuda", "CUDA", ""),
            ("mps", "Metal", ""),
        ],
        update=lambda self, context: backend.choose(),
    )
    use_box: BoolProperty(
        name="Use a Studio Box",
        description="Run the models on a computer on your network. "
        "Shots, profiles, recordings and pictures are sent to it, encrypted. Face videos are not",
        update=lambda self, context: _switch(),
    )

    def draw(self, context: Context) -> None:
        layout = widgets.form(self.layout)
        widgets.paragraph(layout, context, *backend.describe())
        backend.draw_fallback(layout, context)
        if set_up.note and not self.use_box:
            widgets.paragraph(layout, context, set_up.note, "INFO")
        if not self.backend_path:
            if self.use_box:
                text = "Only face videos need a backend here: they are never sent to the box."
                widgets.paragraph(layout, context, text, "INFO")
            backend.draw_set_up(layout, context)
            backend.draw_add_faces(layout, context)
            layout.row().prop(self, "torch_build", expand=True)
        else:
            widgets.last_error(layout, context, BACKEND)
        if not self.use_box:
            widgets.fields(layout, self, "backend_path", "device")
        row = layout.row()
        row.operator("gazesmith.check_backend", icon="PLAY")
        row.operator(GAZESMITH_OT_copy_diagnostics.bl_idname, icon="COPYDOWN")
        layout.prop(self, "use_box")
        if self.use_box:
            _draw_box(layout.box(), context)


class GAZESMITH_OT_copy_diagnostics(Operator):
    """Copy what a bug report needs. It holds no user name, token or profile"""

    bl_idname = "gazesmith.copy_diagnostics"
    bl_label = "Copy Diagnostics"

    def execute(self, context: Context) -> set[str]:
        context.window_manager.clipboard = diagnostics_text(context)
        self.report({"INFO"}, "Copied the diagnostics")
        return {"FINISHED"}


def diagnostics_text(context: Context) -> str:
    backend.choose()
    lines = [
        f"Blender {bpy.app.version_string}",
        f"Online access: {'on' if bpy.app.online_access else 'off'}",
        *diagnostics.backend_report(),
    ]
    if set_up.outdated:
        lines.append("Problem: the backend is from another version of the add-on.")
    if character := shown_character(context):
        status = api.status(character)
        lines.append(f"Layer of {character.name}: {status.state}. {status.message}")
        lines += [f"    {part}: {controls or 'none'}" for part, controls in status.found.items()]
    lines += [f"Problem ({subject}): {error}" for subject, error in activity.errors.items()]
    return diagnostics.without_user_name("\n".join(lines))


@dataclass
class Known:
    """What the last search and the last attempt to pair left."""

    found: list[box.Found] | None = None
    typed: tuple[str, str] = ("", "")  # an address and a code that failed, to be corrected


known = Known()


def _switch() -> None:
    """Drop what is known of the last backend, when a box comes into use or goes out of it."""
    session.state.hello = known.found = None
    for subject in (BACKEND, BOX):
        activity.errors.pop(subject, None)
    backend.choose()


def _require_network() -> None:
    if not session.state.use_box:
        raise AddonError("Turn on Use a Studio Box in the add-on's preferences.")
    if not bpy.app.online_access:
        raise AddonError(box.OFFLINE)


class _BoxTask(TaskOperator):
    bl_options = {"INTERNAL"}  # not REGISTER, which would copy a code to the Info log
    uses_scene = False
    about = BOX


class _Pairing:
    address: StringProperty(
        name="Address", description="The box's host name or IPv4 address", options={"SKIP_SAVE"}
    )
    code: StringProperty(
        name="Code", description="From `gazesmith lan code` on the box", options={"SKIP_SAVE"}
    )


class GAZESMITH_OT_find_boxes(_BoxTask):
    """List the computers on this network that run `gazesmith serve --lan`"""

    bl_idname = "gazesmith.find_boxes"
    bl_label = "Search the Network"

    def steps(self, context: Context) -> Steps[str]:
        _require_network()
        known.found = yield from in_thread(box.search, (0.0, "Searching"))
        return f"Found {widgets.count(len(known.found), 'computer')}"


class GAZESMITH_OT_pair_box(_Pairing, _BoxTask):
    """Check the box against its code, and send it this add-on's work from now on"""

    bl_idname = "gazesmith.pair_box"
    bl_label = "Pair"

    def steps(self, context: Context) -> Steps[str]:
        _require_network()
        address, code = known.typed = self.address, self.code
        paired = yield from in_thread(lambda _: box.pair(address, code), (0.0, "Pairing"))
        known.typed = ("", "")
        _switch()
        return f"Paired with {paired.name}"


class GAZESMITH_OT_choose_box(_Pairing, Operator):
    """Pair with a box, by a code that was made on it"""

    bl_idname = "gazesmith.choose_box"
    bl_label = "Pair with a Studio Box"
    bl_options = {"INTERNAL"}

    def draw(self, context: Context) -> None:
        widgets.fields(self.layout, self, "address", "code")
        self.layout.label(text="For a code, run `gazesmith lan code` on the box.", icon="INFO")

    def invoke(self, context: Context, event: Event) -> set[str]:
        self.address, self.code = self.address or known.typed[0], known.typed[1]
        return context.window_manager.invoke_props_dialog(
            self, width=_DIALOG_WIDTH_PX, confirm_text="Pair"
        )

    def execute(self, context: Context) -> set[str]:
        bpy.ops.gazesmith.pair_box("INVOKE_DEFAULT", address=self.address, code=self.code)
        return {"FINISHED"}


class GAZESMITH_OT_forget_box(_BoxTask):
    """Delete this user's token, here and on the box. Pairing again takes a new code"""

    bl_idname = "gazesmith.forget_box"
    bl_label = "Forget"

    def steps(self, context: Context) -> Steps[str]:
        forgotten = box.forget()
        _switch()
        if forgotten and session.state.use_box and bpy.app.online_access:
            with contextlib.suppress(AddonError):
                yield from in_thread(lambda _: box.unpair(forgotten), (0.0, "Telling the box"))
                return f"Forgot {forgotten.name}"
        return "Forgot the box. It was not told, so run `gazesmith lan revoke` on it"


def _draw_box(layout: UILayout, context: Context) -> None:
    if not bpy.app.online_access:
        widgets.paragraph(layout, context, "A box is reached only with online access.", "ERROR")
        widgets.online_access_switch(layout, context)
    if (paired := set_up.box) or set_up.box_is_unreadable:
        row = layout.split(factor=0.75)
        text = f"{paired.name}, at {paired.address}" if paired else "Unknown"
        row.label(text=text, icon="LOCKED", translate=False)
        row.operator("gazesmith.forget_box", icon="X")
    else:
        column = layout.column()
        column.enabled = bpy.app.online_access
        _draw_search(column, context)
    widgets.last_error(layout, context, BOX)


def _draw_search(layout: UILayout, context: Context) -> None:
    row = layout.row()
    row.operator("gazesmith.find_boxes", icon="VIEWZOOM")
    row.operator("gazesmith.choose_box", text="Pair by Address…").address = ""
    for found in known.found or ():
        address = format_address(found.host, found.port)
        row = layout.split(factor=0.75)
        text = f"{address}: {found.name} ({found.device.upper()})"
        row.label(text=text, icon="NETWORK_DRIVE", translate=False)
        row.operator("gazesmith.choose_box", text="Pair…").address = address
    if known.found == []:
        text = "No box answered. Start `gazesmith serve --lan` on it, or pair by address."
        widgets.paragraph(layout, context, text, "INFO")
