"""What is written: the verdict file, the evidence, their seal and their recheck."""
