"""Python."""

from autocode.languages.language import Language

_OUTLINE = """
(comment) @comment
(expression_statement . [(string) (concatenated_string)] .) @comment @docstring
[(string) (string_content)] @string
(interpolation) @interpolation
[(integer) (float)] @number
(block) @indented

[(import_statement) (import_from_statement) (future_import_statement)] @import
(class_definition name: (_) @name @defined) @group
(function_definition name: (_) @name) @function
(decorated_definition) @wrapper
(module (expression_statement (assignment left: [(identifier) @defined (pattern_list (identifier) @defined)])))
(class_definition (block (expression_statement (assignment left: (identifier) @defined))))
(assignment left: (attribute attribute: (_) @defined))
(type_alias_statement . (type (identifier) @defined))

(module
  [(function_definition name: (_) @name) @test (decorated_definition (function_definition name: (_) @name) @test)]
  (#match? @name "^test"))
(class_definition
  (block
    [(function_definition name: (_) @name) @test (decorated_definition (function_definition name: (_) @name) @test)])
  (#match? @name "^test"))

(module (_) @statement)
(block (_) @statement)
(elif_clause) @statement
[(class_definition) (decorated_definition) (pass_statement) (global_statement) (nonlocal_statement)
 (type_alias_statement) (case_clause) (try_statement) (line_continuation)] @inert
(expression_statement [(ellipsis) (assignment !right)]) @inert
"""

PYTHON = Language("Python", "tree_sitter_python", _OUTLINE)
