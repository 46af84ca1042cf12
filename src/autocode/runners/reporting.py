"""Sets the reporters up for a command, and gathers what they said."""

import itertools
import os
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from autocode.model.runs import TestReport
from autocode.process.environment import Mask
from autocode.runners import logs, python
from autocode.runners.ecosystem import ReporterPaths
from autocode.runners.events import EVENTS_FILE, Event, fold, read_events
from autocode.runners.table import ECOSYSTEMS

_SIDES, _MODULES = "test-side.list", "modules.list"


def write_list(path: Path, entries: Iterable[str]) -> str:
    path.write_bytes(os.fsencode("\0".join(entries)))
    return str(path)


def prepare_reporters(
    reporters: Path, test_side: Iterable[str], modules: Mapping[str, str], env: Mapping[str, str]
) -> None:
    """`modules` gives, for the import path of each changed product module, its path in the repository."""
    shutil.copytree(Path(__file__).with_name("reporters"), reporters)
    python.prepare(reporters, env)
    write_list(reporters / _SIDES, test_side)
    write_list(reporters / _MODULES, (f"{name}\n{path}" for name, path in modules.items()))


def instrumented(paths: ReporterPaths, env: Mapping[str, str]) -> dict[str, str]:
    result = dict(env) | {
        "AUTOCODE_EVENTS": str(paths.channel / EVENTS_FILE),
        "AUTOCODE_ROOT": str(paths.root),
        "AUTOCODE_SIDES": str(paths.reporters / _SIDES),
        "AUTOCODE_MODULES": str(paths.reporters / _MODULES),
    }
    for ecosystem in ECOSYSTEMS:
        result |= ecosystem.instrument(paths, result)
    return result


def read_report(paths: ReporterPaths, output: str, mask: Mask) -> TestReport:
    """`output` is the end of the command's log."""
    events = itertools.chain(read_events(paths.channel / EVENTS_FILE), *(each.events(paths) for each in ECOSYSTEMS))
    report = fold(_masked(event, mask) for event in events)
    # A reporter's account of a crash is exact, so the log's traceback is not read a second time.
    faults = [
        fault
        for fault in (logs.faults(output) if output else ())
        if not (report.failures and fault.cause == "missing-name")
    ]
    return replace(report, failures=(*report.failures, *faults))


def _masked(event: Event, mask: Mask) -> Event:
    if event.failure:
        event = replace(event, failure=replace(event.failure, message=mask.text(event.failure.message)))
    name, message = mask.text(event.id), mask.text(event.message)
    return event if (name, message) == (event.id, event.message) else replace(event, id=name, message=message)
