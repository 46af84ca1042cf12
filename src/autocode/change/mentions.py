# MOVED
from autocode.change.classify import mentions as mentions

__all__ = ["mentions"]
