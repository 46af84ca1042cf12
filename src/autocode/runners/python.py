"""Python: pytest and unittest. Their reporters are in reporters/autocode_reporter/."""

import ast
import os
import posixpath
import re
import shlex
import shutil
import tomllib
import warnings
from collections.abc import Collection, Iterator, Mapping
from fnmatch import fnmatchcase
from itertools import accumulate
from pathlib import Path
from typing import Any

from autocode.process import bytecode
from autocode.process.capture import capture
from autocode.runners import make
from autocode.runners.ecosystem import Files, ReporterPaths
from autocode.runners.projects import Subfolder, in_folder, is_sample, project_folders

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
PROJECT_FILES: tuple[str, ...] = ("pyproject.toml", "setup.py", "setup.cfg", "manage.py")
RUNNERS: tuple[str, ...] = ("pytest", "unittest")
SUFFIXES: tuple[str, ...] = (".py",)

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
_SCRIPT = "scripts/test.sh"
_STARTS_RUNNER = re.compile(rb"\b(pytest|unittest|manage\.py test)\b")
_STARTS_A_PROJECT = (*PROJECT_FILES, "Pipfile", "requirements.txt", "pytest.ini", "tox.ini")

_LOCKS = {
    "uv.lock": "uv sync --frozen",
    "poetry.lock": "POETRY_VIRTUALENVS_IN_PROJECT=1 poetry install",
    "pdm.lock": "pdm sync",
    "Pipfile.lock": "PIPENV_VENV_IN_PROJECT=1 pipenv sync --dev",
}
_FOR_TESTS = r"(dev|tests?|testing)"
_REQUIREMENTS = re.compile(rf"({_FOR_TESTS}[-_])?requirements([-_/]({_FOR_TESTS}|base))?\.txt")

_TEST_TOOLS = ("pytest", "tox", "coverage", "pytest_env")
_TEST_SECTION = re.compile(rb"^\[(?:tool:pytest|tox:tox|testenv|coverage:)[^\n]*\n?(?:(?!\[).*\n?)*", re.MULTILINE)
_PYTHON_FILES = re.compile(rb"^python_files\s*=\s*(\[[^]]*\]|.*(?:\n[ \t]+\S.*)*)", re.MULTILINE)
_SETTINGS_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def prepare(reporters: Path, candidate: Files, changed: Collection[str], env: Mapping[str, str]) -> None:
    """Makes a user site among the reporters: the way into an interpreter that is not in a virtual environment."""
    import_paths = {path: _import_path(path, candidate) for path in changed}
    modules = [f"{import_path}\n{path}" for path, import_path in import_paths.items() if import_path]
    (reporters / "modules.list").write_bytes(os.fsencode("\0".join(modules)))
    if any(path.endswith(".py") for path in candidate.paths):
        bytecode.precompile(reporters / "autocode_reporter", env)  # or each process would compile it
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


def _import_root(path: str, files: Files) -> str:
    """The nearest folder above a module that is no package."""
    root = posixpath.dirname(path)
    while root and f"{root}/__init__.py" in files.paths:
        root = posixpath.dirname(root)
    return root


def _import_path(path: str, files: Files) -> str | None:
    """Where the module at `path` would lie once installed, or None when it is in no package or import root."""
    if not path.endswith(".py"):
        return None
    root = _import_root(path, files)
    if root == posixpath.dirname(path) and posixpath.basename(root) not in ("", "src", "lib"):
        return None
    return posixpath.relpath(path, root or ".")


def suites(files: Files, path: str) -> list[str]:
    """A project in a folder of its own is tested from there, and what is left from the root."""
    named = [name for name in sorted(files.paths) if name.endswith(".py") and _is_test_file(name)]
    inner = _inner_projects(files, named)
    own = [name for name in named if not name.startswith(tuple(f"{folder}/" for folder in inner))]
    commands = _own_suites(files, own, inner, path) if own or not inner else []
    return commands + [
        in_folder(folder, suite) for folder in inner for suite in _inner_suites(Subfolder(files, folder), path)
    ]


def _inner_suites(files: Files, path: str) -> list[str]:
    """The project's own target comes first, where it starts the runner itself and not in a container."""
    targets = {make.own_target(files): make.own_recipe(files), f"bash {_SCRIPT}": files.read(_SCRIPT) or b""}
    direct = [target for target, text in targets.items() if _STARTS_RUNNER.search(text) and b"docker" not in text]
    return direct[:1] or suites(files, path)


