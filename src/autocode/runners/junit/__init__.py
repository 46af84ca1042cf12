"""JUnit XML: what any runner writes to $AUTOCODE_JUNIT, and the reports that we get from a runner ourselves."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from autocode.runners.ecosystem import EndedCommand, ReporterPaths
from autocode.runners.events import Event

REPORT = "junit.xml"
_GATHERED = "reports"


def instrument(paths: ReporterPaths, env: Mapping[str, str]) -> dict[str, str]:
    (paths.channel / _GATHERED).mkdir(exist_ok=True)
    return {"AUTOCODE_JUNIT": str(paths.channel / REPORT), "AUTOCODE_GATHERED": str(paths.channel / _GATHERED)}


def events(ended: EndedCommand, heard: Sequence[Event]) -> Iterator[Event]:
    groups = [_reports(ended.paths.channel / name) for name in (REPORT, _GATHERED)]
    if any(groups):
        from autocode.runners.junit.reports import read_reports  # slow to load, and seldom needed

        written = list(read_reports(groups[0], ended, heard))
        yield from (*written, *read_reports(groups[1], ended, [*heard, *written]))


def _reports(path: Path) -> list[Path]:
    if path.is_dir() and not path.is_symlink():
        return sorted(path.rglob("*.xml"))
    return [path] if os.path.lexists(path) else []
