# MOVED
from autocode.git.snapshot import commit_tree as commit_tree
from autocode.git.snapshot import copy_of_index as copy_of_index
from autocode.git.snapshot import unusual_entries as unusual_entries
from autocode.git.snapshot import working_tree as working_tree

__all__ = ["commit_tree", "copy_of_index", "unusual_entries", "working_tree"]
