"""The quick status must give the id that a snapshot gives, or none."""

import pytest

from autocode.git import snapshot, staleness
from autocode.git.run import locate
from autocode.git.status import read_status
from autocode.git.store import Store

FILES = {".gitignore": "*.local\n", "a": "1", "a.d/x": "2", "b/c/d": "3", "b/e f": "4", "b.txt": "5", "b0": "6"}
EDITS = [
    ":",
    "echo 7 > b/c/d; chmod +x a; mkdir -p 'n w/x'; echo 8 > 'n w/x/é'; ln -s a link",
    "rm -r b/c a.d",
    "rm -r b; echo 7 > b; rm a; mkdir a; echo 8 > a/z",
    "rm -r b; ln -s a.d b",
    "git mv b moved; echo 7 >> moved/c/d",
    "echo 7 > a; git add a; printf 1 > a",
    "git rm -q --cached a; echo 7 > new; git add -N new",
    "echo 7 > x.local; git add -f x.local; echo 8 > y.local; mkdir __pycache__; touch __pycache__/m.pyc",
    "echo 7 > new; git add new; rm new; git init -q nested",
    "mkdir ':(top)x' '*' 'b/[c]' ./-n; for folder in ':(top)x' '*' 'b/[c]' ./-n; do echo 7 > \"$folder/f\"; done",
    "echo 7 > b/c/d; echo 8 > a.d/x; mkdir b/c2; echo 9 > $'b/c2/tab\\t\\r'",
    "git rm -qrf .",
]


@pytest.fixture
def store(project, monkeypatch):
    monkeypatch.setenv("HOME", project.env["HOME"])
    return lambda: Store(locate(project.root), project.scratch / "store")


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
def test_it_agrees_with_a_snapshot(project, store, edit, algorithm):
    project.write(FILES).sh(f"git init -q --object-format={algorithm} && git add -A && git commit -qm base; {edit}")
    store = store()
    status, tree = read_status(store), snapshot.working_tree(store)
    assert status.tree == tree
    assert status.staged == {path: change.after for path, change in staleness.staged_otherwise(store, tree).items()}


@pytest.mark.parametrize(
    "edit",
    [
        "git update-index --assume-unchanged a; echo 7 > a",
        "git update-index --skip-worktree a; echo 7 > a",
        "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),module",
        "git checkout -q --orphan unborn",
        "touch $'two\\nlines'",
        "rm a; mkfifo a",
        "mkdir -p many/{0..500}; touch many/{0..500}/file",
    ],
)
def test_it_declines_what_git_status_does_not_show(project, store, edit):
    project.start(FILES).sh(edit)
    assert read_status(store()) is None
