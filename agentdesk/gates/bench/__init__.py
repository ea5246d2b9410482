"""Benches: the checkouts on which gates run, and what they may keep between runs."""
