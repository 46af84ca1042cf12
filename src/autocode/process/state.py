# MOVED
from autocode.process.installation import state_home as state_home

__all__ = ["state_home"]
