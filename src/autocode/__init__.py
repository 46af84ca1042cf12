"""Settles with evidence whether a code change meets its acceptance criteria.

The names in `__all__` are the whole public API. Most are loaded on first use, to keep the Stop hook quick.
"""

from autocode.model.errors import Refused, Trouble
from autocode.model.version import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from autocode.api import verify, verify_async
    from autocode.batch.driver import verify_many
    from autocode.batch.folder import BatchResult
    from autocode.record.result import Result

__all__ = ["BatchResult", "Refused", "Result", "Trouble", "__version__", "verify", "verify_async", "verify_many"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'autocode' has no attribute {name!r}")
    from importlib import import_module

    module = "autocode.batch.driver" if name in ("BatchResult", "verify_many") else "autocode.api"
    return getattr(import_module(module), name)
