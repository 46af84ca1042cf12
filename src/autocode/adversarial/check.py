"""Runs one flipping check on edited copies of the candidate."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from autocode.adversarial.context import AnalysisContext
from autocode.adversarial.rewriting import Patch, rewritten
from autocode.model.runs import Run, RunSpec
from autocode.process.offload import offload
from autocode.proof import holdout
from autocode.proof.runlog import limit_from
from autocode.source import Syntax, parse

Patches = Mapping[str, Iterable[Patch]]  # by path


class OutOfTime(Exception):
    pass


@dataclass(frozen=True)
class Check:
    context: AnalysisContext
    condition: str  # whose time its runs take
    passed: Run  # the run to repeat
    flips: frozenset[str] = frozenset()  # test ids
    patches: Patches = field(default_factory=dict)  # made in every copy
    only: frozenset[str] | None = None

    @property
    def test_files(self) -> frozenset[str]:
        """Those of the flipping tests; none unless each has a file that may be read."""
        tests = self.passed.report.tests
        files = frozenset(tests[name].file if name in tests else "" for name in self.flips)
        return files if files.isdisjoint(("", holdout.HELD)) else frozenset()

    def read(self, path: str) -> bytes:
        return self.context.files(self.context.change.trees.candidate).read(path) or b""

    def syntax(self, path: str) -> Syntax | None:
        return parse(path, self.read(path))

    async def run(self, patches: Patches, coverage: bool = False) -> Run:
        """Raises OutOfTime once the condition has no time left."""
        spec = self.passed.spec
        tree = await self.context.overlay(spec.tree, await offload(self._files, patches))
        spec = replace(spec, tree=tree, side="mutant", only=self.only or spec.only, coverage=coverage)
        return await run_within(self.context, self.condition, spec, 2 * limit_from(self.passed.seconds))

    def _files(self, patches: Patches) -> dict[str, bytes]:
        merged: dict[str, list[Patch]] = defaultdict(list)
        for path, more in (*self.patches.items(), *patches.items()):
            merged[path] += more
        paths = merged.keys() - self.context.change.held
        files = {}
        for path in paths:
            if syntax := self.syntax(path):
                files[path] = rewritten(syntax, merged[path])
                if any(patch.needs_helper for patch in merged[path]):
                    files |= self._manifest_for_helper(path, syntax)
        return files

    def _manifest_for_helper(self, path: str, syntax: Syntax) -> dict[str, bytes]:
        """The nearest manifest, with its version of the language raised to what the planted helper needs."""
        if needs := syntax.language.snippets.helper_needs:
            name, too_old, enough = needs
            for manifest in (str(folder / name) for folder in PurePosixPath(path).parents):
                if content := self.read(manifest):
                    return {manifest: re.sub(too_old, enough, content)}
        return {}


async def run_within(context: AnalysisContext, condition: str, spec: RunSpec, limit: float) -> Run:
    run = await context.run(condition, spec, limit)
    if context.time_left(condition) <= 0:
        raise OutOfTime
    return holdout.concealed_run(run, context.change)
