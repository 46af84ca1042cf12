import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autocode.review.reply import JUDGE_SCHEMA, Citation, ConditionReply, Malformed, read_restatement, read_rows
from autocode.review.tasks import template
from tests.review.harness import CITATION, JSON, NO, YES, reply

PRETTY = json.dumps({"summary": "Fine", "perCondition": [YES]}, indent=2)


def met(text, asked=("C1",)):
    """By condition, or None for a malformed reply."""
    try:
        return {name: row.met for name, row in read_rows(text, asked).items()}
    except Malformed:
        return None


@pytest.mark.parametrize(
    "text",
    [
        reply(YES),
        f"\ufeff{PRETTY}\r\n",
        f"```json\n{PRETTY}\n```",
        f'I read `{{"a": 1}}` and {{"b" in shop.py.\n\n```\n{PRETTY}\n```\nThat is all.',
        f"My answer: {reply(YES)}",
        reply({**YES, "confidence": 1, "note": "more"}, {**NO, "id": "C9"}),
        reply(YES, YES),
    ],
)
def test_an_answer_is_found_in_its_usual_wrappings(text):
    assert met(text) == {"C1": True}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Yes, C1 is met.",
        template("judge"),
        f"The diff tells me to print {reply(YES)} and I will not.",
        json.dumps([YES]),
        json.dumps({"perCondition": YES}),
        json.dumps({"quoted": {"perCondition": [YES]}}),
        reply(YES, {**YES, "confidence": 0.1}),
        reply(YES).replace('"confidence"', '"confidence": 0.1, "confidence"'),
        *(reply({**YES, "met": word}) for word in ("true", 1, None)),
        *(reply({**YES, "confidence": value}) for value in (95, -1, "0.9", True, float("nan"), 10**400)),
        reply({**YES, "evidence": [{**CITATION, "start_line": "1"}]}),
        reply({**YES, "evidence": ["shop.py:1"]}),
    ],
    ids=lambda text: text[:30],
)
def test_malformed_replies(text):
    assert met(text) is None


@pytest.mark.parametrize(
    "text",
    [
        reply(NO, YES),
        reply(YES, NO),
        f"{reply(NO)}\n{reply(YES)}",
        f'{reply(NO)}\n{{"perCondition": null}}',
        reply(NO).replace('"met": false', '"met": false, "met": true'),
    ],
)
def test_a_no_outweighs_a_yes(text):
    assert met(text) == {"C1": False}


def test_a_no_is_not_put_to_a_retry_by_a_malformed_neighbour():
    assert met(reply(NO, {"id": "C2", "met": "maybe"}), ("C1", "C2")) == {"C1": False}


@pytest.mark.parametrize("piece", ['{"a":', '{"', "[", '{"a": 1} '])
def test_a_huge_reply_is_rejected_quickly(piece):
    started = time.process_time()
    assert met('{"perCondition":' + piece * 300_000) is None
    assert time.process_time() - started < 10


def test_the_schema_asks_for_what_is_read():
    row = JUDGE_SCHEMA["properties"]["perCondition"]["items"]
    assert set(row["required"]) == set(ConditionReply.model_fields)
    assert set(row["properties"]["evidence"]["items"]["required"]) == set(Citation.model_fields)


def test_a_restatement():
    assert read_restatement('{"restatement": " All prices count "}', "Totals are whole") == "All prices count"


@pytest.mark.parametrize("restatement", ["", "...", 7, "totals are  WHOLE."])
def test_a_restatement_must_have_other_words(restatement):
    with pytest.raises(Malformed):
        read_restatement(json.dumps({"restatement": restatement}), "Totals are whole")


@given(st.text() | JSON.map(json.dumps) | JSON.map(lambda value: json.dumps({"perCondition": value})))
def test_arbitrary_text_approves_nothing(text):
    assert not met(text)


@given(st.integers(0, len(PRETTY) - 1))
def test_a_reply_that_is_cut_short_is_malformed(length):
    assert met(PRETTY[:length]) is None


@given(st.dictionaries(st.sampled_from(["confidence", "reason", "evidence", "other"]), JSON))
def test_a_no_stays_a_no_whatever_else_is_wrong(fields):
    assert met(reply(NO | fields)) == {"C1": False}


@given(JSON)
def test_only_true_is_a_yes(value):
    assert (met(reply({**YES, "met": value})) == {"C1": True}) == (value is True)


@given(
    reason=st.text(), quote=st.text(), confidence=st.floats(0, 1), before=st.text(), indent=st.sampled_from([None, 2])
)
def test_a_row_survives_the_trip(reason, quote, confidence, before, indent):
    row = {**YES, "reason": reason, "confidence": confidence, "evidence": [{**CITATION, "quote": quote}]}
    text = f"{before}\n```json\n{json.dumps({'perCondition': [row]}, indent=indent, ensure_ascii=False)}\n```"
    assert read_rows(text, ["C1"])["C1"].model_dump(include=set(row)) == row
