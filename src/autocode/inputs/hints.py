# MOVED
from autocode.inputs.shell import command_for_tests as check_in

__all__ = ["check_in"]
