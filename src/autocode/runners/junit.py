"""JUnit XML in its many dialects: what any runner writes to $AUTOCODE_JUNIT, and the reports that we gather ourselves.

A report that cannot be read is a run with no end mark.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from autocode.model.runs import Failure, Outcome
from autocode.runners import causes
from autocode.runners.ecosystem import EndedCommand, ReporterPaths
from autocode.runners.events import Event, name_from_title, numbered

if TYPE_CHECKING:  # the XML parser is slow to load, and seldom needed
    from xml.etree.ElementTree import Element

REPORT = "junit.xml"
LARGEST_REPORT = 64 << 20

_GATHERED = "reports"
_ILLEGAL = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]|&#(?:x0*1[bB]|0*27);")  # runners copy colour codes in as they are
_SUITES = ("testsuites", "testsuite")
_PROBLEMS = ("failure", "error")
_FAILED = {"fail", "failed"}
_NOT_RUN = {"notrun", "skipped", "disabled", "ignored", "pending", "suppressed"}
_CLASS_FILES = (".java", ".kt", ".scala", ".groovy")
_PACKAGE = re.compile(r"^([a-z_]\w*(\.|$))+")  # as in `com.shop.CartTest` and `tests.test_cart`


def instrument(paths: ReporterPaths, env: Mapping[str, str]) -> dict[str, str]:
    (paths.channel / _GATHERED).mkdir(exist_ok=True)
    return {"AUTOCODE_JUNIT": str(paths.channel / REPORT), "AUTOCODE_GATHERED": str(paths.channel / _GATHERED)}


def events(ended: EndedCommand, heard: Sequence[Event]) -> Iterator[Event]:
    written = list(_read_reports(ended.paths.channel / REPORT, ended, heard))
    yield from written
    yield from _read_reports(ended.paths.channel / _GATHERED, ended, [*heard, *written])


def _reports(path: Path) -> list[Path]:
    if path.is_dir() and not path.is_symlink():
        return sorted(path.rglob("*.xml"))
    return [path] if os.path.lexists(path) else []


def _read_reports(place: Path, ended: EndedCommand, heard: Sequence[Event]) -> Iterator[Event]:
    reports = _reports(place)
    known = {_likeness(event) for event in heard if event.kind == "test"} if reports else set()
    for report in reports:
        try:
            root = _parse(report)
            if root.tag not in _SUITES and report != place:
                continue  # a folder of reports holds other XML too, such as TestNG's own
            tests = _tests(root, (), ended)
        except (OSError, ValueError, LookupError, RecursionError, SyntaxError) as error:
            yield Event("begin", run=str(report), runner="junit")
            yield Event("crash", failure=Failure("load", f"the JUnit report {report.name} cannot be read: {error}"))
            continue
        # A report that mostly repeats what we have heard already comes from the same runner, and says less.
        unheard = [test for test in tests if _likeness(test) not in known]
        is_a_repeat = 2 * len(unheard) < len(tests)
        yield Event("begin", run=str(report), runner="junit")
        yield from numbered(_last_attempts(unheard if is_a_repeat else tests, ended))
        yield Event("end", run=str(report))


def _likeness(test: Event) -> tuple[str, bool]:
    """What one result has in any two reports of it. They may disagree on its file, and on how its name divides."""
    return re.split(r"::| > ", test.id)[-1], test.outcome == "failed"


def _last_attempts(tests: list[Event], ended: EndedCommand) -> list[Event]:
    """In a build that succeeded, a failure that is followed by a pass of the same name was retried."""
    if not ended.succeeded:
        return tests
    last_pass = {test.id: position for position, test in enumerate(tests) if test.outcome == "passed"}
    return [test for position, test in enumerate(tests) if not test.failure or position >= last_pass.get(test.id, 0)]


def _parse(report: Path) -> Element:
    from defusedxml.ElementTree import ParseError, fromstring

    if report.is_symlink() or not report.is_file() or report.stat().st_size > LARGEST_REPORT:
        raise ValueError(f"it is not a plain file of at most {LARGEST_REPORT >> 20} MiB")
    data = report.read_bytes()
    try:
        root: Element = fromstring(data)
    except ParseError:  # Control characters are not stripped at once, since that would destroy a report in UTF-16.
        root = fromstring(_ILLEGAL.sub(b"", data).lstrip())
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]  # without its namespace
    return root


def _tests(suite: Element, outer_suites: tuple[Element, ...], ended: EndedCommand) -> list[Event]:
    if suite.tag not in _SUITES:
        raise ValueError(f"its root is <{suite.tag}>, and not <testsuites> or <testsuite>")
    suites = (*outer_suites, suite)
    tests = [_test(case, suites, ended) for case in suite.findall("testcase")]
    for inner in suite:
        if inner.tag in _SUITES:
            tests += _tests(inner, suites, ended)
    message = _own_failure(suite, ended)
    if message is not None and not any(test.failure for test in tests):
        name = _portable(suite.get("name") or "the JUnit report", ended)
        tests.append(Event("test", id=name, name=name_from_title(name), failure=Failure("load", message)))
    return tests


def _own_failure(suite: Element, ended: EndedCommand) -> str | None:
    """What a suite says of a failure, apart from its tests."""
    for child in suite:
        if child.tag in _PROBLEMS:
            return child.get("message") or child.text or ""
    counts_failures = any(re.fullmatch(r"0*[1-9]\d*", suite.get(key, "")) for key in ("errors", "failures"))
    # Surefire 2.22 counts the failed attempts of a test that passed when it was retried.
    was_retried = ended.succeeded and any("flaky" in element.tag for element in suite.iter())
    return "it counts failures and names none" if counts_failures and not was_retried else None


def _test(case: Element, suites: tuple[Element, ...], ended: EndedCommand) -> Event:
    file, failure = _file(case, suites, ended), _failure(case, ended)
    outcome: Outcome = "passed"
    if failure:
        stands_for_a_file = bool(file) or case.get("status") == "broken"
        outcome = "broken" if stands_for_a_file and causes.tells_of("unloaded", failure.message) else "failed"
    elif case.find(".//skipped") is not None or _statuses(case) & _NOT_RUN:
        outcome = "skipped"

    title = _portable(case.get("name") or "unnamed", ended)
    classname = _portable(case.get("classname", ""), ended)
    suite_names = [_portable(suite.attrib["name"], ended) for suite in suites if _is_named_suite(suite)]
    test_id = "::".join(filter(None, (classname or " > ".join(suite_names), title)))
    groups = suite_names
    if classname:
        groups = [classname if classname == file else _PACKAGE.sub("", classname)]
    name = name_from_title(title, [group for group in groups if group != file])
    return Event("test", id=test_id, file=file, name=name, outcome=outcome, failure=failure)


def _is_named_suite(suite: Element) -> bool:
    return suite.tag == "testsuite" and bool(suite.get("name"))


def _file(case: Element, suites: tuple[Element, ...], ended: EndedCommand) -> str:
    """The file that the report names, or else the one that a JVM class of this name would be in."""
    holders = (case, *reversed(suites))
    named = next((holder.attrib["file"] for holder in holders if holder.get("file")), "")
    class_path = case.get("classname", "").partition("$")[0].replace(".", "/")
    for name in (named, *(class_path + ending for ending in _CLASS_FILES)):
        if file := ended.locate(name):
            return file
    return named.removeprefix(f"{ended.paths.root}/").removeprefix("./")


def _failure(case: Element, ended: EndedCommand) -> Failure | None:
    for problem in case.iter():
        if problem.tag in _PROBLEMS:
            heading = ": ".join(filter(None, (problem.get("type"), problem.get("message"))))
            return causes.describe(heading, problem.text or "", ended, is_failure=problem.tag == "failure")
    return Failure("behaviour") if _statuses(case) & _FAILED else None


def _statuses(case: Element) -> set[str]:
    return {case.get("status", "").lower(), case.get("result", "").lower()}


def _portable(text: str, ended: EndedCommand) -> str:
    return text.replace(f"{ended.paths.root}/", "")
