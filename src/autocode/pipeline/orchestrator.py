# MOVED
from autocode.pipeline.verify import verify as verify

__all__ = ["verify"]
