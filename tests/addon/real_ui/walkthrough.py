"""What an animator does, from a fresh install to a bake. `run.py` runs this inside Blender."""

import importlib
import os
import runpy
import sys
import traceback
from pathlib import Path
from types import SimpleNamespace

import bpy
import numpy as np
from mathutils import Euler

hands = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("hands.py"))))
ADDON = "bl_ext.user_default.gazesmith"
api, session, protocol, ui, backend, tasks = (
    importlib.import_module(f"{ADDON}.{name}")
    for name in (
        "api",
        "connection.session",
        "protocol.performance",
        "ui",
        "ui.backend",
        "ui.tasks",
    )
)
sidebar = hands.Region("VIEW_3D", "UI")
timeline = hands.Region("DOPESHEET_EDITOR", "WINDOW")
HEADER_PX = 26
uncaught, opened = [], []


def fox():
    return bpy.data.objects["Fox"]


def state():
    return api.status(fox()).state


def eye_direction():
    return fox().pose.bones["eye.L"].y_axis.copy()


def markers(kind):
    return sorted(m.frame for m in bpy.context.scene.timeline_markers if m.name == kind)


def finish():
    yield from hands.until(lambda: tasks.activity.task is None, "the work to end")
    yield from hands.settle()


def refresh():
    assert state() == "stale"
    yield from sidebar.press("add_life", below=150)
    yield from finish()
    assert state() == "fresh", tasks.activity.errors


def open_the_sidebar():
    user = bpy.context.preferences
    user.view.show_tooltips = False
    user.view.smooth_view = 0
    user.system.use_region_overlap = False
    user.view.filebrowser_display_type = "SCREEN"
    for repository in user.extensions.repos:
        repository.enabled = not repository.use_remote_url
    space = sidebar.parts["area"].spaces.active
    space.show_region_ui = True
    space.overlay.show_cursor = space.overlay.show_floor = space.overlay.show_extras = False
    space.overlay.show_axis_x = space.overlay.show_axis_y = space.overlay.show_bones = False
    space.region_3d.view_rotation = Euler((1.5, 0.0, 0.35)).to_quaternion()
    space.region_3d.view_location, space.region_3d.view_distance = (0, 0, 0.02), 0.36
    bpy.context.view_layer.objects.active = fox()
    yield from sidebar.hover(0, 0)
    yield from hands.until(
        lambda: sidebar.parts["region"].active_panel_category != "UNSUPPORTED", "tabs"
    )
    sidebar.parts["region"].active_panel_category = "Gazesmith"
    sidebar.parts["region"].tag_redraw()

    header = hands.Region("DOPESHEET_EDITOR", "HEADER")
    yield from header.hover(400, -2)
    window, area, _ = header.parts.values()
    with bpy.context.temp_override(window=window):
        bpy.ops.screen.area_move(x=400, y=area.y + area.height + 1, delta=80)
    yield from header.hover(400, 60)
    yield from hands.key("Home")
    bpy.ops.ed.undo_push()


def add_life_without_a_backend():
    yield from hands.screenshot("first-run", sidebar.box)
    yield from sidebar.press("add_life")
    yield from finish()
    assert "not set up" in tasks.activity.errors["Fox"]
    assert state() == "none"
    yield from hands.key("Escape")


def set_up_cancelled_then_offline():
    bpy.context.preferences.addons[ADDON].preferences.torch_build = "PIP"
    home = Path(bpy.utils.extension_path_user(ADDON))
    x, y = yield from sidebar.press("set_up_backend")
    assert backend.set_up.task is None, "the button works without online access"
    yield from sidebar.hover(x / 2, y + 42)
    yield from hands.click()
    assert bpy.app.online_access

    _, y = yield from sidebar.press("set_up_backend")
    yield from hands.until(lambda: list(home.glob("env-*")), "the environment")
    yield from sidebar.press("cancel_set_up", across=0.82, below=y - hands.ROW_PX)
    assert backend.set_up.task is None
    yield from hands.until(lambda: not list(home.glob("env-*")), "the environment to be removed")
    assert backend.BACKEND not in tasks.activity.errors

    yield from sidebar.press("set_up_backend")
    yield from hands.screenshot("setting-up", sidebar.box)
    yield from hands.until(lambda: backend.set_up.task is None, "the set-up to fail")
    assert "Installing PyTorch failed" in tasks.activity.errors[backend.BACKEND]
    yield from hands.screenshot("set-up-failed", sidebar.box)


