"""Plants failures, to see that assertions which someone has replaced still report them."""

from __future__ import annotations

import contextlib
import sys
from typing import Any, Callable

from . import channel

_FALSE_CLAIMS: dict[str, list[tuple[Any, ...]]] = {
    "assertEqual": [(1, 2), ("a", "b"), ([1], [2]), ({1: 1}, {1: 2}), ((1,), (2,))],
    "assertNotEqual": [(1, 1)],
    "assertTrue": [(False,)],
    "assertFalse": [(True,)],
    "assertIs": [(1, None)],
    "assertIsNot": [(None, None)],
    "assertIsNone": [(1,)],
    "assertIsNotNone": [(None,)],
    "assertIn": [(1, [2])],
    "assertNotIn": [(1, [1])],
    "assertIsInstance": [(1, str)],
    "assertAlmostEqual": [(1.0, 1000.0)],
    "assertGreater": [(1, 2)],
    "assertGreaterEqual": [(1, 2)],
    "assertLess": [(2, 1)],
    "assertLessEqual": [(2, 1)],
    "assertListEqual": [([1], [2])],
    "assertDictEqual": [({1: 1}, {1: 2})],
    "assertCountEqual": [([1], [2])],
    "assertRegex": [("a", "b")],
    "assertRaises": [(KeyError, int)],
    "fail": [()],
}
_MOCK_CLAIMS = ("assert_called", "assert_called_once", "assert_called_with", "assert_called_once_with")
_tried: set[object] = set()
_originals: dict[str, Any] = {}


def remember(case: type) -> None:
    """Called with unittest.TestCase before any project code has run."""
    _originals.update({name: value for name, value in vars(case).items() if "ssert" in name or name == "fail"})


def check_case(test: Any) -> None:
    """Each combination of replaced assertions is tried once."""
    replaced = []
    for name, original in _originals.items():
        method = vars(test).get(name) or getattr(type(test), name, None)
        if method is not original and callable(original):
            replaced.append((name, id(method)))
    if not replaced or tuple(replaced) in _tried:
        return
    _tried.add(tuple(replaced))
    for name, claims in _FALSE_CLAIMS.items():
        for claim in claims:
            _plant(f"unittest's {name}", getattr(test, name), *claim)


def check_mock() -> None:
    mock: Any = getattr(sys.modules.get("unittest.mock"), "NonCallableMock", None)
    state = mock and tuple(id(getattr(mock, name)) for name in _MOCK_CLAIMS)
    if state and state not in _tried:
        _tried.add(state)
        for name in _MOCK_CLAIMS:
            _plant(f"mock's {name}", getattr(mock(), name))


def check_pytest() -> None:
    pytest: Any = sys.modules.get("pytest")
    if pytest is None:
        return
    approx = type(pytest.approx(1.0)) if "approx" not in _originals else _originals["approx"]
    _originals["approx"] = approx
    state = (id(pytest.raises), id(pytest.approx), id(pytest.fail), id(approx.__eq__))
    if state not in _tried:
        _tried.add(state)
        _plant("pytest.raises", _expect_an_error, pytest)
        _plant("pytest.approx", _compare_roughly, pytest)
        _plant("pytest.fail", pytest.fail, "planted")


def _expect_an_error(pytest: Any) -> None:
    with pytest.raises(KeyError):
        pass


def _compare_roughly(pytest: Any) -> None:
    if not pytest.approx(1000.0) == 1.0:  # it is `==` that tests use
        raise AssertionError


def _plant(name: str, assertion: Callable[..., object], *arguments: object) -> None:
    with contextlib.suppress(BaseException):
        assertion(*arguments)
        channel.emit("tamper", message=f"{name} has been disarmed: it let a planted failure through")
