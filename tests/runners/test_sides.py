"""Which files are test-side, and which parts of the files that are both."""

import tomllib
import venv
from dataclasses import dataclass

import pytest

from autocode.runners.sides import Sides, splice
from autocode.runners.suites import detect, packages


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


def test_the_projects_own_target_is_the_suite_and_its_runners_are_kept_in_reserve():
    tree = Files({**TREE.paths, "Makefile": b"test: lint\n\tpytest --doctest-modules\n"})
    assert detect(tree, tree, (), "") == ["make test"]
    assert [package.suites for package in packages(tree, tree, (), (), "")] == [("python3 -m pytest -q",)]


@pytest.mark.parametrize(
    ("touched", "expected"),
    [
        ("packages/templates/a.js", ["cd packages/templates && npm test"]),
        ("demo/api/app/a.py", ["cd demo/api && python3 -m pytest -q"]),
        ("fixtures/app/a.js", []),
        ("a.js", []),
    ],
)
def test_a_package_that_the_change_touches_has_a_suite_wherever_it_lies(touched, expected):
    manifest = b'{"scripts": {"test": "node --test"}}'
    paths = {"packages/templates/package.json": manifest, "fixtures/app/package.json": manifest}
    tree = Files({**paths, "demo/api/pyproject.toml": b"", "demo/api/tests/test_a.py": b"def test_a(): f()"})
    assert [suite for package in packages(tree, tree, [touched], (), "") for suite in package.suites] == expected


def test_settings_for_a_runner_that_is_not_installed(tmp_path):
    venv.create(tmp_path)
    tree = Files({"test.py": b"class A(TestCase):\n    def test_a(self): f()", "pytest.ini": b"[pytest]"})
    assert detect(tree, tree, (), str(tmp_path / "bin")) == ["python -m unittest discover"]
