"""Mutants are run for real: a test of the value must notice one, and a test that any value passes must not."""

import textwrap

import pytest

from autocode.analyzers.mutants import mutants, noticed
from autocode.model.runs import Failure
from tests.support.edits import edit_of


def edit(marked, path="m.py"):
    """Lines that end in `# new` are added; with no such mark, the whole file is."""
    lines = textwrap.dedent(marked).splitlines(keepends=True)
    old = [line for line in lines if "# new" not in line] if "# new" in marked else []
    return edit_of(path, "".join(old).encode(), "".join(lines).encode())


def raises(kind, function, *arguments):
    try:
        function(*arguments)
    except kind:
        return True
    return False


def holds(source, claim):
    names = {"raises": raises, "__name__": "builtins"}
    exec(source, names)
    return eval(claim, names)


def notices(code, claim):
    change = edit(code)
    assert holds(change.after, claim)
    for mutant in mutants([change], 24):
        try:
            if not holds(mutant.source, claim):
                return True
        except Exception as error:
            if noticed(Failure("behaviour", repr(error))):
                return True
    return False


RESULTS = {
    "int": ("def f(n):\n    return n * 3\n", "12"),
    "float": ("def f(n):\n    return round(n / 3, 2)\n", "1.33"),
    "text": ("def f(n):\n    return f'n={n}'\n", "'n=4'"),
    "bytes": ("def f(n):\n    return bytes(n)\n", "bytes(4)"),
    "list": ("def f(n):\n    return [k for k in range(n) if k % 2]\n", "[1, 3]"),
    "loop": (
        "def f(n):\n    out = []\n    for k in range(n):\n        if k < 2:\n            continue\n"
        "        out.append(k)\n    return out\n",
        "[2, 3]",
    ),
    "dict": ("def f(n):\n    return {'n': n}\n", "{'n': 4}"),
    "early-none": ("def f(n):\n    k = n - 4\n    if k:\n        return None\n    return n + 1\n", "5"),
    "falls-through": ("def f(n):\n    if n > 0:\n        return n * 2\n", "8"),
    "conditional": ("def f(n):\n    return n * 2 if n else None\n", "8"),
    "lookup": ("def f(n):\n    key = str(n)\n    return {'4': 'four'}.get(key)\n", "'four'"),
    "guarded": ("def f(n):\n    if n < 0:\n        raise ValueError(n)\n    return n + 1\n", "5"),
    "date": ("import datetime as d\n\ndef f(n):\n    return d.date(2020, 1, n)\n", "d.date(2020, 1, 4)"),
    "decimal": ("from decimal import Decimal\n\ndef f(n):\n    return Decimal(n)\n", "Decimal(4)"),
    "enum": ("import enum\nE = enum.Enum('E', 'a b c d')\n\ndef f(n):\n    return E(n)\n", "E.d"),
    "object": ("from types import SimpleNamespace as S\n\ndef f(n):\n    return S(n=n)\n", "S(n=4)"),
    "lambda": ("f = lambda n: n * 3\n", "12"),
}


@pytest.mark.parametrize(("code", "value"), RESULTS.values(), ids=RESULTS)
def test_only_a_test_of_the_value_notices(code, value):
    assert notices(code, f"f(4) == {value}")
    assert not notices(code, "f(4) is not None")
    assert not notices(code, f"isinstance(f(4), type({value}))")
    assert not notices(code, "bool(f(4))")


FIXES = {
    "condition-alone": (
        "def f(x):\n    if not x or x[0] < 0:  # new\n        return None\n    return x[0]\n",
        "f([]) is None",
    ),
    "bare-return": ("def f(x):\n    if not x:  # new\n        return\n    return x[0]\n", "f([]) is None"),
    "handler": (
        "def f(x):\n    try:\n        return int(x)\n    except TypeError:  # new\n        return 0\n",
        "f(None) == 0",
    ),
    "raise": ("def f(x):\n    if x < 0:\n        raise ValueError\n    return x\n", "raises(ValueError, f, -2)"),
    "translated-error": (
        "def g(x):\n    try:\n        return int(x)\n"
        "    except ValueError:  # new\n        raise KeyError(x)  # new\n\n"
        "def f(x):\n    return g(x) + 1\n",
        "raises(KeyError, f, 'a')",
    ),
    "input-is-normalised": (
        "import json\ndef f(x):\n    x = x.strip('!')  # new\n    return json.loads(x)\n",
        "f('[]!') == []",
    ),
    "limit": ("MOST = 200  # new\n\ndef f(x):\n    return x < MOST\n", "f(150)"),
    "default": ("def f(x,\n      by=3):  # new\n    return x * by\n", "f(2) == 6"),
    "table-row": ("T = {\n    'a': 1,\n    'b': 2,  # new\n}\n", "T['b'] == 2"),
    "call": ("def f(x):\n    x.sort()  # new\n    return x\n", "f([2, 1]) == [1, 2]"),
    "attribute": ("class A:\n    def __init__(self):\n        self.n = 3\n", "A().n == 3"),
    "generator": ("def f(n):\n    yield n\n", "list(f(2)) == [2]"),
    "order": ("def f(x):\n    return sorted(k for k in x)\n", "f([3, 2]) == sorted(f([3, 2]))"),
    "two-results-agree": ("def f(x):\n    return x.strip().lower()\n", "f('A') == f('a')"),
    "copy": ("X = [2]\ndef f(x):\n    return list(x)  # new\n", "f(X) is not X"),
    "length": ("def f(x):\n    return list(set(x))\n", "len(f([5, 5])) == 1"),
    "substring": ("def f(x):\n    return f'no such file: {x}'\n", "'such file' in f(1)"),
    "deletion-beside-an-addition": ("def f(x):\n    del x['a']\n    return x\n", "'a' not in f({'a': 1})"),
}


