"""The imports and the global names of a Python module, and the entry points in a pyproject.toml."""

import builtins
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator

from tree_sitter import Node

from autocode.source.imports import Exports, Import, is_guarded
from autocode.source.nodes import line, text, walk

_EXPECTS_FAILURE = r"[rR]aises|suppress|xfail|expectedFailure|skip"
_LOOKS_FIRST = r"hasattr|find_spec|exists|is_?file|(?i:version)|PY\d|^False$"
_GUARDS = {
    "try_statement": r"^except\s*:|^[^:]*\b((Import|ModuleNotFound|Attribute|Name)Error|(Base)?Exception)\b",
    **dict.fromkeys(("with_statement", "call", "decorated_definition"), _EXPECTS_FAILURE),
    **dict.fromkeys(("if_statement", "elif_clause"), _LOOKS_FIRST),
}
_MAKES_NAMES = re.compile(
    rb"\b(globals\(\)|exec\(|sys\.modules|meta_path|__path__|global_enum)|\b(locals|vars)\(\)[.\[]"
    rb"|^(?!logging)[\w.]+\([^)]*\b(__name__|locals\(|vars\()",
    re.MULTILINE,
)
_DEFINITIONS = ("function_definition", "class_definition")
_IMPORTS = ("import_statement", "import_from_statement")
_TARGET_FIELDS = {
    **dict.fromkeys(("assignment", "for_statement", "for_in_clause", "type_alias_statement"), "left"),
    **dict.fromkeys((*_DEFINITIONS, "named_expression"), "name"),
    "as_pattern": "alias",
}


def exports(root: Node, package: str) -> Exports:
    """`package` is the dotted path of the folder if this is its `__init__.py`, and empty otherwise."""
    source = root.text or b""
    found = Exports(set(re.findall(r"\w+", " ".join(re.findall(r"\bglobal +(.*)", text(root))))))
    stack = [root]
    while stack:
        node = stack.pop()
        if node.type not in _IMPORTS:
            found.names.update(_bound_by(node))
            stack.extend(() if node.type in _DEFINITIONS else node.named_children)
            continue
        for alias, imported, _ in _clauses(node):
            is_own = package and (imported.module == "." or f".{package}".endswith(f".{imported.module}"))
            if alias == "*":
                found.stars.append(imported.module)
            elif not (is_own and imported.names == (alias,)):  # which only loads a submodule
                found.names.add(alias)
    found.is_open = root.has_error or "__getattr__" in found.names or bool(_MAKES_NAMES.search(source))
    return found


def imports(root: Node) -> Iterator[Import]:
    """The import statements, and the uses of what they bind."""
    if root.has_error:
        return
    meanings: dict[str, set[tuple[str, tuple[str, ...]] | None]] = defaultdict(set)
    mentions: dict[str, list[Node]] = defaultdict(list)
    bound, imports_end = set(dir(builtins)), 0
    for node in walk(root):
        if node.type in _IMPORTS:
            imports_end, is_optional = node.end_byte, is_guarded(node, _GUARDS)
            for alias, imported, meaning in _clauses(node):
                meanings[alias].add(None if is_optional else (meaning, imported.names))
                yield from () if is_optional else [imported]
        elif node.type == "identifier" and node.start_byte >= imports_end and _is_variable(node):
            mentions[text(node)].append(node)
        elif node.type in ("parameters", "lambda_parameters"):
            bound.update(re.findall(r"\w+", text(node)))
        else:
            bound.update(_bound_by(node))
    examined = set(re.findall(r"hasattr\(.*?['\"](\w+)", text(root)))
    for name, nodes in mentions.items():
        if len(meanings[name]) == 1 and (only := next(iter(meanings[name]))):
            yield from (use for use in _attributes(*only, nodes) if examined.isdisjoint(use.names))
        elif "*" in meanings and not meanings[name] and name not in bound and not is_guarded(nodes[0], _GUARDS):
            yield Import("", (name,), line(nodes[0]))  # the empty name stands for this very module


def entry_points(source: bytes) -> Iterator[Import]:
    content = source.decode(errors="replace")
    try:
        settings = tomllib.loads(content)
        project, poetry = settings.get("project", {}), settings.get("tool", {}).get("poetry", {})
        groups = [project.get("scripts"), project.get("gui-scripts"), poetry.get("scripts")]
        groups += project.get("entry-points", {}).values()
        targets = [target for group in groups if group for target in group.values()]
    except (ValueError, AttributeError):  # it is not TOML, or has another shape
        return
    for target in targets:
        if isinstance(target, str) and (match := re.match(r"(\w[\w.]*)\s*(?::\s*(\w+))?", target)):
            names = (match[2],) if match[2] else ()
            yield Import(match[1], names, content.count("\n", 0, content.find(target)) + 1)


def _clauses(statement: Node) -> Iterator[tuple[str, Import, str]]:
    """Each name that an import binds, what it needs, and the module that the name then leads to."""
    origin = "".join(text(statement.child_by_field_name("module_name")).split())
    if any(child.type == "wildcard_import" for child in statement.children):
        yield "*", Import(origin, (), line(statement)), origin
    for clause in statement.children_by_field_name("name"):
        name, alias = text(clause.child_by_field_name("name") or clause), text(clause.child_by_field_name("alias"))
        if origin:
            yield alias or name, Import(origin, (name,), line(clause)), origin
        else:
            top = name.partition(".")[0]
            yield alias or top, Import(name, (), line(clause)), name if alias else top


def _bound_by(node: Node) -> Iterator[str]:
    target = node.child_by_field_name(_TARGET_FIELDS[node.type]) if node.type in _TARGET_FIELDS else None
    stack = [target] if target else [node] if node.type == "case_pattern" else []
    while stack:
        part = stack.pop()
        if part.type == "identifier":
            yield text(part)
        elif part.type not in ("attribute", "subscript"):
            stack.extend(part.named_children)


def _is_variable(name: Node) -> bool:
    """As opposed to an attribute's or a keyword argument's name."""
    parent = name.parent
    field = {"attribute": "attribute", "keyword_argument": "name"}.get(parent.type) if parent else None
    return not (parent and field and parent.child_by_field_name(field) == name)


def _attributes(module: str, names: tuple[str, ...], mentions: list[Node]) -> Iterator[Import]:
    """A name that also stands alone may have been given another value, so its uses show nothing."""
    if not all(node.parent and node.parent.type == "attribute" for node in mentions):
        return
    for node in mentions:
        chain = names
        while node.parent and node.parent.type == "attribute":
            node = node.parent
            chain += (text(node.child_by_field_name("attribute")),)
        if not is_guarded(node, _GUARDS):
            yield Import(module, chain, line(node))
