# MOVED
from autocode.dependencies.find import activated as activated
from autocode.dependencies.find import find_dependency_dirs as find_dependency_dirs

__all__ = ["activated", "find_dependency_dirs"]
