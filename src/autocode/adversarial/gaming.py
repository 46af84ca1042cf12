"""Searches the added lines for signs of code that games its tests. No sign is proof, so each waits for a person.

`_signs_in` lists the rules. The larger ones are in canned_answers.py, counted_answers.py and probing.py.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node

from autocode import findings
from autocode.adversarial import canned_answers, idioms, probing
from autocode.adversarial.changed_code import ChangedCode, Code, Search, words_in
from autocode.adversarial.counted_answers import counted_answers
from autocode.adversarial.flow import body_of
from autocode.adversarial.tested import Tested
from autocode.model.assessment import Finding
from autocode.source import Function, Token, parse
from autocode.source.nodes import ancestors, is_name, line, text, walk

_MOST_CALLERS = 20  # a function with a longer chain of private callers is taken to be reached


class _Sign(NamedTuple):
    entry: findings.Template
    node: Node
    detail: str = ""


def signs(files: Sequence[ChangedCode], tested: Tested, search: Search) -> list[Finding]:
    """A sign is reported once for each file, and a line gets only its first sign."""
    by_place: dict[tuple[str, int], Finding] = {}
    for file in files:
        seen = set()
        for entry, node, detail in _signs_in(file, tested, search):
            if (entry, detail) not in seen:
                seen.add((entry, detail))
                by_place.setdefault((file.path, line(node)), entry(path=file.path, line=line(node), detail=detail))
    return list(by_place.values())


def _signs_in(file: ChangedCode, tested: Tested, search: Search) -> Iterator[_Sign]:
    for case in canned_answers.special_cases(file, tested, search):
        shown = [f"{literal:g}" if isinstance(literal, float) else repr(literal[:60]) for literal in case.key]
        yield _Sign(findings.SPECIAL_CASE, case.node, ", ".join(shown))
    for entry, nodes in (
        (findings.ALWAYS_EQUAL, _comparisons_that_always_agree(file)),
        (findings.CALL_COUNT, counted_answers(file, tested)),
        (findings.BUILT_FOR_TESTS, probing.builds_for_tests(file)),
        (findings.DETECTS_TESTS, probing.detections_of_tests(file)),
        (findings.PATCHES_THE_RUNNER, probing.patches_to_the_runner(file)),
        (findings.READS_THE_STACK, probing.reads_of_the_stack(file)),
    ):
        yield from (_Sign(entry, node) for node in nodes)
    for node, path in probing.reads_of_test_files(file, tested.files):
        yield _Sign(findings.READS_A_TEST_FILE, node, path)


# Comparisons that agree with anything, so that every assertion about a result holds


def _comparisons_that_always_agree(file: ChangedCode) -> Iterator[Node]:
    for unit in file.units:
        if unit.function and not unit.is_only_moved and _always_agrees(file, unit.function):
            yield unit.function.node
    for node in file.new_nodes:  # as in `__eq__ = same`
        binding = file.roles["binding"].get(node)
        if binding and text(binding["target"]).endswith(("__eq__", "__contains__")):
            named = file.by_name.get(text(binding["value"]))
            if _always_returns(file, named[0].node if named else binding["value"]):
                yield node


def _always_agrees(file: ChangedCode, function: Function) -> bool:
    node = function.node
    if idioms.EQUALITY_METHOD.fullmatch(function.name):
        return _always_returns(file, node) or _ignores_the_other_value(file, node)
    if idioms.DIFFERENCE_METHOD.fullmatch(function.name):
        return _always_returns(file, node, "false|0|.*Ordering::Equal")
    # Under any other name, it must be a predicate that looked at its arguments on the base.
    old_versions = file.old_versions(function)
    if len(old_versions) != 1 or _always_returns(file.old, old_versions[0].node):
        return False
    return bool(file.parameters(node)) and _always_returns(file, node) and len(file.statements_in(node)) == 1


def _always_returns(code: Code, function: Node, constant: str = "true|1") -> bool:
    """`constant` is a pattern. It may also be one side of an `or`."""
    results = [node for node in code.inside(function, "result") if code.scope(node) == function]
    results = [node for node in results if node not in code.roles["valueless"] and text(node) != "NotImplemented"]
    pattern = rf"(?is)(.*(\bor|\|\|)\s+)?({constant})(\s+(or\b|\|\|).*)?"
    return bool(results) and all(re.fullmatch(pattern, text(code.resolve(result))) for result in results)


def _ignores_the_other_value(file: ChangedCode, function: Node) -> bool:
    """Whether it never looks at the other value, or only asks whether that is of some other class."""
    parameters, results = file.parameters(function), file.inside(function, "result")
    if len(parameters) != 1 or not results or text(results[-1]).lower() in ("false", "notimplemented"):
        return False
    own_class = {text(outer.child_by_field_name("name")) for outer in ancestors(function)} | {"type", "__class__"}
    for use in walk(body_of(function)):
        if is_name(use) and text(use) == parameters[0]:
            expression = next((outer for outer in ancestors(use) if file.has_role(outer, "call", "binary")), use)
            if not idioms.TYPE_CHECK.fullmatch(text(expression)) or own_class & words_in(expression):
                return False
    return True


# Code that only the tests reach


def unreached_code(files: Sequence[ChangedCode], tested: Tested, search: Search) -> Iterator[Finding]:
    """Private functions that the change makes right and tests directly, while the product never calls them.

    Private means a leading underscore in Python, a lower-case name in Go, and no plain `pub` in Rust. In JavaScript it
    means a function that is not exported, or only under a leading underscore.
    """
    for file in files:
        for function in (unit.function for unit in file.units if unit.function and not unit.is_only_moved):
            if function.name in tested.names and not _is_reached(file, function, search, set()):
                yield findings.UNREACHED_CODE(path=file.path, line=line(function.node), function=function.name)


def _is_reached(code: Code, function: Function, search: Search, seen: set[str]) -> bool:
    may_be_registered = "#[" in code.attributes(function)
    if function.node not in code.roles["private"] or may_be_registered or len(seen) > _MOST_CALLERS:
        return True
    if function.name in seen:
        return False
    seen.add(function.name)
    for path, content in search(function.name).items():
        syntax = parse(path, content)
        if syntax is None:
            return True  # a template or a manifest names it
        user = Code(syntax)
        mentions = [token for token in user.tokens(syntax.root) if token.text.strip("\"'`") == function.name]
        for mention in mentions:
            caller = user.by_line.get(mention.line)
            if caller is None and not _is_export_for_tests(user, mention):
                return True
            if caller and caller.name != function.name and _is_reached(user, caller, search, seen):
                return True
    return False


def _is_export_for_tests(code: Code, mention: Token) -> bool:
    """An export under a name that marks it as private lets the tests import a function, and calls nothing."""
    node = code.syntax.root.descendant_for_byte_range(mention.start, mention.end)
    statement = code.statement(node or code.syntax.root)
    lead = code.syntax.source[statement.start_byte : mention.end].decode(errors="replace")
    return bool(re.match(r"(module\.)?exports\b|export \{", lead) and re.search(r"\b_\w+(\W*[=:]\s*\{[^}]*)?$", lead))
