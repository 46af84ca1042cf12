# MOVED
from autocode.runners.projects import in_folder as in_folder
from autocode.runners.projects import is_project_file as is_project_file
from autocode.runners.projects import is_sample as is_sample
from autocode.runners.projects import project_folders as project_folders

__all__ = ["in_folder", "is_project_file", "is_sample", "project_folders"]
