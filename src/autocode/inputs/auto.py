# MOVED
from autocode.inputs.builtin import OWN_TESTS as OWN_TESTS
from autocode.inputs.builtin import auto_plan as auto_plan
from autocode.inputs.builtin import with_written as with_written

__all__ = ["OWN_TESTS", "auto_plan", "with_written"]
