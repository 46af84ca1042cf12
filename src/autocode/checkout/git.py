# MOVED
from autocode.git.run import GitFailed as GitFailed
from autocode.git.run import Workspace as Workspace
from autocode.git.run import git as git
from autocode.git.run import joined as joined
from autocode.git.run import locate as locate
from autocode.git.run import names as names

__all__ = ["GitFailed", "Workspace", "git", "joined", "locate", "names"]