def _inner_projects(files: Files, tests: list[str]) -> list[str]:
    """The outermost folders that hold a project and some of `tests`. Settings at the root keep the suite whole."""
    folders: list[str] = []
    if not tests:
        return folders
    for folder in sorted({folder for name in _STARTS_A_PROJECT for folder in project_folders(files, name)} - {""}):
        held = [name for name in tests if name.startswith(f"{folder}/")]
        is_nested = any(folder.startswith(f"{outer}/") for outer in folders)
        if held and not is_nested and not _is_imported_from_above(files, folder, held):
            folders.append(folder)
    if folders and ("manage.py" in files.paths or _configures_pytest(files)):
        hold_every_test = all(name.startswith(tuple(f"{folder}/" for folder in folders)) for name in tests)
        have_settings = all(_configures_pytest(Subfolder(files, folder)) for folder in folders)
        return folders if hold_every_test and have_settings and "conftest.py" not in files.paths else []
    return folders


def _is_imported_from_above(files: Files, folder: str, tests: list[str]) -> bool:
    """Whether its tests name the folder itself in their imports, as in `from backend.app import main`."""
    top = folder.partition("/")[0]
    if any(path.startswith((f"{folder}/{top}/", f"{folder}/src/{top}/", f"{folder}/{top}.py")) for path in files.paths):
        return False
    imports = re.compile(rb"^\s*(from|import) +%s\b" % re.escape(os.fsencode(folder.replace("/", "."))), re.MULTILINE)
    return any(imports.search(files.read(name) or b"") for name in tests[:_MOST_FILES_READ])


def _own_suites(files: Files, named: list[str], left_out: list[str], path: str) -> list[str]:
    texts = {name: files.read(name) or b"" for name in named[:_MOST_FILES_READ]}
    tests = [name for name, text in texts.items() if _DEFINES_TESTS.search(text)]
    configured = _configures_pytest(files)
    if not tests and not (configured and test_patterns(files)):
        return []
    python = "python" if shutil.which("python", path=path) else "python3"
    if any(map(_NEEDS_PYTEST.search, texts.values())) or (configured and (not tests or _has_pytest(python, path))):
        return [shlex.join([python, "-m", "pytest", "-q", *(f"--ignore={folder}" for folder in left_out)])]
    if "manage.py" in files.paths:
        return [f"{python} manage.py test --noinput"]  # it would ask about a test database that was left behind
    return [f"{python} -m unittest discover{options}" for options in _discoveries(tests, files)]


def _has_pytest(python: str, path: str) -> bool:
    program = shutil.which(python, path=path)
    probe = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('pytest'))"
    return program is None or capture([program, "-B", "-c", probe], cwd=Path("/")).returncode == 0


def _is_test_file(path: str) -> bool:
    return not is_sample(path) and any(fnmatchcase(posixpath.basename(path), name) for name in TEST_FILES)


def _discoveries(tests: list[str], files: Files) -> list[str]:
    """Options for `unittest discover`, which enters packages only and takes one pattern."""
    options = set()
    for test in tests:
        root = _import_root(test, files)
        start = f" -s {shlex.quote(root)}" if root else ""
        pattern = "" if posixpath.basename(test).startswith("test") else " -p '*_test*.py'"
        options.add(start + pattern)
    return sorted(options)


def _configures_pytest(files: Files) -> bool:
    sections = re.compile(rb"^\[(tool[.:])?pytest", re.MULTILINE)
    return "conftest.py" in files.paths or any(sections.search(files.read(name) or b"") for name in _SETTINGS_FILES)


def test_patterns(files: Files) -> list[str]:
    """The project's own patterns for the names of test files, except any that would take in all of its code."""
    values = [value for name in _SETTINGS_FILES for value in _PYTHON_FILES.findall(files.read(name) or b"")]
    patterns = re.findall(r"[^\s\"',\[\]]+", b" ".join(values).decode(errors="replace"))
    return [pattern for pattern in patterns if pattern not in ("*.py", "__init__.py")]


def install_commands(files: Files) -> list[str]:
    """What the root installs covers the members of its workspace."""
    if own := _own_install(files):
        return own
    inner = _inner_projects(files, [name for name in files.paths if name.endswith(".py") and _is_test_file(name)])
    return [in_folder(folder, command) for folder in inner for command in _own_install(Subfolder(files, folder))]


