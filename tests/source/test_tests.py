"""What is read from a test's own code."""

import pytest

from autocode.source import parse
from autocode.source import tests as test_source

WRAPPERS = {
    "a.py": "def test_a(self):\n    {}\n",
    "a.ts": "it('a', (t) => {{ {} }});",
    "a.js": "it('a', (t) => {{ {} }});",
    "a.go": "package a\nfunc TestA(t *testing.T) {{ {} }}",
    "a.rs": "#[test]\nfn a() {{ {} }}",
}


def parsed(path, body):
    return parse(path, WRAPPERS[path].format(body).encode())


@pytest.mark.parametrize(
    ("path", "body", "is_assertion"),
    [
        ("a.py", "assert total() == 1", True),
        ("a.py", "self.assertEqual(total(), 1)", True),
        ("a.py", "with pytest.raises(KeyError): total()", True),
        ("a.py", "expected = check(total(), 'assert')", False),
        ("a.js", "assert.strict.equal(total(), 1)", True),
        ("a.js", "total().should.equal(1)", True),
        ("a.js", "t.deepEqual(total(), 1)", True),
        ("a.ts", "expect(total()).toBe(1)", True),
        ("a.js", "const expected = total('expect')", False),
        ("a.go", 'if Total() != 1 { t.Errorf("no") }', True),
        ("a.go", "require.Equal(t, 1, Total())", True),
        ("a.go", 'use(fmt.Errorf("no"))', False),
        ("a.rs", "assert_eq!(total(), 1);", True),
        ("a.rs", 'let expected = total("assert");', False),
    ],
)
def test_assertions(path, body, is_assertion):
    syntax = parsed(path, body)
    assert bool(test_source.assertions(syntax, syntax.tests[0])) == is_assertion


def test_the_test_library_is_known_by_its_import():
    assert test_source.imports_test_library("a.go", b'package a\nimport ("fmt"; "testing")')
    assert not test_source.imports_test_library("a.go", b'package a\nvar mode = "testing"')
    assert not test_source.imports_test_library("a.txt", b'import "testing"')
