"""Flips, the replay, tampering and mutation: results in, findings out."""
