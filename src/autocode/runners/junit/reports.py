"""Reads JUnit XML in its many dialects. A report that cannot be read is a run with no end mark."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

from defusedxml.ElementTree import fromstring
from junitparser import Error, Skipped, TestCase
from junitparser import Failure as FailureElement

from autocode.model.runs import Failure, Outcome
from autocode.runners import failure_text
from autocode.runners.ecosystem import EndedCommand
from autocode.runners.events import Event, numbered

LARGEST_REPORT = 64 << 20

_ILLEGAL = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]|&#(?:x0*1[bB]|0*27);")  # runners copy colour codes in as they are
_NOT_RUN = ("notrun", "skipped", "disabled", "ignored", "pending", "suppressed")
_ROOTS = ("testsuites", "testsuite")
_CLASS_FILES = (".java", ".kt", ".scala", ".groovy")


def read_reports(reports: list[Path], ended: EndedCommand, heard: Sequence[Event]) -> Iterator[Event]:
    known = {_key(event) for event in heard if event.kind == "test"}
    for report in reports:
        try:
            root = _parse(report)
            if root.tag not in _ROOTS and report.parent != ended.paths.channel:
                continue  # a folder of reports holds other XML too, such as TestNG's own
            tests = list(_tests(root, (), ended))
        except (OSError, ValueError, LookupError, RecursionError, ElementTree.ParseError) as error:
            yield Event("begin", run=str(report), runner="junit")
            yield Event("crash", failure=Failure("load", f"the JUnit report {report.name} cannot be read: {error}"))
            continue
        # A report that mostly repeats what we have heard already comes from the same runner, and says less.
        news = [test for test in tests if _key(test) not in known]
        yield Event("begin", run=str(report), runner="junit")
        yield from numbered(_last_attempts(news if 2 * len(news) < len(tests) else tests, ended))
        yield Event("end", run=str(report))


def _last_attempts(tests: list[Event], ended: EndedCommand) -> list[Event]:
    """In a build that succeeded, a failure that is followed by a pass of the same name was retried."""
    passes = {test.id: at for at, test in enumerate(tests) if test.outcome == "passed" and ended.succeeded}
    return [test for at, test in enumerate(tests) if not (test.failure and at < passes.get(test.id, 0))]


def _key(test: Event) -> tuple[str, bool]:
    return re.split(r"::| > ", test.id)[-1], test.outcome == "failed"


def _parse(report: Path) -> ElementTree.Element:
    if report.is_symlink() or not report.is_file() or report.stat().st_size > LARGEST_REPORT:
        raise ValueError(f"it is not a plain file of at most {LARGEST_REPORT >> 20} MiB")
    data = report.read_bytes()
    try:
        root: ElementTree.Element = fromstring(data)
    except ElementTree.ParseError:
        root = fromstring(_ILLEGAL.sub(b"", data).lstrip())
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def _tests(
    suite: ElementTree.Element, parents: tuple[ElementTree.Element, ...], ended: EndedCommand
) -> Iterator[Event]:
    if suite.tag not in _ROOTS:
        raise ValueError(f"its root is <{suite.tag}>, and not <testsuites> or <testsuite>")
    parents = (*parents, suite)
    events = [_test(case, parents, ended) for case in suite.findall("testcase")]
    events += [event for inner in suite if inner.tag in _ROOTS for event in _tests(inner, parents, ended)]
    counted = any(re.fullmatch(r"0*[1-9]\d*", suite.get(key, "")) for key in ("errors", "failures"))
    counted &= not (ended.succeeded and any("flaky" in child.tag for child in suite.iter()))  # as in an old Surefire
    own = next((child for child in suite if child.tag in ("error", "failure")), None)
    if (counted or own is not None) and not any(event.failure for event in events):
        name = suite.get("name") or "the JUnit report"
        message = "it counts failures and names none" if own is None else own.get("message") or own.text or ""
        events.append(Event("test", id=name.replace(f"{ended.paths.root}/", ""), failure=Failure("load", message)))
    yield from events


def _test(element: ElementTree.Element, parents: tuple[ElementTree.Element, ...], ended: EndedCommand) -> Event:
    root = ended.paths.root
    case = TestCase.fromelem(element)  # type: ignore[no-untyped-call]
    suites = " > ".join(suite.get("name", "") for suite in parents if suite.tag == "testsuite" and suite.get("name"))
    name = "::".join(filter(None, (element.get("classname") or suites, element.get("name") or "unnamed")))
    file = next(filter(None, (holder.get("file") for holder in (element, *parents[::-1]))), "")
    stem = element.get("classname", "").partition("$")[0].replace(".", "/")
    located = filter(None, map(ended.locate, (file, *(stem + ending for ending in _CLASS_FILES))))
    file = next(located, file.removeprefix(f"{root}/").removeprefix("./"))
    status = {element.get("status", "").lower(), element.get("result", "").lower()}
    problems = [result for result in case.result if isinstance(result, FailureElement | Error)]
    failure = (
        _failure(problems[0], ended) if problems else Failure("behaviour") if status & {"fail", "failed"} else None
    )
    skipped = any(isinstance(result, Skipped) for result in case.result) or bool(status & set(_NOT_RUN))
    outcome: Outcome = "failed" if failure else "skipped" if skipped else "passed"
    if failure and (file or element.get("status") == "broken") and failure_text.UNLOADED.search(failure.message):
        outcome = "broken"
    return Event("test", id=name.replace(f"{root}/", ""), file=file, outcome=outcome, failure=failure)


def _failure(problem: FailureElement | Error, ended: EndedCommand) -> Failure:
    heading = ": ".join(filter(None, (problem.type, problem.message)))
    return failure_text.describe(heading, problem.text or "", ended, isinstance(problem, FailureElement))
