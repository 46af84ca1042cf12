"""Says why a test failed: for the product's behaviour, or for something that proves nothing about it."""

from __future__ import annotations

import ast
import errno
import re
import sys
import traceback as tracebacks
from types import FrameType, ModuleType, TracebackType
from typing import Any, Iterator, NamedTuple

from . import leaks, places, statements

MOST_LINKS = 10  # of a chain of errors

_SIGNATURE = re.compile(
    r"unexpected keyword argument '(\w+)'|takes (no|exactly|at most|from|\d+) .*argument|missing \d+ required"
    r"|got multiple values for"
)
_INSTANCE = re.compile(r"'([\w.]+)' object ")
_LOOKUPS = ("hasattr", "getattr", "dir", "vars")
_INTROSPECTION = {"find_spec", "signature", "getfullargspec"}


class Frame(NamedTuple):
    side: str  # places.PRODUCT or places.TEST
    frame: FrameType
    line: int

    @property
    def file(self) -> str:
        return self.frame.f_code.co_filename

    @property
    def statement(self) -> ast.stmt | None:
        return statements.at(self.file, self.line)

    def variable(self, name: str) -> object:
        return self.frame.f_locals.get(name, self.frame.f_globals.get(name))


class Stack:
    """The frames of the project's own code in a traceback, outermost first."""

    def __init__(self, error: BaseException, traceback: TracebackType | None) -> None:
        self.all = list(tracebacks.walk_tb(traceback))
        frames = (Frame(self._side_of(frame), frame, line) for frame, line in self.all)
        self.own = [frame for frame in frames if frame.side != places.OTHER]
        self.in_test = next((frame for frame in reversed(self.own) if frame.side == places.TEST), None)
        spots = [(frame.file, frame.line) for frame in self.own]
        if isinstance(error, SyntaxError) and error.filename:  # the file that did not parse has no frame
            self.in_product = places.of(error.filename) == places.PRODUCT
            spots.append((error.filename, error.lineno or 0))
        else:
            self.in_product = self._ends_in_product()
        in_files = [(file, line) for file, line in spots if places.of(file) != places.OTHER]
        self.file, self.line = in_files[-1] if in_files else ("", 0)

    def _side_of(self, frame: FrameType) -> str:
        """A program that is given inline, as with `python -c`, counts as a test."""
        outermost = self.all[0][0]
        if outermost.f_code.co_filename in ("<string>", "<stdin>") and frame.f_globals is outermost.f_globals:
            return places.TEST
        return places.of(frame.f_code.co_filename)

    def _ends_in_product(self) -> bool:
        # A `__getattr__` that the test reached directly only tells the test that a name is missing.
        sides = [side for side, frame, _ in self.own if frame.f_code.co_name not in ("__getattr__", "__getattribute__")]
        return sides[-1:] == [places.PRODUCT]


def describe(error: BaseException, traceback: TracebackType | None, loading: bool = False) -> dict[str, Any]:
    """The fields of an event for this error. `loading` means that no test had begun."""
    stack = Stack(error, traceback)
    cause, subject = _cause(error, stack, loading)
    failure = {
        "cause": cause,
        "subject": subject,
        "message": _message(error),
        "in_product": stack.in_product,
        "asserted": _is_assertion(error) and not stack.in_product,
        "file": stack.file and places.relative(stack.file),
        "line": stack.line,
        "kind": type(error).__name__,
    }
    return {"failure": failure}


def stated(cause: str, message: str = "") -> dict[str, Any]:
    """The fields of an event for a failure that comes with no error."""
    return {"failure": {"cause": cause, "message": message}}


def _is_assertion(error: BaseException) -> bool:
    return isinstance(error, AssertionError) or type(error).__name__ == "Failed"


def _is_failed_check(error: BaseException, stack: Stack) -> bool:
    """A KeyError is one too, since `vars(module)["name"]` raises it."""
    return not stack.in_product and (isinstance(error, KeyError) or _is_assertion(error))


