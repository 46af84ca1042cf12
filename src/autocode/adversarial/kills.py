"""What a run says about a mutant."""

import re
from collections.abc import Callable, Collection
from typing import Literal

from autocode.adversarial.mutants import Kind
from autocode.adversarial.source import Source
from autocode.model.runs import Failure, Run
from autocode.source import parse
from autocode.source.nodes import line, text

Result = Literal["killed", "survived", "unviable", "timed out"]

# Assertions that any value of the right type passes.
_ANY_VALUE = re.compile(
    r"is not None|!= None|IsNotNone|unexpectedly None|[iI]s[iI]nstance|\btypeof\b|\binstanceof\b|Array\.isArray"
    r"|toBe(Defined|InstanceOf|TypeOf)|not\.toBe(Null|Undefined|NaN)|!==? ?(null|undefined)\b|\.is_some\(\)|NotNil\("
    r"|(?i:not(Strict)?Equal\(.*, (null|undefined)\))|^(?!err)\w+ != nil$"
)
_NO_VALUE = re.compile(r"(AssertionError: )?(assert None$|None is not true)", re.M)
# That there was no error is the result of a condition that decides on errors, but says nothing of a value.
_NO_ERROR = re.compile(r"^\w+ == nil$|\.is_ok\(\)|NoError\(|doesNot(Throw|Reject)|not\.toThrow")
_EXACT = re.compile(r"(?<![!=])==|\bis\b|toBe\(|[eE]qual\w*\(|assert_eq!|assertIs|\bin\b|[cC]ontain|[cC]alled|[mM]atch")
_NEGATIVE = re.compile(r"\bnot\.|[nN]ot\w*Equal")


def result_of(run: Run, flips: Collection[str], kind: Kind, exact: bool, read: Callable[[str], bytes | None]) -> Result:
    """Only a flipping test can kill a mutant, and only by an assertion about a value. A crash makes it unviable.

    With `exact`, a bound or a test for truth does not count.
    """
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
    assertions = [_assertion(each, read) for each in asserted if not _NO_VALUE.match(each.message)]
    if any(_checks_a_value(part, kind, exact) for each in assertions for part in re.split(r" and | or |&&|\|\|", each)):
        return "killed"
    return "unviable" if (failures and not asserted) or kind == "reversion" else "survived"


def _checks_a_value(assertion: str, kind: Kind, exact: bool) -> bool:
    if _ANY_VALUE.search(assertion := assertion.strip()) or (kind != "condition" and _NO_ERROR.search(assertion)):
        return False
    return not exact or bool(_EXACT.search(assertion) and not _NEGATIVE.search(assertion))


def _assertion(failure: Failure, read: Callable[[str], bytes | None]) -> str:
    """The statement that failed, or the opposite of the condition for failing. With no source, the message."""
    syntax = parse(failure.file, read(failure.file) or b"") if failure.file else None
    found = [each for each in syntax.statements if line(each) == failure.line][-1:] if syntax else []
    if not syntax or not found:
        return failure.message.partition("\n")[0]
    source = Source(syntax)
    asserts = re.match(r"[^\"'`]*(assert|expect)", text(found[0]))  # and not only says so in its message
    for condition, match in () if asserts else source.roles["condition"].items():
        if "branch" in match and source.statements_in(match["branch"])[:1] == found:
            return re.sub(r"[=!]=", lambda sign: "!=" if sign[0] == "==" else "==", text(condition))
    return text(found[0])
