"""The command line: the only code that prints, exits or handles signals."""
