"""What is kept between verifications, and what makes room for it."""

import os

import pytest

from autocode.dependencies.copy import PathRewriter
from autocode.dependencies.find import DependencyDir
from autocode.execution import checkouts, daemons
from autocode.execution.builds import Installs
from autocode.execution.cache import Cache, clear_caches, install_cache, result_cache
from autocode.execution.run_cache import SealedRuns
from autocode.git.run import locate
from autocode.git.store import Store
from autocode.model.runs import Exited, Run, RunSpec, TestReport, TestResult

PASSED = TestReport(tests={"t": TestResult("t", "passed")})
RUN = Run(RunSpec("x", "tree", "base"), Exited(0), 0.0, PASSED, "log")


def test_the_cache_drops_the_run_that_was_used_longest_ago(tmp_path):
    runs = SealedRuns(Cache(tmp_path, 25_000), b"key")
    for age, name in enumerate("abc"):
        runs.put(name, RUN, bytes(9000))
        os.utime(tmp_path / name, (age, age))
    assert runs.get("a")
    runs.cache.prune()
    assert [name for name in "abc" if runs.get(name)] == ["a", "c"]


def test_the_folders_that_were_used_longest_ago_go_first(tmp_path):
    for age, name in enumerate(("new", "middle", "old")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_bytes(bytes(40_000))
        os.utime(tmp_path / name, (1e9 - age, 1e9 - age))
    assert Cache(tmp_path, 100_000).prune() == 1
    assert sorted(os.listdir(tmp_path)) == ["middle", "new"]


def test_a_run_under_another_name_or_key_is_a_miss(tmp_path):
    cache = result_cache(tmp_path)
    SealedRuns(cache, b"key").put("a", RUN, b"output")
    cache.write("b", cache.read("a"))
    assert SealedRuns(cache, b"key").get("a") == (RUN, b"output")
    assert SealedRuns(cache, b"key").get("b") is None
    assert SealedRuns(cache, b"another key").get("a") is None


def test_a_cache_that_cannot_be_written_stays_empty(tmp_path):
    (tmp_path / "state").touch()
    cache = result_cache(tmp_path / "state")
    cache.write("a", b"content")
    assert cache.read("a") is None
    assert cache.prune() == 0


@pytest.mark.anyio
async def test_an_install_in_use_is_never_pruned(tmp_path):
    (tmp_path / "node_modules").mkdir()
    installs = Installs(install_cache(tmp_path))
    async with installs.claim("a"):
        kept = installs.keep("a", [DependencyDir(tmp_path / "node_modules", "node_modules")], PathRewriter({}))
    assert clear_caches(tmp_path) == 0 and installs.find("a") == kept
    installs.close()
    assert clear_caches(tmp_path) == 1 and installs.find("a") is None


def test_a_spare_checkout_is_reused_and_no_edit_to_it_survives(project, monkeypatch):
    monkeypatch.setattr(checkouts, "LARGE_REPOSITORY", 1)
    store = Store(locate(project.start({"same": "1", "edited": "1"}).root), project.scratch / "store")
    kept = checkouts.Spares(store, "base", project.scratch / "tmp", project.scratch / "home")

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


def test_a_large_base_is_searched_for_daemons_once_and_a_new_base_again(project, monkeypatch):
    monkeypatch.setattr(daemons, "LARGE_REPOSITORY", 1)
    project.start({"run.sh": "true"}).write({"run.sh": "docker run"}).sh("git commit -qam docker")
    store, searched = Store(locate(project.root), project.scratch / "store"), []
    search = store.grep
    monkeypatch.setattr(store, "grep", lambda tree, *args, **how: searched.append(tree) or search(tree, *args, **how))
    cache = result_cache(project.scratch / "home")
    answers = [daemons._base_names(store, base, "docker", cache) for base in ("base", "base", "HEAD")]
    assert (answers, searched) == ([False, False, True], ["base", "HEAD"])
