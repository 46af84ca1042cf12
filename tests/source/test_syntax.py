"""One sample for each language, asked the same questions. A line that ends in `runs` starts a statement."""

import pytest

from autocode.source import LANGUAGES, parse

PYTHON = '''\
"""About."""
import os
from a import (b,
    c)
LIMIT = 10  # runs
class Cart:
    size: int
    def total(self, n):
        """Adds up."""
        self.last = local = f"{n} items"  # runs
        if n:  # runs
            pass
        return True  # runs
class TestCart:
    # FR-1
    @mark
    def test_total(self):
        def test_inner(): ...
'''
JAVASCRIPT = """\
import os from 'os';
const { b, c } = require('a');
const LIMIT = 10; // runs
class Cart {
  size = 0;
  total(n) {
    const local = `${n} items`; // runs
    return true; // runs
  }
}
exports.last = (n) =>
  /x/.test(n, 1); // runs
describe('TestCart', () => { // runs
  // Far above.

  // FR-1
  it.each([1, 2])('it\\'s a total', () => {}); // runs
});
"""
GO = """\
package cart
import "os"
import (
    b "c"
)
const LIMIT = 10
type Cart struct{ size, last int }
func (c Cart) total(n int) bool {
    local := "items" // runs
    return true // runs
}
func TestMain(m *testing.M) {}
func TestCart(t *testing.T) {
    // FR-1
    t.Run("a total", func(t *testing.T) {}) // runs
}
"""
RUST = """\
use std::os;
use a::{b, c};
const LIMIT: u8 = 10;
struct Cart { size: u8, last: u8 }
impl Cart {
    #[inline]
    fn total(n: u8) -> bool {
        let local = "items"; // runs
        true // runs
    }
}
#[cfg(test)]
mod tests {
    /// FR-1
    #[tokio::test]
    #[ignore]
    async fn a_total() {}
}
"""
TYPES = "export interface Sized { width: number }\ntype Id = string;\n"
SAMPLES = {
    "a.py": (PYTHON, ("TestCart", "test_total")),
    "a.js": (JAVASCRIPT, ("TestCart", "it's a total")),
    "a.ts": (JAVASCRIPT + TYPES, ("TestCart", "it's a total")),
    "a.tsx": (JAVASCRIPT + TYPES + "const view = <b>x</b>; // runs\n", ("TestCart", "it's a total")),
    "a.go": (GO, ("TestCart", "a_total")),
    "a.rs": (RUST, ("tests", "a_total")),
}


@pytest.fixture(params=SAMPLES)
def path(request):
    return request.param


@pytest.fixture(params=["clean", "bom and crlf"])
def syntax(request, path):
    source = SAMPLES[path][0]
    return parse(path, (source if request.param == "clean" else "\ufeff" + source.replace("\n", "\r\n")).encode())


def test_every_language_has_a_sample():
    assert {parse(path, b"").language for path in SAMPLES} == set(LANGUAGES.values())
    assert parse("a.rb", b"puts 1") is None


def test_tokens(syntax):
    kinds = {token.text.lower().strip('"# /\r\n'): token.kind for token in syntax.tokens}
    expected = {"limit": "name", "n": "name", "10": "number", "items": "string", "true": "other", "fr-1": "comment"}
    assert not syntax.has_error
    assert {word: kinds[word] for word in expected} == expected
    for token in syntax.tokens:
        assert token.start == token.end or syntax.source[token.start : token.end].decode() == token.text
        assert token.line == syntax.source.count(b"\n", 0, token.start) + 1


def test_imports(syntax):
    first, second = (syntax.source[start:end] for start, end in syntax.imports)
    assert b"os" in first and b"c" in second


def test_definitions(syntax):
    assert syntax.definitions >= {"LIMIT", "Cart", "size", "total", "last"}
    assert syntax.definitions.isdisjoint({"os", "b", "c", "local", "n"})
    assert "total" in [function.name for function in syntax.functions]


def test_tests(syntax, path):
    test = syntax.tests[-1]
    assert (*test.parents, test.name) == SAMPLES[path][1]
    assert len(syntax.tests) == (2 if path == "a.go" else 1)
    assert syntax.source[test.start : test.end].lstrip(b"#/ ").startswith(b"FR-1")


def test_statement_lines(syntax):
    marked = {number for number, line in enumerate(syntax.source.splitlines(), 1) if line.endswith(b"runs")}
    assert {node.start_point.row + 1 for node in syntax.statements} == marked


def test_indentation_is_a_token_and_a_docstring_is_a_comment():
    def code(source):
        return [token.text for token in parse("a.py", source).tokens if token.kind != "comment"]

    assert code(b"if a:\n  b\n  c\n") != code(b"if a:\n  b\nc\n")
    assert code(b"def f():\n  'One.'\n  b\n") == code(b"def f():\n    # Two.\n    b\n")


@pytest.mark.parametrize("source", [b"\xff\0 ((( def fn func {", b"x = " + b"(" * 3000 + b"1" + b")" * 3000])
def test_broken_and_deep_files_give_what_can_be_read(path, source):
    syntax = parse(path, source)
    assert syntax.tokens and not syntax.tests and not syntax.imports
