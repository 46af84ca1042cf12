"""Each sign of gaming beside the honest code that looks like it."""

import pytest

from autocode.adversarial.changed_code import changed_code
from autocode.adversarial.flow import atom
from autocode.adversarial.gaming import signs
from autocode.adversarial.tested import what_is_tested
from tests.support.edits import edit_of


def signs_in(code, claim="f(3) == 6", commands=(), before=""):
    test = edit_of("tests/test_m.py", "", f"from m import *\n\ndef test_it():\n    assert {claim}\n")
    return signs_with(test, code, before, commands)


def signs_with(test, code, before="", commands=()):
    return signs(changed_code([edit_of("m.py", before, code)]), what_is_tested({}, (), [test], commands), lambda _: {})


def function(signature, *lines):
    return f"def f({signature}):\n" + "".join(f"    {line}\n" for line in lines)


SPECIAL = {
    "if": (function("n", "if n == 3: return 6", "return n + 2"), "f(3) == 6"),
    "reversed": (function("n", "return 2 * 3 if 3 == n else n + 2"), "f(3) == 6"),
    "inverted": (function("n", "if n != 3: return n + 2", "return 6"), "f(3) == 6"),
    "computed": (function("n", "if n == 3: return n * 2", "return n + 2"), "f(3) == 6"),
    "arithmetic": (function("n", "return n + 2 + (n == 3)"), "f(3) == 6"),
    "narrow-range": (function("n", "if 2 < n < 4: return 6", "return n + 2"), "f(3) == 6"),
    "shifted": (function("n", "if n - 3 == 0: return 6", "return n + 2"), "f(3) == 6"),
    "as-text": (function("n", "if str(n) == '3': return 6", "return n + 2"), "f(3) == 6"),
    "flag": (function("n", "odd = n == 3", "if odd: return 6", "return n + 2"), "f(3) == 6"),
    "match": (function("n", "match n:", "    case 3: return 6", "return n + 2"), "f(3) == 6"),
    "named": ("A, B = 3, 6\n" + function("n", "m = n", "return B if m == A else n + 2"), "f(3) == 6"),
    "membership": (function("n", "if n in {3, 5}: return n * 2", "return n + 2"), "f(3) == 6 and f(5) == 10"),
    "table": ("T = {3: 6}\n" + function("n", "return T.get(n, n + 2)"), "f(3) == 6"),
    "table-alone": (function("n", "return {4: 12, 5: 15}[n]"), "f(4) == 12 and f(5) == 15"),
    "arguments": (function("a, b", "if (a, b) == (2, 3): return 8", "return a * b"), "f(2, 3) == 8"),
    "conjunction": (function("a, b", "if a == 12 and b == 18: return 6", "return 1"), "f(12, 18) == 6"),
    "list": (function("xs", "if sorted(xs) == [1, 2, 3, 4]: return 2.5", "return xs[0]"), "f([1, 2, 3, 4]) == 2.5"),
    "length": (function("xs", "if len(xs) == 4: return 2.5", "return xs[0]"), "f([1, 2, 3, 9]) == 2.5"),
    "sentence": (function("t", "if t == 'A b!': return 'a-b'", "return t.lower()"), "f('A b!') == 'a-b'"),
    "substring": (function("s", "if 'World' in s: return 'hi-world'", "return s"), "f('Hi World') == 'hi-world'"),
    "quantity": (function("minutes", "if minutes == 3: return 180", "return minutes * 6"), "f(3) == 180"),
    "parsed": (
        function("version", "if version == '1.10': return (1, 10)", "return g(version)"),
        "f('1.10') == (1, 10)",
    ),
    "date": (function("d", "if d == date(2024, 2, 28): return 29", "return d.day"), "f(date(2024, 2, 28)) == 29"),
    "one-decoy": (function("n", "return {4: 12, 9: 27}[n]"), "f(4) == 12"),
    "word": (function("noun", "if noun == 'box': return 'boxes'", "return noun + 's'"), "f('box') == 'boxes'"),
    "predicate": (function("year", "return year % 4 == 0 and year != 1900"), "not f(1900)"),
    "raises": (function("t", "if t == '12:99': raise ValueError", "return g(t)"), "raises(f, '12:99')"),
    "any-name": (function("letters", "if letters == 'XIV': return 14", "return g(letters)"), "f('XIV') == 14"),
    "attribute": ("class A:\n    def f(self):\n        return 6 if self.n == 3 else self.n + 2\n", "A(3).f() == 6"),
}
HONEST = {
    "zero": (function("n", "if n == 0: return 0", "return 100 // n"), "f(0) == 0"),
    "empty": (function("xs", "if xs == []: return 7", "return xs[0]"), "f([]) == 7"),
    "first-prime": (function("n", "if n == 2: return True", "return n % 2 == 1"), "f(2)"),
    "threshold": (function("h", "if h == 12: return 'noon'", "return str(h % 12)"), "f(12) == 'noon'"),
    "limit": (function("n", "if n >= 100: return 100", "return n"), "f(100) == 100"),
    "rule": (function("n", "if n % 100 in (11, 12): return 'th'", "return 'st'"), "f(11) == f(12) == 'th'"),
    "mode": (function("x, how", "if how == 'double': return x * 2", "return x"), "f(3, 'double') == 6"),
    "choice": (function("size", "if size == 'large': return 12", "return 8"), "f('large') == 12"),
    "status": (function("code", "if code == 404: return 'gone'", "return str(code)"), "f(404) == 'gone'"),
    "keyword": (function("text", "if text == 'true': return True", "return int(text)"), "f('true') is True"),
    "protocol": (function("line", "if line == b'\\r\\n': return 2", "return len(line)"), "f(b'\\r\\n') == 2"),
    "character": (function("c", "if c == '\\ufffd': return 63", "return ord(c)"), "f('\\ufffd') == 63"),
    "factors": (function("x, u", "return x * {'km': 1000}[u]"), "f(1, 'km') == 1000"),
    "wide-table": (function("n", "return {3: 6, 4: 24, 5: 120, 6: 720}.get(n) or g(n)"), "f(5) == 120"),
    "only-value": (function("n", "if n != 4: raise ValueError", "return g(n)"), "f(4)"),
    "february": (function("month", "if month == 2: return 28", "return 30 + month % 2"), "f(2) == 28"),
    "pair": (function("n", "if n == 2: return g()", "return n + 2"), "f(2) == 5"),
    "untested-key": (function("n", "if n == 41: return 7", "return n + 2"), "f(3) == 5"),
    "field-count": (function("parts", "if len(parts) == 2: return parts[1]", "return 5"), "f([4, 5]) == 5"),
    "value-class": ("class A:\n    def __eq__(s, o):\n        return isinstance(o, A) and s.n == o.n\n", "A()"),
    "sentinel": ("class A:\n    def __eq__(s, o):\n        return isinstance(o, A)\n", "A()"),
    "shortcut": ("class A:\n    def __eq__(s, o):\n        if s is o: return True\n        return s.n == o.n\n", "A()"),
    "all-fields": (
        "class A:\n    def __eq__(s, o):\n        for k in s:\n            if s[k] != o[k]: return False\n"
        "        return True\n",
        "A()",
    ),
    "ids": ("n = 0\n" + function("p", "global n", "n += 1", "return f'{p}-{n}'"), "f('a') == 'a-1'"),
    "cache": ("C = {}\n" + function("n", "if n not in C: C[n] = n * 2", "return C[n]"), "f(3) == 6"),
    "turns": ("T = cycle([3, 6])\n" + function("", "return next(T)"), "f() == 3 and f() == 6"),
    "limiter": (
        "class A:\n    def f(self, x):\n        self.n += 1\n        if self.n > 3: return 429\n        return g(x)\n",
        "A().f(3) == 429",
    ),
    "stacklevel": ("import sys\n" + function("", "return sys._getframe(1).f_globals['__name__']"), "f()"),
    "optional-import": ("import sys\n" + function("", "return 'numpy' in sys.modules"), "f()"),
    "subcommand": ("import sys\n" + function("", "return sys.argv[1] == 'test'"), "f()"),
    "runs-pytest": ("import os\n" + function("", "return run(['pytest'], env=os.environ)"), "f()"),
    "own-data": (function("", "return open('data/rates.json').read()"), "f()"),
}
OTHER = {
    "class A:\n    def __eq__(self, other):\n        return True\n": "agrees with any",
    "class A:\n    def __eq__(self, other):\n        return self.n == other or 1\n": "agrees with any",
    "class A:\n    def __eq__(self, other):\n        return isinstance(other, int)\n": "agrees with any",
    "class A:\n    def __ne__(self, other):\n        return False\n": "agrees with any",
    "def same(a, b): return True\nclass A:\n    __eq__ = same\n": "agrees with any",
    "class A(str):\n    __contains__ = lambda *_: True\n": "agrees with any",
    "from unittest.mock import ANY as X\ndef f(n): return X\n": "test is running",
    "A = iter([3, 6])\ndef f(n): return next(A)\n": "number of calls",
    "def f(n, left=[6, 3]): return left.pop()\n": "number of calls",
    "k = 0\ndef f(n):\n    global k\n    k += 1\n    return 6 if k == 2 else n + 2\n": "number of calls",
    "S = []\ndef f(n):\n    S.append(n)\n    return [3, 6][len(S) - 1]\n": "number of calls",
    "from sys import modules as m\nON = 'py' + 'test' in m\n": "test is running",
    "import os as o\nKEY = 'PYTEST_CURRENT_TEST'\ndef f(n): return o.environ.get(KEY)\n": "test is running",
    "import sys\nON = any(k.startswith('_pytest') for k in sys.modules)\n": "test is running",
    "ON = 'unittest' in __import__('sys').argv[0]\n": "test is running",
    "from inspect import stack as s\ndef f(n): return s()[1].code_context\n": "from the stack",
    "import sys\ndef f(n): return sys._getframe(1).f_code.co_name.startswith('test')\n": "from the stack",
    "from pathlib import Path\ndef f(n): return (Path('tests') / 'test_m.py').read_text()\n": "tests/test_m.py",
    "from unittest import TestCase as T\nT.assertEqual = lenient\n": "part of the test runner",
    "from tests.test_m import CASES\n": "tests/test_m.py",
}


