"""Which files are test-side, and which parts of the files that are both."""

import os
import sys
import tomllib
import venv
from dataclasses import dataclass

import pytest

from autocode.runners.sides import Sides, splice
from autocode.runners.suites import detect


@dataclass
class Files:
    paths: dict

    def read(self, path):
        return self.paths.get(path)


TREE = Files(
    dict.fromkeys(["pkg/tests/test_a.py", "pkg/test/client.py", "pkg/testing/tests/test_b.py"], b"def test_a(): f()")
)


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        *((path, True) for path in ("pkg/tests/data/a.json", "tests/helper.py", "conftest.py", "web/__snapshots__/a")),
        *((path, True) for path in ("app/src/test/resources/a.sql", "it/CalcTests.java", "it/CalcIT.java")),
        *((path, False) for path in ("src/main/java/TestRunner.java", "src/main/kotlin/ApiSpec.kt", "AUDIT.java")),
        *((path, False) for path in ("pkg/test/client.py", "pkg/testing.py", "pkg/testing/tools.py", "latest/a.py")),
    ],
)
def test_the_guess(path, expected):
    assert Sides(TREE, TREE, ()).is_test_side(path) is expected


def test_corrections_win():
    sides = Sides(TREE, TREE, ["qa", "!tests/server.py"])
    assert sides.is_test_side("qa/a/b.txt") and not sides.is_test_side("tests/server.py")


def test_only_runner_settings_cross_in_pyproject():
    ours, theirs = (
        f"[project]\nversion = '{n}'\n[tool.pytest.ini_options]\naddopts = '-k {n}'\n".encode() for n in "ab"
    )
    both = tomllib.loads(splice("pyproject.toml", ours, theirs).decode())
    assert (both["project"]["version"], both["tool"]["pytest"]["ini_options"]["addopts"]) == ("a", "-k b")


def test_only_test_rules_and_their_own_variables_cross_in_a_makefile():
    makefile = "FLAGS = {0}\nWHERE = {1}\nall:\n\tcc $(FLAGS) {0}\ntest: all\n\trun $(FLAGS) $(WHERE) {1}\n"
    assert (
        splice("Makefile", makefile.format("a", "a").encode(), makefile.format("b", "b").encode())
        == makefile.format("a", "b").encode()
    )


def test_only_doctests_cross_in_a_module():
    module = 'def f():\n    """\n    >>> f()\n    {1}\n    """\n    return {0}\n'
    assert splice("a.py", module.format(1, 1).encode(), module.format(2, 2).encode()) == module.format(1, 2).encode()


def test_the_suite_is_started_as_the_checks_are():
    assert detect(TREE, TREE, ["PYTHONPATH=src uv run pytest a.py::b"], "") == ["PYTHONPATH=src uv run pytest -q"]


@pytest.mark.parametrize(
    ("makefile", "expected"),
    [
        ("PY = python\ntest:\n\t@echo go\n\t$(PY) -m pytest -x\n", ["pytest"]),
        ("test:\n\tpytest\n\ttests/cli.sh\n", ["make test"]),
        ("test: unit\n\t$(MAKE) cli\nunit:\n\tpytest\ncli:\n\tsh tests/cli.sh\n", ["make test"]),
        ("test:\n\ttests/cli.sh\n", ["make test", "pytest"]),
        ("test: lint\n\tpytest\n\ttests/cli.sh\nlint:\n\truff check\n", ["pytest", "tests/cli.sh"]),
        ("test:\n\tpip install -e . && pytest\n", ["pytest"]),
        ("test:\n\tpython setup.py test\n", ["pytest"]),
        ("test:\n\tpython -m nose\n", ["pytest"]),
        ("test:\n\tdocker run app pytest\n\ttests/cli.sh\n", ["pytest", "tests/cli.sh"]),
        ("test:\n\tno-such-runner\n", ["pytest"]),
        ("test:\n\t./wrap.sh\n", ["pytest"]),
    ],
)
def test_the_suite_is_all_that_the_projects_own_target_runs(makefile, expected):
    scripts = {"tests/cli.sh": b"#!/bin/sh\n", "wrap.sh": b'#!/bin/sh\nset -e\nexec pytest "$@"\n'}
    tree = Files({**TREE.paths, **scripts, "Makefile": makefile.encode()})
    commands = detect(tree, tree, (), f"{os.path.dirname(sys.executable)}:{os.defpath}")
    assert ["pytest" if "-m pytest" in suite else suite for suite in commands] == expected


def test_settings_for_a_runner_that_is_not_installed(tmp_path):
    venv.create(tmp_path)
    tree = Files({"test.py": b"class A(TestCase):\n    def test_a(self): f()", "pytest.ini": b"[pytest]"})
    assert detect(tree, tree, (), str(tmp_path / "bin")) == ["python -m unittest discover"]
