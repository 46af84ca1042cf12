# MOVED
from autocode.execution.sandbox.means import LANDLOCK as LANDLOCK

__all__ = ["LANDLOCK"]
