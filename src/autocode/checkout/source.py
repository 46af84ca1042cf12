# MOVED
from autocode.git.staleness import candidate_tree as candidate_tree
from autocode.git.staleness import confirms as confirms
from autocode.git.staleness import file_digests as file_digests
from autocode.git.staleness import stageable as stageable
from autocode.git.staleness import staged_otherwise as staged_otherwise
from autocode.git.staleness import what_changed as what_changed

__all__ = ["candidate_tree", "confirms", "file_digests", "stageable", "staged_otherwise", "what_changed"]
