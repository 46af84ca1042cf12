"""The merge: nothing missing, failed or unknown can give PASS."""

from hypothesis import given
from hypothesis import strategies as st

from autocode.model.findings import Assessment, Finding, fail, needs_approval, unverified
from autocode.verdict import merge

IDS = ["a", "b", "c"]
TEXTS = st.sampled_from(["x", "y"])
FINDINGS = st.builds(Finding, st.sampled_from(["FAIL", "UNVERIFIED"]), TEXTS, needs_approval=st.booleans())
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


@given(*CASES, st.sets(TEXTS))
def test_a_failure_outranks_all_else_and_no_approval_lifts_it(ids, conditions, proof, approved):
    counted = [proof, *(conditions[name] for name in ids if name in conditions)]
    failed = any(finding.level == "FAIL" for each in counted for finding in each.findings)
    assert (merge(ids, conditions, proof, approved).verdict == "FAIL") == failed


def test_approval_lifts_only_what_waits_for_a_person_and_has_evidence():
    def verdict(assessment):
        return merge(["a"], {"a": assessment}, GOOD, {"x"}).verdict

    assert verdict(Assessment(("seen",), (needs_approval("code", "x"),))) == "PASS"
    assert verdict(Assessment(("seen",), (unverified("code", "x"),))) == "UNVERIFIED"
    assert verdict(Assessment((), (needs_approval("code", "x"),))) == "UNVERIFIED"


def test_status_words():
    bad = Assessment(findings=(fail("code", "x"),))
    assert merge(["a", "b"], {"a": GOOD, "b": bad}, GOOD).status == "partial"
    assert merge(["a"], {"a": GOOD}, bad).status == "failed"
    assert merge(["a"], {}, GOOD).status == "unverified"
