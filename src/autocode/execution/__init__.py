"""Runs commands on trees: their checkouts and surroundings, their scheduling, and the caches."""
