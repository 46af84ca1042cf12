"""JavaScript, and TypeScript, whose grammar extends it."""

from autocode.languages.language import Language

_LAMBDA = "[(arrow_function) (function_expression) (generator_function)]"
_REQUIRE = '(call_expression function: (identifier) @_callee (#eq? @_callee "require"))'
_REQUIRED = f"[{_REQUIRE} (member_expression object: {_REQUIRE})]"
_TEST = r"^([xf]?(it|test|specify)|t\\.test|Deno\\.test)(\\.(?!describe|step|extend|use)\\w+)*($|[(`])"
_SUITE = r"^(test\\.)?[xf]?(describe|suite|context)(\\.(only|skip|each|concurrent|serial|\\w+If))*($|[(`])"

_OUTLINE = f"""
(comment) @comment
[(string) (template_string) (string_fragment) (regex)] @string
(template_substitution) @interpolation
(number) @number

(import_statement) @import
(export_statement source: (_)) @import
(lexical_declaration (variable_declarator value: {_REQUIRED})) @import
(variable_declaration (variable_declarator value: {_REQUIRED})) @import
(expression_statement {_REQUIRE}) @import

{_LAMBDA} @function
[(function_declaration name: (_) @name) (generator_function_declaration name: (_) @name)
 (method_definition name: (_) @name)] @function
(variable_declarator name: (identifier) @name value: {_LAMBDA} @function) @wrapper
(pair key: (property_identifier) @name value: {_LAMBDA} @function) @wrapper
(assignment_expression
  left: [(identifier) @name (member_expression property: (_) @name)] right: {_LAMBDA} @function) @wrapper
[(expression_statement) (await_expression) (export_statement) (lexical_declaration)] @wrapper

(class_declaration name: (_) @defined)
(program (_ (variable_declarator name: (identifier) @defined)))
(export_statement (_ (variable_declarator name: (identifier) @defined)))
(export_specifier alias: (_) @defined)
(assignment_expression left: (member_expression property: (_) @defined))
(assignment_expression
  left: (_) @_target right: (object [(shorthand_property_identifier) @defined (pair key: (_) @defined)])
  (#eq? @_target "module.exports"))
(export_statement value: (object [(shorthand_property_identifier) @defined (pair key: (_) @defined)]))

(call_expression function: (_) @_callee arguments: (arguments . (_) @name . (_))
  (#match? @_callee "{_TEST}")) @test
(call_expression function: (_) @_callee arguments: (arguments . (_) @name . (_))
  (#match? @_callee "{_SUITE}")) @group

(program (_) @statement)
(statement_block (_) @statement)
(switch_case body: (_) @statement)
(switch_default body: (_) @statement)
(if_statement consequence: (_) @statement)
(else_clause (_) @statement)
(arrow_function body: (_) @statement)
[(statement_block) (class_declaration) (empty_statement) (try_statement) (hash_bang_line)] @inert
(export_statement [(function_declaration) (class_declaration) (export_clause) (identifier) {_LAMBDA}]) @inert
(export_statement (_ (variable_declarator value: {_LAMBDA}))) @inert
(_ (variable_declarator value: {_LAMBDA})) @inert
(expression_statement [(string) (assignment_expression right: {_LAMBDA})]) @inert
(expression_statement (assignment_expression left: (_) @_target) (#eq? @_target "module.exports")) @inert
"""

_FIELDS = f"""
(field_definition property: (_) @defined)
(field_definition property: (_) @name value: {_LAMBDA} @function) @wrapper
"""

_TYPE = """[(interface_declaration name: (_) @defined) (type_alias_declaration name: (_) @defined)
 (enum_declaration name: (_) @defined) (abstract_class_declaration name: (_) @defined)
 (function_signature name: (_) @defined) (ambient_declaration)]"""

_TYPES = f"""
{_TYPE} @inert
(export_statement {_TYPE}) @inert
[(public_field_definition name: (_) @defined) (property_signature name: (_) @defined)
 (method_signature name: (_) @defined) (abstract_method_signature name: (_) @defined)
 (enum_body name: (_) @defined) (enum_assignment name: (_) @defined)]
(public_field_definition name: (_) @name value: {_LAMBDA} @function) @wrapper
(class_body (decorator) @attribute)
"""

JAVASCRIPT = Language("JavaScript", "tree_sitter_javascript", _OUTLINE + _FIELDS)
TYPESCRIPT = Language("TypeScript", "tree_sitter_typescript", _OUTLINE + _TYPES, entry="language_typescript")
TSX = Language("TypeScript", "tree_sitter_typescript", _OUTLINE + _TYPES, entry="language_tsx")
