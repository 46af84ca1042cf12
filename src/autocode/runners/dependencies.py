# MOVED
from autocode.dependencies.manifests import is_manifest as is_manifest
from autocode.dependencies.manifests import may_change_dependencies as may_change_dependencies

__all__ = ["is_manifest", "may_change_dependencies"]
