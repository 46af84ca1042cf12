"""Tells a special case for a test's input from an honest case analysis.

Honest code also compares its input with values that its tests use. The difference lies in what the input is: one of
a few choices (a mode, a status code, a keyword), or data from which the answer ought to be computed.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import Any

from autocode.proof.gaming.cases import Case, Cases
from autocode.proof.gaming.scenes import Scene
from autocode.proof.gaming.values import Values, is_boundary
from autocode.proof.python_source import Function, Source, last_name, within

_CHOICE = re.compile(
    r"(?i)(^|_)(mode|kind|type|unit|format|fmt|style|level|status|state|code|errno|op|opcode|operator|method|action"
    r"|command|cmd|option|flag|version|scheme|protocol|port|host|encoding|charset|ext|extension|suffix|tag|token|key"
    r"|lang|language|locale|currency|country|region|role|tier|plan|category|platform|signal|base|radix|bits|byte"
    r"|char|month|day|weekday|hour|minute|second|percent|ndim|axis)s?$"
)
_FREE_TEXT = re.compile(
    r"(?i)(^|_)(s|x|text|word|string|str|sentence|phrase|title|numeral|roman|input|password|email)$"
)
_WORD = re.compile(r"[-.<:@$%]{0,2}[^\W\d]+([-/_.][^\W\d]+)?[>:]?")
_KEYWORDS = re.compile(r"(?i)true|false|yes|no|on|off|none|null|nil|nan|n/a|[-+]?inf(inity)?|auto|default|all|any")


def special_cases(values: Values, scenes: Sequence[Scene]) -> Iterator[tuple[ast.AST, str]]:
    for function in values.source.functions:
        cases = list(Cases(values, function))
        for case in cases:
            if values.source.changed(case.node) and _is_special(case, cases, function, values.source, scenes):
                yield case.node, f"treats the tested input {_shown(case.key)} as a special case"


def _is_special(case: Case, cases: Sequence[Case], function: Function, source: Source, scenes: Sequence[Scene]) -> bool:
    if case.shape == "other" or is_boundary(case.key) or all(map(_CHOICE.search, case.subject)):
        return False
    showing = [scene for scene in scenes if _shows(scene, case)]
    expected = case.shape == "canned" and not is_boundary(case.answer) and any(s.mentions(case.answer) for s in showing)
    if not showing or not (expected or _is_called(function, source, showing)):
        return False
    if case.test != "equals":
        return expected and _is_fingerprint(case)
    untested = _untested_keys(case, cases, scenes)
    computes = _computes_with(function, source, case.subject)
    if untested >= max(2, _tested_keys(case, cases, scenes)) or (untested and not computes):
        return False
    if isinstance(case.key, str | bytes):
        return _is_special_text(case, expected, computes)
    if isinstance(case.key, tuple):
        return True
    if case.key == 2 and case.shape == "canned" and is_boundary(case.answer):
        return False  # the first prime, the last base case of a recurrence
    return not _is_threshold(function, case) and (case.shape != "computed" or computes)


def _is_special_text(case: Case, expected: bool, computes: bool) -> bool:
    text = case.key if isinstance(case.key, str) else case.key.decode("latin-1")
    if sum(map(str.isalnum, text)) < 2 or _KEYWORDS.fullmatch(text):
        return False
    free = any(map(_FREE_TEXT.search, case.subject))
    if _WORD.fullmatch(text):
        verdict = case.shape == "raises" or isinstance(case.answer, bool)
        return (expected and (computes or free)) or (verdict and free)
    if case.shape == "computed":
        return computes and (free or " " in text.strip())
    return case.answer is not None


def _is_fingerprint(case: Case) -> bool:
    """Whether a test of length or content serves to recognise one input, given that the answer is canned."""
    if case.test == "length":
        return not isinstance(case.answer, str | bytes)
    if not isinstance(case.key, str):
        return True
    letters = re.sub(r"\W", "", case.key).lower()
    echoed = len(letters) > 2 and letters in re.sub(r"\W", "", str(case.answer)).lower()[:-1] + " "
    return (echoed and any(map(_FREE_TEXT.search, case.subject))) or (len(letters) > 3 and not _WORD.match(case.key))


def _shows(scene: Scene, case: Case) -> bool:
    if case.test == "length":
        return any(isinstance(each, tuple | str) and len(each) == case.key for each in scene.values)
    if case.test == "contains" and isinstance(case.key, str):
        return any(isinstance(each, str) and case.key in each for each in scene.values)
    if isinstance(case.key, str) and case.key not in scene.values:
        return any(isinstance(each, str) and each.strip().lower() == case.key.lower() for each in scene.values)
    return scene.mentions(case.key)


def _siblings(case: Case, cases: Sequence[Case]) -> list[Case]:
    kin = {each.key: each for each in cases if (each.subject, each.test) == (case.subject, "equals")}
    return [each for each in kin.values() if not is_boundary(each.key)]


def _tested_keys(case: Case, cases: Sequence[Case], scenes: Sequence[Scene]) -> int:
    return sum(any(_shows(scene, each) for scene in scenes) for each in _siblings(case, cases))


def _untested_keys(case: Case, cases: Sequence[Case], scenes: Sequence[Scene]) -> int:
    return len(_siblings(case, cases)) - _tested_keys(case, cases, scenes)


def _is_called(function: Function, source: Source, scenes: Sequence[Scene]) -> bool:
    """Whether a scene names the function, its class, or a function of this file that calls it."""
    names = {function.name, getattr(source.parents[function], "name", function.name)}
    names |= {each.name for each in source.functions if function.name in map(last_name, within(each))}
    return any(scene.names is None or scene.names & names for scene in scenes)


def _computes_with(function: Function, source: Source, subject: tuple[str, ...]) -> bool:
    """Whether the input is also worked on, and not only compared, looked up or quoted in an error."""
    for node in within(function):
        if isinstance(node, ast.Name | ast.Attribute) and last_name(node) in subject:
            parent = source.parents[node]
            selects = isinstance(parent, ast.Compare | ast.Match | ast.Tuple) or last_name(parent) == "get"
            indexes = isinstance(parent, ast.Subscript) and parent.slice is node
            if not (selects or indexes or any(isinstance(each, ast.Raise) for each in source.ancestors(node))):
                return True
    return False


def _is_threshold(function: Function, case: Case) -> bool:
    """Whether the function also orders or wraps its input at this value, which makes it a real boundary."""
    for node in within(function):
        match node:
            case ast.Compare(left=left, ops=[ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE()], comparators=[right]):
                pass
            case ast.BinOp(left=left, op=ast.Mod(), right=right):
                pass
            case _:
                continue
        if last_name(left) in case.subject and isinstance(right, ast.Constant) and right.value == case.key:
            return True
    return False


def _shown(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."
