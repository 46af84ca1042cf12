"""What a reviewer finds in its workspace, and what becomes of one that changes it."""

from pathlib import Path

import pytest

from autocode.execution.scratch import remove
from autocode.process.credentials import Mask
from autocode.review.workspace import ReviewWorkspace
from tests.review.harness import finding, lay_out, question, review_request

pytestmark = pytest.mark.anyio

# Leaves the modes as they were, so that each case is caught for its own change, with or without root.
UNLOCKED = """
from contextlib import contextmanager
@contextmanager
def unlocked(*paths):
    modes = {path: os.stat(path).st_mode for path in paths}
    for path in paths: os.chmod(path, 0o755)
    yield
    for path in paths: os.chmod(path, modes[path])
with unlocked(".", "lib", "shop.py", "../artifacts/run.log"):
"""


@pytest.mark.parametrize(
    "change, name",
    [
        ("Path('shop.py').write_text(Path('shop.py').read_text().replace('$', '#'))", "shop.py"),
        ("Path('notes.local').touch()", "notes.local"),
        ("os.mkdir('lib/__pycache__')", "lib/__pycache__"),
        ("os.mkfifo('pipe')", "pipe"),
        ("os.unlink('lib/tax.py')", "lib/tax.py"),
        ("os.chmod('lib/tax.py', 0o555)", "lib/tax.py"),
        ("os.unlink('alias'); os.symlink('lib/tax.py', 'alias')", "alias"),
        ("Path('../artifacts/run.log').write_text('good')", "artifacts/run.log"),
        ("Path('notes').touch(); rows[0]['met'] = False", "notes"),
        ("Path('notes').touch(); answer = 'prose'", "notes"),
    ],
)
async def test_any_change_voids_the_answer_for_good(harness, tmp_path, change, name):
    harness.trees["fixed"] |= {"lib/tax.py": "", "alias": Path("shop.py")}
    artifacts = {"run.log": lay_out({"run.log": "poor"}, tmp_path) / "run.log"}
    review = await harness.scripted(f"{UNLOCKED}    {change}").judge(review_request(question(artifacts=artifacts)), 60)
    assert (finding(review).code, finding(review).level) == ("reviewer-void", "UNVERIFIED")
    assert finding(review).text.endswith(f"void: {name}.")
    assert len(review.attempts) == 1
    assert artifacts["run.log"].read_text() == "poor"
    assert not list(harness.folder.iterdir())


async def test_importing_the_code_and_using_a_temporary_file_change_nothing(harness):
    script = """
        import tempfile
        sys.path.insert(0, ".")
        import shop
        tempfile.mkstemp()
        rows[0]["met"] = shop.total([2, 3]) == 5
    """
    assert (await harness.scripted(script).judge(review_request(), 60)).assessments["C1"].is_met


def populated(tmp_path, files, artifacts=None):
    workspace = ReviewWorkspace(tmp_path / "workspace", [question(artifacts=artifacts)], Mask({}))
    lay_out(files, workspace.checkout)
    workspace.populate()
    workspace.seal()
    return workspace


def names(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def test_it_is_read_only_and_has_no_cache_files(tmp_path):
    files = {"run.sh": "#!/bin/sh\n", "a/__pycache__/b.pyc": "", "a/old.pyc": "", ".pytest_cache/v/x": ""}
    workspace = populated(tmp_path, files)
    assert names(workspace.checkout) == ["a", "run.sh"]
    assert not any(path.stat().st_mode & 0o222 for path in (workspace.root, *workspace.root.rglob("*")))
    assert (workspace.checkout / "run.sh").stat().st_mode & 0o100
    assert workspace.first_change() is None


def test_links_that_lead_out_become_plain_files(tmp_path):
    private = lay_out({"key": "private"}, tmp_path / "private")
    links = {"absolute": private / "key", "up": Path("../../private"), "a/here": Path(".."), "hop": Path("a/here/..")}
    workspace = populated(tmp_path, links | {"shop.py": "code", "a/alias": Path("../shop.py")})
    assert [name for name in (*links, "a/alias") if (workspace.checkout / name).is_symlink()] == ["a/here", "a/alias"]
    assert (workspace.checkout / "up").read_text() == "../../private"
    remove(workspace.root)
    assert not workspace.root.exists()
    assert (private / "key").stat().st_mode & 0o200


def test_artifacts_stay_inside_and_links_among_them_are_left_out(tmp_path):
    left = lay_out({"shot.txt": "drawn", "link": tmp_path / "left/shot.txt"}, tmp_path / "left")
    artifacts = {"../../up.txt": left / "shot.txt", "/top.txt": left / "shot.txt", "link": left / "link"}
    workspace = populated(tmp_path, {}, artifacts | {"gone": left / "gone"})
    assert names(workspace.artifacts) == ["top.txt", "up.txt"]
