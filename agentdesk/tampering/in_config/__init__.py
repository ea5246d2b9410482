"""Shortcuts in how the work is judged: the config of the desk and of the tools, and what the gates run."""
