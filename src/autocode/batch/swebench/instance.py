"""SWE-bench's types."""

from dataclasses import asdict, dataclass
from functools import cached_property

from autocode.model.job import digest

NO_PATCH = "The prediction has no patch."


@dataclass(frozen=True)
class Instance:
    id: str
    test_patch: str
    fail_to_pass: tuple[str, ...]
    pass_to_pass: tuple[str, ...]


@dataclass(frozen=True)
class Prediction:
    instance: Instance
    patch: str
    test_command: str

    @cached_property
    def digest(self) -> str:
        return digest(asdict(self))


@dataclass(frozen=True)
class Grade:
    resolved: bool
    tests_status: dict[str, dict[str, list[str]]]  # for each list, its "success" and its "failure"
