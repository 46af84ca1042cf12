import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autocode.inputs.spec import read_spec
from autocode.model.errors import Refused

SPEC = """# Rounding
## Goal
Totals are rounded
## Completion conditions
1. **cc-1** — Cents add up
   - Verify: `pytest -q` exits 0
2. **cc-2** — The README explains it
   - Verify: `README.md` has a section
## Non-goals
- Other currencies
"""


def read(text):
    return read_spec(text, "SPEC.md")


def test_a_command_is_run_and_a_path_is_not():
    assert [(condition.id, condition.command) for condition in read(SPEC).conditions] == [
        ("cc-1", "pytest -q"),
        ("cc-2", None),
    ]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("—", "-"),
        (" ", "\xa0"),
        ("** —", "**:"),
        ("**", ""),
        ("## Goal", "### GOAL:"),
        ("   - Verify:", "- **verify:**"),
        ("   - Verify", "   Verify"),
        ("# Rounding", "Draft, do not share\n\n# Rounding"),
        ("2. ", "\n### More\n* "),
    ],
)
def test_the_ways_people_type_it(old, new):
    text = SPEC.replace(old, new)
    assert read(text.replace("## Completion", "### Completion") if "GOAL" in new else text) == read(SPEC)


def test_a_condition_without_a_hint_is_refused_with_its_line():
    with pytest.raises(Refused, match="line 5"):
        read(SPEC.replace("   - Verify: `pytest -q` exits 0\n", ""))


def test_a_mistyped_heading_does_not_lose_the_conditions():
    with pytest.raises(Refused, match="Completion conditions"):
        read(SPEC.replace("Completion", "Compeltion"))


@pytest.mark.parametrize(
    ("hint", "ending"),
    [
        ("see tests/test_a.py::test_b.", "-m pytest -q tests/test_a.py::test_b"),
        ("`src/a.test.ts`", "npm test -- src/a.test.ts"),
    ],
)
def test_a_named_test_is_run(hint, ending):
    spec = {"title": "t", "goal": "g", "completionConditions": [{"id": "a", "description": "d", "verifyHint": hint}]}
    assert read(json.dumps(spec)).conditions[0].command.endswith(ending)


@pytest.mark.parametrize(
    ("hint", "command"),
    [
        ("`cd a && ./t` and `./u` both pass", "( cd a && ./t ) && ( ./u )"),
        ("`./t`, `not-installed check`, then `lintit`", "( ./t ) && ( not-installed check ) && ( lintit )"),
        ("`./t # quick` passes, and so does `sh u`", "( ./t # quick\n) && ( sh u )"),
        ("`./t` passes after `not-installed --strict`", "( ./t ) && ( not-installed --strict )"),
        ("`./t` prints `all fine` and `no errors`, and calls `total(1)` in `a/b.py`", "./t"),
        ("`./t` passes and `round_half` is exported", "./t"),
        ("x/a_test.go and a.test.js pass", "( npm test -- a.test.js ) && ( go test ./x/ )"),
        ("The README names `./t`", None),
    ],
)
def test_every_command_of_a_hint_counts(hint, command):
    assert read(SPEC.replace("`pytest -q` exits 0", hint)).conditions[0].command == command


@given(st.lists(st.sampled_from([*SPEC.splitlines(), "", "-", "```", "> x", "    y"]), max_size=14))
def test_any_order_of_lines_is_read_or_refused(lines):
    with contextlib.suppress(Refused):
        assert read("\n".join(lines)).goal
