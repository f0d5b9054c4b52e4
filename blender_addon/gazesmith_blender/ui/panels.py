"""The sidebar. Drawing reads what is already known: it never probes, waits or writes."""

from pathlib import PureWindowsPath

from bpy.types import Context, Object, Panel, UILayout

from ..core.errors import AddonError
from ..eyeballs.store import fitted_to, has_traces
from ..layer import freshness
from ..protocol.validation import MAX_SEED
from . import backend, crowd, dialogue, direction, notes, recording, rig_tools, widgets
from .eyes import EyeChoices, gallery
from .subject import shown_character
from .tasks import activity


class GAZESMITH_PT_main(widgets.Sidebar, Panel):
    bl_label = "Gazesmith"

    def draw(self, context: Context) -> None:
        layout = self.layout
        if backend.set_up.task or backend.set_up.outdated or not backend.set_up.available:
            box = layout.box()
            widgets.paragraph(box, context, *backend.describe())
            backend.draw_set_up(box, context)
        backend.draw_fallback(layout, context)
        character = shown_character(context)
        if character is None:
            text = "No character with eyes was found. Select its armature or its head."
            widgets.paragraph(layout, context, text, "INFO")
            return
        settings = character.gazesmith
        widgets.form(layout)
        layout.menu("GAZESMITH_MT_character", text=character.name, icon="USER", translate=False)

        column = layout.column()
        persona = _file_name(settings.profile_path) or direction.persona_title(settings.persona)
        style = _file_name(settings.style_path) or direction.title(settings.style)
        widgets.labelled(column, "Persona").menu("GAZESMITH_MT_persona", text=persona)
        widgets.labelled(column, "Style").menu("GAZESMITH_MT_style", text=style)
        widgets.fields(column, settings, "seed", "amount")
        _draw_main_button(layout, context, character)
        widgets.last_error(layout, context, character.name)


def _status(context: Context, character: Object) -> freshness.Status:
    return freshness.status(character, context.scene, remember=True)


def _file_name(path: str) -> str:
    return PureWindowsPath(path.lstrip("/")).name


def _draw_main_button(layout: UILayout, context: Context, character: Object) -> None:
    if activity.task:
        widgets.progress_bar(layout, activity.task, "progress", "gazesmith.cancel")
        return
    status = _status(context, character)
    row = widgets.tall_row(layout)
    if status.state == "none":
        row.operator("gazesmith.add_life", icon="PLAY")
        return
    row.operator(
        "gazesmith.add_life",
        text="Re-attach" if status.state == "detached" else "Refresh",
        icon="LINKED" if status.state == "detached" else "FILE_REFRESH",
        depress=status.state != "fresh",
    )
    small = row.row(align=True)
    small.scale_x = 1.3
    enabled = character.gazesmith.enabled
    small.prop(character.gazesmith, "enabled", text="", icon="HIDE_OFF" if enabled else "HIDE_ON")
    small.operator("gazesmith.remove", text="", icon="TRASH")
    if status.state == "fresh":
        kinds = (("blinks", status.blinks, "blink"), ("eyes", status.darts, "dart"))
        counts = [widgets.count(n, noun) for part, n, noun in kinds if status.found.get(part)]
        layout.label(text=", ".join(counts) or "Up to date", icon="CHECKMARK")
        widgets.notes(layout, context, status.notes)
    else:
        widgets.paragraph(layout.box(), context, status.message, "ERROR")


class _Section(widgets.Sidebar):
    bl_parent_id = "GAZESMITH_PT_main"
    bl_options = {"DEFAULT_CLOSED"}
    layout: UILayout

    def draw_for(self, layout: UILayout, context: Context, character: Object) -> None:
        raise NotImplementedError

    @classmethod
    def poll(cls, context: Context) -> bool:
        return shown_character(context) is not None

    def draw(self, context: Context) -> None:
        if character := shown_character(context):
            self.draw_for(widgets.form(self.layout), context, character)


class GAZESMITH_PT_dialogue(_Section, Panel):
    bl_label = "Dialogue"

    def draw_for(self, layout: UILayout, context: Context, character: Object) -> None:
        dialogue.draw(layout, context)


