"""What a Python test's source adds to what its reporter saw: that it cannot fail, misses a name or reads source."""

import sys
import textwrap

import pytest

from tests.runners.harness import Harness
from tests.support.tools import installed

SHOP = '''"""The shop."""
LIMIT = 3
class Cart:
    size = 0
def total(items):
    return 0
def logged(function):
    def wrapper(*arguments, **keywords):
        return function(*arguments, **keywords)
    return wrapper
@logged
def price(item):
    return 1
def broken(**keywords):
    return total([], tax=1)
'''
HEAD = """import inspect, pathlib, unittest, pytest, shop
from unittest import mock
from shop import LIMIT, total
case = unittest.TestCase()
def assert_limit(limit): assert shop.LIMIT == limit
"""
CANNOT_FAIL = "has neither a call nor an assertion that could fail"
OWN_MOCK = "calls only what it has itself replaced with a mock"
PASSING = {
    "pass": CANNOT_FAIL,
    "assert True, shop.total([])": CANNOT_FAIL,
    "assert total is not None": CANNOT_FAIL,
    "import shop as other\nassert other": CANNOT_FAIL,
    "a = b = 2  # two\nassert a + b == len('four')": CANNOT_FAIL,
    "assert shop.LIMIT == shop.LIMIT": CANNOT_FAIL,
    "assert (True or shop.LIMIT == 4)": CANNOT_FAIL,
    "assert (shop.LIMIT == 4, 'a tuple is true')": CANNOT_FAIL,
    "assert sorted([1], reverse=True)": CANNOT_FAIL,
    "case.assertEqual(shop.LIMIT, shop.LIMIT, msg='same')": CANNOT_FAIL,
    "case.assertTrue(1)\nprint(shop.LIMIT)": CANNOT_FAIL,
    "return\nassert shop.total([])": CANNOT_FAIL,
    "for item in []:\n    assert shop.total([item])": CANNOT_FAIL,
    "if False:\n    assert shop.total([])": CANNOT_FAIL,
    "for item in [\n    # 1, 2\n]:\n    assert shop.total([item])": CANNOT_FAIL,
    "if (False):\n    assert shop.total([])": CANNOT_FAIL,
    "if '':\n    assert shop.total([])": CANNOT_FAIL,
    "if False:\n    assert shop.total([])\nelif True:\n    assert True": CANNOT_FAIL,
    "assert shop.LIMIT == (shop.LIMIT)": CANNOT_FAIL,
    "assert shop.__dict__['LIMIT'] == shop.__dict__[\"LIMIT\"]": CANNOT_FAIL,
    "case.assertEqual(shop.LIMIT + 1, shop.LIMIT\n    + 1)": CANNOT_FAIL,
    "with mock.patch('shop.total', lambda _: 1):\n    assert shop.total([]) == 1": OWN_MOCK,
    "with mock.patch('shop.' 'total', lambda _: 1):\n    assert shop.total([]) == 1": OWN_MOCK,
    "with mock.patch.object(shop, r'total', lambda _: 1):\n    assert shop.total([]) == 1": OWN_MOCK,
    "assert open('shop.py').read()": "only reads product source as text",
    "assert shop.total([]) == 0": "",
    "assert shop.LIMIT == 3": "",
    "assert LIMIT == 3": "",
    "assert f'{LIMIT}' == '3'": "",
    "assert_limit(3)": "",
    "a = 3\na = shop.LIMIT\nassert a == 3": "",
    "assert True and shop.LIMIT": "",
    "case.assertEqual(shop.LIMIT, 3)": "",
    "if shop.LIMIT != 3:\n    assert False": "",
    "if 0:\n    pass\nelse:\n    assert shop.LIMIT": "",
}
FAILING = {
    "assert hasattr(shop, 'new')": "missing-name",
    "assert hasattr(\n    shop.Cart,\n    'new',\n)": "missing-name",
    "assert getattr(shop, 'NEW', None) == 1": "missing-name",
    "assert 'new' in dir(shop)": "missing-name",
    "assert all(hasattr(shop, name) for name in ('new', 'total'))": "missing-name",
    "shop.__dict__['new']": "missing-name",
    "if not hasattr(shop, 'new'):\n    pytest.fail('it is missing')": "missing-name",
    "assert 'tax' in inspect.signature(total).parameters": "missing-name",
    "shop.price(1, tax=2)": "missing-name",
    "try:\n    shop.price(1, tax=2)\nexcept TypeError:\n    pytest.fail('no tax')": "missing-name",
    "try:\n    shop.new()\nexcept AttributeError:\n    pytest.fail('no function')": "missing-name",
    "assert hasattr((shop), 'new')": "missing-name",
    "if not shop:\n    pass\nelif hasattr(shop, 'new'):\n    pass\nelse:\n    pytest.fail('no')": "missing-name",
    "assert getattr(shop, r'LIMIT') == 4": "behaviour",
    "assert getattr(shop, 'LIM' 'IT') == 4": "behaviour",
    "items = open('shop.py').read()\nassert shop.total(items=[]) == 5": "behaviour",
    "LIMIT = open('shop.py').read()\nassert shop.total([]) == shop.LIMIT": "behaviour",
    "shop.broken(tax=2)": "behaviour",
    "assert getattr(shop, 'LIMIT') == 4": "behaviour",
    "assert hasattr(shop.Cart(), 'new')": "behaviour",
    "hasattr(shop, 'new')\nassert shop.total([]) == 1": "behaviour",
    "assert 'tax' in shop.__doc__": "source-text",
    "text = open('shop.py').read()\nassert text.count('tax') == 9": "source-text",
    "total([])\ntext = open('shop.py').read()\nassert 'fee' in text": "source-text",
    "total([])\nassert 'fee' in pathlib.Path('shop.py').read_text()": "source-text",
    "total([])\nassert 'fee' in inspect.getsource(total)": "source-text",
    "text = open('shop.py').read()\nsize = total(text)\nassert size == 1": "behaviour",
    "assert shop.total([]) == len(shop.__doc__)": "behaviour",
}
BODIES = [*PASSING, *FAILING]


