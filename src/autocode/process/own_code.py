# MOVED
from autocode.process.installation import code_digest as code_digest
from autocode.process.installation import package_digest as package_digest

__all__ = ["code_digest", "package_digest"]
