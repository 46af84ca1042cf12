# MOVED
from autocode.execution.executor import Executor as LocalExecutor

__all__ = ["LocalExecutor"]
