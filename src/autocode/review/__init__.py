"""The blind reviewer: prompts, replies, citation checks and engines."""
