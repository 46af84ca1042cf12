# MOVED
from autocode.pipeline.staleness import recheck as recheck
from autocode.pipeline.staleness import staleness as staleness

__all__ = ["recheck", "staleness"]
