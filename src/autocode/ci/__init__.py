"""Verifies a pull request in CI. A code host is one module behind `CodeHost`, and one row in cli/ci.py."""
