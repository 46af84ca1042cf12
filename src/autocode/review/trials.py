# MOVED
from autocode.review.fooling import try_to_fool as try_reviewer

__all__ = ["try_reviewer"]
