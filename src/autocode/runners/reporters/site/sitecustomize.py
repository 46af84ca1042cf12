"""Starts the reporter from PYTHONPATH, then hands over to the sitecustomize that this one hides."""

import os
import sys


def _start() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    reporters = os.path.dirname(here)
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
    if sys.hexversion >= 0x03080000:
        sys.path.append(reporters)
        __import__("autocode_reporter.boot")
        sys.path.remove(reporters)
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this


_start()
