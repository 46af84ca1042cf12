"""The only spawner: process groups, deadlines, logs and clean-up.

What all the layers above need from the machine is here too: our installation, credentials, the seal and atomic writes.
"""
