# MOVED
from autocode.execution.sandbox.means import BUBBLEWRAP as BUBBLEWRAP

__all__ = ["BUBBLEWRAP"]
