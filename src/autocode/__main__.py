"""`python -m autocode`."""

import sys

from autocode.cli.main import main

sys.exit(main())
