"""Finds the statement that a frame stopped at.

Python tests are read here, in their own process, and not by the verifier. Only this Python is sure to know their
syntax, and only here is the file as it ran: it may be generated, reformatted, linked, or a script with any name.
"""

from __future__ import annotations

import ast
import linecache
import sys
import warnings
from functools import lru_cache


def at(file: str, line: int) -> ast.stmt | None:
    """The innermost statement at `line`. Under an `if` with a one-statement body it is the `if`, whose test failed."""
    around = _by_line(file).get(line)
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
    by_line: dict[int, list[ast.stmt]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.stmt):
            for line in range(node.lineno, (node.end_lineno or 0) + 1):
                by_line.setdefault(line, []).append(node)
    return by_line


def _source(file: str) -> str:
    arguments = getattr(sys, "orig_argv", [])  # Python keeps the text of `python -c` from 3.10 on
    if file == "<string>" and "-c" in arguments[:-1]:
        return str(arguments[arguments.index("-c") + 1])
    return "".join(linecache.getlines(file))


def called_names(node: ast.AST) -> set[str]:
    return {name_of(call.func) for call in ast.walk(node) if isinstance(call, ast.Call)}


def variables(node: ast.AST) -> set[str]:
    return {name.id for name in ast.walk(node) if isinstance(name, ast.Name)}


def keywords(node: ast.AST | None) -> set[str | None]:
    return {keyword.arg for keyword in ast.walk(node) if isinstance(keyword, ast.keyword)} if node else set()


def name_of(node: ast.AST) -> str:
    """The name of a variable, or the last name in `a.b.c`."""
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""
