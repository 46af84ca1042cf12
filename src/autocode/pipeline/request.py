"""What a user asked for, as given. Each field but `settings` is a flag of `autocode verify`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from autocode.model.conditions import ProofKind
from autocode.model.settings import CHANGE, FILES, USUAL, option, switch


@dataclass(frozen=True)
class Request:
    workspace: Path | None = option(None, CHANGE, "DIR", "a directory in the repository")
    auto: bool = switch(USUAL, "take the conditions from the change's own tests")
    goal: str | None = option(None, USUAL, "TEXT", "with --auto: what the reviewer must find done")
    goal_file: Path | None = option(None, CHANGE, "FILE", "--goal, read from a file")
    base: str | None = option(None, USUAL, "REV", "the commit to compare with; --auto can guess it")
    merge_base: bool = switch(CHANGE, "compare with the fork point from --base")
    branch: str | None = option(None, USUAL, "REV", "verify this commit, not the working tree", once=True)
    patch: Path | None = option(None, CHANGE, "FILE", "verify the base plus this diff; - is stdin", once=True)
    criteria: str | None = option(None, CHANGE, "JSON", "the conditions, inline")
    criteria_file: Path | None = option(None, USUAL, "FILE", "the conditions, as JSON", once=True)
    criteria_ref: str | None = option(None, CHANGE, "REV:PATH", "the conditions, from a commit")
    spec: Path | None = option(None, USUAL, "FILE", "the conditions, as a spec: spec-kit, Kiro and more", once=True)
    select: tuple[str, ...] = option((), CHANGE, "ID", "only these of the spec's criteria; * allowed")
    proof_kind: ProofKind | None = option(None, CHANGE, "KIND")
    config: Path | None = option(None, FILES, "FILE", "settings (default: the base's autocode.toml)")
    out: Path | None = option(None, FILES, "DIR", "a new directory for the record")
    ignore_git_env: bool = switch(FILES, "drop GIT_DIR and its like, as in a Git hook")
    settings: Mapping[str, Any] = field(default_factory=dict)  # by the names of Settings' fields

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Request":
        """From flags or keywords. A name that is no field of ours is taken for a setting, and checked with those."""
        types = {flag.name: flag.type for flag in fields(cls) if flag.metadata}
        given = {name: value for name, value in options.items() if value is not None}
        if isinstance(given.get("criteria"), Mapping):
            given["criteria"] = json.dumps(dict(given["criteria"]))
        if select := given.pop("select", None):
            given["select"] = (select,) if isinstance(select, str) else tuple(select)
        own = {name: given.pop(name) for name in types if name in given}
        paths: dict[str, Any] = {name: Path(value) for name, value in own.items() if types[name] == Path | None}
        return cls(**own | paths, settings=given)

    @property
    def written_sources(self) -> int:
        sources = (self.criteria, self.criteria_file, self.criteria_ref, self.spec)
        return sum(source is not None for source in sources)
