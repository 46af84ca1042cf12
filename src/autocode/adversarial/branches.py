"""New branches that do real work, and so need a test that runs them. Guards, error paths and platform code do not."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from tree_sitter import Node

from autocode.adversarial.check import Check
from autocode.adversarial.gaming import APPROVE
from autocode.adversarial.rewriting import crash_before
from autocode.adversarial.source import ChangedFile, Unit, shape
from autocode.model.findings import needs_approval
from autocode.model.observations import Analysis
from autocode.source.nodes import ancestors, is_name, line, text, walk

FEWEST_STATEMENTS = 3
FEWEST_TOKENS = 12
MOST_PROBES = 2

_PLATFORM = re.compile(
    r"(?i)platform|os\.name|GOOS|GOARCH|cfg!?\(|go:build|win(32|dows)|darwin|cygwin|linux|version_info|process\.versions?\b"
    r"|typeof (window|document|process|Deno|Bun)\b|TYPE_CHECKING|__main__"
)
_ERROR_PATH = re.compile(r"\w+ != nil|.*\bErr\(.*|.*\.is_err\(\)|errors\.(Is|As)\(.*|\w+ instanceof \w*Error")


async def untested(checks: Sequence[Check], branches: Sequence[tuple[ChangedFile, Node]]) -> Analysis:
    """Coverage misses subprocesses and Rust, so a branch is blamed only when a crash put into it changes nothing."""
    covered = {(path, n) for check in checks for path, lines in check.passed.report.coverage.items() for n in lines.run}
    for file, first in [each for each in branches if (each[0].edit.path, line(each[1])) not in covered][:MOST_PROBES]:
        path, number = file.edit.path, line(first)
        crash = {path: [crash_before(file.syntax, first)]}
        for check in checks:
            if not (await check.run(crash)).succeeded:
                break
        else:
            text = f"{path}:{number} starts a new branch that computes a result, and no test runs it."
            finding = needs_approval("untested-branch", text, "Add a test that takes this branch.", APPROVE)
            return Analysis((finding.at(path, number),))
    return Analysis()


def substantial(units: Sequence[Unit]) -> list[tuple[ChangedFile, Node]]:
    """The first statement of each such branch, with the largest first."""
    found = [(size, unit.file, first) for unit in units for size, first in _branches(unit, units)]
    return [(file, first) for _, file, first in sorted(found, key=lambda each: -each[0])]


def _branches(unit: Unit, units: Sequence[Unit]) -> Iterator[tuple[int, Node]]:
    file, function = unit.file, unit.function
    if not function or re.search(rb"go:build|#!\[cfg\(", file.edit.after[:1000]):
        return
    if _PLATFORM.search(file.edit.after[function.start : function.node.start_byte].decode(errors="replace")):
        return
    for branch in file.inside(function.node, "branch"):
        statements = file.statements_in(branch)
        if not statements or statements[0] == branch or not file.is_new(statements[0]) or _need_not_run(file, branch):
            continue
        names = {text(each) for each in walk(branch) if is_name(each)}
        helpers = [each for each in units if each.name in names and each.name not in each.file.old.named]
        count = _work(file, branch) + sum(_work(each.file, each.users[0]) for each in helpers if each is not unit)
        size = min(shape(file, branch).total(), unit.weight) + sum(each.weight for each in helpers if each is not unit)
        if count >= FEWEST_STATEMENTS and size >= FEWEST_TOKENS and _computes(file, branch):
            yield size, statements[0]


def _work(file: ChangedFile, node: Node) -> int:
    return sum(file.is_new(each) and not file.fails(each) for each in file.statements_in(node))


def _computes(file: ChangedFile, branch: Node) -> bool:
    """Whether it returns something that varies, or else assigns the result of an operation."""
    if results := [each for each in file.inside(branch, "result") if file.scope(each) == file.scope(branch)]:
        return any(not file.fails(each) and file.constant(each) is None for each in results)
    return any(file.inside(value, "binary") for value in file.inside(branch, "value"))


def _need_not_run(file: ChangedFile, branch: Node) -> bool:
    statements = file.statements_in(branch)
    last = [each for each in statements if each.parent == statements[0].parent][-1]
    if len(file.statements_in(last)) == 1 and any(map(file.fails, walk(last))):
        return True
    for node in takewhile(lambda up: up not in file.outline["function"], (branch, *ancestors(branch))):
        own, *beside = (_test_for(file, each) for each in (node, *node.children))
        if node in file.roles["swallow"] or _ERROR_PATH.fullmatch(own) or _PLATFORM.search(" ".join([own, *beside])):
            return True
    return False


def _test_for(file: ChangedFile, branch: Node) -> str:
    match = file.roles["branch"].get(branch, {})
    test = match.get("condition") or match.get("pattern")
    return text(test and file.resolve(test))
