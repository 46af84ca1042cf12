"""Reads why something failed from the words that tools print, for where no reporter of ours saw the error itself."""

import re
from collections.abc import Callable, Iterator
from typing import Literal

from autocode.model.runs import COVERAGE_THRESHOLD, Cause, Failure
from autocode.runners.ecosystem import EndedCommand

# A fault is a cause that a line anywhere in a log may tell of. A hint is looked for only in one test's failure.
Hint = Literal["assertion", "unloaded", "unlinked", "unknown-name", "signature", "wrong-value", "threshold"]
_FAULTS: tuple[Cause, ...] = ("program", "dependency", "port", "missing-name", "load")

_SHELL = r"^(?:.*?: (?:line )?\d+: |\S*sh: )"
_COMPILED = r"(?P<file>[^:\s\[][^:\n]*?\.(?:[ch](?:c|pp|xx)?|m|java|kts?|scala|groovy|cs|swift|[cm]?tsx?))"

# A pattern may capture the `subject` that is missing, or the `file` and `line` of an error. `^` starts any line.
WORDINGS: dict[Cause | Hint, tuple[str, ...]] = {
    "program": (
        _SHELL + r"(?:exec: )?(?P<subject>[^:\n]+): (?:command )?not found$",
        _SHELL + r"(?P<subject>[^:\n]*/[^:\n]+): (?:No such file or directory|Permission denied)$",
        _SHELL + r"(?P<subject>[^:\n]+): (?:\S+: bad interpreter|cannot execute)",
        r"^(?:ba)?sh: (?:0: cannot open )?(?P<subject>[^:\s]+): No such file",
        r"^\S*env: \W?(?P<subject>[\w./-]+)\W?: No such file or directory$",
        r"^g?make(?:\[\d+\])?: (?P<subject>[^:\s*]+): (?:No such file or directory|Command not found)",
        r"^\S*python[\d.]*: can't open file '(?P<subject>[^'\n]+)'",
        r"^(?:pyenv|autocode): (?P<subject>[^:\s]+): (?:command not found|cannot be run)",
    ),
    "dependency": (
        r"^.*python[\d.]*: No module named '?(?P<subject>[\w.]+)",
        r"error while loading shared libraries: (?P<subject>[^:\s]+)",
        r"Could not resolve (?:dependencies|all \w+) for|or one of its dependencies could not be resolved",
    ),
    "port": (r"(?i:address already in use)|EADDRINUSE",),
    "missing-name": (r"^(?:ModuleNotFoundError|ImportError|NameError): ",),
    "load": (
        rf"^{_COMPILED}[:(](?P<line>\d+)[\d,:)]* (?:- )?(?:fatal )?error\b",
        rf"^(?:\[ERROR\] |\[error\] |e: )(?:file://)?{_COMPILED}: ?[\[(]?(?P<line>\d+)",
        r"^CMake Error at (?P<file>[^:\n]+):(?P<line>\d+)",
        r"^(?P<file>\S+\.go):(?P<line>\d+):\d+: undefined: ",
        r"No rule to make target|undefined reference to|Undefined symbols|COMPILATION ERROR|Compilation failed",
        r"^error\[E\d+\]: |: (?:fatal )?error: .*\n.*\||^(?:PHP )?Parse error: |^Can't locate \S+ in @INC",
        r"^npm (?:error|ERR!) Missing script|^ERROR: (?:not found|file or directory not found)",
    ),
    "assertion": (r"(?i)assert|expect(ed |ed:|ation|\()",),
    # A whole file or class did not load.
    "unloaded": (
        r"collection failure|Test suite failed to run|initializationError",
        r"\[(build|setup) failed\]|occurred while load",
    ),
    # A compiler would have refused these, so they tell of the build wherever they are raised.
    "unlinked": (r"\b(NoSuchMethod|NoSuchField|NoClassDefFound)Error\b|Unresolved compilation",),
    "unknown-name": (
        r"\b(ModuleNotFound|Import|Name|Reference|NoMethod|Load)Error\b|ClassNotFoundException|NoSuchMethodException",
        r"UndefinedFunctionError|Cannot find module|is not a (function|constructor)|module '.*' has no attribute",
        r"Call to undefined (function|method)|(Class|Interface|Enum|Trait) \S+ not found",
        r"Undefined (constant|subroutine)|Unknown named parameter|unexpected keyword argument|: (command )?not found",
    ),
    # These are raised in the function that was called, so its caller is the one that cannot find a parameter.
    "signature": (r"wrong number of arguments|(unknown|missing) keywords?:|Too few arguments to function",),
    # Ruby's words for a method that a plain value lacks: the product gave a result of the wrong type.
    "wrong-value": (r"undefined method \S+ for (nil|true|false|.*[: ](String|Integer|Float|Array|Hash|Symbol)$)",),
    # Each may follow the name of a workspace, or the mark of a comment in TAP.
    "threshold": (
        r"Coverage failure: total of [\d.]+ is less than fail-under|FAIL Required test coverage of \S+ not reached",
        r"(ERROR|Jest): (Coverage for|Uncovered) .{1,80} (does not meet|exceeds?) .{0,200}threshold",
        r"Jest: .{1,200} coverage threshold for \w+ \S+ not met",
        r"ERROR: incomplete \w+ coverage",
        r"Error: [\d.]+% \w+ coverage does not meet threshold",
        r"overage \([\d.]+%\) is below the expected minimum coverage",
    ),
}

