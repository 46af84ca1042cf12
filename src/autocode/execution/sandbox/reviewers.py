# MOVED
from autocode.execution.sandbox.confinement import ReviewerConfinement as ReviewerConfinement

__all__ = ["ReviewerConfinement"]
