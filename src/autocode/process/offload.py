# MOVED
from autocode.process.concurrency import alongside as alongside
from autocode.process.concurrency import offload as offload

__all__ = ["alongside", "offload"]
