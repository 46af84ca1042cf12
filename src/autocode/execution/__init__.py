"""Runs commands on trees: scheduling, the cache, and a command's environment."""
