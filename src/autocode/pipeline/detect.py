# MOVED
from autocode.pipeline.doctor import ProjectInfo as ProjectInfo
from autocode.pipeline.doctor import detect as detect

__all__ = ["ProjectInfo", "detect"]
