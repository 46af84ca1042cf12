"""The few headings that structure alone cannot tell apart: one list of checkboxes looks like any other."""

import re

_ACCEPTANCE = re.compile(
    r"\bacceptance\b|^\W*acs?\W*$|akzeptanz|abnahme|acceptat|aceptaci|aceita[cç]|\baceite\b|accettazione|akceptac"
    r"|при[её]мки|受け?入れ?|验收|驗收|인수 ?(기준|조건)|수락|수용 ?기준",
    re.IGNORECASE,
)
_ABOUT_THE_SPEC = re.compile(r"review\b.{0,30}checklist", re.IGNORECASE)
_EXCLUDED = re.compile(
    r"\W*(\d[\d.]* )?(out.of.scope|not in scope|non.?goals?|steps to reproduce|definition of done|notes?\W*$)",
    re.IGNORECASE,
)
_LONGEST = 80


def is_acceptance(title: str) -> bool:
    return len(title) <= _LONGEST and bool(_ACCEPTANCE.search(title)) and not _ABOUT_THE_SPEC.search(title)


def is_excluded(title: str) -> bool:
    """A section that holds no criteria, even where it lies among them."""
    return bool(_EXCLUDED.match(title)) and not is_acceptance(title)
