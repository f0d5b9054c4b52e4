"""`gazesmith animate`, through a Blender subprocess and a real server."""

import math
import shutil
import sys
from pathlib import Path

import av
import bpy
import numpy as np
import pytest
from PIL import Image

from gazesmith.core.errors import GazesmithError
from gazesmith.motion.profile.store import load_persona
from gazesmith.shots.animate import SceneShot, animate_file
from gazesmith.shots.blender import Blender
from gazesmith_blender import api
from gazesmith_blender.connection.launch import BackendProgram, OwnBackend
from gazesmith_blender.protocol import transport
from gazesmith_blender.rig.load import load_scene
from support.characters import build_character, world_vertices

FRAMES = range(1, 169)
TURN_FRAME, TURN_DEG = 48, 15.0


class Shot:
    """A saved scene in which Ada looks ahead and then to her left, and ways to measure her."""

    def __init__(self, scene, path):
        ada = build_character()
        scene.frame_end = FRAMES[-1]
        for name in ("eye.L", "eye.R"):
            bone = ada.root.pose.bones[name]
            bone.rotation_mode = "XYZ"
            for frame, turn_deg in ((TURN_FRAME - 3, 0), (TURN_FRAME + 3, TURN_DEG)):
                bone.rotation_euler.z = math.radians(turn_deg)
                bone.keyframe_insert("rotation_euler", frame=frame)
        ball = ada.eyeballs[0][1]
        self.landmarks = [ball[0], *ada.lid_edges[0]]  # the pupil's centre, then the lids' edges
        self.path = path
        self.save()

    def save(self):
        self.path.parent.mkdir(exist_ok=True)
        bpy.ops.wm.save_as_mainfile(filepath=str(self.path))

    def trace(self, path, name="Ada face"):
        """The landmarks at each frame of a .blend, in millimetres."""
        scene = load_scene(Path(path))
        return trace(scene, scene.objects[name], self.landmarks, FRAMES)


def trace(scene, mesh, vertices, frames):
    points = []
    for frame in frames:
        scene.frame_set(frame)
        points.append(world_vertices(mesh)[vertices])
    return 1000 * np.array(points)


def turn_deg(points):
    """How far the pupil is towards the character's own left, on an eyeball of 14 mm."""
    return np.degrees(np.arcsin((points[:, 0, 0] - 32) / 14))


def opening(points):
    gap = points[:, 1, 2] - points[:, 2, 2]
    return gap / np.median(gap)


@pytest.fixture
def shot(scene, tmp_path):
    return Shot(scene, tmp_path / "in" / "shot.blend")


@pytest.fixture
def animate(gazesmith, shot, server):
    def run(*arguments, scene=shot.path):
        status, out, err = gazesmith("animate", scene, *arguments)
        assert (status, err) == (0, "")
        return out

    return run


def test_the_keys_come_back_alive_and_the_seed_decides_how(animate, shot):
    original = shot.path.read_bytes()
    out = animate("-o", "a.blend", "--seed", 3)
    animate("-o", "b.blend", "--seed", 3)
    animate("-o", "c.blend", "--seed", 4)

    assert shot.path.read_bytes() == original
    for told in ("eye.L", "eyeBlinkLeft", "pupil", "diffeyesyn", "Wrote a.blend"):
        assert told in out
    keyed, alive = shot.trace(shot.path), shot.trace("a.blend")
    assert np.median(np.abs(turn_deg(alive) - turn_deg(keyed))) < 2
    assert np.ptp(turn_deg(alive)[TURN_FRAME + 10 :]) > 0.3
    np.testing.assert_array_equal(shot.trace("b.blend"), alive)
    assert np.abs(shot.trace("c.blend") - alive).max() > 0.1


