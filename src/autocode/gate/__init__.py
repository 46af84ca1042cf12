"""Tasks, the Stop hook's decision, and the hosts' settings."""
