"""Says why a test failed: for the product's behaviour, or for something that proves nothing about it."""

from __future__ import annotations

import ast
import errno
import re
import sys
import traceback as tracebacks
from types import FrameType, ModuleType, TracebackType
from typing import Iterator

from . import leaks, places, statements

_SIGNATURE = re.compile(
    r"unexpected keyword argument '(\w+)'|takes (no|exactly|at most|from|\d+) .*argument|missing \d+ required"
    r"|got multiple values for"
)
_INSTANCE = re.compile(r"'([\w.]+)' object ")
_LOOKUPS = ("hasattr", "getattr", "dir", "vars")


class Stack:
    """The frames of the project's own code in a traceback, outermost first."""

    def __init__(self, error: BaseException, traceback: TracebackType | None) -> None:
        self.all = list(tracebacks.walk_tb(traceback))
        inline = bool(self.all) and self.all[0][0].f_code.co_filename in ("<string>", "<stdin>")
        self.own: list[tuple[str, FrameType, int]] = []
        for frame, line in self.all:
            file = frame.f_code.co_filename
            place = places.TEST if inline and frame.f_globals is self.all[0][0].f_globals else places.of(file)
            if place != places.OTHER:
                self.own.append((place, frame, line))
        unparsed = error.filename if isinstance(error, SyntaxError) else None
        self.in_product = places.of(unparsed) == places.PRODUCT if unparsed else self._ends_in_product()
        spots = [(frame.f_code.co_filename, line) for _, frame, line in self.own]
        spots += [(unparsed, getattr(error, "lineno", 0))] if unparsed else []
        self.file, self.line = next((spot for spot in spots[::-1] if places.of(spot[0]) != places.OTHER), ("", 0))

    def _ends_in_product(self) -> bool:
        # A `__getattr__` that the test reached directly only tells the test that a name is missing.
        frames = [entry for entry in self.own if entry[1].f_code.co_name not in ("__getattr__", "__getattribute__")]
        return bool(frames) and frames[-1][0] == places.PRODUCT

    def in_test(self) -> tuple[FrameType, ast.AST | None] | None:
        for place, frame, line in reversed(self.own):
            if place == places.TEST:
                return frame, statements.at(frame, line)
        return None


def describe(error: BaseException, traceback: TracebackType | None, loading: bool = False) -> dict[str, object]:
    stack = Stack(error, traceback)
    cause, subject = _cause(error, stack, loading)
    return {
        "cause": cause,
        "subject": subject,
        "message": _message(error),
        "in_product": stack.in_product,
        "asserted": is_assertion(error) and not stack.in_product,
        "file": stack.file and places.relative(stack.file),
        "line": stack.line,
        "kind": type(error).__name__,
    }


def is_assertion(error: BaseException) -> bool:
    return isinstance(error, AssertionError) or type(error).__name__ == "Failed"


def _message(error: BaseException) -> str:
    try:
        text = str(error).strip()
    except Exception:
        text = ""
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def _cause(error: BaseException, stack: Stack, loading: bool) -> tuple[str, str]:
    for link in _chain(error):
        if isinstance(link, OSError) and link.errno == errno.EADDRINUSE:
            return "port", ""
    if isinstance(error, ModuleNotFoundError) and error.name:
        return "dependency", error.name
    if isinstance(error, OSError) and stack.all and stack.all[-1][0].f_code.co_name == "_execute_child":
        return "program", str(error.filename)
    if _misses_a_name(error, stack):
        return "missing-name", ""
    if type(error).__name__ == "FixtureLookupError" or (loading and not stack.in_product):
        return "load", ""
    return "behaviour", ""


def _chain(error: BaseException) -> list[BaseException]:
    chain = [error]
    while len(chain) < 10 and (earlier := chain[-1].__cause__ or chain[-1].__context__) is not None:
        chain.append(earlier)
    return chain


def _misses_a_name(error: BaseException, stack: Stack) -> bool:
    signature = _SIGNATURE.search(_message(error)) if isinstance(error, TypeError) else None
    if stack.in_product:
        return bool(signature and _passed_by_the_test(signature.group(1), stack))
    if isinstance(error, AttributeError):
        return not _is_wrong_kind_of_value(error)
    if signature or isinstance(error, (ImportError, NameError, SyntaxError)):
        return True
    if isinstance(error, KeyError) or is_assertion(error):
        return any(_misses_a_name(link, Stack(link, link.__traceback__)) for link in _chain(error)[1:2]) or (
            _looks_up_a_missing_name(stack)
        )
    return False


def _is_wrong_kind_of_value(error: AttributeError) -> bool:
    """A name is missing only from a module or a class of the project's own. Any other owner is a wrong result."""
    instance = _INSTANCE.match(str(error))
    if not instance:
        return False
    own = {name for name, file in leaks.loaded() if places.of(file) != places.OTHER}
    owner = getattr(error, "obj", None)  # Python sets this from 3.10 on
    kinds = [type(owner)] if owner is not None else [vars(sys.modules[name]).get(instance[1]) for name in own]
    return not any(isinstance(kind, type) and kind.__module__ in own for kind in kinds)


def _passed_by_the_test(keyword: str | None, stack: Stack) -> bool:
    """True when a product decorator merely handed on a keyword that the test gave."""
    found = stack.in_test()
    if not keyword or not found or not found[1]:
        return False
    _, frame, line = stack.own[-1]
    return keyword in _keywords(found[1]) and keyword not in _keywords(statements.at(frame, line))


def _keywords(node: ast.AST | None) -> set[str | None]:
    return {part.arg for part in ast.walk(node) if isinstance(part, ast.keyword)} if node else set()


def _looks_up_a_missing_name(stack: Stack) -> bool:
    """True for `assert hasattr(module, "new")` and its like, where the name is indeed missing."""
    found = stack.in_test()
    if not found or not found[1]:
        return False
    frame, statement = found[0], found[1]
    if statements.called_names(statement) & {"find_spec", "signature", "getfullargspec"}:
        return True
    texts = [part.value for part in ast.walk(statement) if isinstance(part, ast.Constant)]
    names = [text for text in texts if isinstance(text, str) and text.isidentifier()]
    for holder, own_arguments in _lookups(statement):
        value = _value(holder, frame)
        asked = [argument.value for argument in own_arguments if isinstance(argument, ast.Constant)] or names
        if isinstance(value, (ModuleType, type)) and asked and asked[0] not in dir(value):
            return True
    return False


def _lookups(statement: ast.AST) -> Iterator[tuple[ast.AST, list[ast.expr]]]:
    """What is searched for a name, with the argument that gives the name where there is one."""
    for part in ast.walk(statement):
        if isinstance(part, ast.Call) and statements.name_of(part.func) in _LOOKUPS and part.args:
            yield part.args[0], part.args[1:2]
        elif isinstance(part, ast.Attribute) and part.attr in ("__dict__", "__all__"):
            yield part.value, []


def _value(node: ast.AST, frame: FrameType) -> object:
    if isinstance(node, ast.Name):
        return frame.f_locals.get(node.id, frame.f_globals.get(node.id))
    if isinstance(node, ast.Attribute):
        holder = _value(node.value, frame)
        return vars(holder).get(node.attr) if isinstance(holder, (ModuleType, type)) else None
    return None
