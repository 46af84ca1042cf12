from pathlib import Path
from types import SimpleNamespace

import pytest

from autocode.runners.diagnostics import read_static_report
from autocode.runners.ecosystem import EndedCommand, ReporterPaths


def read(output, command="lint", truncated=False):
    paths, files = ReporterPaths(Path(), Path(), Path("/repo")), SimpleNamespace(paths={"src/a.x", "web/src/a.x"})
    report = read_static_report(command, EndedCommand(paths, files, (), output, False, truncated))
    return [(item.path, item.line, item.message, item.is_warning) for item in report.diagnostics]


@pytest.mark.parametrize(
    "output",
    [
        "src/a.x:3: error bad\nsrc/a.x:3: note: see here\nFound 1 error",
        "./src/a.x:3:14: error bad",
        "vet: ./src/a.x:3:14: error bad",
        "  /repo/src/a.x:3:14 - error bad",
        "src/a.x(3,14): error bad",
        "\x1b[96msrc/a.x\x1b[0m:3:14 - error bad",
        "error bad\n  --> src/a.x:3:14\n   |\n3 | x\nnote: defined here\n --> src/a.x:9:1",
        "\n/repo/src/a.x\n  3:14  error  bad\n\n1 problem",
        "/repo/src/a.x:3:14\nerror bad",
        "[ERROR] /repo/src/a.x:[3,14] error bad",
    ],
)
def test_the_usual_formats(output):
    assert read(output) == [("src/a.x", 3, "error bad", False)]


def test_paths_start_in_the_commands_folder():
    assert read("src/a.x:3: warning: odd", "cd ./web && lint") == [("web/src/a.x", 3, "warning: odd", True)]


def test_a_crash_and_a_log_that_was_cut_have_none():
    assert read("/usr/lib/tool.py:3: DeprecationWarning: old\n    at run (/repo/src/a.x:3:14)") == []
    assert read("src/a.x:3: error bad", truncated=True) == []
