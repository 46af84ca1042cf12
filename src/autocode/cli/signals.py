# MOVED
from autocode.process.signals import run as run

__all__ = ["run"]
