"""Both commands on a real Dask scheduler with two workers, over TLS as the guide sets it up."""

import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

from gazesmith.core.errors import GazesmithError
from gazesmith.farm import Farm, run_tasks
from support.batches import meanwhile, running, wait_until_gone
from support.cluster import dask_cluster, wait_for

pytest.importorskip("distributed", reason="needs the cluster extra")

MAKE_CERTIFICATES = Path(__file__).resolve().parents[3] / "examples/batch/make-certificates.sh"


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    folder = tmp_path_factory.mktemp("certificates")
    for arguments in (("ours", "farm", "desk"), ("theirs", "desk")):
        subprocess.run([MAKE_CERTIFICATES, *arguments], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def started(tmp_path_factory, certificates, server):
    with dask_cluster(tmp_path_factory.mktemp("dask"), 0, certificates / "ours/farm") as cluster:
        yield cluster


@pytest.fixture
def cluster(started):
    while len(alive(started)) < 2:
        started.add_worker()
    return started


@pytest.fixture
def options(started, certificates):
    return "--scheduler", started.address, "--tls", certificates / "ours/desk"


def alive(cluster):
    return [worker for worker in cluster.workers if worker.poll() is None]


def tasks_held(cluster, tls, worker):
    from gazesmith.farm.cluster import connect  # needs the cluster extra

    ports = tuple(f":{each.laddr.port}" for each in psutil.Process(worker.pid).net_connections())
    with connect(cluster.address, tls) as client:
        return sum(len(keys) for at, keys in client.processing().items() if at.endswith(ports))


def test_a_batch_outlives_the_worker_that_was_rendering(
    cluster, options, unfilmed, finished, gazesmith
):
    def kill_the_busy_one():
        with unfilmed.held():
            (worker,) = (each for each in alive(cluster) if running(each, "entry.py"))
            blenders = running(worker, "entry.py")
            worker.kill()
            wait_until_gone(blenders)

    unfilmed.hold()
    with meanwhile(kill_the_busy_one):
        status, out, err = gazesmith("batch", unfilmed.job, *options)

    assert (status, err, "1 made" in out, len(alive(cluster))) == (0, "", True, 1)
    assert (unfilmed.output / "logs/film à voir.log").read_text("utf-8").count("Attempt") == 2
    assert unfilmed.film() == finished.film()


def test_a_dataset_outlives_a_worker(cluster, options, gazesmith):
    Path("tiny.toml").write_text("version = 1\n[camera]\nsize_px = [64, 48]\nfocal_px = 68\n")
    command = ("dataset", "-n", 80, "--config", "tiny.toml", "-o")
    victim = alive(cluster)[0]
    psutil.Process(victim.pid).suspend()  # so that it still has its task when it dies
    held = []

    def kill_one():
        wait_for(lambda: list(Path("farm").glob("images/**/*.png")))
        held.append(tasks_held(cluster, options[-1], victim))
        victim.kill()

    with meanwhile(kill_one):
        assert gazesmith(*command, "farm", *options)[0] == 0
    assert gazesmith(*command, "desk", "--workers", 1)[0] == 0

    farm, desk = (
        {
            path.relative_to(folder): path.read_bytes()
            for path in Path(folder).rglob("*.*")
            if path.is_file()
        }
        for folder in ("farm", "desk")
    )
    assert (held[0] > 0, len(alive(cluster)), len(farm) > 160) == (True, 1, True)
    assert farm == desk


def test_every_listener_is_on_loopback(started):
    processes = (psutil.Process(each.pid) for each in (started.scheduler, *alive(started)))
    sockets = [socket for process in processes for socket in process.net_connections()]
    assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}


def test_another_authority_and_plain_tcp_are_refused(started, certificates, monkeypatch):
    monkeypatch.setattr("gazesmith.farm.cluster.CONNECT_S", 0.5)
    stranger = certificates / "theirs/desk"
    shutil.copy(certificates / "ours/ca.pem", stranger)  # which is no secret
    plain = started.address.replace("tls", "tcp")
    for farm, message in [
        (Farm(scheduler=started.address, tls=stranger), "Cannot reach"),
        (Farm(scheduler=plain), "Cannot reach"),
        (Farm(scheduler=plain, tls=stranger), "the address is tls://"),
        (Farm(scheduler=started.address), "needs certificates"),
        (Farm(scheduler=started.address, tls=certificates), "There is no .*ca.pem"),
        (Farm(scheduler="127.0.0.1"), "not a scheduler's address"),
    ]:
        with pytest.raises(GazesmithError, match=message):
            list(run_tasks(abs, [1], farm))


def test_a_scheduler_that_dies_is_an_error_and_no_hang(started, certificates, monkeypatch):
    monkeypatch.setattr("gazesmith.farm.cluster.CONNECT_S", 3.0)  # for which Dask tries again
    if not alive(started):
        started.add_worker()
    farm = Farm(scheduler=started.address, tls=certificates / "ours/desk")
    results = run_tasks(abs, range(1000), farm)
    next(results)
    started.scheduler.kill()
    with pytest.raises(GazesmithError, match="has gone"):
        list(results)
