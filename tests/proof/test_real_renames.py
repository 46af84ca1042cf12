"""Renames in real projects: each needs no approval and proves nothing new."""

import json

import pytest

from tests.support.project import IGNORE, PYTEST, criteria
from tests.support.tools import program

pytestmark = pytest.mark.e2e

PYTHON = {
    "cart.py": "class Cart:\n    def parse(self, text):\n        if not text:\n            raise ValueError('empty')\n"
    "        return text.strip()\n\n\ndef first(cart):\n    return cart.parse(' a')\n",
    "tests/conftest.py": "import pytest\nfrom cart import Cart\n\n\n"
    "@pytest.fixture\ndef full():\n    return Cart()\n\n\n"
    "@pytest.fixture\ndef item(full):\n    return full.parse(' a')\n",
    "tests/test_item.py": "def test_item(item):\n    assert item == 'a'\n",
    "tests/test_errors.py": "import unittest\nfrom unittest import mock\n\nimport pytest\nimport cart as subject\n\n\n"
    "def test_raises(full):\n    with pytest.raises(Exception, match='empty'):\n        full.parse('')\n\n\n"
    "def test_patched(full):\n    with mock.patch('cart.Cart.parse', return_value='b'):\n"
    "        assert subject.first(full) == 'b'\n\n\n"
    "def test_mocked():\n    fake = mock.Mock()\n    fake.parse.return_value = 'c'\n"
    "    assert subject.first(fake) == 'c'\n\n\n"
    "class Errors(unittest.TestCase):\n    def test_it(self):\n"
    "        self.assertRaises(ValueError, subject.Cart().parse, '')\n",
}
NODE = {
    "package.json": '{"scripts": {"test": "node --test test/*.test.js"}}',
    "cart.js": "exports.parse = (text) => {\n  if (!text) throw new RangeError('empty')\n  return text.trim()\n}\n"
    "exports.first = () => exports.parse(' a')\n",
    "test/helpers.js": "const cart = require('../cart.js')\nexports.item = () => cart.parse(' a')\n",
    "test/item.test.js": "const { test } = require('node:test')\nconst assert = require('node:assert')\n"
    "test('item', () => { assert.strictEqual(require('./helpers.js').item(), 'a') })\n",
    "test/errors.test.js": "const { test } = require('node:test')\nconst assert = require('node:assert')\n"
    "const cart = require('../cart.js')\ntest('throws', () => { assert.throws(() => cart.parse(''), RangeError) })\n"
    "test('rejects', async () => { await assert.rejects(async () => cart.parse(''), /empty/) })\n"
    "test('mocked', (t) => { t.mock.method(cart, 'parse', () => 'b'); assert.strictEqual(cart.first(), 'b') })\n",
}
GO = {
    "go.mod": "module example.invalid/cart\n\ngo 1.19\n",
    "cart.go": 'package cart\n\nfunc Parse(text string) string {\n\treturn text + "a"\n}\n',
    "helpers_test.go": 'package cart\n\nfunc item() string { return Parse("") }\n',
    "item_test.go": 'package cart\n\nimport "testing"\n\nfunc TestItem(t *testing.T) {\n\tif item() != "a" {\n'
    '\t\tt.Fatal("no")\n\t}\n}\n',
}


def renamed(files, *pairs):
    text = json.dumps(files)
    for old, new in pairs:
        text = text.replace(old, new)
    return dict.fromkeys(files) | json.loads(text)


@pytest.mark.parametrize(
    ("files", "needs", "pairs"),
    [
        (PYTHON, "git", [("parse", "read")]),
        (PYTHON, "git", [("Cart", "Basket"), ("cart", "basket")]),
        (NODE, "npm", [("parse", "read")]),
        (GO, "go", [("Parse", "Read")]),
    ],
    ids=["method", "class and module", "node", "go"],
)
def test_a_rename_passes_and_shows_nothing_new(project, files, needs, pairs):
    program(needs)
    project.start(files | {".gitignore": IGNORE}).write(renamed(files, *pairs))
    done = project.autocode("verify", "--auto", "--json", "--engine", "none").expect("PASS")
    assert done.json["proof_kind"] == "preserve" and done.evidence["regression_proof"]["followed"]


@pytest.mark.parametrize(("files", "check", "kind"), [(PYTHON, PYTEST, "feature"), (NODE, "npm test", "bugfix")])
def test_a_rename_is_no_flip_for_a_written_check(project, files, check, kind):
    project.start(files | {".gitignore": IGNORE}).write(renamed(files, ("parse", "read")))
    project.verify(criteria(check, kind=kind)).expect("FAIL", "only follows a move or a rename")


def test_an_expectation_that_changes_beside_a_rename_waits(project):
    project.start(NODE).write(renamed(NODE, ("parse", "read"), ("empty", "blank")))
    done = project.autocode("verify", "--auto", "--json", "--engine", "none").expect("UNVERIFIED")
    assert done.evidence["regression_proof"]["changed"] == ["test/errors.test.js::rejects"]
