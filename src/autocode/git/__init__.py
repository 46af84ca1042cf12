"""Git: the history, the snapshot of a candidate, the private object store and patches."""