def test_exports_import_again_with_the_eyes_and_the_blinks(animate, shot):
    animate("-o", "alive.blend", "--style", "nervous")
    alive = shot.trace("alive.blend")
    assert opening(alive).min() < 0.5

    for name in ("alive.glb", "alive.fbx"):
        animate("-o", name, "--style", "nervous")
        scene = load_scene(Path(name))
        (face,) = (thing for thing in scene.objects if getattr(thing.data, "shape_keys", None))
        first = round(bpy.data.actions[0].frame_range[0])
        start = trace(scene, face, slice(None), [first])[0]
        nearest = np.linalg.norm(start - alive[0][:, None], axis=-1).argmin(axis=1)
        imported = trace(scene, face, nearest, range(first, first + len(FRAMES)))
        np.testing.assert_allclose(imported, alive, atol=0.02, err_msg=name)


def test_new_eyes_are_fitted_and_their_pupils_performed(animate):
    out = animate("-o", "a.blend", "--eyes", 5, "--frames", 1, 48)
    assert all(told in out for told in ("eyes, seed 5", "pupil_dilate", "iris controleye-iris"))
    scene = load_scene(Path("a.blend"))
    points = trace(scene, scene.objects["Eyeball.L"], slice(None), range(1, 49, 4))
    assert np.ptp(points[:, 0, 0]) > 0.1
    assert np.ptp(np.linalg.norm(points - points[:, :1], axis=-1), axis=0).max() > 0.005


def test_a_glb_follows_a_curve_with_a_gap_and_grows_to_hold_it(animate, shot):
    bpy.ops.export_scene.gltf(filepath="ada.glb", export_animations=False)
    rows = [f"{t / 10},{'' if 30 < t < 33 else -12},0" for t in range(121)]
    Path("curve.csv").write_text("\n".join(["time_s,x_deg,y_deg", *rows]))
    out = animate("-o", "a.blend", "--gaze", "curve.csv", "--style", "faithful", scene="ada.glb")

    assert "frame 1 to 289" in out
    scene = load_scene(Path("a.blend"))
    eye = scene.objects["Ada"].pose.bones["eye.L"]
    for frame in (10, 76, 289):
        scene.frame_set(frame)
        turn = (eye.matrix @ eye.bone.matrix_local.inverted()).to_euler()
        assert math.degrees(turn.z) == pytest.approx(12, abs=1)


def test_a_trackers_table_turns_the_head_and_its_notes_are_told(animate, shot):
    rows = [f"{20 * (at % 100)},0,0,{20 * (at > 150)}" for at in range(200)]
    Path("log.csv").write_text("\n".join(["clock,a,b,yaw", *rows]))
    mapping = "time=clock:ms, x=a:deg, y=b:deg, head_yaw=yaw:deg"
    out = animate("-o", "a.blend", "--gaze", "log.csv", "--columns", mapping, "--frames", 1, 110)

    assert "The clock starts again" in out
    scene = load_scene(Path("a.blend"))
    head, turns_deg = scene.objects["Ada"].pose.bones["head"], []
    for frame in (30, 90):
        scene.frame_set(frame)
        turns_deg.append(
            math.degrees((head.matrix @ head.bone.matrix_local.inverted()).to_euler().z)
        )
    assert turns_deg == pytest.approx([0, -20], abs=0.5)


def test_baking_a_range_leaves_plain_keys_and_the_other_frames(animate, shot):
    animate("-o", "baked.blend", "--bake", "--frames", 100, 160, "--style", "nervous")
    keyed, baked = turn_deg(shot.trace(shot.path)), turn_deg(shot.trace("baked.blend"))
    assert {thing.name for thing in bpy.data.objects} == {"Ada", "Ada face"}
    np.testing.assert_allclose(baked[:98], keyed[:98], atol=0.3)
    assert np.abs(baked - keyed)[100:160].max() > 0.5