def use_an_existing_backend():
    user = bpy.context.preferences
    sidebar.parts["area"].type = "PREFERENCES"
    user.active_section = "ADDONS"
    bpy.context.window_manager.addon_search = "Gazesmith"
    bpy.ops.preferences.addon_expand(module=ADDON)
    page = hands.Region("PREFERENCES", "WINDOW")
    del tasks.activity.errors[backend.BACKEND]
    user.addons[ADDON].preferences.torch_build = "CPU"
    yield from hands.screenshot("preferences", page.box)

    x, y = yield from page.find("check_backend", across=0.3, below=150)
    yield from page.hover(2 * x, y - 56)  # the path's field, two rows up
    yield from hands.click()
    hands.xdotool("type", os.environ["REAL_UI_BACKEND"])
    yield from hands.key("Return")
    _, y = yield from page.press("check_backend", across=0.3, below=150)
    yield from finish()
    assert session.state.hello, tasks.activity.errors
    assert not tasks.activity.errors
    yield from page.press("copy_diagnostics", across=0.7, below=y - hands.ROW_PX)
    copied = bpy.context.window_manager.clipboard
    assert "Started here: running" in copied
    assert session.state.own.connection(print).token not in copied
    yield from hands.screenshot("preferences-working", page.box)
    page.parts["area"].type = "VIEW_3D"
    yield from hands.settle()


def escape_cancels():
    scene = bpy.context.scene
    last_frame, scene.frame_end = scene.frame_end, 80_000
    before = set(bpy.data.objects.keys())
    yield from sidebar.press("add_life")
    yield from hands.until(lambda: tasks.activity.task.progress[0] > 0.01, "progress")
    yield from hands.screenshot("working", sidebar.box)
    yield from hands.key("Escape")
    assert tasks.activity.task is None
    assert (state(), set(bpy.data.objects.keys()), len(bpy.data.scenes)) == ("none", before, 1)
    scene.frame_end = last_frame


def add_life_undo_and_redo():
    bpy.context.scene.frame_set(45)
    bpy.ops.ed.undo_push()
    keyed = eye_direction()
    yield from sidebar.press("add_life")
    yield from finish()
    assert state() == "fresh", tasks.activity.errors
    performed = eye_direction()
    assert 0 < keyed.angle(performed) < 0.2

    yield from hands.key("ctrl+z")
    assert (state(), markers("dart")) == ("none", [])
    assert (eye_direction() - keyed).length < 1e-6
    yield from hands.key("ctrl+shift+z")
    assert state() == "fresh"
    assert (eye_direction() - performed).length < 1e-6

    yield from sidebar.press("enabled", across=0.7)
    assert (eye_direction() - keyed).length < 1e-6
    yield from hands.click()
    assert (eye_direction() - performed).length < 1e-6


def choose_a_persona():
    _, y = yield from sidebar.find("seed")
    yield from sidebar.hover(170, y - 44)
    yield from hands.click()
    yield from hands.screenshot("personas")
    yield from hands.key("2")
    assert fox().gazesmith.persona == session.catalog().personas[1].name
    yield from refresh()


