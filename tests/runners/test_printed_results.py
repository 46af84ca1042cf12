"""Results and faults that are read from what a command prints: TAP, ctest and compilers' errors."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autocode.runners import causes, cmake, tap
from autocode.runners.ecosystem import EndedCommand, ReporterPaths
from autocode.runners.events import Event, fold
from tests.runners.harness import Tree

PATHS = ReporterPaths(Path("/nowhere"), Path("/nowhere"), Path("/root dir"))


def read_tap(output, heard=()):
    report = fold(tap.events(EndedCommand(PATHS, Tree({}), output=output), heard))
    return {name: test.outcome for name, test in report.tests.items()}, report.finished


@pytest.mark.parametrize(
    ("output", "outcomes", "finished"),
    [
        ("1..2\r\nok 1 - a\r\nnot ok 2 a\r\n", {"a": "passed", "a #2": "failed"}, True),
        ("ok - a # SKIP no\nnot ok - b # TODO\n    not ok 1 - inner\n1..2", {"a": "skipped", "b": "xfailed"}, True),
        ("ok 1 a\n1..1\n1..1\nnot ok 1 b\n", {"a": "passed", "b": "failed"}, True),
        ("1..2\nok 1 - a\n", {"a": "passed"}, False),
        ("TAP version 13\nok 1 - a\nBail out!", {"a": "passed"}, False),
        (  # tape
            "TAP version 13\n# adds\nnot ok 1 equal\n# took 12ms\nok 2 equal\n# halves\nok 3 equal\n1..3\n# tests 3",
            {"adds > equal": "failed", "adds > equal #2": "passed", "halves > equal": "passed"},
            True,
        ),
        ("TAP version 13\nnot ok 1 a\n# got five\nok 2 b\n1..2", {"a": "failed", "b": "passed"}, True),
        ("1..2\n# set up\nnot ok 1 a\n# got five\nok 2 b", {"a": "failed", "b": "passed"}, True),
        ("ok 7 - only the tail\n1..7\n", {}, True),
        ("ok  \texample.com/calc\t0.1s\nok\nok 200 from the server", {}, True),
    ],
)
def test_tap(output, outcomes, finished):
    assert read_tap(output) == (outcomes, finished)


def test_tap_is_not_read_from_a_log_that_was_cut():
    assert not list(tap.events(EndedCommand(PATHS, Tree({}), output="1..1\nok 1 - a\n", truncated=True), ()))


def test_tap_beside_another_runner_is_its_own_output():
    assert read_tap("1..1\nnot ok 1 - a\n", [Event("begin")]) == ({}, True)


@given(st.lists(st.booleans(), min_size=1), st.data())
def test_a_tap_stream_that_stops_short_never_ends(results, data):
    lines = [f"1..{len(results)}", *(f"{'not ' * bad}ok {n} - t{n}" for n, bad in enumerate(results, 1))]
    assert [outcome == "failed" for outcome in read_tap("\n".join(lines))[0].values()] == results
    outcomes, finished = read_tap("\n".join(lines[: data.draw(st.integers(0, len(results)))]))
    assert not (outcomes and finished)


@pytest.mark.parametrize(
    "line",
    [
        "[\x1b[1;31mERROR\x1b[m] /root dir/src/A.java:[3,1] cannot find symbol",
        "/root dir/src/A.java:3: error: cannot find symbol",
        "e: file:///root dir/src/A.kt:3:9 Unresolved reference: one",
        "../src/A.c:3:5: error: too many arguments to function",
        "src/A.ts(3,9): error TS2305: Module has no exported member",
        "src/A.ts:3:9 - error TS2305: Module has no exported member",
    ],
)
def test_a_compile_error_is_no_behaviour_and_names_its_file(line):
    ended = EndedCommand(PATHS, Tree({f"src/A.{ending}": "" for ending in ("java", "kt", "c", "ts")}))
    assert [(fault.cause, fault.file[:6], fault.line) for fault in causes.faults(line, ended.locate)] == [
        ("load", "src/A.", 3)
    ]


LISTS = """project(size C)
add_library(size {product}) # for tests (and more
set(NAMES {tests})
enable_testing()
foreach(name ${{NAMES}})
  add_test(NAME ${{name}} COMMAND ${{name}})
endforeach()
add_executable(check_{tests} tests/{tests}.c)
target_link_libraries(check_{tests} size)
install(TARGETS size)
"""


def test_only_the_test_parts_cross_in_cmake_lists():
    old, new, both = (LISTS.format(product=p, tests=t).encode() for p, t in ("aa", "bb", "ab"))
    assert cmake.splice("CMakeLists.txt", old, new) == both.replace(b" # for tests (and more", b"")
    assert cmake.splice("CMakeLists.txt", both, new) == both


@pytest.mark.parametrize("parent", ["TestX", "adds 1/2", "cart > adds", "adds [1]", "GET /a > b", "Vec<T>"])
@pytest.mark.parametrize("subtest", ["/one", " [one]", " > one", "/one/two", " > [one] two", " > /one"])
def test_a_subtest_in_a_joined_title_knows_its_parent(parent, subtest):
    tap_output = f"1..2\nok 1 - {parent}\nok 2 - {parent}{subtest}\n"
    ctest_output = f"Test project /a\n Start 1: {parent}\n Start 2: {parent}{subtest}\n"
    for reader, output in ((tap, tap_output), (cmake, ctest_output)):
        outer, inner = (event for event in reader.events(EndedCommand(PATHS, Tree({}), output=output), ()) if event.id)
        assert outer.name in inner.name.parents
