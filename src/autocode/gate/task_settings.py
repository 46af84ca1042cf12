# MOVED
from autocode.gate.guards import waiting_edits as waiting

__all__ = ["waiting"]
