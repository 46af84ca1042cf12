# MOVED
from autocode.record.writer import RecordBuilder as RecordBuilder

__all__ = ["RecordBuilder"]
