"""What each part needs installed. `.importlinter` says which of our own parts it may import."""

import re
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import grimp
import pytest

ROOT = Path(__file__).parents[2]
OURS = ("gazesmith", "gazesmith_assets", "gazesmith_blender", "gazesmith_eye")
IN_BLENDER = {
    "addon_utils",
    "blf",
    "bmesh",
    "bpy",
    "bpy_extras",
    "gpu",
    "gpu_extras",
    "io_scene_fbx",
    "mathutils",
}
IN_THE_ZIP = {"ifaddr", "zeroconf"}
# Libraries whose versions are another's to choose.
COMES_WITH = {
    "distributed": "dask",
    "ifaddr": "zeroconf",
    "pydantic-core": "pydantic",
    "starlette": "fastapi",
    "typing-extensions": "fastapi",
}


@pytest.fixture(scope="module")
def graph():
    return grimp.build_graph(*OURS, include_external_packages=True, cache_dir=None)


def libraries_of(graph, package):
    """Those outside the standard library, with the ones that it needs through our own modules."""
    upstream = graph.find_upstream_modules(package, as_package=True)
    return {name.partition(".")[0] for name in upstream} - {*OURS, *sys.stdlib_module_names}


def plain(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


@pytest.mark.parametrize("package", ["gazesmith_blender", "gazesmith.shots.scenes"])
def test_what_runs_in_blender_needs_only_what_it_has_and_the_zip_brings(graph, package):
    assert libraries_of(graph, package) - IN_BLENDER <= {"numpy", *IN_THE_ZIP}


def test_every_library_that_is_imported_is_declared(graph):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = {**project["optional-dependencies"], "dev": [], "benchmarks": []}
    declared = {
        plain(each) for group in (project["dependencies"], *extras.values()) for each in group
    }
    declared |= {name for name, parent in COMES_WITH.items() if parent in declared}
    providers = metadata.packages_distributions()
    imported = set().union(*(libraries_of(graph, package) for package in OURS)) - IN_BLENDER
    assert {
        name for name in imported if not declared & set(map(plain, providers.get(name, [name])))
    } == set()


def test_the_command_line_starts_without_the_heavy_libraries():
    script = "import sys, gazesmith.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"bpy", "cv2", "distributed", "fastapi", "numba", "torch"} & set(loaded) == set()
