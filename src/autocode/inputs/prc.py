# MOVED
from autocode.inputs.builtin import with_prc as with_prc

__all__ = ["with_prc"]
