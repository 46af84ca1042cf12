"""JavaScript, and TypeScript, whose grammar extends it."""

from dataclasses import replace

from autocode.source.language import Language, Snippets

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
(ambient_declaration) @ambient
[(expression_statement (internal_module)) (export_statement (internal_module))] @inert
"""

_LIBRARY_ASSERTION = r"^((t\\.)?assert(\\.\\w+)*|require\\([^()]*(assert|chai)[^()]*\\)(\\.\\w+)+|expect)$"
_CHECK = "ok|fail|(not)?(deep)?(strict)?equal"
_MATCHER_WORD = "to([A-Z].*)?|be|not|doesNotMatch|(?i:true|false|(not)?(include|contain)s?)"

_RAISE = "(throw_statement) @raise"

_TESTING = rf"""
(call_expression function: (_) @_callee arguments: (_) @operands (#match? @_callee "{_LIBRARY_ASSERTION}")) @assertion
(call_expression function: (_) @_callee
  (#match? @_callee "(?i)^([\\w$]+\\.)?(assert[\\w.]*|expect\\w*($|\\(.*)|{_CHECK}|throws|rejects)$")) @assertion
(member_expression property: (_) @_name (#eq? @_name "should")) @assertion
(call_expression function: (_) @_callee arguments: (_) @tautology
  (#match? @_callee "(assert\\w*|expect)(\\.\\w+)?$")
  (#match? @tautology "^\\(\\s*([\\w$.]+)\\s*(,|===?)\\s*\\1\\s*\\)$"))
((call_expression function: (member_expression)) @tautology
  (#match? @tautology "^expect\\(\\s*([\\w$.]+)\\s*\\)\\s*\\.to\\w+\\(\\s*\\1\\s*\\)$"))
[(variable_declarator name: (_) @target) (function_declaration name: (_) @target)
 (assignment_expression left: (_) @target)] @definition
([(identifier) (property_identifier)] @builtin
  (#match? @builtin "^((?i:assert|expect|{_CHECK})|{_MATCHER_WORD}|Error|done|_|t|console|log|NaN|Infinity)$"))
"""

_ROLES = """
(formal_parameters (_) @parameter)
(arrow_function parameter: (_) @parameter)
(this) @receiver
(member_expression object: (_) @object property: (_) @field) @member
[(call_expression function: (_) @callee arguments: (_) @arguments)
 (new_expression constructor: (_) @callee arguments: (_) @arguments)] @call
(subscript_expression object: (_) @table index: (_) @key) @lookup
(binary_expression left: (_) @key operator: "in" right: (_) @table) @lookup
(call_expression function: (member_expression object: (_) @table property: (_) @_method)
  arguments: (arguments . (_) @key) (#any-of? @_method "get" "has" "includes" "indexOf" "find" "some" "at")) @lookup
[(binary_expression) (augmented_assignment_expression)] @binary

[(variable_declarator name: (_) @target value: (_) @value) (assignment_expression left: (_) @target right: (_) @value)
 (augmented_assignment_expression left: (_) @target right: (_) @value)
 (assignment_pattern left: (_) @target right: (_) @value)] @binding
(for_in_statement left: (_) @target right: (_) @value) @loop
[(assignment_expression left: (_) @updated) (augmented_assignment_expression left: (_) @updated)
 (update_expression argument: (_) @updated)]
(call_expression function: (member_expression object: (_) @updated property: (_) @_method)
  (#any-of? @_method "next" "shift" "pop" "push" "add"))

[(if_statement condition: (_ (_) @condition) consequence: (_) @branch)
 (while_statement condition: (_ (_) @condition) body: (_) @branch)
 (ternary_expression condition: (_) @condition consequence: (_) @branch) (else_clause (statement_block) @branch)]
(switch_statement value: (_) @subject body: (_ (switch_case value: (_) @pattern) @branch))
[(return_statement (_) @result) (yield_expression (_) @result) (arrow_function body: (expression) @result)]
[(return_statement) (break_statement) (continue_statement)] @jump
(expression_statement [(call_expression) (await_expression) (update_expression) (unary_expression)]) @effect
(catch_clause) @swallow
(call_expression function: (member_expression property: (_) @_method) (#eq? @_method "catch")) @swallow

[(array) (object)] @collection
(pair key: (_) @key value: (_) @value) @row
[(true) (false)] @boolean
[(null) (undefined)] @null
(parenthesized_expression) @transparent
(program [(function_declaration) @private (_ (variable_declarator value: (_) @private))])
(export_statement [(function_declaration name: (_) @_name) @private
  (_ (variable_declarator name: (_) @_name value: (_) @private))] (#match? @_name "^_"))
(assignment_expression left: (member_expression property: (_) @_name) right: (_) @private (#match? @_name "^_"))
(class_declaration name: (_) . (class_body (method_definition name: (_) @_name) @private) (#match? @_name "^[_#]"))
"""

_FIELD_ROLES = "(field_definition property: (_) @target value: (_) @value) @binding"

_TYPE_ROLES = """
[(public_field_definition name: (_) @target value: (_) @value)
 (required_parameter pattern: (_) @target value: (_) @value)] @binding
[(type_annotation) (type_arguments) (type_alias_declaration) (interface_declaration)] @type
[(as_expression (_) (_) @type .) (satisfies_expression (_) (_) @type .)]
(method_definition (accessibility_modifier "private")) @private
"""

_SNIPPETS = Snippets(
    wrong="(0, eval)($quoted_helper)(($code))",  # `eval` has no type, so TypeScript accepts it
    helper="wrong.js",
    dropped="if (Date.now() < 0) { $code }",
    crash="if (Date.now() > 0) throw new Error('autocode');",
    never="Date.now() < 0 && ($code)",
    skipped_test="0 && $code",
)

JAVASCRIPT = Language(
    "JavaScript",
    "tree_sitter_javascript",
    _OUTLINE + _FIELDS,
    _TESTING + _RAISE,
    _ROLES + _RAISE + _FIELD_ROLES,
    _SNIPPETS,
)
TYPESCRIPT = Language(
    "TypeScript",
    "tree_sitter_typescript",
    _OUTLINE + _TYPES,
    _TESTING + _RAISE,
    _ROLES + _RAISE + _TYPE_ROLES,
    _SNIPPETS,
    "language_typescript",
)
TSX = replace(TYPESCRIPT, entry="language_tsx")
