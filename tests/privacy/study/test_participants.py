import random

import pytest

from gazesmith import GazesmithError
from gazesmith.privacy.study.participants import group

# A semicolon parts one person's files from the next's.
LAYOUTS = {
    "a folder each": "roe/eye0.mp4, roe/eye1.mp4, roe/faces.csv; doe/eye0.mp4, doe/faces.csv",
    "sessions under": "roe/day1/a.png, roe/S2/b.png; doe/day1/a.png, doe/S2/c.png",
    "sessions above": "session_1/roe/a.png, Session 2/Roe/a.png; session_1/doe/a.png",
    "time points above": "T1/roe.csv, T2/roe.csv; T1/doe.csv, T2/doe.csv",
    "subjects as S": "S1/a.png, S1/b.png; S2/a.png, S2/b.png",
    "any word above": "dim/roe/a.png, lit/roe/a.png; dim/doe/a.png, lit/doe/a.png; dim/poe/a.png",
    "any word under": "roe/dim/a.png, roe/lit/a.png; doe/dim/a.png, doe/lit/a.png",
    "dates above": "2024-03-01/roe/a.png, 02.04.2024/roe/a.png; 2024-03-01/doe/a.png",
    "dated folders": "Roe_2024-03-01/a.png, 20240401_Roe/a.png; Doe_2024-03-01/a.png",
    "kinds above": "videos/roe.mp4, gaze/roe.csv, raw/images/roe/1.png; gaze/doe.csv",
    "groups above": "patients/roe/a.png; patients/doe/a.png; controls/poe/a.png",
    "numbered groups": "control_01/a.png; patient_01/a.png; control_02/a.png, control_02/b.png",
    "numbered folders": "001/a.png, 001/b.png; 002/a.png",
    "numbered kinds": "kid_01/a.png, kid_01/b.png; kid_02/a.png",
    "one wrapper": "glaucoma/roe/a.png, glaucoma/roe/b.png; glaucoma/doe/a.png; logo.png",
    "two wrappers": "uni/glaucoma/roe/a.png, uni/glaucoma/roe/b.png; uni/glaucoma/doe/a.png",
    "pools": "a/mg01_1.jpg, a/mg01_2.jpg; a/mg02_1.jpg; b/01_x.csv, b/01_y.csv; b/02_x.csv",
    "stimuli are no pool": "roe/01_x.csv, roe/01_y.csv, roe/02_x.csv; doe/01_x.csv",
    "one ID": "mg01_1.csv, mg01_2.csv",
    "a repeated word": "a_a_b_1.csv; a_a_c_1.csv",
    "a wrapper of prefixes": "pool/mg01_1.jpg, pool/mg01_2.jpg; pool/mg02_1.jpg",
    "one person's folder": "roe/faces.csv, roe/scenes.csv, roe/eye.mp4",
    "BIDS": "sub-01/ses-1/beh/sub-01_task-a_physio.tsv.gz, sourcedata/sub-01/eye.mp4; sub-ab/x.png",
    "labels": "faces/P01.csv, scenes/p01_b.csv, Subject 1/x.png; faces/P02.csv, scenes/P02.csv",
    "pages are no labels": "roe/p1.png, roe/p2.png; doe/p1.png",
    "prefixes": "mg01_1.jpg, mg01_2.jpg; mg02_1.jpg; mg03.jpg",
    "GazeBase": "S_1001_S1_TEX.csv, S_1001_S2_FXS.csv; S_1002_S1_TEX.csv",
    "numbers first": "001__R1S1_BLG.npz, 001__R2S1_TEX.npz; 004__R2S1_TEX.npz",
    "numbers alone": "1.csv; 2.csv",
    "surnames": "Roe_1990-04-02.png, roe_left.png; Jones_1985-01-01.png, jones2.png",
    "whole names": "Jane_Roe_1.png, Jane Roe/gaze.csv; Jane_Doe.png; Al_Roe.png; Bo_Li.png; Y.png",
    "shared surnames": "Jane Roe/a.png; John Roe/a.png; Jane Doe/a.png",
    "unknown tasks": "roe_faces.csv, roe_scenes.csv; doe_faces.csv, doe_scenes.csv",
    "a study's prefix": "oddball_roe_1.csv, oddball_roe_2.csv; oddball_doe_1.csv",
    "accents": "Zo\u00e9/a.png, Zoe\u0301_1.csv; 李明/a.png",
    "frames": "0001.png, 0002.png, frame_0003.png, IMG_0004.JPG, eye0.mp4",
}  # fmt: skip


def people(paths, pattern=None):
    named = group(paths, pattern).of_file
    return {frozenset(path for path in named if named[path] == name) for name in named.values()}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_people_are_told_apart_in_any_order(layout):
    truth = {frozenset(person.split(", ")) for person in LAYOUTS[layout].split("; ")}
    paths = sorted(path for person in truth for path in person)
    random.Random(0).shuffle(paths)
    assert people(paths) == truth


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("{}", ["faces", "scenes", "scenes"]),
        ("*/{}", ["roe", "roe", "doe"]),
        ("{}/{name}/", ["faces roe", "scenes roe", "scenes doe"]),
        ("**/{}_*", ["a", "b", None]),
        ("*/*/{}", ["a_1", "b_1", "c"]),
        ("Scenes\\{}", [None, "roe", "doe"]),
        ("*", ["(unnamed)"] * 3),
    ],
)
def test_a_pattern_says_who_is_who(pattern, names):
    paths = ["faces/Roe/a_1.png", "scenes/roe/b_1.png", "scenes/doe/c.png"]
    assert [group(paths, pattern).of_file.get(path) for path in paths] == names


@pytest.mark.parametrize(("pattern", "complaint"), [("x/{}", "fits no file"), ("*a" * 9, "wild")])
def test_a_useless_pattern_is_refused(pattern, complaint):
    with pytest.raises(GazesmithError, match=complaint):
        group(["roe/a.png"], pattern)


def test_any_paths_get_a_participant_each():
    draw = random.Random(1)
    pieces = [*"ab1_- ./é", "eye", "p01", "sub-", "2024-01-01", "roe", "date"]
    for _ in range(300):
        paths = ["x" + "".join(draw.choices(pieces, k=5)) + ".png" for _ in range(3)]
        assert all(group(paths, None).of_file[path] for path in paths)
