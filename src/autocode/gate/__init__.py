"""The completion gate: a hook that lets an agent stop only on a PASS, or by telling the user that it is not done.

`dispatch` takes each event of a host, and `stop` answers a stop that has a task or a turn to answer for.
A host waits for every firing, so only a verification may load more than the standard library.
"""
