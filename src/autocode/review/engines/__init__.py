"""One module for each program that can act as the reviewer."""
