# MOVED
from autocode.pipeline.resolve import path_for_checks as path_for_checks

__all__ = ["path_for_checks"]
