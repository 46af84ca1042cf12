"""What is read from a test's own code."""

import pytest

from autocode.model.runs import TestName, TestResult
from autocode.runners.events import name_from_title
from autocode.source import parse
from autocode.source import tests as test_source
from tests.support.world import World, changed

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
    assert test_source.is_an_assertion_helper("a.go", b'package a\nimport ("fmt"; "testing")')
    assert not test_source.is_an_assertion_helper("a.go", b'package a\nvar mode = "testing"')
    assert not test_source.is_an_assertion_helper("a.txt", b'import "testing"')


def defining_line(file, source, path, row=()):
    test = test_source.definition(TestResult("any", "passed", file, name=TestName(path, row)), source.encode())
    return test and test.line


def test_a_definition_is_found_by_its_groups_and_not_by_its_parameters():
    source = "class A:\n def test_a(self): pass\nclass AB:\n def test_a(self): pass\ndef test_b(): pass\n"
    assert defining_line("a.py", source, ("AB", "test_a"), ("test_b",)) == 4


def test_a_go_subtest_has_its_own_definition_unless_its_title_is_computed():
    source = 'package a\nfunc TestA(t *testing.T) {\nt.Run("x y", func(t *testing.T) {})\n}\n'
    assert [defining_line("a.go", source, ("TestA",), (row,)) for row in ("x_y", "other")] == [3, 2]


@pytest.mark.parametrize("title", ["adds 1/2", "adds [C1]"])
def test_a_title_that_looks_like_a_row_is_found_whole(title):
    result = TestResult(f"a.js::cart > {title}", "passed", "a.js", name=name_from_title(f"cart > {title}"))
    assert test_source.definition(result, f"it('adds', f);\nit('{title}', f);".encode()).line == 2


def namesakes(second_body):
    """Two results of one title, and a change that adds their file."""
    source = f"it('a', () => {{ assert(f()) }});\nit('a', () => {{ {second_body} }});"
    results = [TestResult(test_id, "passed", "a.js", name=TestName(("a",))) for test_id in ("a.js::a", "a.js::a #2")]
    return results, source.encode(), World().having(files=changed("a.js", "test", "", source)).change


def test_a_later_namesake_is_not_taken_for_the_first():
    (first, second), source, _ = namesakes("f()")
    assert [test.line for test in test_source.definitions(second, source)] == [1, 2]
    assert (test_source.definition(first, source).line, test_source.definition(second, source)) == (1, None)


@pytest.mark.parametrize(("second_body", "expected"), [("assert(g())", True), ("check()", False)])
def test_namesakes_assert_only_if_all_of_them_do(second_body, expected):
    results, _, change = namesakes(second_body)
    assert [test_source.asserts(result, change) for result in results] == [expected, expected]
