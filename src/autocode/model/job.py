"""One verification, with every input resolved, and the digests that identify it."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from autocode.model.assessment import Finding
from autocode.model.conditions import Plan
from autocode.model.digest import digest as digest
from autocode.model.settings import Settings

CandidateKind = Literal["worktree", "branch", "patch"]

_NO_BEARING_ON_THE_VERDICT = ("jobs", "no_cache", "state_dir")
_ALWAYS_IN_A_PLANS_DIGEST = ("goal", "conditions", "proof_kind", "changed_tests")
_ALWAYS_IN_A_CONDITIONS_DIGEST = (
    "id",
    "criterion",
    "method",
    "command",
    "builtin",
    "human_review",
    "proof_kind",
    "timeout_seconds",
    "exclusive",
    "probe",
)


@dataclass(frozen=True)
class Pins:
    """What a verdict was reached with, apart from the source."""

    spec_hash: str
    base: str
    criteria: str
    settings: str


@dataclass(frozen=True)
class CandidateRef:
    """The candidate, by content, and where to look for it again."""

    kind: CandidateKind
    tree: str
    origin: str = ""  # the branch's name or the patch's path; empty for a patch from a pipe
    carried: dict[str, str] = field(default_factory=dict)  # ignored files that came along, with their digests
    stageable: tuple[str, ...] = ()  # digests of the index entries that may differ from `tree`

    @property
    def digest(self) -> str:
        return digest([self.tree, self.carried])


@dataclass(frozen=True)
class Job:
    root: Path
    base: str  # a commit id
    plan: Plan
    settings: Settings
    kind: CandidateKind = "worktree"
    origin: str = ""
    out: Path | None = None
    warnings: tuple[str, ...] = ()
    patch: bytes | None = field(default=None, repr=False)  # as it was read, once
    objects: tuple[Path, ...] = ()  # object folders besides the user's, for a base that is no commit of theirs
    approved: tuple[str, ...] = ()  # what a person has said yes to before
    waiting: tuple[Finding, ...] = ()  # what the gate has found beside the change, and only a person can lift
    record_only: bool = False  # no verdict file is written, as in a batch

    @property
    def pins(self) -> Pins:
        # Defaults are left out, so that a setting added by a later release changes no digest.
        usual = asdict(Settings())
        chosen = {
            name: value
            for name, value in asdict(self.settings).items()
            if value != usual[name] and name not in _NO_BEARING_ON_THE_VERDICT
        }
        return Pins(spec_hash(self.plan), self.base, _criteria_digest(self.plan), digest(chosen))

    @property
    def measures_lines(self) -> bool:
        """Whether we find out which changed lines the tests run."""
        return self.plan.auto or self.settings.adversarial

    @property
    def verdict_file(self) -> Path:
        return self.root / self.settings.state_dir / f"verdict-{spec_hash(self.plan)}.json"


def _criteria_digest(plan: Plan) -> str:
    """The digest is a stored format. Any other field counts only when it is set, so adding one changes no digest."""
    fields = {name: value for name, value in asdict(plan).items() if name in _ALWAYS_IN_A_PLANS_DIGEST or value}
    fields["conditions"] = [
        {name: value for name, value in row.items() if name in _ALWAYS_IN_A_CONDITIONS_DIGEST or value}
        for row in fields["conditions"]
    ]
    return digest(fields)


def spec_hash(plan: Plan) -> str:
    """The name that existing hooks compute for the verdict file; its form is fixed."""
    conditions = [{"id": condition.id, "v": condition.method} for condition in plan.conditions]
    spec = {"goal": plan.goal, "conditions": conditions}
    return hashlib.sha256(json.dumps(spec, separators=(",", ":"), ensure_ascii=False).encode()).hexdigest()[:16]
