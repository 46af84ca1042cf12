"""Collisions between our own runs, and what is kept between verifications."""

import os
from contextlib import ExitStack
from pathlib import Path

import anyio
import pytest

from autocode.checkout import spares
from autocode.checkout.clones import PathRewriter
from autocode.checkout.dependencies import DependencyDir
from autocode.checkout.git import locate
from autocode.checkout.scratch import numbered_space
from autocode.checkout.store import Store
from autocode.execution import daemons, env_files
from autocode.execution.installs import Installs, prune_installs
from autocode.execution.local import LocalExecutor
from autocode.execution.shell import restored_for_macos
from autocode.model.runs import Exited, Run, RunSpec, TestReport, TestResult
from autocode.process.concurrency import gather
from autocode.process.spawn import Limit
from autocode.record.cache import Cache, cache_folder

pytestmark = pytest.mark.anyio
PASSED = TestReport(tests={"t": TestResult("t", "passed")})


async def run_together(launch, number):
    executor = LocalExecutor(launch, number, has_tests=True)
    runs = await gather(lambda n=n: executor.run(RunSpec(str(n), "tree", "base"), Limit(9)) for n in range(number))
    return runs, executor.runs


async def test_a_run_that_dies_beside_another_before_any_test_is_made_again_alone():
    database = anyio.Lock()

    async def launch(spec, limit):
        if database.locked():
            return Run(spec, Exited(2), 0.0, TestReport(), "log")
        async with database:
            await anyio.wait_all_tasks_blocked()
            await anyio.sleep(0.05)
        return Run(spec, Exited(0), 0.0, PASSED, "log")

    runs, made = await run_together(launch, 3)
    assert all(run.succeeded and not run.spec.exclusive for run in runs) and len(made) == 5


async def test_commands_that_run_no_tests_are_not_all_repeated():
    async def launch(spec, limit):
        await anyio.sleep(0.01)
        return Run(spec, Exited(1), 0.0, TestReport(), "log")

    runs, made = await run_together(launch, 20)
    assert not any(run.succeeded for run in runs) and len(made) <= 23


def test_the_cache_drops_what_was_used_longest_ago(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    cache = Cache(b"key")
    for age, name in enumerate("abc"):
        cache.put(name, Run(RunSpec("x", "tree", "base"), Exited(0), 0.0, PASSED, "log"), bytes(9000))
        os.utime(cache_folder() / name, (age, age))
    assert cache.get("a")
    cache.trim(25_000)
    assert [name for name in "abc" if cache.get(name)] == ["a", "c"]


async def test_an_install_in_use_is_never_pruned(tmp_path):
    for name in ("scratch", "node_modules"):
        (tmp_path / name).mkdir()
    installs = Installs(tmp_path / "installs", tmp_path / "scratch")
    async with installs.claim("a"):
        kept = installs.keep("a", [DependencyDir(tmp_path / "node_modules", "node_modules")], PathRewriter({}))
    assert prune_installs(tmp_path / "installs", 0) == 0 and installs.find("a") == kept
    (tmp_path / "scratch").rmdir()
    assert prune_installs(tmp_path / "installs", 0) == 1 and installs.find("a") is None


def test_a_spare_checkout_is_reused_and_no_edit_to_it_survives(project, monkeypatch):
    monkeypatch.setattr(spares, "FEWEST_FILES", 1)
    store = Store(locate(project.start({"same": "1", "edited": "1"}).root), project.scratch / "store")
    kept = spares.Spares(store, "base", project.scratch / "tmp", project.scratch / "home")

    def checkout(name):
        folder, index = project.scratch / name, store.new_index()
        folder.mkdir()
        kept.take(folder, index)
        store.git("read-tree", "--reset", "-u", "base", index=index, work_tree=folder)
        return folder, index

    kept.keep(*checkout("first"))
    (spare,) = project.scratch.glob("tmp/*/*")
    inode = spare.stat().st_ino
    for name in ("edited", "planted"):
        (spare / name).write_text("2")
    second, _ = checkout("second")
    assert second.stat().st_ino == inode
    assert {file.name: file.read_text() for file in second.iterdir()} == {"same": "1", "edited": "1"}


def test_temp_directories_are_short_and_take_the_smallest_free_number(tmp_path):
    with ExitStack() as held:
        first, second = (held.enter_context(numbered_space(tmp_path)) for _ in range(2))
        assert first != second and first.name.isdigit() and len(str(first)) <= len(str(first.parents[1])) + 18
        (first / "left").touch()
    assert not Path(first, "left").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_control_run_gets_an_env_files_settings_and_none_of_its_secrets(tmp_path, encoding):
    text = 'DEBUG=1\r\n# was hunter22\nexport KEY="one\ntwo"\nURL=pg://me:pw@db/x  # mine\n'
    (tmp_path / ".env").write_bytes(text.encode(encoding))
    debug, key, url = env_files.with_stand_ins(tmp_path / ".env").splitlines()
    assert debug == "DEBUG=1" and key.startswith("KEY=stand-in") and url.endswith("@stand-in.invalid/stand-in")


def test_the_shell_sets_the_dynamic_linkers_variables_again():
    assert restored_for_macos({"DYLD_LIBRARY_PATH": "/a b", "A": "1"}) == "export DYLD_LIBRARY_PATH='/a b'; "


def test_a_large_base_is_searched_for_daemons_once_and_a_new_base_again(project, monkeypatch):
    monkeypatch.setattr(spares, "FEWEST_FILES", 1)
    project.start({"run.sh": "true"}).write({"run.sh": "docker run"}).sh("git commit -qam docker")
    store, searched = Store(locate(project.root), project.scratch / "store"), []
    search = store.grep
    monkeypatch.setattr(store, "grep", lambda tree, *args, **how: searched.append(tree) or search(tree, *args, **how))
    answers = [
        daemons._base_names(store, base, "docker", project.scratch / "home") for base in ("base", "base", "HEAD")
    ]
    assert (answers, searched) == ([False, False, True], ["base", "HEAD"])
