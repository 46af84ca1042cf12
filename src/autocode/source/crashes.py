"""For each grammar: which nodes hold statements, and a statement that crashes."""

from dataclasses import dataclass, replace

BROKEN_MARK = "autocode-broken-on-purpose"
# The mark is joined as the crash runs, so a compiler or linter that quotes the line does not print it.
_HEAD, _TAIL = BROKEN_MARK[:8], BROKEN_MARK[8:]
_MARK = f'"{_HEAD}" + "{_TAIL}"'


@dataclass(frozen=True)
class Rules:
    """The first fields list node types, with spaces between them."""

    blocks: str  # their children are statements
    functions: str
    types: str = ""  # classes and the like, which are defined and not run
    members: str = ""  # their children are declarations, before which no statement may stand
    clauses: str = ""  # branches that come and go without changing the statement around them
    expressions: str = ""  # as `parent.field`: expressions that run apart from the statement around them
    first: str = ""  # they must stay ahead of every statement
    erased: str = ""  # they are gone when the program runs
    crash: str = ""  # conditional where the compiler looks for unreachable code
    wrapped: str = ""  # an expression `$code` that crashes, with `$crash` for the statement
    header: str = ""  # what the crash needs at the top of the file
    on_load: str = ""  # a declaration that crashes when the file is loaded
    is_script: bool = False  # statements may stand outside functions
    has_braces: bool = True  # a branch of `if` may be put in braces


