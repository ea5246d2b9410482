"""Deciding what may be pushed, and noticing pushes that skipped the hook."""
