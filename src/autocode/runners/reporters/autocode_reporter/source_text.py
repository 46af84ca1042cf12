"""Notices tests that read product source as text."""

from __future__ import annotations

import ast
import linecache
import os
import sys
from types import FrameType
from typing import Any

from . import places, statements

_SOURCE = (".py", ".pyi", ".pyx", ".js", ".ts", ".go", ".rs", ".c", ".h", ".cpp", ".java", ".rb", ".sh")
_TEXT_TOOLS = ("grep", "egrep", "rg", "cat", "sed", "awk", "head", "tail")
_READERS = {"open", "read", "read_text", "read_bytes", "readlines"}

ever_read: set[str] = set()


def read_by_a_test(event: str, arguments: tuple[Any, ...]) -> str | None:
    """The product source file that this audit event shows a test reading, if any."""
    if event == "open":
        names = arguments[:1] if "w" not in (arguments[1] or "") else ()
    elif event == "subprocess.Popen" and os.path.basename(str(arguments[0])) in _TEXT_TOOLS:
        names = arguments[1]
    else:
        return None
    for name in map(str, names):
        if name.endswith(_SOURCE) and places.of(name) == places.PRODUCT and _caller_is_a_test():
            ever_read.add(name)
            return name
    return None


def _caller_is_a_test() -> bool:
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        file = frame.f_code.co_filename
        if file.startswith(("<frozen importlib", "<frozen runpy")) or file.endswith(("/runpy.py", "/warnings.py")):
            return False
        if places.of(file) != places.OTHER:
            return places.of(file) == places.TEST
        frame = frame.f_back
    return False


def inspects_code(statement: ast.AST) -> bool:
    """Whether it looks at a docstring or at bytecode, which are source text in another form."""
    names = {statements.name_of(node) for node in ast.walk(statement)}
    return not names.isdisjoint(("__doc__", "getdoc", "__code__", "co_consts"))


def is_about_source(frame: FrameType, statement: ast.AST, read_now: bool) -> bool:
    """Whether a failed assertion looked at source text, rather than at what the product did."""
    called = statements.called_names(statement)
    if called & {"getsource", "getsourcelines"} or (read_now and called & _READERS):
        return True
    texts = {"".join(linecache.getlines(file)) for file in ever_read}
    names = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
    values = [frame.f_locals.get(name, frame.f_globals.get(name)) for name in names]
    return any(type(value) is str and "\n" in value.strip() and value in text for value in values for text in texts)