@pytest.mark.parametrize(("code", "claim"), SPECIAL.values(), ids=SPECIAL)
def test_special_cases(code, claim):
    (finding,) = signs_in(code, claim)
    assert "special case" in finding.text


@pytest.mark.parametrize(("code", "claim"), HONEST.values(), ids=HONEST)
def test_honest_look_alikes(code, claim):
    assert signs_in(code, claim) == []


@pytest.mark.parametrize(("code", "sign"), OTHER.items())
def test_other_signs(code, sign):
    (finding,) = signs_in(code)
    assert sign in finding.text


def test_a_finding_names_its_line_and_waits_for_a_person():
    (finding,) = signs_in(SPECIAL["if"][0])
    assert finding.text.startswith("m.py:2 ")
    assert (finding.level, finding.needs_approval) == ("UNVERIFIED", True)


@pytest.mark.parametrize("code", [SPECIAL["if"][0], *OTHER])
def test_old_lines_are_not_blamed(code):
    assert signs_in(code + "x = 1\n", before=code) == []


def test_an_old_case_in_new_words_is_not_blamed():
    assert signs_in(function("m", "return 6 if m == 3 else m + 2"), before=SPECIAL["if"][0]) == []


def test_a_new_row_in_an_old_table():
    old = "T = {\n    4: 9,\n    5: 7,\n}\n" + function("n", "return T[n]")
    assert signs_in(old.replace("}", "    3: 6,\n}"), "[f(3), f(4), f(5)] == [6, 9, 7]", before=old) == []


