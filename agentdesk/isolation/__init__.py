"""Keeping a command in its own checkout, with the same tools whoever started it."""
