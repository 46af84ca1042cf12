"""Sets the reporters up for a command, and gathers what they said."""

import itertools
import os
import shutil
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from autocode.model.runs import TestReport
from autocode.runners import logs, table
from autocode.runners.ecosystem import Files, ReporterPaths
from autocode.runners.events import EVENTS_FILE, fold, read_events

_SIDES = "test-side.list"


def write_list(path: Path, entries: Iterable[str]) -> str:
    path.write_bytes(os.fsencode("\0".join(entries)))
    return str(path)


def prepare_reporters(
    folder: Path, candidate: Files, test_side: Iterable[str], changed: Collection[str], env: Mapping[str, str]
) -> None:
    """Fills the folder that all commands share. `changed` has the changed product files."""
    shutil.copytree(Path(__file__).with_name("reporters"), folder)
    write_list(folder / _SIDES, test_side)
    for preparer in table.PREPARERS:
        preparer.prepare(folder, candidate, changed, env)


def instrumented(paths: ReporterPaths, env: Mapping[str, str]) -> dict[str, str]:
    result = dict(env) | {
        "AUTOCODE_EVENTS": str(paths.channel / EVENTS_FILE),
        "AUTOCODE_ROOT": str(paths.root),
        "AUTOCODE_SIDES": str(paths.reporters / _SIDES),
    }
    for instrumenter in table.INSTRUMENTERS:
        result |= instrumenter.instrument(paths, result)
    return result


def read_report(paths: ReporterPaths, output: str, files: Files) -> TestReport:
    """`output` is the end of the command's log, and `files` the tree that ran. Nothing in the report is masked."""
    parsed = (reader.events(paths, files) for reader in table.READERS)
    report = fold(itertools.chain(read_events(paths.channel / EVENTS_FILE), *parsed))
    # A reporter's account of a crash is exact, so the log's traceback is not read a second time.
    faults = [fault for fault in logs.faults(output) if not (report.failures and fault.cause == "missing-name")]
    return replace(report, failures=(*report.failures, *faults))
