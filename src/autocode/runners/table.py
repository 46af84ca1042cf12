"""The ecosystems that we know."""

from autocode.runners import make, python
from autocode.runners.ecosystem import Ecosystem

ECOSYSTEMS: tuple[Ecosystem, ...] = (python, make)