def change_a_key_and_refresh():
    target = fox().pose.bones["look"]
    target.location.x -= 0.1
    target.keyframe_insert("location", frame=45)
    yield from sidebar.hover(0, 0)
    yield from hands.screenshot("keys-changed", sidebar.box)
    yield from refresh()
    bpy.context.scene.frame_set(4)
    yield from sidebar.hover(-20, 0)
    yield from hands.screenshot("window")


def headers():
    """The sidebar's lettering, where the headers have theirs."""
    yield from sidebar.hover(2, 2)
    yield 0.5  # a panel slides open
    yield from hands.settle()
    return sidebar.lettering()[:, 14:110]


def section(title):
    """Open one of the sections under the main button, which are all closed. Returns its top."""
    panels = [cls for cls in ui.classes() if hasattr(cls, "bl_parent_id")]
    titles = [cls.bl_label for cls in panels if cls.bl_parent_id == "GAZESMITH_PT_main"]
    last_y = np.flatnonzero((yield from headers()).any(axis=1))[-1] - 7  # that of Anonymize
    top = int(last_y) - HEADER_PX * (len(titles) - titles.index(title))
    yield from sidebar.hover(120, top)
    yield from hands.click()
    opened[:] = [(yield from headers())[top - 8 : top + 8]]
    return top


def section_top():
    """The main panel grows and shrinks, so the open section's header is found by its looks."""
    rows = np.lib.stride_tricks.sliding_window_view((yield from headers()), opened[0].shape)
    return int((rows != opened[0]).sum(axis=(1, 2, 3)).argmin()) + 8


def close_section():
    yield from scroll(down=False)
    yield from sidebar.hover(120, (yield from section_top()))
    yield from hands.click()
    opened.clear()


def key_an_amount():
    top = yield from section("Amounts")
    yield from sidebar.find("dials.darts", below=top)
    yield from hands.key("i")
    assert api.dials(fox()).id_data.animation_data.action
    yield from hands.screenshot("amounts", sidebar.box)
    yield from refresh()
    yield from close_section()


def direct_blinks():
    top = yield from section("Blinks and Darts")
    bpy.context.scene.frame_set(90)
    yield from sidebar.press("add_event", "blink", across=0.41, below=top)
    yield from refresh()
    assert 90 in markers("blink")
    yield from sidebar.press("remove_event", "blink", across=0.49, below=top)
    yield from refresh()
    assert 90 not in markers("blink")
    yield from sidebar.press("forbid", "dart", across=0.7, below=top)
    yield from refresh()
    assert not [frame for frame in markers("dart") if 90 <= frame <= 114]
    yield from hands.screenshot("blinks-and-darts", sidebar.box)
    yield from close_section()


def head_direction():
    return fox().pose.bones["head"].matrix.to_quaternion()


def raise_the_head():
    bpy.context.scene.frame_set(50)
    keyed = head_direction()
    top = yield from section("Amounts")
    yield from sidebar.find("dials.head", below=top)
    yield from hands.type_in("1")
    yield from refresh()
    assert head_direction().rotation_difference(keyed).angle > 0.02
    yield from hands.screenshot("head")
    yield from close_section()


def add_note(frame, letter):
    bpy.context.scene.frame_set(frame)
    yield from sidebar.hover(100, (yield from section_top()) + 31)
    yield from hands.click()
    yield from hands.screenshot("add-note")
    yield from hands.key(letter)
    return api.notes(fox())[-1]


def on_timeline(frame):
    """Where this frame's marker is."""
    region = timeline.parts["region"]
    return region.view2d.view_to_region(frame, 0, clip=False)[0], region.height - 22


def write_notes():
    yield from section("Notes")
    assert (yield from add_note(10, "s")).kind == "style"
    assert (yield from add_note(100, "m")).kind == "mood"
    assert (yield from add_note(110, "h")).kind == "contact"
    assert (yield from add_note(70, "g")).kind == "glance"
    top = yield from section_top()
    yield from sidebar.find("size_deg", below=top + 170)
    yield from hands.type_in("25")
    yield from sidebar.find("frame_start", below=top + 130)
    yield from hands.type_in("76")
    yield from hands.until(lambda: markers("glance left") == [76], "the marker to follow")
    yield from refresh()
    yield from sidebar.hover(2, 2)
    yield from hands.screenshot("notes")
    yield from close_section()


