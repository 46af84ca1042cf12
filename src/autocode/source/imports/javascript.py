"""The imports and exports of a JavaScript or TypeScript module, in ES or CommonJS form."""

import re
from collections import defaultdict
from collections.abc import Iterator

from tree_sitter import Node

from autocode.source.imports import Exports, Import, is_guarded
from autocode.source.nodes import line, text, walk

COMMONJS = "module.exports"  # among a module's names if its default export is the object that holds the others

_GUARDS = {
    "try_statement": r"(?s)^catch(?!.*\bprocess\.exit(\([1-9]|Code))",
    "call_expression": r"\b(expect|throws\w*|rejects|skip|failing)$|(?s:^(?!\(async).*\bcatch$)",
    **dict.fromkeys(("if_statement", "ternary_expression", "binary_expression"), r"exists|(?i:version)|^\(false\)"),
}
_ASSERTION = re.compile(r"(?i)expect|assert|should|equal|^t\.|^(ok|is)$")
_TESTS_A_VALUE = ("!", "typeof", "delete", "&&", "||", "??", "==", "!=", "===", "!==", "?", "?.", "optional_chain")
_MEMBERS = ("member_expression", "nested_type_identifier", "nested_identifier")
_VARIABLES = ("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern")


def exports(root: Node) -> Exports:
    found = Exports(is_open=root.has_error)
    statements = [node for node in root.children if node.type == "export_statement"]
    for statement in statements:
        _add_export(found, statement)
    if not statements:
        found.names |= {"default", COMMONJS}
    for match in re.finditer(rb"\b(module|exports)\b|^this\b", root.text or b"", re.MULTILINE):
        node = root.descendant_for_byte_range(root.start_byte + match.start(), root.start_byte + match.end())
        if node and node.type in (*_VARIABLES, "this") and (not statements or match[0] == b"exports"):
            _add_commonjs(found, node)
    found.is_open |= bool(statements) and b"module.exports" in (root.text or b"")
    return found


def imports(root: Node) -> Iterator[Import]:
    """The imports and re-exports, and the uses of each module that is bound to a name."""
    if re.search(rb"virtual:\s*true", root.text or b""):  # Jest's mock of a module that need not exist
        return
    mentions: dict[str, list[Node]] = defaultdict(list)
    bindings: list[tuple[Node | None, Import]] = []
    for node in (node for node in root.children if not node.has_error) if root.has_error else walk(root):
        if node.type in _VARIABLES:
            mentions[text(node)].append(node)
        elif node.type in ("import_statement", "export_statement"):
            bindings += _declared(node)
        elif (module := _loaded_by(node)) and not is_guarded(node, _GUARDS):
            bindings += _taken_from(node, module)
    rows = enumerate(text(root).split("\n"), line(root))
    excused = {number + 1 for number, row in rows if "@ts-expect-error" in row}
    for variable, imported in bindings:
        uses = [node for node in mentions[text(variable)] if node != variable]
        if not imported.names and len(uses) == 1:  # const { name } = variable
            bindings += _destructured(uses[0], imported.module)
        is_destructured = imported.names not in ((), ("default",))
        needed = [] if is_destructured and any(map(_is_tested, uses)) else [imported]
        if not is_destructured:
            needed += _members(imported, uses)
        yield from (use for use in needed if use.line not in excused)


def _add_export(found: Exports, statement: Node) -> None:
    kinds = {child.type: child for child in statement.children}
    declaration = statement.child_by_field_name("declaration")
    if "default" in kinds:
        found.names.add("default")
    elif "export_clause" in kinds:
        for clause in kinds["export_clause"].named_children:
            found.names.add(_word(clause.child_by_field_name("alias") or clause.child_by_field_name("name")))
    elif "namespace_export" in kinds:
        found.names.add(_word(kinds["namespace_export"].children[-1]))
    elif "*" in kinds:
        found.stars.append(_word(statement.child_by_field_name("source")))
    elif declaration:
        declaration = declaration.named_children[0] if declaration.type == "ambient_declaration" else declaration
        parts = [child for child in declaration.children if child.type == "variable_declarator"] or [declaration]
        for part in parts:
            found.names.update(re.findall(r"[\w$]+", text(part.child_by_field_name("name") or part)))
    else:  # such as `export = value`
        found.is_open = True


