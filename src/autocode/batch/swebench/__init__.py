"""Grades SWE-bench's predictions against its instances, and writes its reports. This module holds the types."""

from dataclasses import asdict, dataclass
from functools import cached_property

from autocode.model.digest import digest


@dataclass(frozen=True)
class Instance:
    id: str
    test_patch: str
    fail_to_pass: tuple[str, ...]
    pass_to_pass: tuple[str, ...]
    only_failures_count: bool = False  # its `eval_type` is fail_only


@dataclass(frozen=True)
class Prediction:
    instance: Instance
    patch: str
    test_command: str

    @property
    def has_patch(self) -> bool:
        return bool(self.patch.strip())

    @cached_property
    def digest(self) -> str:
        return digest(asdict(self))


@dataclass(frozen=True)
class Grade:
    resolved: bool
    tests_status: dict[str, dict[str, list[str]]]  # for each list, its "success" and its "failure"
    could_be_graded: bool = True  # false if only listed names that fit no test speak against the prediction
