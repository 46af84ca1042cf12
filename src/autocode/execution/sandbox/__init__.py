"""Confines a command, so that it writes only to its checkout, its temp folder and caches of our own."""
