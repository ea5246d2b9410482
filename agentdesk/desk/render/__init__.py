"""Turning text into what a terminal shows."""
