"""A failure's one line says what differs. The messages are as the tools gave them."""

import pytest

from autocode.model.runs import Failure
from autocode.proof.wording import gist
from tests.support.world import reported

MESSAGES = {
    "syrupy": (
        "assert [+ received] == [- snapshot]\n    dict({\n     ...\n  -   'b': 'old',\n  +   'b': 'new',\n    })",
        "assert [+ received] == [- snapshot] | - 'b': 'old', | + 'b': 'new',",
    ),
    "long dict": (
        "assert {'a': 0, ...} == {'a': 0, ...}\n  \n  Differing items:\n  {'b': 'new'} != {'b': 'old'}\n  Use -v",
        "assert {'a': 0, ...} == {'a': 0, ...} | {'b': 'new'} != {'b': 'old'}",
    ),
    "an explained value": ("assert 5 == 6\n +  where 5 = double(3)", "assert 5 == 6"),
    "an introduction": ("Expected values to be equal:\n\n5 !== 6", "Expected values to be equal: 5 !== 6"),
}


@pytest.mark.parametrize("case", MESSAGES)
def test_what_differs_follows_the_first_line(case):
    message, expected = MESSAGES[case]
    assert gist(reported("test_a.py::test_it", "failed", Failure("behaviour", message)), 160) == expected
