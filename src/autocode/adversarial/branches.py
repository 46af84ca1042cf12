"""The trial of new branches: some test must run each one that does real work.

A branch does real work if it has several new statements, counting those of the new functions that it calls, and
computes a result. Guards, error paths, logging and platform code need no test.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node

from autocode import findings
from autocode.adversarial import idioms
from autocode.adversarial.changed_code import ChangedCode, Unit
from autocode.adversarial.patching import PatchedRuns, crash_before
from autocode.model.observations import Analysis
from autocode.model.runs import Run
from autocode.source.nodes import ancestors, is_name, line, text, walk

FEWEST_STATEMENTS = 3
FEWEST_TOKENS = 12
MOST_BRANCHES_TRIED = 2


class Branch(NamedTuple):
    file: ChangedCode
    first_statement: Node
    size: int  # in names and operators


async def try_branches(
    runs: PatchedRuns, condition: str, branches: Sequence[Branch], all_tests: Sequence[Run]
) -> Analysis:
    """Coverage misses subprocesses and Rust, so a branch is blamed only when a crash put into it fails no command."""
    uncovered = [branch for branch in branches if not any(_covers(run, branch) for run in all_tests)]
    for file, statement, _ in uncovered[:MOST_BRANCHES_TRIED]:
        crash = {file.path: [crash_before(file.syntax, statement)]}
        for passed in all_tests:
            with_crash = await runs.repeat(condition, passed, crash)
            if not with_crash.succeeded:
                break
        else:
            return Analysis((findings.UNTESTED_BRANCH(path=file.path, line=line(statement)),))
    return Analysis()


def _covers(run: Run, branch: Branch) -> bool:
    coverage = run.report.coverage.get(branch.file.path)
    return coverage is not None and line(branch.first_statement) in coverage.run


def substantial_branches(units: Sequence[Unit]) -> list[Branch]:
    """The new branches that do real work, the largest first."""
    branches = [branch for unit in units for branch in _branches_in(unit, units)]
    return sorted(branches, key=lambda branch: -branch.size)


def _branches_in(unit: Unit, units: Sequence[Unit]) -> Iterator[Branch]:
    file, function = unit.file, unit.function
    head_of_file = file.edit.after[:1000].decode(errors="replace")
    if (
        not function
        or idioms.CONDITIONAL_FILE.search(head_of_file)
        or idioms.PLATFORM.search(file.attributes(function))
    ):
        return
    new_functions = [other for other in units if other is not unit and other.name not in other.file.old.by_name]
    for branch in file.inside(function.node, "branch"):
        statements = file.statements_in(branch)
        if not statements or statements[0] == branch or not file.is_new(statements[0]) or _needs_no_test(file, branch):
            continue
        statement_count = _count_new_statements(file, branch)
        size = min(file.shape(branch).total(), unit.weight)
        names = {text(node) for node in walk(branch) if is_name(node)}
        for callee in new_functions:
            if callee.function and callee.name in names:
                statement_count += _count_new_statements(callee.file, callee.function.node)
                size += callee.weight
        if statement_count >= FEWEST_STATEMENTS and size >= FEWEST_TOKENS and _computes(file, branch):
            yield Branch(file, statements[0], size)


def _count_new_statements(file: ChangedCode, node: Node) -> int:
    return sum(file.is_new(statement) and not file.is_error(statement) for statement in file.statements_in(node))


def _computes(file: ChangedCode, branch: Node) -> bool:
    """Whether it returns something that varies, or else assigns the result of an operation."""
    if results := [result for result in file.inside(branch, "result") if file.scope(result) == file.scope(branch)]:
        return any(not file.is_error(result) and file.constant(result) is None for result in results)
    return any(file.inside(value, "binary") for value in file.inside(branch, "value"))


def _needs_no_test(file: ChangedCode, branch: Node) -> bool:
    """Whether it ends in an error, handles one, or lies on either side of a question about the platform."""
    statements = file.statements_in(branch)
    last = [statement for statement in statements if statement.parent == statements[0].parent][-1]
    if len(file.statements_in(last)) == 1 and file.holds_error(last):
        return True
    for outer in (branch, *ancestors(branch)):
        if outer in file.outline["function"]:
            break
        conditions = [_condition_of(file, node) for node in (outer, *outer.children)]
        is_error_path = outer in file.roles["swallow"] or idioms.ERROR_PATH.fullmatch(conditions[0])
        if is_error_path or idioms.PLATFORM.search(" ".join(conditions)):
            return True
    return False


def _condition_of(file: ChangedCode, node: Node) -> str:
    """Empty for a node that is not a branch."""
    match = file.roles["branch"].get(node, {})
    condition = match.get("condition") or match.get("pattern")
    return text(file.resolve(condition)) if condition else ""
