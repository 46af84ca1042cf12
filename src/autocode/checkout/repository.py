# MOVED
from autocode.git.history import Commit as Commit
from autocode.git.history import History as History
from autocode.git.history import history as history

__all__ = ["Commit", "History", "history"]
