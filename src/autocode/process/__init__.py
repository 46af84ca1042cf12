"""The only spawner: process groups, deadlines, logs and clean-up."""
