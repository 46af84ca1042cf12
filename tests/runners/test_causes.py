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
