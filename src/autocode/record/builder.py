# MOVED
from autocode.record.writer import RecordBuilder as RecordBuilder  # noqa: F401

__all__ = ['RecordBuilder']
