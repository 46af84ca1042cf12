"""Finds the source of the statement that a frame stopped at."""

from __future__ import annotations

import ast
import linecache
import sys
import warnings
from functools import lru_cache
from types import FrameType


def at(frame: FrameType, line: int) -> ast.AST | None:
    """The innermost statement at `line`; for the body of an `if`, that `if`, whose test is what failed."""
    around = _by_line(frame.f_code.co_filename).get(line)
    if not around:
        return None
    if len(around) > 1 and isinstance(around[-2], ast.If) and len(around[-2].body) == 1:
        return around[-2]
    return around[-1]


@lru_cache(maxsize=64)
def _by_line(file: str) -> dict[int, list[ast.stmt]]:
    """The statements around each line, outermost first."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(_source(file))
    except (SyntaxError, ValueError):
        return {}
    found: dict[int, list[ast.stmt]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.stmt):
            for line in range(node.lineno, (node.end_lineno or 0) + 1):
                found.setdefault(line, []).append(node)
    return found


def _source(file: str) -> str:
    arguments = getattr(sys, "orig_argv", [])
    if file == "<string>" and "-c" in arguments[:-1]:
        return str(arguments[arguments.index("-c") + 1])
    return "".join(linecache.getlines(file))


def called_names(node: ast.AST) -> set[str]:
    return {name_of(call.func) for call in ast.walk(node) if isinstance(call, ast.Call)}


def name_of(node: ast.AST) -> str:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""
