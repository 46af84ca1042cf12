# MOVED
from autocode.inputs.shell import command_for_tests as check_in  # noqa: F401

__all__ = ["check_in"]
