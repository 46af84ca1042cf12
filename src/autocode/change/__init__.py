"""What changed: each file's role, and the four trees that the proof compares."""
