"""Sets the reporters up for a command, and gathers what they reported."""

import os
import shlex
import shutil
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from autocode.model.runs import TestReport
from autocode.runners import causes, jvm, table
from autocode.runners.coverage import line_coverage
from autocode.runners.ecosystem import EndedCommand, Files, ReporterPaths
from autocode.runners.events import EVENTS_FILE, fold, read_events
from autocode.runners.refine import Refiner

_SIDES, _CHANGED = "test-side.list", "changed.list"
_MEASURED = "measured"  # in the channel of a command that was asked for coverage
_READ_FOR_FAULTS = 64 << 10


def write_list(path: Path, entries: Iterable[str]) -> str:
    path.write_bytes(os.fsencode("\0".join(entries)))
    return str(path)


def _read_list(paths: ReporterPaths, name: str) -> frozenset[str]:
    return paths.added_tests.union(os.fsdecode((paths.reporters / name).read_bytes()).split("\0"))


def prepare_reporters(
    folder: Path, candidate: Files, test_side: Collection[str], changed: Collection[str], env: Mapping[str, str]
) -> None:
    """Fills the folder that all commands share. `changed` has every changed file, of either side."""
    shutil.copytree(Path(__file__).with_name("reporters"), folder)
    write_list(folder / _SIDES, test_side)
    write_list(folder / _CHANGED, changed)
    for preparer in table.PREPARERS:
        preparer.prepare(folder, candidate, set(changed) - set(test_side), env)


def instrumented(paths: ReporterPaths, env: Mapping[str, str]) -> dict[str, str]:
    result = dict(env) | {
        "AUTOCODE_EVENTS": str(paths.channel / EVENTS_FILE),
        "AUTOCODE_ROOT": str(paths.root),
        "AUTOCODE_SIDES": str(paths.reporters / _SIDES),
        "AUTOCODE_CHANGED": str(paths.reporters / _CHANGED),
    }
    if paths.added_tests:
        result["AUTOCODE_SIDES"] = write_list(paths.channel / _SIDES, _read_list(paths, _SIDES))
    if env.get("AUTOCODE_COVERAGE"):
        (paths.channel / _MEASURED).touch()
    for instrumenter in table.INSTRUMENTERS:
        result |= instrumenter.instrument(paths, result)
    return result


def wrapped(command: str, paths: ReporterPaths) -> str:
    """The command to run in place of `command`, in a project whose runner leaves its reports in the checkout."""
    wrapper = paths.reporters / jvm.WRAPPER
    return shlex.join(["exec", "bash", str(wrapper), command]) if wrapper.exists() else command


def read_report(
    paths: ReporterPaths, output: str, files: Files, succeeded: bool = False, truncated: bool = False
) -> TestReport:
    """Nothing in the report is masked.

    `output` is the command's log, which lacks its middle if it is `truncated`. `files` is the tree that ran.
    """
    test_side, changed = (_read_list(paths, name) for name in (_SIDES, _CHANGED))
    ended = EndedCommand(paths, files, test_side, output, succeeded, truncated)
    refiner = Refiner(files, test_side, changed)
    events = [refiner.refined(event) for event in read_events(paths.channel / EVENTS_FILE)]
    measured = (paths.channel / _MEASURED).exists()
    coverage = line_coverage(events, files, changed - test_side) if measured else {}
    for reader in table.READERS:
        events += list(reader.events(ended, events))
    report = fold(events)
    faults = causes.faults(output[-_READ_FOR_FAULTS:], ended.locate)
    # A reporter's account of a crash is exact, so the log's traceback is not read a second time.
    faults = [fault for fault in faults if not (report.failures and fault.cause == "missing-name")]
    if not succeeded:
        faults += causes.missed_thresholds(output)
    return replace(report, failures=(*report.failures, *faults), coverage=coverage)
