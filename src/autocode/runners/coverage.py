"""Turns the spans that ran into the executable lines of each changed file that ran, and those that did not."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate

from tree_sitter import Node

from autocode.model.paths import TYPE_DECLARATIONS
from autocode.model.runs import LineCoverage
from autocode.runners.ecosystem import Files
from autocode.runners.events import Event, Span
from autocode.source import Syntax, language_of, parse
from autocode.source.nodes import lines

# Python and Node report from every process. A Go program is measured only under `go test`.
_ALWAYS_MEASURED = ("Python", "JavaScript", "TypeScript")


def line_coverage(heard: Sequence[Event], files: Files, changed: Collection[str]) -> dict[str, LineCoverage]:
    """`heard` is what our own reporters sent. Unless they saw a test or the product run, nothing is known."""
    spans: dict[str, set[Span]] = defaultdict(set)
    doubts: dict[str, set[str]] = defaultdict(set)
    for event in heard:
        if event.kind == "ran":
            spans[event.file].update(event.spans)
            doubts[event.file].discard(event.run)
        elif event.kind == "unmeasured":
            doubts[event.file].add(event.run)
    if not any(event.kind in ("start", "test", "ran") or event.ran_product for event in heard):
        return {}
    languages = set(_ALWAYS_MEASURED)
    if any(event.runner == "go test" for event in heard):
        languages.add("Go")
    by_file = {}
    for path in sorted(changed):
        language = language_of(path)
        source = files.read(path) if language and language.name in languages else None
        coverage = None if source is None else _of_file(path, source, frozenset(spans[path]))
        if coverage and not (doubts[path] and coverage.missed):  # a file whose missed lines are in doubt is left out
            by_file[path] = coverage
    return by_file


@lru_cache(maxsize=128)
def _of_file(path: str, source: bytes, spans: frozenset[Span]) -> LineCoverage | None:
    if path.endswith(TYPE_DECLARATIONS):
        return LineCoverage((), ())
    syntax = parse(path, source)
    if syntax is None or syntax.has_error:
        return None
    covered = _Covered(spans)
    ran: set[Node] = set()
    on_line: dict[int, list[tuple[int, Node]]] = defaultdict(list)
    for token, statement, depth in _tokens(syntax):
        if covered.overlaps(token):
            ran.add(statement)
        for line in lines(token):
            on_line[line].append((depth, statement))
    run: list[int] = []
    missed: list[int] = []
    for line, statements in sorted(on_line.items()):
        # On a line that defines a function and holds its body too, the body decides.
        deepest = max(depth for depth, _ in statements)
        has_run = any(statement in ran for depth, statement in statements if depth == deepest)
        (run if has_run else missed).append(line)
    return LineCoverage(tuple(run), tuple(missed))


class _Covered:
    """The spans that ran, which may overlap each other."""

    def __init__(self, spans: Collection[Span]) -> None:
        ordered = sorted(spans)
        self._starts = [span[:2] for span in ordered]
        self._furthest_ends = list(accumulate((span[2:] for span in ordered), max))

    def overlaps(self, token: Node) -> bool:
        (row, column), (end_row, end_column) = token.start_point, token.end_point
        begun = bisect_left(self._starts, (end_row + 1, end_column))
        return begun > 0 and self._furthest_ends[begun - 1] > (row + 1, column)


def _tokens(syntax: Syntax) -> Iterator[tuple[Node, Node, int]]:
    """Each statement's first token and its own names and values, with the number of functions around it."""
    executable, outline = set(syntax.statements), syntax.outline
    stack: list[tuple[Node, Node | None, int]] = [(syntax.root, None, 0)]
    while stack:
        node, statement, depth = stack.pop()
        if node in outline["statement"]:
            statement = node if node in executable else None
        if node in outline["function"]:
            statement, depth = None, depth + 1
        if node in outline["comment"] or node in outline["ambient"]:
            continue
        if statement and not node.child_count and (node.is_named or node.start_byte == statement.start_byte):
            yield node, statement, depth
        stack += [(child, statement, depth) for child in node.children]
