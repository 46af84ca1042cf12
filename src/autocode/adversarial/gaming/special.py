"""Tells a special case for a test's input from an honest case analysis.

Honest code also compares its input with values that its tests use. The difference lies in what the function does with
that input otherwise. One that it only compares is a choice, such as a mode. One that it computes with is data, and
the answer for one piece of data should not be written out.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from autocode.adversarial.flow import Atom, atom
from autocode.adversarial.gaming.cases import Case, cases
from autocode.adversarial.source import ChangedFile
from autocode.adversarial.tested import Tested
from autocode.source.nodes import ancestors, contains, text, walk

_KEYWORD = re.compile(r"true|false|yes|no|on|off|none|null|nil|undefined|nan|n/a|[-+]?inf(inity)?|auto|default|all|any")
_WORD = re.compile(r"[-.<:@$%_]{0,2}[^\W\d]+([-/_.][^\W\d]+)*[>:_]*")
_LENGTH = re.compile(r"len\(.*\)|.*\.(length|size|len\(\))")
_ARITHMETIC = re.compile(r"([-+*/%]|\*\*|//|<<|>>)=?")


def special_cases(file: ChangedFile, tested: Tested) -> Iterator[tuple[Node, str]]:
    for function in dict.fromkeys(node for unit in file.units for node in unit.users):
        by_input = defaultdict(list)
        for case in cases(file, function):
            if not is_boundary(case.key) and (inputs := file.inputs(case.subject)):
                by_input[inputs].append(case)
        for inputs, group in by_input.items():
            suspects = [case for case in group if file.is_new(case.node) and _is_tested(case, tested)]
            canned = [case for case in group if case.answer and tested.nearby.issuperset(case.key + case.answer)]
            known = {case.key for case in (*suspects, *canned) if file.is_new(case.node)}
            others = len({case.key for case in group} - known)
            if not suspects or others >= max(2, len(suspects)):
                continue  # the cases go well beyond the tests
            uses = _other_uses(file, function, inputs, group)
            several = sum(map(len, by_input.values())) > 1
            for case in suspects:
                if _is_special(file, case, tested, uses, several):
                    shown = ", ".join(f"{each:g}" if isinstance(each, float) else repr(each[:60]) for each in case.key)
                    yield case.node, f"treats the tested input {shown} as a special case"


def is_boundary(key: Sequence[Atom]) -> bool:
    """0, 1, 2 (a pair, the first prime), single characters, separators and the usual keywords."""
    return all(
        each in (0, 1, 2)
        if isinstance(each, float)
        else len(re.sub(r"\\.|\W", "", each)) < 2 or _KEYWORD.fullmatch(each)
        for each in key
    )


def _is_tested(case: Case, tested: Tested) -> bool:
    if case.is_part:
        return any(isinstance(each, str) and str(case.key[0]) in each for each in tested.literals)
    if _LENGTH.fullmatch(text(case.subject)):
        return case.key[0] in tested.lengths
    return all(each in tested.literals or _is_joined(each, tested) for each in case.key)


def _is_joined(key: Atom, tested: Tested) -> bool:
    """`"12,18"` for the arguments 12 and 18."""
    pieces = re.findall(r"[\w.]+", key) if isinstance(key, str) else []
    return len(pieces) > 1 and all(atom(piece) in tested.literals for piece in pieces)


def _is_special(file: ChangedFile, case: Case, tested: Tested, uses: Sequence[Node], several: bool) -> bool:
    """`several` says that the function has other cases too."""
    answer = case.answer or ()
    expected = not is_boundary(answer) and tested.literals.issuperset(answer)
    is_number = expected and all(isinstance(each, float) for each in answer)
    if case.is_part:  # the answer repeats more of the input than the key does
        key = re.sub(r"\W", "", str(case.key[0]))
        echoes = any(len(key) > 2 and key in str(each) and key != each for each in answer)
        return expected and bool(uses) and (echoes or " " in str(case.key[0]).strip())
    if _LENGTH.fullmatch(text(case.subject)):
        return is_number and answer != case.key
    if all(isinstance(each, str) and _WORD.fullmatch(each) for each in case.key):
        return expected and bool(uses)
    if any(isinstance(each, str) for each in case.key):
        return expected or (bool(uses) and (case.answer is not None or " " in str(case.key[0]).strip()))
    operators = [each for use in uses for each in _operations(file, use)]
    if _is_rule(file, case, operators):
        return False
    computes = any(_ARITHMETIC.fullmatch(text(each.children[1])) for each in operators)
    return computes or (is_number and (bool(uses) or several)) or (expected and len(case.key) > 1)


def _is_rule(file: ChangedFile, case: Case, operators: Sequence[Node]) -> bool:
    """Whether the case is about a remainder or a part, or the function also orders or wraps its input at this value."""
    parts = [each for each in file.expand(case.subject) if each in file.roles["binary"]]
    limits = [each for each in operators if text(each.children[1]) in ("<", "<=", ">", ">=", "%")]
    is_part = any(text(each.children[1]) in ("%", "&", "/", "//", ">>") for each in parts)
    return is_part or any(file.constant(each.children[2]) == case.key for each in limits)


def _operations(file: ChangedFile, use: Node) -> list[Node]:
    statement = file.statement(use)
    return [each for each in ancestors(use) if each in file.roles["binary"] and contains(statement, each)]


def _other_uses(file: ChangedFile, function: Node, inputs: frozenset[str], group: Sequence[Case]) -> list[Node]:
    """Where the function works with the input, rather than compare it, log it or quote it in an error."""
    skipped = {each for case in group for each in file.expand(case.subject)}
    body = function.child_by_field_name("body") or function
    uses = (node for node in walk(body) if node not in skipped and file.is_input(node))
    return [use for use in uses if text(file.path(use)) in inputs and file.does_work(use) and not file.fails(use)]
