"""Patches copies of the candidate, and repeats a run on them. Patches are made on bytes, so any encoding survives."""

import json
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib import resources
from pathlib import PurePosixPath
from string import Template
from typing import Literal, NamedTuple

from tree_sitter import Node

from autocode.git.store import FILE, Store, Tree
from autocode.model.runs import NotStarted, Run, RunSpec
from autocode.process.concurrency import offload
from autocode.proof.runs import Untrusted, limit_from
from autocode.source import Syntax, parse
from autocode.source.language import Snippets

# Gives a validated run, from the condition whose time it takes, its spec and its limit. Raises `Untrusted`.
RequireRun = Callable[[str, RunSpec, float], Awaitable[Run]]
SnippetName = Literal["wrong", "dropped", "negated", "never", "skipped_test", "skipped_name"]


class Patch(NamedTuple):
    start: int
    end: int
    text: str  # bytes that are not UTF-8 are escaped as surrogates
    needs_helper: bool = False  # it calls the helper that makes a value wrong


Patches = Mapping[str, Iterable[Patch]]  # by path


@dataclass(frozen=True)
class PatchedRuns:
    """Repeats a run that passed, with patches in the candidate's files. Held-out files are never patched."""

    store: Store
    candidate: str
    held_out: Collection[str]
    require: RequireRun

    def read(self, path: str) -> bytes:
        return Tree(self.store, self.candidate).read(path) or b""

    async def repeat(self, condition: str, passed: Run, *patch_sets: Patches, coverage: bool = False) -> Run:
        files = await offload(self._patched_files, patch_sets)
        tree = await offload(with_files, self.store, passed.spec.tree, files)
        spec = replace(passed.spec, tree=tree, side="mutant", coverage=coverage)
        try:
            return await self.require(condition, spec, 2 * limit_from(passed.seconds))
        except Untrusted as untrusted:
            run = untrusted.run
            if run and run.spec == spec and isinstance(run.ending, NotStarted):
                return run  # our own patch broke the build, which is nobody's fault
            raise

    def _patched_files(self, patch_sets: Iterable[Patches]) -> dict[str, bytes]:
        by_path: dict[str, list[Patch]] = defaultdict(list)
        for patch_set in patch_sets:
            for path, patches in patch_set.items():
                by_path[path] += patches
        files = {}
        for path, patches in by_path.items():
            if path not in self.held_out and (syntax := parse(path, self.read(path))):
                files[path] = patched(syntax, patches)
                if any(patch.needs_helper for patch in patches):
                    files |= self._manifest_for_helper(path, syntax.language.snippets)
        return files

    def _manifest_for_helper(self, path: str, snippets: Snippets) -> dict[str, bytes]:
        """The nearest manifest, with its version of the language raised to what the helper needs.

        Go's helper uses generics, which even the newest Go refuses in a module whose go.mod says less than 1.18.
        """
        if snippets.helper_needs:
            name, too_old, enough = snippets.helper_needs
            for manifest in (str(folder / name) for folder in PurePosixPath(path).parents):
                if content := self.read(manifest):
                    return {manifest: re.sub(too_old, enough, content)}
        return {}


def with_files(store: Store, tree: str, files: Mapping[str, bytes]) -> str:
    """The id of `tree` with these files laid over it. A file that is there already keeps its mode."""
    entries = store.entries(tree)
    modes = {path: entries[path].mode if path in entries else FILE for path in files}
    return store.edited(tree, {path: store.add(content, modes[path]) for path, content in files.items()})


def snippet_for(syntax: Syntax, node: Node, name: SnippetName) -> Patch:
    """Puts one of the language's `Snippets` in the place of a node. The lines after it keep their numbers."""
    snippets, code = syntax.language.snippets, _exact_text(node)
    new = Template(getattr(snippets, name)).substitute(_helper_texts(snippets), code=code)
    lost_lines = code.count("\n") - new.count("\n")
    return Patch(node.start_byte, node.end_byte, new + "\n" * lost_lines, needs_helper=name == "wrong")


def replacement(node: Node, other: Node) -> Patch:
    """Puts `other`, which may be from another version of the file, in the place of `node`."""
    return Patch(node.start_byte, node.end_byte, _exact_text(other))


def crash_before(syntax: Syntax, statement: Node) -> Patch:
    indent = syntax.source[statement.start_byte - statement.start_point[1] : statement.start_byte].decode("latin-1")
    crash = Template(syntax.language.snippets.crash).substitute(indent=indent)
    return Patch(statement.start_byte, statement.start_byte, crash)


def patched(syntax: Syntax, patches: Iterable[Patch]) -> bytes:
    ordered, snippets, source = sorted(patches), syntax.language.snippets, syntax.source
    if any(patch.needs_helper for patch in ordered):
        headers = [Patch(node.end_byte, node.end_byte, snippets.header) for node in syntax.roles["header"]]
        footer = Patch(len(source), len(source), Template(snippets.footer).substitute(_helper_texts(snippets)))
        ordered = [*headers, *ordered, footer]
    parts, position = [], 0
    for patch in ordered:
        parts += [source[position : patch.start], patch.text.encode(errors="surrogateescape")]
        position = patch.end
    return b"".join(parts) + source[position:]


def _exact_text(node: Node) -> str:
    return (node.text or b"").decode(errors="surrogateescape")


@cache
def _helper_texts(snippets: Snippets) -> dict[str, str]:
    helper = (resources.files("autocode.source") / "wrong" / snippets.helper).read_text()
    inline = " ".join(row.strip() for row in helper.splitlines() if not row.startswith("//"))
    return {"helper": helper, "inline_helper": inline, "quoted_helper": json.dumps(helper)}
