"""Reading a job file. Nothing here starts Blender."""

import codecs
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gazesmith.core.errors import GazesmithError
from gazesmith.motion.profile.store import load_persona
from gazesmith.shots.batch.job import KEYS, read_job
from gazesmith.shots.batch.plan import select

ROOT = Path(__file__).resolve().parents[3]
JOB = """version = 1
[defaults]
scene = "scènes/a.v2.blend"
style = "tired"
eyes = 7
camera = "Wide"

[[shot]]
profile = ["brisk", "people/Zoë.json"]
seed = [3, 4]

[[shot]]
name = "b"
style = "talking"
eyes = false
gaze = 'takes\\look.csv'
outputs = "MP4"
"""


@pytest.fixture
def write(tmp_path):
    for name in ("scènes", "takes"):
        (tmp_path / name).mkdir()
    (tmp_path / "scènes/a.v2.blend").touch()
    (tmp_path / "takes/look.csv").write_text("time_s,x_deg,y_deg\n0,0,0\n1,5,0\n")
    load_persona("steady").save(tmp_path / "people/Zoë.json")

    def write(content):
        path = tmp_path / "job.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def mistakes(path):
    with pytest.raises(GazesmithError) as caught:
        read_job(path)
    return str(caught.value)


def test_defaults_overrides_and_sweeps_with_paths_from_the_file(write, tmp_path):
    job = read_job(write(JOB))
    *takes, b = job.tasks

    assert job.output == tmp_path / "job-output"
    assert [task.name for task in takes] == [
        f"a_v2_{profile}_seed{seed}" for profile in ("brisk", "Zoë") for seed in (3, 4)
    ]
    last = takes[-1].shot
    assert last.files() == [tmp_path / "scènes/a.v2.blend", tmp_path / "people/Zoë.json"]
    assert (last.direction.seed, last.direction.eyes) == (4, 7)
    assert (last.direction.choices["style"], last.view.camera) == ("tired", None)
    assert (b.shot.direction.choices["style"], b.shot.direction.eyes) == ("talking", None)
    assert (b.outputs, b.shot.view.camera) == (("mp4",), "Wide")
    assert b.shot.recording.path == tmp_path / "takes/look.csv"


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + JOB.replace("\n", "\r\n").encode(),
        JOB.encode("utf-16"),
        JOB.encode("cp1252"),
        JOB.replace("\n", "\r").encode(),
    ],
    ids=["windows", "utf-16", "cp1252", "cr"],
)
def test_any_editors_file_is_the_same_job(write, saved):
    assert read_job(write(saved)) == read_job(write(JOB))


