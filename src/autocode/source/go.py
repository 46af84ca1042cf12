"""Go."""

from autocode.source.language import Language, Snippets

_OUTLINE = r"""
((comment) @comment (#not-match? @comment "^//go:")) ; a directive changes the build
[(interpreted_string_literal) (raw_string_literal) (rune_literal)] @string
[(int_literal) (float_literal) (imaginary_literal)] @number

(import_declaration) @import
[(function_declaration name: (_) @name) (method_declaration name: (_) @name) (func_literal)] @function
[(type_spec name: (_) @defined) (type_alias name: (_) @defined) (field_declaration name: (_) @defined)
 (method_elem name: (_) @defined)]
(source_file (_ [(const_spec (identifier) @defined) (var_spec name: (_) @defined)
                 (var_spec_list (var_spec name: (_) @defined))]))

(function_declaration name: (_) @name (#match? @name "^(Test(?!Main$)|Example|Fuzz)($|[^a-z])")) @test
(call_expression
  function: (selector_expression field: (_) @_method)
  arguments: (argument_list . (_) @name . (func_literal) .)
  (#eq? @_method "Run")) @test

(statement_list (_) @statement)
(if_statement alternative: (if_statement) @statement)
[(comment) (block) (const_declaration) (type_declaration) (empty_statement)] @inert
"""

_TESTING = r"""
((call_expression function: (_) @_callee) @assertion
  (#match? @_callee "^(?!fmt\\.|errors\\.|log\\.).+\\.((Error|Fatal)f?|Fail(Now)?)$")
  (#not-match? @assertion "\\.Error\\(\\)$"))
(call_expression function: (_) @_callee
  (#match? @_callee "^(\\w+\\.)?(?i:assert|expect)|^(\\w+\\.)?[rR]equire(\\(\\))?\\.")) @assertion
(call_expression function: (identifier) @_callee (#eq? @_callee "panic")) @raise
(import_spec path: (_) @test_library (#eq? @test_library "\"testing\""))
[(function_declaration name: (_) @target) (short_var_declaration left: (_) @target)] @definition
([(identifier) (field_identifier)] @builtin (#any-of? @builtin "_" "t" "Log" "Logf" "log" "println" "Parallel" "Helper"
  "Error" "Errorf" "Fatal" "Fatalf" "Fail" "FailNow" "assert" "require" "Assert" "Expect" "ok" "done" "True" "False"
  "NoError" "Equal" "NotEqual" "DeepEqual" "Contains" "NotContains"))
"""

_ROLES = """
(package_clause) @header
(_ parameters: (parameter_list (_ name: (_) @parameter)))
(method_declaration receiver: (parameter_list (_ name: (_) @receiver)))
(selector_expression operand: (_) @object field: (_) @field) @member
(call_expression function: (_) @callee arguments: (_) @arguments) @call
(index_expression operand: (_) @table index: (_) @key) @lookup
(call_expression function: (_) @_callee arguments: (argument_list . (_) @table . (_) @key)
  (#eq? @_callee "slices.Contains")) @lookup
[(binary_expression) (assignment_statement)] @binary

[(short_var_declaration left: (_) @target right: (_) @value) (assignment_statement left: (_) @target right: (_) @value)
 (var_spec name: (_) @target value: (_) @value) (const_spec name: (_) @target value: (_) @value)] @binding
(range_clause left: (_) @target right: (_) @value) @loop
[(assignment_statement left: (_ (_) @updated)) (inc_statement (_) @updated) (dec_statement (_) @updated)
 (unary_expression operator: "&" operand: (identifier) @updated)]
(call_expression function: (selector_expression operand: (_) @updated field: (_) @_method) (#eq? @_method "Add"))

[(if_statement condition: (_) @condition consequence: (_) @branch) (if_statement alternative: (block) @branch)]
(expression_switch_statement !value (expression_case value: (_ (_) @condition)) @branch)
(expression_switch_statement value: (_) @subject (expression_case value: (_) @pattern) @branch)
(type_case) @branch
(return_statement (expression_list (_) @result))
[(return_statement) (break_statement) (continue_statement)] @jump
[(expression_statement) (inc_statement) (dec_statement) (defer_statement) (send_statement)] @effect
(expression_statement (call_expression function: (identifier) @_callee) (#eq? @_callee "panic")) @raise
(_ result: [(type_identifier) @_type (parameter_list (parameter_declaration type: (_) @_type) .)]
  (#eq? @_type "error")) @fallible
(_ left: (expression_list (identifier) @_last .) right: (expression_list . (call_expression) .)
  (#eq? @_last "_")) @swallow
(call_expression function: (identifier) @_callee (#eq? @_callee "recover")) @swallow

(literal_value) @collection
(keyed_element key: (_) @key value: (_) @value) @row
[(true) (false)] @boolean
(nil) @null @valueless
[(parenthesized_expression) (expression_list) (literal_element)] @transparent
(composite_literal type: (_) @type)
([(function_declaration name: (_) @_name) (method_declaration name: (_) @_name)] @private
  (#match? @_name "^(?!main$|init$)[a-z_]"))
"""

_SNIPPETS = Snippets(
    wrong="autocodeWrong($code)",
    header='; import autocodeReflect "reflect"',
    footer="\n$helper",
    helper="wrong.go.txt",
    helper_needs=("go.mod", rb"(?m)^go 1\.(\d|1[0-7])\b.*", b"go 1.18"),  # generics
    dropped="if false { $code }",
    crash='if true { panic("autocode") }; ',
    skipped_name="skipped$code",
)

GO = Language("Go", "tree_sitter_go", _OUTLINE, _TESTING, _ROLES, _SNIPPETS, space_in_titles="_", rows_are_tests=True)