class GAZESMITH_PT_recording(_Section, Panel):
    bl_label = "Face Video or Recording"

    def draw_for(self, layout: UILayout, context: Context, character: Object) -> None:
        recording.draw(layout, context, character)


class GAZESMITH_PT_amounts(_Section, Panel):
    bl_label = "Amounts"

    def draw_for(self, layout: UILayout, context: Context, character: Object) -> None:
        dials = _status(context, character).dials
        if dials is None:
            layout.operator("gazesmith.add_dials", icon="ADD")
            return
        layout.use_property_decorate = True
        for group in (
            ("head",),
            ("darts", "micro", "blinks", "lid_follow", "pupils"),
            ("brightness", "arousal"),
        ):
            column = layout.column(align=True)
            for name in group:
                column.prop(dials, name, text=direction.title(name), slider=True)


class GAZESMITH_PT_notes(_Section, Panel):
    bl_label = "Notes"

    def draw_for(self, layout: UILayout, context: Context, character: Object) -> None:
        notes.draw(layout, context, character)


class GAZESMITH_PT_events(_Section, Panel):
    bl_label = "Blinks and Darts"

    def draw_for(self, layout: UILayout, context: Context, character: Object) -> None:
        column = layout.column()
        for kind in ("blink", "dart"):
            row = widgets.labelled(column, kind.title())
            row.operator("gazesmith.add_event", text="", icon="ADD").kind = kind
            row.operator("gazesmith.remove_event", text="", icon="REMOVE").kind = kind
            row.operator("gazesmith.forbid", text="Forbid").kind = kind
        layout.prop(character.gazesmith, "markers")

        column = layout.column(align=True)
        column.use_property_split = False
        for index, ban in enumerate(character.gazesmith.bans):
            row = widgets.labelled(column, f"No {ban.kind.title()}s")
            row.prop(ban, "frame_start", text="")
            row.prop(ban, "frame_end", text="")
            row.operator("gazesmith.allow", text="", icon="X").index = index


class GAZESMITH_PT_attention(_Section, Panel):
    bl_label = "Attention"

    def draw_for(self, layout: UILayout, context: Context, character: Object) -> None:
        column = layout.column()
        column.prop(character.gazesmith, "partner", text="Look At")
        column.prop(character.gazesmith, "focus")


class GAZESMITH_PT_crowd(_Section, Panel):
    bl_label = "Crowd"

    def draw_for(self, layout: UILayout, context: Context, character: Object) -> None:
        crowd.draw(layout, context)


class GAZESMITH_PT_files(_Section, Panel):
    bl_label = "Your Own Profile or Style"

    def draw_for(self, layout: UILayout, context: Context, character: Object) -> None:
        column = layout.column()
        column.prop(character.gazesmith, "profile_path")
        widgets.labelled(column, "").operator("gazesmith.choose_recordings", text="From Recording…")
        layout.prop(character.gazesmith, "style_path")


class GAZESMITH_PT_keys(_Section, Panel):
    bl_label = "Range and Keys"

    def draw_for(self, layout: UILayout, context: Context, character: Object) -> None:
        settings = character.gazesmith
        layout.prop(settings, "use_range")
        column = widgets.fields(layout.column(align=True), settings, "frame_start", "frame_end")
        column.active = settings.use_range
        layout.prop(settings, "subframes")
        layout.separator()
        column = layout.column()
        column.enabled = _status(context, character).state != "none"
        column.prop(context.window_manager.gazesmith, "tolerance_deg", text="Tolerance (°)")
        bake = column.operator("gazesmith.bake", text="Bake to Keys", icon="KEYFRAME_HLT")
        bake.tolerance_deg = context.window_manager.gazesmith.tolerance_deg
        layout.operator("gazesmith.choose_export", text="Export…", icon="EXPORT")


