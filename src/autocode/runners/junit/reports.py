"""Reads JUnit XML in its many dialects. A report that cannot be read is a run with no end mark."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from defusedxml.ElementTree import fromstring
from junitparser import Error, Skipped, TestCase
from junitparser import Failure as FailureElement

from autocode.model.runs import Cause, Failure, Outcome
from autocode.runners.ecosystem import ReporterPaths
from autocode.runners.events import EVENTS_FILE, Event, read_events

LARGEST_REPORT = 64 << 20

_ILLEGAL = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]|&#(?:x0*1[bB]|0*27);")  # runners copy colour codes in as they are
_NOT_RUN = ("notrun", "skipped", "disabled", "ignored", "pending", "suppressed")
_UNLOADED = re.compile(r"collection failure|Test suite failed to run|initializationError|\[(build|setup) failed\]")
_CAUSES: list[tuple[Cause, re.Pattern[str]]] = [
    ("port", re.compile(r"(?i:address already in use)|EADDRINUSE")),
    (
        "missing-name",
        re.compile(
            r"\b(ModuleNotFound|Import|Name|Reference|NoMethod|NoSuchMethod|NoSuchField|NoClassDefFound|Load)Error\b"
            r"|ClassNotFoundException|UndefinedFunctionError|Cannot find module|is not a (function|constructor)"
            r"|Call to undefined (function|method)|module '.*' has no attribute|unexpected keyword argument"
            r"|Unresolved compilation|: (command )?not found"
        ),
    ),
    ("load", _UNLOADED),
]


def read_reports(written: Path, paths: ReporterPaths) -> Iterator[Event]:
    reports = sorted(written.rglob("*.xml")) if written.is_dir() and not written.is_symlink() else [written]
    known = {_key(event) for event in read_events(paths.channel / EVENTS_FILE) if event.kind == "test"}
    for number, report in enumerate(reports):
        yield Event("begin", run=f"junit-{number}", runner="junit")
        try:
            tests = list(_tests(_parse(report), (), str(paths.root)))
        except (OSError, ValueError, LookupError, RecursionError, ElementTree.ParseError) as error:
            yield Event("crash", failure=Failure("load", f"the JUnit report {report.name} cannot be read: {error}"))
            continue
        # A report that mostly repeats what a runner told us directly is that runner's, and says less.
        news = [test for test in tests if _key(test) not in known]
        yield from news if 2 * len(news) < len(tests) else tests
        yield Event("end", run=f"junit-{number}")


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
    if root.tag not in ("testsuites", "testsuite"):
        raise ValueError(f"its root is <{root.tag}>, and not <testsuites> or <testsuite>")
    return root


def _tests(suite: ElementTree.Element, parents: tuple[ElementTree.Element, ...], root: str) -> Iterator[Event]:
    parents = (*parents, suite)
    events = [_test(case, parents, root) for case in suite.findall("testcase")]
    events += [event for inner in suite if inner.tag.startswith("testsuite") for event in _tests(inner, parents, root)]
    counted = any(re.fullmatch(r"0*[1-9]\d*", suite.get(key, "")) for key in ("errors", "failures"))
    own = next((child for child in suite if child.tag in ("error", "failure")), None)
    if (counted or own is not None) and not any(event.failure for event in events):
        name = suite.get("name") or "the JUnit report"
        message = "it counts failures and names none" if own is None else own.get("message") or own.text or ""
        events.append(Event("test", id=name.replace(f"{root}/", ""), failure=Failure("load", message)))
    yield from events


def _test(element: ElementTree.Element, parents: tuple[ElementTree.Element, ...], root: str) -> Event:
    case = TestCase.fromelem(element)  # type: ignore[no-untyped-call]
    suites = " > ".join(suite.get("name", "") for suite in parents if suite.tag == "testsuite" and suite.get("name"))
    name = "::".join(filter(None, (element.get("classname") or suites, element.get("name") or "unnamed")))
    file = next(filter(None, (holder.get("file") for holder in (element, *parents[::-1]))), "")
    file = file.removeprefix(f"{root}/").removeprefix("./")
    status = {element.get("status", "").lower(), element.get("result", "").lower()}
    problems = [result for result in case.result if isinstance(result, FailureElement | Error)]
    failure = _failure(problems[0]) if problems else Failure("behaviour") if status & {"fail", "failed"} else None
    skipped = any(isinstance(result, Skipped) for result in case.result) or bool(status & set(_NOT_RUN))
    outcome: Outcome = "failed" if failure else "skipped" if skipped else "passed"
    if failure and file and _UNLOADED.search(failure.message):
        outcome = "broken"
    return Event("test", id=name.replace(f"{root}/", ""), file=file, outcome=outcome, failure=failure)


def _failure(problem: FailureElement | Error) -> Failure:
    heading = ": ".join(filter(None, (problem.type, problem.message)))
    text = f"{heading}\n{problem.text or ''}".strip()
    asserted = bool(re.search(r"assert|expect(ed|\()", heading or text, re.IGNORECASE)) and "keyword" not in heading
    for cause, sign in _CAUSES:
        if sign.search(text) and (cause == "port" or not asserted):
            return Failure(cause, text)
    return Failure("behaviour", text, asserted=asserted or isinstance(problem, FailureElement))
