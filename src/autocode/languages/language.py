"""What a language has to say about itself."""

from dataclasses import dataclass
from functools import cached_property
from importlib import import_module

import tree_sitter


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
    """

    name: str
    package: str
    outline: str
    entry: str = "language"  # the package's function that gives the grammar
    space_in_titles: str = " "  # how the test runner shows a space in a test's title

    @cached_property
    def grammar(self) -> tree_sitter.Language:
        return tree_sitter.Language(getattr(import_module(self.package), self.entry)())

    @cached_property
    def outline_query(self) -> tree_sitter.Query:
        return tree_sitter.Query(self.grammar, self.outline)