_PYTHON = Rules(
    blocks="module block",
    functions="function_definition lambda",
    types="class_definition",
    clauses="elif_clause else_clause except_clause finally_clause case_clause",
    expressions="lambda.body elif_clause.condition",
    first="future_import_statement",
    erased="line_continuation",
    crash=f"raise BaseException({_MARK});",  # `except Exception` lets it through
    wrapped=f"(exec('raise BaseException({_MARK})') or ($code))",
    is_script=True,
)
# Any `catch` takes the first throw, and none can take the second. Type checkers do not look inside the string.
# A test script often lints first, and must get as far as its tests.
_THROW = f"/* eslint-disable */ Function('var e = new Error({_MARK}); queueMicrotask(() => {{ throw e }});"
_THROW += " throw e')()"
_JAVASCRIPT = Rules(
    blocks="program statement_block switch_case switch_default",
    functions="function_declaration generator_function_declaration function_expression generator_function "
    "arrow_function method_definition",
    types="class_declaration abstract_class_declaration class internal_module",
    members="class_body",
    clauses="else_clause catch_clause finally_clause method_definition",
    expressions="arrow_function.body",
    erased="hash_bang_line empty_statement type_annotation type_parameters type_arguments interface_declaration "
    "type_alias_declaration ambient_declaration function_signature method_signature abstract_method_signature",
    crash=f"{_THROW};",
    wrapped=f"({_THROW}, $code)",
    is_script=True,
)
_PANIC = f"if true {{ go panic({_MARK}); select {{}} }};"  # no `recover` reaches another goroutine
_GO = Rules(
    blocks="block statement_list",
    functions="function_declaration method_declaration func_literal",
    members="source_file field_declaration_list const_declaration var_spec_list",
    clauses="expression_case type_case default_case communication_case",
    crash=_PANIC,
    on_load=f"\nfunc init() {{ {_PANIC} }}\n",
)
_RUST = Rules(
    blocks="block",
    functions="function_item closure_expression",
    types="impl_item trait_item",
    members="source_file declaration_list field_declaration_list enum_variant_list",
    clauses="else_clause match_arm",
    expressions="closure_expression.body match_arm.value else_clause.",
    first="inner_attribute_item",
    erased="empty_statement",
    crash=f'if true {{ panic!(concat!("{_HEAD}", "{_TAIL}")); }}',  # it also compiles in `const fn` and without `std`
    wrapped="{ $crash $code }",
)
_JAVA = Rules(
    blocks="block constructor_body switch_block_statement_group",
    functions="method_declaration constructor_declaration compact_constructor_declaration",
    types="class_declaration",
    members="program class_body interface_body enum_body enum_body_declarations",
    clauses="catch_clause finally_clause switch_rule",
    first="explicit_constructor_invocation",
    crash=f"if (true) {{ throw new java.lang.Error({_MARK}); }}",
)
_KOTLIN = Rules(
    blocks="block lambda_literal",
    functions="function_declaration secondary_constructor",
    types="class_declaration object_declaration companion_object",
    members="source_file class_body enum_class_body",
    clauses="catch_block finally_block when_entry",
    expressions="function_body.",
    erased="shebang",
    crash=f'if ("a".isNotEmpty()) {{ throw kotlin.Error({_MARK}) }};',
    wrapped="kotlin.run { $crash $code }",
)
_C_SHARP = Rules(
    blocks="block switch_section global_statement",
    functions="method_declaration constructor_declaration operator_declaration local_function_statement",
    types="class_declaration namespace_declaration",
    members="compilation_unit declaration_list enum_member_declaration_list",
    clauses="catch_clause finally_clause accessor_declaration",
    expressions="arrow_expression_clause.",
    erased="preproc_region preproc_endregion",
    crash=f"System.Environment.FailFast({_MARK});",
    wrapped=f"throw new System.Exception({_MARK})",  # nothing that keeps the code suits both `void` and a value
)
_C = Rules(
    blocks="compound_statement case_statement preproc_if preproc_ifdef preproc_elif preproc_else",
    functions="function_definition",
    members="translation_unit declaration_list field_declaration_list enumerator_list",
    clauses="else_clause catch_clause",
    crash=f'if (1) {{ perror("{_HEAD}" "{_TAIL}"); __builtin_abort(); }}',
    # An `#include` would come before the file's own feature macros, and bring names that may clash with its own.
    header='#ifdef __cplusplus\nextern "C"\n#endif\nvoid perror(const char *);\n',
)
_RUBY = Rules(
    blocks="program body_statement block_body then else ensure begin do block do_block method singleton_method",
    functions="method singleton_method lambda",
    types="class module singleton_class",
    clauses="elsif when in_clause rescue",
    expressions="method.body singleton_method.body elsif.condition",
    first="heredoc_body uninterpreted",
    erased="empty_statement",
    crash=f"::Kernel.raise(::Exception, {_MARK});",  # a bare `rescue` lets it through
    wrapped="($crash $code)",
    is_script=True,
)
_PHP_THROW = f"throw new \\Error('{_HEAD}' . '{_TAIL}')"  # `catch (Exception $e)` lets it through
_PHP = Rules(
    blocks="program compound_statement colon_block case_statement default_statement",
    functions="function_definition method_declaration anonymous_function arrow_function",
    types="class_declaration interface_declaration trait_declaration enum_declaration namespace_definition",
    members="declaration_list enum_declaration_list",
    clauses="else_clause else_if_clause catch_clause finally_clause",
    expressions="arrow_function.body",
    first="php_tag text text_interpolation declare_statement namespace_definition",
    crash=f"{_PHP_THROW};",
    wrapped=f"(({_PHP_THROW}) ?? ($code))",
    is_script=True,
)
_SHELL = Rules(
    blocks="program compound_statement subshell do_group if_statement elif_clause else_clause case_item",
    functions="function_definition",
    crash=f'echo {_HEAD}""{_TAIL} >&2; kill $$; exit 70;',  # `exit` alone would end only a subshell
    is_script=True,
    has_braces=False,
)

RULES = {
    "python": _PYTHON,
    "javascript": _JAVASCRIPT,
    "typescript": _JAVASCRIPT,
    "go": _GO,
    "rust": _RUST,
    "java": _JAVA,
    "kotlin": _KOTLIN,
    "c_sharp": _C_SHARP,
    "c": _C,
    "cpp": replace(_C, types="class_specifier namespace_definition"),
    "ruby": _RUBY,
    "php": _PHP,
    "bash": _SHELL,
}