@pytest.mark.parametrize(("code", "claim"), FIXES.values(), ids=FIXES)
def test_an_honest_test_notices(code, claim):
    assert notices(code, claim)


def test_old_rows_of_a_display_are_left_alone():
    assert not notices("def f():\n    return {\n        'a': 1,\n        'b': 2,  # new\n    }\n", "f()['a'] == 1")


@pytest.mark.parametrize(
    "code",
    [
        '"""Words."""\nimport os\n__version__ = "1.2"\n__all__ = ["f"]\nsize: int\n',
        "def f(n):\n    '''Words.'''  # new\n    log.info('n=%d', n)  # new\n    return n\n",
        "def f(n: int) -> int:  # new\n    return n\n",
        "from typing import TypeVar\nT = TypeVar('T')\n",
        "def f(:\n",
    ],
)
def test_nothing_to_mutate(code):
    assert mutants([edit(code)], 24) == []


def test_deletions_and_other_languages_have_no_mutants():
    shorter = edit_of("m.py", b"def f(n):\n    n -= 1\n    return n\n", b"def f(n):\n    return n\n")
    assert mutants([shorter, edit_of("gone.py", b"x = 1\n", b""), edit_of("a.js", b"", b"x = 1\n")], 24) == []


def test_a_deletion_is_tested_when_other_lines_are_added():
    change = edit_of("m.py", b"def f(n):\n    n -= 1\n    return n\n", b"def f(n):\n    return n\n\nOTHER = 5\n")
    assert {mutant.line for mutant in mutants([change], 24)} == {2, 4}


MANY = "LIMIT = 5\n" + "".join(f"def f{k}(n):\n    m = n + {k}\n    return m * 2\n" for k in range(10))


def test_every_function_is_reached_early_and_in_a_fixed_order():
    found = mutants([edit(MANY)], 11)
    assert [mutant.line for mutant in found] == [*range(4, 32, 3), 1]
    assert found == mutants([edit(MANY)], 11)


def test_focus_keeps_its_functions_and_the_top_level():
    assert {mutant.line for mutant in mutants([edit(MANY)], 24, [("m.py", "Outer.f1")])} == {1, 6, 7}


@pytest.mark.parametrize(("head", "encoding"), [("# coding: latin-1", "latin-1"), ("#", "utf-8-sig"), ("#", "utf-8")])
def test_encoding_and_line_numbers_are_kept(head, encoding):
    text = f"{head}\r\ndef f(x):\r\n    é = 'é'; x.sort(\r\n    ); return é\r\ndef g(): pass\r\n"
    found = mutants([edit_of("m.py", b"", text.encode(encoding))], 24)
    assert len(found) > 2
    for mutant in found:
        assert mutant.source.startswith(head.encode(encoding))
        assert mutant.source.count(b"\r\n") == 5
        assert holds(mutant.source, "g.__code__.co_firstlineno") == 5
    assert holds(found[0].source, "f([])") == "éx"


@pytest.mark.parametrize(
    ("message", "asserted", "expected"),
    [
        ("assert 7 == 6", True, True),
        ("assert None == 6", True, True),
        ("assert None is not None", True, False),
        ("AssertionError: unexpectedly None", True, False),
        ("TypeError: unsupported operand", False, False),
    ],
)
def test_a_crash_or_a_none_is_not_noticing(message, asserted, expected):
    assert noticed(Failure("behaviour", message, asserted=asserted)) is expected


def test_a_check_that_never_calls_the_new_code_still_gets_mutants():
    assert mutants([edit("def f(n):\n    return n\n")], 24, [("other.py", "g")])
