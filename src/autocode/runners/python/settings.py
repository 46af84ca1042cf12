"""The test settings inside pyproject.toml and setup.cfg."""

import re
import tomllib
from typing import Any

from autocode.runners.ecosystem import Files

_TOOLS = ("pytest", "tox", "coverage", "pytest_env")
_TEST_SECTION = re.compile(rb"^\[(?:tool:pytest|tox:tox|testenv|coverage:)[^\n]*\n?(?:(?!\[).*\n?)*", re.MULTILINE)
_PYTHON_FILES = re.compile(rb"^python_files\s*=\s*(\[[^]]*\]|.*(?:\n[ \t]+\S.*)*)", re.MULTILINE)
_HOLDERS = ("pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")


def configures_pytest(files: Files) -> bool:
    sections = re.compile(rb"^\[(tool[.:])?pytest", re.MULTILINE)
    return "conftest.py" in files.paths or any(sections.search(files.read(name) or b"") for name in _HOLDERS)


def test_patterns(files: Files) -> list[str]:
    """The project's own patterns for the names of test files, but for one that would take in all its code."""
    values = [value for name in _HOLDERS for value in _PYTHON_FILES.findall(files.read(name) or b"")]
    patterns = re.findall(r"[^\s\"',\[\]]+", b" ".join(values).decode(errors="replace"))
    return [pattern for pattern in patterns if pattern not in ("*.py", "__init__.py")]


def splice(name: str, product: bytes, tests: bytes) -> bytes | None:
    if name == "pyproject.toml":
        return _splice_pyproject(product, tests)
    if _TEST_SECTION.findall(product) == _TEST_SECTION.findall(tests):
        return product
    return _TEST_SECTION.sub(b"", product) + b"\n" + b"\n".join(_TEST_SECTION.findall(tests))


def _splice_pyproject(product: bytes, tests: bytes) -> bytes | None:
    try:
        ours, theirs = tomllib.loads(product.decode()), tomllib.loads(tests.decode())
    except ValueError:
        return None
    if _test_tools(ours) == _test_tools(theirs):
        return product
    import tomlkit  # slow to load, and seldom needed

    others = {name: part for name, part in table(ours, "tool").items() if name not in _TOOLS}
    return tomlkit.dumps(ours | {"tool": others | _test_tools(theirs)}).encode()


def pyproject(files: Files) -> dict[str, Any]:
    try:
        return tomllib.loads((files.read("pyproject.toml") or b"").decode("utf-8-sig"))
    except ValueError:
        return {}


def table(document: dict[str, Any], key: str) -> dict[str, Any]:
    found = document.get(key)
    return found if isinstance(found, dict) else {}


def _test_tools(document: dict[str, Any]) -> dict[str, Any]:
    return {name: part for name, part in table(document, "tool").items() if name in _TOOLS}
