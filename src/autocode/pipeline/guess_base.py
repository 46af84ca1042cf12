# MOVED
from autocode.git.history import guess_base as guess_base

__all__ = ["guess_base"]