def move_and_remove_a_note():
    api.add_note(fox(), "style", 4, 58)
    bpy.ops.ed.undo_push()
    yield from section("Notes")
    yield from timeline.hover(*on_timeline(4))
    yield from hands.click()
    yield from hands.key("g", "2", "0", "Return")
    yield 1.0  # for the add-on's timer, which must leave the move undoable
    assert api.notes(fox())[0].frame_start == 24
    yield from hands.key("ctrl+z")
    assert api.notes(fox())[0].frame_start == 4
    yield from sidebar.press("remove_note", across=0.83, below=(yield from section_top()))
    assert (api.notes(fox()), markers("thinking")) == ([], [])
    yield from hands.key("ctrl+z")
    assert markers("thinking") == [4]
    api.remove_note(fox(), api.notes(fox())[0])
    yield from close_section()


def make_a_crowd():
    api.remove(fox())
    for obj in bpy.context.scene.objects:
        obj.select_set(obj == fox() or obj in fox().children_recursive)
    with bpy.context.temp_override(**sidebar.parts):
        for step_m in (0.35, -0.7):
            bpy.ops.object.duplicate()
            bpy.context.object.location.x += step_m
        bpy.ops.object.select_all(action="DESELECT")
    for character in api.characters():
        character.select_set(True)
    sidebar.parts["area"].spaces.active.region_3d.view_distance = 1.2
    bpy.ops.ed.undo_push()
    top = yield from section("Crowd")
    yield from sidebar.press("add_crowd", below=top + 80)
    yield from finish()
    assert len({each.gazesmith.persona for each in api.characters()}) == 3, tasks.activity.errors
    bpy.context.view_layer.objects.active = fox()
    yield from hands.until(lambda: markers("Fox dart"), "the timeline to follow the selection")
    assert not markers("Fox.001 dart") and not markers("Fox.002 dart")
    bpy.context.scene.frame_set(50)
    yield from sidebar.hover(2, 2)
    yield from hands.screenshot("crowd")
    bpy.data.objects["Point of Interest"].location.z += 0.5
    yield from sidebar.press("refresh_all", below=(yield from section_top()) + 100)
    yield from finish()
    assert {api.status(each).state for each in api.characters()} == {"fresh"}
    yield from close_section()


def act_a_dialogue():
    lines = [(0.3, 2.2, "Fox"), (2.6, 4.0, "Fox.001"), (4.3, 5.8, "Fox.002")]
    (hands.OUTPUT / "talk.rttm").write_text(
        "".join(f"SPEAKER a 1 {a} {b - a} <NA> <NA> {who} <NA> <NA>\n" for a, b, who in lines)
    )
    top = yield from section("Dialogue")
    yield from hands.screenshot("dialogue-first", sidebar.box)
    yield from sidebar.press("choose_dialogue", below=top)
    yield from choose_file("talk.rttm")
    yield from hands.until(lambda: api.turns() or tasks.activity.errors, "the dialogue")
    yield from finish()
    assert [turn.speaker.name for turn in api.turns()] == [who for *_, who in lines]
    bpy.context.scene.frame_set(30)
    yield from sidebar.hover(2, 2)
    yield from hands.screenshot("dialogue")
    top = yield from section_top()
    yield from sidebar.press("edit_turn", "GIVE", "voice=1", across=0.45, below=top + 100)
    assert state() == "stale"
    yield from sidebar.press("act_dialogue", across=0.4, below=(yield from section_top()))
    yield from finish()
    assert (api.turns()[0].speaker.name, state()) == ("Fox.001", "fresh")
    yield from close_section()


