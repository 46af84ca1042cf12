# MOVED
from autocode.record.reader import folders as folders

__all__ = ["folders"]
