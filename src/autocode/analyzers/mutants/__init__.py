"""Copies of the changed Python files in which the new code gives a wrong value.

A mutant keeps the type of each result and avoids None, so a test that asks only whether there is a result, or of
what type, notices none of them.
"""

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, zip_longest

from autocode.analyzers.mutants.rewrite import WRONG_ERROR, rewritten
from autocode.analyzers.mutants.sites import Scope, Site
from autocode.analyzers.python_source import Function, PythonModule, is_program
from autocode.model.edits import Edit
from autocode.model.runs import Failure

_NO_VALUE = re.compile(
    r"None (is not|!=) None|unexpectedly None|isinstance\(None,|None is not an instance|assert None$", re.M
)

Group = list[tuple[PythonModule, Site]]


@dataclass(frozen=True)
class Mutant:
    path: str
    line: int
    description: str
    source: bytes


def mutants(edits: Sequence[Edit], most: int, focus: Collection[tuple[str, str]] = ()) -> list[Mutant]:
    """Up to `most` mutants, taken from each changed function in turn.

    `focus` holds the (path, function name) pairs that the check executes; other functions are then left alone.
    If that leaves nothing that could be the fix, it is dropped, or a check would escape by not calling the new code.
    """
    wanted = {(path, name.rpartition(".")[2]) for path, name in focus}
    sources = list(_sources(edits))
    functions = [
        (source, function)
        for source in sources
        for function in source.functions
        if not wanted or (source.edit.path, function.name) in wanted
    ]
    changed = [(source, function) for source, function in functions if _touched(source, function)]
    groups = [_group(source, Scope(source, function).sites()) for source, function in changed]
    groups += [_group(source, Scope(source, None).sites()) for source in sources]
    if any(groups):  # the fix may be a deletion, with unrelated lines added beside it
        groups += [_group(source, Scope(source, function).results()) for source, function in _shortened(functions)]
    elif wanted and not any(_shortened(functions)) and all(map(_is_python_or_prose, edits)):
        return mutants(edits, most)
    return list(islice(_built(groups), max(most, 0)))


def noticed(failure: Failure) -> bool:
    """Whether a test that failed on a mutant saw a wrong value, as opposed to a crash or a None."""
    if WRONG_ERROR in failure.message:  # the test had expected one exception, and let this other one through
        return True
    return failure.asserted and not _NO_VALUE.search(failure.message)


def _sources(edits: Sequence[Edit]) -> Iterator[PythonModule]:
    for edit in sorted(edits, key=lambda each: each.path):
        if edit.after and is_program(edit):
            with suppress(SyntaxError):  # `gaming.signs` reports a file that cannot be read
                yield PythonModule(edit)


def _is_python_or_prose(edit: Edit) -> bool:
    return edit.path.endswith((".py", ".md", ".rst"))


def _touched(source: PythonModule, function: Function) -> bool:
    return any(map(source.changed, [function, *function.decorator_list]))


def _shortened(functions: Sequence[tuple[PythonModule, Function]]) -> Iterator[tuple[PythonModule, Function]]:
    """The functions that lost lines and gained none."""
    old: dict[PythonModule, set[str]] = {}
    for source, function in functions:
        if not _touched(source, function):
            if source not in old:
                old[source] = _old_functions(source.edit)
            if ast.dump(function) not in old[source]:
                yield source, function


def _old_functions(edit: Edit) -> set[str]:
    try:
        return set(map(ast.dump, PythonModule(Edit(edit.path, b"", edit.before)).functions))
    except SyntaxError:
        return set()


def _group(source: PythonModule, sites: Sequence[Site]) -> Group:
    return [(source, site) for site in sites]


def _built(groups: Sequence[Group]) -> Iterator[Mutant]:
    for turn in zip_longest(*(_distinct(group) for group in groups)):
        for source, site in filter(None, turn):
            data = rewritten(source, site.patches)
            if data is not None:
                yield Mutant(source.edit.path, site.line, site.description, data)


def _distinct(group: Group) -> Group:
    first: dict[object, tuple[PythonModule, Site]] = {}
    for source, site in group:
        first.setdefault(site.patches, (source, site))
    return list(first.values())
