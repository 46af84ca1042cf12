# MOVED
from autocode.runners.causes import faults as faults
from autocode.runners.causes import without_colour as plain

__all__ = ["faults", "plain"]
