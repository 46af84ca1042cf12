"""JUnit XML that any runner writes to $AUTOCODE_JUNIT, as one file or as a folder of them."""

from collections.abc import Iterator, Mapping

from autocode.runners.ecosystem import Files, ReporterPaths
from autocode.runners.events import Event

REPORT = "junit.xml"


def instrument(paths: ReporterPaths, env: Mapping[str, str]) -> dict[str, str]:
    return {"AUTOCODE_JUNIT": str(paths.channel / REPORT)}


def events(paths: ReporterPaths, files: Files) -> Iterator[Event]:
    written = paths.channel / REPORT
    if written.exists() or written.is_symlink():
        from autocode.runners.junit.reports import read_reports  # slow to load, and seldom needed

        yield from read_reports(written, paths)
