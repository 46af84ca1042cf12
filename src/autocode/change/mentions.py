# MOVED
from autocode.change.classify import import_names as import_names
from autocode.change.classify import like as like
from autocode.change.classify import mentions as mentions

__all__ = ["import_names", "like", "mentions"]
