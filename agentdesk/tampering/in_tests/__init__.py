"""Shortcuts in the tests: removed, skipped, weakened, rewritten and hollow ones."""