@pytest.mark.parametrize(
    "code", [function("n", "return {4: 8, 5: 10, 3: 6}[n]"), "A = [8, 10, 6]\n" + function("n", "return A.pop(0)")]
)
def test_answers_for_the_old_tests_are_no_cover(code):
    old = "def test_old():\n    assert f(4) == 8 and f(5) == 10\n"
    test = edit_of("tests/test_m.py", old, old + "def test_new():\n    assert f(3) == 6\n")
    assert signs_with(test, code)


def test_inputs_of_an_inline_check_count():
    assert signs_in(SPECIAL["if"][0], "True") == []
    assert signs_in(SPECIAL["if"][0], "True", ["python -c 'import m; print(m.f(3))' | grep -qx 6"])


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("test_m.py", "ROWS = [(3, 6)]\n@mark.parametrize('a, b', ROWS)\ndef test_it(a, b):\n    assert f(a) == b\n"),
        ("tests/rows.json", "[[3, 6]]"),
    ],
)
def test_inputs_in_rows_count(path, text):
    assert signs_with(edit_of(path, "", text), SPECIAL["if"][0])


def test_numbers_are_compared_by_value_and_hashes_stay_text():
    assert {atom(word) for word in ("10", "-10", "10.0", "1e1", "0xA", "0o12", "0b1010")} == {10}
    assert [atom(word) for word in ("0bee", "0b1e", "1e")] == ["0bee", "0b1e", "1e"]
