"""The tests that name a criterion's id are its check, unless they are older than the spec."""

import pytest

from autocode.change.capture import snapshot_trees
from autocode.change.classify import sides_of
from autocode.change.named_tests import tests_naming_conditions as naming
from autocode.git.run import locate
from autocode.git.store import temporary_store
from autocode.pipeline.request import Request
from autocode.pipeline.resolve import prepare

SPEC = "# Spec: {0}\n\n" + "This line is the same in each spec.\n" * 9 + "\n- **FR-001**: System MUST {0} a number\n"
EARLIER = {
    "old.md": SPEC.format("label"),
    "tests/test_old.py": "def test_fr_001_label():\n    assert 1\n\n\ndef test_plain():\n    assert 2\n",
    "src/test/java/OldTest.java": "class OldTest {\n  // FR-001\n}\n",
}
WRITE = "cp ../halve.md new.md"
COMMIT = "git add -A; git commit -qm work"
TEST = "printf 'def test_fr_001_halve():\\n    assert 3\\n' > tests/test_new.py"
NEW = ["tests/test_new.py::test_fr_001_halve"]


def counted(root, spec):
    job = prepare(Request.of({"workspace": root, "base": "HEAD", "spec": root / spec, "engine": "none"}))
    with temporary_store(locate(root)) as store:
        base, candidate = snapshot_trees(job, store)
        sides = sides_of(job, base, candidate, store.changes(base.id, candidate.id))
        return [f"{test.path}::{test.name}" for test in naming(job, store, candidate, sides).get("FR-001", ())]


@pytest.fixture
def earlier(project):
    (project.scratch / "halve.md").write_text(SPEC.format("halve"))
    project.env["GIT_COMMITTER_DATE"] = "2020-01-01T00:00:00Z"
    project.start(EARLIER).env["GIT_COMMITTER_DATE"] = "2020-03-01T00:00:00Z"
    return project


@pytest.mark.parametrize(
    ("history", "spec", "expected"),
    [
        (f"{WRITE}; {TEST}", "new.md", NEW),
        (f"{WRITE}; {TEST}; {COMMIT}", "new.md", NEW),
        (f"{WRITE}; {COMMIT}; {TEST}; {COMMIT}; sed -i s/MUST/SHALL/ new.md; {COMMIT}", "new.md", NEW),
        (f"{WRITE}; {COMMIT}; {TEST}; {COMMIT}; git mv new.md moved.md; {COMMIT}", "moved.md", NEW),
        (f"git checkout -qb t; {WRITE}; {COMMIT}; git checkout -q main; git merge -q --no-ff -m m t", "new.md", []),
        (f"cp ../halve.md old.md; {COMMIT}; {TEST}; {COMMIT}", "old.md", NEW),
        ("cp ../halve.md old.md", "old.md", []),
        (TEST, "../halve.md", NEW),
        (f"{TEST}; {COMMIT}", "../halve.md", []),
        (f"touch -t 202002010000 ../halve.md; {TEST}; {COMMIT}", "../halve.md", NEW),
        (f"{WRITE}; git mv tests/test_old.py tests/test_moved.py", "new.md", []),
        (f"{WRITE}; sed -i 's/assert 2/assert 2  # FR-001/' tests/*", "new.md", ["tests/test_old.py::test_plain"]),
        (f"{WRITE}; echo // FR-001 >> src/test/java/OldTest.java", "new.md", ["src/test/java/OldTest.java::"]),
        ("true", "old.md", ["src/test/java/OldTest.java::", "tests/test_old.py::test_fr_001_label"]),
    ],
)
def test_which_tests_count(earlier, history, spec, expected):
    earlier.sh(history)
    assert counted(earlier.root, spec) == expected


def test_a_shallow_clone_does_not_make_old_tests_as_new_as_the_spec(earlier):
    earlier.sh(f"{WRITE}; {COMMIT}; git clone -q --depth 1 file://$PWD ../clone; cd ../clone; {TEST}")
    assert counted(earlier.scratch / "clone", "new.md") == NEW
