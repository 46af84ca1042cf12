"""The bytecode that the reporter keeps is used again, and never changes an outcome."""

import os

import pytest

from tests.runners.harness import Harness
from tests.support.tools import installed

pytestmark = pytest.mark.runners

TEST = "import calc\n\n\ndef test_value():\n    assert calc.value() == 1\n"
CALC = "def value():\n    return {}\n"


@pytest.fixture(params=["python3 -m pytest", "pytest8/bin/python"])
def run(request, tmp_path):
    """Runs pytest in a new checkout, whose files all have one time."""
    command = request.param if " " in request.param else f"{installed(request.param)} -m pytest"

    def run(files, options=""):
        folder = tmp_path / os.urandom(4).hex()
        folder.mkdir()
        harness = Harness(folder).write(files)
        for name in files:
            os.utime(harness.root / name, (1e9, 1e9))
        env = {"AUTOCODE_BYTECODE": str(tmp_path / "kept"), "PYTHONDONTWRITEBYTECODE": ""}
        return harness.run(f"{command} {options}", env).test("test_a.py" if options else "test_value")

    return run


def test_only_what_changed_is_compiled_again(run, tmp_path):
    def entries():
        return {file.stat().st_ino for file in (tmp_path / "kept").iterdir()}

    assert run({"calc.py": CALC.format(1), "test_a.py": TEST}).outcome == "passed"
    before = entries()
    failure = run({"calc.py": CALC.format(2), "test_a.py": TEST}).failure
    assert (failure.file, failure.line, failure.asserted) == ("test_a.py", 5, True) and "2 == 1" in failure.message
    assert (len(before), len(entries() - before)) == (2, 1)


def test_code_that_warns_as_it_compiles_does_so_every_time(run):
    files = {"calc.py": CALC.format('1 if "\\d" else 0'), "test_a.py": TEST}
    assert run(files).outcome == "passed"
    assert run(files, "-W error::DeprecationWarning -W error::SyntaxWarning").outcome == "broken"


def test_what_a_patched_pytest_compiles_is_not_kept(run):
    files = {"calc.py": CALC.format(2), "test_a.py": TEST}
    disarm = "import ast, _pytest.assertion.rewrite as r\nr.AssertionRewriter.visit_Assert = lambda *_: PASS\n"
    assert (
        run(files | {"conftest.py": disarm.replace("PASS", "[ast.Pass(lineno=1, col_offset=0)]")}).outcome == "passed"
    )
    assert run(files).outcome == "failed"
