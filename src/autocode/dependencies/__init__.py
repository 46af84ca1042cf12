"""Finds, installs, copies and fingerprints what a project needs and Git does not hold."""
