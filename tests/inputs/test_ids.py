import pytest
from hypothesis import given
from hypothesis import strategies as st

from autocode.inputs.ids import IdFinder

FINDER = IdFinder(["FR-001", "FR-001a", "US1.2", "2.1", "2.3", "#4", "logs-in", "logs-in-twice", "要件-1"])


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("test_fr_001_three", "FR-001"),
        ("TestFR001Doubles", "FR-001"),
        ("covers fr001, us1.2 and FR-001A", "FR-001 FR-001a US1.2"),
        ("FR-0012, NFR-001, FR-001b, FR-001.2, US12, US1.2.3", ""),
        ("test_logs_in_twice", "logs-in-twice"),
        ("# Validates: Requirements 1.9, 2.1 and 2.3", "2.1 2.3"),
        ("test_req_2_3_rounds", "2.3"),
        ("# 2.3: rounds", "2.3"),
        ("// AC #4", "#4"),
        ("# 2.3 seconds is the limit; it fixes #4 in version 2.1", ""),
        ("# 要件 1", "要件-1"),
    ],
)
def test_ids_in_text(text, named):
    assert FINDER.named_in(text) == set(named.split())


def test_a_title_may_start_with_a_bare_number():
    assert FINDER.named_in("2.3 rounds", is_title=True) == {"2.3"}
    assert not FINDER.named_in("rounds 2.3 up", is_title=True)


@given(st.integers(0, 999), st.integers(0, 999), st.sampled_from(["FR-{}", "test_fr_{}_x", "TestFR{}Up", "(fr {})"]))
def test_only_the_same_number_matches(wanted, written, form):
    assert bool(IdFinder([f"FR-{wanted}"]).named_in(form.format(written))) == (wanted == written)
