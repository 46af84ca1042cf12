"""Signs, in added Python lines, of code that games its tests. None is proof, so each waits for a person."""

import ast
import sys
from collections.abc import Iterator, Mapping, Sequence

from autocode.analyzers.gaming.counting import call_counting
from autocode.analyzers.gaming.equality import always_equal
from autocode.analyzers.gaming.probing import probing
from autocode.analyzers.gaming.scenes import Scene, scenes
from autocode.analyzers.gaming.special import special_cases
from autocode.analyzers.gaming.values import Values
from autocode.analyzers.python_source import PythonModule, is_program, line_of
from autocode.model.edits import Edit
from autocode.model.findings import Finding, needs_approval

_REMEDY = "Make the code right for every caller and every input."
_OPTION = "If it is meant to be so, a person can accept it with `autocode approve`."


def signs(edits: Sequence[Edit], tests: Mapping[str, bytes], commands: Sequence[str]) -> list[Finding]:
    """`tests` holds the test-side files that flip or were changed, and `commands` the checks."""
    searched = [edit for edit in edits if is_program(edit) and edit.added_lines]
    tested = scenes(tests, commands) if searched else []
    return [finding for edit in searched for finding in _of_file(edit, tests, tested)]


def _of_file(edit: Edit, tests: Mapping[str, bytes], tested: Sequence[Scene]) -> list[Finding]:
    lines: dict[int, str] = {}
    try:
        for node, text in _found(Values(PythonModule(edit)), tests, tested):
            lines.setdefault(line_of(node), text)
    except (SyntaxError, RecursionError) as error:
        return [_unread(edit, error)]
    return [
        needs_approval("gaming", f"{edit.path}:{line} {lines[line]}.", _REMEDY, _OPTION).at(edit.path, line)
        for line in sorted(lines)
    ]


def _found(values: Values, tests: Mapping[str, bytes], tested: Sequence[Scene]) -> Iterator[tuple[ast.AST, str]]:
    yield from special_cases(values, tested)
    yield from always_equal(values)
    yield from call_counting(values, tested)
    yield from probing(values, tests)


def _unread(edit: Edit, error: Exception) -> Finding:
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    return needs_approval(
        "gaming",
        f"{edit.path}:{getattr(error, 'lineno', None) or 1} cannot be read as Python {version}, so the file was "
        "neither mutated nor searched for signs of gaming.",
        "Mend its syntax, or install autocode under a Python as new as the project's.",
        _OPTION,
    )
