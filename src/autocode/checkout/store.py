# MOVED
from autocode.git.store import FILE as FILE
from autocode.git.store import LINK as LINK
from autocode.git.store import PROGRAM as PROGRAM
from autocode.git.store import SUBMODULE as SUBMODULE
from autocode.git.store import Change as Change
from autocode.git.store import Entry as Entry
from autocode.git.store import Store as Store
from autocode.git.store import Tree as Tree

__all__ = ["FILE", "LINK", "PROGRAM", "SUBMODULE", "Change", "Entry", "Store", "Tree"]
