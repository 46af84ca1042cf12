"""Says why a test failed from its message and its trace, for runners that give us only text."""

import re
from dataclasses import replace

from autocode.model.runs import Cause, Failure
from autocode.runners import logs
from autocode.runners.ecosystem import EndedCommand

UNLOADED = re.compile(
    r"collection failure|Test suite failed to run|initializationError|\[(build|setup) failed\]|occurred while load"
)
_LONGEST = 20_000
_FRAME = re.compile(r"(?<![\w./-])([\w./-]+\.\w+):(\d{1,9})")
_JVM_FRAME = re.compile(r"\bat ((?:\w+\.)*)[\w$]+\.[\w$<>]+\((\w+\.\w+:\d+)\)")
_KIND = re.compile(r"\b[A-Z]\w*(?:Error|Exception)\b")
# A compiler would have refused these, so they tell of the build wherever they are raised.
_UNLINKED = re.compile(r"\b(NoSuchMethod|NoSuchField|NoClassDefFound)Error\b|Unresolved compilation")
_MISSING_NAME = re.compile(
    r"\b(ModuleNotFound|Import|Name|Reference|NoMethod|Load)Error\b|ClassNotFoundException|NoSuchMethodException"
    r"|UndefinedFunctionError|Cannot find module|is not a (function|constructor)|module '.*' has no attribute"
    r"|Call to undefined (function|method)|(Class|Interface|Enum|Trait) \S+ not found|Undefined (constant|subroutine)"
    r"|Unknown named parameter|unexpected keyword argument|: (command )?not found"
)
# These are raised in the function that was called, so its caller is the one that cannot find a parameter.
_SIGNATURE = re.compile(r"wrong number of arguments|(unknown|missing) keywords?:|Too few arguments to function")
_WRONG_VALUE = re.compile(
    r"undefined method \S+ for (nil|true|false|.*[: ](String|Integer|Float|Array|Hash|Symbol)$)", re.MULTILINE
)


def describe(heading: str, details: str, ended: EndedCommand, is_failure: bool = True) -> Failure:
    """`is_failure` is the runner's word that it was an assertion and no error, which few runners mean strictly."""
    text = f"{heading}\n{details}".replace(f"{ended.paths.root}/", "").strip()[:_LONGEST]
    frames = _frames(text, ended)
    in_product = [file not in ended.test_side for file, _ in frames]
    asserted = bool(re.search(r"assert|expect(ed |ed:|ation|\()", heading or text, re.IGNORECASE))
    asserted &= not _SIGNATURE.search(heading) and "keyword" not in heading
    cause = _cause(text, asserted, in_product)
    kind = _KIND.search(heading or text)
    failure = Failure(cause, text, kind=kind[0] if kind else "")
    if frames:
        failure = replace(failure, file=frames[0][0], line=frames[0][1])
    if cause != "behaviour":
        return failure
    return replace(
        failure, in_product=any(in_product[:1]), asserted=(asserted or is_failure) and not any(in_product[:1])
    )


def _cause(text: str, asserted: bool, in_product: list[bool]) -> Cause:
    faults = {fault.cause for fault in logs.faults(text)}
    if "port" in faults:
        return "port"
    if asserted:
        return "behaviour"
    if _UNLINKED.search(text) or (_SIGNATURE.search(text) and not any(in_product[1:2])):
        return "missing-name"
    if _MISSING_NAME.search(text) and not any(in_product[:1]) and not _WRONG_VALUE.search(text):
        return "missing-name"
    return "load" if "load" in faults or (UNLOADED.search(text) and not any(in_product[:1])) else "behaviour"


def _frames(text: str, ended: EndedCommand) -> list[tuple[str, int]]:
    """Those in the project, innermost first, as most languages print them. A JVM frame has its folder in its class."""
    text = _JVM_FRAME.sub(lambda frame: f" {frame[1].replace('.', '/')}{frame[2]}", text)
    return [(file, int(line)) for name, line in _FRAME.findall(text) if (file := ended.locate(name))]
