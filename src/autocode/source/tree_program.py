"""A file as a `Program`, read with tree-sitter."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property

from tree_sitter import Node

from autocode.source.nodes import is_name, text, walk
from autocode.source.program import DIRECTIVE, Import, Scope, Token
from autocode.source.removable import GO_GROUPS, is_lint_attribute, removable

# Go compiles the comment above `import "C"`, and compares an example's output with its last comment.
_COMMENTS_COUNT = re.compile(rb'^[ \t]*(import )?"C"$|^[ \t]*// (Unordered o|O)utput:', re.MULTILINE)
_JAVASCRIPT = ("javascript", "typescript")
_OPTIONAL_SEMICOLONS = (*_JAVASCRIPT, "go", "python", "ruby", "kotlin", "bash")
_LITERAL = re.compile(r"(?!template_).*(string|heredoc|nowdoc|regex|char).*")
_LONE_COMMA_COUNTS = ("expansion", "subscript", "token_tree", "tuple_type", "tuple_pattern")
_QUOTED_NAME = re.compile(r"['\"][a-zA-Z]\w*.")
_TYPES = {
    *("type_annotation", "type_predicate_annotation", "asserts_annotation", "type_parameters", "type_arguments"),
    *("interface_declaration", "type_alias_declaration", "ambient_declaration", "implements_clause"),
    *("function_signature", "method_signature", "abstract_method_signature", "index_signature", "override_modifier"),
}
_TYPE_KEYWORDS = {"?", "!", "readonly", "accessibility_modifier"}
_CONTINUATION = re.compile(rb"\s*[(.\[]")
_BRACES_ARE_OPTIONAL = ("match_arm", "closure_expression")
_JUMPS = ("return_expression", "break_expression", "continue_expression")  # rustfmt ends them with a semicolon
_CASTS = ("as_expression", "satisfies_expression", "non_null_expression")
_UNORDERED_IMPORTS = {"import_declaration", "use_declaration", "import", "package_clause", "package_declaration"}


class TreeProgram:
    def __init__(self, grammar: str, root: Node, source: bytes) -> None:
        self._grammar = grammar
        self._root = root
        self._source = source
        self._comments_count = grammar == "go" and bool(_COMMENTS_COUNT.search(source))
        # Decorators get the types of what they decorate, and frameworks inject by them.
        self._erases_types = grammar == "typescript" and not re.search(rb"(?m)(^[ \t]*|\(|export )@\w", source)

    @cached_property
    def definitions(self) -> dict[str, Scope]:
        """The names of a classic script are global."""
        is_script = self._grammar in _JAVASCRIPT and not re.search(rb"\b(import|exports?|require)\b", self._source)
        return {name: "exported" if is_script else scope for _, name, scope in self._removable}

    @cached_property
    def _removable(self) -> list[tuple[Node, str, Scope]]:
        return list(removable(self._grammar, self._root))

    def tokens(self, without: Collection[str] = ()) -> Iterator[Token]:
        left_out = {node for node, name, _ in self._removable if name in without} if without else set()
        stack = self._top_level()[::-1]
        while stack:
            top = stack.pop()
            if not isinstance(top, Node):
                yield top
            elif top not in left_out:
                stack.extend(reversed(self._parts(top)))

    def _top_level(self) -> list[Node | Token]:
        """In a compiled language the order of imports does not matter, and formatters sort them."""
        parts: list[Node | Token] = []
        unordered: list[Import] = []
        previous = ""
        for node in self._children(self._root):
            if node.type == "import_statement" and self._grammar in _JAVASCRIPT:
                parts += self._javascript_imports(node)
            elif node.type in _UNORDERED_IMPORTS and previous != "attribute_item" and not self._comments_count:
                unordered += _compiled_imports(node)
            else:
                parts.append(node)
            previous = node.type
        return [*self._hidden_text(self._root), *parts, *sorted(unordered)]

    def _javascript_imports(self, node: Node) -> list[Node | Token]:
        """TypeScript drops an import that only types use. JSX uses React without naming it."""
        clause = next((child for child in node.children if child.type == "import_clause"), None)
        names = [part for part in walk(clause) if is_name(part)] if clause else []
        if not names:
            return [node]
        module = " ".join(text(child).replace("'", '"') for child in node.named_children if child != clause)
        imports: list[Node | Token] = []
        for name in sorted(names, key=text):
            binding = name.parent or name
            if name.next_sibling and name.next_sibling.type == "as":
                continue
            origin = f"{module} {binding.type} {text(binding.child_by_field_name('name'))}"
            if not (self._erases_types and _has_child(binding, "type")):
                imports.append(Import(text(name), origin, self._erases_types and text(name) != "React"))
        return imports

    def _parts(self, node: Node) -> list[Node | Token]:
        if node.type == "jsx_text":
            return re.findall(" |[^ ]+", re.sub(r"\s*\n\s*", "\n", text(node)).strip("\n").replace("\n", " "))
        if node.type == "jsx_expression" and node.text in (b'{" "}', b"{' '}"):
            return [" "]
        if node.type == "number" and self._grammar in _JAVASCRIPT:
            return [repr(float(text(node))) if re.fullmatch(r"\d*\.\d+", text(node)) else text(node).lower()]
        if not node.child_count or "comment" in node.type:
            return [text(node)]
        if _LITERAL.fullmatch(node.type):
            return [self._literal(text(node))]
        children = self._children(node)
        if (inner := self._unwrapped(node, children)) is not None:
            return [*inner]
        if node.type == "pair" and self._grammar in _JAVASCRIPT and _QUOTED_NAME.fullmatch(text(children[0])):
            return [node.kind_id, text(children[0])[1:-1], *children[1:], None]
        return [node.kind_id, *self._hidden_text(node), *children, None]

    def _hidden_text(self, node: Node) -> list[str]:
        """A grammar may leave some of a node's text out of its children."""
        edges = [node.start_byte, *(edge for child in node.children for edge in child.byte_range), node.end_byte]
        gaps = (self._source[start:end].strip(b" \t\n;") for start, end in zip(edges[::2], edges[1::2], strict=True))
        return [repr(gap) for gap in gaps if gap and not (gap == b"\\" and self._grammar == "bash")]

    def _literal(self, literal: str) -> str:
        """The same text for either kind of quotes, where they mean the same."""
        if self._grammar in _JAVASCRIPT and literal[0] in "'\"":
            return '"' + re.sub(r"\\(['\"])|(\\.)", r"\1\2", literal[1:-1])
        if self._grammar in ("python", "ruby", "php") and re.fullmatch(r"(['\"])[^\\$#]*\1", literal):
            return '"' + literal[1:-1]
        return f"={literal}"

    def _unwrapped(self, node: Node, children: list[Node]) -> list[Node] | None:
        """What stands for a node that only groups its children or gives them a type."""
        if node.type == "parenthesized_expression" and self._grammar not in ("c", "cpp", "bash"):
            # `(a.f)()` calls a field in Rust, `(a?.b).c` ends an optional chain, and `("use strict")` is no directive.
            inner, is_continued = children[1], _CONTINUATION.match(self._source, node.end_byte)
            matters = is_continued and (inner.type == "field_expression" or "?." in text(inner))
            return None if matters or inner.type == "string" else children[1:-1]
        if node.type in GO_GROUPS and self._grammar == "go" and "iota" not in text(node):
            return [child for child in children if child.is_named]
        if self._grammar == "rust":
            return _without_braces(node, children)
        if self._grammar not in _JAVASCRIPT:
            return None
        if node.type == "formal_parameters":  # an arrow function may do without the parentheses
            return children[1:-1]
        if node.type in _CASTS and self._erases_types:
            return children[:1]
        is_plain = node.type in ("required_parameter", "optional_parameter", "class_heritage")
        return children if is_plain else None

    def _children(self, node: Node) -> list[Node]:
        children = [child for child in node.children if not self._is_idle(child, node)]
        if len(children) > 2 and children[-2].type == "," and children[-1].type in (")", "]", "}", ">"):
            is_only_comma = sum(child.type == "," for child in children) == 1
            if children[-3].type not in ",[" and not (is_only_comma and node.type in _LONE_COMMA_COUNTS):
                del children[-2]
        return children

    def _is_idle(self, node: Node, parent: Node) -> bool:
        kind = node.type
        if "comment" in kind:
            return not (self._comments_count or DIRECTIVE.search(text(node)))
        if kind == ";":
            return self._grammar in _OPTIONAL_SEMICOLONS and "for" not in parent.type.split("_")
        if kind == ",":
            return parent.type in ("match_arm", "where_clause", "export_clause")
        if kind == "empty_statement":
            return parent.type in ("program", "statement_block")
        if kind == "jsx_expression":
            return all(child.type == "comment" for child in node.named_children)
        if kind.endswith("attribute_item"):
            return is_lint_attribute(node)
        if self._grammar == "python" and kind == "expression_statement":
            return node.children[0].type == "string" and node.child_count == 1 and text(node)[0] in "'\""
        return self._erases_types and _is_a_type(node, parent)