class GAZESMITH_PT_eyes(_Section, Panel):
    bl_label = "Eyes"

    def draw_for(self, layout: UILayout, context: Context, character: Object) -> None:
        choices = context.window_manager.gazesmith.eyes
        column = layout.column()
        column.prop(choices, "color")
        if choices.color in ("PICKED", "TYPED", "PHOTO"):
            widgets.labelled(column, "").prop(choices, choices.color.lower(), text="")
        widgets.fields(column, choices, "seed", "procedural_iris")
        _draw_gallery(layout, choices)
        column = widgets.fields(layout.column(), choices, "iris_scale")
        sizing = widgets.fields(column.column(), choices, "size_px")
        sizing.active = choices.keep_eyeballs or not choices.light
        widgets.fields(column, choices, "keep_eyeballs")
        whites = ("light", "age", "redness", "wetness", "trim")
        widgets.fields(layout.column(), choices, *whites).active = not choices.keep_eyeballs

        row = widgets.tall_row(layout)
        text = "Replace Irises" if choices.keep_eyeballs else "Replace Eyes"
        button = row.row(align=True)
        button.enabled = not choices.lacks_photo()
        replace = button.operator("gazesmith.replace_eyes", text=text, icon="HIDE_OFF")
        replace.seed, replace.color = choices.seed, choices.colour_text()
        replace.like = choices.like()
        replace.size_px, replace.iris_scale = int(choices.size_px), choices.iris_scale
        for name in ("keep_eyeballs", "procedural_iris", *whites):
            setattr(replace, name, getattr(choices, name))
        if not has_traces(character):
            return
        small = row.row(align=True)
        small.scale_x = 1.3
        small.operator("gazesmith.remove_eyes", text="", icon="TRASH")
        try:
            fitted = fitted_to(character)
        except AddonError as error:
            widgets.problem(layout, context, str(error))
            return
        if fitted:
            widgets.paragraph(layout, context, fitted.summary.capitalize(), "CHECKMARK")
            widgets.notes(layout, context, fitted.notes)


def _draw_gallery(layout: UILayout, choices: EyeChoices) -> None:
    asked = choices.colour_text(), choices.like(), choices.procedural_iris
    if choices.lacks_photo():
        return
    icons = gallery.icons if asked == (gallery.color, gallery.like, gallery.procedural_iris) else {}
    grid = layout.grid_flow(row_major=True, columns=3, even_columns=True) if icons else layout
    for seed, icon in icons.items():
        cell = grid.column(align=True)
        cell.template_icon(icon_value=icon, scale=3.0)
        chosen = seed == choices.seed
        cell.operator("gazesmith.choose_eyes", text=str(seed), depress=chosen).seed = seed
    preview = layout.operator("gazesmith.preview_eyes", text="More" if icons else "Preview")
    preview.seed = (list(icons)[-1] + 1) % (MAX_SEED + 1) if icons else choices.seed
    preview.color, preview.like, preview.procedural_iris = asked


class GAZESMITH_PT_rig(_Section, Panel):
    bl_label = "Rig"

    def draw_for(self, layout: UILayout, context: Context, character: Object) -> None:
        row = layout.row(align=True)
        row.operator("gazesmith.find_eyes", icon="VIEWZOOM")
        row.operator("gazesmith.test", icon="PLAY")
        status = _status(context, character)
        if rig := rig_tools.last_found(character):
            found, lacks = rig.summary(), rig.lacks
        else:
            found, lacks = status.found, status.notes
        if found:
            column = layout.box().column(align=True)
            for part, controls in found.items():
                split = column.split(factor=0.36)
                split.label(text=part.title(), icon="CHECKMARK" if controls else "X")
                split.label(text=controls or "None", translate=False)
        shown_above = status.notes if status.state == "fresh" else ()
        widgets.notes(layout, context, (note for note in lacks if note not in shown_above))

        column = layout.column()
        # A rig's eyes may be bones or objects, and the search field takes any name that is typed.
        names = (character.pose, "bones") if character.pose else (context.scene, "objects")
        for name in ("left_eye", "right_eye"):
            column.prop_search(character.gazesmith, name, *names, results_are_suggestions=True)
        layout.prop(context.window_manager.gazesmith, "sight_lines")
