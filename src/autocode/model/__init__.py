"""Frozen types with no I/O. They use the standard library alone, so the Stop hook loads them quickly."""
