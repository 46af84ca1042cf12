import subprocess

import pytest

from autocode.change.classify import line_edits, sides_of
from autocode.git.run import locate
from autocode.git.store import EntryChange, Store, Tree
from autocode.model.conditions import Plan
from autocode.model.job import Job
from autocode.model.settings import Settings

CASES = {
    "new": (None, b"a\nb\n", {1, 2}, set()),
    "gone": (b"a\nb\n", None, set(), {1, 2}),
    "same": (b"a\n", b"a\n", set(), set()),
    'odd "name"\t\u00e9\n.py': (b"a\nb\nc\n", b"x\na\nc\ny\n", {1, 4}, {2}),
    "line endings": (b"a\nb", b"a\r\nb\r\n", set(), set()),
    "no last line feed": (b"a\nb", b"a\nc", {2}, {2}),
    "looks like a patch": (b"-- a/1\n", b"++ b/1\n@@ -1 +1 @@\n\xff\rx\x0c\n", {1, 2, 3}, {1}),
    "binary": (b"\0a\n", b"\0b\n", set(), set()),
}


@pytest.fixture(scope="module")
def edits(tmp_path_factory):
    root = tmp_path_factory.mktemp("diffs")
    subprocess.run(["git", "init", "-q", root], check=True)
    (root / ".gitattributes").write_text("* -diff\n")
    store = Store(locate(root), root / "store")
    empty = store.git("mktree").decode().strip()
    old = store.edited(empty, {path: store.add(before) for path, (before, *_) in CASES.items() if before})
    new = store.edited(empty, {path: store.add(after) for path, (_, after, *_) in CASES.items() if after})
    changes = {path: EntryChange(store.entries(old).get(path), store.entries(new).get(path)) for path in CASES}
    return {edit.path: edit for edit in line_edits(store, changes)}


@pytest.mark.parametrize("path", CASES)
def test_changed_lines(edits, path):
    before, after, added, removed = CASES[path]
    edit = edits[path]
    assert (edit.before, edit.after) == (before or b"", after or b"")
    assert (edit.added_lines, edit.removed_lines) == (added, removed)


@pytest.mark.parametrize(
    ("path", "is_a_test"),
    [("a.md", True), ("a.rst", True), ("a.txt", True), ("a.mdx", False), ("a.markdown", False), ("a.adoc", False)],
)
def test_which_documents_count_as_doctests(project, path, is_a_test):
    store = Store(locate(project.start({"shop.py": ""}).root), project.scratch / "store")
    base = Tree(store, store.resolve("base^{tree}"))
    candidate = Tree(store, store.edited(base.id, {path: store.add(b">>> 1 + 1\n2\n")}))
    job = Job(project.root, "base", Plan("", ()), Settings(suite_command=("pytest --doctest-modules",)))
    assert sides_of(job, base, candidate, store.changes(base.id, candidate.id)).is_test_side(path) == is_a_test
