# MOVED
from autocode.git.patch import apply_patch as apply_patch
from autocode.git.patch import patch_origin as patch_origin
from autocode.git.patch import read_patch as read_patch

__all__ = ["apply_patch", "patch_origin", "read_patch"]
