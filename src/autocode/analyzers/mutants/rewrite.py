"""Turns a mutation into a file's new bytes, with every line where it was."""

import ast
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import accumulate

from autocode.analyzers.python_source import PythonModule

WRONG_ERROR = "AutocodeWrongError"


@dataclass(frozen=True)
class Patch:
    """Text to put on both sides of a node."""

    node: ast.expr | ast.stmt
    before: str
    after: str
    drop: bool = False  # the node itself goes, leaving its line breaks


@cache
def _changer() -> str:
    """An expression for `wrong.wrong`. It has to bring its own code, since a mutant gains no line and no file."""
    code = files(__package__).joinpath("wrong.py").read_text() + "import builtins\nbuiltins._autocode_wrong = wrong\n"
    load = f"b.getattr(b, '_autocode_wrong', 0) or b.exec({code!a}, {{}}) or b._autocode_wrong"
    return f"(lambda b: {load})(__import__('builtins'))"


def made_wrong(value: ast.expr, how: str) -> Patch:
    return Patch(value, f"({_changer()}((", f"), {how!r}))")


def bypassed(call: ast.expr, operand: ast.expr) -> Patch:
    """The operand in place of what is made from it, provided that both have one type."""
    return Patch(call, "((lambda a, b: b if a.__class__ is b.__class__ else a)((", f"), ({ast.unparse(operand)})))")


def forced(condition: ast.expr, outcome: bool) -> Patch:
    return Patch(condition, "((", ") or True)" if outcome else ") and False)")


def dropped(statement: ast.stmt) -> Patch:
    return Patch(statement, "(", ")", drop=True)


def returning(statement: ast.stmt, value: str) -> Patch:
    return Patch(statement, f"return ({value}", ")", drop=True)


def raising_another(statement: ast.stmt) -> Patch:
    return Patch(statement, f"raise type({WRONG_ERROR!r}, (Exception,), {{}})({WRONG_ERROR!r}", ")", drop=True)


def rewritten(source: PythonModule, patches: Sequence[Patch]) -> bytes | None:
    """None when the result does not compile."""
    data = source.text.encode()  # the parser counts columns in UTF-8 bytes
    starts = [0, 0, *accumulate(map(len, data.splitlines(keepends=True)))]
    for patch in sorted(patches, key=lambda each: (each.node.lineno, each.node.col_offset), reverse=True):
        node = patch.node
        first, last = starts[node.lineno] + node.col_offset, starts[node.end_lineno or 0] + (node.end_col_offset or 0)
        kept = bytes(byte for byte in data[first:last] if byte in b"\r\n") if patch.drop else data[first:last]
        data = data[:first] + patch.before.encode() + kept + patch.after.encode() + data[last:]
    try:
        result = data.decode().encode(source.encoding)
        with warnings.catch_warnings(action="ignore"):
            compile(result, source.edit.path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError):
        return None
    return result
