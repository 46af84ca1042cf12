"""Settles with evidence whether a code change meets its acceptance criteria."""
