"""What a line typed at `autocode approve` means. A line that could be an objection is never a yes. Pure."""

import re
from typing import Literal, NamedTuple

from autocode.model.text import one_line

Word = Literal["yes", "no", "all", "skip"]

_ALONE: dict[str, Word] = {"yes": "yes", "y": "yes", "no": "no", "n": "no", "all": "all", "skip": "skip", "": "skip"}
# A lone "y" also stands for "why", so only the whole word takes a reason.
_WITH_A_REASON = re.compile(r"(yes|no|n)[\s,.:;!][\s,.:;!-]*(.*)", re.IGNORECASE)
_RESERVATION = re.compile(
    r"\b(but|however|except|unless|if|wait|nope|not yet|do not|don.?t|(put|change) \w+ back)\b"
    r"|^\W*(no(?! longer)|not|never|or|only|maybe|revert|undo|restore)\b|\b(no|not)\W*$|\?",
    re.IGNORECASE,
)


class Typed(NamedTuple):
    word: Word
    reason: str = ""


def understood(line: str) -> Typed | None:
    """None for a line that has to be asked for again."""
    line = line.strip()
    if word := _ALONE.get(line.lower()):
        return Typed(word)
    if (match := _WITH_A_REASON.fullmatch(line)) is None:
        return None
    word, reason = _ALONE.get(match[1].lower()), match[2]
    return (
        None if word is None or (word == "yes" and _RESERVATION.search(reason)) else Typed(word, one_line(reason, 1000))
    )
