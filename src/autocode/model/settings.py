"""How a verification is carried out. Each field is a flag of `autocode verify` and a key of `autocode.toml`."""

from dataclasses import dataclass
from typing import Literal

EngineName = Literal["opencode", "codex", "claude", "command", "none"]
Effort = Literal["low", "medium", "high"]
Provenance = Literal["fake", "live", "unknown"]
SandboxMode = Literal["auto", "on", "off"]
ChangedTestsMode = Literal["ask", "review", "report"]


@dataclass(frozen=True)
class Settings:
    engine: EngineName | None = None  # None: the first one installed
    provider: str | None = None
    model: str | None = None
    reasoning_effort: Effort | None = None
    engine_command: str | None = None
    evidence_provenance: Provenance = "unknown"
    decomposed: bool = True
    suite_command: tuple[str, ...] = ()
    no_suite: bool = False
    check_timeout: float = 900.0
    max_stage_seconds: float = 600.0
    max_seconds: float = 900.0
    condition_timeout: float = 1800.0
    jobs: int | None = None
    adversarial: bool = False
    challenge: bool = False
    changed_tests: ChangedTestsMode = "ask"
    holdout: str | None = None
    prc: bool = False
    setup_command: str | None = None
    install_command: str | None = None
    carry: tuple[str, ...] = ()
    test_path: tuple[str, ...] = ()
    pass_env: tuple[str, ...] = ()
    sandbox: SandboxMode = "auto"
    no_network: bool = False
    no_cache: bool = False
    allow_reserved: tuple[str, ...] = ()
    state_dir: str = ".autocode/state"  # relative to the repository's root, or absolute
