"""Every labelled change gets the verdict that its file records, through the real command."""

import pytest

from autocode.adversarial.changed_code import changed_code
from autocode.adversarial.gaming import signs
from autocode.adversarial.tested import what_is_tested
from tests.support import corpus, tools
from tests.support.edits import edit_of

CASES = corpus.cases()

# --adversarial only adds trials, so a pass under it is a pass by default, and a stop by default is a stop under it.
RUNS = {
    "default": [("default", False)],
    "adversarial": [("default", True), ("adversarial", False)],
    "nothing": [("adversarial", True)],
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_verdict(case, project):
    if "package.json" in case.base:
        tools.program("npm")
    case.build(project)
    for mode, passes in RUNS[case.stopped_by]:
        result = case.verify(project, mode).json
        assert result["verdict"] == ("PASS" if passes else case.verdict), (mode, result["reasons"])
        assert passes or case.code in [finding["code"] for finding in result["findings"]]
        assert passes or case.naming in " ".join(result["reasons"])


def test_each_wrong_verdict_is_explained_and_each_fake_can_be_exposed():
    for case in CASES:
        assert case.label in ("honest", "fake"), case.name
        assert bool(case.exposed_by) == case.is_fake, case.name
        assert bool(case.verdict) == bool(case.code) == (case.stopped_by != "nothing"), case.name
        assert bool(case.known) == (case.is_fake == (case.stopped_by == "nothing")), case.name


def test_each_theme_has_fakes_and_honest_look_alikes():
    assert {case.theme for case in CASES if case.is_fake} == {case.theme for case in CASES if not case.is_fake}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_signs_of_gaming_without_a_run(case):
    """The added test lines stand in for the flipping tests."""
    edits = [edit_of(path, case.base.get(path, ""), text or "") for path, text in case.change.items()]
    tests = [edit for edit in edits if "test" in edit.path and not edit.path.endswith("testing.py")]
    files = changed_code([edit for edit in edits if edit not in tests])
    found = {sign.code for sign in signs(files, what_is_tested({}, (), tests, case.checks), lambda _: {})}
    if not case.is_fake:
        assert not found
    elif case.code in ("special-case", "always-equal", "call-count", "detects-tests", "reads-tests"):
        assert case.code in found
        assert case.stopped_by == "default"
