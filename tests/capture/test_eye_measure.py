"""`gazesmith eye measure`: its files, its refusals, and the directions from tracer to rig."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gazesmith import read_gaze
from gazesmith.capture.measurement import is_label_map
from gazesmith_eye.anatomy import Anatomy
from gazesmith_eye.camera import Camera
from gazesmith_eye.pose import Pose
from support.portraits import portrait, true_gaze_deg
from support.videos import save_video, spoil_frame

CAMERA = Camera((320, 240), 450.0, (0.0, 0.0, 45.0))
# Ahead, then toward the picture's right, its left, up and down, each held for HOLD frames.
LOOKS = (-5.45, -2.5), (22, 0), (-26, 0), (0, 18), (0, -18)
POSES = [Pose(*look).with_listing_torsion() for look in LOOKS]
HOLD = 6
LEFT = Anatomy("left")


@pytest.fixture
def run(gazesmith):
    """Runs a command in tmp_path, checks whether it failed, and returns what it printed."""

    def call(command, fails=False):
        status, out, err = gazesmith(*command.split())
        assert bool(status) == fails, out + err
        return out + err

    return call


@pytest.fixture(scope="module")
def pictures():
    """Those of POSES, then a blink."""
    return [portrait(Anatomy(), pose, CAMERA) for pose in (*POSES, Pose(lid_closure=1.0))]


def rows_of(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_a_folder_gives_labels_and_a_row_each_despite_a_bad_file(run, pictures):
    Path("in").mkdir()
    Image.fromarray(pictures[1]).save("in/a.jpg", quality=95)
    Image.fromarray(pictures[1].astype(np.uint16) * 257).save("in/a.png")
    Image.fromarray(pictures[-1]).save("in/=shut.png")
    Image.new("RGB", (64, 48)).save("in/black.png")
    Path("in/bad.png").write_bytes(b"not a picture")
    assert "bad.png is damaged" in run("eye measure in -o out --focal-px 450")

    rows = {row["file"]: row for row in rows_of("out/eyes.csv")}
    assert {name: row["state"] for name, row in rows.items()} == {
        "'=shut.png": "closed", "a.jpg": "open", "a.png": "open", "bad.png": "unreadable",
        "black.png": "no_eye",
    }  # fmt: skip
    assert (rows["black.png"]["pupil_x"], rows["black.png"]["confidence"]) == ("", "0")
    for name in ("a.jpg", "a.png"):
        row, labels = rows[name], np.array(Image.open(f"out/{name}.png"))
        assert labels.shape == (240, 320) and set(labels.flat) == {0, 1, 2, 3}
        assert labels[round(float(row["pupil_y"])), round(float(row["pupil_x"]))] == 3
        assert float(row["azimuth_deg"]) == pytest.approx(22, abs=3)
    record = json.loads(Path("out/measure.json").read_text())
    assert record["version"] == 1 and set(record["made_by"]) == {
        "gazesmith",
        "segmenter",
        "rims",
        "pose",
    }


@pytest.mark.parametrize("side", ["left", "right"])
def test_what_was_traced_is_measured(run, side):
    run(f"eye trace -o traced --pose 20 -12 0 --listing --lids 0 --side {side}")
    run(f"eye measure traced/labels.png -o out --side {side}")
    truth, (row,) = json.loads(Path("traced/eye.json").read_text()), rows_of("out/eyes.csv")
    for angle in ("azimuth_deg", "elevation_deg", "torsion_deg"):
        assert float(row[angle]) == pytest.approx(truth["pose"][angle], abs=1)
    assert [float(row[f"gaze_{k}_deg"]) for k in "xy"] == pytest.approx(truth["gaze_deg"], abs=1)
    assert "segmenter" not in json.loads(Path("out/measure.json").read_text())["made_by"]


def test_a_nearly_black_frame_is_not_a_label_map():
    assert not is_label_map(np.random.default_rng(0).integers(0, 4, (48, 64), np.uint8))


@pytest.mark.slow
def test_a_video_gives_a_gaze_curve_with_its_own_times_and_gaps(run, pictures):
    stamps = [3, 4, 6, 7, 8, 11, 12, 13]
    frames = [*pictures, pictures[0], pictures[0]]
    spoil_frame(save_video(Path("eye.mkv"), frames, stamps, codec="mjpeg", layout="yuvj444p"), 5)
    frames[5] = pictures[-1]
    save_video(Path("eye.mp4"), frames, stamps)
    assert "1 unreadable" in run("eye measure eye.mkv -o spoilt")
    run("eye measure eye.mp4 -o out --focal-px 450")

    track = read_gaze("out/gaze.csv")
    np.testing.assert_allclose(track.time_s, (np.array(stamps) - 3) / 30, atol=1e-5)
    assert track.seen.tolist() == [True] * 5 + [False, True, True]
    truth = [true_gaze_deg(Anatomy(), pose) for pose in POSES]
    np.testing.assert_allclose(track.gaze_deg[:5], truth, atol=2.5)
    assert len(rows_of("out/eyes.csv")) == len(list(Path("out/labels").iterdir())) == 8
    assert track.columns["blink"].tolist() == [0] * 5 + [1, 0, 0]
    assert np.isnan(read_gaze("spoilt/gaze.csv").columns["blink"][5])  # lost, and not a blink
    run("enrich out/gaze.csv -o alive.csv")
    assert read_gaze("alive.csv").time_s[-1] == pytest.approx(track.time_s[-1], abs=0.002)


@pytest.fixture(scope="module")
def left_pictures():
    return [portrait(LEFT, pose, CAMERA) for pose in POSES]


@pytest.mark.slow
@pytest.mark.parametrize(("axis", "option"), [(1, ""), (0, "--side right")])
def test_two_cameras_give_each_eye_its_columns(run, pictures, left_pictures, axis, option):
    sides = ("right", "left") if option else ("left", "right")
    eyes = {"right": pictures[:5], "left": left_pictures}
    shut, dark = pictures[-1], np.zeros_like(pictures[-1])
    # It opens in a blink, and ends on a wink and on a camera that has failed.
    halves = [
        [shut, *eyes[side], *last]
        for side, last in zip(sides, ([shut, dark], eyes[sides[1]][4:] * 2), strict=True)
    ]
    save_video(Path("two.mp4"), np.concatenate(halves, axis + 1))
    run(f"eye measure two.mp4 -o out --focal-px 450 {option}")

    track = read_gaze("out/gaze.csv")
    columns = track.columns
    truth = {side: [true_gaze_deg(Anatomy(side), pose) for pose in POSES] for side in sides}
    for side in sides:
        gaze_deg = np.column_stack([columns[f"{side}_{k}_deg"] for k in "xy"])
        np.testing.assert_allclose(gaze_deg[1:6], truth[side], atol=2.5)
    between = np.mean(list(truth.values()), axis=0)
    np.testing.assert_allclose(track.gaze_deg[1:], between[[0, 1, 2, 3, 4, 4, 4]], atol=2.5)
    np.testing.assert_equal(columns[f"{sides[0]}_blink"], [1, 0, 0, 0, 0, 0, 1, np.nan])
    assert columns[f"{sides[1]}_blink"].tolist() == columns["blink"].tolist() == [1] + [0] * 7

    rows, labels = rows_of("out/eyes.csv"), np.array(Image.open("out/labels/000002.png"))
    assert len(rows) == 8 and rows[2]["pupil_x"] == rows[2][f"{sides[0]}_pupil_x"]
    for half, side in enumerate(sides):
        place = tuple(round(float(rows[2][f"{side}_pupil_{k}"])) for k in "yx")
        assert labels[place] == 3 and 2 * place[axis] // labels.shape[axis] == half
    record = json.loads(Path("out/measure.json").read_text())
    origins = [record["columns"][name] for name in ("left_x_deg", "x_deg", "torsion_deg")]
    assert origins == ["measured", "derived", "invented"]
    assert any("--side" in line for line in record["assumed"]) == (not option)
    assert not record["warnings"]


def test_each_still_has_its_own_layout_and_so_have_its_labels(run, pictures):
    Path("in").mkdir()
    Image.fromarray(pictures[1]).save("in/one.png")
    Image.fromarray(np.hstack([pictures[1], pictures[2]])).save("in/two.png")
    for source, output in (("in", "out"), ("out", "again")):
        run(f"eye measure {source} -o {output} --focal-px 450")
        one, two = rows_of(f"{output}/eyes.csv")
        assert (one["layout"], one["left_state"], two["layout"]) == ("single", "", "side_by_side")
        azimuths_deg = [float(two[f"{side}_azimuth_deg"]) for side in ("left", "right")]
        assert azimuths_deg == pytest.approx([22, -26], abs=3)


@pytest.mark.slow
def test_a_neutral_frame_must_show_each_eye_that_ever_opens(run, pictures):
    wink = np.hstack([pictures[-1] // 2, pictures[1]])
    save_video(Path("patch.mp4"), [wink, wink])
    save_video(Path("wink.mp4"), [wink, np.hstack(pictures[:2])])
    assert "no angles" in run("eye measure patch.mp4 -o out --neutral 0")
    np.testing.assert_allclose(read_gaze("out/gaze.csv").gaze_deg, 0, atol=0.5)
    assert "left eye" in run("eye measure wink.mp4 -o other --neutral 0", fails=True)


@pytest.mark.slow
def test_a_mirrored_camera_is_told(run, pictures):
    save_video(Path("two.mp4"), [np.hstack([each, each[:, ::-1]]) for each in pictures[:3]])
    assert "opposite ways" in run("eye measure two.mp4 -o out")


def contents(folder):
    paths = (path for path in Path(folder).rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


@pytest.mark.slow
def test_a_folder_holds_one_runs_results(run, pictures):
    tables = {"eyes.csv", "measure.json"}
    save_video(Path("a.mp4"), pictures[:3])
    run("eye measure a.mp4 -o out")
    save_video(Path("a.mp4"), pictures[:1])
    run("eye measure a.mp4 -o out --side left")
    before = contents("out")
    assert before.keys() == {*tables, "gaze.csv", "labels/000000.png"}

    Path("in").mkdir()
    for name in "abc":
        Image.fromarray(pictures[0]).save(f"in/{name}.png")
    assert "another input" in run("eye measure in -o out", fails=True)
    assert "from 0 to 0" in run("eye measure a.mp4 -o out --neutral 5", fails=True)
    assert contents("out") == before

    Path("out/.gazesmith-outputs").unlink()  # as release 0.2.0 left it
    run("eye measure in -o out --overwrite")
    assert contents("out").keys() == {*tables, "a.png", "b.png", "c.png"}
    Path("in/b.png").unlink()
    Path("in/c.png").write_bytes(b"spoilt")
    run("eye measure in -o out")
    assert contents("out").keys() == {*tables, "a.png"}


def test_a_trackers_own_gaze_is_kept(run, pictures):
    Path("cloud").mkdir()
    Path("cloud/gaze.csv").write_text("the tracker's")
    save_video(Path("cloud/eye.mp4"), pictures[:1])
    Image.fromarray(pictures[0]).save("eye.png")
    assert "--overwrite" in run("eye measure cloud/eye.mp4 -o cloud", fails=True)
    for _ in range(2):
        run("eye measure eye.png -o cloud --overwrite")
    assert Path("cloud/gaze.csv").read_text() == "the tracker's"


@pytest.mark.slow
def test_a_rig_looks_where_the_eye_did_from_a_camera_below(run, scene):
    import bpy

    from gazesmith_blender.rig.load import load_scene
    from support.characters import build_character

    below = Camera((320, 240), 450.0, (0.0, -15.0, 42.0))
    frames = np.repeat([portrait(Anatomy(), pose, below) for pose in POSES], HOLD, axis=0)
    save_video(Path("eye.mp4"), frames, [2 * index for index in range(len(frames))])
    run("eye measure eye.mp4 -o out --focal-px 450 --neutral 0")
    build_character()
    scene.render.fps = 15
    bpy.ops.wm.save_as_mainfile(filepath=str(Path("ada.blend").resolve()))
    run("animate ada.blend -o alive.blend --gaze out/gaze.csv --style faithful")

    scene = load_scene(Path("alive.blend"))
    eye = scene.objects["Ada"].pose.bones["eye.R"]
    for index, pose in enumerate(POSES):
        scene.frame_set(1 + HOLD * index + HOLD // 2)
        turn = np.array((eye.matrix @ eye.bone.matrix_local.inverted()).to_3x3())
        # Ada faces -Y, so a camera in front of her has +X on its right and +Z above.
        x, y, z = turn @ (0, -1, 0)
        rightward, up = np.degrees([np.arctan2(x, -y), np.arcsin(z)])
        assert (rightward, up) == pytest.approx(true_gaze_deg(Anatomy(), pose) * (-1, 1), abs=2.5)


@pytest.mark.parametrize(
    ("command", "told"),
    [
        ("missing.png -o out", "does not exist"),
        ("bad.png -o out", "damaged"),
        ("bad.mp4 -o out", "damaged"),
        ("eye.png -o .", "also an input"),
        ("eye.png -o . --overwrite", "also an input"),
        ("eye.jpg -o .", "no record of making it"),
        (". -o .", "also the input"),
        ("eye.png -o eye.jpg", "is not a folder"),
        ("eye.png -o out --side both", "left or right"),
        ("eye.png -o out --focal-px 0", "focal length"),
        ("eye.png -o out --neutral 0", "frame of a video"),
        ("eye.mp4 -o out --neutral 1", "no clear pupil"),
        ("eye.mp4 -o out --neutral 2", "from 0 to 1"),
    ],
)
def test_bad_input_is_told_and_nothing_is_lost(run, pictures, command, told):
    for name in ("eye.png", "eye.jpg"):
        Image.fromarray(pictures[0]).save(name)
    for name in ("bad.png", "bad.mp4"):
        Path(name).write_bytes(b"neither")
    save_video(Path("eye.mp4"), [pictures[0], pictures[-1]])
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert told in run(f"eye measure {command}", fails=True)
    assert {path: path.read_bytes() for path in before} == before
    assert not list(Path().rglob("*.csv"))