_LONGEST_LINE = 500
_LONGEST_FAILURE = 20_000
_MOST_FAULTS = 50
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_FRAME = re.compile(r"(?<![\w./-])([\w./-]+\.\w+)(?::|,? line )(\d{1,9})")
_JVM_FRAME = re.compile(r"\bat ((?:\w+\.)*)[\w$]+\.[\w$<>]+\((\w+\.\w+:\d+)\)")
# Since version 18, tap only prints a table of incomplete coverage, and then a summary in which nothing failed.
_TAP_TABLE = re.compile(
    r"(All files .*)\n(?:.*\|.*\n)+# \{ total: \d+, pass: \d+(?:, (?:todo|skip): \d+)* \}\n# time=\S+(?:\n(?:npm .*)?)*"
)
_KIND = re.compile(r"\b[A-Z]\w*(?:Error|Exception)\b")


def without_colour(output: str) -> str:
    return _COLOUR.sub("", output).replace("\r\n", "\n")


def _matches(meaning: Cause | Hint, text: str) -> Iterator[re.Match[str]]:
    for pattern in WORDINGS[meaning]:
        yield from re.finditer(pattern, text, re.MULTILINE)


def tells_of(hint: Hint, text: str) -> bool:
    return any(_matches(hint, text))


def faults(output: str, locate: Callable[[str], str] = str) -> list[Failure]:
    """The faults that a log tells of. `locate` turns a compiler's name for a file into the project's."""
    text = "\n".join(line[:_LONGEST_LINE] for line in without_colour(output).splitlines())
    distinct: dict[tuple[Cause, str, str], Failure] = {}
    for cause in _FAULTS:
        for match in _matches(cause, text):
            fault = _fault(cause, match, locate)
            distinct.setdefault((cause, fault.subject, fault.file), fault)
            if len(distinct) >= _MOST_FAULTS:
                return list(distinct.values())
    return list(distinct.values())


def missed_thresholds(output: str) -> list[Failure]:
    """One failure for all the coverage thresholds that a log says were missed."""
    lines = (line[:_LONGEST_LINE] for line in output.splitlines() if "overage" in line or "Uncovered" in line)
    missed = next((line for line in map(without_colour, lines) if tells_of("threshold", line)), None)
    table = _TAP_TABLE.fullmatch(output, max(output.rfind("All files "), 0))
    if not missed and table and re.search(r"\| +\d\d?(\.\d+)? \|", table[1]):
        missed = f"tap's coverage is incomplete: {table[1]}"
    return [Failure("load", missed.strip(), kind=COVERAGE_THRESHOLD)] if missed else []


def _fault(cause: Cause, match: re.Match[str], locate: Callable[[str], str]) -> Failure:
    captured = match.groupdict("")
    file = locate(captured.get("file", ""))
    line = int(captured["line"][:9]) if file else 0
    start = match.string.rfind("\n", 0, match.start()) + 1
    message = match.string[start : start + _LONGEST_LINE].partition("\n")[0].strip()
    return Failure(cause, message, captured.get("subject", ""), file=file, line=line)


def describe(heading: str, details: str, ended: EndedCommand, is_failure: bool = True) -> Failure:
    """Why one test failed, from its message and its trace.

    `is_failure` is the runner's word that it was an assertion and no error, which few runners mean strictly.
    """
    text = f"{heading}\n{details}".replace(f"{ended.paths.root}/", "").strip()[:_LONGEST_FAILURE]
    frames = _frames(text, ended)
    file, line = frames[0] if frames else ("", 0)
    in_product = bool(frames) and file not in ended.test_side
    called_by_product = len(frames) > 1 and frames[1][0] not in ended.test_side
    is_about_arguments = tells_of("signature", heading) or "keyword" in heading  # their words include "expected"
    asserted = tells_of("assertion", heading or text) and not is_about_arguments
    cause = _cause(text, asserted, in_product, called_by_product)
    kind = _KIND.search(heading or text)
    return Failure(
        cause,
        text,
        in_product=cause == "behaviour" and in_product,
        asserted=cause == "behaviour" and not in_product and (asserted or is_failure),
        file=file,
        line=line,
        kind=kind[0] if kind else "",
    )


def _cause(text: str, asserted: bool, in_product: bool, called_by_product: bool) -> Cause:
    logged = {fault.cause for fault in faults(text)}
    if "port" in logged:
        return "port"
    if asserted:
        return "behaviour"
    if tells_of("unlinked", text) or (tells_of("signature", text) and not called_by_product):
        return "missing-name"
    if tells_of("unknown-name", text) and not in_product and not tells_of("wrong-value", text):
        return "missing-name"
    if "load" in logged or (tells_of("unloaded", text) and not in_product):
        return "load"
    return "behaviour"


def _frames(text: str, ended: EndedCommand) -> list[tuple[str, int]]:
    """Those in the project, innermost first, as most languages print them. A JVM frame has its folder in its class."""
    text = _JVM_FRAME.sub(lambda frame: f" {frame[1].replace('.', '/')}{frame[2]}", text)
    frames = [(ended.locate(name), int(line)) for name, line in _FRAME.findall(text)]
    return [(file, line) for file, line in frames if file]
