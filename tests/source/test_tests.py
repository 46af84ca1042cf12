"""What is read from a test's own code."""

import pytest

from autocode.model.runs import TestName, TestResult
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


def defining_line(file, source, path, row=()):
    test = test_source.definition(TestResult("any", "passed", file, name=TestName(path, row)), source.encode())
    return test and test.line


def test_a_definition_is_found_by_its_groups_and_not_by_its_parameters():
    source = "class A:\n def test_a(self): pass\nclass AB:\n def test_a(self): pass\ndef test_b(): pass\n"
    assert defining_line("a.py", source, ("AB", "test_a"), ("test_b",)) == 4


def test_a_go_subtest_has_its_own_definition_unless_its_title_is_computed():
    source = 'package a\nfunc TestA(t *testing.T) {\nt.Run("x y", func(t *testing.T) {})\n}\n'
    assert [defining_line("a.go", source, ("TestA",), (row,)) for row in ("x_y", "other")] == [3, 2]


def test_namesakes_in_one_group_have_no_known_definition():
    assert defining_line("a.js", "it('a', () => {});\nit('a', () => { f() });", ("a",)) is None