def test_subframe_keys_show_a_trackers_noise_between_frames(animate, shot):
    roughness = {}
    for signal in ("eye", "tracker"):
        animate("-o", "a.blend", "--subframes", "--signal", signal, "--frames", 1, 30)
        scene, points = load_scene(Path("a.blend")), []
        for frame in np.arange(10, 14, 0.125):
            scene.frame_set(int(frame), subframe=frame % 1)
            points.append(1000 * world_vertices(scene.objects["Ada face"])[shot.landmarks])
        roughness[signal] = np.median(np.abs(np.diff(turn_deg(np.array(points)), 2)))
    assert roughness["tracker"] > max(0.002, 2 * roughness["eye"])


def test_characters_get_their_own_seeds_and_can_be_chosen(animate, gazesmith, shot):
    build_character("Bo", location=(1, 0, 0))
    shot.save()
    animate("-o", "both.blend")
    animate("-o", "bo.blend", "--character", "Bo")

    ada, bo = (shot.trace("both.blend", f"{name} face")[24:, 0, 2] for name in ("Ada", "Bo"))
    assert min(np.ptp(ada), np.ptp(bo), np.ptp(ada - bo)) > 0.05
    np.testing.assert_array_equal(shot.trace("bo.blend"), shot.trace(shot.path))
    status, _, err = gazesmith("animate", shot.path, "-o", "x.blend", "--character", "Cy")
    assert (status, "It has: Ada, Bo." in err) == (1, True)


def test_paths_survive_the_move_and_scripts_stay_idle(
    animate, gazesmith, shot, registered, tmp_path
):
    Image.new("RGB", (2, 2)).save(shot.path.with_name("skin.png"))
    bpy.data.images.load("//skin.png").use_fake_user = True
    lost = bpy.data.images.new("Lost", 1, 1)
    lost.source, lost.filepath, lost.use_fake_user = "FILE", "//lost.png", True
    prop = bpy.data.objects.new("Prop", None)
    bpy.data.libraries.write(str(shot.path.with_name("set.blend")), {prop})
    bpy.data.objects.remove(prop)
    with bpy.data.libraries.load("//set.blend", link=True, relative=True) as (_, linked):
        linked.objects = ["Prop"]
    bpy.context.scene.collection.objects.link(linked.objects[0])
    script = bpy.data.texts.new("startup.py")
    script.write(f"open({str(tmp_path / 'ran')!r}, 'w')")
    script.use_module = True
    shot.save()
    load_persona("steady").save("me.json")

    out = animate("-o", "out/deep/alive.blend", "--profile", "me.json")
    assert "scripts and drivers were not run" in out
    assert "Missing textures or libraries: 1, such as lost.png" in out
    assert not (tmp_path / "ran").exists()

    status, _, err = gazesmith("animate", shot.path, "-o", "in/set.blend", "--overwrite")
    assert (status, "also an input" in err) == (1, True)

    moved = tmp_path / "moved"
    moved.mkdir()
    for name in ("in", "out", "me.json"):
        shutil.move(name, moved)
    ada = load_scene(moved / "out/deep/alive.blend").objects["Ada"]
    stored = (bpy.data.images["skin.png"].filepath, bpy.data.libraries[0].filepath)
    for path in (*stored, ada.gazesmith.profile_path):
        assert Path(bpy.path.abspath(path)).is_file()
    assert api.status(ada).state == "fresh"


