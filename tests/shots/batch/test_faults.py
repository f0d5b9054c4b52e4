"""A batch that is killed, starved or doubled. Nothing is lost, and nothing hangs."""

import os
import shutil
import subprocess
import sys

import psutil
import pytest

from gazesmith_blender.core.files import claim_folder
from support.batches import FILM, TAKES, meanwhile, running, times_of, wait_until_gone

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs signals and mounts")


def test_a_killed_coordinator_leaves_no_orphan_and_is_resumed(
    unfilmed, finished, tmp_path, quickly, gazesmith
):
    (scratch := tmp_path / "scratch").mkdir()
    # With no shared server, the worker starts a backend of its own.
    alone = {"TMPDIR": str(scratch), "GAZESMITH_CONNECTION": ""}
    unfilmed.hold()
    process = unfilmed.start("--device", "cpu", env=os.environ | alone)
    with unfilmed.held():
        descendants = process.children(recursive=True)
        loaded = " ".join(region.path for region in process.memory_maps())
        process.kill()
        wait_until_gone(descendants)

    assert ("numpy" in loaded, "libtorch" in loaded, "/bpy/" in loaded) == (True, False, False)
    assert len(descendants) == 3  # a worker, its backend and its Blender
    assert list(scratch.iterdir()) == []
    assert not (unfilmed.output / "film à voir").exists()
    assert (unfilmed.summary()["finished"], unfilmed.summary()["counts"]["waiting"]) == (None, 1)
    kept, short = unfilmed.unfinished_frames()
    kept_at = kept.stat().st_mtime_ns
    short.write_bytes(short.read_bytes()[:-20])  # as after a power cut

    assert "1 made, 2 up to date" in gazesmith("batch", unfilmed.job)[1]
    assert unfilmed.film() == finished.film()
    assert (unfilmed.output / "film à voir/frames" / kept.name).stat().st_mtime_ns == kept_at


def test_blender_then_its_worker_are_killed(unfilmed, finished, quickly, gazesmith):
    log, this = unfilmed.output / "logs" / "film à voir.log", psutil.Process()

    def kill_both():
        with unfilmed.held():
            running(this, "entry.py")[0].kill()
            unfilmed.hold()
        with unfilmed.held():
            (worker,), blenders = running(this, "farm.local"), running(this, "entry.py")
            worker.kill()
            wait_until_gone(blenders)

    unfilmed.hold()
    with meanwhile(kill_both):
        status, _, err = gazesmith("batch", unfilmed.job, "--workers", 1)
    assert (status, err) == (0, "")
    assert "Failed: Blender crashed (Killed)" in log.read_text("utf-8")
    assert log.read_text("utf-8").count("Attempt") == 3
    assert unfilmed.film() == finished.film()


def test_a_second_run_is_refused(unfilmed, gazesmith):
    with claim_folder(unfilmed.output):
        before = times_of(unfilmed.output / "prise_seed1")
        status, _, err = gazesmith("batch", unfilmed.job, "--force")
    assert (status, "Another run is writing" in err) == (1, True)
    assert times_of(unfilmed.output / "prise_seed1") == before


def test_a_shot_that_overruns_is_tried_again_and_keeps_its_earlier_output(
    moved, quickly, gazesmith
):
    moved.write(FILM + "time_limit_s = 0.1\nretries = 1")
    before = times_of(moved.output / "film à voir")
    status, _, err = gazesmith("batch", moved.job, "--force")

    assert (status, "passed its time limit of 0.1 s" in err) == (3, True)
    assert moved.entries()["film à voir"]["attempts"] == 2
    assert times_of(moved.output / "film à voir") == before


def test_a_scene_that_is_saved_mid_render_is_not_taken_for_the_old_one(
    unfilmed, quickly, gazesmith
):
    def save_again():
        with unfilmed.held(), unfilmed.scene.open("ab") as scene:
            scene.write(b"more")

    unfilmed.hold()
    with meanwhile(save_again):
        status, _, err = gazesmith("batch", unfilmed.write(FILM))
    assert (status, "has changed since the batch began" in err) == (3, True)
    assert list(unfilmed.output.glob("film*")) == []


ON_A_SMALL_DISK = """
set -u
python=$1 job=$2 out=$3
batch() { "$python" -m gazesmith batch "$job" --only "$1"; echo "status $?"; }
cp -a "$out" earlier
mount -t tmpfs -o size=16m none "$out" && cp -a earlier/. "$out" || exit 77
mount -o remount,ro "$out"
batch 'film*'
mount -o remount,rw "$out"
head -c 40000 /dev/zero > "$out/last"
cat /dev/zero > "$out/filler" 2> /dev/null
rm "$out/last"
batch 'film*'
rm "$out/filler"
batch 'film*'
cp -a "$out" later
"""


def test_a_read_only_and_then_a_full_disk_lose_nothing(unfilmed, finished):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("needs a mount namespace of its own")
    unfilmed.write(TAKES, FILM + "retries = 0")
    arguments = (sys.executable, unfilmed.job, unfilmed.output)
    ran = subprocess.run(
        ["unshare", "-rm", "sh", "-c", ON_A_SMALL_DISK, "sh", *arguments],
        cwd=unfilmed.folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    if ran.returncode == 77:
        pytest.skip("needs to mount a tmpfs")

    read_only, full, cleared, last = ran.stdout.split("status ")
    assert ("read-only" in read_only.lower(), full[0]) == (True, "1")
    assert ("film à voir: failed" in full, "No space left" in full) == (True, True), full
    assert ("1 made" in cleared, last) == (True, "0\n")
    assert "Traceback" not in ran.stdout
    unfilmed.output = unfilmed.folder / "later"
    assert unfilmed.film() == finished.film()
