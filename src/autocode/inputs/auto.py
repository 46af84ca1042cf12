# MOVED
from autocode.inputs.builtin import OWN_TESTS as OWN_TESTS  # noqa: F401
from autocode.inputs.builtin import auto_plan as auto_plan  # noqa: F401
from autocode.inputs.builtin import with_written as with_written  # noqa: F401

__all__ = ["OWN_TESTS", "auto_plan", "with_written"]
