"""Further trials of a change. Each can lower a result, and none can raise one."""
