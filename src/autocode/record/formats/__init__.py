"""The stored formats, one module for each version."""
