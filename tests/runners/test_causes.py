"""The wordings by which tools tell of a failure."""

import re

import pytest

from autocode.runners import causes

SAMPLES = {
    "program": [
        "bash: line 1: tool: command not found",
        "bash: line 1: ./run.sh: Permission denied",
        "bash: ./run.sh: /bin/zsh: bad interpreter: No such file or directory",
        "sh: 0: cannot open run.sh: No such file",
        "/usr/bin/env: 'node': No such file or directory",
        "make: tool: No such file or directory",
        "python3: can't open file '/a/run.py': [Errno 2] No such file or directory",
        "pyenv: pytest: command not found",
    ],
    "dependency": [
        "/usr/bin/python3: No module named pytest",
        "./run: error while loading shared libraries: libz.so.1: cannot open shared object file",
        "[ERROR] Failed to execute goal on project a: Could not resolve dependencies for project a:a:jar:1",
    ],
    "port": ["OSError: [Errno 98] Address already in use"],
    "missing-name": ["NameError: name 'total' is not defined"],
    "load": [
        "src/a.c:3:5: error: too many arguments to function",
        "[ERROR] src/A.java:[3,1] cannot find symbol",
        "CMake Error at CMakeLists.txt:4 (add_executable):",
        "./a_test.go:5:2: undefined: Total",
        "make: *** No rule to make target 'test'.  Stop.",
        "error[E0425]: cannot find function `total` in this scope",
        'npm error Missing script: "test"',
    ],
    "assertion": ["expected:<3> but was:<4>"],
    "unloaded": ["Test suite failed to run", "An error occurred while loading ./spec/a_spec.rb."],
    "unlinked": ["java.lang.NoSuchMethodError: 'int shop.Calc.total()'"],
    "unknown-name": [
        "java.lang.ClassNotFoundException: shop.Cart",
        "TypeError: calc.total is not a function",
        "Error: Call to undefined function total()",
        "Error: Unknown named parameter $tax",
    ],
    "signature": ["ArgumentError: wrong number of arguments (given 2, expected 1)"],
    "wrong-value": ["NoMethodError: undefined method `size' for nil:NilClass"],
    "threshold": [
        "Coverage failure: total of 75 is less than fail-under=100",
        "ERROR: Coverage for lines (64.29%) does not meet global threshold (90%)",
        'Jest: "global" coverage threshold for functions (80%) not met: 76.92%',
        "# ERROR: incomplete function coverage (50%)",
        "# Error: 80.00% line coverage does not meet threshold of 100%.",
        "Line coverage (50.00%) is below the expected minimum coverage (90.00%).",
    ],
}


@pytest.mark.parametrize("meaning", causes.WORDINGS)
def test_each_wording_has_a_sample(meaning):
    for pattern, sample in zip(causes.WORDINGS[meaning], SAMPLES[meaning], strict=True):
        assert re.search(pattern, sample), pattern


@pytest.mark.parametrize("cause", ["program", "dependency", "port", "missing-name", "load"])
def test_a_fault_is_found_anywhere_in_a_log(cause):
    for sample in SAMPLES[cause]:
        assert {(fault.cause, fault.message) for fault in causes.faults(f"before\n{sample}\nafter")} == {
            (cause, sample)
        }


@pytest.mark.parametrize("sample", SAMPLES["threshold"])
def test_a_missed_threshold_is_found_once(sample):
    (failure,) = causes.missed_thresholds(f"coverage: 50%\n\x1b[31m{sample}\x1b[0m\n{sample}\n")
    assert (failure.kind, failure.message) == ("coverage-threshold", sample)


@pytest.mark.parametrize(
    ("functions", "summary", "after", "is_missed"),
    [("50", "", "", True), ("100", "", "", False), ("50", ", fail: 1", "", False), ("50", "", "a.js: no-undef", False)],
)
def test_tap_tells_of_a_missed_threshold_only_by_its_table(functions, summary, after, is_missed):
    table = f"All files | 100 | 100 | {functions} | 100 | \n-----|-----\n"
    log = f"ok 1 - a.js\n{table}# {{ total: 2, pass: 1{summary} }}\n# time=9.5ms\n{after}"
    assert bool(causes.missed_thresholds(log)) == is_missed
