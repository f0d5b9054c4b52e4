"""Whole studies. A test about files uses recordings with their movement kept, which is quick."""

import gzip
import json
import os
import shutil
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import gazesmith
from gazesmith import GazesmithError, read_gaze
from gazesmith.gaze.write import write_table
from gazesmith.media.pictures import read_picture
from gazesmith.media.video import read_video
from support.curves import looks
from support.eye_pictures import eye_picture
from support.videos import save_video

pytestmark = pytest.mark.slow

EPOCH_S = 1_700_000_000


def record(path, seed=0):
    track = looks(0.75, seed)
    write_table(gazesmith.GazeTrack(track.time_s + EPOCH_S, track.gaze_deg), path)


@pytest.fixture
def study(tmp_path):
    for seed, name in enumerate(["Roe/day1/a.csv", "Roe/day2/a.csv", "Doe/day1/a.csv"]):
        record(tmp_path / "study" / name, seed)
    return tmp_path / "study"


def run(study, output="out", **options):
    return gazesmith.anonymize(study, study.parent / output, **{"movement": "keep"} | options)


def tree(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def outputs(report):
    return {file["source"]: file["output"] for file in report["files"]}


def test_nothing_under_the_output_names_anyone(tmp_path):
    study, out, seed = tmp_path / "Glaucoma", tmp_path / "out", 1_234_567_891
    record(study / "Quixote_1990-04-02" / "Quixote.csv")
    exif = Image.Exif()
    exif[0x013B], exif[0x0132] = "Quixote", "1990:04:02 10:00:00"
    for name in ("Quixote_1990-04-02/a.jpg", "Quixote_1990-04-02/b.jpg", "<i>Panza/a.jpg"):
        (study / name).parent.mkdir(exist_ok=True)
        Image.fromarray(eye_picture()).save(study / name, exif=exif, quality=95)
    frames, tick = [eye_picture(-8.0), eye_picture(-8.0), eye_picture(8.0)], Fraction(1, 1000)
    stamps = [1000 * EPOCH_S + 40 * index for index in range(3)]
    save_video(study / "<i>Panza" / "eye.mkv", frames, stamps, tick=tick)
    save_video(study / "<i>Panza" / "world.mp4", [np.zeros((32, 32), np.uint8)], extras=True)
    (study / "<i>Panza" / "cut.png").write_bytes(b"\x89PNG")
    (study / "participants.tsv").write_text("name\tborn\nQuixote\t1990-04-02\n")
    (study / "consent.pdf").write_text("Quixote")
    report = gazesmith.anonymize(study, out, seed=seed)

    written, key = tree(out), json.loads((tmp_path / "out-private" / "key.json").read_text())
    everything = b"".join(name.encode() + content for name, content in written.items()).lower()
    secrets = [seed, key["secret"], *(person["seed"] for person in key["participants"].values())]
    for word in ("quixote", "panza", "glaucoma", "1990-04", "1990:04", EPOCH_S, tmp_path, *secrets):
        assert str(word).lower().encode() not in everything, word
    assert not [name for name in written if name.startswith(".") or "/." in name]
    assert len({path.stat().st_mtime for path in (out, *out.rglob("*"))}) == 1
    assert written.keys() == {"report.json", *(name for f in key["files"] for name in f["written"])}

    results = outputs(report)
    assert sorted(len({results[name][:8] for name in results if who in name}) for who in "QP") == [
        1,
        1,
    ]
    first, again, other = (read_picture(out / results[name]) for name in results if ".jpg" in name)
    assert sorted(map(np.array_equal, (first, first, again), (again, other, other))) == [0, 0, 1]
    video = out / results["<i>Panza/eye.mkv"]
    assert [frame.time_s for frame in read_video(video).frames()] == [0, 0.04, 0.08]
    assert json.loads(video.with_suffix(".mp4.json").read_text())["movement"] == "replace"
    assert read_gaze(out / results["Quixote_1990-04-02/Quixote.csv"]).origins["x_deg"] == "invented"

    assert [each["file"] for each in report["failed"]] == ["<i>Panza/cut.png"]
    left_out = ["<i>Panza/cut.png", "<i>Panza/world.mp4", "consent.pdf", "participants.tsv"]
    assert sorted(each["file"] for each in key["left_out"]) == left_out
    page = (tmp_path / "out-private" / "report.html").read_text()
    assert "<i>Panza" not in page
    assert page.count("&lt;i&gt;Panza") > 3
    assert page.count("<img ") == 8
    assert "http:" not in page
    assert "Too few people" in page
    for path in (tmp_path / "out-private", *(tmp_path / "out-private").iterdir()):
        assert path.stat().st_mode & 0o077 == 0


def test_a_seed_repeats_a_study_but_with_a_name_does_not_give_its_pseudonym(study):
    first = run(study)
    assert run(study, "again", seed=first["seed"])["participants"] == first["participants"]
    assert tree(study.parent / "again") == tree(study.parent / "out")
    assert run(study, "fresh")["participants"]["roe"] != first["participants"]["roe"]
    record(study / "Doe/day1/a.csv", seed=9)
    guess = run(study, "guess", seed=first["seed"])
    assert guess["participants"]["roe"] != first["participants"]["roe"]


KILLED = """
import os, sys, gazesmith
from pathlib import Path
def die(fraction):
    if len(list(Path(sys.argv[2]).rglob("*.csv"))) == 2:
        os._exit(9)
gazesmith.anonymize(*sys.argv[1:], movement="keep", seed=5, progress=die)
"""


def test_a_killed_run_resumes_to_the_same_result(study):
    out = study.parent / "out"
    assert subprocess.run([sys.executable, "-c", KILLED, study, out]).returncode == 9
    assert "report.json" not in tree(out)
    (out / ".0123456789ab.part").write_text("half a file")
    run(study)
    run(study, "whole", seed=5)
    assert tree(out) == tree(study.parent / "whole")


def test_later_files_join_and_the_rest_are_not_made_again(study):
    out, first = study.parent / "out", outputs(run(study))
    kept = out / first["Roe/day2/a.csv"]
    before = kept.stat().st_ctime_ns, (out / first["Roe/day1/a.csv"]).read_bytes()
    record(study / "Roe/day2/0.csv", 5)
    record(study / "Abe/day1/a.csv", 6)
    record(study / "Roe/day1/a.csv", 7)
    shutil.rmtree(study / "Doe")
    report = run(study.rename(study.with_name("moved")))
    second = outputs(report)

    assert kept.stat().st_ctime_ns == before[0]
    assert (out / first["Roe/day1/a.csv"]).read_bytes() != before[1]
    assert second["Roe/day2/0.csv"] == first["Roe/day2/a.csv"].replace("001", "002")
    assert {path.name for path in out.iterdir()} == {
        *report["participants"].values(),
        "report.json",
    }
    assert not (out / first["Doe/day1/a.csv"][:8]).exists()


def test_a_correction_regroups_and_is_remembered(study):
    assert run(study)["participants"].keys() == {"roe", "doe"}
    assert run(study, participants="*/{}")["participants"].keys() == {"day1", "day2"}
    report = run(study)
    assert report["participants"].keys() == {"day1", "day2"}
    tables = {name for name in tree(study.parent / "out") if name.endswith(".csv")}
    assert tables == set(outputs(report).values())


def test_doubts_about_who_is_who_are_warnings_but_stay_private(study):
    shutil.copytree(study / "Roe", study / "Roe old")
    report = run(study)
    alike, copied = report["doubts"]
    assert "are taken for two people's" in alike
    assert "Roe old/day1/a.csv and Roe/day1/a.csv are the same file" in copied
    assert report["warnings"][:2] == report["doubts"]
    assert "are the same file" in Path(report["page"]).read_text()
    assert b"Roe old" not in b"".join(tree(study.parent / "out").values())


@pytest.mark.parametrize("first", ["file", "study"])
def test_no_key_is_put_among_other_results(study, tmp_path, first):
    shared = tmp_path / "shared"
    if first == "file":
        gazesmith.anonymize(study / "Doe/day1/a.csv", shared / "gaze.csv", movement="keep")
    report = run(study, "shared/a")
    run(study, "shared/b")
    assert run(study, "shared/a")["participants"] == report["participants"]
    assert Path(report["key"]) == tmp_path / "shared-private" / "a" / "key.json"
    assert b"Roe/" not in b"".join(tree(shared).values())


def test_another_seed_keeps_the_old_key_aside(study):
    first = run(study, seed=1)["participants"]["roe"]
    run(study, seed=2)
    assert not (study.parent / "out" / first).exists()
    assert first in next(study.parent.glob("out-private/replaced-*")).read_text()


def test_links_are_followed_once_and_results_are_never_read_as_originals(study, tmp_path):
    record(tmp_path / "elsewhere" / "a.csv", 8)
    links = {"Poe": "../elsewhere", "Abe": "Roe", "up": "..", "loop": "loop", "gone.csv": "absent"}
    for name, target in links.items():
        (study / name).symlink_to(target)
    os.mkfifo(study / "pipe.csv")
    record(study / ".trash" / "a.csv")
    run(study, "study/older")
    for _ in range(2):
        report = run(study, "study/out")
    assert report["participants"].keys() == {"roe", "doe", "poe"}
    left_out = {*links, "pipe.csv", ".trash", "older", "older-private"} - {"Poe"}
    assert {each["file"] for each in report["left_out"]} == left_out


def test_a_bids_run_of_two_eyes_is_one_recording(tmp_path):
    study = tmp_path / "bids"
    sidecar = {"Columns": ["x_coordinate", "y_coordinate"], "SamplingFrequency": 100}
    for person in ("01", "02"):
        (folder := study / f"sub-{person}" / "beh").mkdir(parents=True)
        (folder / f"sub-{person}_task-a_events.tsv").write_text("onset\tduration\n0\t1\n")
        for number, eye in enumerate(("left", "right"), 1):
            stem = folder / f"sub-{person}_task-a_recording-eye{number}_physio"
            stem.with_suffix(".tsv.gz").write_bytes(gzip.compress(b"3\t4\n" * 25 + b"9\t4\n" * 25))
            stem.with_suffix(".json").write_text(json.dumps({"RecordedEye": eye}))
    units = {"x_coordinate": {"Units": "deg"}}
    (study / "task-a_physio.json").write_text(json.dumps(sidecar | units))
    report = run(study)
    assert [file["participant"] for file in report["files"]] == ["sub-01", "sub-02"]
    assert not report["failed"]
    columns = read_gaze(tmp_path / "out" / report["files"][0]["output"]).columns
    assert {"left_x_deg", "right_x_deg"} <= columns.keys()


def test_what_is_not_this_studys_is_not_replaced(study, tmp_path):
    out, result = tmp_path / "out", outputs(run(study))["Doe/day1/a.csv"]
    (out / "README.txt").write_text("mine")
    (out / result).write_text("edited")
    with pytest.raises(GazesmithError, match="has been changed"):
        run(study)
    run(study, overwrite=True)
    before = tree(tmp_path)
    with pytest.raises(GazesmithError, match="another input"):
        gazesmith.anonymize(study / "Roe", out)
    with pytest.raises(GazesmithError, match="not known to be anonymized"):
        gazesmith.anonymize(out, study)
    with pytest.raises(GazesmithError, match="key would be shared"):
        run(study, private=out / "keys")
    assert tree(tmp_path) == before
    assert before["out/README.txt"] == b"mine"


def test_a_key_of_version_1_still_gives_its_pseudonyms(study):
    stored = Path(__file__).with_name("key-version-1.json").read_text()
    (study.parent / "out-private").mkdir()
    (study.parent / "out-private" / "key.json").write_text(stored)
    record(study / "Abe" / "a.csv")
    before = outputs(json.loads(stored))
    assert len(before) == 3
    assert before.items() < outputs(run(study)).items()


@pytest.mark.parametrize(
    ("content", "complaint"),
    [("{", "damaged"), ('{"format": "gazesmith-anonymize-key", "version": 9}', "newer")],
)
def test_a_key_that_cannot_be_read_is_left_alone(study, content, complaint):
    (study.parent / "out-private").mkdir()
    (study.parent / "out-private" / "key.json").write_text(content)
    with pytest.raises(GazesmithError, match=complaint):
        run(study, overwrite=True)
    assert tree(study.parent / "out-private") == {"key.json": content.encode()}


def test_the_command_says_who_is_who_and_fails_only_for_a_bad_file(gazesmith, study):
    (study / "notes.txt").write_text("Roe was late")
    status, out, _ = gazesmith("anonymize", study, "-o", "out", "--movement", "keep")
    assert status == 0
    assert "Found 2 participants. They were told apart by the name of a folder." in out
    assert "roe: Roe/day1/a.csv and 1 more" in out
    (study / "Roe" / "cut.npz").write_bytes(b"PK\3\4")
    status, out, err = gazesmith("anonymize", study, "-o", "out", "--movement", "keep")
    assert status == 1
    assert "Roe/cut.npz: " in err
    assert "holds 3 recordings" in out
