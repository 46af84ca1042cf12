"""Comparisons that agree with anything, so that every assertion about a result holds."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from autocode.analyzers.source import ChangedFile, Source
from autocode.analyzers.tested import Tested
from autocode.languages.nodes import ancestors, is_name, text, walk

# These are the names by which languages and assertion libraries call a comparison.
_AGREES = re.compile(r"(?i)__eq__|__contains__|eq|(is_?)?equals?(_?to)?|asymmetricMatch")
_DIFFERS = re.compile(r"__ne__|ne")
_ORDERS = re.compile(r"(?i)cmp|compare(To)?")


def always_equal(file: ChangedFile, tested: Tested) -> Iterator[tuple[Node, str]]:
    for unit in file.units:
        if not unit.function:
            continue
        function = unit.function.node
        if _AGREES.fullmatch(unit.name):
            agrees = _always(file, function, "true|1") or _ignores_other(file, function)
        elif _DIFFERS.fullmatch(unit.name) or _ORDERS.fullmatch(unit.name):
            agrees = _always(file, function, "false|0|.*Ordering::Equal")
        else:  # any predicate that used to look at its arguments
            before = [each.node for each in file.before(unit.function)]
            agrees = (
                len(before) == 1 and not _always(file.old, before[0], "true|1") and _always(file, function, "true|1")
            )
            agrees = agrees and bool(file.parameters(function)) and len(file.statements_in(function)) == 1
        if agrees:
            yield function, "makes a comparison that agrees with any value"
    for binding, match in file.roles["binding"].items():
        value = next((each.node for each in file.functions if each.name == text(match["value"])), match["value"])
        if (
            file.is_new(binding)
            and text(match["target"]).endswith(("__eq__", "__contains__"))
            and _always(file, value, "true|1")
        ):
            yield binding, "makes a comparison that agrees with any value"


def _always(source: Source, function: Node, constant: str) -> bool:
    results = [each for each in source.inside(function, "result") if source.scope(each) == function]
    results = [each for each in results if each not in source.roles["valueless"] and text(each) != "NotImplemented"]
    pattern = rf"(?is)(.*(\bor|\|\|)\s+)?({constant})(\s+(or\b|\|\|).*)?"
    return bool(results) and all(re.fullmatch(pattern, text(source.resolve(each))) for each in results)


def _ignores_other(file: ChangedFile, function: Node) -> bool:
    """Whether it never looks at the other value, or only asks whether that is of some other class."""
    parameters = file.parameters(function)
    results = file.inside(function, "result")
    if (
        len(parameters) != 1
        or not results
        or any(text(each).lower() in ("false", "notimplemented") for each in results[-1:])
    ):
        return False
    body = function.child_by_field_name("body") or function
    own = {text(above.child_by_field_name("name")) for above in ancestors(function)} | {"type", "__class__"}
    for use in (each for each in walk(body) if is_name(each) and text(each) == parameters[0]):
        check = next((up for up in ancestors(use) if up in file.roles["call"] or up in file.roles["binary"]), use)
        is_type_check = re.fullmatch(r"isinstance\(\w+, .*|\w+ instanceof .*|typeof \w+ .*", text(check))
        if not is_type_check or own & set(re.findall(r"\w+", text(check))):
            return False
    return True
