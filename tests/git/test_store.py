"""The store reads every file through one long-lived Git process."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest

from autocode.git import run
from autocode.git.run import GitFailed, locate
from autocode.git.store import FILE, Store, Tree, TreeEntry
from autocode.process.concurrency import offload
from tests.support.project import Project
from tests.support.shell import Sleeper, eventually


@pytest.fixture(params=[0, run._READS_WITHOUT_A_READER], ids=["reader", "single-calls"])
def either_way_of_reading(request, monkeypatch):
    monkeypatch.setattr(run, "_READS_WITHOUT_A_READER", request.param)


def store_of(project):
    return Store(locate(project.root), project.scratch / "store")


@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
def test_it_reads_the_users_objects_and_its_own_past_redirects(project, monkeypatch, algorithm, either_way_of_reading):
    project.sh(f"git init -q -b main --object-format={algorithm}")
    project.start({"old": "one\n", "empty": ""})
    for name in ("GIT_DIR", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"):
        monkeypatch.setenv(name, str(project.scratch / "elsewhere"))
    store = store_of(project)
    base = Tree(store, "base")
    assert (base.read("old"), base.read("empty"), base.read("absent")) == (b"one\n", b"", None)
    large = b"\0\xff\n" * 100_000
    assert store.read(store.add(large)) == large


def test_a_missing_object_is_an_error_until_its_folder_is_borrowed(project, either_way_of_reading):
    store = store_of(project.start({"own": "own"}))
    library = Project(project.scratch / "library").start({"theirs": "theirs"})
    theirs = TreeEntry(FILE, library.sh("git rev-parse base:theirs").strip())
    with pytest.raises(GitFailed, match="missing"):
        store.read(theirs)
    assert Tree(store, "base").read("own") == b"own"
    store.borrowed.append(locate(library.root).objects)
    assert store.read(theirs) == b"theirs"


def test_threads_do_not_get_each_others_answers(project):
    files = {f"file-{number}": str(number) * 5000 for number in range(40)}
    base = Tree(store_of(project.start(files)), "base")
    with ThreadPoolExecutor(8) as pool:
        assert [content.decode() for content in pool.map(base.read, files)] == list(files.values())


def test_one_process_serves_until_the_store_is_closed(project, monkeypatch):
    monkeypatch.setattr(run, "_READS_WITHOUT_A_READER", 0)
    store = store_of(project.start({"a": "1", "b": "2"}))
    base, children, start = Tree(store, "base"), [], subprocess.Popen.__init__

    def noting(child, *arguments, **options):
        start(child, *arguments, **options)
        children.append(child)

    monkeypatch.setattr(subprocess.Popen, "__init__", noting)
    assert (base.read("a"), base.read("b")) == (b"1", b"2")
    assert sum("cat-file" in child.args for child in children) == 1
    store.close()
    assert all(child.returncode is not None for child in children)


@pytest.fixture
def hanging_fetch(project):
    """Makes the project a partial clone whose remote is a local command that never answers."""
    sleeper = Sleeper()
    project.start({"a": "1"}).sh(
        f"git remote add origin 'ext::env {sleeper.command}' && git config protocol.ext.allow always"
        " && git config remote.origin.promisor true"
    )
    return sleeper


@pytest.mark.anyio
async def test_a_read_that_hangs_can_be_cancelled(project, hanging_fetch, either_way_of_reading):
    store = store_of(project)
    async with anyio.create_task_group() as group:
        group.start_soon(offload, store.read, TreeEntry(FILE, "1" * 40))
        was_fetching = await anyio.to_thread.run_sync(eventually, hanging_fetch.is_alive)
        group.cancel_scope.cancel()
    assert was_fetching and eventually(lambda: not hanging_fetch.is_alive())
    assert Tree(store, "base").read("a") == b"1"


def test_a_read_that_hangs_ends_when_we_are_killed(project, hanging_fetch):
    script = "from pathlib import Path; from autocode.git import run; run._READS_WITHOUT_A_READER = 0\n"
    script += "run.ObjectReader(Path()).read('1' * 40, {})"
    with subprocess.Popen([sys.executable, "-c", script], cwd=project.root) as parent:
        was_fetching = eventually(hanging_fetch.is_alive)
        parent.kill()
    assert was_fetching and eventually(lambda: not hanging_fetch.is_alive())


@pytest.mark.parametrize("kind", ["GLOB", "NOGLOB", "ICASE", "LITERAL"])
def test_a_search_ignores_what_the_shell_says_about_pathspecs(project, monkeypatch, kind):
    store = store_of(project.start({"src/a.py": "word1", "docs/a.md": "word2", "B.PY": "word1"}))
    monkeypatch.setenv(f"GIT_{kind}_PATHSPECS", "1")
    assert store.grep("base", "word[0-9]") == {"word1"}
    assert store.mentions("base", ["word1"], ["*.py"]) == {"word1": {"src/a.py"}}


def test_a_call_of_ours_may_ask_for_literal_pathspecs(project, monkeypatch):
    store = store_of(project.start({"a.py": "", "*.py": ""}))
    index = store.new_index("base")
    monkeypatch.setenv("GIT_GLOB_PATHSPECS", "1")
    assert store.git("--literal-pathspecs", "ls-files", "*.py", index=index) == b"*.py\n"
    assert store.git("ls-files", "*.py", index=index, env={"GIT_LITERAL_PATHSPECS": "1"}) == b"*.py\n"


def test_a_listing_that_is_derived_from_another_equals_the_one_from_git(project, monkeypatch):
    project.start({"a/b": "1", "a.b": "2", "file": "3", "gone": "4", "mode": "5", "z": "6"})
    project.sh("rm -r a file gone && mkdir file && touch a file/inner é a-b && chmod +x mode && git add -A")
    tree, store = project.sh("git write-tree").strip(), store_of(project)
    from_git = Store(store.workspace, project.scratch / "other").entries(tree)
    monkeypatch.setattr("autocode.git.store._MANY_FILES", 1)
    store.entries("base")
    assert list(store.entries(tree).items()) == list(from_git.items())


def test_preloaded_files_are_read_with_one_call(project, monkeypatch):
    files = {"empty": "", "lines": "one\n\ntwo\n", "like-a-header": f"{'0' * 40} blob 3\n", "unended": "x"}
    store = store_of(project.start(files))
    base = Tree(store, "base")
    store.preload([*base.paths.values(), None])
    monkeypatch.setenv("PATH", "")
    assert {path: base.read(path).decode() for path in files} == files


def test_preloading_a_missing_object_is_an_error(project):
    store = store_of(project.start({"own": "own"}))
    with pytest.raises(GitFailed, match=f"{'1' * 40} is missing"):
        store.preload([*store.entries("base").values(), TreeEntry(FILE, "1" * 40)])
