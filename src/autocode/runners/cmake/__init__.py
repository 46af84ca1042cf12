"""CMake: ctest's results are read from what it prints, so they also arrive from behind `make test`."""

import re
import shutil
from collections.abc import Iterator, Sequence

from autocode.model.runs import Failure, Outcome
from autocode.runners import logs
from autocode.runners.cmake.lists import splice_lists
from autocode.runners.ecosystem import EndedCommand, Files
from autocode.runners.events import Event, numbered

TEST_FILES: tuple[str, ...] = ()
SUPPORT_FILES: tuple[str, ...] = (
    *(f"{stem}.{ending}" for stem in ("test_*", "*_test", "*_tests", "*_unittest") for ending in ("c", "cc", "cpp")),
    *("CTestConfig.cmake", "CTestCustom.cmake"),
)
MANIFESTS: tuple[str, ...] = ("vcpkg.json", "conanfile.txt", "conanfile.py", "conan.lock")
TWO_SIDED: tuple[str, ...] = ("CMakeLists.txt",)
RUNNER_CALL = r"\bctest\b"

_OPENS = re.compile(r"^Test project /", re.MULTILINE)
_STARTED = re.compile(r"^ +Start +(\d+): (.+)$", re.MULTILINE)
_RESULT = re.compile(r"^ *(?:\d+/\d+)? +Test +#(\d+): .*?(?:\.   (Passed)|\*\*\*(.+?)) +[\d.]+ sec$", re.MULTILINE)
_CLOSES = re.compile(r"^\d+% tests passed|^No tests were found", re.MULTILINE)
_OTHER_ECOSYSTEMS = ("pyproject.toml", "setup.py", "package.json", "Cargo.toml", "go.mod")


def suites(files: Files, path: str) -> list[str]:
    """None where CMake only builds a part of a project in another language."""
    tested = re.search(rb"(?i)enable_testing|include\s*\(\s*CTest", files.read("CMakeLists.txt") or b"")
    if not tested or any(name in files.paths for name in _OTHER_ECOSYSTEMS) or not shutil.which("ctest", path=path):
        return []
    return ["cmake -S . -B build && cmake --build build && ctest --test-dir build"]


def splice(path: str, product: bytes, tests: bytes) -> bytes | None:
    return splice_lists(product, tests)


def events(ended: EndedCommand, heard: Sequence[Event]) -> Iterator[Event]:
    for number, text in enumerate(_OPENS.split(logs.plain(ended.output))[1:]):
        names = dict(_STARTED.findall(text))
        results = {key: passed or other for key, passed, other in _RESULT.findall(text) if key in names}  # the last try
        if not names and not _CLOSES.search(text):
            continue  # it only listed its tests
        yield Event("begin", run=f"ctest-{number}", runner="ctest")
        yield from (Event("start", id=name) for key, name in names.items() if key not in results)
        yield from numbered(_test(names[key], results[key]) for key in sorted(results, key=int))
        if _CLOSES.search(text):
            yield Event("end", run=f"ctest-{number}")


def _test(name: str, status: str) -> Event:
    outcome: Outcome = (
        "passed" if status == "Passed" else "skipped" if re.search("Skipped|Disabled", status) else "failed"
    )
    failure = Failure("hang" if status == "Timeout" else "behaviour", status, asserted=status.startswith("Failed"))
    if status == "Not Run":
        failure = Failure("load", "its program was not built, or a test that it needs failed")
    return Event("test", id=name, outcome=outcome, failure=failure if outcome == "failed" else None)
