"""Python."""

from autocode.source.language import Language, Snippets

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
(lambda body: (_)) @function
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

_RAISE = "(raise_statement) @raise"

_TESTING = r"""
(assert_statement) @assertion
(call function: [(identifier) @_name (attribute attribute: (_) @_name)]
  (#match? @_name "(?i)assert|expect|should|raises|^(warns|fail)$")) @assertion
"""

_ROLES = """
(parameters [(identifier) @parameter (_ . (identifier) @parameter) (_ . (_ (identifier) @parameter))])
(lambda_parameters [(identifier) @parameter (_ . (identifier) @parameter)])
(class_definition (block [(function_definition (parameters . (identifier) @receiver))
  (decorated_definition (decorator) @_mark (function_definition (parameters . (identifier) @receiver)))])
  (#not-eq? @_mark "@staticmethod"))
(attribute object: (_) @object attribute: (_) @field) @member
(call function: (_) @callee arguments: (_) @arguments) @call
(subscript value: (_) @table subscript: (_) @key) @lookup
(comparison_operator . (_) @key ["in" "not in"] (_) @table) @lookup
(call function: (attribute object: (_) @table attribute: (_) @_method) arguments: (argument_list . (_) @key)
  (#eq? @_method "get")) @lookup
[(binary_operator) (boolean_operator) (comparison_operator) (augmented_assignment)] @binary

[(assignment left: (_) @target right: (_) @value) (augmented_assignment left: (_) @target right: (_) @value)
 (named_expression name: (_) @target value: (_) @value) (default_parameter name: (_) @target value: (_) @value)
 (typed_default_parameter name: (_) @target value: (_) @value)
 (aliased_import name: (_) @value alias: (_) @target)] @binding
[(for_statement left: (_) @target right: (_) @value) (for_in_clause left: (_) @target right: (_) @value)] @loop
[(augmented_assignment left: (_) @updated) (global_statement (_) @updated) (nonlocal_statement (_) @updated)
 (assignment left: [(attribute) (subscript)] @updated)]
(call function: (identifier) @_callee arguments: (argument_list . (_) @updated) (#eq? @_callee "next"))
(call function: (attribute object: (_) @updated attribute: (_) @_method)
  (#any-of? @_method "pop" "popleft" "append" "add" "rotate"))

[(if_statement condition: (_) @condition consequence: (_) @branch)
 (elif_clause condition: (_) @condition consequence: (_) @branch)
 (while_statement condition: (_) @condition body: (_) @branch)
 (conditional_expression . (_) @branch . (_) @condition) (else_clause body: (_) @branch) (if_clause (_) @condition)]
(match_statement subject: (_) @subject body: (block (case_clause (case_pattern) @pattern consequence: (_) @branch)))
[(return_statement (_) @result) (yield . "yield" . (_) @result) (lambda body: (_) @result)]
[(return_statement) (break_statement) (continue_statement)] @jump
[(expression_statement [(call) (await)]) (delete_statement)] @effect
(except_clause) @swallow
(with_item (call function: (_) @_callee) (#match? @_callee "suppress$")) @swallow

[(list) (tuple) (set) (dictionary) (expression_list)] @collection
[(pair key: (_) @key value: (_) @value) (keyword_argument name: (_) @key value: (_) @value)] @row
[(true) (false)] @boolean
(none) @null
[(parenthesized_expression) (case_pattern) (union_pattern)] @transparent
(type) @type
(module (function_definition name: (_) @_name) @private (#match? @_name "^_(?!_.*__$)"))
(class_definition !superclasses (block (function_definition name: (_) @_name) @private) (#match? @_name "^_.*[^_]$"))
"""

_SNIPPETS = Snippets(
    wrong="(globals().get('_autocode') or (lambda names: exec($quoted_helper, names) "
    "or globals().setdefault('_autocode', names['wrong']))({}))(($code))",
    helper="wrong.py",
    dropped="pass",
    crash="raise SystemError('autocode')\n$indent",
    negated="(not ($code))",
    never="(False and ($code))",
    skipped_name="skipped_$code",
)

PYTHON = Language("Python", "tree_sitter_python", _OUTLINE, _TESTING + _RAISE, _ROLES + _RAISE, _SNIPPETS)
