"""A job file that was written for a release still means the same tasks, in the same folders."""

from dataclasses import asdict
from pathlib import Path

from gazesmith.shots.batch.job import read_job

STORED = Path(__file__).resolve().parent / "stored" / "0.2.0"


def test_every_key_of_a_job_keeps_its_meaning():
    job = read_job(STORED / "job.toml")
    assert job.output == STORED / "alive"
    assert [task.name for task in job.tasks] == [
        *(f"audition_{who}_seed{seed}" for who in ("brisk", "full-rate") for seed in (1, 2)),
        "shot",
    ]
    take, film = job.tasks[3:]
    assert (take.outputs, take.time_limit_s, take.retries) == (("blend", "glb", "fbx"), 90, 2)
    assert [path.name for path in take.shot.files()] == [
        "shot.blend",
        "full-rate.json",
        "style.toml",
    ]
    wanted = {"characters": ("Ada",), "seed": 2, "eyes": 3}
    wanted |= dict.fromkeys(("procedural_iris", "subframes", "bake"), True)
    assert wanted.items() <= asdict(take.shot.direction).items()

    assert film.outputs == ("frames", "mp4")
    wanted = {"eyes": None, "signal": "tracker", "frames": (1, 24)}
    assert wanted.items() <= asdict(film.shot.direction).items()
    wanted = {"camera": "CloseUp", "engine": "cycles", "size": (64, 48), "samples": 4}
    assert wanted.items() <= asdict(film.shot.view).items()
    assert film.shot.recording.read(lambda *progress: None).time_s[-1] == 1.0
    assert not film.shot.recording.head
