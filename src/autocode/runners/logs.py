"""Reads from a command's output why it may have failed, for where no reporter can say."""

import re

from autocode.model.runs import Cause, Failure

_SHELL = r"^(?:.*?: (?:line )?\d+: |\S*sh: )"
_SIGNS: list[tuple[Cause, str]] = [
    ("program", _SHELL + r"(?:exec: )?(?P<subject>[^:\n]+): (?:command )?not found$"),
    ("program", _SHELL + r"(?P<subject>[^:\n]*/[^:\n]+): (?:No such file or directory|Permission denied)$"),
    ("program", _SHELL + r"(?P<subject>[^:\n]+): (?:\S+: bad interpreter|cannot execute)"),
    ("program", r"^(?:ba)?sh: (?:0: cannot open )?(?P<subject>[^:\s]+): No such file"),
    ("program", r"^\S*env: \W?(?P<subject>[\w./-]+)\W?: No such file or directory$"),
    ("program", r"^g?make(?:\[\d+\])?: (?P<subject>[^:\s*]+): (?:No such file or directory|Command not found)"),
    ("program", r"^\S*python[\d.]*: can't open file '(?P<subject>[^'\n]+)'"),
    ("program", r"^(?:pyenv|autocode): (?P<subject>[^:\s]+): (?:command not found|cannot be run)"),
    ("dependency", r"^.*python[\d.]*: No module named '?(?P<subject>[\w.]+)"),
    ("dependency", r"error while loading shared libraries: (?P<subject>[^:\s]+)"),
    ("port", r"(?i:address already in use)|EADDRINUSE"),
    ("missing-name", r"^(?:ModuleNotFoundError|ImportError|NameError): "),
    ("load", r"No rule to make target|undefined reference to|: (?:fatal )?error(?:\[\w+\])?: .*(?:\n.*\|)"),
    ("load", r"^npm (?:error|ERR!) Missing script|^ERROR: (?:not found|file or directory not found)"),
]
_LONGEST_LINE = 500
_MOST = 10


def faults(output: str) -> list[Failure]:
    text = "\n".join(line[:_LONGEST_LINE] for line in output.splitlines())
    found: dict[tuple[Cause, str], Failure] = {}
    for cause, sign in _SIGNS:
        for match in re.finditer(sign, text, re.MULTILINE):
            subject = match.groupdict().get("subject") or ""
            line = text[text.rfind("\n", 0, match.start()) + 1 :][:_LONGEST_LINE].partition("\n")[0]
            found.setdefault((cause, subject), Failure(cause, line.strip(), subject))
            if len(found) >= _MOST:
                return list(found.values())
    return list(found.values())