def _message(error: BaseException) -> str:
    try:
        text = str(error).strip()
    except Exception:
        text = ""
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def _cause(error: BaseException, stack: Stack, loading: bool) -> tuple[str, str]:
    """The cause, and the package or program that is missing."""
    if any(isinstance(link, OSError) and link.errno == errno.EADDRINUSE for link in _chain(error)):
        return "port", ""
    if isinstance(error, ModuleNotFoundError) and error.name:
        return "dependency", error.name
    if isinstance(error, OSError) and stack.all and stack.all[-1][0].f_code.co_name == "_execute_child":
        return "program", str(error.filename)
    if any(_misses_a_name(*suspect) for suspect in _suspects(error, stack)):
        return "missing-name", ""
    if type(error).__name__ == "FixtureLookupError" or (loading and not stack.in_product):
        return "load", ""
    return "behaviour", ""


def _chain(error: BaseException) -> list[BaseException]:
    chain = [error]
    while len(chain) < MOST_LINKS:
        earlier = chain[-1].__cause__ or chain[-1].__context__
        if earlier is None:
            break
        chain.append(earlier)
    return chain


def _suspects(error: BaseException, stack: Stack) -> Iterator[tuple[BaseException, Stack]]:
    """The error, and what led to it if it is a failed check, as in `except AttributeError: pytest.fail()`."""
    for link in _chain(error):
        link_stack = stack if link is error else Stack(link, link.__traceback__)
        yield link, link_stack
        if not _is_failed_check(link, link_stack):
            return


def _misses_a_name(error: BaseException, stack: Stack) -> bool:
    wrong_signature = _SIGNATURE.search(_message(error)) if isinstance(error, TypeError) else None
    if stack.in_product:
        return wrong_signature is not None and _was_passed_by_the_test(wrong_signature[1], stack)
    if isinstance(error, AttributeError):
        return not _is_wrong_kind_of_value(error)
    if wrong_signature or isinstance(error, (ImportError, NameError, SyntaxError)):
        return True
    return _is_failed_check(error, stack) and stack.in_test is not None and _looks_up_a_missing_name(stack.in_test)


def _is_wrong_kind_of_value(error: AttributeError) -> bool:
    """A name is missing only from a module or a class of the project's own. Any other owner is a wrong result."""
    instance = _INSTANCE.match(str(error))
    if not instance:
        return False
    own_modules = {name for name, file in leaks.loaded() if places.of(file) != places.OTHER}
    owner = getattr(error, "obj", None)  # Python sets this from 3.10 on
    kinds = [type(owner)] if owner is not None else [vars(sys.modules[name]).get(instance[1]) for name in own_modules]
    return not any(isinstance(kind, type) and kind.__module__ in own_modules for kind in kinds)


def _was_passed_by_the_test(keyword: str | None, stack: Stack) -> bool:
    """True when a decorator in the product merely handed on a keyword that the test gave."""
    if not keyword or stack.in_test is None or keyword not in statements.keywords(stack.in_test.statement):
        return False
    return keyword not in statements.keywords(stack.own[-1].statement)


def _looks_up_a_missing_name(test: Frame) -> bool:
    """True for `assert hasattr(module, "new")` and its like, where the name is indeed missing."""
    statement = test.statement
    if statement is None:
        return False
    if statements.called_names(statement) & _INTROSPECTION:
        return True
    constants = [node.value for node in ast.walk(statement) if isinstance(node, ast.Constant)]
    names = [constant for constant in constants if isinstance(constant, str) and constant.isidentifier()]
    for expression, argument in _lookups(statement):
        owner = _value(expression, test)
        wanted = [argument.value] if isinstance(argument, ast.Constant) else names
        if isinstance(owner, (ModuleType, type)) and wanted and wanted[0] not in dir(owner):
            return True
    return False


def _lookups(statement: ast.stmt) -> Iterator[tuple[ast.expr, ast.expr | None]]:
    """Each expression that is searched for a name, with the argument that gives the name where there is one."""
    for node in ast.walk(statement):
        if isinstance(node, ast.Call) and statements.name_of(node.func) in _LOOKUPS and node.args:
            yield node.args[0], node.args[1] if len(node.args) > 1 else None
        elif isinstance(node, ast.Attribute) and node.attr in ("__dict__", "__all__"):
            yield node.value, None


def _value(expression: ast.expr, test: Frame) -> object:
    """The value of a name such as `package.module.Class`. Finding it runs none of the project's code."""
    if isinstance(expression, ast.Name):
        return test.variable(expression.id)
    if isinstance(expression, ast.Attribute):
        owner = _value(expression.value, test)
        return vars(owner).get(expression.attr) if isinstance(owner, (ModuleType, type)) else None
    return None
