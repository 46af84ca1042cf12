"""The orchestrator and one condition's verifier: owns task groups and deadlines."""
