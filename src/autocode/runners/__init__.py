"""What we know of each test runner: its files, its suite and its results."""
