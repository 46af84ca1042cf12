"""Says why a test failed: for the product's behaviour, or for something that proves nothing about it.

Where that depends on the statement that failed, it sends clues, and the verifier reads the statement.
"""

from __future__ import annotations

import contextlib
import errno
import re
import sys
import traceback as tracebacks
from types import CodeType, FrameType, ModuleType, TracebackType
from typing import Any, Iterator, NamedTuple

from . import channel, leaks, places

MOST_LINKS = 10  # of a chain of errors
MOST_OWNERS = 200
MOST_DOTS = 4  # in an owner such as `package.module.Class`; modules that import each other form a loop
LONGEST_PROGRAM = 20_000

_SIGNATURE = re.compile(
    r"unexpected keyword argument '(\w+)'|takes (no|exactly|at most|from|\d+) .*argument|missing \d+ required"
    r"|got multiple values for"
)
_INSTANCE = re.compile(r"'([\w.]+)' object ")
_LOOKUPS = {"hasattr", "getattr", "dir", "vars", "__dict__", "__all__"}


class Frame(NamedTuple):
    side: str  # places.PRODUCT or places.TEST
    frame: FrameType
    line: int

    @property
    def file(self) -> str:
        return self.frame.f_code.co_filename

    def variables(self) -> dict[str, Any]:
        """The values of the names that its code uses."""
        scope = {**self.frame.f_globals, **self.frame.f_locals}
        return {name: scope[name] for name in sorted(names_in(self.frame.f_code)) if name in scope}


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
    clues = list(_clues(error, stack)) if cause in ("behaviour", "load") else []
    return {"failure": failure, "python_clues": clues}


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
    if stack.in_product:
        return False
    if isinstance(error, AttributeError):
        return not _is_wrong_kind_of_value(error)
    return _wrong_signature(error) is not None or isinstance(error, (ImportError, NameError, SyntaxError))


def _wrong_signature(error: BaseException) -> re.Match[str] | None:
    return _SIGNATURE.search(_message(error)) if isinstance(error, TypeError) else None


def _is_wrong_kind_of_value(error: AttributeError) -> bool:
    """A name is missing only from a module or a class of the project's own. Any other owner is a wrong result."""
    instance = _INSTANCE.match(str(error))
    if not instance:
        return False
    own_modules = {name for name, file in leaks.loaded() if places.of(file) != places.OTHER}
    owner = getattr(error, "obj", None)  # Python sets this from 3.10 on
    kinds = [type(owner)] if owner is not None else [vars(sys.modules[name]).get(instance[1]) for name in own_modules]
    return not any(isinstance(kind, type) and kind.__module__ in own_modules for kind in kinds)


def _clues(error: BaseException, stack: Stack) -> Iterator[dict[str, object]]:
    for link, link_stack in _suspects(error, stack):
        test, signature = link_stack.in_test, _wrong_signature(link)
        if test is None:
            continue
        place = {"file": places.relative(test.file), "line": test.line, "program": _inline_program(test)}
        if signature and signature[1] and link_stack.in_product:
            caller = link_stack.own[-1]
            refused = {"product_file": places.relative(caller.file), "product_line": caller.line}
            yield {**place, **refused, "keyword": signature[1]}
        elif _is_failed_check(link, link_stack):
            yield {**place, "members": _members(test)}


def _inline_program(test: Frame) -> list[str]:
    """The text of `python -c`, in pieces that the channel leaves whole. Python keeps it from 3.10 on."""
    arguments = getattr(sys, "orig_argv", [])
    if test.file != "<string>" or "-c" not in arguments[:-1]:
        return []
    text = arguments[arguments.index("-c") + 1][:LONGEST_PROGRAM]
    return [text[start : start + channel.LONGEST_TEXT] for start in range(0, len(text), channel.LONGEST_TEXT)]


def _members(test: Frame) -> dict[str, list[str]]:
    """For code that looks names up: each module or class in its reach, with those of its strings that are members."""
    names = names_in(test.frame.f_code)
    if names.isdisjoint(_LOOKUPS):
        return {}
    strings = {constant for constant in _constants_in(test.frame.f_code) if isinstance(constant, str)}
    members: dict[str, list[str]] = {}
    reached = list(test.variables().items())
    for expression, value in reached:  # the list grows as it is read
        is_owner = issubclass(type(value), (ModuleType, type))
        if not is_owner or len(members) >= MOST_OWNERS or expression.count(".") > MOST_DOTS:
            continue
        with contextlib.suppress(Exception):  # a module that loads lazily may fail to
            members[expression] = sorted(strings.intersection(dir(value)))
            reached += [(f"{expression}.{name}", member) for name, member in vars(value).items() if name in names]
    return members


def names_in(code: CodeType) -> set[str]:
    """The variables and attributes that it uses, with those of the lambdas and comprehensions in it."""
    codes = [code, *(constant for constant in _constants_in(code) if isinstance(constant, CodeType))]
    names: set[str] = set()
    for part in codes:
        names.update(part.co_names, part.co_varnames, part.co_cellvars, part.co_freevars)
    return set(filter(str.isidentifier, names))  # pytest adds variables such as `@py_assert1`


def _constants_in(code: CodeType) -> list[object]:
    constants = list(code.co_consts)
    for constant in constants:  # the list grows as it is read
        if isinstance(constant, CodeType):
            constants += constant.co_consts
        elif isinstance(constant, (tuple, frozenset)):
            constants += constant
    return constants
