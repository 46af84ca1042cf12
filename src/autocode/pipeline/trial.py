# MOVED
from autocode.pipeline.doctor import try_suites as try_suites

__all__ = ["try_suites"]
