import pytest

from autocode.cli.approve import Typed, understood

UNCLEAR = [
    *("all wrong, put them back", "all, except the second", "a", "a mistake", "y'all", "yesterday", "yes-man", "ok"),
    *("yes but no", "yes, but only the first", "yes no", "yes or no", "yes?", "yes, not yet", "yes if it passes"),
    *(
        "yes, put them back",
        "yes... actually no",
        "y did you change it",
        "not yet",
        "nothing",
        "skip it",
        "ye\u017f sure",
    ),
]


@pytest.mark.parametrize("line", UNCLEAR)
def test_a_line_that_only_begins_like_an_answer_is_none(line):
    assert understood(line) is None


@pytest.mark.parametrize(
    ("line", "meaning"),
    [
        (" Y ", Typed("yes")),
        ("yes.", Typed("yes")),
        ("Yes, the label is no longer in dollars", Typed("yes", "the label is no longer in dollars")),
        ("yes - as agreed", Typed("yes", "as agreed")),
        ("n We need that test", Typed("no", "We need that test")),
        ("no: yes to the other", Typed("no", "yes to the other")),
        ("ALL", Typed("all")),
        ("", Typed("skip")),
    ],
)
def test_the_exact_words_and_their_reasons(line, meaning):
    assert understood(line) == meaning
