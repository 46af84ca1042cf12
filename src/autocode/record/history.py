# MOVED
from autocode.record.reader import folders as folders  # noqa: F401

__all__ = ['folders']