def test_a_render_uses_the_scenes_own_camera(animate, shot, scene):
    bpy.ops.object.camera_add(location=(0, -0.3, 1.65), rotation=(math.pi / 2, 0, 0))
    scene.camera = bpy.context.object
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 2, False
    scene.render.resolution_x, scene.render.resolution_y = 48, 27
    shot.save()
    animate("-o", "alive.glb", "--render", "out", "--frames", 9, 22)

    names = sorted(path.name for path in Path("out").glob("[!.]*"))
    assert names == ["alive.mp4", *(f"alive_{frame:04d}.png" for frame in range(9, 23))]
    picture = np.asarray(Image.open("out/alive_0010.png").convert("L"))
    assert picture.shape == (27, 48)
    assert picture.max() > 150  # the scene has no lamp, so the face was lit for it
    with av.open("out/alive.mp4") as clip:
        assert sum(1 for _ in clip.decode()) == 14

    animate("-o", "alive.glb", "--render", "out", "--frames", 10, 23)
    again = sorted(path.name for path in Path("out").iterdir())
    assert again == [".gazesmith-outputs", "alive.mp4", *names[2:], "alive_0023.png"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.blend -o out.blend", "no file absent.blend"),
        ("junk.blend -o out.blend", "could not read junk.blend"),
        ("junk.glb -o out.glb", "could not read junk.glb"),
        ("empty.blend -o out.blend", "No eyes were found in empty.blend"),
        ("in/shot.blend -o in/shot.blend", "also an input"),
        ("in/shot.blend -o out.obj", ".blend, .glb or .fbx"),
        ("in/shot.blend -o junk.json/out.blend", "not a folder"),
        ("in/shot.blend -o out.blend --render junk.json", "not a folder"),
        ("in/shot.blend -o out.blend --profile junk.json", "junk.json is damaged"),
        ("in/shot.blend -o out.blend --style sleepy", "The styles are natural"),
        ("in/shot.blend -o out.blend --gaze empty.csv", "empty.csv"),
        ("in/shot.blend -o out.blend --gaze infinite.csv", "infinite"),
        ("in/shot.blend -o out.blend --gaze long.csv", "one hour"),
        ("in/shot.blend -o out.blend --frames 9 2", "--frames"),
        ("in/shot.blend -o out.blend --clips", ".glb or .fbx"),
        ("in/shot.blend -o out.glb --loop", "Add --clips"),
        ("in/shot.blend -o out.glb --clips --frames 1 9", "its own frames"),
    ],
)
def test_bad_input_gets_a_sentence_and_no_output(
    gazesmith, shot, server, tmp_path, arguments, message
):
    for name in ("junk.blend", "junk.glb", "junk.json"):
        Path(name).write_bytes(shot.path.read_bytes()[:200])
    curves = {"empty": "", "infinite": "0,1,1\n1,inf,1\n", "long": "0,0,0\n4000,1,1\n"}
    for name, rows in curves.items():
        Path(f"{name}.csv").write_text(f"time_s,x_deg,y_deg\n{rows}")
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "empty.blend"))
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.*")}

    status, out, err = gazesmith("animate", *arguments.split())
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.*")} == before


@pytest.mark.slow
def test_a_backend_that_dies_leaves_the_earlier_output(shot, scene, tmp_path, monkeypatch):
    scene.frame_end = 3000
    shot.save()
    output = tmp_path / "out" / "alive.blend"
    output.parent.mkdir()
    output.write_text("earlier")
    backend = OwnBackend(BackendProgram(Path(sys.executable), "cpu"))

    def stop_once_it_works(stage, done):
        if stage.startswith("Performing") and done >= 0.4:
            backend.child.stop()

    try:
        transport.write_connection(backend.connection(lambda done: None), tmp_path / "connection")
        monkeypatch.setenv("GAZESMITH_CONNECTION", str(tmp_path / "connection"))
        with pytest.raises(GazesmithError, match="backend"):
            animate_file(
                SceneShot(shot.path), output, Blender(report=stop_once_it_works), overwrite=True
            )
    finally:
        backend.child.stop()
    assert [path.read_text() for path in output.parent.iterdir()] == ["earlier"]


def test_new_eyes_can_have_the_procedural_iris(animate):
    dials = "--redness", 0.9, "--trim", "none"
    out = animate("-o", "a.blend", "--eyes", 5, "--procedural-iris", *dials, "--frames", 1, 24)
    assert "iris procedural-1" in out
    bpy.ops.wm.open_mainfile(filepath=str(Path("a.blend").absolute()))
    assert '"redness": 0.9' in bpy.data.objects["Eyeball.L"]["gazesmith_eyeball"]
    assert "Lid trim.L" not in bpy.data.objects
