"""Deciding which run gets a bench, and when."""
