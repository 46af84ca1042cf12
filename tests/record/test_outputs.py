"""No output of ours replaces a file of the user's."""

import os
from xml.etree import ElementTree

import pytest

from autocode.model.errors import Refused, Trouble
from autocode.record import outputs
from tests.support.project import BASE, FIX, criteria

REPORT = "<?xml version='1.0' encoding='utf-8'?>\n<testsuite name=\"autocode\" tests=\"{}\"></testsuite>\n"


@pytest.fixture
def report(project):
    path = project.start(BASE | {"empty.py": ""}).root / "report.xml"
    outputs.write_junit(path, REPORT.format(1))
    return path


@pytest.mark.parametrize(
    "edit, name",
    [
        (":", "shop.py"),
        (":", "empty.py"),
        (":", "tests"),
        (":", "shop.py/report.xml"),
        ("rm -r tests", "tests/test_shop.py"),
        ("echo mine > notes.txt", "notes.txt"),
        ("echo mine > ../notes.txt", "../notes.txt"),
        ("ln -s shop.py link.xml", "link.xml"),
        ("ln -s project ../link", "../link/shop.py"),
        ("ln -s loop.xml loop.xml", "loop.xml"),
        ("sed -i.bak 's/tests=\"1/tests=\"2/' report.xml", "report.xml"),
        ("git add report.xml", "report.xml"),
    ],
)
def test_a_junit_report_replaces_nothing_of_the_users(project, report, edit, name):
    project.sh(edit)
    with pytest.raises(Refused, match=name):
        outputs.refuse_unfit_junit(project.root / name)
    with pytest.raises(Trouble, match=name):
        outputs.write_junit(project.root / name, REPORT.format(2))


@pytest.mark.parametrize("name", ["report.xml", "link.xml", "from-mktemp", "before-checksums.xml", "new/folder/a.xml"])
def test_a_junit_report_replaces_our_own(project, report, name):
    project.write({"from-mktemp": "", "before-checksums.xml": REPORT.format(1)}).sh("ln -s report.xml link.xml")
    outputs.refuse_unfit_junit(project.root / name)
    outputs.write_junit(project.root / name, REPORT.format(2))
    assert ElementTree.parse(project.root / name).getroot().get("tests") == "2"
    assert (project.root / "link.xml").is_symlink()


def test_a_junit_report_goes_into_a_pipe_and_not_in_its_place(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        outputs.write_junit(pipe, REPORT.format(1))
        assert b"<testsuite" in reader.read() and pipe.is_fifo()


def test_an_unfit_junit_path_is_refused_before_anything_runs(project):
    project.start(BASE).write(FIX).verify(None, "--junit", "shop.py").expect_refusal("shop.py")
    assert not (project.root / ".autocode").exists()


def test_a_committed_verdict_file_and_a_linked_gitignore_stay(project):
    project.start({"a.txt": "old\n"}).write({"a.txt": "new\n"}).sh("mkdir ../state && ln -s absent ../state/.gitignore")
    flags = (criteria("grep -q new a.txt"), "--state-dir", "../state")
    project.verify(*flags)
    assert (project.scratch / "state/.gitignore").is_symlink()
    project.sh("git init -q && git add verdict-*.json", cwd=project.scratch / "state")
    project.verify(*flags).expect_refusal("Git tracks")
