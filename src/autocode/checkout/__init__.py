"""The candidate's snapshot, scratch trees, dependencies and the sandbox."""
