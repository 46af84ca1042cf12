# MOVED
from autocode.process.concurrency import exclusive as exclusive

__all__ = ["exclusive"]
