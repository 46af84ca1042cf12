"""Python environments, made by the real installers. These tests need a package index."""

import os
import subprocess

import pytest

from tests.support.project import BIN, IGNORE, NEW_TEST, SHOP, SHOP_FIXED, TESTS, criteria
from tests.support.tools import installed

pytestmark = pytest.mark.packaging
BACKENDS = {
    "setuptools-finder": (
        "setuptools",
        "setuptools.build_meta",
        "lib",
        "[tool.setuptools.package-dir]\nshop = 'lib'\n",
    ),
    "hatchling": ("hatchling", "hatchling.build", "src/shop", ""),
    "flit": ("flit_core", "flit_core.buildapi", "src/shop", ""),
}


def package(project, backend, *extra, more=None):
    requirement, module, folder, settings = BACKENDS[backend]
    pyproject = (
        f"[build-system]\nrequires = ['{requirement}']\nbuild-backend = '{module}'\n"
        f"[project]\nname = 'shop'\nversion = '1'\ndescription = 'x'\n{settings}"
    )
    files = {".gitignore": IGNORE + "build/\n", "pyproject.toml": pyproject, f"{folder}/__init__.py": SHOP}
    project.start(files | {"tests/test_shop.py": TESTS} | (more or {}))
    for step in (
        ["venv", "-p", BIN / "python"],
        ["pip", "install", "-p", ".venv", "--link-mode", "copy", "pytest", *extra],
    ):
        subprocess.run([BIN / "uv", "-q", *step], cwd=project.root, check=True)
    project.env["PATH"] = os.defpath
    return project.write({f"{folder}/__init__.py": SHOP_FIXED, "tests/test_shop.py": TESTS + NEW_TEST})


@pytest.mark.parametrize("backend", BACKENDS)
def test_an_editable_install_leads_into_the_checkout(isolated, backend):
    package(isolated, backend, "-e", ".")
    done = isolated.verify(criteria("pytest -q")).expect("PASS")
    assert done.evidence["regression_proof"]["fail_to_pass"] == ["tests/test_shop.py::test_first_item"]


def test_a_write_in_place_never_reaches_the_users_environment(isolated):
    package(isolated, "hatchling", "-e", ".")
    (victim,) = isolated.root.glob(".venv/lib/*/site-packages/iniconfig/__init__.py")
    before = victim.read_bytes()
    check = f"pytest -q && echo 'raise SystemExit' >> {victim.relative_to(isolated.root)}"
    isolated.verify(criteria(check, f"true; {check}"), "--jobs", 1).expect("PASS")
    assert victim.read_bytes() == before


def test_an_installed_copy_is_named_as_a_leak(project):
    package(project, "hatchling", ".").verify(criteria("pytest -q")).expect("UNVERIFIED", "shop/__init__.py")


def test_uv_run(isolated):
    package(isolated, "hatchling", "-e", ".")
    done = isolated.verify(criteria(f"{BIN}/uv run --no-sync pytest -q")).expect("PASS")
    assert done.evidence["regression_proof"]["fail_to_pass"] == ["tests/test_shop.py::test_first_item"]


def test_tox_passes_our_reporter_on(project):
    tox = installed("python3.13/bin/tox")
    settings = (
        "[testenv]\nskip_install = true\nset_env = PYTHONPATH=src\ncommands = python -m unittest discover -s tests\n"
    )
    case = "import unittest, shop\nclass T(unittest.TestCase):\n def test_sum(self): assert shop.total([2])\n"
    project.start({"tox.ini": settings, "src/shop.py": SHOP, "tests/test_shop.py": case}).write(
        {"src/shop.py": SHOP_FIXED}
    )
    done = project.verify(criteria(f"{tox} -q"), "--no-suite").expect("PASS")
    assert done.evidence["regression_proof"]["fail_to_pass"] == ["tests/test_shop.py::T::test_sum"]


def test_an_editable_install_by_the_install_command_leads_into_each_tree(project):
    package(project, "flit")
    project.env |= {name: value for name, value in os.environ.items() if name.startswith(("UV_", "SSL_"))}
    done = project.verify(criteria("pytest -q"), "--install-command", f"{BIN}/uv pip install -e .").expect("PASS")
    assert done.evidence["regression_proof"]["fail_to_pass"] == ["tests/test_shop.py::test_first_item"]
    assert not list(project.root.glob(".venv/lib/*/site-packages/shop*"))
