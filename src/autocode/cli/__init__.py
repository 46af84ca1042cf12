"""The command line. It prints results and chooses the exit code. A command's module loads only when it is run."""

NOT_PASSED, REFUSED = 2, 4  # exit codes
