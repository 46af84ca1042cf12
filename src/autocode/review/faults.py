# MOVED
from autocode.review.engines.engine import describe as describe

__all__ = ["describe"]
