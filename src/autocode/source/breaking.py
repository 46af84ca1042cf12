"""Breaks the changed code of a file on purpose, so that a test which runs that code fails."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from autocode.model.change import Edit
from autocode.source.crashes import BROKEN_MARK, RULES, Rules
from autocode.source.differences import Differences, compare
from autocode.source.grammars import grammar_name, named_by_shebang, split_shebang, syntax_tree
from autocode.source.parts import Part, divide

__all__ = ["BROKEN_MARK", "altered_lines", "broken", "is_broken_as_a_whole", "only_declares", "with_broken_tests"]

# An error in SQL, data formats, build files and the usual template languages. It is valid text, so merely reading
# it fails nothing, and none of the old text is left, so whoever compares it or searches it sees the difference.
_NONSENSE = f"}}{{ {BROKEN_MARK} {{% ) %}} {{{{ ) }}}} {{{{#a}}}} <% ) %> ${{ ) }} @{{ ) '\"\n".encode()
# Ruby refuses to load a file whose first line names another interpreter.
_SHEBANG = f"#!/usr/bin/env {BROKEN_MARK}-ruby\n".encode()
# A statement such as `if done: return`, which tests may run without getting past it.
# The compiler would refuse a crash after one that may leave on every path.
_GUARD = re.compile(
    rb"(?s)(?!(try|switch|select|match|loop|while|do)\b|for ?(\{|\(;)|.*\belse\b)"
    rb"(.+\b(return|continue|break|raise|throw|exit)\b|(return|next|break|raise) [^\n]*?\b(if|unless) )"
)
_WORD = re.compile(rb"\w+")
_DEEPEST_INDENT = 400


class _Plan(NamedTuple):
    content: bytes | None
    lines: frozenset[int]
    is_whole: bool = False
    only_declares: bool = False


def broken(edit: Edit) -> bytes | None:
    """The candidate's file with a crash before each changed statement. None when there is nothing to break."""
    return _plan(edit).content


def with_broken_tests(edit: Edit) -> bytes | None:
    """The same for a test file, which must still load: only a test that runs is to fail."""
    return _plan(edit, only_in_functions=True).content


def is_broken_as_a_whole(edit: Edit) -> bool:
    """Whether the file is replaced with nonsense, so that a build error too shows that something uses it."""
    return _plan(edit).is_whole


def only_declares(edit: Edit) -> bool:
    """Whether only imports, exports or declarations changed, so that any use of the file counts as reaching them."""
    return _plan(edit).only_declares


def altered_lines(edit: Edit) -> frozenset[int]:
    """The added lines, without those of statements in which only comments or layout changed."""
    return _plan(edit).lines


@lru_cache(maxsize=4096)
def _plan(edit: Edit, only_in_functions: bool = False) -> _Plan:
    if not edit.after:
        return _Plan(None, frozenset())
    path = named_by_shebang(edit.path, edit.after)
    rules = RULES.get(grammar_name(path) or "")
    (old_shebang, old_text), (shebang, text) = split_shebang(edit.before), split_shebang(edit.after)
    if old_text == text and (shebang or old_shebang or (rules and rules.is_script)):
        return _Plan(_SHEBANG + text, frozenset())
    old, new = syntax_tree(path, edit.before), syntax_tree(path, edit.after)
    if rules is None or old is None or new is None or (new.has_error and not old.has_error):
        return _Plan(_NONSENSE, edit.added_lines, is_whole=True)
    root = divide(new, edit.after, rules)
    differences = compare(divide(old, edit.before, rules), root)
    sites, declarations = _sites(differences, root, rules)
    # A grammar stumbles over macros and new syntax, which matters only where a crash is to stand.
    if new.has_error and (not sites or any((site.parent or site).node.has_error for site in sites)):
        return _Plan(_NONSENSE, edit.added_lines, is_whole=True)
    setup = _setup_of_new_functions(differences, sites)
    sites -= setup
    altered = (part for top in differences.altered for part in top.walk() if part not in setup)
    lines = edit.added_lines & {line for part in altered for line in part.lines}
    if only_in_functions:
        sites = {site for site in sites if site.is_in_function} or sites
    if sites:
        return _Plan(_with_crashes(edit.after, sites, rules), lines)
    if declarations or differences.is_rearranged or old_text == text:
        content = _broken_for_any_use(edit.after, root, declarations, rules)
        return _Plan(content or _NONSENSE, lines, is_whole=not content, only_declares=True)
    return _Plan(_SHEBANG + text if shebang != old_shebang else None, lines)


