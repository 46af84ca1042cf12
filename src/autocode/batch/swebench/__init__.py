"""Grades SWE-bench's predictions against its instances, and writes its reports."""
