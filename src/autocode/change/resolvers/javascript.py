"""Follows relative imports in JavaScript and TypeScript, as leniently as any runtime or bundler does."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from autocode.change.resolvers import (
    ANY_NAME,
    Found,
    NotFound,
    Removed,
    Resolution,
    Resolver,
    absent,
    beside,
    best,
    module_word,
    stem,
    words,
)
from autocode.model.paths import TYPESCRIPT_DECLARATIONS
from autocode.runners.node import parse_manifest
from autocode.source.imports import Exports, Import, javascript

SUFFIXES = (".js", ".ts", ".tsx", ".jsx", ".mjs", ".cjs", ".mts", ".cts")
_COMPILED = (".json", ".node", ".vue", ".svelte", ".coffee", ".res", ".pegjs", ".peggy", ".js.in", ".ts.in")
_FOR_ONE_PLATFORM = [f".{name}{suffix}" for name in ("native", "web", "ios", "android") for suffix in SUFFIXES[:4]]
_ENDINGS = (*SUFFIXES, *TYPESCRIPT_DECLARATIONS, *_COMPILED, *_FOR_ONE_PLATFORM)
_SOURCES_OF = {
    ".js": (".ts", ".tsx", ".jsx", ".d.ts", *_COMPILED[2:]),
    ".jsx": (".tsx",),
    ".mjs": (".mts", ".d.mts"),
    ".cjs": (".cts", ".d.cts"),
    ".css": (".scss", ".sass", ".less"),
}
_RELATIVE = re.compile(r"""['"`](\.\.?(?:/[^'"`\n]*)?)['"`]""")
_PASSES_NAMES_ON = re.compile(rb"export\s*\*|(exports\s*=\s*|\.\.\.)require\(")


class JavaScriptResolver(Resolver):
    def may_import(self, source: bytes, removed: Removed) -> bool:
        if source.lstrip().startswith(b"{"):  # a package.json
            return True
        stems = {stem(path.rstrip("/")) or "index" for path in _RELATIVE.findall(source.decode(errors="replace"))}
        names = {name for word in stems for name in removed.get(word, ())}
        needs_no_mention = ANY_NAME in names or "default" in names or _PASSES_NAMES_ON.search(source)
        return bool(names and (needs_no_mention or names & words(source)))

    def imports(self, path: str) -> Iterable[Import]:
        return self._entry_points(path) if path.endswith(".json") else javascript.imports(self.root(path, ".js"))

    def read_exports(self, path: str) -> Exports:
        if not path.endswith(SUFFIXES):
            return Exports(is_open=True)
        found = javascript.exports(self.root(path, ".js"))
        found.is_open |= path.endswith(TYPESCRIPT_DECLARATIONS)  # they export even what they do not mark
        return found

    def may_supply(self, source: bytes, target: Found) -> bool:
        assigns = rf"(?<!this)(?<!exports)\.{re.escape(target.name)}\s*=(?!=)|declare module ['\"]\."
        code = source.decode(errors="replace")
        return bool(target.name and module_word(target.path) in code and re.search(assigns, code))

    def resolve(self, importer: str, module: str, names: tuple[str, ...] = ()) -> Resolution:
        if not re.match(r"\.\.?(/|$)", module):
            return NotFound.UNKNOWN
        target = beside(importer, module.partition("?")[0])
        manifest = posixpath.join(target, "package.json")
        package = parse_manifest(self.source(manifest)) or {}
        if "exports" in package or "module" in package:
            return NotFound.UNKNOWN
        places = [beside(manifest, str(package["main"])), target] if "main" in package else [target]
        files = [file for place in places for file in self._files(place) + self._files(posixpath.join(place, "index"))]
        if not files:
            return absent(unsure=target.startswith("..") or self.is_behind_a_link(target))
        return best(self._member(file, names) for file in files)

    def _member(self, path: str, names: tuple[str, ...]) -> Resolution:
        """Of two names the first is "default", which in plain CommonJS is the module itself."""
        if len(names) > 1 and (javascript.COMMONJS not in self.exports(path).names or b".default" in self.source(path)):
            return NotFound.UNKNOWN
        return self.look_up(path, names[-1]) if names else Found(path)

    def _files(self, target: str) -> list[str]:
        start, suffix = posixpath.splitext(target)
        paths = [target, *(target + ending for ending in _ENDINGS)]
        paths += [start + ending for ending in _SOURCES_OF.get(suffix, ())]
        return [path for path in paths if path in self.tree.paths]

    def _entry_points(self, path: str) -> Iterator[Import]:
        package, source = parse_manifest(self.source(path)) or {}, self.source(path)
        programs = package.get("bin")
        targets = [("bin", program) for program in (programs.values() if isinstance(programs, dict) else [programs])]
        for key, target in [*targets, ("main", "")]:
            if key in package and isinstance(target, str):
                yield Import(f"./{target}", (), source.count(b"\n", 0, source.find(f'"{key}"'.encode())) + 1)
