# MOVED
from autocode.inputs.project_settings import merged as merged  # noqa: F401
from autocode.inputs.project_settings import project_defaults as project_defaults  # noqa: F401
from autocode.inputs.project_settings import read_file as read_file  # noqa: F401
from autocode.inputs.project_settings import read_settings as read_settings  # noqa: F401

__all__ = ["merged", "project_defaults", "read_file", "read_settings"]
