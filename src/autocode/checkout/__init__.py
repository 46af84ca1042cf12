"""The candidate's snapshot, scratch trees, lent dependencies and the sandbox."""