def _sites(differences: Differences, root: Part, rules: Rules) -> tuple[set[Part], list[Part]]:
    """The parts that get a crash, and the changed declarations, which have no place for one."""
    sites: set[Part] = set()
    declarations = []
    for part in differences.altered:
        inside = set(_sites_in(part))
        if not inside and not part.is_definition and not part.is_declaration:
            inside = set(_site_near(part.parent, part.index))
        sites |= inside
        if not inside or not (part.is_in_function or part.is_definition):
            declarations.append(part)
    for old, parent, index in differences.deleted:
        near = [] if old.is_declaration else list(_site_near(parent, index))
        sites.update(near)
        if not near:
            declarations.append(old)
    if not rules.is_script and declarations:
        # A group, such as Go's `const (...)`, declares what its members do.
        named = (member for part in declarations for member in ([part] if part.names else part.children))
        sites.update(_bodies_naming(root, {name for part in named for name in part.names}))
    return sites, declarations


def _setup_of_new_functions(differences: Differences, sites: set[Part]) -> set[Part]:
    """The constants and registrations that come with a new function. They run on loading, and must not vouch for it."""
    new = {part for top in differences.added if not top.is_in_function for part in top.walk()}
    has_function = any(part.is_in_function for part in new & sites)
    return {part for part in new if has_function and not part.is_in_function}


def _sites_in(top: Part) -> Iterator[Part]:
    for part in top.walk():
        runs = part.position != "other" and not part.is_declaration
        if (runs and (part.position == "expression" or not part.is_definition)) or _is_empty_block(part):
            yield part


def _is_empty_block(part: Part) -> bool:
    """It may hold what must come first, such as Java's `super()`."""
    if not part.holds_statements or any(child.position != "other" or child.holds_statements for child in part.children):
        return False
    return bool(part.parent and part.node.child_count) and part.node.children[-1].type in ("}", "end")


def _site_near(parent: Part | None, index: int) -> Iterator[Part]:
    """The statement that follows a place, or else the one before it, or else the one around it."""
    while parent and (parent.holds_statements or parent.is_in_function or parent.position != "other"):
        neighbours = (*parent.children[index : index + 2], *parent.children[max(index - 1, 0) : index])
        site = next((part for part in neighbours if part.position == "statement"), None)
        if site and site.index < index and _GUARD.match(site.node.text or b""):
            site = replace(site, position="after")
        if site or _is_empty_block(parent) or parent.position != "other":
            yield site or parent
            return
        index, parent = parent.index, parent.parent


def _bodies_naming(root: Part, names: set[bytes] | None) -> Iterator[Part]:
    """The sites in each function that has one of the names. With None, those of all functions."""
    stack = [root]
    while stack:
        part = stack.pop()
        if not any(child.holds_statements or child.position == "expression" for child in part.children):
            stack += part.children
        elif names is None or not names.isdisjoint(_WORD.findall(part.node.text or b"")):
            yield from _sites_in(part)


def _broken_for_any_use(source: bytes, root: Part, declarations: list[Part], rules: Rules) -> bytes | None:
    if rules.is_script:
        sites = [part for part in root.children if part.position == "statement"][:1]
    else:
        words = {word for part in declarations for word in _WORD.findall(part.node.text or b"")[-1:]}
        sites = list(_bodies_naming(root, words)) or list(_bodies_naming(root, None))
    if sites:
        return _with_crashes(source, sites, rules)
    return source + rules.on_load.encode() if rules.on_load else None


def _with_crashes(source: bytes, sites: Iterable[Part], rules: Rules) -> bytes:
    done = len(BOM_UTF8) if source.startswith(BOM_UTF8) else 0
    pieces = [source[:done], rules.header.encode()]
    for start, _, text, end in sorted(splice for site in sites for splice in _splices(source, site, rules)):
        if start >= done:
            pieces += [source[done:start], text.encode()]
            done = end
    return b"".join([*pieces, source[done:]])


def _splices(source: bytes, site: Part, rules: Rules) -> list[tuple[int, tuple[int, int], str, int]]:
    """Each has its start, its rank among those that start there, its text, and the end of what it replaces."""
    start, end = site.start, site.node.end_byte
    if site.position == "other" or (site.is_definition and _is_empty_block(site)):
        closing = site.node.children[-1].start_byte
        return [(closing, (1, 0), f" {rules.crash} ", closing)]
    indent = source[max(start - _DEEPEST_INDENT, 0) : start].removeprefix(BOM_UTF8).rpartition(b"\n")[2]
    if site.position == "after":
        crash = rules.crash.rstrip(";") if source[end : end + 1] == b";" else rules.crash
        return [(end, (1, 0), f"\n{'' if indent.strip() else indent.decode()}{crash}", end)]
    if site.position == "statement":
        return [(start, (1, -end), rules.crash + (" " if indent.strip() else f"\n{indent.decode()}"), start)]
    template = rules.wrapped if site.position == "expression" else "{ $crash $code }"
    before, code, after = template.replace("$crash", rules.crash).partition("$code")
    return [(start, (1, -end), before, start if code else end), (end, (0, -start), after, end)]
