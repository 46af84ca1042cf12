# MOVED
from autocode.execution.scratch import locked as locked
from autocode.execution.scratch import remove as remove
from autocode.execution.scratch import scratch_home as scratch_home
from autocode.execution.scratch import scratch_space as scratch_space

__all__ = ["locked", "remove", "scratch_home", "scratch_space"]
