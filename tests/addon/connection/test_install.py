"""Setting a backend up, with a real venv and a real pip that can reach no index."""

import json
import os
import socket
import subprocess
import sys
import tomllib
import venv
import zipfile
from pathlib import Path

import pip
import pytest
from packaging.requirements import Requirement

from gazesmith_blender.connection import install
from gazesmith_blender.core.errors import AddonError
from gazesmith_blender.core.system import Card, System, python_in
from gazesmith_blender.protocol import wire

LINUX, WINDOWS = System("Linux", version=(2, 28)), System("Windows")
MAC, LINUX_ON_ARM = System("macOS", "arm64", (14, 0)), System("Linux", "arm64", (2, 39))
GTX_780, GTX_1080 = Card(3.5, 525), Card(6.1, 580)


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A folder that already holds a backend."""
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    home = tmp_path / "a home; with spaces"
    python = python_in(home / "env-old")
    python.parent.mkdir(parents=True)
    python.touch()
    (home / "backend.json").write_bytes(wire.encode(install.Installation("env-old", "0")))
    return home


def assert_untouched(home):
    assert install.installed(home).folder == "env-old"
    assert sorted(path.name for path in home.iterdir()) == ["backend.json", "env-old"]


@pytest.mark.slow
def test_a_failed_set_up_names_the_step_and_keeps_the_old_backend(home, tmp_path):
    fractions = []
    with pytest.raises(AddonError, match=r"Installing PyTorch failed: .* does not offer torch"):
        install.install(home, tmp_path / "x.whl", "PIP", lambda done, _: fractions.append(done))
    assert fractions == sorted(fractions)
    assert 0 < fractions[-1] < 1
    assert_untouched(home)


@pytest.mark.slow
def test_a_cancelled_set_up_keeps_the_old_backend(home, tmp_path):
    def cancel_once_begun(fraction, label):
        if len(list(home.glob("env-*"))) > 1:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        install.install(home, tmp_path / "x.whl", "PIP", cancel_once_begun)
    assert_untouched(home)


@pytest.mark.slow
def test_a_killed_set_ups_environment_goes_at_once_and_a_running_ones_stays(home, tmp_path):
    def start_another(fraction, label):
        assert not (home / "env-killed").exists()
        before = set(home.iterdir())
        with pytest.raises(AddonError, match="Another Blender"):
            install.install(home, tmp_path / "x.whl", "PIP", start_another)
        assert before <= set(home.iterdir())
        raise InterruptedError

    (home / "env-killed" / "lib").mkdir(parents=True)
    with pytest.raises(InterruptedError):
        install.install(home, tmp_path / "x.whl", "PIP", start_another)
    assert_untouched(home)


def save_wheel(folder, name, *metadata):
    path, info = folder / f"{name}-1-py3-none-any.whl", f"{name}-1.dist-info"
    with zipfile.ZipFile(path, "w") as wheel:
        head = "Metadata-Version: 2.1", f"Name: {name}", "Version: 1"
        wheel.writestr(f"{info}/METADATA", "\n".join([*head, *metadata]))
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr(f"{info}/RECORD", "")
    return path


@pytest.mark.slow
def test_face_tracking_is_added_to_the_backend_and_an_update_keeps_it(home, tmp_path, monkeypatch):
    needs = "Provides-Extra: face", 'Requires-Dist: landmarks; extra == "face"'
    wheel = save_wheel(tmp_path, "backend", *needs)
    with pytest.raises(AddonError, match="update it"):
        install.add_faces(home, wheel, lambda *_: None)
    record = install.Installation("env-old", install.fingerprint(wheel))
    (home / "backend.json").write_bytes(wire.encode(record))
    venv.create(home / "env-old", clear=True, symlinks=True)
    (packages,) = (home / "env-old").glob("lib/*/site-packages")
    (packages / "pip").symlink_to(Path(pip.__file__).parent)

    save_wheel(tmp_path, "landmarks")
    monkeypatch.setenv("PIP_FIND_LINKS", tmp_path.as_uri())
    install.add_faces(home, wheel, lambda *_: None)
    assert (packages / "landmarks-1.dist-info").is_dir()
    assert install.installed(home).tracks_faces
    assert install.plan(home, wheel, None, faces=True)[-1].command[-1] == f"{wheel}[face]"


def test_a_broken_or_foreign_record_is_no_backend_and_a_newer_one_is_refused(home):
    record = home / "backend.json"
    for text in (
        "{",
        json.dumps({"format": 1, "folder": "env-old/../env-old", "wheel_sha256": ""}),
    ):
        record.write_text(text)
        assert install.installed(home) is None
    record.write_text('{"format": 2}')
    with pytest.raises(AddonError, match="Update the add-on"):
        install.installed(home)


def test_a_record_from_0_2_opens(home):
    (home / "backend.json").write_text('{"folder":"env-old","wheel_sha256":"0","format":1}')
    assert install.installed(home) == install.Installation("env-old", "0")


@pytest.mark.parametrize(
    ("computer", "named"),
    [
        (System("macOS", "x86_64", (15, 1)), "macOS 15.1 on x86_64"),
        (System("macOS", "arm64", (13, 7)), "macOS 13.7 on arm64"),
        (System("Windows", "arm64"), "Windows on arm64"),
        (System("Linux", version=(2, 17)), "Linux with glibc 2.17 on x86_64"),
        (System("Linux"), "Linux without glibc"),
        (System("FreeBSD"), "FreeBSD"),
    ],
)
def test_a_system_without_wheels_is_told_which_have_them_before_any_step(home, computer, named):
    with pytest.raises(AddonError, match=f"runs on {named}.*macOS 14 or later on Apple silicon"):
        install.install(home, Path("x.whl"), "CPU", lambda *_: pytest.fail("it began"), computer)
    assert_untouched(home)


@pytest.mark.parametrize(
    ("computer", "download", "cards", "index", "falls_short"),
    [
        (LINUX, "CPU", [Card(8.9, 580)], "cpu", False),
        (LINUX, "PIP", [GTX_1080], None, False),
        (LINUX, "CUDA", [Card(7.5, 580)], None, False),
        (LINUX, "CUDA", [GTX_1080], "cu126", False),
        (LINUX, "CUDA", [Card(8.9, 575)], "cu126", False),
        (LINUX, "CUDA", [GTX_780, Card(12.0, 590)], None, False),
        (LINUX, "CUDA", [Card(12.0, 575)], "cpu", True),
        (LINUX, "CUDA", [Card(8.6, 515)], "cpu", True),
        (LINUX, "CUDA", [GTX_780], "cpu", True),
        (LINUX, "CUDA", [], "cpu", True),
        (LINUX_ON_ARM, "CPU", [], "cpu", False),
        (LINUX_ON_ARM, "CUDA", [Card(9.0, 580)], None, False),
        (LINUX_ON_ARM, "CUDA", [Card(7.5, 580)], "cpu", True),
        (WINDOWS, "CPU", [GTX_1080], None, False),
        (WINDOWS, "CUDA", [Card(8.6, 581)], "cu130", False),
        (WINDOWS, "CUDA", [GTX_1080], "cu126", False),
        (WINDOWS, "CUDA", [], None, True),
        (MAC, "CPU", [], None, False),
        (MAC, "CUDA", [], None, True),
    ],
)
def test_torch_suits_the_system_and_the_card(computer, download, cards, index, falls_short):
    assert not install.unsupported(computer)
    url, note = install.choose_torch(download, cards, computer)
    assert (url and url.rpartition("/")[2], bool(note)) == (index, falls_short)


def test_only_torch_comes_from_its_own_index_and_all_is_constrained(tmp_path):
    wheel, environment = tmp_path / "gazesmith-1-py3-none-any.whl", tmp_path / "env"
    _, torch, rest = (step.command for step in install.plan(environment, wheel, "elsewhere"))
    assert {"--index-url=elsewhere", "--no-deps"} <= set(torch)
    assert not any("index" in part for part in rest if part.startswith("--"))
    assert f"--constraint={install.CONSTRAINTS}" in set(torch) & set(rest)
    assert torch[0] == rest[0] == str(python_in(environment))


@pytest.mark.parametrize("python", ["3.11", "3.13"])
def test_every_library_has_one_tested_version_on_each_blenders_python(python):
    lines = install.CONSTRAINTS.read_text().splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    pins = [
        pin for pin in pins if not pin.marker or pin.marker.evaluate({"python_version": python})
    ]
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    for needed in map(
        Requirement, project["dependencies"] + project["optional-dependencies"]["face"]
    ):
        (pin,) = (pin for pin in pins if pin.name == needed.name)
        assert str(pin.specifier).removeprefix("==") in needed.specifier


@pytest.mark.slow
def test_an_index_that_cannot_be_reached_is_not_taken_for_a_missing_version(home, monkeypatch):
    monkeypatch.delenv("PIP_NO_INDEX")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        index = f"--index-url=http://127.0.0.1:{deaf.getsockname()[1]}"
        pip = [sys.executable, "-m", "pip", "download", "--retries=1", "--proxy=", index, "torch"]
        done = subprocess.run(
            [*pip, "--disable-pip-version-check"], cwd=home, capture_output=True, text=True
        )
    assert "No matching distribution" in done.stderr
    assert "internet connection" in install.explain(done.stderr.splitlines(), done.returncode)


@pytest.mark.parametrize(
    ("printed", "cause"),
    [
        (
            "ERROR: due to an OSError: [Errno 28] No space",
            "disk is full",
        ),
        (
            "ERROR: due to an OSError: [WinError 5] Zugriff",
            "permissions",
        ),
        ("HINT: this system does not have Windows Long Path support enabled.", "too long"),
        ("was not created successfully because ensurepip is not", "python3-venv"),
        ("after connection broken by 'SSLError([SSL: CERTIFICATE_VERIFY_FAILED]", "PIP_CERT"),
        ("after connection broken by 'ProxyError('Cannot connect to proxy.'", "proxy"),
        ("The user requested (constraint) av==18.1.1", "does not offer av==18.1.1"),
        ("ERROR: Wheel 'av' is {invalid}.", "Wheel 'av' is {invalid}."),
    ],
)
def test_a_failure_is_explained_by_its_cause(printed, cause):
    explained = install.explain(["Collecting av", printed], 1)
    assert cause in explained
    assert "internet" not in explained