def choose_file(name):
    yield from hands.settle()
    browser = hands.Region("FILE_BROWSER", "WINDOW")
    choice = browser.parts["area"].spaces.active.params
    choice.directory, choice.filename = bytes(hands.OUTPUT), name
    yield from browser.hover(300, 300)
    yield from hands.screenshot(f"choosing-{name.partition('.')[2]}")
    yield from hands.key("Return")


def make_a_profile():
    time_s = np.arange(30_000) / 1000
    shot = protocol.Shot(time_s[::40], np.zeros((750, 2, 2)), time_s, 25.0, signal="tracker")
    table = np.column_stack([time_s, session.perform(shot).eyes_deg[:, 0, :2]])
    np.savetxt(
        hands.OUTPUT / "me.csv", table, "%.4f", ",", header="time_s,x_deg,y_deg", comments=""
    )

    top = yield from section("Your Own Profile or Style")
    yield from sidebar.press("choose_recordings", below=top)
    yield from choose_file("me.csv")
    yield from hands.until(lambda: fox().gazesmith.profile_path or tasks.activity.errors, "it")
    assert Path(fox().gazesmith.profile_path).name == "me.profile.json", tasks.activity.errors
    yield from refresh()
    yield from hands.screenshot("profile", sidebar.box)
    yield from close_section()


def test_the_rig():
    top = yield from section("Rig")
    yield from sidebar.press("sight_lines", below=top + 100)
    assert bpy.context.window_manager.gazesmith.sight_lines
    bpy.context.scene.frame_set(1)
    rest, lid = eye_direction(), fox().pose.bones["lid_upper.L"]
    open_height = lid.y_axis.z
    yield from sidebar.press("gazesmith.test", below=top)
    # The fox faces -Y, so its left is +X.
    yield from hands.until(lambda: eye_direction().x > 0.25, "a look to the left")
    yield from hands.until(lambda: eye_direction().z > 0.2, "a look up")
    yield from hands.until(lambda: lid.y_axis.z < open_height - 0.5, "a blink")
    yield from finish()
    assert (eye_direction() - rest).length < 1e-6
    assert state() == "fresh"
    yield from hands.screenshot("rig")
    yield from close_section()


def scroll(down):
    yield from sidebar.hover(12, 300)
    hands.xdotool("click", "--repeat", 20, "--delay", 10, 5 if down else 4)
    yield from hands.settle()


def replace_the_eyes():
    yield from section("Eyes")
    yield from scroll(down=True)
    yield from sidebar.press("preview_eyes", below=400)
    yield from finish()
    yield from scroll(down=True)
    yield from sidebar.press("choose_eyes", "seed=4", across=0.45, below=380)
    yield from sidebar.press("replace_eyes", below=480)
    yield from hands.until(lambda: api.status(fox()).found["pupils"], "the pupils to be performed")
    yield from finish()
    assert (api.fitted_eyes(fox()).seed, state()) == (4, "fresh")
    yield from scroll(down=True)
    yield from hands.screenshot("eyes", sidebar.box)
    yield from hands.screenshot("eyes-window")
    yield from sidebar.press("remove_eyes", across=0.82, below=440)
    assert (api.fitted_eyes(fox()), state()) == (None, "stale")
    yield from hands.key("ctrl+z")
    assert (api.fitted_eyes(fox()).seed, state()) == (4, "fresh")
    yield from close_section()


def import_a_recording():
    with bpy.context.temp_override(**sidebar.parts):
        bpy.ops.gazesmith.choose_recording("INVOKE_DEFAULT")
    yield from choose_file("me.csv")
    yield from hands.until(lambda: state() == "fresh" or tasks.activity.errors, "the import")
    yield from finish()
    assert state() == "fresh", tasks.activity.errors


