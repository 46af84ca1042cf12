"""Reads from a command's output why it may have failed, for where no reporter can say."""

import re
from collections.abc import Callable

from autocode.model.runs import Cause, Failure

_SHELL = r"^(?:.*?: (?:line )?\d+: |\S*sh: )"
_COMPILED = r"(?P<file>[^:\s\[][^:\n]*?\.(?:[ch](?:c|pp|xx)?|m|java|kts?|scala|groovy|cs|swift|[cm]?tsx?))"
_COMPILE_ERRORS = (
    rf"^{_COMPILED}[:(](?P<line>\d+)[\d,:)]* (?:- )?(?:fatal )?error\b",
    rf"^(?:\[ERROR\] |\[error\] |e: )(?:file://)?{_COMPILED}: ?[\[(]?(?P<line>\d+)",
    r"^CMake Error at (?P<file>[^:\n]+):(?P<line>\d+)",
    r"^(?P<file>\S+\.go):(?P<line>\d+):\d+: undefined: ",
)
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
    ("dependency", r"Could not resolve (?:dependencies|all \w+) for|or one of its dependencies could not be resolved"),
    ("port", r"(?i:address already in use)|EADDRINUSE"),
    ("missing-name", r"^(?:ModuleNotFoundError|ImportError|NameError): "),
    *(("load", sign) for sign in _COMPILE_ERRORS),
    ("load", r"No rule to make target|undefined reference to|Undefined symbols|COMPILATION ERROR|Compilation failed"),
    ("load", r"^error\[E\d+\]: |: (?:fatal )?error: .*\n.*\||^(?:PHP )?Parse error: |^Can't locate \S+ in @INC"),
    ("load", r"^npm (?:error|ERR!) Missing script|^ERROR: (?:not found|file or directory not found)"),
]
_LONGEST_LINE = 500
_MOST = 50
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")


def plain(output: str) -> str:
    return _COLOUR.sub("", output).replace("\r\n", "\n")


def faults(output: str, locate: Callable[[str], str] = str) -> list[Failure]:
    """`locate` turns a compiler's name for a file into the project's."""
    text = "\n".join(line[:_LONGEST_LINE] for line in plain(output).splitlines())
    found: dict[tuple[Cause, str, str], Failure] = {}
    for cause, sign in _SIGNS:
        for match in re.finditer(sign, text, re.MULTILINE):
            named = match.groupdict("")
            subject, file = named.get("subject", ""), locate(named.get("file", ""))
            start = text.rfind("\n", 0, match.start()) + 1
            message = text[start : start + _LONGEST_LINE].partition("\n")[0].strip()
            line = int(named["line"][:9]) if file else 0
            found.setdefault((cause, subject, file), Failure(cause, message, subject, file=file, line=line))
            if len(found) >= _MOST:
                return list(found.values())
    return list(found.values())
