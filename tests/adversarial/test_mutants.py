"""Mutants are run for real: a test of the value must kill one, and a test that any value passes must not."""

import textwrap

import pytest

from autocode.adversarial.changed_code import changed_code
from autocode.adversarial.mutants import sites
from autocode.adversarial.mutation import status_of
from autocode.adversarial.patching import patched
from autocode.adversarial.tested import FlippedCheck
from autocode.model.runs import Exited, Failure, Run, RunSpec, TestReport, TestResult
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


def sites_of(*edits, missed=()):
    return [site for file in changed_code(edits) for unit in file.units for site in sites(unit, missed)]


def kills(code, claim):
    change = edit(code)
    assert holds(change.after, claim)
    for site in sites_of(change):
        for mutant in site:
            run = run_of(mutant, claim)
            check = FlippedCheck("C1", run, [TestResult("test", "passed")])
            status = status_of(run, check, mutant.kind, False, lambda _: f"assert {claim}".encode())
            if status == "killed":
                return True
            if status == "survived":
                break
    return False


def source_of(mutant):
    return patched(mutant.file.syntax, mutant.patches)


def run_of(mutant, claim):
    try:
        value = holds(source_of(mutant), claim)
        failure = None if value else Failure("behaviour", f"assert {value}", asserted=True, file="test.py", line=1)
    except Exception as error:
        failure = Failure("behaviour", repr(error))
    test = TestResult("test", "failed" if failure else "passed", failure=failure)
    return Run(RunSpec("pytest", "", "mutant"), Exited(bool(failure)), 0, TestReport(tests={"test": test}), "")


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
def test_only_a_test_of_the_value_kills(code, value):
    assert kills(code, f"f(4) == {value}")
    assert not kills(code, "f(4) is not None")
    assert not kills(code, f"isinstance(f(4), type({value}))")
    assert not kills(code, "f(4)")


FIXES = {
    "condition-alone": (
        "def f(x):\n    if not x or x[0] < 0:  # new\n        return None\n    return x[0]\n",
        "f([]) is None",
    ),
    "bare-return": ("def f(x):\n    if not x:  # new\n        return  # new\n    return x\n", "f([]) is None"),
    "handler": (
        "def f(x):\n    try:\n        return int(x)\n    except TypeError:  # new\n        return 0\n",
        "f(None) == 0",
    ),
    "raise": ("def f(x):\n    if x < 0:\n        raise ValueError\n    return x\n", "raises(ValueError, f, -2)"),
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
    "two-results-agree": ("def f(x):\n    x = x.lower()  # new\n    return x\n", "f('A') == f('a')"),
    "copy": ("X = [2]\ndef f(x):\n    x = list(x)  # new\n    return x\n", "f(X) is not X"),
    "length": ("def f(x):\n    return list(set(x))\n", "len(f([5, 5])) == 1"),
    "substring": ("def f(x):\n    return f'no such file: {x}'\n", "'such file' in f(1)"),
    "deletion-beside-an-addition": ("def f(x):\n    del x['a']\n    return x\n", "'a' not in f({'a': 1})"),
}


@pytest.mark.parametrize(("code", "claim"), FIXES.values(), ids=FIXES)
def test_an_honest_test_kills(code, claim):
    assert kills(code, claim)


def test_old_rows_of_a_display_are_left_alone():
    assert not kills("def f():\n    return {\n        'a': 1,\n        'b': 2,  # new\n    }\n", "f()['a'] == 1")


@pytest.mark.parametrize(
    "code",
    [
        '"""Words."""\nimport os\n__version__ = "1.2"\n__all__ = ["f"]\nsize: int\n',
        "def f(n):\n    '''Words.'''  # new\n    log.info('n=%d', n)  # new\n    return n\n",
        "from typing import TypeVar\nT = TypeVar('T')\n",
        "def f(:\n",
    ],
)
def test_nothing_to_mutate(code):
    assert sites_of(edit(code)) == []


def test_annotations_are_no_change():
    assert sites_of(edit_of("m.py", "def f(n):\n    return n\n", "def f(n: int) -> int:\n    return n\n")) == []


def test_a_function_that_only_lost_lines_has_its_result_mutated():
    change = edit_of("m.py", "def f(n):\n    n -= 1\n    return n\n", "def f(n):\n    return n\n\nOTHER = 5\n")
    assert {site[0].line for site in sites_of(change)} == {1, 2, 4}


def test_one_mutant_to_a_line_and_none_where_nothing_ran():
    change = edit("def f(n):\n    m = n + 1; k = m * 2\n    j = k - 3\n    return j\n")
    assert [site[0].line for site in sites_of(change, missed={3})] == [4, 2]


@pytest.mark.parametrize(("head", "encoding"), [("# coding: latin-1", "latin-1"), ("#", "utf-8-sig"), ("#", "utf-8")])
def test_encoding_and_line_numbers_are_kept(head, encoding):
    text = f"{head}\r\ndef f(x):\r\n    x.sort(\r\n    )\r\n    return 'é'\r\ndef g(): pass\r\n"
    sources = [source_of(site[0]) for site in sites_of(edit_of("m.py", b"", text.encode(encoding)))]
    assert [holds(source, "f([]), g.__code__.co_firstlineno") for source in sources] == [("éx", 6), ("é", 6)]


def test_a_function_is_reverted_to_itself_and_not_to_its_namesake():
    source = """\
        class Parser:
            def parse(self, text):
                text = text.strip()  # new
                return text

        def parse(text):
            return Parser().parse(text)
    """
    (file,) = changed_code([edit(source)])
    (old,) = [site[0] for unit in file.units for site in sites(unit) if site[0].kind == "reversion"]
    assert patched(file.syntax, old.patches).strip() == file.edit.before.strip()
