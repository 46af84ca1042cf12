"""Small rules for the text that people read."""

import re
from collections.abc import Iterable, Sequence

_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")

# GitHub's runner obeys `::name::` at the start of a line and `##[name]` anywhere; Azure's obeys `##vso[name]`.
_COMMAND_AT_START = re.compile(r"^([^\S\n]*):(?=:)", re.MULTILINE)
_COMMAND_ANYWHERE = re.compile(r"(##(?:vso)?)\[", re.IGNORECASE)

# A URL that was taken for a path has lost one of its slashes.
_LOGIN = re.compile(r"(://?)(?!git@)[^\s/'\"]{1,4096}@")
_QUERY = re.compile(r"(://?[^\s?'\"]{1,500}\?)[^\s'\"]*[^\s'\".,:)]")

# A changed line of a diff, or one side of a comparison. pytest's "+  where" only explains a value.
_DIFFERENCE = re.compile(
    r"\s*([-+](?! +(where|and) )\s+\S|(expected|received|actual|snapshot)(?! name)[\w ]{0,20}: )", re.IGNORECASE
)


def differences(message: str) -> list[str]:
    """The lines of a failure's message, after its first, that say what differs."""
    return [line for line in message.split("\n")[1:] if _DIFFERENCE.match(line)]


def without_logins(text: str) -> str:
    """`text` without the login and the query of any URL in it, since either may be a token."""
    return _QUERY.sub(r"\1***", _LOGIN.sub(r"\1***@", text))


def strip_controls(text: str) -> str:
    """`text` with nothing in it that a terminal, XML or UTF-8 would take for more than text."""
    return _CONTROLS.sub("\ufffd", _ESCAPES.sub("", text).replace("\r\n", "\n").replace("\r", "\n"))


def printable(text: str) -> str:
    """`text` for stdout or stderr, with nothing in it that a terminal or a CI runner would obey."""
    return without_commands(strip_controls(text), colon="\\:", bracket="\\[")


def printable_json(data: bytes) -> bytes:
    """The same value, spelled so that a CI runner finds no command in it."""
    return without_commands(data.decode(), colon="\\u003a", bracket="\\u005b").encode()


def without_commands(text: str, colon: str, bracket: str) -> str:
    """Respells the one character that makes a workflow command, in the way that the format at hand allows."""
    text = _COMMAND_AT_START.sub(lambda match: match[1] + colon, text)
    return _COMMAND_ANYWHERE.sub(lambda match: match[1] + bracket, text)


def one_line(text: str, most: int = 300) -> str:
    line = " ".join(strip_controls(text).split())
    return line if len(line) <= most else line[: most - 1] + "…"


def join_truncated(names: Sequence[str], most: int = 5) -> str:
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def spans(numbers: Iterable[int]) -> list[tuple[int, int]]:
    """The first and the last of each stretch of consecutive numbers."""
    stretches: list[tuple[int, int]] = []
    for number in sorted(numbers):
        continues = stretches and stretches[-1][1] == number - 1
        stretches.append((stretches.pop()[0] if continues else number, number))
    return stretches


def ranges(numbers: Iterable[int]) -> list[str]:
    """The same in words, such as "3-5" and "9"."""
    return [f"{first}-{last}" if last > first else str(first) for first, last in spans(numbers)]


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def suggestion(word: str, known: Iterable[str]) -> str:
    import difflib  # only a mistake needs it

    by_lower_case = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.strip().lower(), by_lower_case, n=1)
    return f" Did you mean {by_lower_case[close[0]]}?" if close else ""
