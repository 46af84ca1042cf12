"""Reads what users write: criteria, specs, settings and shell commands."""
