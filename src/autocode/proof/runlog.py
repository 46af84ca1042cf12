# MOVED
from autocode.proof.runs import limit_from as limit_from

__all__ = ["limit_from"]
