"""A real Dask scheduler and real workers, on loopback only."""

import json
import socket
import subprocess

import pytest

from tests.batch.harness import WRONG, corrected_release, hangs_once, is_running, wait_until
from tests.support.project import BIN

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Cluster:
    def __init__(self, project):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.address = f"tcp://127.0.0.1:{self.port}"
        self.env = project.env | {"HOME": str(project.scratch / "worker-home"), "PYTHONHASHSEED": "6640"}
        self.children = []

    def start(self, *arguments):
        self.children.append(subprocess.Popen([BIN / "dask", *arguments, *LOOPBACK], env=self.env))
        return self.children[-1]

    def start_worker(self):
        return self.start("worker", self.address, "--nthreads", "1", "--no-nanny")


@pytest.fixture
def cluster(project):
    cluster = Cluster(project)
    cluster.start("scheduler", "--port", str(cluster.port))
    yield cluster
    for child in cluster.children:
        child.kill()
        child.wait()


def test_workers_get_the_clients_inputs_and_the_client_seals(batch, cluster):
    project = batch.project
    cluster.start_worker()
    (project.scratch / "held").mkdir()
    (project.scratch / "held/extra.txt").write_text("held\n")
    usual = 'test "$SHOP_MODE/$PYTHONHASHSEED" = strict/ && test -f extra.txt || exit 1'
    lines = [
        batch.line("right", before=usual, holdout=str(project.scratch / "held")),
        batch.line("wrong", WRONG, workspace=f"file://{project.root}"),
    ]
    done = batch.run(batch.file(*lines), "--scheduler", cluster.address, env={"SHOP_MODE": "strict"})
    assert batch.rewards() == {"right": ("PASS", 1), "wrong": ("FAIL", 0)}, done
    record = batch.out / batch.rows()["right"]["record"]
    project.autocode("verify", "--json", "--record", record).expect("PASS")
    assert project.autocode("verify", "--record", record, env={"HOME": cluster.env["HOME"]}).code == 2
    assert json.loads((record / "verification.json").read_text())["dossier"]["source"]["origin"] == lines[0]["patch"]


def test_neither_a_killed_client_nor_a_killed_worker_leaves_a_process_or_loses_a_candidate(batch, cluster):
    marker, project, worker = batch.project.scratch / "pid", batch.project, cluster.start_worker()
    path = batch.file(batch.line("only", before=hangs_once(marker)))
    argv = [BIN / "autocode", "batch", path, "--out", batch.out, "--scheduler", cluster.address]
    for victim in ("client", "worker"):
        marker.unlink(missing_ok=True)
        with subprocess.Popen(argv, cwd=project.root, env=project.env) as client:
            wait_until(marker.exists)
            (client if victim == "client" else worker).kill()
            wait_until(lambda: not is_running(marker.read_text().strip()))
            if victim == "worker":
                cluster.start_worker()
    assert (client.returncode, batch.rewards()) == (0, {"only": ("PASS", 1)})


def test_a_worker_with_other_code_verifies_nothing(batch, cluster):
    cluster.env["PYTHONPATH"] = corrected_release(batch.project.scratch)
    cluster.start_worker()
    batch.run(batch.file(batch.line("only")), "--scheduler", cluster.address)
    assert batch.rewards() == {"only": ("UNVERIFIED", None)}
    assert "Install the same on both" in batch.rows()["only"]["reasons"][0]


def test_a_scheduler_that_dies_gives_a_message(batch, cluster):
    marker, project = batch.project.scratch / "pid", batch.project
    cluster.start_worker()
    path = batch.file(batch.line("first", before=hangs_once(marker)), *map(batch.line, "abcdefghijkl"))
    argv = [BIN / "autocode", "batch", path, "--out", batch.out, "--scheduler", cluster.address]
    with subprocess.Popen(argv, cwd=project.root, env=project.env, stderr=subprocess.PIPE, text=True) as client:
        wait_until(marker.exists)
        cluster.children[0].kill()
        _, said = client.communicate(timeout=120)
    assert client.returncode == 2
    assert said == "autocode: The Dask scheduler has gone. The finished rows are kept: run the batch again to go on.\n"
