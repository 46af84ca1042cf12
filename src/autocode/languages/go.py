"""Go."""

from autocode.languages.language import Language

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

GO = Language("Go", "tree_sitter_go", _OUTLINE, space_in_titles="_")
