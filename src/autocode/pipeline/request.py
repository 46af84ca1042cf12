"""What a user asked for, as given."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from autocode.model.conditions import ProofKind


@dataclass(frozen=True)
class Request:
    workspace: Path | None = None
    base: str | None = None
    merge_base: bool = False
    branch: str | None = None
    patch: Path | None = None
    criteria: str | None = None
    criteria_file: Path | None = None
    criteria_ref: str | None = None
    spec: Path | None = None
    proof_kind: ProofKind | None = None
    config: Path | None = None
    out: Path | None = None
    ignore_git_env: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)  # by the names of Settings' fields

    @property
    def sources_of_conditions(self) -> int:
        return sum(each is not None for each in (self.criteria, self.criteria_file, self.criteria_ref, self.spec))
