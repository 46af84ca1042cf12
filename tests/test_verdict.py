"""The merge: nothing missing, failed or unknown can give PASS."""

from hypothesis import given
from hypothesis import strategies as st

from autocode import findings
from autocode.model.assessment import Assessment, Finding
from autocode.verdict import merge

IDS = ["a", "b", "c"]
KEYS = st.sampled_from(["x", "y"])
LEVELS = st.sampled_from(["FAIL", "UNVERIFIED"])
FINDINGS = st.builds(Finding, LEVELS, KEYS, needs_approval=st.booleans(), code=KEYS, actor=st.just("author"), key=KEYS)
GOOD = Assessment(("seen",))
ASSESSMENTS = st.just(GOOD) | st.builds(
    Assessment,
    st.lists(st.sampled_from(["seen", " ", ""]), max_size=2).map(tuple),
    st.lists(FINDINGS, max_size=2).map(tuple),
    st.booleans(),
)
CASES = (st.lists(st.sampled_from(IDS), unique=True), st.dictionaries(st.sampled_from(IDS), ASSESSMENTS), ASSESSMENTS)


def is_clean(assessment):
    return (
        assessment is not None
        and "seen" in assessment.evidence
        and not assessment.findings
        and not assessment.timed_out
    )


@given(*CASES)
def test_pass_means_evidence_for_everything_and_nothing_against(ids, conditions, proof):
    decision = merge(ids, conditions, proof)
    clean = bool(ids) and is_clean(proof) and all(is_clean(conditions.get(name)) for name in ids)
    assert (decision.verdict == "PASS") == clean == (decision.status == "verified") == (not decision.reasons)
    assert [row.id for row in decision.rows] == ids


@given(*CASES, st.sets(KEYS))
def test_a_failure_outranks_all_else_and_no_approval_lifts_it(ids, conditions, proof, approved):
    counted = [proof, *(conditions[name] for name in ids if name in conditions)]
    failed = any(finding.level == "FAIL" for assessment in counted for finding in assessment.findings)
    assert (merge(ids, conditions, proof, approved).verdict == "FAIL") == failed


def test_approval_lifts_only_what_waits_for_a_person_and_has_evidence():
    waiting, missing = findings.HUMAN_REVIEW(condition="a", criterion="It looks right."), findings.NO_LINTER()

    def verdict(assessment, approved=(waiting.key, missing.key)):
        return merge(["a"], {"a": assessment}, GOOD, approved).verdict

    assert verdict(Assessment(("seen",), (waiting,))) == "PASS"
    assert verdict(Assessment(("seen",), (missing,))) == "UNVERIFIED"
    assert verdict(Assessment((), (waiting,))) == "UNVERIFIED"
    assert verdict(Assessment(("seen",), (waiting,)), approved={waiting.text}) == "UNVERIFIED"


def test_status_words():
    bad = Assessment(findings=(findings.NO_REMOVAL(),))
    assert merge(["a", "b"], {"a": GOOD, "b": bad}, GOOD).status == "partial"
    assert merge(["a"], {"a": GOOD}, bad).status == "failed"
    assert merge(["a"], {}, GOOD).status == "unverified"


def test_what_is_missing_is_named():
    assert [finding.code for _, finding in merge([], {}, GOOD).findings] == ["no-conditions"]
    assert [finding.code for _, finding in merge(["a"], {}, GOOD).findings] == ["no-evidence"]
