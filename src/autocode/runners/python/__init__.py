"""Python: pytest and unittest. Their reporters are in reporters/autocode_reporter/."""

import compileall
import os
import posixpath
import re
import shlex
import shutil
from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from autocode.process.capture import capture
from autocode.runners.ecosystem import Files, ReporterPaths
from autocode.runners.manifests import is_sample
from autocode.runners.python import settings
from autocode.runners.python.doctests import splice_doctests

TEST_FILES: tuple[str, ...] = ("test_*.py", "*_test.py", "tests.py", "test.py", "*_tests.py")
SUPPORT_FILES: tuple[str, ...] = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "tox.toml"),
    *("noxfile.py", ".coveragerc", "runtests.py", "run_tests.py", "*.ambr"),
)
MANIFESTS: tuple[str, ...] = (
    *("pyproject.toml", "setup.py", "setup.cfg", "*requirements*.txt", "requirements*.in", "constraints*.txt"),
    "requirements/*.txt",
    *("uv.lock", "poetry.lock", "pdm.lock", "pylock*.toml", "Pipfile", "Pipfile.lock", "environment.y*ml"),
)
TWO_SIDED: tuple[str, ...] = ("*.py", "pyproject.toml", "setup.cfg")
RUNNER_CALL = r"\b(pytest|py\.test|unittest|(manage\.py|django(-admin)?) test)\b"

# A .pth file in the copy of a virtual environment starts the reporter even when a command sets PYTHONPATH or passes -I.
PTH_NAME = "_autocode_reporter.pth"
PTH = (
    "import os, sys; reporters = os.environ.get('AUTOCODE_REPORTERS'); reporters and sys.hexversion >= 0x03080000 and "
    "(sys.path.append(reporters), __import__('autocode_reporter.boot'), sys.path.remove(reporters))\n"
)
_USER_SITES = [f"lib/python3.{minor}{build}/site-packages" for minor in range(8, 20) for build in ("", "t")]
_DEFINES_TESTS = re.compile(rb"^\s*(async )?def test", re.MULTILINE)
_NEEDS_PYTEST = re.compile(rb"^((async )?def test|(import|from) pytest|class Test\w*(\(\))?:)", re.MULTILINE)
_MOST_FILES_READ = 50


def suites(files: Files, path: str) -> list[str]:
    named = [name for name in sorted(files.paths) if name.endswith(".py") and _is_test_file(name)]
    texts = {name: files.read(name) or b"" for name in named[:_MOST_FILES_READ]}
    tests = [name for name, text in texts.items() if _DEFINES_TESTS.search(text)]
    configured = settings.configures_pytest(files)
    if not tests and not (configured and settings.test_patterns(files)):
        return []
    python = "python" if shutil.which("python", path=path) else "python3"
    if any(map(_NEEDS_PYTEST.search, texts.values())) or (configured and (not tests or _has_pytest(python, path))):
        return [f"{python} -m pytest -q"]
    if "manage.py" in files.paths:
        return [f"{python} manage.py test --noinput"]  # it would ask about a test database that was left behind
    return [f"{python} -m unittest discover{options}" for options in _discoveries(tests, files)]


def _has_pytest(python: str, path: str) -> bool:
    program = shutil.which(python, path=path)
    looks = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('pytest'))"
    return program is None or capture([program, "-B", "-c", looks], cwd=Path("/")).returncode == 0


def _is_test_file(path: str) -> bool:
    return not is_sample(path) and any(fnmatchcase(posixpath.basename(path), name) for name in TEST_FILES)


def _discoveries(tests: list[str], files: Files) -> list[str]:
    """Options for `unittest discover`, which enters packages only and takes one pattern."""
    found = set()
    for test in tests:
        start, name = posixpath.split(test)
        while start and f"{start}/__init__.py" in files.paths:
            start = posixpath.dirname(start)
        pattern = "" if name.startswith("test") else " -p '*_test*.py'"
        found.add((f" -s {shlex.quote(start)}" if start else "") + pattern)
    return sorted(found)


def splice(path: str, product: bytes, tests: bytes) -> bytes | None:
    if path.endswith(".py"):
        return splice_doctests(product, tests)
    return settings.splice(posixpath.basename(path), product, tests)


def prepare(reporters: Path, candidate: Files, changed: Collection[str], env: Mapping[str, str]) -> None:
    """Makes a user site among the reporters: the way into an interpreter that is not in a virtual environment."""
    modules = (f"{name}\n{path}" for path in changed if (name := _import_path(path, candidate)))
    (reporters / "modules.list").write_bytes(os.fsencode("\0".join(modules)))
    compileall.compile_dir(reporters / "autocode_reporter", quiet=2)  # or each command would compile it
    theirs = Path(env.get("PYTHONUSERBASE") or Path(env.get("HOME", "/"), ".local"))
    for site in [*_USER_SITES, "lib/python/site-packages"]:
        (reporters / "user" / site).mkdir(parents=True)
        chain = f"import site; site.addsitedir({str(theirs / site)!r})\n" if (theirs / site).is_dir() else ""
        (reporters / "user" / site / PTH_NAME).write_text(PTH + chain)


def instrument(paths: ReporterPaths, env: Mapping[str, str]) -> dict[str, str]:
    added = {
        "AUTOCODE_REPORTERS": str(paths.reporters),
        "AUTOCODE_MODULES": str(paths.reporters / "modules.list"),
        "PYTHONPATH": os.pathsep.join(filter(None, (str(paths.reporters / "site"), env.get("PYTHONPATH")))),
    }
    if not Path(env.get("HOME", "/"), "Library/Python").is_dir():  # a macOS user site, which we do not chain to
        added["PYTHONUSERBASE"] = str(paths.reporters / "user")
    return added


def _import_path(path: str, files: Files) -> str | None:
    """Where the module at `path` would lie once installed, or None when it is in no package or import root."""
    if not path.endswith(".py"):
        return None
    root = posixpath.dirname(path)
    while root and f"{root}/__init__.py" in files.paths:
        root = posixpath.dirname(root)
    if root == posixpath.dirname(path) and posixpath.basename(root) not in ("", "src", "lib"):
        return None
    return posixpath.relpath(path, root or ".")
