# MOVED
from autocode.inputs.builtin import with_prc as with_prc  # noqa: F401

__all__ = ["with_prc"]
