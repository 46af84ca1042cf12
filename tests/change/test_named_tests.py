import pytest

from autocode.change.named_tests import named_tests
from tests.support.project import BASE, FIX

PYTHON = '''"""Covers FR-1."""
import pytest

def helper():
    return 1  # FR-2

def test_fr_3_adds(): ...

@pytest.mark.requirement("FR-4")
def test_tagged():
    assert parse("FR-2")

# FR-5
def test_commented():
    """FR-6"""

# ---- FR-7 ----

def test_below_a_rule(): ...

class TestFR8:
    def test_in_named_class(self): ...

class TestOther:
    """Validates: Requirements 2.3"""

    def test_one(self): ...

    def test_two(self):
        pass  # fr-9
'''
JAVASCRIPT = """// FR-1
const test = require('node:test')
// FR-2
describe('sums (FR-3)', () => {
  it('2.3 adds', () => { check('FR-9') })
  // FR-4
  it('rounds', { tag: '@FR-5' }, () => {})
})
"""
GO = """package calc

// TestSum checks FR-1.
func TestSum(t *testing.T) {
\tt.Run("FR-2 adds", func(t *testing.T) {})
\t// FR-3

\tcheck(t)
}

func TestFR4(t *testing.T) {}
"""
RUST = """/// FR-3
fn sum() {}

#[cfg(test)]
mod tests {
    /// FR-1
    #[test]
    fn adds() {}

    #[test]
    fn fr_2() {}
}
"""


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        (
            "tests/test_a.py",
            PYTHON,
            {
                "FR-1": [""],
                "FR-3": ["test_fr_3_adds"],
                "FR-4": ["test_tagged"],
                "FR-5": ["test_commented"],
                "FR-6": ["test_commented"],
                "FR-7": ["test_below_a_rule"],
                "FR-8": ["test_in_named_class"],
                "FR-9": ["test_two"],
                "2.3": ["test_one", "test_two"],
            },
        ),
        (
            "a.test.js",
            JAVASCRIPT,
            {
                "FR-1": [""],
                "FR-2": ["2.3 adds", "rounds"],
                "FR-3": ["2.3 adds", "rounds"],
                "FR-4": ["rounds"],
                "FR-5": ["rounds"],
                "2.3": ["2.3 adds"],
            },
        ),
        ("a_test.go", GO, {"FR-1": ["TestSum"], "FR-2": ["FR-2_adds"], "FR-3": ["TestSum"], "FR-4": ["TestFR4"]}),
        ("src/lib.rs", RUST, {"FR-1": ["adds"], "FR-2": ["fr_2"]}),
        ("spec/a_spec.rb", "it 'adds (FR-1)' do\n  expect(sum).to eq 2.3\nend\n", {"FR-1": [""]}),
        ("tests/test_fr_2.py", "def test_a(): ...\n", {"FR-2": [""]}),
    ],
    ids=["python", "javascript", "go", "rust", "unparsed", "file-name"],
)
def test_the_tests_that_name_each_id(path, source, expected):
    ids = [*(f"FR-{number}" for number in range(1, 10)), "2.3"]
    tests_by_id = named_tests(ids, {path: source.encode()}.get, [path])
    assert {criterion: [test.name for test in tests] for criterion, tests in tests_by_id.items()} == expected
    assert {test.path for tests in tests_by_id.values() for test in tests} == {path}


def test_a_named_test_meets_its_criterion_and_no_other(project):
    project.start(BASE).write({path: text.replace("first_item", "fr_001") for path, text in FIX.items()})
    (project.scratch / "spec.md").write_text("- **FR-001**: Every item counts\n- **FR-002**: `false` is never run\n")
    done = project.autocode("verify", "--json", "--base", "base", "--engine", "none", "--spec", "../spec.md")
    rows = done.expect("UNVERIFIED", "FR-002").json["perCondition"]
    assert {row["id"]: row["met"] for row in rows} == {"FR-001": True, "FR-002": False}
