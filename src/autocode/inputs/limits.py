"""Bounds on the structure of a file of criteria. Its size alone does not bound the time and memory that it takes.

A file of 1,000 criteria, in the wordiest format, comes to less than half of each.
"""

from autocode.model.errors import Refused

MAX_CONDITIONS = 1000
MAX_LINES = 100_000
MAX_PARTS = 50_000  # JSON's values; Markdown's blocks; Gherkin's steps, tags and cells
MAX_TEXT = 100_000  # the characters of one criterion or hint
MAX_TEXT_IN_ALL = 4 << 20  # a title or a background is repeated in each criterion under it


def refuse_past(most: int, found: int, what: str, name: str) -> None:
    if found > most:
        raise Refused(
            f"{name} is past the limit of {most} {what}. Split it into files of at most {MAX_CONDITIONS} criteria,"
            " and leave out what they do not need."
        )


def refuse_many_lines(text: str, name: str) -> None:
    refuse_past(MAX_LINES, text.count("\n"), "lines", name)
