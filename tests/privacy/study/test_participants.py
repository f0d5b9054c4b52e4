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
    "sites above": "Oslo/roe/a.png; Oslo/doe/a.png; Lima/poe/a.png",
    "lettered groups": "group_A/roe/a.png; group_A/doe/a.png; group_B/poe/a.png",
    "numbers in groups": "groupA/01/a.png; groupA/02/a.png; groupB/03/a.png",
    "numbered twice": "patients/01/a.png; controls/01/a.png; siteA/P01/a.png; siteB/P01/a.png",
    "recordings that count on": "roe/000/eye0.mp4, roe/001/eye0.mp4; doe/002/eye0.mp4",
    "one person's sessions": "roe/indoor/a.png, roe/outdoor/a.png; doe/visit1/a.png",
    "months above": "March 2024/roe/a.png, 2024-04/roe/a.png; 2024/03/01/doe/a.png",
    "any word for a kind": "Bilder/roe.png, Blick/roe.csv; Bilder/doe.png, Blick/doe.csv",
    "stimuli beside": "roe/ab.csv, roe/cd.csv; doe/ab.csv, doe/cd.csv; stimuli/ab.png; cd.png",
    "names that are words": "Iris/a.png, Iris/Day 1/a.png; Val/a.png; Cam Day/a.png",
    "particles": "de la Cruz/a.png; de la Rosa/a.png; O'Roe Al/a.png; O'Doe Al/a.png",
    "either order": "Jane Roe/a.png, gaze/roe_jane.csv; McDoe/a.png, mcdoe.csv",
    "a label and a name": "P01_Roe/a.png, roe.csv, P01b/a.png; P02_Doe/a.png, P02S1.csv",
    "lettered subjects": "subject_L/a.png; subject_R/a.png; V01/a.png; V02/a.png",
    "serial numbers": "GZ-2024-001/a.png; GZ-2024-002/a.png; 01-001/a.png; 01-002/a.png",
    "zeros": "s01/a.png, s1.csv; s02/a.png, s2.csv",
    "glued": "S1001L01.jpg, S1001R02.jpg; S1002L01.jpg; roeL.png, roeR.png; child1.csv; child2.csv",
}  # fmt: skip
# No path settles these, so whichever way the guess goes, it must say so.
AMBIGUOUS = [
    "Oslo/P01/a.png Lima/P01/a.png",
    "2024_03_01/000/eye0.mp4 2024_03_02/000/eye0.mp4",
    "Sitzung1/roe/a.png Sitzung2/roe/a.png Sitzung1/doe/a.png Sitzung2/doe/a.png",
    "dim/roe.csv dim/doe.csv dim/poe.csv lit/roe.csv lit/doe.csv lit/poe.csv",
    "Oslo/roe/a.png Oslo/doe/a.png Lima/poe/a.png",
    "Jane_Roe/a.png Jane_Doe/a.png John_Roe/a.png John_Doe/a.png",
    "roe_240301/a.png roe_240401/a.png doe_240301/a.png",
    "roe/a.png roe_maze.csv doe/a.png",
    "Iris/a.png Iris_Roe/a.png Val_Roe/a.png",
    "rec01.csv rec02.csv",
    "Test01/dots.csv Test02/dots.csv",
]


def people(paths, pattern=None):
    named = group(paths, pattern).of_file
    return {frozenset(path for path in named if named[path] == name) for name in named.values()}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_people_are_told_apart_in_any_order(layout):
    truth = {frozenset(person.split(", ")) for person in LAYOUTS[layout].split("; ")}
    paths = sorted(path for person in truth for path in person)
    random.Random(0).shuffle(paths)
    assert people(paths) == truth


@pytest.mark.parametrize("paths", AMBIGUOUS)
def test_a_close_guess_names_two_files_to_check(paths):
    (doubt, *_) = group(paths.split(), None).doubts
    assert sum(path in doubt.split() for path in paths.split()) == 2
    assert not group(paths.split(), "{}").doubts


@pytest.mark.parametrize("layout", ["a folder each", "sessions above", "BIDS", "prefixes"])
def test_a_plain_layout_raises_no_doubt(layout):
    assert not group(LAYOUTS[layout].replace(";", ",").split(", "), None).doubts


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
