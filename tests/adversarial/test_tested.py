"""Which tests in a file a result may come from."""

import pytest

from autocode.adversarial.tested import definitions_of
from autocode.model.runs import TestName, TestResult
from autocode.source import parse

SOURCES = {
    "t.py": "def test_a(): pass\nclass TestB:\n    def test_ab(self): pass\n",
    "t.js": "test('adds', f);\ntest('adds (twice)', f);\ntest.each(rows)('row %i', f);\ntest('a.b', f);\n",
    "computed.js": "test(title, f);\n",
    "t_test.go": 'package m\nfunc TestA(t *T) { t.Run("sub", func(t *T) {}) }\nfunc TestAB(t *T) {}\n',
    "t.rs": "mod tests {\n#[test] fn a() {}\n#[test] fn b() {}\n}\n",
}


@pytest.mark.parametrize(
    ("path", "name", "expected"),
    [
        ("t.py", TestName(("test_a",), ("3-6",)), ["test_a"]),
        ("t.py", TestName(("TestB", "test_ab")), ["test_ab"]),
        ("t.js", TestName(("sums", "adds (twice)")), ["adds (twice)"]),
        ("t.js", TestName(("row 3",)), ["row %i"]),
        ("t.js", TestName(("a-b",)), []),
        ("computed.js", TestName(("anything",)), ["title"]),
        ("t_test.go", TestName(("TestA",), ("sub",)), ["TestA"]),
        ("t.rs", TestName(("tests", "b")), ["b"]),
    ],
)
def test_a_result_is_matched_by_its_name(path, name, expected):
    result = TestResult("an id that says nothing", "passed", path, name=name)
    assert [test.name for test in definitions_of([result], parse(path, SOURCES[path].encode()))] == expected