def _own_install(files: Files) -> list[str]:
    if locked := [command for lock, command in _LOCKS.items() if lock in files.paths]:
        return locked[:1]
    wanted = [f"-r {name}" for name in sorted(files.paths) if _REQUIREMENTS.fullmatch(name)]
    document = _pyproject(files)
    extras = _for_tests(_table(_table(document, "project"), "optional-dependencies"))
    if "project" in document or "setup.py" in files.paths:
        wanted.append("-e " + shlex.quote(f".[{','.join(extras)}]" if extras else "."))
    groups = _table(document, "dependency-groups")
    wanted += [shlex.quote(name) for group in _for_tests(groups) for name in groups[group] if isinstance(name, str)]
    return [f"python3 -m venv .venv && .venv/bin/pip install {' '.join(wanted)}"] if wanted else []


def _for_tests(groups: dict[str, object]) -> list[str]:
    return [name for name, listed in groups.items() if re.fullmatch(_FOR_TESTS, name) and isinstance(listed, list)]


def build_commands(files: Files) -> list[str]:
    return ["python setup.py build_ext --inplace"] if b"ext_modules" in (files.read("setup.py") or b"") else []


def _pyproject(files: Files) -> dict[str, Any]:
    try:
        return tomllib.loads((files.read("pyproject.toml") or b"").decode("utf-8-sig"))
    except ValueError:
        return {}


def _table(document: dict[str, Any], key: str) -> dict[str, Any]:
    value = document.get(key)
    return value if isinstance(value, dict) else {}


def splice(path: str, product: bytes, tests: bytes) -> bytes | None:
    if path.endswith(".py"):
        return _splice_doctests(product, tests)
    return _splice_pyproject(product, tests) if path.endswith(".toml") else _splice_setup_cfg(product, tests)


def _splice_setup_cfg(product: bytes, tests: bytes) -> bytes:
    sections = _TEST_SECTION.findall(tests)
    if _TEST_SECTION.findall(product) == sections:
        return product
    return _TEST_SECTION.sub(b"", product) + b"\n" + b"\n".join(sections)


def _splice_pyproject(product: bytes, tests: bytes) -> bytes | None:
    try:
        ours, theirs = tomllib.loads(product.decode()), tomllib.loads(tests.decode())
    except ValueError:
        return None
    if _test_tools(ours) == _test_tools(theirs):
        return product
    import tomlkit  # slow to load, and seldom needed

    others = {name: part for name, part in _table(ours, "tool").items() if name not in _TEST_TOOLS}
    return tomlkit.dumps(ours | {"tool": others | _test_tools(theirs)}).encode()


def _test_tools(document: dict[str, Any]) -> dict[str, Any]:
    return {name: part for name, part in _table(document, "tool").items() if name in _TEST_TOOLS}


def _splice_doctests(product: bytes, tests: bytes) -> bytes | None:
    """`product` with the docstrings of `tests`, wherever both have one and either holds an example."""
    if not product or not tests or b">>>" not in product + tests:
        return None
    try:
        ours, theirs = _docstrings(product), _docstrings(tests)
    except (SyntaxError, ValueError, RecursionError):
        return None
    last_first = sorted(ours.keys() & theirs.keys(), key=lambda name: ours[name].start, reverse=True)
    for name in last_first:
        old, new = ours[name], theirs[name]
        if _examples(product[old]) != _examples(tests[new]):
            product = product[: old.start] + tests[new] + product[old.stop :]
    return product


def _examples(docstring: bytes) -> list[bytes]:
    return [block[block.index(b">>>") :].strip() for block in docstring.split(b"\n\n") if b">>>" in block]


def _docstrings(source: bytes) -> dict[str, slice]:
    """The bytes of each docstring, by the dotted name of what it documents."""
    line_starts = [0, *accumulate(map(len, source.splitlines(keepends=True)))]
    with warnings.catch_warnings(action="ignore"):
        module = ast.parse(source)
    places = {}
    for name, docstring in _documented(module, ""):
        start = line_starts[docstring.lineno - 1] + docstring.col_offset
        end = line_starts[(docstring.end_lineno or 1) - 1] + (docstring.end_col_offset or 0)
        places[name] = slice(start, end)
    return places


def _documented(node: ast.Module | _Definition, name: str) -> Iterator[tuple[str, ast.stmt]]:
    if ast.get_docstring(node) is not None:
        yield name, node.body[0]
    for child in node.body:
        if isinstance(child, _Definition):
            yield from _documented(child, f"{name}.{child.name}")
