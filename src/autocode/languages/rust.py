"""Rust. The arguments of a macro are tokens only, with no expressions among them."""

from autocode.languages.language import Language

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

RUST = Language("Rust", "tree_sitter_rust", _OUTLINE)