def _without_braces(node: Node, children: list[Node]) -> list[Node] | None:
    """rustfmt puts braces around the one expression of a match arm or a closure, or takes them away."""
    if node.type == "expression_statement" and (len(children) == 1 or children[0].type in _JUMPS):
        return children[:1]
    is_single = node.type == "block" and len(children) == 3 and not text(children[1]).endswith(";")
    return children[1:2] if is_single and node.parent and node.parent.type in _BRACES_ARE_OPTIONAL else None


def _is_a_type(node: Node, parent: Node) -> bool:
    if node.type in _TYPE_KEYWORDS:
        if parent.type.endswith("_parameter"):
            return node.type == "?"  # a modifier makes a constructor's parameter a field
        return parent.type in ("public_field_definition", "method_definition", "variable_declarator")
    if node.type in ("import_statement", "export_statement", "export_specifier", "public_field_definition"):
        declaration = node.child_by_field_name("declaration")
        is_empty = re.fullmatch(r"export \{\s*\};?", text(node)) if node.type == "export_statement" else None
        return bool(is_empty) or _has_child(node, "type", "declare") or bool(declaration and declaration.type in _TYPES)
    return node.type in _TYPES


def _has_child(node: Node, *types: str) -> bool:
    return any(child.type in types for child in node.children)


def _compiled_imports(node: Node) -> list[Import]:
    """One for each name, with all that leads up to it. A package clause and a re-export have no name to fall unused."""
    lists = ("import_spec_list", "use_list")
    imports, stack = [], [("", node)]
    while stack:
        prefix, part = stack.pop()
        if group := next((inner for inner in walk(part) if inner.type in lists), None):
            prefix += (part.text or b"")[: group.start_byte - part.start_byte].decode(errors="replace")
            stack += [(prefix, item) for item in group.named_children if "comment" not in item.type]
        else:
            origin = " ".join(re.findall(r"\w+|[^\w\s;({]", prefix + text(part)))
            alias = re.match(r'import (\w+) "', origin)  # as Go writes it
            name = alias[1] if alias else re.findall(r"[\w*]+", origin)[-1]
            imports.append(Import("" if origin.startswith(("pub ", "package ")) else name, origin))
    return imports
