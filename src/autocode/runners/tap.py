"""The Test Anything Protocol: what a command prints, and what `prove` hears from each of its scripts."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from autocode.model.runs import Outcome
from autocode.process.capture import decode_output
from autocode.runners import causes
from autocode.runners.ecosystem import EndedCommand, ReporterPaths
from autocode.runners.events import Event, name_from_title, numbered

_DUMPS = "tap"
_LARGEST_DUMP = 64 << 20
_PLAN = re.compile(r"1\.\.(\d{1,9})\s*(#.*)?")
_RESULT = re.compile(r"(?P<not>not )?ok(?:$| +(?P<number>\d{1,9}\b)? *(?P<dash>- *)?(?P<description>.*))")
_DIRECTIVE = re.compile(r"(?<!\\)# *(skip|todo|time=)", re.IGNORECASE)
# A comment with a time, a temporary path or a random number is no title, since a test's name must not vary.
_MEASURED = re.compile(r"\d ?[mµn]?s\b|\d[.:]\d{2}|\d{4}|\b(?=[a-f]*\d)[0-9a-f]{8}|/tmp\b")


@dataclass
class _Result:
    line: re.Match[str]
    title: str = ""  # of the test whose assertion it is
    details: list[str] = field(default_factory=list)  # the comments and indented lines that follow it


@dataclass
class _Stream:
    declared: bool = False  # by a version line or a plan
    plan: int | None = None
    bailed: bool = False
    title: str = ""
    results: list[_Result] = field(default_factory=list)

    @property
    def is_tap(self) -> bool:
        """Other output may begin with "ok" too, and a pipe may have dropped some results."""
        lines = [result.line for result in self.results]
        in_sequence = all(int(line["number"] or position) == position for position, line in enumerate(lines, 1))
        in_full_form = all(line["number"] and line["dash"] for line in lines)
        return bool(lines) and in_sequence and (self.declared or in_full_form)

    @property
    def has_titles(self) -> bool:
        """tape heads a test's assertions with a comment. It declares a version, ends with the plan and has no dashes.

        In other streams a comment explains a failure, and so differs between the trees.
        """
        return self.declared and self.plan is None and (not self.results or bool(self.results[-1].title))

    @property
    def is_complete(self) -> bool:
        return self.plan in (None, len(self.results)) and not self.bailed


def instrument(paths: ReporterPaths, env: Mapping[str, str]) -> dict[str, str]:
    name = "PERL_TEST_HARNESS_DUMP_TAP"
    return {} if name in env else {name: str(paths.channel / _DUMPS)}


def events(ended: EndedCommand, heard: Sequence[Event]) -> Iterator[Event]:
    """Where another runner was heard, TAP is its own output, or that of its tests."""
    if any(event.kind == "begin" for event in heard):
        return
    folder = ended.paths.channel / _DUMPS
    dumps = [path for path in sorted(folder.rglob("*")) if path.is_file() and path.stat().st_size <= _LARGEST_DUMP]
    for dump in dumps:
        name = dump.relative_to(folder).as_posix()
        yield from _events(decode_output(dump.read_bytes()), ended.locate(name) or name, ended)
    if not dumps and not ended.truncated:
        yield from _events(causes.without_colour(ended.output), "", ended)


def _events(text: str, file: str, ended: EndedCommand) -> Iterator[Event]:
    streams = [stream for stream in _streams(text) if stream.is_tap]
    if streams:
        yield Event("begin", run=f"tap {file}", runner="TAP")
        yield from numbered(_test(result, file, ended) for stream in streams for result in stream.results)
        if all(stream.is_complete for stream in streams):
            yield Event("end", run=f"tap {file}")


def _streams(text: str) -> list[_Stream]:
    """A command may run several scripts, and each prints a stream of its own."""
    stream = _Stream()
    streams = [stream]
    for line in text.splitlines():
        result, plan = _RESULT.fullmatch(line), _PLAN.fullmatch(line)
        is_version = line.startswith("TAP version ")
        starts_anew = is_version or (plan and stream.plan is not None) or (result and result["number"] == "1")
        if starts_anew and (stream.results or stream.plan == 0):
            stream = _Stream()
            streams.append(stream)
        stream.declared |= bool(plan) or is_version
        stream.bailed |= line.startswith("Bail out!")
        if plan:
            stream.plan = int(plan[1])
        elif result:
            stream.results.append(_Result(result, "" if result["dash"] else stream.title))
        elif line.startswith("# ") and stream.has_titles:
            stream.title = stream.title if _MEASURED.search(line) else line[2:].strip()
        elif stream.results and line.startswith(("#", " ")) and line.strip() not in ("---", "..."):
            stream.results[-1].details.append(line.lstrip("# "))
    return streams


def _test(result: _Result, file: str, ended: EndedCommand) -> Event:
    description, *rest = _DIRECTIVE.split(result.line["description"] or "", maxsplit=1)
    title = " > ".join(filter(None, (result.title, description.strip()))) or "unnamed"
    outcome = _outcome(is_ok=not result.line["not"], directive=rest[0].lower() if rest else "")
    failure = causes.describe("", "\n".join(result.details) or result.line[0], ended) if outcome == "failed" else None
    test_id = f"{file}::{title}" if file else title
    return Event("test", id=test_id, file=file, name=name_from_title(title), outcome=outcome, failure=failure)


def _outcome(is_ok: bool, directive: str) -> Outcome:
    if directive == "skip":
        return "skipped"
    if is_ok:
        return "passed"
    return "xfailed" if directive == "todo" else "failed"
