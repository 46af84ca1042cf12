"""What a language has to say about itself."""

from dataclasses import dataclass
from functools import cached_property
from importlib import import_module

import tree_sitter


@dataclass(frozen=True)
class Snippets:
    """Code that the adversarial trials write into a copy of a file.

    `$code` stands for the code that was there. `$helper` is the text of the helper, `$inline_helper` is that text on
    one line, and `$quoted_helper` is that text as a string.
    """

    wrong: str  # an expression with another value of the same type
    dropped: str  # a statement that does not run
    crash: str  # a statement that raises an error, to stand before one with this `$indent`
    helper: str  # the file's name in wrong/
    helper_needs: tuple[str, bytes, bytes] | None = None  # a manifest, a version that is too old, and its replacement
    negated: str = "!($code)"
    never: str = "false && ($code)"
    header: str = ""  # follows the file's `header` node when `wrong` is used
    footer: str = ""  # ends the file when `wrong` is used
    skipped_test: str = "$code"
    skipped_name: str = "$code"  # for a runner that finds its tests by name


@dataclass(frozen=True)
class Language:
    """A grammar, and queries whose captures give its nodes the roles that all languages share.

    The captures of `outline`:

    - `comment`, `string`, `number`: one token each, unless an `interpolation` lies directly inside.
    - `docstring`: a comment that belongs to the item around it.
    - `indented`: a block that only its indentation marks.
    - `import`: a whole import statement. `defined`: a name that the file defines.
    - `function`, `test` and `group` (a class, module or suite around tests), each with its `name`.
    - `attribute`: belongs to the item after it. A `marked_test` is a test when a `test_mark` is among those.
    - `wrapper`: belongs to the function or test inside it.
    - `statement`: executable, unless it is also a comment, an import, a function or `inert`.
    - `ambient`: describes code that is elsewhere, so nothing in it runs.

    The captures of `testing`, which describe test code:

    - An `assertion` is a statement or a call that checks something and fails the test if it does not hold. That
      includes a call of a helper whose name says so. `operands` are the arguments of a library's own assertion.
    - A `raise` gives an error on purpose. A `tautology` compares something with itself.
    - A `builtin` is a name of the language or of its usual test libraries, which cannot lead to the product.
    - A `definition` gives a value to the names in its `target`. `test_library` is an import of the test library.

    The captures of `roles`, which only the search for gaming and adversarial mode need:

    - `parameter` and `receiver` (`self`) hold names. A `member` has an `object` and a `field`.
    - A `call` has a `callee` and `arguments`. A `lookup` has a `table` and a `key`. `binary` has three children.
    - A `binding` gives its `target` a `value`, and a `loop` does so for each item. `updated` is a changed variable.
    - A `branch` is taken on a `condition`, or when a `pattern` matches its `subject`.
    - A `result` is a value that a function hands back. A `jump` returns or breaks, and a `raise` gives an error.
      In a `fallible` function the last result is an error. A `swallow` catches or discards one.
      An `effect` is a statement that gives no value, such as a call.
    - A `collection` holds items, or `row`s that each have a `key` and a `value`. `boolean` and `null` are constants.
    - `transparent` only groups what it holds, as parentheses do. A `type` is an annotation.
    - A `valueless` expression cannot be made wrong, and a `constructor` only through its `parts`.
    - A `private` function cannot be called from outside its project. `test_only` is an attribute that keeps its item
      out of the product, and `test_build` is any mention of whether tests are being built.
    """

    name: str
    package: str
    outline: str
    testing: str
    roles: str
    snippets: Snippets
    entry: str = "language"  # the package's function that gives the grammar
    space_in_titles: str = " "  # how the test runner shows a space in a test's title
    rows_are_tests: bool = False  # a subtest is written as a test of its own, inside its parent

    @cached_property
    def grammar(self) -> tree_sitter.Language:
        return tree_sitter.Language(getattr(import_module(self.package), self.entry)())

    @cached_property
    def outline_query(self) -> tree_sitter.Query:
        return tree_sitter.Query(self.grammar, self.outline)

    @cached_property
    def testing_query(self) -> tree_sitter.Query:
        return tree_sitter.Query(self.grammar, self.testing)

    @cached_property
    def roles_query(self) -> tree_sitter.Query:
        return tree_sitter.Query(self.grammar, self.roles)
