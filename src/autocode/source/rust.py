"""Rust. The arguments of a macro are tokens only, with no expressions among them."""

from autocode.source.language import Language, Snippets

_OUTLINE = r"""
[(line_comment) (block_comment)] @comment
[(string_literal) (raw_string_literal) (char_literal)] @string
[(integer_literal) (float_literal)] @number

[(use_declaration) (extern_crate_declaration)] @import
(function_item name: (_) @name) @function @marked_test
(closure_expression) @function
(mod_item name: (_) @name @defined) @group
[(struct_item name: (_) @defined) (enum_item name: (_) @defined) (union_item name: (_) @defined)
 (trait_item name: (_) @defined) (type_item name: (_) @defined) (const_item name: (_) @defined)
 (static_item name: (_) @defined) (macro_definition name: (_) @defined) (enum_variant name: (_) @defined)
 (field_declaration name: (_) @defined) (function_signature_item name: (_) @defined)] @inert

(attribute_item) @attribute
(attribute_item (attribute . (_) @_path) (#match? @_path "(^|::|_)(rs)?test(_case)?$")) @test_mark

(block (_) @statement)
(match_arm value: (_) @statement)
(closure_expression body: (_) @statement)
(else_clause (if_expression) @statement)
[(block) (impl_item) (mod_item) (empty_statement) (label)] @inert
"""

_RAISE = """
(call_expression function: (identifier) @_callee (#eq? @_callee "Err")) @raise
(macro_invocation macro: (_) @_macro (#match? @_macro "(panic|bail|unreachable|todo|unimplemented)$")) @raise
"""

_TESTING = r"""
(macro_invocation macro: (_) @_macro (#match? @_macro "assert")) @assertion
(call_expression
  function: [(identifier) @_name (field_expression field: (_) @_name) (scoped_identifier name: (_) @_name)]
  (#match? @_name "assert|expect")) @assertion
(attribute_item (attribute . (_) @_path) (#eq? @_path "should_panic")) @assertion
(macro_invocation macro: (_) @_macro (token_tree) @tautology
  (#match? @_macro "assert") (#match? @tautology "^\\(\\s*([\\w.]+)\\s*(,|==)\\s*\\1\\s*\\)$"))
[(function_item name: (_) @target) (const_item name: (_) @target) (let_declaration pattern: (_) @target)
 (assignment_expression left: (_) @target)] @definition
([(identifier) (field_identifier)] @builtin
  (#any-of? @builtin "assert" "assert_eq" "assert_ne" "expect" "Ok" "ok" "contains" "println" "eprintln"))
"""

_ROLES = r"""
(parameter pattern: (_) @parameter)
(closure_parameters (_) @parameter)
(self) @receiver
[(field_expression value: (_) @object field: (_) @field) (scoped_identifier path: (_) @object name: (_) @field)] @member
[(call_expression function: (_) @callee arguments: (_) @arguments)
 (macro_invocation macro: (_) @callee (token_tree) @arguments)] @call
(index_expression . (_) @table . (_) @key) @lookup
(call_expression function: (field_expression value: (_) @table field: (_) @_method) arguments: (arguments . (_) @key)
  (#any-of? @_method "get" "contains" "contains_key" "find" "any" "position")) @lookup
[(binary_expression) (compound_assignment_expr)] @binary

[(let_declaration pattern: (_) @target value: (_) @value) (const_item name: (_) @target value: (_) @value)
 (static_item name: (_) @target value: (_) @value) (assignment_expression left: (_) @target right: (_) @value)
 (compound_assignment_expr left: (_) @target right: (_) @value)] @binding
[(for_expression pattern: (_) @target value: (_) @value) (let_condition pattern: (_) @target value: (_) @value)] @loop
[(assignment_expression left: (_) @updated) (compound_assignment_expr left: (_) @updated)]
(call_expression function: (field_expression value: (_) @updated field: (_) @_method)
  (#any-of? @_method "fetch_add" "fetch_sub" "with" "set" "replace" "lock" "next" "pop" "push"))

[(if_expression condition: (_) @condition consequence: (_) @branch) (else_clause (block) @branch)
 (while_expression condition: (_) @condition body: (_) @branch)
 (match_arm pattern: (_ condition: (_) @condition) value: (_) @branch)]
(match_expression value: (_) @subject body: (_ (match_arm pattern: (_ . (_) @pattern) value: (_) @branch)))
(macro_invocation macro: (_) @_macro
  (token_tree . (_) @subject [(integer_literal) (string_literal) (token_tree)] @pattern) @_tokens
  (#eq? @_macro "matches") (#not-match? @_tokens "\\.\\."))
[(return_expression (_) @result) (block (_expression) @result) (match_arm value: (_) @result)
 (closure_expression body: (_) @result)]
[(return_expression) (break_expression) (continue_expression)] @jump
(expression_statement [(call_expression) (macro_invocation) (try_expression) (await_expression)]) @effect
(call_expression function: (field_expression field: (_) @_method) (#match? @_method "^(ok|unwrap_or.*)$")) @swallow
(let_declaration pattern: "_") @swallow

[(array_expression) (tuple_expression) (field_initializer_list)] @collection
(macro_invocation macro: (_) @_macro (token_tree) @collection (#eq? @_macro "vec"))
(field_initializer field: (_) @key value: (_) @value) @row
(boolean_literal) @boolean
((identifier) @null @valueless (#eq? @null "None"))
[(block) (unsafe_block) (if_expression) (match_expression) (for_expression) (while_expression) (loop_expression)
 (return_expression) (break_expression) (continue_expression) (unit_expression) (let_condition)
 (assignment_expression) (compound_assignment_expr) (shorthand_field_initializer) (base_field_initializer)] @valueless
(call_expression function: (_) @_callee arguments: (_) @parts (#match? @_callee "(^|::)[A-Z]\\w*$")) @constructor
(struct_expression body: (_) @parts) @constructor
[(parenthesized_expression) (or_pattern)] @transparent
[(_ type: (_) @type) (type_arguments) @type]
([(source_file (function_item) @private) (mod_item (_ (function_item) @private))
  (impl_item !trait (_ (function_item) @private))] (#not-match? @private "^(pub |fn main\\b|extern )"))
((attribute_item) @test_only (#match? @test_only "^#\\[cfg\\((all\\((.*, *)?)?test\\b"))
([(attribute_item) (macro_invocation)] @test_build (#match? @test_build "^(#\\[cfg|cfg!)\\(.*\\btest\\b(?![-\"])"))
"""

_SNIPPETS = Snippets(
    wrong="{ $inline_helper AutocodeWrong::wrong($code) }",
    helper="wrong.rs",
    dropped="if false { $code; }",
    crash='if true { panic!("autocode"); } ',
    skipped_test="#[ignore] $code",
)

RUST = Language("Rust", "tree_sitter_rust", _OUTLINE, _TESTING + _RAISE, _ROLES + _RAISE, _SNIPPETS)
