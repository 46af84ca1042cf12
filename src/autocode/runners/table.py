"""The ecosystems that we know."""

from autocode.runners import cargo, go, junit, make, node, python
from autocode.runners.ecosystem import Ecosystem

ECOSYSTEMS: tuple[Ecosystem, ...] = (python, node, go, cargo, junit, make)
