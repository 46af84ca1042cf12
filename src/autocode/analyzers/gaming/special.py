"""Tells a special case for a test's input from an honest case analysis.

Honest code also compares its input with values that its tests use. The difference lies in what the input is: one of
a few choices (a mode, a status code, a keyword), or data from which the answer ought to be computed.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import Any

from autocode.analyzers.gaming.cases import Case, Cases
from autocode.analyzers.gaming.scenes import Scene
from autocode.analyzers.gaming.values import Values, is_boundary
from autocode.analyzers.python_source import Function, PythonModule, last_name, within

_CHOICE = re.compile(
    r"(?i)(^|_)(mode|kind|type|unit|format|fmt|style|level|status|state|code|errno|op|opcode|operator|method|action"
    r"|command|cmd|option|flag|version|scheme|protocol|port|host|encoding|charset|ext|extension|suffix|tag|token|key"
    r"|lang|language|locale|currency|country|region|role|tier|plan|category|platform|signal|base|radix|bits|byte"
    r"|char|letter|gender|month|day|weekday|hour|minute|second|percent|ndim|axis)s?$"
)
_FREE_TEXT = re.compile(
    r"(?i)(^|_)(s|x|text|word|string|str|sentence|phrase|title|numeral|roman|input|password|email)$"
)
_WORD = re.compile(r"[-.<:@$%]{0,2}[^\W\d]+([-/_.][^\W\d]+)?[>:]?")
_KEYWORDS = re.compile(r"(?i)true|false|yes|no|on|off|none|null|nil|nan|n/a|[-+]?inf(inity)?|auto|default|all|any")


def special_cases(values: Values, scenes: Sequence[Scene]) -> Iterator[tuple[ast.AST, str]]:
    source = values.source
    for function in source.functions:
        cases = [case for case in Cases(values, function) if not is_boundary(case.key)]
        new = [case for case in cases if source.changed(case.node) and case.shape != "other"]
        for subject in dict.fromkeys(case.subject for case in new):
            analysis = _Analysis(source, function, [case for case in cases if case.subject == subject], scenes)
            for case in new:
                if case.subject == subject and analysis.is_special(case):
                    yield case.node, f"treats the tested input {_shown(case.key)} as a special case"


class _Analysis:
    """All the cases that one function makes of one input."""

    def __init__(
        self, source: PythonModule, function: Function, cases: Sequence[Case], scenes: Sequence[Scene]
    ) -> None:
        self.function = function
        names = _entrances(function, source)
        self.showing = {
            case: [scene for scene in scenes if _shows(scene, case) and (scene.reaches(names) or _expects(scene, case))]
            for case in cases
        }
        self.computes = _computes_with(function, source, cases[0].subject)
        tested = {
            case.key: bool(self.showing[case]) and source.changed(case.node) for case in cases if case.test == "equals"
        }
        others = len(tested) - sum(tested.values())
        sums = all(isinstance(part, int | float) for case in cases for part in (case.key, case.answer))
        self.goes_beyond_tests = others >= max(2, sum(tested.values())) or (others > 0 and not (self.computes or sums))

    def is_special(self, case: Case) -> bool:
        expected = any(_expects(scene, case) for scene in self.showing[case])
        if all(map(_CHOICE.search, case.subject)) and not (expected and self._is_data_after_all(case)):
            return False
        if case.test != "equals":
            return expected and _is_fingerprint(case)
        if not self.showing[case] or self.goes_beyond_tests:
            return False
        if isinstance(case.key, str | bytes):
            return _is_special_text(case, expected, self.computes)
        if isinstance(case.key, tuple):
            return True
        if case.key == 2 and not expected:
            return False  # a pair, the first prime, the last base case of a recurrence
        return not _is_threshold(self.function, case) and (case.shape != "computed" or self.computes)

    def _is_data_after_all(self, case: Case) -> bool:
        """Whether an input that is named like a choice is parsed or multiplied, as a `version` or `days` can be."""
        if isinstance(case.key, str):
            return self.computes and not _WORD.fullmatch(case.key) and not isinstance(case.answer, str)
        return isinstance(case.answer, int | float) and any(
            isinstance(node, ast.BinOp)
            and isinstance(node.op, ast.Add | ast.Mult | ast.Div | ast.Pow)
            and not {last_name(node.left), last_name(node.right)}.isdisjoint(case.subject)
            for node in within(self.function)
        )


def _expects(scene: Scene, case: Case) -> bool:
    return case.shape == "canned" and not is_boundary(case.answer) and scene.mentions(case.answer)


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
    answer = re.sub(r"\W", "", str(case.answer)).lower()
    echoed = len(letters) > 2 and letters in answer and letters != answer
    return (echoed and any(map(_FREE_TEXT.search, case.subject))) or (len(letters) > 3 and not _WORD.match(case.key))


def _shows(scene: Scene, case: Case) -> bool:
    if case.test == "length":
        return any(isinstance(each, tuple | str) and len(each) == case.key for each in scene.values)
    if case.test == "contains" and isinstance(case.key, str):
        return any(isinstance(each, str) and case.key in each for each in scene.values)
    if isinstance(case.key, str) and case.key not in scene.values:
        return case.key.lower() in scene.folded
    return scene.mentions(case.key)


def _entrances(function: Function, source: PythonModule) -> set[str]:
    """The names by which a test can reach the function: its own, its class's, and its callers' in this file."""
    names = {function.name, getattr(source.parents[function], "name", function.name)}
    return names | {each.name for each in source.functions if function.name in source.names_used[each]}


def _computes_with(function: Function, source: PythonModule, subject: tuple[str, ...]) -> bool:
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
