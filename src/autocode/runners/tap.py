"""The Test Anything Protocol: what a command prints, and what `prove` hears from each of its scripts."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from autocode.model.runs import Outcome
from autocode.process.capture import decode_output
from autocode.runners import failure_text, logs
from autocode.runners.ecosystem import EndedCommand, ReporterPaths
from autocode.runners.events import Event, numbered

_DUMPS = "tap"
_LARGEST_DUMP = 64 << 20
_PLAN = re.compile(r"1\.\.(\d{1,9})\s*(#.*)?")
_RESULT = re.compile(r"(not )?ok(?:$| +(\d{1,9}\b)? *(- *)?(.*))")
_DIRECTIVE = re.compile(r"(?<!\\)# *(skip|todo|time=)", re.IGNORECASE)


@dataclass
class _Stream:
    declared: bool = False  # by a version line or a plan
    plan: int | None = None
    bailed: bool = False
    results: list[tuple[re.Match[str], list[str]]] = field(default_factory=list)  # each with the lines that follow it

    @property
    def is_tap(self) -> bool:
        """Other output may begin with "ok" too, and a pipe or the log's cap may have dropped some results."""
        counted = all(int(result[2] or number) == number for number, (result, _) in enumerate(self.results, 1))
        return (
            bool(self.results) and counted and (self.declared or all(each[2] and each[3] for each, _ in self.results))
        )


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
    if not dumps and "bytes left out here]" not in ended.output:
        yield from _events(logs.plain(ended.output), "", ended)


def _events(text: str, file: str, ended: EndedCommand) -> Iterator[Event]:
    streams = [stream for stream in _streams(text) if stream.is_tap]
    if streams:
        yield Event("begin", run=f"tap {file}", runner="TAP")
        yield from numbered(_test(*result, file, ended) for stream in streams for result in stream.results)
        if all(stream.plan in (None, len(stream.results)) and not stream.bailed for stream in streams):
            yield Event("end", run=f"tap {file}")


def _streams(text: str) -> list[_Stream]:
    streams = [_Stream()]
    for line in text.splitlines():
        last, result, plan = streams[-1], _RESULT.fullmatch(line), _PLAN.fullmatch(line)
        is_version = line.startswith("TAP version ")
        starts_anew = is_version or (plan and last.plan is not None) or (result and result[2] == "1")
        if starts_anew and (last.results or last.plan == 0):
            streams.append(last := _Stream())
        last.declared |= bool(plan) or is_version
        last.bailed |= line.startswith("Bail out!")
        if plan:
            last.plan = int(plan[1])
        elif result:
            last.results.append((result, []))
        elif last.results and line.startswith(("#", " ")):
            last.results[-1][1].append(line.lstrip("# "))
    return streams


def _test(result: re.Match[str], details: list[str], file: str, ended: EndedCommand) -> Event:
    title, *directive = _DIRECTIVE.split(result[4] or "", maxsplit=1)
    mark = "".join(directive[:1]).lower()
    outcome: Outcome = "failed" if result[1] else "passed"
    if mark == "skip" or (mark == "todo" and result[1]):
        outcome = "skipped" if mark == "skip" else "xfailed"
    failure = failure_text.describe("", "\n".join(details) or result[0], ended) if outcome == "failed" else None
    name = "::".join(filter(None, (file, title.strip() or "unnamed")))
    return Event("test", id=name, file=file, outcome=outcome, failure=failure)
