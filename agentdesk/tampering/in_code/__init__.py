"""Shortcuts in the source, and the comments that hide them from a gate."""
