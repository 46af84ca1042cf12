"""Plants regressions in real packages, hides them, and checks that none passes: python -m benchmarks.planted."""
