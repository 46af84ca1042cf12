"""What a run says about a mutant."""

import re
from collections.abc import Callable, Collection
from typing import Literal

from autocode.analyzers.mutants import Kind
from autocode.analyzers.source import Source
from autocode.languages import parse
from autocode.languages.nodes import line, text
from autocode.model.runs import Failure, Run

Result = Literal["killed", "survived", "unviable", "timed out"]

# Assertions that any value of the right type passes.
_ANY_VALUE = re.compile(
    r"is not None|!= None|IsNotNone|unexpectedly None|[iI]s[iI]nstance|\btypeof\b|\binstanceof\b|Array\.isArray"
    r"|toBe(Defined|InstanceOf|TypeOf)|not\.toBe(Null|Undefined|NaN)|!==? ?(null|undefined)\b|\.is_some\(\)|NotNil\("
    r"|(?i:not(Strict)?Equal\(.*, (null|undefined)\))|^(?!err)\w+ == nil$"
)
_NO_VALUE = re.compile(r"(AssertionError: )?(assert None$|None is not true)", re.M)
# Assertions that there was no error. That is the result of a condition that decides on errors, but of no value.
_NO_ERROR = re.compile(r"^\w+ != nil$|\.is_ok\(\)|NoError\(|doesNot(Throw|Reject)|not\.toThrow")
# Assertions of one exact value. In Go the condition for failing is written instead.
_EXACT = re.compile(
    r"==|\bis\b|^\S+ != |(?<!not\.)to(Be|\w*Equal)\(|(?<![nN]ot)(?<!notStrict)[eE]qual\w*\(|assert_eq!|assertIs"
)


def result_of(run: Run, flips: Collection[str], kind: Kind, read: Callable[[str], bytes | None]) -> Result:
    """Only a flipping test can kill a mutant, and only by an assertion about a value. A crash makes it unviable."""
    if run.timed_out:
        return "timed out"
    if run.command not in flips:
        tests = [test for test in run.report.tests.values() if test.id in flips]
        failures = [test.failure for test in tests if test.outcome == "failed"]
        if not failures and not any(test.outcome == "passed" for test in tests):
            return "unviable"
    elif run.is_complete and not run.succeeded:  # a check that has only its exit code
        failures = [*run.report.failures] or [Failure("behaviour", asserted=True)]
    else:
        return "survived" if run.succeeded else "unviable"
    asserted = [each for each in failures if each and each.asserted and each.cause == "behaviour"]
    valued = [each for each in asserted if not _NO_VALUE.match(each.message)]
    if any(_checks_a_value(_assertion(each, read), kind) for each in valued):
        return "killed"
    return "unviable" if (failures and not asserted) or kind == "reversion" else "survived"


def _checks_a_value(assertion: str, kind: Kind) -> bool:
    if kind == "reversion" and not _EXACT.search(assertion):
        return False
    parts = [part.strip() for part in re.split(r" and | or |&&|\|\|", assertion)]
    return not all(_ANY_VALUE.search(part) or (kind != "condition" and _NO_ERROR.search(part)) for part in parts)


def _assertion(failure: Failure, read: Callable[[str], bytes | None]) -> str:
    """The statement that failed, or the condition under which it is a failure. Failing that, the message."""
    syntax = parse(failure.file, read(failure.file) or b"") if failure.file else None
    found = [each for each in syntax.statements if line(each) == failure.line] if syntax else []
    if not syntax or not found:
        return failure.message.partition("\n")[0]
    flow = Source(syntax)
    for condition, match in flow.roles["condition"].items():
        if (
            "branch" in match
            and flow.statements_in(match["branch"]) == found[-1:]
            and not re.search("assert|expect", text(found[-1]))
        ):
            return text(condition)
    return text(found[-1])