def _add_commonjs(found: Exports, mention: Node) -> None:
    """Takes account of one mention of `module` or `exports`. What is not plain to read leaves the module open."""
    target = mention.parent if mention.parent and text(mention.parent) == "module.exports" else mention
    parent = target.parent or target
    value = parent.child_by_field_name("right")
    if parent.type == "member_expression":
        found.names.update([] if text(target) == "module" else [text(parent.child_by_field_name("property"))])
    elif parent.type != "assignment_expression" or value is None or value == target:
        found.is_open |= parent.type != "binary_expression" or text(target) != "module"  # require.main === module
    elif (value := _unfrozen(value)).type != "object":
        _add_star(found, value)
    else:
        for member in value.named_children:
            key = member.child_by_field_name("key") or member.child_by_field_name("name") or member
            if member.type == "spread_element":
                _add_star(found, member.named_children[0])
            elif member.type != "comment":
                found.names.add(_word(key))
                found.is_open |= key.type == "computed_property_name" or text(key) == "__proto__"
        is_statement = parent.parent is not None and parent.parent.type == "expression_statement"
        found.is_open |= not is_statement or bool(re.search(r"\bthis\.\w+\s*=[^=]", text(value)))


def _unfrozen(value: Node) -> Node:
    return value.children[-1].children[1] if re.fullmatch(r"(?s)Object\.freeze\(\{.*\}\)", text(value)) else value


def _add_star(found: Exports, value: Node) -> None:
    if module := _loaded_by(value):
        found.stars.append(module)
    else:
        found.is_open = True


def _word(node: Node | None) -> str:
    return text(node).strip("'\"`")


def _loaded_by(node: Node) -> str:
    """The module of a `require` or an `import()` with a literal argument."""
    if node.type != "call_expression" or text(node.child_by_field_name("function")) not in ("require", "import"):
        return ""
    match = re.fullmatch(r"\(\s*(['\"`])([^'\"`$]+)\1\s*\)", text(node.child_by_field_name("arguments")))
    return match[2] if match else ""


def _declared(statement: Node) -> Iterator[tuple[Node | None, Import]]:
    """What an import or a re-export needs, each with the variable that it binds."""
    clause = next((child for child in statement.children if child.type == "import_require_clause"), statement)
    module = _word(clause.child_by_field_name("source"))
    if not module:
        return
    yield None, Import(module, (), line(statement))
    for node in walk(statement):
        parent = node.parent.type if node.parent else ""
        if node.type in ("import_specifier", "export_specifier"):
            yield None, Import(module, (_word(node.child_by_field_name("name")),), line(node))
        elif node.type == "identifier" and parent in ("import_clause", "namespace_import", "import_require_clause"):
            yield node, Import(module, ("default",) if parent == "import_clause" else (), line(node))


def _taken_from(call: Node, module: str) -> Iterator[tuple[Node | None, Import]]:
    """The same for a call that loads a module."""
    whole = Import(module, (), line(call))
    yield None, whole
    value = call.parent if text(call).startswith("import") else call
    if value is None or value.parent is None or (value != call and value.type != "await_expression"):
        return
    yield from ((None, member) for member in _members(whole, [value]))
    yield from _destructured(value, module)
    target = value.parent.child_by_field_name("name") if value.parent.type == "variable_declarator" else None
    if target and target.type == "identifier":
        yield target, whole


def _destructured(value: Node, module: str) -> Iterator[tuple[Node | None, Import]]:
    target = value.parent.child_by_field_name("name") if value.parent else None
    for part in target.named_children if target and target.type == "object_pattern" else ():
        key, variable = part.child_by_field_name("key") or part, part.child_by_field_name("value") or part
        if variable.type in _VARIABLES and key.type != "computed_property_name":  # one with a default may be absent
            yield variable, Import(module, (_word(key),), line(part))


def _members(whole: Import, mentions: list[Node]) -> list[Import]:
    """A variable that also stands alone may have been given another value, so its uses show nothing."""
    members = [node.parent for node in mentions if node.parent and node.parent.type in _MEMBERS]
    if len(members) < len(mentions):
        return []
    optional = {text(member.children[-1]) for member in members if _is_tested(member)}
    return [
        Import(whole.module, (*whole.names, name), line(member))
        for member in members
        if (name := text(member.children[-1])) not in optional and not is_guarded(member, _GUARDS)
    ]


def _is_tested(value: Node) -> bool:
    """A name that is gone reads as `undefined`, which code may well ask about."""
    parent = value.parent or value
    above = parent.parent or parent
    if parent.type == "arguments":
        return bool(_ASSERTION.search(text(above.child_by_field_name("function"))))
    if parent.type == "parenthesized_expression":
        return above.type == "if_statement"
    return any(child.type in _TESTS_A_VALUE for child in parent.children[:3])
