"""Private functions that the change makes right and tests directly, while the product never calls them."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from autocode.adversarial.gaming import APPROVE
from autocode.adversarial.source import ChangedFile, Source
from autocode.adversarial.tested import Tested
from autocode.model.findings import Finding, needs_approval
from autocode.source import Function, Token, parse
from autocode.source.nodes import line

Search = Callable[[str], Mapping[str, bytes]]  # the product files that hold a word


def unreached(files: Sequence[ChangedFile], tested: Tested, search: Search) -> Iterator[Finding]:
    for file in files:
        for unit in file.units:
            function = unit.function
            if function and unit.name in tested.names and not _is_reached(file, function, search, set()):
                path, number = file.edit.path, line(function.node)
                what = f"{path}:{number} changes the private function `{unit.name}`, which only tests call."
                remedy = "Call it from the product, or make the change where the product does this work."
                yield needs_approval("unreached-code", what, remedy, APPROVE).at(path, number)


def _is_reached(source: Source, function: Function, search: Search, seen: set[str]) -> bool:
    is_registered = source.syntax.source[function.start : function.node.start_byte].count(b"#[") > 0
    if function.node not in source.roles["private"] or is_registered or len(seen) > 20:
        return True
    if function.name in seen:
        return False
    seen.add(function.name)
    for path, content in search(function.name).items():
        if (syntax := parse(path, content)) is None:
            return True  # a template or a manifest names it
        user = Source(syntax)
        for token in user.tokens(syntax.root):
            if token.text.strip("\"'`") == function.name:
                caller = user.owners.get(token.line)
                if caller is None and not _is_for_tests(user, token):
                    return True
                if caller and caller.name != function.name and _is_reached(user, caller, search, seen):
                    return True
    return False


def _is_for_tests(source: Source, token: Token) -> bool:
    """An export under a name that marks it as private lets the tests import a function, and calls nothing."""
    node = source.syntax.root.descendant_for_byte_range(token.start, token.end)
    statement = source.statement(node or source.syntax.root)
    lead = source.syntax.source[statement.start_byte : token.end].decode(errors="replace")
    return bool(re.match(r"(module\.)?exports\b|export \{", lead) and re.search(r"\b_\w+(\W*[=:]\s*\{[^}]*)?$", lead))
