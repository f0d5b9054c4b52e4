import os
import shutil
import subprocess

import pytest

from gazesmith.farm import Finished
from gazesmith.farm.calls import Answer
from gazesmith.shots.batch import plan
from gazesmith.shots.batch.recipe import find_weights
from support.batches import FILM, HOLDING, TAKES, Project, build_scene

BROKEN = """
[[shot]]
scene = "scènes/cassé.blend"
retries = 0
"""


@pytest.fixture(scope="session")
def finished(tmp_path_factory, server):
    """A project whose batch was left alone. One of its scenes is damaged."""
    project = Project(tmp_path_factory.mktemp("batch") / "mon projet")
    build_scene(project.scene)
    project.scene.with_name("cassé.blend").write_bytes(project.scene.read_bytes()[:200])
    project.write(BROKEN, TAKES, FILM)
    process = project.start("--workers", "1")
    out, err = process.communicate()
    project.ran = subprocess.CompletedProcess((), process.returncode, out, err)
    return project


@pytest.fixture(scope="module", autouse=True)
def blender_can_be_held():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(HOLDING), prepend=os.pathsep)
        yield


@pytest.fixture
def moved(finished, tmp_path):
    """A copy of it, outputs and all, with new times on its files and the bad shot taken out."""
    shutil.copytree(finished.folder, tmp_path / "ailleurs", copy_function=shutil.copy)
    project = Project(tmp_path / "ailleurs")
    project.write(TAKES, FILM)
    return project


@pytest.fixture
def quickly(moved, monkeypatch):
    """Plans in this process, taking Blender's version from the first run to save starting it."""
    tools = moved.summary()["tools"]
    monkeypatch.setattr(plan, "ask_tools", lambda conditions: tools | find_weights())
    monkeypatch.setattr(
        plan, "run_tasks", lambda call, tasks, _: (Finished(t, Answer(call(t))) for t in tasks)
    )
    return tools


@pytest.fixture
def unfilmed(moved):
    """A copy that has only the film to make."""
    shutil.rmtree(moved.output / "film à voir")
    shutil.rmtree(moved.output / "logs")
    return moved
