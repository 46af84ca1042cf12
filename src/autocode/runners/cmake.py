"""CMake: ctest's results are read from what it prints, so they also arrive from behind `make test`."""

import re
import shutil
from collections.abc import Iterator, Sequence

from autocode.model.runs import Failure, Outcome
from autocode.runners import causes
from autocode.runners.ecosystem import EndedCommand, Files
from autocode.runners.events import Event, name_from_title, numbered

_TEST_STEMS = ("test_*", "*_test", "*_tests", "*_unittest")

TEST_FILES: tuple[str, ...] = ()
SUPPORT_FILES: tuple[str, ...] = (
    *(f"{stem}.{ending}" for stem in _TEST_STEMS for ending in ("c", "cc", "cpp")),
    "CTestConfig.cmake",
    "CTestCustom.cmake",
)
MANIFESTS: tuple[str, ...] = ("vcpkg.json", "conanfile.txt", "conanfile.py", "conan.lock")
TWO_SIDED: tuple[str, ...] = ("CMakeLists.txt",)
PROJECT_FILES: tuple[str, ...] = ("CMakeLists.txt",)
RUNNERS: tuple[str, ...] = ("ctest",)
SUFFIXES: tuple[str, ...] = ()

_OTHER_ECOSYSTEMS = ("pyproject.toml", "setup.py", "package.json", "Cargo.toml", "go.mod")

_OPENS = re.compile(r"^Test project /", re.MULTILINE)
_STARTED = re.compile(r"^ +Start +(\d+): (.+)$", re.MULTILINE)
_RESULT = re.compile(r"^ *(?:\d+/\d+)? +Test +#(\d+): .*?(?:\.   (Passed)|\*\*\*(.+?)) +[\d.]+ sec$", re.MULTILINE)
_CLOSES = re.compile(r"^\d+% tests passed|^No tests were found", re.MULTILINE)

_TOKEN = re.compile(rb'#?\[(=*)\[.*?\]\1\]|#[^\n]*|"(?:\\.|[^"\\])*"|\\.|\w+|[()]', re.DOTALL)
_BLOCKS = (b"if", b"foreach", b"while", b"function", b"macro", b"block")
_MENTIONS_TESTS = re.compile(rb"(?<![a-z])([cg]|google|unit)?test(s|ing)?(?![a-z])|catch2", re.IGNORECASE)
_BUILDS_PRODUCT = re.compile(rb"\b(project|install)\s*\(|\badd_library\s*\(\s*(?!\S*test)", re.IGNORECASE)
_DEFINES_TARGET = re.compile(rb"\badd_executable\s*\(\s*([\w-]+)", re.IGNORECASE)
_SETS_UP_TARGET = re.compile(rb"(?:target_\w+|set_target_properties|add_dependencies)\s*\(\s*([\w-]+)", re.IGNORECASE)
_ASSIGNS = re.compile(rb"(?:set\s*\(|list\s*\(\s*APPEND)\s*(\w+)", re.IGNORECASE)


def suites(files: Files, path: str) -> list[str]:
    """There is none where CMake only builds a part of a project in another language."""
    tested = re.search(rb"(?i)enable_testing|include\s*\(\s*CTest", files.read("CMakeLists.txt") or b"")
    if not tested or any(name in files.paths for name in _OTHER_ECOSYSTEMS) or not shutil.which("ctest", path=path):
        return []
    return ["cmake -S . -B build && cmake --build build && ctest --test-dir build"]


def events(ended: EndedCommand, heard: Sequence[Event]) -> Iterator[Event]:
    for run, text in enumerate(_OPENS.split(causes.without_colour(ended.output))[1:]):
        titles = dict(_STARTED.findall(text))  # by the test's number
        if not titles and not _CLOSES.search(text):
            continue  # it only listed its tests
        # Of a test that was tried several times, the last status stands.
        statuses = {number: passed or other for number, passed, other in _RESULT.findall(text) if number in titles}
        yield Event("begin", run=f"ctest-{run}", runner="ctest")
        for number, title in titles.items():
            if number not in statuses:
                yield Event("start", id=title, name=name_from_title(title))
        yield from numbered(_test(titles[number], statuses[number]) for number in sorted(statuses, key=int))
        if _CLOSES.search(text):
            yield Event("end", run=f"ctest-{run}")


def _test(title: str, status: str) -> Event:
    outcome: Outcome = "failed"
    failure = None
    if status == "Passed":
        outcome = "passed"
    elif "Skipped" in status or "Disabled" in status:
        outcome = "skipped"
    elif status == "Not Run":
        failure = Failure("load", "its program was not built, or a test that it needs failed")
    else:
        failure = Failure("hang" if status == "Timeout" else "behaviour", status, asserted=status.startswith("Failed"))
    return Event("test", id=title, name=name_from_title(title), outcome=outcome, failure=failure)


def splice(path: str, product: bytes, tests: bytes) -> bytes | None:
    """The test parts of a CMakeLists.txt are the commands that register tests, and those that only serve them."""
    ours, theirs = _commands(product), _commands(tests)
    old, new = _test_parts(ours), _test_parts(theirs)
    is_unchanged = [command for command in ours if command in old] == [command for command in theirs if command in new]
    if not product or is_unchanged:
        return product
    kept = [command for command in ours if command not in old or command in new]
    positions = {command: position for position, command in enumerate(kept)}
    # Each new part goes before the command that follows it in its own file, and so after all that it needs.
    slots = [[command] for command in kept] + [[]]
    follower = len(kept)
    for command in reversed(theirs):
        if command in positions:
            follower = positions[command]
        elif command in new:
            slots[follower].insert(0, command)
    return b"".join(command + b"\n" for slot in slots for command in slot)


def _commands(text: bytes) -> list[bytes]:
    """The top-level commands. A block, from `if` to `endif`, is one."""
    commands = []
    start = None
    open_brackets = open_blocks = 0
    for token in _TOKEN.finditer(text):
        word = token[0].lower()
        if word == b"(":
            open_brackets += 1
        elif word == b")":
            open_brackets -= 1
            if not open_brackets and open_blocks <= 0 and start is not None:
                commands.append(text[start : token.end()])
                start = None
        elif not open_brackets and word.replace(b"_", b"").isalnum():
            if start is None:
                start = token.start()
            if word.removeprefix(b"end") in _BLOCKS:
                open_blocks += -1 if word.startswith(b"end") else 1
    return commands


def _test_parts(commands: list[bytes]) -> set[bytes]:
    parts = set(filter(_is_about_tests, commands))
    targets = {target for command in parts for target in _DEFINES_TARGET.findall(command)}
    parts |= _naming(targets, _SETS_UP_TARGET, commands)
    # A list that only a test's loop runs over names tests. One of source files is the product's.
    loop_heads = b" ".join(re.findall(rb"(?i)\bforeach\s*\([^)]*", b" ".join(parts)))
    used_by_product = re.findall(rb"\$\{(\w+)\}", b" ".join(set(commands) - parts))
    lists_of_tests = set(re.findall(rb"\w+", loop_heads)).difference(used_by_product)
    return parts | _naming(lists_of_tests, _ASSIGNS, commands)


def _is_about_tests(command: bytes) -> bool:
    code = re.sub(rb"#.*", b"", command)
    return bool(_MENTIONS_TESTS.search(code)) and not _BUILDS_PRODUCT.search(code)


def _naming(names: set[bytes], form: re.Pattern[bytes], commands: list[bytes]) -> set[bytes]:
    """The commands of this form whose first argument is one of `names`."""
    return {match.string for match in map(form.match, commands) if match and match[1] in names}