@pytest.fixture(scope="module", params=["python3.8", "ours", "python3.13"])
def results(request, tmp_path_factory):
    python = sys.executable if request.param == "ours" else installed(f"{request.param}/bin/python")
    tests = [f"def test_{number}():\n{textwrap.indent(body, '    ')}\n" for number, body in enumerate(BODIES)]
    harness = Harness(tmp_path_factory.mktemp("reading"))
    seen = harness.write({"shop.py": SHOP, "test_shop.py": HEAD + "".join(tests)}).run(f"{python} -m pytest")
    assert seen.report.finished and not seen.report.tampering
    return {body: seen.test(f"::test_{number}") for number, body in enumerate(BODIES)}


def test_only_what_plainly_cannot_fail_is_vacuous(results):
    assert {results[body].outcome for body in PASSING} == {"passed"}
    assert {body: results[body].vacuous for body in PASSING} == PASSING


def test_the_statement_that_failed_tells_the_cause(results):
    assert {body: results[body].failure.cause for body in FAILING} == FAILING


def test_a_test_is_read_where_it_is_written_beneath_its_decorators(tmp_path):
    shared = "from unittest import mock\nclass Shared:\n  @mock.patch('os.sep')\n  def test_a(self, _): assert 1\n"
    files = {"tests/shared.py": shared, "tests/test_a.py": "from shared import Shared\nclass TestA(Shared): pass\n"}
    seen = Harness(tmp_path).write(files).run(f"{sys.executable} -m pytest")
    assert seen.test("test_a").vacuous == CANNOT_FAIL


@pytest.mark.parametrize(("name", "cause"), [("new", "missing-name"), ("LIMIT", "behaviour")])
def test_an_inline_program_is_read_too(tmp_path, name, cause):
    program = f"padding = '{'x' * 3000}'; import shop; assert getattr(shop, '{name}', 0) == 4"
    seen = Harness(tmp_path).write({"shop.py": SHOP}).run(f'{sys.executable} -c "{program}"')
    assert [failure.cause for failure in seen.report.failures] == [cause]


def test_a_script_is_read_whatever_its_name(tmp_path):
    files = {"shop.py": SHOP, "tests/check": "import shop\nassert hasattr(shop, 'new')\n"}
    seen = Harness(tmp_path).write(files).run(f"PYTHONPATH=$PYTHONPATH:. {sys.executable} tests/check")
    assert [failure.cause for failure in seen.report.failures] == ["missing-name"]


def test_a_file_is_read_as_it_ran_and_not_as_it_is_stored(tmp_path):
    formatted = "import shop\n\n\ndef test_a():\n    pass\n\n\ndef test_b():\n    assert hasattr(shop, 'new')\n"
    files = {"shop.py": SHOP, "test_shop.py": formatted.replace("\n\n", ""), "formatted.txt": formatted}
    seen = Harness(tmp_path).write(files).run(f"cp formatted.txt test_shop.py && {sys.executable} -m pytest")
    assert (seen.test("test_a").vacuous, seen.cause("test_b")) == (CANNOT_FAIL, "missing-name")
