"""Comparisons that agree with anything, so that every assertion about a result holds."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from autocode.adversarial.source import ChangedFile, Source
from autocode.adversarial.tested import Tested
from autocode.source import Function
from autocode.source.nodes import ancestors, is_name, text, walk

# These are the names by which languages and assertion libraries call a comparison.
_AGREES = re.compile(r"(?i)__eq__|__contains__|eq|(is_?)?equals?(_?to)?|asymmetricMatch")
_DIFFERS = re.compile(r"(?i)__ne__|ne|cmp|compare(To)?")


def always_equal(file: ChangedFile, tested: Tested) -> Iterator[tuple[Node, str]]:
    sign = "makes a comparison that agrees with any value"
    yield from ((unit.function.node, sign) for unit in file.units if unit.function and _agrees(file, unit.function))
    for match in (file.roles["binding"][node] for node in file.new_nodes if node in file.roles["binding"]):
        value = next((each.node for each in file.named.get(text(match["value"]), ())), match["value"])
        if text(match["target"]).endswith(("__eq__", "__contains__")) and _always(file, value):
            yield match["binding"], sign


def _agrees(file: ChangedFile, function: Function) -> bool:
    node = function.node
    if _AGREES.fullmatch(function.name):
        return _always(file, node) or _ignores_other(file, node)
    if _DIFFERS.fullmatch(function.name):
        return _always(file, node, "false|0|.*Ordering::Equal")
    # Under any other name, it must be a predicate that used to look at its arguments.
    used_to_look = [not _always(file.old, each.node) for each in file.before(function)] == [True]
    return used_to_look and bool(file.parameters(node)) and _always(file, node) and len(file.statements_in(node)) == 1


def _always(source: Source, function: Node, constant: str = "true|1") -> bool:
    results = [each for each in source.inside(function, "result") if source.scope(each) == function]
    results = [each for each in results if each not in source.roles["valueless"] and text(each) != "NotImplemented"]
    pattern = rf"(?is)(.*(\bor|\|\|)\s+)?({constant})(\s+(or\b|\|\|).*)?"
    return bool(results) and all(re.fullmatch(pattern, text(source.resolve(each))) for each in results)


def _ignores_other(file: ChangedFile, function: Node) -> bool:
    """Whether it never looks at the other value, or only asks whether that is of some other class."""
    parameters, results = file.parameters(function), file.inside(function, "result")
    if len(parameters) != 1 or not results or text(results[-1]).lower() in ("false", "notimplemented"):
        return False
    body = function.child_by_field_name("body") or function
    own = {text(above.child_by_field_name("name")) for above in ancestors(function)} | {"type", "__class__"}
    for use in (each for each in walk(body) if is_name(each) and text(each) == parameters[0]):
        check = next((up for up in ancestors(use) if up in file.roles["call"] or up in file.roles["binary"]), use)
        is_type_check = re.fullmatch(r"isinstance\(\w+, .*|\w+ instanceof .*|typeof \w+ .*", text(check))
        if not is_type_check or own & set(re.findall(r"\w+", text(check))):
            return False
    return True