def follow_a_face_video():
    top = yield from section("Face Video or Recording")
    yield from sidebar.press("choose_recording(", below=top)
    yield from choose_file("two.mp4")
    yield from hands.until(lambda: ui.faces.question.items or tasks.activity.errors, "the faces")
    yield from hands.screenshot("whose-face")
    yield from hands.key("Return")
    yield from hands.until(lambda: not ui.faces.question.items, "the choice")
    yield from finish()
    assert "into the lens" in " ".join(api.status(fox()).notes), tasks.activity.errors
    bpy.context.scene.frame_set(7)
    yield from sidebar.press("look_into_lens", below=(yield from section_top()))
    yield from finish()
    assert "The look at 0.25 s" in " ".join(api.status(fox()).notes), tasks.activity.errors
    yield from hands.screenshot("face-video", sidebar.box)
    yield from close_section()


def anonymize_a_picture():
    picture = bpy.data.images.new("no eye", 64, 48)
    picture.file_format = "PNG"
    picture.save(filepath=str(hands.OUTPUT / "black.png"))
    bpy.context.window_manager.gazesmith.anonymize.source = str(hands.OUTPUT / "black.png")
    yield from sidebar.hover(120, 12)
    yield from hands.click()  # closes the main panel, which leaves this one below its header
    yield from sidebar.hover(120, 38)
    yield from hands.click()
    yield from sidebar.press("gazesmith.anonymize(", below=100)
    yield from finish()
    assert any((hands.OUTPUT / "anonymized").glob("*.png")), tasks.activity.errors
    yield from hands.screenshot("anonymize", sidebar.box)


def bake_undo_and_remove():
    yield from section("Attention")
    yield from hands.screenshot("attention", sidebar.box)
    yield from close_section()
    top = yield from section("Range and Keys")
    yield from hands.screenshot("range-and-keys", sidebar.box)
    yield from sidebar.press("bake", below=top)
    yield from finish()
    assert state() == "none"
    yield from hands.key("ctrl+z")
    assert state() == "fresh"
    yield from close_section()
    yield from sidebar.press("gazesmith.remove", across=0.82)
    assert (state(), markers("dart")) == ("none", [])


def walk():
    failed = False
    if only := os.environ["REAL_UI_ONLY"]:
        bpy.context.preferences.addons[ADDON].preferences.backend_path = os.environ[
            "REAL_UI_BACKEND"
        ]
    for step in (
        open_the_sidebar,
        add_life_without_a_backend,
        set_up_cancelled_then_offline,
        use_an_existing_backend,
        escape_cancels,
        add_life_undo_and_redo,
        choose_a_persona,
        change_a_key_and_refresh,
        key_an_amount,
        direct_blinks,
        raise_the_head,
        move_and_remove_a_note,
        write_notes,
        test_the_rig,
        replace_the_eyes,
        make_a_profile,
        bake_undo_and_remove,
        import_a_recording,
        follow_a_face_video,
        make_a_crowd,
        act_a_dialogue,
        anonymize_a_picture,
    ):
        if only and step.__name__ not in [*only.split(","), "open_the_sidebar"]:
            continue
        try:
            yield from step()
            assert not uncaught, "Blender caught an exception"
        except Exception:
            print(f"FAILED {step.__name__}\n{traceback.format_exc()}", flush=True)
            yield from hands.screenshot(f"failed-{step.__name__}")
            failed = True
            uncaught.clear()
            yield from hands.key("Escape")
            if opened:  # a run is slow, so it goes on to find what else it can
                yield from close_section()
        else:
            print(f"ok {step.__name__}", flush=True)
    if not failed:
        (hands.OUTPUT / "passed").touch()
    bpy.ops.wm.quit_blender()


def note_exception(*details):
    """Blender prints an exception in draw() or a handler, and carries on."""
    uncaught.append(details)
    sys.__excepthook__(*details)


sys.excepthook = note_exception
steps = walk()
bpy.app.timers.register(lambda: next(steps, None), first_interval=1.0, persistent=True)
