# MOVED
from autocode.git.ignored import carry as carry
from autocode.git.ignored import files_under as files_under
from autocode.git.ignored import ignored_paths as ignored_paths
from autocode.git.ignored import is_env_file as is_env_file
from autocode.git.ignored import make_parents as make_parents

__all__ = ["carry", "files_under", "ignored_paths", "is_env_file", "make_parents"]
