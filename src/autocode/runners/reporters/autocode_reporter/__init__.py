"""Reports Python test runs from inside the user's interpreter: standard library only, Python 3.8 and later."""
