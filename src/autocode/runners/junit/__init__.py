"""JUnit XML that any runner writes to $AUTOCODE_JUNIT, as one file or as a folder of them."""

from collections.abc import Iterator, Mapping

from autocode.runners.ecosystem import Files, ReporterPaths
from autocode.runners.events import Event

TEST_FILES: tuple[str, ...] = ()
SUPPORT_FILES: tuple[str, ...] = ()

REPORT = "junit.xml"


def suites(files: Files, path: str) -> list[str]:
    return []


def splice(path: str, product: bytes, tests: bytes) -> bytes | None:
    return None


def instrument(paths: ReporterPaths, env: Mapping[str, str]) -> dict[str, str]:
    return {"AUTOCODE_JUNIT": str(paths.channel / REPORT)}


def events(paths: ReporterPaths) -> Iterator[Event]:
    written = paths.channel / REPORT
    if written.exists() or written.is_symlink():
        from autocode.runners.junit.reports import read_reports  # slow to load, and seldom needed

        yield from read_reports(written, paths)