def test_every_mistake_is_told_at_once_and_an_inherited_one_once(write):
    told = mistakes(
        write("""
        version = 1
        outptu = "x"
        retries = 2
        [defaults]
        scene = "scènes/a.v2.blend"
        style = "listenning"
        [[shot]]
        name = "one"
        camra = "Wide"
        curve = "takes/look.csv"
        seed = [1, -1]
        [[shot]]
        name = "One"
        scene = "scènes/a.v3.blend"
        outputs = ["gltf"]
        engine = "cycles"
        frames = [9, 2]
        [[shot]]
        name = "../up"
        profile = "takes/look.csv"
        gaze = "takes/look.csv"
        fov_deg = [400, 20]
        """)
    )
    expected = [
        "top: outptu is not a key here. Did you mean output?",
        "top: retries is not a key here. Move it under [defaults].",
        "shot 1 (one) and 2 more: There is no style listenning. Did you mean listening?",
        "camra is not a key. Did you mean camera?",
        "curve is not a key. Did you mean gaze?",
        "seed is [1, -1]. Give a whole number",
        "a.v3.blend. Did you mean a.v2.blend?",
        "outputs is ['gltf']. Give one of blend, glb",
        'engine does nothing without "frames" or "mp4"',
        "frames is [9, 2]",
        "shot 2 (One): Two tasks are called One",
        "'../up' cannot name a folder",
        "look.csv is damaged, or is not a profile",
        "shot 3 (../up): fov_deg must be",
    ]
    assert [words for words in expected if words not in told] == []
    assert f"has {len(expected)} mistakes" in told


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("version = 2\nnew = 1", "newer Gazesmith"),
        ("", "Put `version = 1`"),
        ("version = 1", "There is no shot"),
        ('version = 1\n[shot]\nscene = "a"', r"[[shot]]"),
        ('version = 1\n[[shot]]\nscene = "C:\\shots\\a.blend"', "Write / in paths"),
        ('version = 1\n[[shot]]\nscene = "takes\\new.blend"', "Write / in paths"),
        ("version = 1\n[[shot]]\nseed = 1", "It has no scene"),
        (JOB.replace("[3, 4]", str(list(range(5001)))), "over 10,000 tasks"),
        (JOB.replace('"b"', '"logs"'), "cannot name a folder"),
        (JOB + " " * (4 << 20), "too large"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_is_no_job_gets_its_cause(write, content, message):
    assert message in mistakes(write(content))


ATOMS = st.sampled_from([
    "0", "-1", "1.5", "nan", "inf", "1" + "0" * 400, "true", "false", "2026-01-01", "{a = 1}",
    '""', '"."', '"~nobody"', '"\\u0000"', f'"{"é" * 300}"', '"takes"', '"brisk"', '"glb"',
])  # fmt: skip
VALUES = st.recursive(
    ATOMS, lambda inner: st.lists(inner, max_size=2).map(lambda each: f"[{', '.join(each)}]")
)


@pytest.mark.slow
@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(st.dictionaries(st.sampled_from(sorted(KEYS)), VALUES, max_size=3))
def test_any_value_of_any_key_is_read_or_named(write, values):
    lines = "\n".join(f"{key} = {value}" for key, value in values.items())
    try:
        job = read_job(write(f"{JOB[: JOB.index('[[')]}[[shot]]\n{lines}"))
    except GazesmithError as error:
        assert "shot 1" in str(error)
    else:
        assert job.tasks


def test_the_eyes_dials_reach_a_shot_that_has_generated_eyes(write):
    *takes, b = read_job(write(JOB.replace("[defaults]", "[defaults]\nage = 70"))).tasks
    assert (takes[0].shot.direction.age, b.shot.direction.age) == (70, None)


def test_only_picks_by_shot_or_by_task(write):
    job = read_job(write(JOB))
    assert len(select(job, ["a_v2"]).tasks) == 4
    assert [task.name for task in select(job, ["b", "*Zoë*4"]).tasks] == ["a_v2_Zoë_seed4", "b"]
    with pytest.raises(GazesmithError, match="Did you mean a_v2"):
        select(job, ["a_v3"])


def test_the_example_is_a_job_and_the_guide_has_every_key(tmp_path):
    folder = tmp_path / "examples" / "batch"
    folder.mkdir(parents=True)
    for name in ("job.toml", "glance.csv"):
        (folder / name).write_bytes((ROOT / "examples" / "batch" / name).read_bytes())
    (tmp_path / "gazesmith-demo").mkdir()
    (tmp_path / "gazesmith-demo" / "fox.blend").touch()
    assert len(read_job(folder / "job.toml").tasks) == 6

    guide = (ROOT / "docs/reference/formats.md").read_text("utf-8")
    assert [key for key in KEYS if f"`{key}`" not in guide] == []


def test_clips_are_for_the_shots_that_export(write):
    job = 'version = 1\n[defaults]\nscene = "scènes/a.v2.blend"\nclips = true\nloop = true\n'
    job += '[[shot]]\nname = "game"\noutputs = ["fbx"]\n[[shot]]\nname = "film"\n'
    directions = [task.shot.direction for task in read_job(write(job)).tasks]
    assert [(each.clips, each.loop) for each in directions] == [(True, True), (False, False)]
    with pytest.raises(GazesmithError, match="both clips and frames"):
        read_job(write(job + 'outputs = "glb"\nframes = [1, 9]\n'))
