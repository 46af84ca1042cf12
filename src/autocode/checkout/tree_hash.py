# MOVED
from autocode.git.status import WorktreeStatus as WorktreeStatus
from autocode.git.status import read_status as read_status

__all__ = ["WorktreeStatus", "read_status"]
