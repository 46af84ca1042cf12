"""Signals, a hostile disk, the cache and the sandbox."""

import json
import random
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from tests.support.project import BIN
from tests.support.shell import CHECK, Sleeper, eventually, fixed, wanted
from tests.support.tools import program


def launch(project, criteria):
    argv = [BIN / "autocode", "verify", "--json", *project.flags(criteria)]
    return subprocess.Popen(
        argv, cwd=project.root, env=project.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


def gates(project):
    return [json.loads(path.read_text())["gate"]["pass"] for path in project.root.glob(".autocode/state/verdict-*")]


def sides_run(done):
    """Leaving out the repeats that confirm a flip, of which one on each side is always made afresh."""
    runs = json.loads((done.record / "verification.json").read_text())["dossier"]["runs"]
    assert {run["side"] for run in runs if run["attempt"] and not run["cached"]} == {"candidate", "flip"}
    return [run["side"] for run in runs if not run["cached"] and not run["attempt"]]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_leaves_no_child_no_pass_and_no_scratch(isolated, number):
    sleeper = Sleeper()
    with launch(fixed(isolated), wanted(f"{sleeper.command} && {CHECK}")) as child:
        assert eventually(sleeper.is_alive)
        child.send_signal(number)
    assert child.returncode != 0 and eventually(lambda: not sleeper.is_alive()) and gates(isolated) == [False]
    isolated.verify(wanted()).expect("PASS")
    assert not list(isolated.scratch.glob("tmp/ac-*/*"))


def test_killed_at_random_moments_every_file_is_whole_or_absent(project):
    started = time.monotonic()
    fixed(project).verify(wanted()).expect("PASS")
    span, chance = time.monotonic() - started, random.Random(7)
    for _ in range(8):
        with launch(project, wanted()) as child:
            time.sleep(span * chance.uniform(0.5, 1.0))
            child.kill()
        for verdict in (json.loads(path.read_text()) for path in project.root.glob(".autocode/state/verdict-*")):
            assert not verdict["gate"]["pass"] or (Path(verdict["record"]) / "verification.json").is_file()
    for record in project.root.glob(".autocode/verification/[!.]*"):
        project.autocode("verify", "--json", "--record", record).expect("PASS")


def test_a_disk_that_takes_no_more_gives_one_message_and_no_pass(project):
    criteria = wanted(f"head -c 200000 /dev/zero; {CHECK}")
    fixed(project).verify(criteria).expect("PASS")
    done = project.run(
        "bash", "-c", 'ulimit -f 100; exec "$@"', "-", BIN / "autocode", "verify", *project.flags(criteria)
    )
    assert done.code == 2 and "Traceback" not in done.err and "too large" in done.out + done.err
    assert True not in gates(project)


def test_an_unusable_state_directory_is_refused(project):
    fixed(project).verify(wanted(), "--state-dir", "triple.sh/state").expect_refusal("--state-dir")


def test_without_a_key_the_verdict_is_unsealed(project):
    done = fixed(project).verify(wanted(), env={"XDG_STATE_HOME": "/dev/null/x"}).expect("PASS")
    assert "unsealed" in done.json["notes"]
    project.autocode("verify", "--json", "--record", done.record).expect("UNVERIFIED", "unsealed")


def test_a_check_that_locks_its_folders(isolated):
    lock = f"test ! -e a && mkdir -p a/b && chmod 0 a/b a && {CHECK}"
    fixed(isolated).verify(wanted(lock, f"true; {lock}"), "--jobs", 1).expect("PASS")
    assert not list(isolated.scratch.glob("tmp/ac-*/*"))


def test_the_cache_spares_the_base_only_while_nothing_that_matters_has_changed(project):
    assert sides_run(fixed(project).verify(wanted())) == ["candidate", "flip"]
    assert sides_run(project.write({"notes": "x"}).verify(wanted())) == ["candidate"]
    assert sides_run(project.verify(wanted(), env={"MODE": "fast"})) == ["candidate", "flip"]
    for entry in project.scratch.glob("home/.local/state/autocode/cache-v2/*"):
        entry.write_bytes(entry.read_bytes().replace(b'"code":1', b'"code":0'))
    assert sides_run(project.verify(wanted()).expect("PASS")) == ["candidate", "flip"]


def test_the_sandbox_hides_the_key_and_the_network(project):
    program("bwrap")
    fixed(project).verify(wanted())
    with socket.create_server(("127.0.0.1", 0)) as server:
        reach = f"(exec 3<>/dev/tcp/127.0.0.1/{server.getsockname()[1]})"
        project.verify(wanted(f"{reach} && {CHECK}"), "--sandbox", "on").expect("PASS")
        check = f"! {reach} && ! cat ~/.local/state/autocode/key-v1 && {CHECK}"
        assert (
            project.verify(wanted(check), "--no-network")
            .expect("PASS")
            .evidence["run"]["isolation"]
            .startswith("bubblewrap")
        )


def test_the_old_pass_is_withdrawn_before_the_snapshot_and_outlives_a_refusal(project):
    fixed(project).verify(wanted()).expect("PASS")
    project.verify(wanted(), "--carry", "absent").expect_refusal("--carry")
    assert gates(project) == [True]
    sleeper = Sleeper()
    project.sh(f"git config filter.slow.clean '{sleeper.command}' && echo '*.dat filter=slow' > .git/info/attributes")
    with launch(project.write({"big.dat": "data"}), wanted()) as child:
        assert eventually(sleeper.is_alive)
        child.terminate()
    assert gates(project) == [False]


def test_the_verdict_file_of_a_run_under_way_holds_no_secret(project):
    sleeper = Sleeper()
    project.env["SHOP_TOKEN"] = "s3cret-value"
    asked = wanted(f"{sleeper.command} && {CHECK}", intended_outcome="Accept s3cret-value")
    with launch(fixed(project), asked) as child:
        assert eventually(sleeper.is_alive)
        (file,) = project.root.rglob("verdict-*.json")
        goal = json.loads(file.read_text())["goal"]
        child.terminate()
    assert goal == "Accept [SHOP_TOKEN]"
