# MOVED
from autocode.execution.checkouts import prune_spares as prune_spares

__all__ = ["prune_spares"]
