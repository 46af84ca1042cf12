# MOVED
from autocode.inputs.project_settings import merged as merged
from autocode.inputs.project_settings import project_defaults as project_defaults
from autocode.inputs.project_settings import read_file as read_file
from autocode.inputs.project_settings import read_settings as read_settings

__all__ = ["merged", "project_defaults", "read_file", "read_settings"]
