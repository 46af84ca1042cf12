"""Records each subtest as a test of its own, beneath the runner, so that every runner gives the same ids."""

from __future__ import annotations

import enum
import re
from types import TracebackType
from typing import Any

from . import channel, failures, places, tracer

LONGEST_LABEL = 200
_PLAIN = (str, bytes, int, float, complex, bool, type(None), type)
_VALUE_MODULES = ("datetime", "decimal", "fractions", "pathlib", "ipaddress")
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")


def attach(case: Any, skip: type[BaseException]) -> None:
    original = case.subTest

    def subTest(self: Any, /, *message: Any, **params: Any) -> Any:
        block = original(self, *message, **params)
        test = tracer.current()
        if test is None:
            return block
        parts: list[str] = []
        with channel.Guard():
            parts += [part if type(part) is str else _shown(part) for part in (*message, params.get("msg", ""))]
            parts += [f"{name}={_shown(value)}" for name, value in params.items() if name != "msg"]
        return _Block(block, test, label(parts), skip)

    case.subTest = subTest


def label(parts: list[str]) -> str:
    return _ADDRESS.sub("", ", ".join(filter(None, parts))).replace(places.ROOT, "")[:LONGEST_LABEL]


def _shown(value: Any, depth: int = 0) -> str:
    """Like `repr`, but it runs none of the project's code, and reads the same in every run."""
    kind = type(value)
    if kind in _PLAIN or kind.__module__ in _VALUE_MODULES:
        return hex(value) if kind is int and value.bit_length() > 1000 else repr(value)
    if issubclass(kind, enum.Enum):
        return str(value._name_)
    if kind in (list, tuple, dict) and depth < 3:
        items = list(value.items() if kind is dict else value)[:10]
        return "(" + ", ".join(_shown(item, depth + 1) for item in items) + ")"
    return f"<{kind.__name__}>"


class _Block:
    """A class, since a generator would add its frame to the traceback that the user sees."""

    def __init__(self, block: Any, test: tracer.TestTracer, name: str, skip: type[BaseException]) -> None:
        self.block, self.test, self.name, self.skip = block, test, name, skip

    def __enter__(self) -> Any:
        self.test.open_subtests.append(self.name)
        return self.block.__enter__()

    def __exit__(self, kind: Any, error: BaseException | None, traceback: TracebackType | None) -> Any:
        with channel.Guard():
            name = ", ".join(filter(None, self.test.open_subtests))
            del self.test.open_subtests[-1:]
            if error is None:
                self.test.subtests.append((name, {"outcome": "passed"}))
            elif isinstance(error, self.skip) or type(error).__name__ in ("Skipped", "XFailed"):
                self.test.subtests.append((name, {"outcome": "skipped"}))
                self.test.product_skipped |= failures.Stack(error, traceback).in_product
            else:
                self.test.subtests.append((name, {"outcome": "failed", "failure": self.test.failure(error, traceback)}))
        return self.block.__exit__(kind, error, traceback)
