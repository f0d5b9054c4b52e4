import json
import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import gazesmith
from gazesmith import GazeTrack, read_gaze
from gazesmith.capture.detector import load_detector
from gazesmith.gaze.write import write_table
from gazesmith.media.pictures import read_picture, write_picture
from gazesmith.media.video import read_video
from gazesmith_blender.core.provenance import Record
from support.curves import looks
from support.eye_pictures import eye_picture, outline
from support.videos import frame_times, save_video, spoil_frame

BLACK = np.zeros((32, 32), np.uint8)


@pytest.fixture
def eye_png(tmp_path):
    """It shows no eye, which spares drawing one where a test is about files."""
    (tmp_path / "in").mkdir()
    write_picture(tmp_path / "in" / "eye.png", BLACK)
    return tmp_path / "in" / "eye.png"


def shown(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


@pytest.mark.slow
def test_a_video_keeps_its_times_and_blinks_and_blanks_what_it_cannot_measure(tmp_path):
    eye, shut = eye_picture(), eye_picture(closure=1.0)
    wall = np.full_like(eye, 120)
    pictures = [eye, eye, shut, shut, wall, eye_picture(-10.0), eye_picture(10.0)]
    stamps = [7, 40, 75, 100, 190, 220, 251]
    source = save_video(
        tmp_path / "Jane Roe.mov", pictures, stamps, tick=Fraction(1, 1000), codec="png",
        layout="gray", extras=True,
    )  # fmt: skip
    times, fractions = frame_times(source), []
    spoil_frame(source, 5)
    output = tmp_path / "out.mp4"
    report = gazesmith.anonymize(source, output, seed=3, progress=fractions.append)

    assert frame_times(output) == times
    assert [(span["outcome"], span["first"], span["last"]) for span in report["spans"]] == [
        ("blink", 2, 3), ("no_eye", 4, 4), ("unreadable", 5, 5),
    ]  # fmt: skip
    assert report["spans"][0]["last_s"] == float(times[3])
    assert (report["frames"], report["counts"]["replaced"]) == (7, 3)
    assert {"segmenter", "frames", "iris"} <= report["made_by"].keys()
    assert any("way that eyes move" in warning for warning in report["warnings"])
    assert fractions == sorted(fractions)
    text = (tmp_path / "out.mp4.json").read_text()
    assert json.loads(text) | {"seed": 3, "output": str(output)} == report
    assert b"Jane" not in output.read_bytes() + text.encode()

    after = [frame.picture for frame in read_video(output).frames()]
    measured = [load_detector("cpu").measure(after[index]) for index in (2, 6)]
    assert measured[0].state == "closed"
    assert measured[1].pupil[:2] == pytest.approx(outline(10.0).pupil[:2], abs=1)
    assert np.max(after[4:6]) <= 2
    assert np.abs(after[0] - after[1].astype(int)).mean() < 3  # no flicker, only grain
    assert np.abs(after[0] - eye.astype(int)).mean() > 10


@pytest.mark.slow
def test_a_seed_is_one_eye_and_without_one_each_run_has_another(eye_png, tmp_path):
    def run(name, seed):
        report = gazesmith.anonymize(eye_png, tmp_path / name, mode="iris", seed=seed)
        return report["seed"], read_picture(tmp_path / name)

    other_seed, _ = run("a.png", None)
    write_picture(eye_png, eye_picture())
    seed, first = run("b.png", None)
    assert seed != other_seed
    assert first.any()
    assert np.array_equal(first, run("c.png", seed)[1])


@pytest.mark.slow
def test_replacing_a_pictures_movement_moves_its_pupil_and_invents_no_eye(eye_png, tmp_path):
    options = {"movement": "replace", "seed": 3}
    assert gazesmith.anonymize(eye_png, tmp_path / "a.png", **options)["counts"]["no_eye"] == 1
    write_picture(eye_png, eye_picture())
    gazesmith.anonymize(eye_png, tmp_path / "b.png", **options)
    pupil = load_detector("cpu").measure(read_picture(tmp_path / "b.png")).pupil
    assert np.hypot(*(pupil[:2] - outline().pupil[:2])) > 3


@pytest.mark.slow
def test_files_in_one_folder_get_pseudonyms_and_keys_outside_it(tmp_path):
    out, sources = tmp_path / "out", [tmp_path / name / "Roe_1990-04-02.png" for name in "ab"]
    for source in sources:
        source.parent.mkdir()
        write_picture(source, BLACK)
    first, second, again = (gazesmith.anonymize(sources[i], out, mode="iris") for i in (0, 1, 0))
    assert first["output"] == again["output"] != second["output"]
    assert len(shown(out)) == 4
    shared = b"".join(path.name.encode() + path.read_bytes() for path in out.iterdir())
    assert not any(str(word).encode() in shared for word in ("Roe", "1990-04", again["seed"]))
    record = Record(out)
    for guess in (sources[0], "../a/Roe_1990-04-02.png", f"\0{sources[0]}", sources[0].name):
        assert record.key(str(guess)).encode() not in shared
    key = Path(again["key"])
    assert (key.parent.name, key.stat().st_mode & 0o077) == ("out-private", 0)
    assert json.loads(key.read_text())["seed"] == again["seed"]


@pytest.mark.slow
def test_a_recording_is_performed_again_on_a_clock_of_its_own(gazesmith, tmp_path):
    track = looks(3.0)
    write_table(GazeTrack(track.time_s + 1_700_000_000, track.gaze_deg), tmp_path / "Roe.csv")
    for movement in ([], ["--movement", "keep"]):
        assert gazesmith("anonymize", "Roe.csv", "-o", "out.csv", "--seed", 4, *movement)[0] == 0
        after = read_gaze(tmp_path / "out.csv")
        assert after.time_s == pytest.approx(track.time_s, abs=1e-3)
        apart_deg = np.nanmedian(np.abs(after.gaze_deg - track.gaze_deg))
        assert (apart_deg < 1e-3) == bool(movement)
        assert apart_deg < 2
        assert not re.search("Roe|seed", (tmp_path / "out.csv.json").read_text())


@pytest.mark.parametrize("real", ["face.JPG", "eye.avi", "day1/eye.png", "eye.heic"])
@pytest.mark.parametrize("source", ["in", "in/eye.png"])
def test_results_are_never_put_among_real_pictures(eye_png, tmp_path, source, real):
    real = tmp_path / "raw" / real
    real.parent.mkdir(parents=True)
    real.write_bytes(b"real")
    before = set(tmp_path.rglob("*"))
    with pytest.raises(gazesmith.GazesmithError, match="not known to be anonymized"):
        gazesmith.anonymize(tmp_path / source, tmp_path / "raw", overwrite=True)
    assert set(tmp_path.rglob("*")) == before


def test_a_named_file_joins_real_pictures_only_at_home_or_when_told(eye_png, tmp_path, monkeypatch):
    shared, source = tmp_path / "shared", tmp_path / "in" / "eye.png"
    gazesmith.anonymize(source, shared / "first.png", mode="iris")
    gazesmith.anonymize(source, shared / "second.png", mode="iris")
    (shared / "face.jpg").write_bytes(b"real")
    with pytest.raises(gazesmith.GazesmithError, match=r"face\.jpg is not known to be anonymized"):
        gazesmith.anonymize(source, shared / "third.png")
    assert not (shared / "third.png").exists()
    gazesmith.anonymize(source, shared / "third.png", mode="iris", overwrite=True)
    gazesmith.anonymize(source, source.with_name("nobody.png"), mode="iris")
    monkeypatch.chdir(shared)
    gazesmith.anonymize(source, "fourth.png", mode="iris")


def test_swapped_arguments_keep_the_original(tmp_path):
    (tmp_path / "p1").mkdir()
    original = save_video(tmp_path / "p1" / "eye.mp4", [BLACK])
    gazesmith.anonymize(original, tmp_path / "out" / "eye.mp4")
    before = shown(tmp_path / "p1")
    for output in (tmp_path / "p1", original):
        with pytest.raises(gazesmith.GazesmithError, match=r"no record|not known to be"):
            gazesmith.anonymize(tmp_path / "out" / "eye.mp4", output)
    assert shown(tmp_path / "p1") == before


def test_an_interrupted_video_leaves_nothing(tmp_path):
    def interrupt(fraction):
        if fraction > 0:
            raise KeyboardInterrupt

    source = save_video(tmp_path / "a.mp4", [BLACK] * 3)
    with pytest.raises(KeyboardInterrupt):
        gazesmith.anonymize(source, tmp_path / "b.mp4", progress=interrupt)
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize(
    ("source", "output", "options", "complaint"),
    [
        ("in/eye.png", "in/eye.png", {}, "also an input"),
        ("in/eye.png", "links/eye.png", {}, "also an input"),
        ("in/eye.png", "in", {}, "holds the originals"),
        ("in", "in/../in", {}, "holds the originals"),
        ("links", "in", {}, "not known to be anonymized"),
        ("in", "out.png", {}, "must be a folder"),
        ("in", "notes.txt", {}, "must be a folder"),
        ("in", "notes.txt/out", {}, "not a folder"),
        ("in/eye.png", "out.mp4", {}, "Cannot write a picture"),
        ("empty.mp4", "out.avi", {}, "Cannot write a video"),
        ("empty.mp4", "out", {}, "damaged"),
        ("notes.txt", "out", {}, "no format"),
        ("notes.txt", "out.json", {}, "End it in .csv"),
        ("absent.png", "out", {}, "does not exist"),
        ("in", "out", {"mode": "blur"}, "full or iris"),
        ("in", "out", {"movement": "blur"}, "keep or replace"),
        ("in", "out", {"mode": "iris", "movement": "replace"}, "cannot replace"),
        ("in", "out", {"participants": "{}/x"}, "fits no file"),
        ("in/eye.png", "out", {"participants": "{}"}, "for a study"),
        ("in", "out", {"seed": 1.5}, "whole number"),
        ("in", "out", {"device": "abacus"}, "no device"),
    ],
)
def test_bad_choices_are_refused_and_nothing_is_written(
    eye_png, tmp_path, source, output, options, complaint
):
    (tmp_path / "links").mkdir()
    (tmp_path / "links" / "eye.png").symlink_to(eye_png)
    (tmp_path / "notes.txt").touch()
    (tmp_path / "empty.mp4").touch()
    before = set(tmp_path.rglob("*")), eye_png.read_bytes()
    with pytest.raises(gazesmith.GazesmithError, match=complaint):
        gazesmith.anonymize(tmp_path / source, tmp_path / output, **options)
    assert (set(tmp_path.rglob("*")), eye_png.read_bytes()) == before
