# MOVED
from autocode.cli.parser import add_verify_flags as add_verify_flags
from autocode.cli.parser import request_from as request_from

__all__ = ["add_verify_flags", "request_from"]
